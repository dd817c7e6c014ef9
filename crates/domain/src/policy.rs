//! The written rules: who is heard, where, and what may be taken on unasked.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use strum::Display;

use crate::{Audience, Message, Rule, Visibility};

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Policy {
    pub mode: Mode,
    /// The enabled rules, by name.
    pub rules: BTreeMap<String, Rule>,
    /// How long an inferred candidate waits for others to share its Eval.
    pub settle_ms: u32,
    pub sources: BTreeMap<String, SourcePolicy>,
    /// The names of all repositories.
    pub repos: BTreeSet<String>,
    /// The project of each repository that has a forge.
    pub forges: BTreeMap<String, Audience>,
}

impl Policy {
    /// A hash of the content.
    pub fn version(&self) -> String {
        let content = serde_json::to_vec(self).expect("a Policy has only text keys");
        hex::encode(&Sha256::digest(content)[..6])
    }

    /// The repositories that a message may ask for. On a forge that is only its own project's.
    pub fn repos_for(&self, source: &str, message: &Message) -> Vec<String> {
        let row = self.sources.get(source).map(|it| (it.row(&message.scope), it));
        let limit = row.and_then(|(row, source)| row.repos.as_ref().or(source.repos.as_ref()));
        let here = |repo: &&String| {
            let project = self.forges.get(*repo);
            message.visibility == Visibility::Chat
                || project
                    .is_some_and(|it| it.source == source && it.place == message.whole_place())
        };
        limit.unwrap_or(&self.repos).iter().filter(here).cloned().collect()
    }
}

/// What becomes of inferred candidates.
#[derive(
    Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, Display, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Mode {
    Off,
    #[default]
    Observe,
    Auto,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct SourcePolicy {
    pub allow: BTreeSet<String>,
    pub bots: BTreeSet<String>,
    /// What may be asked for here; `None` is every repository.
    pub repos: Option<BTreeSet<String>>,
    /// A Scope that is not named has the default row.
    pub scopes: BTreeMap<String, Row>,
    /// From the Source itself, not from the settings.
    pub roster: Roster,
}

/// Who the entries of `allow` and `bots` stand for, where they are logins, teams or groups. An
/// entry that is not in it is itself a stable id.
pub type Roster = BTreeMap<String, BTreeSet<Member>>;

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Member {
    /// As in [`Message::from`].
    pub id: String,
    /// Set where it counts in one place only, as the right to write to a project does.
    pub place: Option<String>,
}

impl SourcePolicy {
    /// Whether the sender is on `list`, which is its `allow` or its `bots`.
    pub fn lists(&self, list: &BTreeSet<String>, message: &Message) -> bool {
        let member = |place| Member { id: message.from.clone(), place };
        let (anywhere, here) = (member(None), member(Some(message.whole_place().into())));
        list.iter().any(|entry| match self.roster.get(entry) {
            Some(members) => members.contains(&anywhere) || members.contains(&here),
            None => entry.eq_ignore_ascii_case(&message.from),
        })
    }

    pub fn row(&self, scope: &str) -> &Row {
        self.scopes.get(scope).unwrap_or(&DEFAULT_ROW)
    }
}

/// A Scope's admission row.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Row {
    pub listen: Listen,
    pub listed_unaddressed: Unaddressed,
    pub unlisted_addressed: Cell,
    pub unlisted_unaddressed: Unaddressed,
    /// Takes the place of the Source's `repos`.
    pub repos: Option<BTreeSet<String>>,
}

static DEFAULT_ROW: Row = Row {
    listen: Listen::Mentions,
    listed_unaddressed: Unaddressed::Inferred,
    unlisted_addressed: Cell::Ignore,
    unlisted_unaddressed: Unaddressed::Ignore,
    repos: None,
};

impl Default for Row {
    fn default() -> Self {
        DEFAULT_ROW.clone()
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Listen {
    Off,
    Mentions,
    All,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cell {
    Ignore,
    Inferred,
    Explicit,
}

/// A cell for messages that do not address the agent, which are never explicit.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Unaddressed {
    Ignore,
    Inferred,
}
