//! Changing the settings from the panel, and their history.

use std::fs;
use std::io::{Read, Write};
use std::net::TcpListener;

use testkit::installation::KEY;

use super::rig::{Response, Tab, address, http, token};
use crate::team::*;

struct Pages<'a> {
    team: &'a Team,
    address: String,
}

impl<'a> Pages<'a> {
    fn of(team: &'a Team) -> Self {
        let pages = Self { team, address: address(team) };
        pages.get("");
        pages
    }

    fn send(&self, method: &str, path: &str, body: &str) -> Response {
        let bearer = format!("Bearer {}", token(self.team));
        let form = ("content-type", "application/x-www-form-urlencoded");
        let headers = [("authorization", bearer.as_str()), ("origin", &self.address), form];
        http(method, &format!("{}/settings{path}", self.address), &headers, body)
    }

    #[track_caller]
    fn get(&self, path: &str) -> String {
        let response = self.send("GET", path, "");
        assert_eq!(response.status, 200, "{path}: {}", response.body);
        response.body
    }

    /// Returns the page, which must have this status.
    #[track_caller]
    fn post(&self, status: u16, path: &str, fields: &[(&str, &str)]) -> String {
        let response = self.send("POST", path, &encode(fields));
        assert_eq!(response.status, status, "{path}: {}", response.body);
        response.body
    }

    #[track_caller]
    fn reaches(&self, revision: u32) -> String {
        let path = format!("/revisions/{revision}");
        until(&path, || Some(self.send("GET", &path, "")).filter(|it| it.status == 200)).body
    }
}

fn encode(fields: &[(&str, &str)]) -> String {
    form_urlencoded::Serializer::new(String::new()).extend_pairs(fields).finish()
}

fn file(team: &Team) -> String {
    fs::read_to_string(team.home().join("superagent.toml")).unwrap()
}

fn append(team: &Team, lines: &str) {
    team.configure(&(file(team) + lines));
}

#[test]
fn a_save_applies_at_once_and_writes_only_what_was_changed() {
    let (mut team, model) = prepare("");
    append(&team, "\n# Two cores\n[workers]\nmax = 2 # for now\n");
    team.start();
    let (pages, before) = (Pages::of(&team), file(&team));
    has(pages.get("/workers"), r#"placeholder="agent/""#);
    let form = [("-base", "1"), ("max", "3"), ("branch_prefix", ""), ("job_minutes", "")];
    pages.post(303, "/workers", &form);
    assert_eq!(file(&team), before.replace("max = 2", "max = 3"));
    has(pages.get("/revisions/2"), "+max = 3 # for now");
    has(pages.get("/revisions/2"), "In the panel");

    pages.post(303, "/sources/inbox", &[("-base", "2"), ("allow", "alice\r\n carol \r\n")]);
    pages.post(303, "/prompts/eval", &[("base", "2"), ("text", "Judge\r\nkindly.")]);
    team.post(json!({"from": "carol", "to": "agent", "text": "Fix the typo"}));
    assert_eq!(model.eval().system(), "Judge\nkindly.");

    pages.post(303, "/prompts/eval", &[("base", "4")]);
    assert!(!team.home().join("prompts/eval.md").exists());
    has(pages.get("/revisions/5"), "-kindly.");
}

#[test]
fn a_machine_is_added_under_the_sandbox() {
    let (team, _model) = start("");
    let pages = Pages::of(&team);
    let form =
        |host| [("-base", "1"), ("-name", "gpu-1"), ("host", host), ("labels", "gpu\r\nbig")];
    has(pages.post(422, "/sandbox/machines/-", &form("gpu-1.example:22")), "a port goes in");
    pages.post(303, "/sandbox/machines/-", &form("agent@gpu-1.example"));
    has(file(&team), "[sandbox.machines.gpu-1]\nhost = \"agent@gpu-1.example\"");
    has(pages.get("/sandbox"), "agent@gpu-1.example");
    has(pages.get("/sandbox/machines/gpu-1"), r#"placeholder="2""#);
}

#[test]
fn a_bad_value_is_shown_at_its_field_and_nothing_is_written() {
    let (team, _model) = start("");
    let (pages, before) = (Pages::of(&team), file(&team));
    for (path, key, typed, why) in [
        ("/workers", "max", "0", "must be from 1 to 10000"),
        ("/budget", "day_tokens", "lots", "must be a whole number"),
        ("/sandbox", "network", "https://example.com", "not a host pattern"),
        ("/sandbox", "kind", "ssh", "needs a machine"),
        ("/repos/widgets", "url", "", "needs the key"),
        ("/repos/widgets", "env", "no name", "Each line needs"),
        ("/sources/inbox", "repos", "wigets", "Did you mean"),
        ("/model/eval", "temperature", "3", "from 0 to 2"),
        ("/model", "key", "ghp_abcdefghijklmnopqrstuvwx", "not the secret"),
        ("/policy/rules/-", "-name", ".hidden", "not a safe name"),
        ("/repos/-", "-name", "widgets", "not in use"),
        ("/policy/rules/-", "-name", "copy", "not in use"),
    ] {
        let page = pages.post(422, path, &[("-base", "1"), (key, typed)]);
        let field = page.split(r#"class="setting""#).find(|it| it.contains("aria-invalid"));
        for part in [&format!(r#"name="{key}""#), typed, why] {
            has(field.unwrap_or_else(|| panic!("{path}: {page}")), part);
        }
    }
    has(pages.post(422, "/prompts/worker", &[("base", "1"), ("text", " ")]), "is empty");
    has(pages.post(422, "/allow-host", &[("host", "a b")]), "not a host pattern");
    assert_eq!(file(&team), before);
    for path in
        ["/revisions/2", "/sources/gone", "/sources/-?kind=fax", "/prompts/other", "/nothing"]
    {
        assert_eq!(pages.send("GET", path, "").status, 404, "{path}");
    }
}

#[test]
fn a_value_that_lines_cannot_keep_is_not_taken_apart() {
    let (team, _model) = start(
        r#"repos.widgets.env = { FLAGS = "a=1\nb=2", CI = "1" }
           repos.widgets.command = ["sh", "-c", "cd /opt\nexec agent"]"#,
    );
    let (pages, before) = (Pages::of(&team), file(&team));
    for field in [("env", "FLAGS=a=1\nb=2\nCI=2"), ("command", "bash\n-c\ncd /opt\nexec agent")] {
        has(pages.post(422, "/repos/widgets", &[("-base", "1"), field]), "Change it in the file");
    }
    assert_eq!(file(&team), before);
    pages.post(303, "/repos/widgets", &[("-base", "1"), ("command", "")]);
    lacks(file(&team), "exec agent");
}

#[test]
fn saves_from_one_revision_collide_only_on_the_same_setting() {
    let (team, _model) = start("");
    let pages = Pages::of(&team);
    let (address, bearer) = (&pages.address, format!("Bearer {}", token(&team)));
    let save = |key, value: u32| {
        let form = ("content-type", "application/x-www-form-urlencoded");
        let headers = [("authorization", bearer.as_str()), ("origin", address), form];
        let body = encode(&[("-base", "1"), (key, &value.to_string())]);
        http("POST", &format!("{address}/settings/budget"), &headers, &body).status
    };
    let mut statuses = std::thread::scope(|scope| {
        let saves =
            [("ticket_steps", 1), ("ticket_steps", 2), ("ticket_steps", 3), ("day_tokens", 4)];
        saves.map(|(key, value)| scope.spawn(move || save(key, value))).map(|it| it.join().unwrap())
    });
    statuses.sort_unstable();
    assert_eq!(statuses, [303, 303, 409, 409]);
    has(file(&team), "day_tokens = 4");

    // By hand, and at once, so that the watcher has not told of it.
    append(&team, "\n[workers]\nmax = 7\n");
    let page = pages.post(409, "/workers", &[("-base", "3"), ("max", "5"), ("job_minutes", "9")]);
    for part in [r#"value="5""#, r#"value="9""#, ">7</pre>", r#"name="-base" value="4""#] {
        has(&page, part);
    }
    pages.post(303, "/workers", &[("-base", "3"), ("max", ""), ("job_minutes", "9")]);
    has(file(&team), "max = 7\njob_minutes = 9");
    has(pages.get("/revisions/4"), "In the file");

    pages.post(303, "/prompts/worker", &[("base", "1"), ("text", "Theirs")]);
    let page = pages.post(409, "/prompts/worker", &[("base", "1"), ("text", "Mine")]);
    has(&page, ">Theirs</pre>");
    has(&page, "Mine</textarea>");
    pages.post(409, "/revisions/1/restore", &[("base", "5")]);
}

#[test]
fn a_form_whose_table_was_removed_says_so() {
    let (team, _model) = start("policy.rules.links.instruction = 'Mend broken links.'");
    let pages = Pages::of(&team);
    pages.post(303, "/policy/rules/links", &[("-base", "1"), ("-remove", "")]);
    let page = pages.post(409, "/policy/rules/links", &[("-base", "1"), ("per_day", "7")]);
    has(&page, "has removed it");
    has(&page, r#"value="7""#);
    lacks(&page, "Save again");
}

#[test]
fn changes_to_one_list_are_merged_also_in_a_form_that_is_refused() {
    let (team, _model) = start("");
    let pages = Pages::of(&team);
    pages.post(303, "/sources/inbox", &[("-base", "1"), ("allow", "alice\ncarol")]);
    pages.post(303, "/sources/inbox", &[("-base", "1"), ("allow", "alice\nbob\ndave")]);
    has(file(&team), r#"allow = ["alice", "carol", "dave"]"#);

    pages.post(303, "/workers", &[("-base", "3"), ("max", "2"), ("blocked_commands", "rm")]);
    let page =
        pages.post(409, "/workers", &[("-base", "3"), ("max", "5"), ("blocked_commands", "dd")]);
    for part in [r#"value="5""#, "rm\ndd</textarea>", r#"name="-base" value="4""#] {
        has(&page, part);
    }
}

#[test]
fn edits_by_hand_are_revisions_and_an_invalid_file_can_be_restored_over() {
    let (mut team, _model) = start("");
    Pages::of(&team);
    let first = file(&team);
    append(&team, "# While it runs\n");
    has(Pages::of(&team).reaches(2), "+# While it runs");
    team.terminate();
    fs::create_dir(team.home().join("prompts")).unwrap();
    fs::write(team.home().join("prompts/worker.md"), "While it is down\n").unwrap();
    team.start();
    let pages = Pages::of(&team);
    has(pages.reaches(3), "+While it is down");

    append(&team, "[workers]\nmx = 1\n");
    let invalid = file(&team);
    team.problems(1);
    for part in ["revision 3 still runs", "Did you mean", "+mx = 1"] {
        has(pages.get("/budget"), part);
    }
    has(pages.post(409, "/budget", &[("-base", "3"), ("day_tokens", "5")]), "Mend the file");
    assert_eq!(file(&team), invalid);

    let page = pages.post(200, "/revisions/1/restore", &[("base", "3")]);
    let kept = fs::read_dir(team.home().join("invalid")).unwrap().next().unwrap().unwrap().path();
    has(page, kept.to_str().unwrap());
    assert_eq!(fs::read_to_string(kept.join("superagent.toml")).unwrap(), invalid);
    assert_eq!(file(&team), first);
    assert!(!team.home().join("prompts/worker.md").exists());
    assert_eq!(team.json(&["status"])["problems"], json!([]));
    has(pages.get("/revisions/4"), "Restored revision 1");
}

#[test]
fn secrets_are_neither_shown_nor_stored_and_stay_in_the_file() {
    let (mut team, _model) = prepare(
        "repos.widgets.env = { DB_PASSWORD = 'open sesame', CI = '1' }
         repos.widgets.prepare_secrets.NPM = { env = 'NOT_SET' }",
    );
    append(&team, &format!("# was {KEY}\n"));
    team.start();
    let pages = Pages::of(&team);
    has(pages.get("/model"), "Can be read");
    let form = pages.get("/repos/widgets");
    has(&form, "NOT_SET is not set");
    let mark = &form[form.find("HIDDEN_").unwrap()..][..15];
    let env = format!("DB_PASSWORD={mark}\r\nCI=2");
    pages.post(303, "/repos/widgets", &[("-base", "1"), ("env", &env)]);
    has(file(&team), "\"open sesame\"");
    pages.post(303, "/repos/widgets", &[("-base", "2"), ("env", "DB_PASSWORD=new sesame\nCI=3")]);

    pages.post(303, "/revisions/1/restore", &[("base", "3")]);
    for part in ["\"new sesame\"", "CI = \"1\"", KEY] {
        has(file(&team), part);
    }
    append(&team, "[model.eval]\nkey = 'inline sesame'\n");
    team.problems(1);
    let paths = ["/repos/widgets", "/revisions", "/revisions/1", "/revisions/2", "/revisions/3"];
    let stored = ["state.db", "state.db-wal"].map(|name| fs::read(team.home().join(name)).unwrap());
    let stored = String::from_utf8_lossy(&stored.concat()).into_owned();
    has(&stored, "DB_PASSWORD");
    for text in paths.map(|path| pages.get(path)).into_iter().chain([stored]) {
        assert!(!text.contains("sesame") && !text.contains(KEY));
    }
}

#[test]
fn every_kind_of_source_can_be_added_changed_and_removed() {
    let (team, _model) = start("policy.rules.links.instruction = 'Mend broken links.'");
    let (pages, before) = (Pages::of(&team), file(&team));
    // Never accepts, and without their secrets the Sources have nothing to ask.
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", server.local_addr().unwrap());
    type Fields<'a> = &'a [(&'a str, &'a str)];
    let gitea = format!("{url}/api/v1");
    let kinds: [(&str, Fields, &str); _] = [
        ("schedule", &[("cron", "@yearly"), ("text", "Check the links.")], "cron = \"@yearly\""),
        ("inbox", &[("root", "second")], "root = \"second\""),
        (
            "command",
            &[("command", "cat\n-"), ("env", "A=env:HOME")],
            "env = { A = { env = \"HOME\" } }",
        ),
        (
            "slack",
            &[("api_url", &url), ("app_token", "A"), ("bot_token", "b"), ("bot_token:", "file")],
            "bot_token = { file = \"b\" }",
        ),
        (
            "feishu",
            &[("api_url", &url), ("app_id", "123"), ("app_secret", "A")],
            "app_id = \"123\"",
        ),
        ("gitlab", &[("api_url", &format!("{url}/api/v4")), ("token", "A")], "kind = \"gitlab\""),
        ("gitea", &[("api_url", &gitea), ("token", "A")], "token = { env = \"A\" }"),
        (
            "github",
            &[
                ("api_url", &url),
                ("token", "A"),
                ("webhook.listen", "127.0.0.1:0"),
                ("webhook.secret", "B"),
            ],
            "webhook = { listen = \"127.0.0.1:0\", secret = { env = \"B\" } }",
        ),
    ];
    assert_eq!(pages.get("").matches("?kind=").count(), kinds.len());
    for (n, (kind, fields, written)) in kinds.into_iter().enumerate() {
        let [first, added, changed] = [1, 2, 3].map(|step| (3 * n + step).to_string());
        let form = pages.get(&format!("/sources/-?kind={kind}"));
        has(&form, &format!(r#"action="/settings/sources/-?kind={kind}""#));
        fields.iter().for_each(|(key, _)| has(&form, &format!(r#"name="{key}""#)));
        let own = [("-base", first.as_str()), ("-kind", kind), ("-name", "新 one")];
        pages.post(303, "/sources/-", &[&own, fields].concat());
        has(file(&team), written);
        assert_eq!(team.json(&["status"])["sources"], json!(["inbox", "新 one"]));

        let path = "/sources/%E6%96%B0%20one";
        pages.post(303, path, &[("-base", &added), ("repos", ""), ("repos:", "on")]);
        has(file(&team), "repos = []");
        pages.post(303, path, &[("-base", &changed), ("-remove", "")]);
        assert_eq!(file(&team), before);
    }
}

#[test]
fn a_host_that_is_allowed_is_reached_in_the_next_turn() {
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    let host = server.local_addr().unwrap().to_string();
    std::thread::spawn(move || {
        let (mut stream, _) = server.accept().unwrap();
        assert!(stream.read(&mut [0; 4096]).unwrap() > 0);
        stream.write_all(b"HTTP/1.1 200 OK\r\ncontent-length: 7\r\n\r\nreached").unwrap();
    });
    let (team, model) = start("");
    let fetch = || bash(&format!("curl -sS http://{host}/"));
    let worker = team.begin(&model).then(fetch());
    lacks(worker.last(), "reached");
    worker.say(report("blocked", "I cannot reach it."));
    team.reaches("T-1", "blocked");

    let pages = Pages::of(&team);
    for _ in 0..2 {
        pages.post(303, "/allow-host", &[("host", &host)]);
    }
    has(file(&team), &format!("network = [\"{host}\"]"));
    team.follow_up("Try again");
    assert_eq!(model.worker("T-1").then(fetch()).last(), "reached");
}

#[test]
fn a_person_changes_the_admission_table_and_takes_it_back() {
    let (team, model) = start("");
    let (tab, before) = (Tab::sign_in(&team), file(&team));
    tab.click("Settings");
    tab.sees("Add a Source");
    tab.audit();
    tab.click_in(".rows", "inbox");
    tab.click("Add a Scope");
    tab.fill("[name='-name']", "dev");
    tab.click_in("[name=unlisted_addressed]", "Explicit");
    tab.fill("[name=repos]", "wigets");
    tab.click_in("#editor", "Add");
    tab.sees("Did you mean widgets?");
    tab.until("document.activeElement.name === 'repos'");
    tab.audit();
    tab.fill("[name=repos]", "widgets");
    tab.click_in("#editor", "Add");
    tab.sees("Revision 2 is in effect");
    team.post(json!({"from": "dave", "to": "agent", "text": "Fix the typo"}));
    has(sent(&model.eval()), "dave");

    tab.click("See the change");
    tab.sees("+unlisted_addressed = \"explicit\"");
    tab.audit();
    // A form that is sent as it was shown changes nothing.
    let changed = file(&team);
    for path in [
        "sources/inbox",
        "repos/widgets",
        "policy",
        "policy/rules/copy",
        "model",
        "sandbox",
        "prompts/worker",
    ] {
        tab.go(&format!("/settings/{path}"));
        tab.audit();
        tab.click_in("#editor", "Save");
        tab.sees("Revision 2 is in effect");
    }
    assert_eq!(file(&team), changed);

    tab.click("中文");
    tab.click("历史");
    tab.click_in("#revision-1", "恢复");
    tab.sees("恢复了版本 1");
    assert_eq!(file(&team), before);
    append(&team, "[budget]\nday_tokens = 0\n");
    tab.sees("设置文件无效");
    tab.audit();
}

#[test]
fn the_operators_conversation_the_digest_and_the_watchdog_have_forms() {
    let (team, _model) = start("");
    let pages = Pages::of(&team);
    let form = [("-base", "1"), ("source", "inbox"), ("conversation", "ops"), ("digest.at", "9")];
    has(pages.post(422, "/operator", &form), "24-hour clock");
    pages.post(303, "/operator", &[&form[..3], &[("digest.at", "09:00")]].concat());
    has(pages.get("/operator"), r#"value="09:00""#);
    pages.post(303, "/watchdog", &[("-base", "2"), ("review_minutes", "0")]);
    has(file(&team), "review_minutes = 0");
    has(pages.get("/prompts/review"), "go_on");
}
