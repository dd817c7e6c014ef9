//! Workspaces on another machine, which sees none of the host's files.

use sandbox::Kind;
use testkit::sshd::Sshd;
use workspace::{Confinement, Published, RepoSettings};

use crate::rig::*;

fn remote(mut rig: Rig) -> Rig {
    rig.machine = Some(Sshd::start());
    rig
}

#[tokio::test]
async fn an_empty_and_a_shallow_repository_work() {
    let mut shallow = remote(Rig::new());
    shallow.commit(&[("a.txt", "two\n")]);
    host(&shallow.dir, r#"git clone -q --depth 1 "file://$PWD/the origin" shallow"#);
    shallow.repo = RepoSettings::new(shallow.dir.join("shallow").to_str().unwrap());
    for mut rig in [remote(Rig::empty()), shallow] {
        rig.repo.check = Some("grep three a.txt".into());
        rig.open("1-a").await.close().await;
        let workspace = rig.open("1-a").await;
        let change = sealed(&workspace, "echo three >a.txt").await;
        assert!(workspace.check(&change.commit).await.unwrap().unwrap().passed);
        assert_eq!(rig.publish(&workspace, &change).await, Ok(Published::Pushed));
        workspace.close().await;
    }
}

#[tokio::test]
async fn a_sealed_commit_outlasts_its_machine_and_reaches_no_other_ticket() {
    let rig = remote(Rig::new());
    let workspace = rig.open("1-a").await;
    let change = sealed(&workspace, "echo private >a.txt").await;
    rig.publish(&workspace, &change).await.unwrap();
    rig.machine.as_ref().unwrap().cut();
    workspace.close().await;

    let other = rig.open("2-b").await;
    worker(&other, &format!("! git cat-file -e {}", change.commit)).await;
    other.close().await;

    rig.origin("git switch -q agent/1-a");
    let theirs = rig.commit(&[("b.txt", "theirs\n")]);
    rig.origin("git switch -q trunk");
    let workspace = rig.open("1-a").await;
    assert_eq!(worker(&workspace, "git rev-parse HEAD").await, change.commit);
    assert_eq!(workspace.refresh(&rig.target).await.unwrap().theirs.as_ref(), Some(&theirs));
    workspace.checkpoint_now().await.unwrap();
    workspace.close().await;

    let workspace = rig.open("1-a").await;
    let change = sealed(&workspace, "git merge -q origin/agent/1-a; git fsck; touch more").await;
    assert_eq!(rig.publish(&workspace, &change).await, Ok(Published::Pushed));
    workspace.close().await;
}

#[tokio::test]
async fn neither_a_lock_nor_newly_prepared_files_get_into_the_next_commit() {
    let mut rig = remote(Rig::new());
    rig.repo.prepare = Some("touch old".into());
    let workspace = rig.open("1-a").await;
    worker(&workspace, "echo two >a.txt; touch .git/refs/heads/agent/1-a.lock").await;
    workspace.checkpoint_now().await.unwrap();
    workspace.close().await;

    rig.repo.prepare = Some("touch old new".into());
    let workspace = rig.open("1-a").await;
    let commit = "ls new >&2; git add -A; git commit -qm Two; git show --name-only --format=";
    assert_eq!(worker(&workspace, commit).await, "a.txt");
    workspace.close().await;
}

#[tokio::test]
async fn a_checkpoint_starts_again_if_a_command_gets_in_its_way() {
    let rig = remote(Rig::new());
    let workspace = rig.open("1-a").await;
    // Git asks this hook about the linked worktree in each try. It makes its change only once.
    let script = r#"git worktree add -q ../other; git config core.fsmonitorHookVersion 2
        echo "echo >>~/asked; mkdir -p '$PWD/.git/once'; exit 1" >~/hook
        chmod +x ~/hook; git config core.fsmonitor ~/hook"#;
    worker(&workspace, script).await;
    let asked = async || {
        workspace.checkpoint_now().await.unwrap();
        worker(&workspace, "wc -l <~/asked; rm ~/asked").await.parse::<u32>().unwrap()
    };
    assert_eq!(asked().await, 2 * asked().await);

    // One that never rests does not keep the work from being saved.
    let restless = r#"echo "echo >>'$PWD/.git/noise'; exit 1" >~/hook; echo three >a.txt"#;
    worker(&workspace, restless).await;
    workspace.checkpoint_now().await.unwrap();
    says(&rig.workspaces.saved_diff("1-a").unwrap(), "+three");
    workspace.close().await;
}

#[tokio::test]
async fn a_detected_prepare_that_has_failed_is_not_run_at_each_turn() {
    let rig = remote(Rig::with(&[("Cargo.toml", "[broken")]));
    for is_confined in [true, true, false, false] {
        let mut spec = rig.spec("1-a");
        spec.sandbox.machines.values_mut().for_each(|it| it.confined = is_confined);
        let workspace = rig.try_open(spec).await.unwrap();
        says(&workspace.facts().notes[0], "Dependencies are not installed");
        workspace.close().await;
    }
    assert_eq!(rig.prepare_runs(), 2);
}

#[tokio::test]
async fn work_leaves_this_machine_in_the_kind_of_sandbox_that_it_was_done_in() {
    for (name, last) in [("1-a", Kind::None), ("2-b", Kind::Bubblewrap)] {
        let rig = Rig::new();
        for kind in [Kind::None, last] {
            let mut spec = rig.spec(name);
            spec.sandbox.kind = kind;
            rig.try_open(spec).await.unwrap().close().await;
        }
        let rig = remote(rig);
        let confinement = Confinement { sandbox: rig.spec(name).sandbox, hide: Vec::new() };
        let workspace = rig.workspaces.reopen(name, confinement).await.unwrap().unwrap();
        assert_eq!(workspace.sandbox().dir().starts_with(&rig.home), last == Kind::None);
        workspace.close().await;
    }
}
