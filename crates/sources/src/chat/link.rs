//! One socket: events in, acknowledgements and pings out, and an end when it falls silent.

use std::time::Duration;

use futures_util::{SinkExt, StreamExt};
use reqwest::header::{
    CONNECTION, HeaderMap, SEC_WEBSOCKET_ACCEPT, SEC_WEBSOCKET_KEY, SEC_WEBSOCKET_VERSION, UPGRADE,
};
use reqwest::{StatusCode, Upgraded, Url};
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio::time::{Instant, sleep_until, timeout};
use tokio_tungstenite::WebSocketStream;
pub use tokio_tungstenite::tungstenite::Message as Frame;
use tokio_tungstenite::tungstenite::handshake::client::generate_key;
use tokio_tungstenite::tungstenite::handshake::derive_accept_key;
use tokio_tungstenite::tungstenite::protocol::{Role, WebSocketConfig};

use super::{Api, Event, Fault, Result};

/// For opening a socket, and for a write to it.
const TIMEOUT: Duration = Duration::from_secs(20);
const FRAME_BYTES: usize = 4 << 20;
/// With this many events waiting to be stored, the socket is not read.
const UNACKNOWLEDGED: usize = 4096;

/// What the frames of a platform's socket mean.
pub trait Wire: Send + Sync {
    fn hear(&mut self, frame: Frame) -> Heard;
    fn ping(&self) -> Frame;
    fn ping_interval(&self) -> Duration;

    /// What the answer to a refused handshake says of the cause.
    fn refusal(&self, _headers: &HeaderMap) -> Option<String> {
        None
    }
}

pub enum Heard {
    Nothing,
    /// The frame that acknowledges it, and the event unless it is of no interest.
    Event(Frame, Option<Event>),
    /// The platform is about to close this socket.
    Farewell,
}

/// The right to say that an event is stored.
pub struct Acknowledgement(Frame, UnboundedSender<Frame>);

impl Acknowledgement {
    /// If its socket has gone, the platform sends the event again.
    pub fn send(self) {
        self.1.send(self.0).ok();
    }
}

pub type Events = UnboundedSender<(Event, Acknowledgement)>;

pub struct Link {
    socket: WebSocketStream<Upgraded>,
    wire: Box<dyn Wire>,
    acknowledgements: (UnboundedSender<Frame>, UnboundedReceiver<Frame>),
    unacknowledged: usize,
    heard: Instant,
    pinged: Option<Instant>,
}

impl Link {
    /// `address` grants access, so no error repeats it. The handshake goes through the HTTP client
    /// so that the operator's proxy and certificates apply.
    pub async fn open(api: &Api, address: &str, wire: impl Wire + 'static) -> Result<Self> {
        let upgraded = timeout(TIMEOUT, upgrade(api, address, &wire)).await;
        let upgraded = upgraded.unwrap_or_else(|_| Err("it timed out".into()));
        let upgraded =
            upgraded.map_err(|why| Fault::Passing(format!("cannot open the socket: {why}")))?;
        let config = WebSocketConfig::default().max_message_size(Some(FRAME_BYTES));
        Ok(Self {
            socket: WebSocketStream::from_raw_socket(upgraded, Role::Client, Some(config)).await,
            wire: Box::new(wire),
            acknowledgements: unbounded_channel(),
            unacknowledged: 0,
            heard: Instant::now(),
            pinged: None,
        })
    }

    /// The first text frame, for a platform that greets.
    pub async fn greeting(&mut self) -> Option<String> {
        loop {
            if let Frame::Text(text) = timeout(TIMEOUT, self.socket.next()).await.ok()??.ok()? {
                return Some(text.as_str().into());
            }
        }
    }

    /// Works until the platform announces the socket's end, or says why it has ended.
    pub async fn serve(&mut self, events: &Events) -> Result<(), String> {
        let mut outgoing = Vec::new();
        loop {
            let interval = self.wire.ping_interval();
            let ping = self.pinged.map_or(self.heard, |pinged| pinged + interval);
            let silent = self.heard + interval * 5 / 2;
            tokio::select! {
                biased;
                count = self.acknowledgements.1.recv_many(&mut outgoing, UNACKNOWLEDGED) => {
                    self.unacknowledged -= count;
                }
                frame = self.socket.next(), if self.unacknowledged < UNACKNOWLEDGED => {
                    let frame = frame.ok_or("it was closed")?.map_err(|error| error.to_string())?;
                    self.heard = Instant::now();
                    match self.wire.hear(frame) {
                        Heard::Nothing => {}
                        Heard::Event(answer, None) => outgoing.push(answer),
                        Heard::Event(answer, Some(event)) => {
                            self.unacknowledged += 1;
                            let answer = Acknowledgement(answer, self.acknowledgements.0.clone());
                            events.send((event, answer)).ok();
                        }
                        Heard::Farewell => return Ok(()),
                    }
                }
                () = sleep_until(ping.min(silent)) => {
                    if silent <= Instant::now() {
                        return Err("it fell silent".into());
                    }
                }
            }
            if ping <= Instant::now() {
                self.pinged = Some(Instant::now());
                outgoing.push(self.wire.ping());
            }
            if !outgoing.is_empty() {
                let mut frames = futures_util::stream::iter(outgoing.drain(..).map(Ok));
                let written = timeout(TIMEOUT, self.socket.send_all(&mut frames)).await;
                written.map_err(|_| "it takes no more")?.map_err(|error| error.to_string())?;
            }
        }
    }
}

async fn upgrade(api: &Api, address: &str, wire: &impl Wire) -> Result<Upgraded, String> {
    let mut url = Url::parse(address).map_err(|_| "the platform gave no address for it")?;
    let scheme = match url.scheme() {
        "wss" => "https",
        "ws" if api.url.scheme() == "http" && web::is_loopback(&url) => "http",
        _ => return Err("its address is not a wss:// one".into()),
    };
    url.set_scheme(scheme).expect("both schemes are special");
    let key = generate_key();
    let request = (web::upgrading_client(&url).await?.get(url))
        .header(CONNECTION, "Upgrade")
        .header(UPGRADE, "websocket")
        .header(SEC_WEBSOCKET_VERSION, "13")
        .header(SEC_WEBSOCKET_KEY, &key);
    let response = request.send().await.map_err(web::cause)?;
    let accept = response.headers().get(SEC_WEBSOCKET_ACCEPT);
    if response.status() != StatusCode::SWITCHING_PROTOCOLS
        || accept.is_none_or(|accept| *accept != derive_accept_key(key.as_bytes()))
    {
        let cause =
            wire.refusal(response.headers()).map(|it| format!(": {it}")).unwrap_or_default();
        return Err(format!("the server did not accept it (HTTP {}){cause}", response.status()));
    }
    response.upgrade().await.map_err(web::cause)
}
