use sandbox::Kind;
use workspace::{Sealed, Spec};

use crate::rig::*;

fn snapshots(rig: &Rig) -> usize {
    host(&rig.home, "ls -d snapshots/*/*/tree 2>/dev/null || true").lines().count()
}

#[tokio::test]
async fn tickets_share_one_prepare_and_cannot_alter_it() {
    let mut rig = Rig::with(&[("a.txt", "one\n"), ("kept", ""), ("gone", "")]);
    rig.repo.prepare = Some("echo built | tee built ~/cache".into());
    rig.repo.check = Some("grep built built".into());
    let (first, second) = tokio::join!(rig.open("1-a"), rig.open("2-a"));
    worker(&first, "echo spoiled | tee built ~/cache; git config user.name bob").await;
    let times = worker(&second, "stat -c %y built kept").await;

    rig.origin("git rm -q gone");
    let base = rig.commit(&[("a.txt", "two\n")]);
    rig.restart();
    let third = rig.open("3-a").await;
    assert_eq!(rig.prepare_runs(), 1);
    let seen = "cat a.txt built ~/cache; test ! -e gone; git status -sb; git rev-parse trunk";
    assert_eq!(worker(&third, seen).await, format!("two\nbuilt\nbuilt\n## agent/3-a\n{base}"));
    assert_eq!(worker(&third, "stat -c %y built kept").await, times);

    let change = sealed(&first, "touch new").await;
    assert!(first.check(&change.commit).await.unwrap().unwrap().passed);
    first.close().await;
    assert_eq!(worker(&rig.open("1-a").await, "cat a.txt built").await, "one\nspoiled");
}

#[tokio::test]
async fn what_decides_prepare_makes_it_run_again() {
    let mut rig = Rig::with(&[("setup.sh", "#!/bin/sh\n"), ("web/package-lock.json", "1")]);
    rig.repo.prepare = Some("./setup.sh".into());
    rig.open("1-a").await.close().await;
    rig.commit(&[("web/package-lock.json", "2")]);
    rig.open("2-a").await.close().await;
    rig.commit(&[("setup.sh", "#!/bin/sh\ntrue")]);
    rig.open("3-a").await.close().await;
    assert_eq!((rig.prepare_runs(), snapshots(&rig)), (3, 3));

    host(&rig.home, "mv work/1-a work/2-a ..");
    rig.repo.env.insert("MODE".into(), "fast".into());
    rig.open("4-a").await.close().await;
    assert_eq!((rig.prepare_runs(), snapshots(&rig)), (4, 2));
    worker(&rig.open("3-a").await, "./setup.sh").await;

    rig.repo.prepare = Some("echo $SUPERAGENT_NAME >name".into());
    for name in ["5-a", "6-a"] {
        assert_eq!(worker(&rig.open(name).await, "cat name").await, name);
    }
}

#[tokio::test]
async fn what_prepare_leaves_is_not_committed() {
    for kind in [Kind::Bubblewrap, Kind::None] {
        let mut rig = Rig::with(&[("src/a.txt", "one\n")]);
        let litter =
            "mkdir -p .venv/lib; touch .venv/lib/x new.lock 'src/*' '#[a] ' \"$(printf 'a\\nb')\"";
        rig.repo.prepare = Some(format!("{litter}; echo changed >src/a.txt"));
        rig.repo.check = Some("test -e .venv/lib/x".into());
        let mut spec = rig.spec("1-a");
        spec.sandbox.kind = kind;
        let workspace = rig.try_open(spec).await.unwrap();
        assert_eq!(workspace.seal("Fix it", &[]).await, Ok(Sealed::Nothing));
        let change = sealed(&workspace, "touch src/b.txt .venv/more").await;
        assert_eq!(changed(&change), 1);
        assert!(workspace.check(&change.commit).await.unwrap().unwrap().passed);
    }
}

#[tokio::test]
async fn a_configured_prepare_that_fails_stops_the_start() {
    let mut rig = Rig::new();
    rig.repo.prepare = Some("touch half; echo no registry for $TOKEN; exit 4".into());
    let spec =
        |name| Spec { prepare_secrets: vec![("TOKEN".into(), SECRET.into())], ..rig.spec(name) };
    let why = final_error(rig.try_open(spec("1-a")).await);
    says(&why, "exit 4");
    says(&why, "no registry for [secret]");
    says(&host(&rig.home, "cat snapshots/*/prepare.log"), "no registry for [secret]");
    assert_eq!(snapshots(&rig), 0);

    rig.repo.prepare = Some("touch whole".into());
    assert_eq!(worker(&rig.open("1-a").await, "ls").await, "a.txt\nwhole");
}

#[tokio::test]
async fn a_large_checkout_is_shared_with_nothing_to_prepare() {
    let mut rig = Rig::new();
    rig.repo.check = Some("test ! -e 1 && grep mine 3".into());
    rig.origin("seq 5000 | xargs touch");
    rig.commit(&[]);
    worker(&rig.open("1-a").await, "echo spoiled >4").await;
    rig.origin("rm 1");
    rig.commit(&[("2", "new\n")]);
    let workspace = rig.open("2-a").await;
    assert_eq!(worker(&workspace, "cat 2 4; git status -sb").await, "new\n## agent/2-a");
    let change = sealed(&workspace, "echo mine >3").await;
    assert!(workspace.check(&change.commit).await.unwrap().unwrap().passed);
    let overlay = rig.workspaces.probe(&Default::default()).await.unwrap().overlay;
    assert_eq!((snapshots(&rig), rig.prepare_runs()), (usize::from(overlay), 0));
}

#[tokio::test]
async fn a_file_that_prepare_left_gives_way_to_a_committed_one() {
    let mut rig = Rig::with(&[("setup", "mkdir folder; echo left | tee file folder/file")]);
    rig.repo.prepare = Some("sh setup".into());
    rig.open("1-a").await.close().await;
    rig.commit(&[("file", "one\n"), ("folder", "two\n")]);
    let seen = worker(&rig.open("2-a").await, "cat file folder; git status -s").await;
    assert_eq!((&*seen, rig.prepare_runs()), ("one\ntwo", 1));
}

#[tokio::test]
async fn the_log_is_whole() {
    let mut rig = Rig::new();
    rig.repo.prepare = Some("seq 50000; echo $TOKEN; seq 50000".into());
    let spec = Spec { prepare_secrets: vec![("TOKEN".into(), SECRET.into())], ..rig.spec("1-a") };
    rig.try_open(spec).await.unwrap();
    let log = host(&rig.home, "cat snapshots/*/prepare.log");
    assert_eq!(log.lines().filter(|line| line.parse::<u32>().is_ok()).count(), 100_000);
    says(&log, "50000\n[secret]\n1\n");
}

#[tokio::test]
async fn a_detected_prepare_that_fails_is_noted() {
    let mut rig = Rig::with(&[("Cargo.toml", "[broken")]);
    let workspace = rig.open("1-a").await;
    says(&workspace.facts().notes[0], "Dependencies are not installed");
    let change = sealed(&workspace, "touch README").await;
    let checked = workspace.check(&change.commit).await.unwrap().unwrap();
    assert!(!checked.passed);
    says(&checked.status, "after prepare failed");

    (rig.repo.prepare, rig.repo.check) = (Some("".into()), Some("".into()));
    let facts = rig.open("2-a").await.facts().clone();
    assert_eq!((facts.prepare, facts.check, facts.notes), (None, None, vec![]));
}

#[tokio::test]
async fn a_stopped_prepare_leaves_nothing() {
    let mut rig = Rig::new();
    rig.repo.prepare = Some("touch half; sleep 6000".into());
    let half_made = || !host(&rig.dir, "find . -name half 2>/dev/null || true").is_empty();
    tokio::select! {
        _ = rig.open("1-a") => panic!("prepare ended"),
        () = until(half_made) => {}
    }
    until(|| !half_made()).await;
}

#[tokio::test]
async fn prepare_alone_sees_its_secrets() {
    let mut rig = Rig::new();
    let secrets = vec![("TOKEN".to_owned(), SECRET.to_owned())];
    rig.repo.prepare = Some("echo token=$TOKEN >~/.npmrc".into());
    let spec = Spec { prepare_secrets: secrets.clone(), ..rig.spec("1-a") };
    says(&final_error(rig.try_open(spec).await), "home/.npmrc");

    rig.repo.prepare = Some("echo ${#TOKEN} >length".into());
    let spec = Spec { prepare_secrets: secrets, ..rig.spec("1-a") };
    let workspace = rig.try_open(spec).await.unwrap();
    assert_eq!(worker(&workspace, "cat length; echo $TOKEN").await, SECRET.len().to_string());
}
