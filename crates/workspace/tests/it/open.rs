use std::sync::Arc;
use std::time::Duration;

use tokio::task::JoinSet;
use workspace::{Error, Published, RepoSettings, Sealed, Spec};

use crate::rig::*;

#[tokio::test]
async fn a_packed_origin_gives_only_the_bases_objects() {
    let rig = Rig::new();
    // The base's file is stored as a difference from the other branch's longer one.
    rig.origin(
        "seq 1000 >a.txt; git commit -qam base; git switch -qc other; seq 2000 >a.txt
         git commit -qam other; git switch -q trunk; git gc -q --aggressive
         echo staged >b.txt; git add b.txt",
    );
    let readable = "git cat-file --batch-all-objects --batch-check='%(objectname)'";
    let history = rig.origin("git rev-list --objects --no-object-names trunk | sort");
    assert_eq!(worker(&rig.open("1-a").await, readable).await, history);
}

#[tokio::test]
async fn a_workspace_holds_the_base_and_nothing_private() {
    let rig = Rig::with(&[("a.txt", "one\n"), ("AGENTS.md", "Be brief."), ("CLAUDE.md", "No.")]);
    let private = rig.origin(
        "git tag -am release v1; git switch -qc private; echo x >p; git add p; git commit -qm p
         git tag v2; git rev-parse HEAD; git switch -q trunk; echo unsaved >a.txt",
    );
    let workspace = rig.open("1-a").await;
    let facts = workspace.facts();
    assert_eq!((&*facts.branch, &*facts.base_branch), ("agent/1-a", "trunk"));
    assert_eq!(facts.base, Some(rig.origin("git rev-parse trunk")));
    assert_eq!(facts.instructions.as_deref(), Some("Be brief."));
    let seen = "cat a.txt; git status -sb; git describe origin/trunk; echo $SUPERAGENT_NAME";
    assert_eq!(worker(&workspace, seen).await, "one\n## agent/1-a\nv1\n1-a");
    worker(&workspace, &format!("! git cat-file -e {private} && ! grep -r 'the origin' .git"))
        .await;
}

#[tokio::test]
async fn each_start_takes_the_latest_base() {
    let mut rig = Rig::new();
    let first = rig.open("1-a").await.facts().base.clone();
    let second = rig.commit(&[("a.txt", "two\n")]);
    assert_eq!(rig.open("2-a").await.facts().base, Some(second));

    rig.origin("git switch -q --detach HEAD~ && git branch release");
    let detached = rig.open("3-a").await;
    assert_eq!((&*detached.facts().base_branch, &detached.facts().base), ("HEAD", &first));

    rig.repo.base = Some("release".into());
    assert_eq!(worker(&rig.open("4-a").await, "git rev-parse release").await, first.unwrap());
    rig.repo.base = Some("--all".into());
    says(&final_error(rig.try_open(rig.spec("5-a")).await), "one of release, trunk");
}

#[tokio::test]
async fn reopening_keeps_the_work_and_clears_stale_locks() {
    let mut rig = Rig::new();
    let workspace = rig.open("1-a").await;
    assert!(matches!(rig.try_open(rig.spec("1-a")).await, Err(Error::Passing(_))));
    worker(&workspace, "echo mine >a.txt; echo mine >AGENTS.md; touch .git/index.lock").await;
    let facts = workspace.facts().clone();
    workspace.close().await;

    rig.restart();
    std::fs::remove_dir_all(&rig.origin).unwrap();
    let workspace = rig.open("1-a").await;
    assert_eq!(workspace.facts(), &facts);
    assert_eq!(worker(&workspace, "git commit -qam mine; cat a.txt").await, "mine");
    workspace.close().await;

    rig.repo = RepoSettings::new("elsewhere");
    says(&final_error(rig.try_open(rig.spec("1-a")).await), "is a workspace of");
}

#[tokio::test]
async fn opening_can_be_dropped_at_any_instant() {
    let seed = fastrand::u64(..);
    println!("seed {seed}");
    let mut random = fastrand::Rng::with_seed(seed);
    for _ in 0..4 {
        let mut rig = Rig::new();
        rig.repo.prepare = Some("echo ran >>prepared".into());
        let mut patience = 0;
        let workspace = loop {
            patience += random.u64(1..10) + patience / 4;
            let open = rig.try_open(rig.spec("1-a"));
            if let Ok(workspace) = tokio::time::timeout(Duration::from_millis(patience), open).await
            {
                break workspace.unwrap();
            }
        };
        assert_eq!(worker(&workspace, "cat a.txt prepared; git status -s").await, "one\nran");
    }
}

#[tokio::test]
async fn a_half_made_folder_is_replaced_without_following_its_links() {
    let rig = Rig::new();
    let repo = rig.home.join("work/1-a/tree/repo");
    write(&repo.join("half"), "");
    std::os::unix::fs::symlink(&rig.origin, repo.join("link")).unwrap();
    assert_eq!(worker(&rig.open("1-a").await, "ls").await, "a.txt");
    until(|| rig.home.join("work/.scratch").read_dir().unwrap().count() == 0).await;
    assert!(rig.origin.join("a.txt").exists());
}

#[tokio::test]
async fn an_empty_repository_gets_its_first_commit() {
    let mut rig = Rig::empty();
    rig.repo.check = Some("test -e first".into());
    let workspace = rig.open("1-a").await;
    assert_eq!(workspace.facts().base, None);
    assert_eq!(workspace.seal("Nothing", &[]).await.unwrap(), Sealed::Nothing);
    obey(
        &workspace,
        &refused(&workspace, &format!("echo {SECRET} >first; git add .; git commit -qm x")).await,
    )
    .await;
    let change = sealed(&workspace, "echo hello >first").await;
    assert!(workspace.check(&change.commit).await.unwrap().unwrap().passed);
    says(&rig.workspaces.diff(&rig.repo, None, &change.commit).await.unwrap(), "+hello");
    assert_eq!(rig.publish(&workspace, &change).await, Ok(Published::Pushed));
    assert_eq!(rig.open("2-a").await.facts().base, None);
}

#[tokio::test]
async fn a_bare_origin_whose_head_names_no_branch_works() {
    let mut rig = Rig::new();
    rig.origin(
        "git init -q --bare -b master '../the home/a.git'; git push -q '../the home/a.git' trunk",
    );
    rig.repo = RepoSettings::new("a.git");
    assert_eq!(rig.open("1-a").await.facts().base_branch, "trunk");
}

#[tokio::test]
async fn a_shallow_clone_works() {
    let mut rig = Rig::new();
    rig.commit(&[("a.txt", "two\n")]);
    host(&rig.dir, r#"git clone -q --depth 1 "file://$PWD/the origin" shallow"#);
    rig.repo = RepoSettings::new(rig.dir.join("shallow").to_str().unwrap());
    let workspace = rig.open("1-a").await;
    says(&workspace.facts().notes[0], "shallow");
    let change = sealed(&workspace, "git log; echo three >a.txt").await;
    assert_eq!(rig.publish(&workspace, &change).await, Ok(Published::Pushed));
}

#[tokio::test]
async fn lfs_is_named_when_only_one_folder_uses_it() {
    let rig = Rig::with(&[("game/.gitattributes", "*.bin filter=lfs\n")]);
    says(&rig.open("1-a").await.facts().notes[0], "LFS");
}

#[tokio::test]
async fn submodules_and_lfs_are_named_and_left_alone() {
    let rig = Rig::with(&[(".gitattributes", "*.bin filter=lfs\n"), ("a.bin", "pointer")]);
    rig.origin(
        "git update-index --add --cacheinfo 160000,$(git rev-parse HEAD),sub; git commit -qm sub",
    );
    let workspace = rig.open("1-a").await;
    says(&workspace.facts().notes[0], "submodules");
    says(&workspace.facts().notes[1], "LFS");
    assert_eq!(changed(&sealed(&workspace, "touch new").await), 1);
}

#[tokio::test]
async fn what_cannot_work_names_the_cause() {
    let mut rig = Rig::new();
    for name in ["", "..", "../x", ".scratch"] {
        says(&final_error(rig.try_open(rig.spec(name)).await), "cannot name");
    }
    for branch in ["--delete", "a:b", "a b", "a..b", "a/", "a\nb"] {
        let spec = Spec { branch: branch.into(), ..rig.spec("1-a") };
        says(&final_error(rig.try_open(spec).await), "branch name");
    }
    rig.origin("git branch agent");
    says(&final_error(rig.try_open(rig.spec("1-a")).await), "branch_prefix");

    rig.origin(
        "git config uploadpack.allowFilter true; echo two >a.txt; git commit -qam two
         git clone -q --filter=blob:none \"file://$PWD\" '../the home/partial'
         git init -q --object-format=sha256 '../the home/sha256'
         git -C '../the home/sha256' commit -q --allow-empty -m x",
    );
    for (url, cause) in [
        ("missing", "Check the repository's url"),
        ("sha256", "SHA-1"),
        ("partial", "partial clone"),
    ] {
        rig.repo = RepoSettings::new(url);
        says(&final_error(rig.try_open(rig.spec("1-a")).await), cause);
    }
}

#[tokio::test]
async fn skills_and_instructions_come_from_the_base_and_the_home() {
    let skill =
        |name: &str, what: &str| format!("---\nname: {name}\ndescription: {what}\n---\nSteps");
    let rig = Rig::with(&[
        (".claude/skills/release/SKILL.md", &skill("release", "Ours")),
        ("docs/rules.md", &"Long. ".repeat(400_000)),
    ]);
    rig.origin(
        "ln -s /etc/passwd AGENTS.md; ln -s docs/rules.md CLAUDE.md; git add .; git commit -qm x",
    );
    write(&rig.home.join("skills/release/SKILL.md"), &skill("release", "Everybody's"));
    write(&rig.home.join("skills/triage/SKILL.md"), &skill("triage", "Sorts"));
    write(&rig.home.join("skills/triage/run"), "#!/bin/sh\necho sorted");

    let workspace = rig.open("1-a").await;
    let instructions = workspace.facts().instructions.as_ref().unwrap();
    assert!(instructions.starts_with("Long.") && instructions.len() < 33 << 10);
    let skills: Vec<_> =
        workspace.facts().skills.iter().map(|s| (&*s.name, &*s.description)).collect();
    assert_eq!(skills, [("release", "Ours"), ("triage", "Sorts")]);
    worker(&workspace, "rm -r .claude").await;
    says(&workspace.skill("release").await.unwrap().unwrap(), "Ours\n---\nSteps");
    assert_eq!(workspace.skill("../triage").await, Ok(None));

    let text = workspace.skill("triage").await.unwrap().unwrap();
    let folder = text.lines().next().unwrap().split_once(" in ").unwrap().1;
    assert_eq!(
        worker(&workspace, &format!("'{folder}/run'; ! touch '{folder}/x'")).await,
        "sorted"
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn many_tickets_run_at_once_from_a_cold_mirror() {
    let mut rig = Rig::new();
    (rig.repo.prepare, rig.repo.check) = (Some("touch built".into()), Some("ls built".into()));
    let rig = Arc::new(rig);
    let mut tickets = JoinSet::new();
    for name in (1..=12).map(|n| format!("{n}-a")) {
        let rig = rig.clone();
        tickets.spawn(async move {
            let workspace = rig.open(&name).await;
            let change = sealed(&workspace, "echo $SUPERAGENT_NAME >a.txt").await;
            says(&workspace.pending_diff().await.unwrap(), &name);
            assert!(workspace.check(&change.commit).await.unwrap().unwrap().passed);
            assert_eq!(rig.publish(&workspace, &change).await, Ok(Published::Pushed));
            assert_eq!(rig.origin(&format!("git show agent/{name}:a.txt")), name);
            workspace.close().await;
        });
    }
    tickets.join_all().await;
    assert_eq!(rig.prepare_runs(), 1);
}

#[tokio::test]
async fn repacking_the_mirror_keeps_a_base_that_the_origin_dropped() {
    let rig = Rig::new();
    let old = rig.open("0-a").await;
    for n in 1..=52 {
        rig.origin(&format!("echo {n} >a.txt; git commit -qa --amend -m {n}"));
        rig.open(&format!("{n}-a")).await.close().await;
    }
    until(|| host(&rig.home, "echo mirrors/*/objects/pack/*.pack").matches(".pack").count() < 10)
        .await;
    says(
        &host(&rig.home, "git -C mirrors/*.git rev-list --all"),
        old.facts().base.as_ref().unwrap(),
    );
    assert_eq!(worker(&old, "git show HEAD:a.txt").await, "one");
}
