//! `init` in a terminal.

use testkit::chat::FakeChat;
use testkit::slack::FakeSlack;

use super::pty::{CTRL_C, DOWN, ENTER, Terminal};
use super::*;

/// Answers up to the question for the account's token.
fn begin(new: &Newcomer) -> Terminal {
    let mut terminal = Terminal::open(new, "init");
    terminal.shows("URL or folder").answer(&new.widgets.clone_url(), "");
    terminal.answer("Which model", &DOWN.repeat(3));
    terminal.answer("Its address", &new.model.openai_url()).answer("model's name", "local");
    terminal.answer("API key", KEY).shows("local answered with a tool call");
    terminal.answer("Where will people ask", "").answer("How does it sign in", "");
    terminal.shows(&format!("{}/settings/tokens/new", new.hub.web_url()));
    terminal
}

#[test]
fn a_newcomer_answers_a_few_questions_and_a_wrong_token_is_asked_for_again() {
    let mut new = Newcomer::new();
    let mut terminal = begin(&new);
    terminal.answer("account's token", "ghp_mistyped").shows("refuses the credentials");
    terminal.answer("What now?", "").answer("How does it sign in", "");
    terminal.answer("account's token", &format!("  {} ", new.token)).shows("signed in as agent");
    // The agent comes first, and is not ticked. Bob is unticked.
    terminal.answer("Who may ask", &format!("{DOWN}{DOWN} ")).shows("may push to");
    terminal.shows("go test ./...").shows("go.example:443").answer("Is that right?", "n");
    terminal.answer("What installs", "").answer("What must pass", " && true");
    terminal.answer("Hosts that", ", not/a/host").shows("not a host pattern");
    terminal.answer("Hosts that", &"\x7f".repeat(12));
    terminal.shows("The plan").shows("secrets/github-token").shows("Write this?");
    assert_eq!(new.written(), None);
    terminal.press(ENTER).shows("superagent start").shows("@agent");
    assert_eq!(terminal.end(), Some(0));
    new.assert_no_secret(&terminal.screen());
    lacks(terminal.screen(), "mistyped");
    assert_eq!(terminal.screen().matches("/settings/tokens/new").count(), 1);

    let settings = new.settings();
    assert_eq!(settings["sources"]["github"]["allow"], json!(["alice"]));
    assert_eq!(settings["sandbox"]["network"], json!(["go.example:443"]));
    let url = new.widgets.clone_url();
    let repo = json!({"url": url, "forge": "github", "check": "go test ./... && true"});
    assert_eq!(settings["repos"]["widgets"], repo);
    new.env.retain(|(name, _)| *name != "HUB_TOKEN");
    new.ok(&["doctor"]);
}

#[test]
fn ctrl_c_writes_nothing_at_a_question_or_during_a_check_and_nor_does_a_no() {
    let new = Newcomer::new();
    let mut terminal = begin(&new);
    terminal.shows("account's token").press(CTRL_C).shows("Nothing was written");
    assert_eq!((terminal.end(), new.written()), (Some(130), None));

    let mut terminal = begin(&new);
    let held = new.hub.on("GET", "/user").hold();
    terminal.answer("account's token", &new.token);
    held.wait();
    terminal.press(CTRL_C).shows("Nothing was written");
    assert_eq!((terminal.end(), new.written()), (Some(130), None));
    held.release();

    let mut terminal = begin(&new);
    terminal.answer("account's token", &new.token).answer("Who may ask", "");
    terminal.answer("Is that right?", "").answer("Write this?", "n");
    assert_eq!((terminal.end(), new.written()), (Some(130), None));
}

#[test]
fn a_second_run_changes_the_one_thing_chosen_and_keeps_what_was_saved_meanwhile() {
    let new = Newcomer::new();
    new.accept("$MODEL --github-token-env HUB_TOKEN");
    let (before, _) = new.written().unwrap();
    let mut terminal = Terminal::open(&new, "init");
    terminal.answer("What do you want", &DOWN.repeat(5)).answer("Keep the credentials?", "");
    terminal.answer("Who may ask", " ").shows("Write this?");
    let before = format!("{before}\n# Two cores.\n[workers]\nmax = 2\n");
    new.configure(&before);
    assert_eq!(terminal.press(ENTER).end(), Some(0));
    assert_eq!(new.written().unwrap().0, before.replace(r#""alice", "#, ""));
}

#[test]
fn a_second_try_starts_from_the_first_answers_and_a_forges_address_is_proposed() {
    let mut new = Newcomer::new();
    new.env.retain(|(name, _)| !name.starts_with("GITHUB"));
    let mut terminal = Terminal::open(&new, "init --source gitea");
    terminal.answer("URL or folder", "").answer("Which model", &DOWN.repeat(3));
    terminal.answer("Its address", &new.model.openai_url()).answer("model's name", "local");
    terminal.answer("API key", "sk-mistyped").answer("What now?", "");
    terminal.answer("Which model", "").answer("Its address", "").answer("model's name", "");
    terminal.answer("API key", KEY).shows("local answered with a tool call");
    terminal.shows("Gitea's API").shows(&format!("{}/api/v1", new.hub.web_url()));
    assert_eq!(terminal.press(CTRL_C).end(), Some(130));
}

#[test]
fn lost_secrets_are_asked_for_again_and_nothing_else_is() {
    let new = Newcomer::new();
    new.accept("$MODEL --github-token-env HUB_TOKEN");
    let before = new.written();
    fs::remove_dir_all(new.home().join("secrets")).unwrap();
    assert_eq!(new.run(&["doctor"]).stdout.matches("FAILED").count(), 2);
    let mut terminal = Terminal::open(&new, "init");
    terminal.answer("API key", KEY).answer("account's token", &new.token).answer("Write this?", "");
    assert_eq!((terminal.end(), new.written()), (Some(0), before));
    new.ok(&["doctor"]);
}

#[test]
fn the_people_of_a_chat_are_offered_by_name() {
    let (mut new, chat) = (Newcomer::new(), FakeSlack::start());
    let (alice, bob) = (chat.person("Alice Park"), chat.person("Bob Li"));
    chat.group("dev", &[&alice, &bob]);
    new.accept("$MODEL --github-token-env HUB_TOKEN");
    let secrets = chat.secrets();
    new.env.extend(secrets.clone());
    let mut terminal = Terminal::open(&new, &format!("init --slack-api-url {}", chat.api_url()));
    terminal
        .shows("manifest_json=")
        .answer("(xapp-", &secrets[0].1)
        .answer("(xoxb-", &secrets[1].1);
    terminal.shows("has every scope").answer("Who may ask", "Bob ");
    terminal.answer("tell you of problems", "#ops").shows("must be a channel's id");
    terminal.answer("tell you of problems", "C0OPS").answer("Write this?", "");
    assert_eq!(terminal.shows("/invite").end(), Some(0));
    new.assert_no_secret(&terminal.screen());
    assert_eq!(new.settings()["sources"]["slack"]["allow"], json!([bob.id]));
    assert_eq!(new.settings()["operator"], json!({"source": "slack", "conversation": "C0OPS"}));
}

#[test]
fn a_key_that_is_not_kept_is_removed() {
    let new = Newcomer::new();
    let open = ModelServer::start(|_| Say::call("echo", json!({"word": "ready"})));
    let url = open.openai_url();
    new.accept(&format!(
        "--repo . --source inbox --model-url {url} --model-name local --model-key-env MODEL_KEY"
    ));
    let mut terminal = Terminal::open(&new, "init");
    terminal.answer("What do you want", "").answer("Which model", "").answer("model's name", "");
    terminal.answer("Keep the key?", "n").answer("if it needs one", "").answer("Write this?", "");
    assert_eq!(terminal.end(), Some(0));
    assert_eq!((&new.settings()["model"]["key"], new.written().unwrap().1), (&Value::Null, vec![]));
}
