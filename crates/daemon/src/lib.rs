//! Runs [`commands`] in transactions, and carries out what they decide: Evals, Workers, replies
//! and publishing. Nothing here knows a platform's name.

pub mod backup;
mod board;
pub mod commands;
mod config;
pub mod control;
pub mod doctor;
mod effects;
mod eval;
mod handle;
mod home;
mod listening;
mod models;
mod notices;
mod panel;
mod problems;
mod project;
mod readers;
pub mod rehearsal;
mod retention;
pub mod revisions;
mod sandboxes;
mod scheduler;
mod service;
mod shared;
pub mod views;
mod watchdog;
mod worker;

pub use handle::Handle;
pub use home::Home;
pub use problems::{Problem, is_service};
use service::Daemon;
pub use service::{Start, Stay};
pub use watchdog::STEADY;
