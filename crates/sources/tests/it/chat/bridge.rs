//! The `command` Source, with real programs.

use std::fs;
use std::process::{Command, Stdio};

use domain::Addressee;
use serde_json::{Value, json};
use testkit::until;

use super::host::{Host, reply};

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");

fn shell(script: &str) -> Host {
    let mut host = Host::new();
    fs::write(host.home.path().join("token"), "the-bridges-own").unwrap();
    let env = json!({"TOKEN": {"file": "token"}});
    host.build(json!({"kind": "command", "command": ["sh", "-c", script], "env": env}));
    host
}

/// Waits until the file has so many whole lines.
fn lines(host: &Host, file: &str, count: usize) -> Vec<String> {
    until(&format!("{count} lines in {file}"), || {
        let text = fs::read_to_string(host.home.path().join(file)).ok()?;
        (text.matches('\n').count() >= count).then(|| text.lines().map(Into::into).collect())
    })
}

#[test]
fn the_example_in_the_docs_carries_a_request_and_its_reply() {
    let example = format!("{ROOT}/examples/bridge/bridge.py");
    let docs = fs::read_to_string(format!("{ROOT}/docs/bridge.md")).unwrap();
    assert!(docs.contains(&fs::read_to_string(&example).unwrap()), "the docs show another script");

    let mut host = Host::new();
    fs::copy(example, host.home.path().join("bridge.py")).unwrap();
    fs::write(host.home.path().join("chat.txt"), "alice: @agent 修复\n").unwrap();
    let keys = json!({"kind": "command", "command": ["./bridge.py"]});
    let answer = reply("team", "line-1", "好了");
    for _ in 0..2 {
        host.build(keys.clone());
        host.listen();
        assert_eq!(host.send(&answer).unwrap(), "r-1");
    }
    let heard = host.heard("line-1");
    assert_eq!((&*heard.place, &*heard.scope, &*heard.from), ("team", "team", "alice"));
    assert_eq!((&*heard.text, heard.addressee), ("@agent 修复", Addressee::Agent));
    assert_eq!(lines(&host, "replies.txt", 3), ["[r-1 to line-1]", "好了", ""]);
}

#[test]
fn each_line_is_answered_and_a_bad_one_stops_nothing() {
    let mut host = shell(
        r#"say() { echo "{\"conversation\": \"c\", \"id\": \"$1\", \"from\": \"a\", \"text\": \"$2\"}"; }
        echo 'starting...'
        echo '{"id": "m-0", "from": "a", "text": "where?"}'
        head -c 3000000 /dev/zero; echo
        printf '"\377"\n\n'
        say m-1 one; say m-1 one; say m-1 other
        cat > answers"#,
    );
    host.listen();
    let answers = lines(&host, "answers", 7);
    let answers: Vec<Value> = answers.iter().map(|it| serde_json::from_str(it).unwrap()).collect();
    let error = |line: u64| {
        let answer = answers.iter().find(|answer| answer["line"] == line).unwrap();
        format!("{} {}", answer["id"], answer["error"])
    };
    assert!(error(1).contains("stderr"));
    assert!(error(2).contains("m-0") && error(2).contains("`conversation` is missing"));
    assert!(error(3).contains("over 1 MiB"));
    assert!(error(4).contains("UTF-8"));
    assert!(error(8).contains("another sender or text"));
    let acknowledgement = json!({"ack": "m-1", "conversation": "c"});
    assert_eq!(answers.iter().filter(|answer| **answer == acknowledgement).count(), 2);
    assert_eq!(host.ids(), ["m-1"]);
    until("a report of health", || (host.state().health == [None]).then_some(()));
}

#[test]
fn a_message_is_not_acknowledged_unless_it_is_stored() {
    let mut host = shell(
        r#"echo '{"conversation": "c", "id": 1, "from": "a", "text": "b"}'
        read -r answer && echo "$answer" >> answers; cat"#,
    );
    host.state().full = true;
    host.listen();
    host.problem("the disk is full");
    assert!(!host.home.path().join("answers").exists());
    host.state().full = false;
    assert_eq!(lines(&host, "answers", 1), [r#"{"ack":"1","conversation":"c"}"#]);
}

#[test]
fn a_reply_has_the_inboxs_form_and_takes_the_id_that_the_bridge_gives() {
    let mut host =
        shell(r#"head -n 1 > reply; echo '{"ack": "r-1", "message_id": "chat-7"}'; cat > more"#);
    host.listen();
    for _ in 0..2 {
        assert_eq!(host.send(&reply("c", "m-1", "a\nb")).unwrap(), "chat-7");
    }
    let sent: Value = serde_json::from_str(&lines(&host, "reply", 1)[0]).unwrap();
    let fields = ["conversation", "reply_to", "text", "kind"].map(|key| sent[key].clone());
    assert_eq!(fields, ["c", "m-1", "a\nb", "result"]);
}

#[test]
fn its_end_is_an_error_with_its_last_words_and_no_secret() {
    let mut host = shell(
        r#"env > env.tmp; mv env.tmp env
        echo '{"conversation": "c", "id": "last", "from": "a", "text": "b"}'
        printf '\033[31mbad token %s\n' "$TOKEN" >&2; exit 3"#,
    );
    host.listen();
    assert_eq!(host.problem("ended"), "sh ended (exit status: 3): [31mbad token [redacted]");
    assert_eq!(host.ids(), ["last"]);
    let env = lines(&host, "env", 1);
    assert!(env.contains(&"TOKEN=the-bridges-own".into()));
    assert!(std::env::var_os("CARGO").is_none() || !env.iter().any(|it| it.starts_with("CARGO")));

    host.build(json!({"kind": "command", "command": ["./missing"]}));
    host.listen();
    host.problem("cannot run ./missing");
    let empty = host.read(json!({"kind": "command", "command": []}));
    assert!(empty.unwrap_err().starts_with("command must name a program"));
}

/// The test runs itself again, with the variable set.
#[test]
fn it_gets_the_daemons_proxy() {
    let Ok(proxy) = std::env::var("ALL_PROXY") else {
        let again = Command::new(std::env::current_exe().unwrap())
            .args(["--exact", "chat::bridge::it_gets_the_daemons_proxy"])
            .env("ALL_PROXY", "socks5h://proxy.invalid")
            .output()
            .unwrap();
        assert!(again.status.success(), "{}", String::from_utf8_lossy(&again.stdout));
        return;
    };
    let mut host = shell(r#"echo "$ALL_PROXY" > proxy; cat > input"#);
    host.listen();
    assert_eq!(lines(&host, "proxy", 1), [proxy]);
}

/// It ignores both SIGTERM and the end of its input, and so does its child.
const STUBBORN: &str = r#"trap '' TERM; sleep 600 & printf '%s\n' $$ $! > "$0"; wait"#;

fn wait_for_the_end_of(processes: Vec<String>) {
    for id in processes {
        until("the program's end", || {
            let state =
                Command::new("ps").args(["-o", "stat=", "-p", &id]).output().unwrap().stdout;
            matches!(state.trim_ascii(), [] | [b'Z', ..]).then_some(())
        });
    }
}

/// The test runs itself again as the daemon that is killed.
#[test]
fn it_outlives_neither_its_source_nor_a_killed_daemon() {
    let mut host = Host::new();
    let as_daemon = std::env::var("BRIDGE_PROCESSES").ok();
    let file = as_daemon.as_deref().unwrap_or("processes");
    host.build(json!({"kind": "command", "command": ["sh", "-c", STUBBORN, file]}));
    host.listen();
    let processes = lines(&host, file, 2);
    if as_daemon.is_some() {
        std::io::stdin().read_line(&mut String::new()).unwrap();
        return;
    }
    host.stop();
    wait_for_the_end_of(processes);

    let mut daemon = Command::new(std::env::current_exe().unwrap())
        .args(["--exact", "chat::bridge::it_outlives_neither_its_source_nor_a_killed_daemon"])
        .env("BRIDGE_PROCESSES", host.home.path().join("others"))
        .env("TMPDIR", host.home.path())
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .spawn()
        .unwrap();
    let processes = lines(&host, "others", 2);
    daemon.kill().unwrap();
    daemon.wait().unwrap();
    wait_for_the_end_of(processes);
}
