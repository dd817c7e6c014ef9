//! Pruning a workspace, and making it anew from its saved work.

use std::fs;

use workspace::{Confinement, Published, Result, Sealed};

use crate::rig::*;

const FILES: [(&str, &str); 4] =
    [("a.txt", "one\n"), ("b.txt", "two\n"), ("dir/c.txt", "three\n"), (".gitignore", "built\n")];

/// All that a Worker could notice of its work.
const STATE: &str = "git status --porcelain=v2 --branch; git stash list -p; git for-each-ref
    git log --all --format='%H %T'; git ls-files --stage; cat .git/MERGE_HEAD 2>/dev/null || true
    git fsck --connectivity-only --no-dangling
    find . -name .git -prune -o ! -type d -printf '%p %y %l %m ' -exec sh -c '[ -L \"$0\" ] || cksum <\"$0\"; echo' {} ';' | sort";

const DEEDS: &[&str] = &[
    "true",
    "echo more >>a.txt; rm b.txt; echo new >'-n a\"m e'; echo x >\"$(printf 'line\\nbreak')\"; chmod +x dir/c.txt",
    "echo 1 >a.txt; git commit -qam one; git checkout -qb side; git mv b.txt 文.txt; git commit -qm two; git tag -am mine v9",
    "echo 1 >a.txt; git stash -q; echo 2 >new; git stash -qu; echo 3 >a.txt; git add a.txt; echo 4 >a.txt",
    "rm -r dir a.txt; ln -s /etc dir; mkdir a.txt; echo in >a.txt/file; ln -s nowhere link",
    "echo forced >built; git add -f built; git commit -qm forced; git rm -q --cached b.txt; git gc -q",
    "echo 1 >a.txt; git commit -qam one; git checkout -qb side trunk; echo 2 >a.txt; git commit -qam two; git merge -q agent/1-a || true",
    "echo 1 >a.txt; git commit -qam one; git checkout -qb side trunk; echo 2 >a.txt; git commit -qam two; git rebase -q agent/1-a || true",
    "git init -q nested; echo in >nested/file; git checkout -q --detach; git commit -qm loose --allow-empty",
];

async fn prune(rig: &Rig, name: &str) -> Result<()> {
    rig.workspaces.prune(name, Confinement { sandbox: Default::default(), hide: Vec::new() }).await
}

/// As in a restored home.
fn keep_only_saved_work(rig: &mut Rig) {
    host(
        &rig.home,
        "mv mirrors \"$(mktemp -d -p ..)\"; [ ! -e snapshots ] || mv snapshots \"$(mktemp -d -p ..)\"",
    );
    rig.restart();
}

#[tokio::test]
async fn whatever_a_worker_left_comes_back_even_with_a_new_mirror() {
    for (n, deed) in DEEDS.iter().enumerate() {
        let mut rig = Rig::with(&FILES);
        rig.origin("git tag -am release v1");
        rig.repo.prepare = (n % 2 == 1).then(|| "mkdir .git/prepared".into());
        let workspace = rig.open("1-a").await;
        worker(&workspace, deed).await;
        let before = (worker(&workspace, STATE).await, workspace.pending_diff().await.unwrap());
        workspace.close().await;

        prune(&rig, "1-a").await.unwrap();
        assert!(rig.workspaces.is_saved("1-a") && !rig.home.join("work/1-a").exists());
        assert_eq!(rig.workspaces.saved_diff("1-a").unwrap(), before.1);
        keep_only_saved_work(&mut rig);
        rig.commit(&[("later", "")]);
        let workspace = rig.open("1-a").await;
        let after = (worker(&workspace, STATE).await, workspace.pending_diff().await.unwrap());
        assert_eq!(after, before, "{deed}");
        assert!(!rig.home.join("saved/1-a").exists());
    }
}

#[tokio::test]
async fn edits_that_git_overlooks_are_saved_or_keep_the_workspace() {
    let rig = Rig::with(&FILES);
    let workspace = rig.open("1-a").await;
    let deed = "git update-index --add --cacheinfo 160000,$(git rev-parse HEAD),sub
        git commit -qm sub; mkdir sub; echo in >sub/file
        git update-index --assume-unchanged a.txt; echo assumed >a.txt
        git update-index --skip-worktree b.txt; echo skipped >b.txt
        git worktree add -q built -b side; echo linked >built/new";
    worker(&workspace, deed).await;
    workspace.close().await;
    says(
        &final_error(prune(&rig, "1-a").await),
        "uncommitted changes in the linked worktree repo/built",
    );

    let workspace = rig.open("1-a").await;
    worker(&workspace, "git -C built add new; git -C built commit -qm linked").await;
    workspace.close().await;
    prune(&rig, "1-a").await.unwrap();
    let back = "cat a.txt b.txt sub/file; git show side:new; git branch -f side HEAD";
    assert_eq!(worker(&rig.open("1-a").await, back).await, "assumed\nskipped\nin\nlinked");
}

#[tokio::test]
async fn what_is_ignored_or_in_the_base_is_not_saved_and_no_link_is_followed() {
    let mut random = fastrand::Rng::with_seed(8);
    let noise: String = (0..200_000).map(|_| random.alphanumeric()).collect();
    let rig = Rig::with(&[("noise", &noise), (".gitignore", "built\n")]);
    write(&rig.dir.join("outside/file"), &noise);
    let workspace = rig.open("1-a").await;
    let outside = rig.dir.join("outside");
    let deed = "rev noise >built; git repack -aq; echo new >new; git add new";
    worker(&workspace, &format!("{deed}; ln -s '{}' link", outside.display())).await;
    workspace.close().await;
    assert!(workspace::size(&rig.home.join("work/1-a")).await.unwrap() > 400_000);

    prune(&rig, "1-a").await.unwrap();
    assert!(workspace::size(&rig.home.join("saved/1-a")).await.unwrap() < 40_000);
    until(|| fs::read_dir(rig.home.join("work/.scratch")).unwrap().next().is_none()).await;
    assert!(outside.join("file").exists());
    assert_eq!(worker(&rig.open("1-a").await, "ls").await, "link\nnew\nnoise");
}

#[tokio::test]
async fn a_published_branch_goes_on_with_the_commits_that_people_added() {
    let mut rig = Rig::new();
    let workspace = rig.open("1-a").await;
    rig.publish(&workspace, &sealed(&workspace, "echo mine >a.txt").await).await.unwrap();
    rig.origin("git checkout -q agent/1-a");
    rig.commit(&[("theirs", "")]);
    rig.origin("git checkout -q trunk");
    let theirs = workspace.refresh(&rig.target).await.unwrap().theirs.unwrap();
    let merged = sealed(&workspace, &format!("git merge -q {theirs}; touch second")).await;
    rig.publish(&workspace, &merged).await.unwrap();
    workspace.close().await;

    prune(&rig, "1-a").await.unwrap();
    keep_only_saved_work(&mut rig);
    let workspace = rig.open("1-a").await;
    worker(&workspace, "git log --stat").await;
    let refreshed = workspace.refresh(&rig.target).await.unwrap();
    assert_eq!((refreshed.theirs, refreshed.ended), (None, false));
    let same = workspace.seal("Again", &[]).await.unwrap();
    assert!(matches!(&same, Sealed::Commit(it) if it.commit == merged.commit), "{same:?}");
    let third = sealed(&workspace, "touch third").await;
    assert_eq!(rig.publish(&workspace, &third).await, Ok(Published::Pushed));
    assert_eq!(rig.origin("git rev-parse agent/1-a~"), merged.commit);
}

#[tokio::test]
async fn an_empty_repository_and_a_removed_git_folder_lose_no_file() {
    for (rig, deed) in [
        (Rig::empty(), "git add new; git commit -qm first"),
        (Rig::empty(), "true"),
        (Rig::new(), "rm -rf .git"),
    ] {
        let workspace = rig.open("1-a").await;
        worker(&workspace, &format!("echo kept >new; {deed}")).await;
        workspace.close().await;
        prune(&rig, "1-a").await.unwrap();
        let workspace = rig.open("1-a").await;
        assert_eq!(worker(&workspace, "cat new").await, "kept");
        assert_eq!(changed(&sealed(&workspace, "").await), 1);
    }
}

#[tokio::test]
async fn one_that_is_open_or_cannot_be_saved_is_kept() {
    let rig = Rig::new();
    let workspace = rig.open("1-a").await;
    worker(&workspace, "echo mine >new; chmod 0 new").await;
    says(&prune(&rig, "1-a").await.unwrap_err().to_string(), "still open");
    workspace.close().await;
    says(&final_error(prune(&rig, "1-a").await), "new");
    assert!(!rig.workspaces.is_saved("1-a"));
    assert_eq!(worker(&rig.open("1-a").await, "chmod 600 new; cat new").await, "mine");
}
