//! Short facts about a repository, which Workers and people keep for later Tickets.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Audience, Credentials, FactId, TicketId, text};

pub const FACT_CHARS: usize = 300;
pub const PER_TICKET: usize = 5;
/// Of those for everyone, of those for each audience, and of those that are pending. So no chat or
/// stranger crowds out the rest, and a Worker is told twice this many at most.
pub const PER_SHELF: usize = 30;
pub const PER_REPO: usize = 300;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Fact {
    pub id: FactId,
    pub repo: String,
    /// One line.
    pub text: String,
    /// No Worker gets it until a person approves it.
    pub pending: bool,
    /// Only a Ticket that may read all of these gets it. With none, every Ticket on the repository.
    pub audiences: Vec<Audience>,
    /// The fact that it corrects, which stays for the Tickets that do not get this one.
    pub replaces: Option<FactId>,
    /// The last person to add, edit, approve or share it.
    pub confirmed_by: Option<String>,
    pub origin: FactOrigin,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct FactOrigin {
    /// Null where a person added it.
    pub ticket: Option<TicketId>,
    /// The Ticket's requester, or that person.
    pub requester: String,
    /// Where the Ticket was requested.
    pub audience: Option<Audience>,
    #[schemars(with = "String", extend("format" = "date-time"))]
    pub at: Timestamp,
}

/// `written` as a fact's text: what a reader sees of it, on one line, without any credential.
pub fn wording(written: &str, credentials: &Credentials) -> Result<String, String> {
    let line = text::line(&credentials.redact(text::visible(written)), FACT_CHARS);
    match line.chars().count() {
        0 => Err("The text is empty. Write the fact in a sentence.".into()),
        1..=FACT_CHARS => Ok(line),
        _ => Err(format!("A fact has at most {FACT_CHARS} characters. Shorten or split it.")),
    }
}

impl Fact {
    /// Whether every Ticket that gets `other` gets this one too.
    fn covers(&self, other: &Self) -> bool {
        (other.pending || !self.pending)
            && self.audiences.iter().all(|audience| other.audiences.contains(audience))
    }

    fn says_the_same(&self, other: &Self) -> bool {
        let plain = |fact: &Self| fact.text.trim_end_matches(['.', '。']).to_lowercase();
        plain(self) == plain(other)
    }

    fn shares_a_shelf(&self, other: &Self) -> bool {
        self.pending == other.pending && (self.pending || self.audiences == other.audiences)
    }
}

/// What a Ticket gets of its repository's facts. Those for everyone come first, so that Tickets
/// share as long a prefix as they can.
pub fn told(facts: &[Fact], may_read: impl Fn(&Audience) -> bool) -> Vec<&Fact> {
    let reaches = |fact: &&Fact| !fact.pending && fact.audiences.iter().all(&may_read);
    let mut told: Vec<_> = facts.iter().filter(reaches).collect();
    let corrected: Vec<_> = told.iter().filter_map(|fact| fact.replaces).collect();
    told.retain(|fact| !corrected.contains(&fact.id));
    told.sort_by_key(|fact| (!fact.audiences.is_empty(), fact.id));
    told
}

/// What keeping a fact comes to.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Kept {
    /// The one that was given, or one that already says the same to the same Tickets.
    pub fact: Fact,
    /// Those that are of no use beside it.
    pub obsolete: Vec<FactId>,
}

/// Fits a new or changed `fact` in among its repository's. It displaces only what it covers, so
/// nothing that is pending or limited takes a fact away from others.
pub fn keep(facts: &[Fact], mut fact: Fact) -> Result<Kept, String> {
    let others = facts.iter().filter(|it| it.id != fact.id);
    if let Some(twin) = others.clone().find(|it| it.says_the_same(&fact) && it.covers(&fact)) {
        // What it corrects is no less wrong for the right words being there already.
        let corrected =
            others.filter(|it| fact.replaces == Some(it.id) && it.id != twin.id && fact.covers(it));
        let obsolete = corrected.map(|it| it.id).chain([fact.id]).collect();
        let confirmed_by = fact.confirmed_by.clone().or(twin.confirmed_by.clone());
        return Ok(Kept { fact: Fact { confirmed_by, ..twin.clone() }, obsolete });
    }
    let (obsolete, staying): (Vec<_>, Vec<_>) = others.partition(|it| {
        fact.covers(it) && (fact.says_the_same(it) || fact.replaces == Some(it.id))
    });
    if let Some(corrected) = obsolete.iter().find(|it| fact.replaces == Some(it.id)) {
        fact.replaces = corrected.replaces;
    }
    let shelf = staying.iter().filter(|it| it.shares_a_shelf(&fact)).count();
    if shelf >= PER_SHELF || staying.len() >= PER_REPO {
        return Err(format!(
            "The memory of this repository is full: it holds {PER_SHELF} facts for the same \
             readers, and {PER_REPO} in all. One that matters less has to go first."
        ));
    }
    Ok(Kept { fact, obsolete: obsolete.iter().map(|it| it.id).collect() })
}
