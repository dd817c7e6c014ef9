//! `init` without a terminal.

use std::process::Command;

use sources::SourceKind;
use testkit::chat::FakeChat;
use testkit::feishu::{APP_ID, FakeFeishu};

use super::*;

const ON_GITHUB: &str = "$MODEL --github-token-env HUB_TOKEN";

#[test]
fn the_defaults_come_from_the_repository_and_secrets_go_to_private_files() {
    let new = Newcomer::new();
    // Over ssh, the agent would push as the operator.
    new.checkout.git(&["remote", "set-url", "origin", "git@127.0.0.1:acme/widgets.git"]);
    let plan = new.init(ON_GITHUB);
    has(plan.stdout, r#"allow = ["alice", "bob"]"#);
    has(&plan.stderr, "go test ./...");
    has(plan.stderr, "add --yes");
    assert_eq!((plan.code, new.written()), (Some(1), None));

    has(new.accept(ON_GITHUB), "In an issue of acme/widgets, write: @agent");
    let expected = json!({
        "model": {
            "api": "openai", "base_url": new.model.openai_url(), "name": "local",
            "key": {"file": "secrets/model-key"},
        },
        "repos": {"widgets": {"url": new.widgets.clone_url(), "forge": "github"}},
        "sources": {"github": {
            "kind": "github", "api_url": new.hub.api_url(), "allow": ["alice", "bob"],
            "token": {"file": "secrets/github-token"},
        }},
        "sandbox": {"network": ["go.example:443"]},
    });
    assert_eq!(new.settings(), expected);
    let modes = ["", "secrets", "secrets/model-key", "secrets/github-token"];
    assert_eq!(modes.map(|path| mode(&new.home().join(path))), [0o700, 0o700, 0o600, 0o600]);
    assert!(
        new.hub.requests().iter().all(|it| it.method == "GET" || it.path.ends_with("upload-pack"))
    );
    new.hub.assert_conforms();
}

#[test]
fn with_no_remote_the_first_request_goes_through_a_folder_just_as_it_is_shown() {
    let mut new = Newcomer::new();
    new.checkout.git(&["remote", "remove", "origin"]);
    let url = new.model.openai_url();
    new.env.extend([("OPENAI_BASE_URL", url), ("OPENAI_API_KEY", KEY.into())]);
    let said = new.accept("");
    assert_eq!(new.settings()["repos"]["user"]["url"], new.checkout.path().to_str().unwrap());
    assert_eq!(new.checkout.branches(), ["main"]);

    new.env.retain(|(name, _)| !name.starts_with("OPENAI"));
    new.start();
    until("the inbox", || new.home().join("inbox/dev/in").exists().then_some(()));
    let line = said[said.find("echo ").unwrap()..].lines().next().unwrap();
    assert!(Command::new("sh").args(["-c", line]).status().unwrap().success());
    assert_eq!(until("a reply", || new.conversation("dev").replies().pop())["text"], "Here I am.");
}

#[test]
fn a_missing_or_bad_answer_names_its_flag_and_nothing_is_written() {
    let mut new = Newcomer::new();
    let (token, url) = (new.token.clone(), new.model.openai_url());
    new.env.push(("WRONG", "ghp_wrong-0123456789".into()));
    for (flags, complaint) in [
        (String::new(), "--model-api or --model-url"),
        ("--model-api anthropic".into(), "--model-key-file PATH or --model-key-env NAME"),
        (format!("--model-url {url}"), "--model-name"),
        (format!("--model-url {url} --model-name local --model-key-env WRONG"), "denied access"),
        ("$MODEL".into(), "--github-token-file PATH or --github-token-env NAME"),
        ("$MODEL".into(), "/acme/widgets/settings/access"),
        ("$MODEL --github-app-id 7".into(), "--github-app-key-file"),
        ("$MODEL --github-app-id seven".into(), "is a number"),
        (format!("{ON_GITHUB} --github-app-id 7"), "not both"),
        ("$MODEL --github-token-env WRONG".into(), "refuses the credentials"),
        (format!("{ON_GITHUB} --github-allow alice,nobody"), "`nobody` stands for nobody"),
        (format!("{ON_GITHUB} --network https://go.example"), "not a host pattern"),
        (format!("{ON_GITHUB} --repo missing"), "is not a folder"),
        // The secret itself, where its place belongs.
        (format!("$MODEL --github-token-file {token}"), "--github-token-file cannot be read"),
        (format!("$MODEL --github-token-env {token}"), "--github-token-env is not set"),
        (format!("$MODEL --github-token {token}"), "unexpected argument"),
        (format!("$MODEL --github-token={token}"), "unexpected argument"),
        (format!("$MODEL --repo http://x:{token}@127.0.0.1/a/b"), "holds a password"),
    ] {
        let said = new.refused(&format!("--yes {flags}"));
        has(&said, complaint);
        lacks(said, "ghp_wrong");
    }
    // A server is never guessed.
    new.env.retain(|(name, _)| !name.starts_with("GITHUB"));
    has(new.refused(ON_GITHUB), "--github-api-url");

    fs::create_dir(new.home()).unwrap();
    fs::write(new.home().join("thesis.txt"), "").unwrap();
    has(new.refused(ON_GITHUB), "holds other files");
}

#[test]
fn running_again_changes_only_what_is_asked() {
    let mut new = Newcomer::new();
    let url = new.widgets.clone_url().replace("://", "://alice:hunter2@");
    new.checkout.git(&["remote", "set-url", "origin", &url]);
    new.accept(ON_GITHUB);
    let text =
        new.written().unwrap().0.replace("[sources.github]", "# Ours.\n[sources.github] # Yes.");
    new.configure(&text);
    for same in ["", ON_GITHUB, "--repo . --source github"] {
        has(new.accept(same), "Nothing to change");
    }

    new.accept("--check=true --model-name other");
    let text = text
        .replace("\"local\"", "\"other\"")
        .replace("forge = \"github\"\n", "forge = \"github\"\ncheck = \"true\"\n");
    assert_eq!(new.written().unwrap().0, text);

    let token = new.hub.token("agent");
    fs::write(new.path("token"), format!("\u{feff}{token}\r\n")).unwrap();
    new.accept(&format!("--github-token-file {}", new.path("token").display()));
    let names = vec!["github-token-2".into(), "model-key".into()];
    assert_eq!(new.written(), Some((text.replace("github-token", "github-token-2"), names)));

    let gadgets = new.hub.repo("acme/gadgets", &FILES);
    gadgets.grant("agent", Access::Write);
    new.accept(&format!("--repo {}", gadgets.clone_url()));
    assert_eq!(new.settings()["repos"]["gadgets"]["forge"], "github");

    let app = new.hub.app("helper");
    let _ = (new.widgets.install(&app), gadgets.install(&app));
    new.env.push(("PEM", app.private_key));
    has(new.accept(&format!("--github-app-id {} --github-app-key-env PEM", app.id)), "helper[bot]");
    let (text, names) = new.written().unwrap();
    has(text, "# Ours.\n[sources.github] # Yes.");
    assert_eq!(names, ["github-app-key", "model-key"]);
}

#[test]
fn a_credential_never_follows_to_another_server() {
    let new = Newcomer::new();
    new.accept(ON_GITHUB);
    let other = ModelServer::start(|_| Say::call("echo", json!({"word": "ready"})));
    new.accept(&format!("--model-url {} --model-name other", other.openai_url()));
    assert_eq!(other.requests()[0].header("authorization"), None);
    assert_eq!(new.written().unwrap().1, ["github-token"]);

    let other = FakeGitHub::start();
    has(new.refused(&format!("--yes --github-api-url {}", other.api_url())), "--github-token-file");
    let elsewhere =
        other.repo("acme/gadgets", &FILES).clone_url().replace("127.0.0.1", "localhost");
    has(new.refused(&format!("--yes --source github --repo {elsewhere}")), "is not on the server");
    let api_url = other.api_url().replace("127.0.0.1", "localhost");
    let moved = format!("--yes --github-api-url {api_url} --github-token-env HUB_TOKEN");
    has(new.refused(&moved), "is not on the server");
    assert!(other.requests().is_empty());
}

#[test]
fn a_roles_own_key_stays_with_its_provider() {
    let mut new = Newcomer::new();
    new.accept(ON_GITHUB);
    new.env.push(("OTHER_KEY", "sk-other-0123456789".into()));
    let url = new.model.openai_url();
    new.append(&format!("[model.eval]\nbase_url = '{url}'\nkey = {{ env = 'MODEL_KEY' }}"));
    new.append("[model.worker]\napi = 'openai'\nname = 'big'\nkey = { env = 'MODEL_KEY' }");
    let eval = new.settings()["model"]["eval"].clone();
    let other = ModelServer::start(|_| Say::call("echo", json!({"word": "ready"})));
    let url = other.openai_url();
    let said =
        new.accept(&format!("--model-url {url} --model-name other --model-key-env OTHER_KEY"));
    has(&said, "Remove the setting model.worker.key");
    has(said, "[model.eval] does not take this key");
    let requests = other.requests();
    let sent = Vec::from_iter(requests.iter().map(|it| it.header("authorization")));
    assert_eq!(sent, [Some("Bearer sk-other-0123456789")]);
    assert_eq!(new.settings()["model"]["eval"], eval);
}

#[test]
fn a_key_or_name_that_no_model_would_use_is_refused() {
    let new = Newcomer::new();
    let url = new.model.openai_url();
    let own = format!("api = 'openai'\nbase_url = '{url}'\nkey = {{ env = 'MODEL_KEY' }}");
    new.configure(&format!("[model.eval]\n{own}\n[model.worker]\n{own}"));
    for flags in ["--model-key-env MODEL_KEY", "$MODEL"] {
        let said = new.refused(&format!("--yes {flags}"));
        has(said, "no model would use this key: [model.eval] and [model.worker]");
    }
    new.configure(&format!("[model]\n{own}\neval.name = 'small'\nworker.name = 'big'"));
    has(new.refused("--yes --model-name other"), "no model would use this name");
}

#[test]
fn an_inbox_may_list_nobody_and_take_the_operators_notices() {
    let new = Newcomer::new();
    let said = new.accept("$MODEL --repo . --inbox-allow=");
    has(&said, "`sources.inbox.allow` lists nobody");
    lacks(said, "m-1.json");
    has(new.refused("--yes --operator ops"), "SOURCE:CONVERSATION");
    has(new.refused("--yes --operator slack:C0123"), "has no [sources.NAME] table");
    new.accept("--operator inbox:ops");
    assert_eq!(new.settings()["operator"], json!({"source": "inbox", "conversation": "ops"}));
}

#[test]
fn a_chat_needs_its_allow_list_spelt_out() {
    let (mut new, chat) = (Newcomer::new(), FakeFeishu::start());
    let alice = chat.person("Alice Park");
    chat.group("dev", &[&alice]);
    new.env.extend(chat.secrets());
    let flags = format!("$MODEL --repo . --feishu-api-url {}", chat.api_url());
    has(new.refused(&flags), "im:message:send_as_bot");
    let flags =
        format!("{flags} --feishu-app-id {APP_ID} --feishu-app-secret-env FEISHU_APP_SECRET");
    has(new.refused(&flags), &format!("--feishu-allow, such as from: {} (Alice Park)", alice.id));
    has(new.accept(&format!("{flags} --feishu-allow {}", alice.id)), "choose the long connection");
    new.start();
    chat.wait_until_connected();
    chat.say(&chat.direct(&alice), &alice, testkit::chat::Post::text("Hello"));
    chat.wait_for_sent(&|sent| sent.text.contains("Here I am."));
}

/// `init` takes it for a Source that was written without one.
#[test]
fn each_kind_with_a_server_demands_its_address_or_has_the_usual_one_in_its_schema() {
    let has_server = |kind: &&SourceKind| kind.guide().is_some_and(|it| it.servers.is_some());
    for kind in SourceKind::ALL.iter().filter(has_server) {
        let schema = kind.schema();
        if !schema["required"].as_array().is_some_and(|keys| keys.contains(&json!("api_url"))) {
            has(schema["properties"]["api_url"]["default"].to_string(), "https://");
        }
    }
}

#[test]
fn a_new_secret_never_takes_the_name_of_a_lost_one() {
    let mut new = Newcomer::new();
    new.accept(ON_GITHUB);
    new.append("[model.eval]\nkey = { file = 'secrets/github-token-2' }");
    let token = new.hub.token("agent");
    new.env.push(("NEXT_TOKEN", token));
    new.accept("--github-token-env NEXT_TOKEN");
    assert_eq!(new.written().unwrap().1, ["github-token-3", "model-key"]);
}
