//! Git mirrors, checkouts, checks and publishing for superagent.
//!
//! The host runs git only in its own mirrors. Whatever touches a checkout runs inside a sandbox,
//! and commits leave it as a pack that the host inspects before it keeps them.

mod ancestry;
mod base;
mod check;
mod checkout;
mod checkpoint;
mod detect;
mod entering;
mod error;
mod examine;
mod files;
mod git;
mod inspect;
mod locks;
mod mirror;
mod opening;
mod origin;
mod prepare;
mod process;
mod publish;
mod refresh;
mod remote;
mod saved;
mod seal;
mod settings;
mod setup;
mod shipping;
mod skills;
mod snapshot;
mod start;
mod stock;
mod survey;
mod text;
mod workspace;
mod workspaces;

pub use check::Checked;
pub use error::{Error, Result};
pub use examine::{Detected, Reached, detect, reach, remote};
pub use files::Scratch;
pub use origin::{expand_home, has_uncommitted, locate};
pub use publish::Published;
pub use refresh::Refreshed;
pub use remote::{Login, Target};
pub use saved::{Confinement, Extent, SAVED};
pub use seal::{Change, Sealed};
pub use settings::{Author, RepoSettings};
pub use setup::Spec;
pub use skills::Skill;
pub use start::Start;
pub use stock::{SealedCommit, Snapshot, size};
pub use workspace::{Facts, Workspace};
pub use workspaces::Workspaces;
