//! Git on the host, under the operator's environment. Each test runs this binary again as the
//! daemon, since a process has only one environment.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::path::Path;
use std::process::{Command, Stdio};

use workspace::{Error, Published, RepoSettings};

use crate::http::{Server, login};
use crate::rig::*;

const URL: &str = "WORKSPACE_TEST_URL";

/// In the second process, takes a Ticket from start to push and returns `None`. In the first,
/// returns the command that starts the second.
async fn daemon(test: &str) -> Option<Command> {
    let Ok(url) = std::env::var(URL) else {
        let mut command = Command::new(std::env::current_exe().unwrap());
        command.args(["--exact", &format!("host::{test}")]);
        return Some(command);
    };
    let mut rig = Rig::empty();
    rig.repo = RepoSettings::new(url);
    rig.target.login = login();
    let workspace = Box::pin(rig.open("1-a")).await;
    let change = sealed(&workspace, "echo two >a.txt").await;
    assert_eq!(rig.publish(&workspace, &change).await, Ok(Published::Pushed));
    None
}

#[tokio::test]
async fn the_operators_ssh_is_used_and_their_other_settings_are_harmless() {
    let test = "the_operators_ssh_is_used_and_their_other_settings_are_harmless";
    let Some(mut daemon) = daemon(test).await else { return };
    let rig = Rig::new();
    let (ssh, config) = (rig.dir.join("ssh"), rig.dir.join("config"));
    write(
        &ssh,
        "#!/bin/sh\nfor last; do :; done; unset GIT_DIR GIT_OBJECT_DIRECTORY GIT_ALTERNATE_OBJECT_DIRECTORIES; exec sh -c \"$last\"",
    );
    write(
        &config,
        "[color]\nui=always\n[push]\ngpgSign=true\n[diff]\nexternal=false\n[safe]\nbareRepository=explicit",
    );
    daemon.env(URL, format!("example.invalid:{}", rig.repo.url));
    daemon.env("GIT_SSH_COMMAND", ssh).env("GIT_CONFIG_GLOBAL", config);
    daemon.env("GIT_NAMESPACE", "other").env("GIT_INDEX_FILE", rig.dir.join("index"));
    let output = daemon
        .env("GIT_OBJECT_DIRECTORY", rig.dir.join("objects"))
        .env("TMPDIR", &rig.dir)
        .output()
        .unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stdout));
    assert_eq!(rig.origin("git show agent/1-a:a.txt"), "two");
}

#[tokio::test]
async fn the_operators_helpers_neither_answer_nor_learn_a_login() {
    let test = "the_operators_helpers_neither_answer_nor_learn_a_login";
    let Some(mut daemon) = daemon(test).await else { return };
    let rig = Rig::new().served();
    let (server, config, asked) =
        (Server::private(&rig.dir).url, rig.dir.join("config"), rig.dir.join("asked"));
    let helper = format!("username=alice\nhelper=!touch {}", asked.display());
    write(&config, &format!("[credential]\n{helper}\n[credential \"{server}\"]\n{helper}"));
    daemon.env(URL, format!("{server}/widgets")).env("GIT_CONFIG_GLOBAL", config);
    let output = daemon.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stdout));
    assert_eq!(rig.origin("git show agent/1-a:a.txt"), "two");
    assert!(!asked.exists());
}

#[tokio::test]
async fn git_and_its_children_die_with_the_daemon() {
    let Some(mut daemon) = daemon("git_and_its_children_die_with_the_daemon").await else { return };
    let rig = Rig::empty();
    let (ssh, pid) = (rig.dir.join("ssh"), rig.dir.join("ssh.pid"));
    write(&ssh, "#!/bin/sh\necho $$ >$0.new; mv $0.new $0.pid; exec sleep 600");
    daemon.env(URL, "example.invalid:a").env("GIT_SSH_COMMAND", ssh).env("TMPDIR", &rig.dir);
    let mut daemon = daemon.stdout(Stdio::null()).spawn().unwrap();
    until(|| pid.exists()).await;
    let process = Path::new("/proc").join(std::fs::read_to_string(pid).unwrap().trim());
    daemon.kill().unwrap();
    daemon.wait().unwrap();
    until(|| process.join("exe").read_link().is_err()).await;
}

#[tokio::test]
async fn a_server_that_is_down_passes_and_one_that_wants_a_password_is_final() {
    let mut rig = Rig::empty();
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    rig.repo = RepoSettings::new(format!("http://{}/a.git", listener.local_addr().unwrap()));
    std::thread::spawn(move || {
        let statuses = ["503 Unavailable"].into_iter().chain(std::iter::repeat("401 Unauthorized"));
        for (stream, status) in listener.incoming().flatten().zip(statuses) {
            BufReader::new(&stream).lines().map_while(Result::ok).find(String::is_empty);
            write!(&stream, "HTTP/1.1 {status}\r\nContent-Length: 0\r\nConnection: close\r\n\r\n")
                .ok();
            (&stream).read_to_end(&mut Vec::new()).ok();
        }
    });
    assert!(matches!(rig.try_open(rig.spec("1-a")).await, Err(Error::Passing(_))));
    says(&final_error(rig.try_open(rig.spec("1-a")).await), "credential helper");
}

/// Offers overlays, and fails to mount them as it would on NFS.
const BWRAP: &str = r#"#!/bin/sh
case " $* " in
*" --help "*) echo --overlay ;;
*" --overlay "*) echo >>"$0.refused"; echo "bwrap: Can't make overlay mount" >&2; exit 1 ;;
esac
exec REAL "$@"
"#;

#[test]
fn snapshots_are_copied_where_overlays_are_refused() {
    let rig = Rig::empty();
    let bin = rig.dir.join("bin");
    write(&bin.join("bwrap"), &BWRAP.replace("REAL", &host(&rig.dir, "command -v bwrap")));
    let output = Command::new(std::env::current_exe().unwrap())
        .args(["prepare::tickets_share", "prepare::what_", "check::"])
        .env("PATH", format!("{}:{}", bin.display(), std::env::var("PATH").unwrap()))
        .output()
        .unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stdout));
    assert!(bin.join("bwrap.refused").exists());
}
