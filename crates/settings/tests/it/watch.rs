use std::fs;
use std::os::unix::fs::symlink;
use std::time::Duration;

use settings::{Changes, FILE, watch};
use tokio::time::timeout;

async fn wakes(changes: &mut Changes) {
    timeout(Duration::from_secs(60), changes.next()).await.expect("no change was reported");
}

/// Also drops `next` halfway, as a `select!` does.
async fn stays_quiet(changes: &mut Changes) {
    assert!(timeout(Duration::from_millis(300), changes.next()).await.is_err());
}

#[tokio::test]
async fn every_way_of_saving_is_noticed() {
    let home = tempfile::tempdir().unwrap();
    let path = |name| home.path().join(name);
    let mut changes = watch(home.path());
    for text in ["# created", "# in place"] {
        fs::write(path(FILE), text).unwrap();
        wakes(&mut changes).await;
    }
    fs::write(path("draft"), "# renamed over").unwrap();
    fs::rename(path("draft"), path(FILE)).unwrap();
    wakes(&mut changes).await;
    fs::create_dir(path("prompts")).unwrap();
    wakes(&mut changes).await;
    fs::write(path("prompts/eval.md"), "Be brief.").unwrap();
    wakes(&mut changes).await;
    fs::remove_file(path(FILE)).unwrap();
    wakes(&mut changes).await;
}

#[tokio::test]
async fn a_linked_file_is_followed() {
    let (home, dotfiles) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let (real, draft) = (dotfiles.path().join("real.toml"), dotfiles.path().join("draft"));
    fs::write(&real, "# 1").unwrap();
    symlink(&real, home.path().join(FILE)).unwrap();
    let mut changes = watch(home.path());
    fs::write(&draft, "# 2").unwrap();
    fs::rename(&draft, &real).unwrap();
    wakes(&mut changes).await;
    fs::write(&real, "# 3").unwrap();
    wakes(&mut changes).await;
}

#[tokio::test]
async fn the_rescan_finds_what_no_notification_told() {
    let dir = tempfile::tempdir().unwrap();
    let home = dir.path().join("not yet");
    let mut changes = watch(&home);
    fs::create_dir(&home).unwrap();
    fs::write(home.join(FILE), "# 1").unwrap();
    wakes(&mut changes).await;
}

#[tokio::test]
async fn other_files_and_reading_wake_nothing() {
    let home = tempfile::tempdir().unwrap();
    fs::write(home.path().join(FILE), "# 1").unwrap();
    fs::create_dir(home.path().join("prompts")).unwrap();
    let mut changes = watch(home.path());
    for name in ["state.db", "state.db-wal", "superagent.toml~", "prompts/.eval.md.swp"] {
        fs::write(home.path().join(name), "traffic").unwrap();
    }
    fs::read(home.path().join(FILE)).unwrap();
    stays_quiet(&mut changes).await;
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_missing_or_half_written_file_is_waited_for() {
    use std::io::Write;

    let home = tempfile::tempdir().unwrap();
    let file = home.path().join(FILE);
    fs::write(&file, "# 1").unwrap();
    let mut changes = watch(home.path());
    fs::remove_file(&file).unwrap();
    stays_quiet(&mut changes).await;
    let mut writer = fs::File::create(&file).unwrap();
    writer.write_all(b"[workers]\n").unwrap();
    stays_quiet(&mut changes).await;
    assert!(changes.is_pending());
    drop(writer);
    wakes(&mut changes).await;
    assert!(!changes.is_pending());
}
