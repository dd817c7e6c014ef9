//! A scripted model server and a sealed installation of the real binary, for tests and benchmarks.

pub mod browser;
pub mod chat;
pub mod feishu;
pub mod forge;
pub mod fuzz;
pub mod generated;
pub mod gitea;
pub mod github;
pub mod gitlab;
mod hosting;
pub mod inbox;
pub mod installation;
pub mod installed;
mod loopback;
pub mod model;
pub mod puppet;
pub mod repo;
pub mod script;
pub mod slack;
pub mod sshd;

use std::time::{Duration, Instant};

/// Long enough for a loaded machine; it is only ever waited out by a test that fails.
const PATIENCE: Duration = Duration::from_secs(60);

/// Waits until `look` finds something. Panics with `what` if it never does.
#[track_caller]
pub fn until<T>(what: &str, mut look: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(found) = look() {
            return found;
        }
        assert!(start.elapsed() < PATIENCE, "waited in vain for {what}");
        std::thread::sleep(
            (start.elapsed() / 10).clamp(Duration::from_millis(1), Duration::from_millis(50)),
        );
    }
}
