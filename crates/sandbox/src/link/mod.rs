//! Many two-way channels over one pair of pipes.
//!
//! A frame is a channel's number (4 bytes), a kind (1 byte), a length (2 bytes) and that many bytes.
//! A channel carries *parts*, each a run of data frames closed by an empty one: a JSON message, or a
//! stream of raw bytes. A sender may be [`WINDOW`] frames ahead of its receiver and no more, so the
//! pipe is always read, and a slow channel neither holds up another nor takes more memory.

mod channel;

use std::collections::HashMap;
use std::io;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader, BufWriter};
use tokio::sync::{Notify, OwnedSemaphorePermit, Semaphore, mpsc, watch};

pub use self::channel::{Channel, Receiver, Sender};
use crate::lock;

/// The most bytes in one frame.
pub const CHUNK: usize = 32 << 10;
const WINDOW: usize = 8;
/// Frames that one `CREDIT` frame stands for.
const CREDIT_STEP: usize = WINDOW / 2;
/// Data frames of all channels that may wait for the pipe.
const QUEUED_DATA: usize = 16;
/// A peer that lets this many frames pile up has stopped reading.
const QUEUED_FRAMES: usize = 1 << 16;

const OPEN: u8 = 1;
const DATA: u8 = 2;
const CREDIT: u8 = 3;
const CLOSE: u8 = 4;
const PULSE: u8 = 5;

/// A remote peer can vanish without closing anything. So the host sends a pulse this often, which
/// the server echoes, and each gives up after [`SILENT_BEATS`] beats with no frame from the other.
const BEAT: Duration = Duration::from_secs(5);
const SILENT_BEATS: u32 = 5;

/// The host numbers its channels even and the server odd, so they never collide.
#[derive(Clone, Copy, PartialEq)]
pub enum Side {
    Host = 0,
    Server = 1,
}

#[derive(Clone)]
pub struct Link(Arc<Shared>);

struct Shared {
    side: Side,
    table: Mutex<Table>,
    queue: mpsc::Sender<Frame>,
    room: Arc<Semaphore>,
    overflowed: Notify,
    silent_beats: AtomicU32,
}

struct Table {
    next: u32,
    /// `None` once the link is down.
    entries: Option<HashMap<u32, Entry>>,
}

struct Entry {
    incoming: mpsc::Sender<Vec<u8>>,
    credit: Arc<Semaphore>,
    _open: watch::Sender<()>,
}

impl Drop for Entry {
    fn drop(&mut self) {
        self.credit.close();
    }
}

struct Frame {
    channel: u32,
    kind: u8,
    data: Vec<u8>,
    _room: Option<OwnedSemaphorePermit>,
}

/// Moves a link's frames. Dropping it closes every channel.
pub struct Driver {
    link: Link,
    queue: mpsc::Receiver<Frame>,
    /// Whether to keep a pulse.
    pub is_remote: bool,
}

impl Link {
    pub fn new(side: Side) -> (Self, Driver) {
        let (sender, queue) = mpsc::channel(QUEUED_FRAMES);
        let link = Self(Arc::new(Shared {
            side,
            table: Mutex::new(Table { next: side as u32, entries: Some(HashMap::new()) }),
            queue: sender,
            room: Arc::new(Semaphore::new(QUEUED_DATA)),
            overflowed: Notify::new(),
            silent_beats: AtomicU32::new(0),
        }));
        (link.clone(), Driver { link, queue, is_remote: false })
    }

    /// On a link that is down, the channel is born closed.
    pub fn open(&self) -> Channel {
        let id = {
            let mut table = lock(&self.0.table);
            table.next = table.next.wrapping_add(2);
            table.next
        };
        let channel = self.register(id);
        self.enqueue(id, OPEN, Vec::new(), None);
        channel
    }

    fn register(&self, id: u32) -> Channel {
        let (sender, incoming) = mpsc::channel(WINDOW);
        let credit = Arc::new(Semaphore::new(WINDOW));
        let (_open, open) = watch::channel(());
        let entry = Entry { incoming: sender, credit: credit.clone(), _open };
        if let Some(entries) = &mut lock(&self.0.table).entries {
            entries.insert(id, entry);
        }
        Channel::new(self.clone(), id, incoming, credit, open)
    }

    /// Whether the channel was still open.
    fn forget(&self, id: u32) -> bool {
        lock(&self.0.table).entries.as_mut().and_then(|entries| entries.remove(&id)).is_some()
    }

    fn enqueue(&self, channel: u32, kind: u8, data: Vec<u8>, room: Option<OwnedSemaphorePermit>) {
        if self.0.queue.try_send(Frame { channel, kind, data, _room: room }).is_err() {
            self.0.overflowed.notify_one();
        }
    }

    async fn read_frames(
        &self,
        input: impl AsyncRead + Unpin,
        mut accept: impl FnMut(Channel),
    ) -> io::Result<()> {
        let mut input = BufReader::new(input);
        loop {
            let (id, kind, length) =
                (input.read_u32().await?, input.read_u8().await?, input.read_u16().await?);
            if usize::from(length) > CHUNK {
                return Err(broken("an oversized frame"));
            }
            let mut data = vec![0; length.into()];
            input.read_exact(&mut data).await?;
            self.0.silent_beats.store(0, Ordering::Relaxed);
            match kind {
                PULSE if self.0.side == Side::Server => self.enqueue(0, PULSE, Vec::new(), None),
                PULSE => {}
                OPEN if id % 2 != self.0.side as u32 => accept(self.register(id)),
                CLOSE => drop(self.forget(id)),
                DATA | CREDIT => self.deliver(id, kind, data)?,
                _ => return Err(broken("an unknown frame")),
            }
        }
    }

    /// Counts beats and not time, so that a pause of this process is not held against the peer.
    async fn beat(&self) -> io::Result<()> {
        loop {
            tokio::time::sleep(BEAT).await;
            if self.0.silent_beats.fetch_add(1, Ordering::Relaxed) >= SILENT_BEATS {
                return Err(io::ErrorKind::TimedOut.into());
            }
            if self.0.side == Side::Host {
                self.enqueue(0, PULSE, Vec::new(), None);
            }
        }
    }

    fn deliver(&self, id: u32, kind: u8, data: Vec<u8>) -> io::Result<()> {
        let table = lock(&self.0.table);
        // Frames that were on their way when this side closed the channel are dropped.
        let Some(entry) = table.entries.as_ref().and_then(|entries| entries.get(&id)) else {
            return Ok(());
        };
        if kind == CREDIT {
            if entry.credit.available_permits() + CREDIT_STEP > WINDOW {
                return Err(broken("credit for data that was never sent"));
            }
            entry.credit.add_permits(CREDIT_STEP);
        } else if let Err(mpsc::error::TrySendError::Full(_)) = entry.incoming.try_send(data) {
            return Err(broken("more data than was asked for"));
        }
        Ok(())
    }
}

impl Driver {
    /// Runs until a pipe closes, or the peer breaks the rules or falls silent.
    /// `accept` gets the peer's new channels.
    pub async fn run(
        mut self,
        input: impl AsyncRead + Unpin,
        output: impl AsyncWrite + Unpin,
        accept: impl FnMut(Channel),
    ) -> io::Result<()> {
        tokio::select! {
            ended = self.link.read_frames(input, accept) => ended,
            ended = write_frames(&mut self.queue, output) => ended,
            ended = self.link.beat(), if self.is_remote => ended,
            () = self.link.0.overflowed.notified() => Err(broken("frames without reading any")),
        }
    }
}

impl Drop for Driver {
    fn drop(&mut self) {
        lock(&self.link.0.table).entries = None;
        self.link.0.room.close();
    }
}

async fn write_frames(
    queue: &mut mpsc::Receiver<Frame>,
    output: impl AsyncWrite + Unpin,
) -> io::Result<()> {
    let mut output = BufWriter::new(output);
    while let Some(frame) = queue.recv().await {
        output.write_u32(frame.channel).await?;
        output.write_u8(frame.kind).await?;
        output.write_u16(frame.data.len() as u16).await?;
        output.write_all(&frame.data).await?;
        if queue.is_empty() {
            output.flush().await?;
        }
    }
    Ok(())
}

fn broken(what: &str) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, format!("the other side sent {what}"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::protocol::MAX_MESSAGE;

    fn frame(id: u32, kind: u8, length: u16) -> Vec<u8> {
        [&id.to_be_bytes()[..], &[kind], &length.to_be_bytes(), &vec![0; length.into()]].concat()
    }

    async fn fed(bytes: &[u8]) -> io::Error {
        let (_link, driver) = Link::new(Side::Host);
        let mut held = Vec::new();
        driver.run(bytes, tokio::io::sink(), |channel| held.push(channel)).await.unwrap_err()
    }

    #[tokio::test]
    async fn a_peer_that_breaks_the_rules_ends_the_link() {
        let open = frame(1, OPEN, 0);
        for (bytes, expected) in [
            (frame(1, DATA, u16::MAX), "oversized"),
            (frame(1, 9, 0), "unknown"),
            (frame(2, OPEN, 0), "unknown"),
            ([open.clone(), frame(1, DATA, 1).repeat(WINDOW + 1)].concat(), "more data"),
            ([open, frame(1, CREDIT, 0)].concat(), "credit"),
        ] {
            let error = fed(&bytes).await.to_string();
            assert!(error.contains(expected), "{error}");
        }
    }

    #[tokio::test]
    async fn random_frames_never_panic() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..500 {
            let bytes: Vec<u8> = (0..40)
                .flat_map(|_| frame(random.u32(0..3) * 2 + 1, random.u8(1..5), random.u16(0..3)))
                .collect();
            let kind = fed(&bytes).await.kind();
            assert!(
                matches!(kind, io::ErrorKind::UnexpectedEof | io::ErrorKind::InvalidData),
                "{kind}"
            );
        }
    }

    #[tokio::test]
    async fn an_unread_channel_holds_up_only_its_sender() {
        let ((host, host_driver), (_server, server_driver)) =
            (Link::new(Side::Host), Link::new(Side::Server));
        let (near, far) = tokio::io::duplex(1024);
        let ((near_in, near_out), (far_in, far_out)) =
            (tokio::io::split(near), tokio::io::split(far));
        let (accept, mut accepted) = mpsc::unbounded_channel();
        tokio::spawn(host_driver.run(near_in, near_out, drop));
        tokio::spawn(server_driver.run(far_in, far_out, move |channel| drop(accept.send(channel))));

        let (slow, quick) = (host.open(), host.open());
        let long = "x".repeat(CHUNK * WINDOW * 3);
        let sending = tokio::spawn({
            let long = long.clone();
            async move { slow.tx.message(&long).await }
        });
        let (mut slow_end, mut quick_end) =
            (accepted.recv().await.unwrap(), accepted.recv().await.unwrap());
        for round in 0..100 {
            quick.tx.message(&round).await.unwrap();
            assert_eq!(quick_end.rx.message::<u32>(10).await.unwrap(), round);
        }
        assert!(!sending.is_finished());
        assert_eq!(slow_end.rx.message::<String>(MAX_MESSAGE).await.unwrap(), long);
    }
}
