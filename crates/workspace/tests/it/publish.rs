use workspace::Published::{Diverged, Pushed};

use crate::rig::*;

#[tokio::test]
async fn only_the_branch_is_added_to_the_operators_checkout() {
    let mut rig = Rig::new();
    rig.origin("echo staged >a.txt; git add a.txt; echo unsaved >a.txt; touch untracked");
    let state = "cksum a.txt untracked .git/index .git/HEAD .git/config; ls . .git; git show-ref | grep -v agent/";
    let before = rig.origin(state);
    let workspace = rig.open("1-a").await;
    let change = sealed(&workspace, "echo two >a.txt; git commit -qam two; git tag -am v v9").await;
    workspace.close().await;
    for _ in 0..2 {
        rig.restart();
        assert_eq!(
            rig.workspaces.publish(&rig.repo, "agent/1-a", &change.commit, &rig.target).await,
            Ok(Pushed)
        );
    }
    assert_eq!(rig.origin("git fsck; git rev-parse agent/1-a"), change.commit);
    assert_eq!(rig.origin(state), before);
    says(
        &final_error(rig.workspaces.publish(&rig.repo, "trunk", &change.commit, &rig.target).await),
        "did not create",
    );
}

#[tokio::test]
async fn a_lock_that_a_killed_push_left_on_its_branch_is_cleared_once_it_is_old() {
    let rig = Rig::new();
    let workspace = rig.open("1-a").await;
    let change = sealed(&workspace, "echo two >a.txt").await;
    let publish = async || rig.publish(&workspace, &change).await;
    rig.origin("mkdir .git/refs/heads/agent; touch .git/refs/heads/agent/1-a.lock");
    for _ in 0..2 {
        assert!(matches!(publish().await, Err(workspace::Error::Passing(_))));
    }
    rig.origin("cd .git/refs/heads; touch -d '1 minute ago' agent/1-a.lock trunk.lock");
    assert!(matches!(publish().await, Err(workspace::Error::Passing(_))));
    assert_eq!(publish().await, Ok(Pushed));
    assert_eq!(rig.origin("find .git -name '*.lock'"), ".git/refs/heads/trunk.lock");
}

#[tokio::test]
async fn a_branch_that_is_not_ours_is_never_moved() {
    let rig = Rig::new();
    let base = rig.origin("git branch agent/1-a; git rev-parse HEAD");
    let workspace = rig.open("1-a").await;
    assert_eq!(workspace.facts().branch, "agent/1-a-2");
    let change = sealed(&workspace, "echo two >a.txt").await;
    rig.origin("git branch agent/1-a-2");
    says(&final_error(rig.publish(&workspace, &change).await), "did not create");
    assert_eq!(rig.origin("git rev-parse agent/1-a-2"), base);
    rig.origin("git branch -m agent/1-a-2 mine");
    assert_eq!(rig.publish(&workspace, &change).await, Ok(Pushed));
}

#[tokio::test]
async fn a_persons_commits_are_kept_and_merged_in() {
    let rig = Rig::new();
    let workspace = rig.open("1-a").await;
    let first = sealed(&workspace, "echo two >a.txt").await;
    rig.publish(&workspace, &first).await.unwrap();
    rig.origin("git switch -q agent/1-a");
    let theirs = rig.commit(&[(".github/workflows/ci.yml", "by a person")]);
    rig.origin("git switch -q trunk");
    assert_eq!(rig.publish(&workspace, &first).await, Ok(Pushed));

    let second = sealed(&workspace, "echo three >a.txt").await;
    assert_eq!(rig.publish(&workspace, &second).await, Ok(Diverged { theirs: theirs.clone() }));
    assert_eq!(rig.origin("git rev-parse agent/1-a"), theirs);
    for script in [&format!("git merge -q --no-edit {theirs}"), "echo four >a.txt"] {
        let change = sealed(&workspace, script).await;
        assert_eq!(rig.publish(&workspace, &change).await, Ok(Pushed));
    }
    assert_eq!(rig.publish(&workspace, &first).await, Ok(Pushed));
    assert_eq!(
        rig.origin("git show agent/1-a:a.txt agent/1-a:.github/workflows/ci.yml"),
        "four\nby a person"
    );
}

#[tokio::test]
async fn published_commits_are_not_rewritten() {
    let rig = Rig::new();
    let workspace = rig.open("1-a").await;
    let first = sealed(&workspace, "echo two >a.txt").await;
    rig.publish(&workspace, &first).await.unwrap();
    let why = refused(&workspace, "echo three >a.txt; git commit -qa --amend -m again").await;
    says(&why, "already published");
    obey(&workspace, &why).await;
    assert_eq!(rig.publish(&workspace, &sealed(&workspace, "").await).await, Ok(Pushed));
    assert_eq!(rig.origin("git rev-parse agent/1-a~"), first.commit);
}

#[tokio::test]
async fn a_push_whose_answer_was_lost_is_recognised() {
    let mut rig = Rig::new();
    let workspace = rig.open("1-a").await;
    let first = sealed(&workspace, "echo two >a.txt").await;
    let hook = rig.origin.join(".git/hooks/post-receive");
    write(&hook, "#!/bin/sh\nrm \"$0\"; exec sleep 600");
    tokio::select! {
        result = rig.publish(&workspace, &first) => panic!("{result:?}"),
        () = until(|| !hook.exists()) => {}
    }
    rig.restart();
    let second = sealed(&workspace, "echo three >a.txt").await;
    assert_eq!(rig.publish(&workspace, &second).await, Ok(Pushed));
    assert_eq!(rig.origin("git rev-parse agent/1-a"), second.commit);
}

#[tokio::test]
async fn the_origins_refusals_are_explained() {
    let rig = Rig::new();
    let workspace = rig.open("1-a").await;
    rig.publish(&workspace, &sealed(&workspace, "echo two >a.txt").await).await.unwrap();
    let change = sealed(&workspace, "echo three >a.txt").await;

    rig.origin("git config receive.denyCurrentBranch updateInstead; git switch -q agent/1-a");
    says(&final_error(rig.publish(&workspace, &change).await), "is checked out");
    assert_eq!(rig.origin("cat a.txt; git switch -q trunk"), "two");

    write(&rig.origin.join(".git/hooks/pre-receive"), "#!/bin/sh\necho Sign your commits; exit 1");
    says(&final_error(rig.publish(&workspace, &change).await), "Sign your commits");
}

#[tokio::test]
async fn taking_back_what_was_published_is_a_change() {
    let rig = Rig::new();
    let workspace = rig.open("1-a").await;
    rig.publish(&workspace, &sealed(&workspace, "echo two >a.txt").await).await.unwrap();
    obey(&workspace, &refused(&workspace, "git reset -q --hard trunk").await).await;
    let change = sealed(&workspace, "").await;
    assert_eq!(changed(&change), 0);
    assert_eq!(rig.publish(&workspace, &change).await, Ok(Pushed));
    assert_eq!(rig.origin("git diff trunk agent/1-a"), "");
}

#[tokio::test]
async fn the_unpublished_messages_are_given_whole_or_refused() {
    let rig = Rig::new();
    let workspace = rig.open("1-a").await;
    let first = sealed(&workspace, "git commit -q --allow-empty -m One -m Why; touch b").await;
    assert_eq!(first.messages, "One\n\nWhy\n\nFix it");
    rig.publish(&workspace, &first).await.unwrap();
    let why = refused(&workspace, "echo two >b; seq 60000 | git commit -qaF -").await;
    says(&why, "256 KiB");
    obey(&workspace, &why).await;
    assert_eq!(sealed(&workspace, "").await.messages, "Fix it");
}
