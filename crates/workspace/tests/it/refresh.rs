//! Merging what happened at the origin while a Ticket worked.

use workspace::{Published, Refreshed, Sealed};

use crate::rig::*;

const UP_TO_DATE: Refreshed = Refreshed { base_moved: false, theirs: None, ended: false };

#[tokio::test]
async fn a_conflict_is_resolved_by_merging_the_base() {
    let mut rig = Rig::with(&[("a.txt", "one\n"), (WORKFLOW, "old")]).served();
    rig.repo.check = Some("test ! -e broken".into());
    let workspace = rig.open("1-a").await;
    let first = sealed(&workspace, "echo mine >a.txt").await;
    rig.publish(&workspace, &first).await.unwrap();
    assert!(workspace.check(&first.base.unwrap()).await.unwrap().unwrap().passed);
    assert_eq!(workspace.refresh(&rig.target).await, Ok(UP_TO_DATE));
    assert_eq!(worker(&workspace, "git rev-parse origin/agent/1-a").await, first.commit);

    let merged = rig.commit(&[("a.txt", "team\n"), (WORKFLOW, "new"), ("broken", "")]);
    rig.commit(&[("later", "")]);
    worker(&workspace, "touch untracked").await;
    let state = "cksum * .git/index .git/HEAD; git rev-parse HEAD";
    let before = worker(&workspace, state).await;
    for _ in 0..2 {
        assert!(workspace.refresh(&rig.target).await.unwrap().base_moved);
    }
    assert_eq!(worker(&workspace, state).await, before);

    workspace.close().await;
    rig.restart();
    let workspace = rig.open("1-a").await;
    let merge = "rm untracked; git merge origin/trunk~ || echo both >a.txt; git add a.txt";
    worker(&workspace, merge).await;
    assert_eq!(workspace.pending_diff().await.unwrap().matches("diff --git").count(), 1);
    let change = sealed(&workspace, "").await;
    assert_eq!(
        (change.base.as_ref(), changed(&change), &*change.messages),
        (Some(&merged), 1, "Fix it")
    );
    assert!(!workspace.check(&merged).await.unwrap().unwrap().passed);
    says(
        &rig.workspaces.diff(&rig.repo, Some(&merged), &change.commit).await.unwrap(),
        "-team\n+both",
    );
    assert_eq!(rig.publish(&workspace, &change).await, Ok(Published::Pushed));

    assert_eq!(changed(&sealed(&workspace, "git merge -q origin/trunk").await), 1);
    assert_eq!(workspace.refresh(&rig.target).await, Ok(UP_TO_DATE));
}

#[tokio::test]
async fn a_submodule_moves_only_if_it_is_staged() {
    let rig = Rig::new();
    let point_at = |digit: &str| {
        let entry = format!("160000,{},lib", digit.repeat(40));
        rig.origin(&format!("git update-index --add --cacheinfo {entry}; git commit -qm lib"));
    };
    point_at("1");
    let workspace = rig.open("1-a").await;
    let fill = "git init -q lib; cd lib; head -c 52M /dev/zero >large
                git -c user.name=a -c user.email=b commit -q --allow-empty -m other";
    worker(&workspace, fill).await;
    point_at("2");
    workspace.refresh(&rig.target).await.unwrap();
    let change = sealed(&workspace, "git merge -q origin/trunk; echo two >a.txt").await;
    assert_eq!(changed(&change), 1);
    assert_eq!(changed(&sealed(&workspace, "git add lib").await), 2);
}

#[tokio::test]
async fn a_merge_cannot_take_back_the_bases_workflow_change() {
    let rig = Rig::with(&[(WORKFLOW, "old")]);
    let workspace = rig.open("1-a").await;
    rig.publish(&workspace, &sealed(&workspace, "touch mine").await).await.unwrap();
    rig.commit(&[(WORKFLOW, "new")]);
    workspace.refresh(&rig.target).await.unwrap();
    let why = refused(&workspace, "git merge -q -s ours origin/trunk").await;
    says(&why, WORKFLOW);
    worker(&workspace, why.split('`').nth(3).unwrap()).await;
    let change = sealed(&workspace, &format!("git checkout origin/trunk -- {WORKFLOW}")).await;
    assert_eq!(changed(&change), 1);
    assert_eq!(rig.publish(&workspace, &change).await, Ok(Published::Pushed));
}

#[tokio::test]
async fn a_persons_commits_arrive_without_a_push() {
    let rig = Rig::new();
    let workspace = rig.open("1-a").await;
    rig.publish(&workspace, &sealed(&workspace, "touch mine").await).await.unwrap();
    rig.origin("git switch -q agent/1-a");
    let theirs = rig.commit(&[(WORKFLOW, "by a person")]);
    let refreshed = Refreshed { base_moved: false, theirs: Some(theirs), ended: false };
    assert_eq!(workspace.refresh(&rig.target).await, Ok(refreshed));
    worker(&workspace, "git merge -q origin/agent/1-a").await;
    assert_eq!(workspace.refresh(&rig.target).await, Ok(UP_TO_DATE));

    rig.commit(&[("more", "")]);
    rig.origin("git switch -q trunk");
    workspace.refresh(&rig.target).await.unwrap();
    assert_eq!(sealed(&workspace, "touch again").await.messages, "Fix it");
    let change = sealed(&workspace, "git merge -q origin/agent/1-a").await;
    assert_eq!(rig.publish(&workspace, &change).await, Ok(Published::Pushed));
}

#[tokio::test]
async fn a_branch_of_the_same_name_that_is_not_ours_stays_unread() {
    let rig = Rig::new();
    let workspace = rig.open("1-a").await;
    rig.origin("git switch -qc agent/1-a");
    let foreign = rig.commit(&[("private", "")]);
    assert_eq!(workspace.refresh(&rig.target).await, Ok(UP_TO_DATE));
    worker(&workspace, &format!("! git cat-file -e {foreign}")).await;
}

#[tokio::test]
async fn work_that_the_base_has_merged_leaves_nothing() {
    let rig = Rig::new();
    let workspace = rig.open("1-a").await;
    rig.publish(&workspace, &sealed(&workspace, "touch mine").await).await.unwrap();
    rig.origin("git merge -q --no-ff -m merge agent/1-a");
    workspace.refresh(&rig.target).await.unwrap();
    worker(&workspace, "git merge -q origin/trunk").await;
    assert_eq!(workspace.seal("Fix it", &[]).await, Ok(Sealed::Nothing));
}
