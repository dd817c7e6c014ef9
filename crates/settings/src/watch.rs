//! Noticing that the settings file or a prompt has changed, and that its writer has finished.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, SystemTime};

use notify::event::{AccessKind, ModifyKind};
use notify::{Event, EventKind, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};
use tokio::sync::Notify;
use tokio::time::{Instant, timeout_at};

use crate::{FILE, PROMPTS};

/// How long the files must be left alone before they count as written.
const QUIET: Duration = Duration::from_millis(100);
/// Editors empty or remove the file before they write it, and no file is valid settings too.
const QUIET_IF_BLANK: Duration = Duration::from_secs(1);
const QUIET_IF_OPEN: Duration = Duration::from_secs(30);
/// The net under notifications, which may be unavailable or miss a link that is pointed elsewhere.
const RESCAN: Duration = Duration::from_secs(5);

pub struct Changes {
    home: PathBuf,
    watcher: Option<RecommendedWatcher>,
    shared: Arc<Shared>,
    snapshot: Snapshot,
    rescan_at: Instant,
}

/// Where each file really is, with its size and time.
type Snapshot = BTreeSet<(PathBuf, u64, Option<SystemTime>)>;

#[derive(Default)]
struct Shared {
    state: Mutex<State>,
    wake: Notify,
}

#[derive(Default)]
struct State {
    /// The settings file, the prompts folder, and what the links among them lead to.
    paths: BTreeSet<PathBuf>,
    /// When the latest change that has not been reported was seen.
    changed: Option<Instant>,
    /// Files that were written to and not closed since.
    open: BTreeSet<PathBuf>,
}

/// Starts watching at once, so call it before the first load.
pub fn watch(home: &Path) -> Changes {
    let shared = Arc::new(Shared::default());
    let handler = Arc::clone(&shared);
    let kinds = EventKindMask::CORE | EventKindMask::ACCESS_CLOSE;
    let config = notify::Config::default().with_event_kinds(kinds);
    let watcher = RecommendedWatcher::new(move |event| handler.note(event), config).ok();
    let (snapshot, rescan_at) = (Snapshot::new(), Instant::now() + RESCAN);
    let mut changes = Changes { home: home.into(), watcher, shared, snapshot, rescan_at };
    changes.arm();
    changes
}

impl Changes {
    /// Returns when `superagent.toml` or a file in `prompts/` may have changed. Cancel-safe.
    pub async fn next(&mut self) {
        loop {
            let now = Instant::now();
            if now >= self.rescan_at {
                self.rescan_at = now + RESCAN;
                if self.arm() {
                    self.shared.state().changed = Some(now);
                }
            }
            let settled = self.settled_at();
            if settled.is_some_and(|settled| settled <= now) {
                self.arm();
                let mut state = self.shared.state();
                // A writer may have started while the watches were renewed.
                if state.changed.take_if(|changed| *changed <= now).is_some() {
                    state.open.clear();
                    return;
                }
                continue;
            }
            let deadline = settled.map_or(self.rescan_at, |settled| settled.min(self.rescan_at));
            let _ = timeout_at(deadline, self.shared.wake.notified()).await;
        }
    }

    /// Whether the files may be half written. [`Self::next`] returns once they are not.
    pub fn is_pending(&self) -> bool {
        self.shared.state().changed.is_some()
    }

    /// When the pending change, if there is one, counts as finished.
    fn settled_at(&self) -> Option<Instant> {
        let (changed, open) = {
            let state = self.shared.state();
            (state.changed?, !state.open.is_empty())
        };
        let quiet = match self.home.join(FILE).metadata() {
            _ if open => QUIET_IF_OPEN,
            Ok(file) if file.len() > 0 => QUIET,
            _ => QUIET_IF_BLANK,
        };
        Some(changed + quiet)
    }

    /// Watches wherever the files are now, and says whether they differ from the last time.
    /// Folders are watched and not files, because saving often replaces the file.
    fn arm(&mut self) -> bool {
        let Ok(home) = self.home.canonicalize() else { return false };
        let (file, prompts) = (home.join(FILE), home.join(PROMPTS));
        let real_prompts = prompts.canonicalize().ok();
        self.shared.state().paths.extend([file.clone(), prompts.clone()]);
        self.shared.state().paths.extend(real_prompts.clone());
        self.watch_folder(&home);
        if let Some(folder) = &real_prompts {
            self.watch_folder(folder);
        }

        let entries = prompts.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
        let mut snapshot = Snapshot::new();
        for path in entries.filter(|path| !is_temporary(path)).chain([file]) {
            let Ok(real) = path.canonicalize() else { continue };
            if path.is_symlink()
                && let Some(folder) = real.parent()
            {
                self.shared.state().paths.insert(real.clone());
                self.watch_folder(folder);
            }
            if let Ok(metadata) = real.metadata() {
                snapshot.insert((real, metadata.len(), metadata.modified().ok()));
            }
        }
        std::mem::replace(&mut self.snapshot, snapshot) != self.snapshot
    }

    fn watch_folder(&mut self, folder: &Path) {
        if let Some(watcher) = &mut self.watcher {
            // The rescan covers a folder that cannot be watched.
            let _ = watcher.watch(folder, RecursiveMode::NonRecursive);
        }
    }
}

impl Shared {
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Errors and lost notifications are left to the rescan.
    fn note(&self, event: notify::Result<Event>) {
        let Ok(event) = event else { return };
        let mut state = self.state();
        for path in event.paths {
            let in_prompts = path.parent().is_some_and(|folder| state.paths.contains(folder));
            if !state.paths.contains(&path) && (!in_prompts || is_temporary(&path)) {
                continue;
            }
            match event.kind {
                // Only Linux tells of the close that ends this state.
                EventKind::Modify(ModifyKind::Data(_)) if cfg!(target_os = "linux") => {
                    state.open.insert(path);
                }
                EventKind::Access(AccessKind::Close(_))
                | EventKind::Modify(ModifyKind::Name(_))
                | EventKind::Remove(_) => {
                    state.open.remove(&path);
                }
                _ => {}
            }
            state.changed = Some(Instant::now());
            self.wake.notify_one();
        }
    }
}

/// An editor's swap or backup file.
fn is_temporary(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    name.starts_with(['.', '#']) || name.ends_with('~')
}
