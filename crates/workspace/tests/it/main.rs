//! Real git and real sandboxes.
#![cfg(target_os = "linux")]

mod check;
mod host;
mod http;
mod login;
mod open;
mod oversized;
mod prepare;
mod publish;
mod refresh;
mod remote;
mod rig;
mod saved;
mod seal;
mod settings;
mod start;
