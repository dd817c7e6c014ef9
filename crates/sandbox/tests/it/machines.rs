//! What is particular to machines: slots, labels, host keys, and the server that is sent.

use std::os::unix::fs::MetadataExt;
use std::pin::pin;
use std::time::SystemTime;

use testkit::sshd::Sshd;

use crate::conformance::Rig;
use crate::*;

#[tokio::test]
async fn a_ticket_gets_the_least_busy_machine_with_its_label_or_waits() {
    let sshd = Sshd::start();
    let (big, small) = (sshd.settings("big"), sshd.machine("small"));
    let settings = parse(&format!("{big}slots = 2\n{small}slots = 1\nlabels = ['gpu']"));
    let mut sites = Vec::new();
    for name in ["big", "small", "big"] {
        sites.push(reserve(&settings, None, "").await.unwrap());
        assert_eq!(sites.last().unwrap().to_string(), name);
    }
    assert!(sites[0].id() == sites[2].id() && sites[0].id() != sites[1].id());
    assert_has(&unavailable(reserve(&settings, Some("mac"), "").await), "label \"mac\"");
    let probed = sandbox::probe(&settings, SERVER.as_ref(), "".as_ref(), "").await.unwrap();
    assert_eq!(probed.to_string(), "ssh: big, small");

    // Neither one that gives up waiting, nor a clone's end, nor another machine's slot frees this one.
    assert!(reserve(&settings, Some("gpu"), "").now_or_never().is_none());
    let mut waiting = pin!(reserve(&settings, Some("gpu"), ""));
    let clone = sites[1].clone();
    sites.clear();
    assert_eq!(reserve(&settings, None, "").await.unwrap().to_string(), "big");
    assert!(tokio::time::timeout(Duration::from_secs(1), waiting.as_mut()).await.is_err());
    drop(clone);
    assert_eq!(waiting.await.unwrap().to_string(), "small");
}

#[tokio::test]
async fn a_machine_that_fails_is_passed_over_and_tried_again() {
    let (first, second) = (Sshd::start(), Sshd::start());
    let settings = parse(&(first.settings("first") + &second.machine("second")));
    first.set_down(true);
    assert_eq!(reserve(&settings, None, "").await.unwrap().to_string(), "second");
    let probed = sandbox::probe(&settings, SERVER.as_ref(), "".as_ref(), "").await.unwrap();
    assert_eq!(probed.places, ["second"]);
    assert_has(&probed.failures[0].to_string(), "on first");

    second.set_down(true);
    let Err(Error::Unreachable(why)) = reserve(&settings, None, "").await else { panic!() };
    assert!(why.contains("on first") && why.contains("on second"), "{why}");
    first.set_down(false);
    assert_eq!(reserve(&settings, None, "").await.unwrap().to_string(), "first");
}

#[tokio::test]
async fn a_fault_of_the_set_up_is_named() {
    let (sshd, other) = (Sshd::start(), Sshd::start());
    let good = parse(&sshd.settings("faulty"));
    let others = parse(&other.settings("faulty")).machines["faulty"].clone();
    let fault = async |change: &dyn Fn(&mut sandbox::Machine)| {
        let mut settings = good.clone();
        change(settings.machines.get_mut("faulty").unwrap());
        unavailable(reserve(&settings, None, "").await)
    };
    let wrong_key = fault(&|it| it.host_key = others.host_key.clone()).await;
    assert_has(&wrong_key, "Host key verification failed");
    assert_has(&fault(&|it| it.host_key = None).await, "Host key verification failed");
    let wrong_user = fault(&|it| it.identity_file = others.identity_file.clone()).await;
    assert_has(&wrong_user, "Permission denied");
    assert!(!sshd.home().join(".cache").exists());
    let missing = fault(&|it| it.read = vec!["/no/such".into()]).await;
    assert_has(&missing, "/no/such, named in this machine's `read`");

    // From now on the machine has only the programs that are linked here.
    let bin = sshd.home().join("bin");
    fs::create_dir(&bin).unwrap();
    let path = std::env::var_os("PATH").unwrap();
    let install = |names: &str| {
        for name in names.split(' ') {
            let program =
                std::env::split_paths(&path).map(|it| it.join(name)).find(|it| it.exists());
            std::os::unix::fs::symlink(program.unwrap(), bin.join(name)).unwrap();
        }
    };
    install("sh mkdir uname touch ls bash gzip awk find grep sed xargs");
    fs::write(sshd.home().join(".profile"), "printf 'Welcome'; PATH=$HOME/bin").unwrap();
    assert_has(&fault(&|_| {}).await, "lacks git, tar");
    install("git tar");
    let why = fault(&|_| {}).await;
    assert!(why.contains("install bubblewrap") && why.contains("confined = false"), "{why}");
}

#[tokio::test]
async fn the_server_is_sent_once_and_what_is_old_is_cleared() {
    let sshd = Sshd::start();
    let own = sshd.home().join(".cache/superagent");
    let stale = ["servers/old", "trees/old"].map(|folder| own.join(folder));
    for folder in &stale {
        fs::create_dir_all(folder).unwrap();
        fs::File::open(folder).unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap();
    }
    let rig = Rig::new(sshd.settings("cache"), None).await;
    assert!(!stale.iter().any(|folder| folder.exists()));

    let folder = fs::read_dir(own.join("servers")).unwrap().next().unwrap().unwrap().path();
    let server = folder.join("superagent");
    // As a power cut can leave it.
    fs::remove_file(&server).unwrap();
    fs::write(&server, "").unwrap();
    rig.host.start().await.close().await;

    let sent = || server.metadata().unwrap().ino();
    let (before, sandbox) = (sent(), rig.host.start().await);
    assert_eq!(sent(), before);
    // However old, a tree that is in use stays.
    fs::File::open(&sshd.trees()[0]).unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap();
    rig.host.start().await.close().await;
    sh(&sandbox, &format!("touch here; ! ls {}/trees", own.display())).await;
    sandbox.close().await;
}

#[tokio::test]
async fn an_installed_server_is_used_if_it_is_of_this_version() {
    let sshd = Sshd::start();
    let mut settings = parse(&sshd.settings("installed"));
    settings.server = Some(SERVER.into());
    reserve(&settings, None, "").await.unwrap();
    assert!(!sshd.home().join(".cache/superagent/servers").exists());
    settings.server = Some("echo".into());
    assert_has(&unavailable(reserve(&settings, None, "").await), "Install superagent 0.");

    // No binary is sent to another kind of system.
    settings.server = None;
    let make = "mkdir -p bin; echo 'echo Darwin arm64' >bin/uname; chmod +x bin/uname";
    fs::write(sshd.home().join(".profile"), format!("cd; {make}; PATH=$HOME/bin:/bin")).unwrap();
    let why = unavailable(reserve(&settings, None, "").await);
    assert_has(&why, "superagent is not installed there (Darwin arm64)");
}
