//! The agent's own conversation: resumed where that works, and else begun again.

use agent::Entry;
use agent_client_protocol::v1::schema::{
    LoadSessionRequest, McpServer, NewSessionRequest, ResumeSessionRequest, SessionId,
};
use sandbox::Sandbox;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::client::Client;
use super::folder;
use crate::worker::hands::survive;
use crate::worker::ledger::Stop;

const MAX_BYTES: u64 = 64 << 10;

/// Kept in the sandbox, so that it lasts exactly as long as the agent's own files.
#[derive(Serialize, Deserialize)]
pub struct Session {
    pub id: SessionId,
    command: Vec<String>,
    /// How many of the transcript's [`told`] texts it has taken in. 0 while it is new.
    pub heard: usize,
    /// What its file says of that now.
    #[serde(skip)]
    stored: usize,
}

impl Session {
    /// `told` is how many texts the transcript holds.
    pub async fn open(
        client: &mut Client,
        sandbox: &Sandbox,
        server: McpServer,
        told: usize,
    ) -> Result<Self, Stop> {
        let (command, dir) = (client.agent.command.clone(), sandbox.dir());
        let mut saved = Vec::new();
        let _ = survive(sandbox.exec(&["cat", &path(sandbox)], &[], &mut saved, MAX_BYTES).await)?;
        let saved = serde_json::from_slice::<Self>(&saved).ok();
        if let Some(mut saved) = saved.filter(|it| it.command == command && it.heard <= told) {
            // A session that the agent dies of is not tried twice.
            saved.forget(sandbox).await?;
            let (id, servers) = (saved.id.clone(), vec![server.clone()]);
            let is_back = if client.abilities.session_capabilities.resume.is_some() {
                client.ask(ResumeSessionRequest::new(id, dir).mcp_servers(servers)).await?.is_ok()
            } else {
                let load = LoadSessionRequest::new(id, dir).mcp_servers(servers);
                client.abilities.load_session && client.ask(load).await?.is_ok()
            };
            if is_back {
                return Ok(saved);
            }
        }
        let new = client.insist(NewSessionRequest::new(dir).mcp_servers(vec![server])).await?;
        Ok(Self { id: new.session_id, command, heard: 0, stored: 0 })
    }

    /// Where this cannot be written, the next turn only starts from a recap.
    pub async fn has_heard(&mut self, sandbox: &Sandbox, heard: usize) -> Result<(), Stop> {
        self.heard = heard;
        if std::mem::replace(&mut self.stored, heard) != heard {
            let _ = survive(sandbox.write(&path(sandbox), &json!(self).to_string()).await)?;
        }
        Ok(())
    }

    /// The next turn starts from a recap, unless [`Self::has_heard`] follows.
    pub async fn forget(&mut self, sandbox: &Sandbox) -> Result<(), Stop> {
        self.stored = 0;
        survive(sandbox.write(&path(sandbox), "").await).map(drop)
    }
}

/// For a turn of the built-in Worker, whose steps an earlier agent's session would lack. If the
/// sandbox is lost, the Worker meets that at its first call.
pub async fn drop_session(sandbox: &Sandbox) {
    let _ = sandbox.exec(&["rm", "-f", &path(sandbox)], &[], &mut tokio::io::sink(), 0).await;
}

fn path(sandbox: &Sandbox) -> String {
    folder(sandbox).join("session.json").to_string_lossy().into()
}

/// What was said to the model.
pub fn told(entries: Vec<Entry>) -> impl Iterator<Item = String> {
    entries.into_iter().filter_map(|entry| match entry {
        Entry::Told { text, .. } => Some(text),
        _ => None,
    })
}
