//! The places that superagent listens to and answers in. Nothing here knows a Ticket's rules.

mod chat;
mod command;
mod feishu;
mod forge;
mod gitea;
mod github;
mod gitlab;
mod inbox;
mod kinds;
mod link;
mod mentions;
mod name;
mod past;
mod schedule;
pub mod setup;
mod slack;
mod source;

pub use forge::{
    Access, Forge, Login, NOBODY, Proposal, Pull, PullState, host_of, project_of, project_on,
};
pub use inbox::InboxSettings;
pub use kinds::{Context, Env, SourceKind, SourceSettings, USUAL_SECRETS};
pub use link::message_behind;
pub use name::{FOLDER_NAME_RULE, is_folder_name};
pub use source::*;
