//! Requests made on somebody else's pull request.

use workspace::{Published, Sealed, Spec, Start, Workspace};

use crate::rig::*;

const PULL: &str = "refs/pull/7/head";

/// Commits on top of `from`, and leaves that commit on no branch.
fn pull_request(rig: &Rig, from: &str, files: &[(&str, &str)]) -> String {
    rig.origin(&format!("git switch -qd {from}"));
    let head = rig.commit(files);
    rig.origin(&format!("git update-ref {PULL} HEAD; git switch -q trunk"));
    head
}

fn spec(rig: &Rig, name: &str, commit: &str, base: &str) -> Spec {
    let start = Start { reference: PULL.into(), commit: commit.into(), base: base.into() };
    Spec { start: Some(start), ..rig.spec(name) }
}

async fn open(rig: &Rig, name: &str, commit: &str) -> Workspace {
    rig.try_open(spec(rig, name, commit, "trunk")).await.unwrap()
}

#[tokio::test]
async fn the_head_gives_the_files_and_the_base_branch_all_else() {
    let files = |text| {
        ["AGENTS.md", ".github/PULL_REQUEST_TEMPLATE.md", "deps.lock"].map(|path| (path, text))
    };
    let mut rig = Rig::with(&files("team")).served();
    rig.repo.prepare = Some("cp deps.lock installed".into());
    rig.origin("git switch -qc release");
    let release = rig.commit(&files("release"));
    let head = pull_request(&rig, "release", &files("stranger"));
    let workspace = rig.try_open(spec(&rig, "1-a", &head, "release")).await.unwrap();

    let facts = workspace.facts().clone();
    assert_eq!((facts.base.as_ref(), &*facts.base_branch), (Some(&head), "release"));
    assert_eq!(facts.instructions.as_deref(), Some("team"));
    assert_eq!(facts.pull_template.as_deref(), Some("team"));
    says(&facts.notes[0], "lock files");
    let seen = worker(&workspace, "git status -sb; git rev-parse @ origin/release; cat installed");
    assert_eq!(seen.await, format!("## agent/1-a\n{head}\n{release}\nteam"));
    assert_eq!(workspace.seal("Fix it", &[]).await, Ok(Sealed::Nothing));

    let change = sealed(&workspace, "touch mine").await;
    assert_eq!(
        (change.base.as_ref(), changed(&change), &*change.messages),
        (Some(&head), 1, "Fix it")
    );
    assert_eq!(workspace.pending_diff().await.unwrap().matches("diff --git").count(), 1);
    assert_eq!(rig.publish(&workspace, &change).await, Ok(Published::Pushed));
    assert_eq!(rig.origin("git rev-parse agent/1-a~"), head);

    workspace.close().await;
    rig.restart();
    assert_eq!(*rig.open("1-a").await.facts(), facts);
    assert_eq!(worker(&rig.open("2-a").await, "cat deps.lock installed").await, "teamteam");
    assert_eq!(rig.prepare_runs(), 1);
}

#[tokio::test]
async fn a_strangers_workflow_change_is_not_published() {
    let mut rig = Rig::with(&[(WORKFLOW, "team")]);
    let changed = pull_request(&rig, "trunk", &[(WORKFLOW, "stranger")]);
    let changed_back = pull_request(&rig, &changed, &[(WORKFLOW, "team")]);
    for (name, head) in [("1-a", &changed), ("2-a", &changed_back)] {
        let workspace = open(&rig, name, head).await;
        says(&workspace.facts().notes[0], WORKFLOW);
        let why = refused(&workspace, "touch mine").await;
        says(&why, WORKFLOW);
        worker(&workspace, why.split('`').nth(3).unwrap()).await;
        assert_eq!(workspace.seal("Fix it", &[]).await, Ok(Sealed::Nothing));
    }
    rig.repo.allow_workflow_changes = true;
    sealed(&open(&rig, "1-a", &changed).await, "touch mine").await;
}

#[tokio::test]
async fn a_workflow_change_on_a_branch_of_the_origin_is_the_teams_own() {
    let rig = Rig::with(&[(WORKFLOW, "team")]);
    let asked_on = pull_request(&rig, "trunk", &[(WORKFLOW, "colleague")]);
    let moved_on = pull_request(&rig, &asked_on, &[("more", "")]);
    rig.origin(&format!("git branch feature {moved_on}"));
    rig.commit(&[(WORKFLOW, "newer")]);
    let workspace = open(&rig, "1-a", &asked_on).await;
    sealed(&workspace, "test ! -e more; touch mine").await;
    says(&refused(&workspace, &format!("echo mine >{WORKFLOW}")).await, WORKFLOW);

    let stacked = pull_request(&rig, "feature", &[("stacked", "")]);
    sealed(&open(&rig, "2-a", &stacked).await, "touch mine").await;
}

#[tokio::test]
async fn a_head_that_is_behind_its_base_can_merge_it() {
    let rig = Rig::with(&[(WORKFLOW, "old")]);
    let head = pull_request(&rig, "trunk", &[("theirs", "")]);
    let tip = rig.commit(&[(WORKFLOW, "new")]);
    let workspace = open(&rig, "1-a", &head).await;
    assert_eq!(sealed(&workspace, "touch mine").await.base, Some(head));
    let change = sealed(&workspace, "git merge -q origin/trunk").await;
    assert_eq!((changed(&change), change.base), (2, Some(tip)));
}

#[tokio::test]
async fn a_head_that_is_gone_is_explained() {
    let rig = Rig::new().served();
    let gone = pull_request(&rig, "trunk", &[("first", "")]);
    pull_request(&rig, "trunk", &[("second", "")]);
    rig.origin("git reflog expire --expire=now --all; git gc -q --prune=now");
    for (commit, fix) in [(&*gone, "ask again"), ("--all", "not a full commit id")] {
        says(&final_error(rig.try_open(spec(&rig, "1-a", commit, "trunk")).await), fix);
    }
}
