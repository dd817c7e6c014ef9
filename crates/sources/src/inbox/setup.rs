//! The inbox for `init` and `doctor`.

use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use rustix::fs::{Access, access};
use serde_json::json;

use super::{AGENT, InboxSettings};
use crate::setup::{Finding, Guide, quoted};

pub const GUIDE: Guide = Guide { servers: None, api_path: None, ways: &[], scopes: &["dev"] };

pub fn examine(root: &Path) -> Finding {
    // The daemon makes what is missing.
    let nearest = root.ancestors().find(|it| it.exists()).unwrap_or(root);
    let allows_others =
        |path: &Path, bit| path.metadata().is_ok_and(|it| it.permissions().mode() & bit != 0);
    let place = root.display();
    if !nearest.is_dir() || access(nearest, Access::WRITE_OK | Access::EXEC_OK).is_err() {
        Finding::failed(
            format!("{} is no folder that this user may write to", nearest.display()),
            "Give it to the user that runs superagent, or set `root` to another.",
        )
    } else if allows_others(root, 0o002) && root.ancestors().all(|it| allows_others(it, 0o001)) {
        Finding::warning(
            format!("every user of this machine may write to {place}, and so ask as anyone"),
            format!("chmod -R o-rwx {}", quoted(root)),
        )
    } else {
        Finding::ok(format!("may write to {place}"))
    }
}

pub fn invitation(settings: &InboxSettings, sender: &str) -> Option<String> {
    let folder = settings.root.join(settings.conversations.first()?);
    let message =
        json!({"id": "m-1", "from": sender, "to": AGENT, "text": "Fix the typo in the README"});
    Some(format!(
        "echo '{}' > {}\nReplies appear in {}",
        message.to_string().replace('\'', "\\u0027"),
        quoted(&folder.join("in/m-1.json")),
        folder.join("out").display(),
    ))
}
