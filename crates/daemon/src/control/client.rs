use std::sync::Arc;
use std::time::Duration;

use anyhow::{anyhow, bail};
use serde::de::DeserializeOwned;
use tokio::time::{Instant, timeout};

use super::{Request, handle, socket};
use crate::shared::Shared;
use crate::{Daemon, Handle, Home, Start, Stay};

/// How long another process may hold the lock without answering, as while it starts or ends.
const PATIENCE: Duration = Duration::from_secs(10);

#[derive(Debug, thiserror::Error)]
#[error("the daemon does not answer")]
pub struct Gone;

pub type Redactor = Box<dyn Fn(String) -> String + Send + Sync>;

pub struct Client(Way);

enum Way {
    Socket(Home),
    /// No daemon runs. Commands are stored, and their effects wait for the next start.
    Direct(Arc<Shared>),
    /// This process is the daemon.
    Hosting(Daemon),
}

impl Client {
    /// Talks to a running daemon only, and so changes nothing in the home.
    pub fn remote(home: &Home) -> Self {
        Self(Way::Socket(home.clone()))
    }

    pub async fn open(home: &Home) -> anyhow::Result<Self> {
        Self::open_for(home, Start::Attended).await
    }

    pub async fn open_for(home: &Home, start: Start) -> anyhow::Result<Self> {
        let deadline = Instant::now() + PATIENCE;
        loop {
            if let Some(lock) = home.lock()? {
                return Ok(Self(Way::Direct(Shared::open(home.clone(), lock, start)?)));
            }
            if socket::connect(home).await.is_ok() {
                return Ok(Self::remote(home));
            }
            if Instant::now() > deadline {
                bail!("another superagent holds {} and does not answer", home.path().display());
            }
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    }

    /// Becomes the daemon if none runs.
    pub fn host(self, stay: Stay) -> anyhow::Result<Self> {
        match self.0 {
            Way::Direct(shared) => Ok(Self(Way::Hosting(Daemon::start(shared, stay)?))),
            way => Ok(Self(way)),
        }
    }

    /// `None` unless this process is the daemon.
    pub fn handle(&self) -> Option<Handle> {
        let Way::Hosting(daemon) = &self.0 else { return None };
        Some(Handle(daemon.shared.clone()))
    }

    /// Takes the credentials of the moment out of a text. `None` where another process has them.
    pub fn redactor(&self) -> Option<Redactor> {
        let (Way::Direct(shared) | Way::Hosting(Daemon { shared, .. })) = &self.0 else {
            return None;
        };
        let configs = shared.configs.subscribe();
        Some(Box::new(move |text| configs.borrow().terms.credentials.redact(text)))
    }

    /// Whether the daemon is another process.
    pub fn is_remote(&self) -> bool {
        matches!(self.0, Way::Socket(_))
    }

    pub async fn call<T: DeserializeOwned>(&self, request: Request) -> anyhow::Result<T> {
        let answer = match &self.0 {
            Way::Socket(home) => {
                let slow = matches!(
                    request,
                    Request::Watch(_) | Request::Await(_) | Request::Diff(_) | Request::Backup
                );
                let limit = if slow { Duration::MAX } else { 3 * PATIENCE };
                let answer = timeout(limit, socket::call(home, &request)).await.ok();
                answer.and_then(Result::ok).ok_or(Gone)?.map_err(|it| anyhow!(it))?
            }
            Way::Direct(shared) | Way::Hosting(Daemon { shared, .. }) => {
                Box::pin(handle(shared, request)).await?
            }
        };
        Ok(serde_json::from_value(answer)?)
    }

    pub async fn close(self) {
        if let Way::Hosting(daemon) = self.0 {
            daemon.shut_down().await;
        }
    }
}
