//! Sockets, and the delivery of events over them until they are acknowledged.

use std::collections::{BTreeMap, HashSet};
use std::future;
use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::extract::ws::{Message as Frame, WebSocket, WebSocketUpgrade};
use axum::extract::{self, RawQuery};
use axum::response::{IntoResponse, Response};
use futures_util::{SinkExt, StreamExt};
use serde_json::Value;
use tokio::sync::mpsc;

use super::Delivery;
use super::http::pairs;
use super::server::{Shared, State};
use super::world::scramble;

/// Both platforms push an event again unless it is acknowledged this soon.
const DEADLINE: Duration = Duration::from_secs(3);

#[derive(Default)]
pub struct Link {
    /// Those that events may go to. Removing one cuts its connection.
    pub sockets: Vec<Socket>,
    pub events: Vec<Event>,
    pub opened: usize,
    pub violations: Vec<String>,
    /// While a burst is prepared, its events gather here.
    pub gathering: Option<Vec<usize>>,
    /// The events that wait for a retry, and its time.
    due: BTreeMap<usize, Duration>,
    pushes: Vec<Push>,
    tickets: HashSet<String>,
    tickets_issued: usize,
}

pub struct Socket {
    /// Set once the client has been told to move to another.
    pub closes: Option<Duration>,
    number: usize,
    pinged: Instant,
    orders: mpsc::UnboundedSender<Order>,
}

enum Order {
    Send(Frame),
    GoSilent,
}

pub struct Event {
    pub payload: Value,
    /// Counts those too that found no socket.
    pub attempts: usize,
    pub delivery: Delivery,
    first_pushed: Option<Instant>,
}

struct Push {
    event: usize,
    socket: usize,
    at: Instant,
}

/// What a platform makes of a client's frame.
pub enum Heard {
    /// Of the push with this number. It counts only on the socket that carried that push.
    Acknowledgement(usize),
    Reply(Frame),
    Nothing,
}

impl Socket {
    pub fn send(&self, frame: Frame) {
        _ = self.orders.send(Order::Send(frame));
    }

    pub fn go_silent(self) {
        _ = self.orders.send(Order::GoSilent);
    }
}

impl State {
    /// An address that opens one socket, once.
    pub fn socket_url(&mut self) -> String {
        self.link.tickets_issued += 1;
        let ticket = format!("{:x}", scramble(("ticket", self.link.tickets_issued)));
        self.link.tickets.insert(ticket.clone());
        format!("ws://{}/link?ticket={ticket}", self.address)
    }

    pub fn raise(&mut self, message: Option<String>, payload: Value) {
        let delivery = Delivery { message, pushes: 0, acknowledged_after: None };
        self.link.events.push(Event { payload, attempts: 0, delivery, first_pushed: None });
        let index = self.link.events.len() - 1;
        match &mut self.link.gathering {
            Some(gathered) => gathered.push(index),
            None => self.push(index),
        }
    }

    pub fn replay(&mut self, index: usize) {
        let event = &mut self.link.events[index];
        (event.first_pushed, event.delivery.acknowledged_after) = (None, None);
        self.push(index);
    }

    /// One attempt, which is spent even if nobody is connected. Sockets take turns.
    pub fn push(&mut self, index: usize) {
        let (number, at) = (self.link.pushes.len(), Instant::now());
        if let Some(turn) = number.checked_rem(self.link.sockets.len()) {
            let socket = &self.link.sockets[turn];
            for frame in self.platform.frames(self, &self.link.events[index], number) {
                socket.send(frame);
            }
            self.link.pushes.push(Push { event: index, socket: socket.number, at });
            let event = &mut self.link.events[index];
            event.first_pushed.get_or_insert(at);
            event.delivery.pushes += 1;
        }
        let event = &mut self.link.events[index];
        match self.platform.retries().get(event.attempts) {
            Some(&wait) => self.link.due.insert(index, self.world.now() + wait),
            None => self.link.due.remove(&index),
        };
        event.attempts += 1;
    }

    /// Does whatever the clock has made due.
    pub fn tick(&mut self) {
        let now = self.world.now();
        for ended in self.link.sockets.extract_if(.., |it| it.closes.is_some_and(|at| at <= now)) {
            ended.send(Frame::Close(None));
        }
        for socket in &mut self.link.sockets {
            if socket.pinged.elapsed() >= self.ping_interval {
                socket.pinged = Instant::now();
                self.platform.ping().into_iter().for_each(|ping| socket.send(ping));
            }
        }
        let due = self.link.due.iter().filter(|(_, due)| **due <= now).map(|(index, _)| *index);
        for index in due.collect::<Vec<_>>() {
            self.push(index);
        }
    }

    fn hear(&mut self, number: usize, frame: Frame) -> Result<(), String> {
        let Some(socket) = self.link.sockets.iter().find(|socket| socket.number == number) else {
            return Ok(());
        };
        match self.platform.hear(self, frame)? {
            Heard::Nothing => {}
            Heard::Reply(frame) => socket.send(frame),
            Heard::Acknowledgement(push) => {
                let push = self.link.pushes.get(push).ok_or("an acknowledgement of nothing")?;
                if push.socket != number {
                    return Ok(());
                }
                let event = &mut self.link.events[push.event];
                let took = event.first_pushed.map(|first| first.elapsed());
                event.delivery.acknowledged_after = event.delivery.acknowledged_after.or(took);
                if push.at.elapsed() <= DEADLINE {
                    self.link.due.remove(&push.event);
                }
            }
        }
        Ok(())
    }
}

pub async fn upgrade(
    extract::State(shared): extract::State<Arc<Shared>>,
    RawQuery(query): RawQuery,
    upgrade: WebSocketUpgrade,
) -> Response {
    let query = pairs(query.unwrap_or_default().as_bytes());
    let mut state = shared.lock();
    let is_valid = state.link.tickets.remove(query["ticket"].as_str().unwrap_or_default());
    if !is_valid || state.faults.refusing_handshakes {
        return state.platform.stale_ticket().into_response();
    }
    drop(state);
    // The whole read buffer is zeroed before each read, which a burst of small frames would feel.
    upgrade.read_buffer_size(4096).on_upgrade(|socket| run(shared, socket))
}

async fn run(shared: Arc<Shared>, socket: WebSocket) {
    let (orders, mut inbox) = mpsc::unbounded_channel();
    let number = {
        let mut state = shared.lock();
        state.link.opened += 1;
        let number = state.link.opened;
        let socket = Socket { closes: None, number, pinged: Instant::now(), orders };
        state.platform.greeting(&state).into_iter().for_each(|hello| socket.send(hello));
        state.link.sockets.push(socket);
        number
    };
    let (mut sink, mut stream) = socket.split();
    let writing = async {
        loop {
            match inbox.recv().await? {
                Order::Send(frame) => sink.send(frame).await.ok()?,
                Order::GoSilent => return Some(()),
            }
        }
    };
    let reading = async {
        while let Some(Ok(frame)) = stream.next().await {
            if matches!(frame, Frame::Text(_) | Frame::Binary(_)) {
                let mut state = shared.lock();
                if let Err(violation) = state.hear(number, frame) {
                    return state.link.violations.push(violation);
                }
            }
        }
    };
    let silent = tokio::select! {
        silent = writing => silent.is_some(),
        () = reading => false,
    };
    shared.lock().link.sockets.retain(|socket| socket.number != number);
    if silent {
        // Open but unread, so that not even a WebSocket ping is answered.
        future::pending().await
    }
}
