//! One end of a channel: messages and bytes, sent and received.

use std::io;
use std::pin::pin;
use std::sync::Arc;

use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::sync::{Semaphore, mpsc, watch};

use super::{CHUNK, CLOSE, CREDIT, CREDIT_STEP, DATA, Link, broken};
use crate::protocol::MAX_MESSAGE;

fn closed() -> io::Error {
    io::ErrorKind::BrokenPipe.into()
}

/// Closes the channel when both of its halves are gone.
struct Handle {
    link: Link,
    id: u32,
}

impl Drop for Handle {
    fn drop(&mut self) {
        if self.link.forget(self.id) {
            self.link.enqueue(self.id, CLOSE, Vec::new(), None);
        }
    }
}

pub struct Channel {
    pub tx: Sender,
    pub rx: Receiver,
}

impl Channel {
    pub(super) fn new(
        link: Link,
        id: u32,
        incoming: mpsc::Receiver<Vec<u8>>,
        credit: Arc<Semaphore>,
        open: watch::Receiver<()>,
    ) -> Self {
        let handle = Arc::new(Handle { link, id });
        Self {
            tx: Sender { handle: handle.clone(), credit, open },
            rx: Receiver { handle, incoming, taken: 0, message: Vec::new() },
        }
    }

    /// Copies bytes between this channel and `stream`, both ways, until the connection is over.
    pub async fn splice(self, stream: impl AsyncRead + AsyncWrite) {
        let Self { tx, mut rx } = self;
        let (mut reader, mut writer) = tokio::io::split(stream);
        let mut outward = pin!(async {
            let mut buffer = vec![0; CHUNK];
            while let Ok(count @ 1..) = reader.read(&mut buffer).await {
                tx.bytes(&buffer[..count]).await?;
            }
            tx.end().await
        });
        let mut inward = pin!(async move {
            while let Some(chunk) = rx.chunk().await? {
                writer.write_all(&chunk).await?;
            }
            writer.shutdown().await?;
            io::Result::Ok(rx)
        });
        // Either direction may end first while the other still has bytes to deliver.
        tokio::select! {
            _ = &mut outward => drop(inward.await),
            ended = &mut inward => if let Ok(mut rx) = ended {
                tokio::select! {
                    _ = outward => {}
                    () = rx.closed() => {}
                }
            },
        }
    }
}

pub struct Sender {
    handle: Arc<Handle>,
    credit: Arc<Semaphore>,
    open: watch::Receiver<()>,
}

impl Sender {
    /// Waits until the peer closes the channel, even if what it sent is still unread.
    pub async fn closed(&self) {
        let _ = self.open.clone().changed().await;
    }

    /// Sends a message as one whole part.
    pub async fn message(&self, message: &impl Serialize) -> io::Result<()> {
        let json = serde_json::to_vec(message)?;
        if json.len() > MAX_MESSAGE {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        self.bytes(&json).await?;
        self.end().await
    }

    /// Adds to the current part.
    pub async fn bytes(&self, bytes: &[u8]) -> io::Result<()> {
        for chunk in bytes.chunks(CHUNK) {
            self.frame(chunk).await?;
        }
        Ok(())
    }

    /// Ends the current part.
    pub async fn end(&self) -> io::Result<()> {
        self.frame(&[]).await
    }

    async fn frame(&self, data: &[u8]) -> io::Result<()> {
        let Handle { link, id } = &*self.handle;
        self.credit.acquire().await.map_err(|_| closed())?.forget();
        let room = link.0.room.clone().acquire_owned().await.map_err(|_| closed())?;
        link.enqueue(*id, DATA, data.to_vec(), Some(room));
        Ok(())
    }
}

/// Every method is cancel-safe.
pub struct Receiver {
    handle: Arc<Handle>,
    incoming: mpsc::Receiver<Vec<u8>>,
    taken: usize,
    message: Vec<u8>,
}

impl Receiver {
    /// The next bytes of the current part, or `None` at its end.
    pub async fn chunk(&mut self) -> io::Result<Option<Vec<u8>>> {
        let data = self.incoming.recv().await.ok_or_else(closed)?;
        self.taken = (self.taken + 1) % CREDIT_STEP;
        if self.taken == 0 {
            self.handle.link.enqueue(self.handle.id, CREDIT, Vec::new(), None);
        }
        Ok((!data.is_empty()).then_some(data))
    }

    /// The next part as a message of at most `limit` bytes.
    pub async fn message<T: DeserializeOwned>(&mut self, limit: usize) -> io::Result<T> {
        while let Some(chunk) = self.chunk().await? {
            if self.message.len() + chunk.len() > limit {
                return Err(broken("an oversized message"));
            }
            self.message.extend(chunk);
        }
        serde_json::from_slice(&std::mem::take(&mut self.message))
            .map_err(|_| broken("a malformed message"))
    }

    /// Waits until the peer closes the channel.
    pub async fn closed(&mut self) {
        while self.incoming.recv().await.is_some() {}
    }
}
