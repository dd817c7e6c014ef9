//! Every change to the state. A command loads what it touches, applies the domain's rules, and
//! stores the changes with the effects that follow, all in its caller's transaction. Commands do
//! no other I/O and never wait, so a simulation can run them in any order.

mod agenda;
mod assignment;
mod case;
mod decide;
mod digest;
mod guard;
mod held;
mod inputs;
mod intake;
mod memory;
mod operator;
mod outbound;
mod proactive;
mod pruning;
mod pulls;
mod recall;
mod review;
mod sending;
mod showing;
mod tickets;
mod viewer;
mod walk;

use std::collections::BTreeSet;

use domain::{Budget, Credentials, Policy};
use store::Tx;

pub use self::agenda::*;
pub use self::assignment::*;
pub use self::case::*;
pub use self::decide::*;
pub use self::digest::*;
use self::guard::{Readers, guard};
pub use self::held::*;
pub use self::inputs::*;
pub use self::intake::*;
pub use self::memory::*;
pub use self::operator::*;
pub use self::outbound::*;
pub use self::proactive::*;
pub use self::pruning::*;
pub use self::pulls::*;
pub use self::recall::*;
pub use self::review::*;
use self::showing::*;
pub use self::tickets::*;
pub use self::viewer::*;
pub use self::walk::*;

pub struct Context<'a> {
    pub tx: &'a Tx<'a>,
    pub terms: &'a Terms,
}

/// What commands need of the settings.
#[derive(Clone)]
pub struct Terms {
    pub policy: Policy,
    /// The Policy's version.
    pub version: String,
    pub budget: Budget,
    pub slots: usize,
    pub pools: Vec<Pool>,
    pub branch_prefix: String,
    pub credentials: Credentials,
    /// The Sources that can show a reaction.
    pub reacting: BTreeSet<String>,
}

/// The outcome of a command that can be turned down, with the reason for whoever gave it.
pub type Refusable<T> = store::Result<Result<T, String>>;
