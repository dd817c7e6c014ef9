//! What the agent says unasked: problems to the operator, and the daily digest.

use std::fs;

use jiff::tz::Offset;
use jiff::{SignedDuration, Timestamp};
use testkit::chat::{FakeChat, PostFault};
use testkit::feishu::FakeFeishu;
use testkit::slack::FakeSlack;

use crate::github;
use crate::team::*;

const OPS: &str = "[operator]\nsource = 'inbox'\nconversation = 'ops'\n";

#[track_caller]
fn notice(team: &Team, kind: &str) -> String {
    let notice = team.reply("ops", kind);
    assert_eq!([&notice["thread"], &notice["reply_to"]], [&Value::Null; 2]);
    notice["text"].as_str().unwrap().to_owned()
}

#[test]
fn a_lasting_problem_is_told_once_without_its_cause_and_so_is_its_end() {
    let bridge = "test -e mended && exec cat; echo alice wrote in private >&2; exit 1";
    let (mut team, model) = start(&format!(
        "sources.bridge = {{ kind = 'command', command = ['sh', '-c', '{bridge}'] }}\n\
         {OPS}after_seconds = 1"
    ));
    has(team.problems(1), "alice wrote in private");
    let told = notice(&team, "problem");
    has(&told, "Messages on `bridge` may not be heard.");
    lacks(&told, "alice");

    team.kill();
    team.start();
    team.problems(1);
    fs::write(team.home().join("mended"), "").unwrap();
    has(notice(&team, "recovery"), "`bridge`");
    team.quiet(&model);
}

fn a_notice_that_landed_unconfirmed_is_not_posted_again_after_a_crash(chat: &dyn FakeChat) {
    let group = chat.group("ops", &[&chat.person("Olive")]);
    let settings = format!(
        "[sources.chat]\n{}\n[operator]\nsource = 'chat'\nconversation = '{group}'\n\
         language = 'zh'\nafter_seconds = 0.2",
        chat.settings()
    );
    let (mut team, model) = prepare(&settings);
    team.env = chat.secrets();
    team.start();
    chat.spoil_next_post(PostFault::LandsThenHangs);
    team.configure("[");
    let told = chat.wait_for_sent(&|sent| sent.text.contains("设置无效"));
    assert_eq!((&told.chat, &told.topic), (&group, &None));

    team.kill();
    team.set(&settings);
    team.start();
    chat.wait_for_sent(&|sent| sent.text.contains("已解决"));
    team.quiet(&model);
    assert_eq!(chat.sent().len(), 2, "{:#?}", chat.sent());
}

#[test]
fn a_notice_shows_once_on_feishu() {
    a_notice_that_landed_unconfirmed_is_not_posted_again_after_a_crash(&FakeFeishu::start());
}

#[test]
fn a_notice_shows_once_on_slack() {
    a_notice_that_landed_unconfirmed_is_not_posted_again_after_a_crash(&FakeSlack::start());
}

#[test]
fn a_conversation_that_refuses_notices_is_a_problem_and_holds_up_no_other() {
    let chat = FakeSlack::start();
    let sources = format!(
        "sources.gone = {{ kind = 'command', command = ['false'] }}\n[sources.chat]\n{}\n",
        chat.settings()
    );
    let (mut team, model) = prepare(&format!(
        "{sources}[operator]\nsource = 'chat'\nconversation = 'C404'\nafter_seconds = 0.1"
    ));
    team.env = chat.secrets();
    team.start();
    has(team.problems(2), "cannot post in chat/C404");

    team.change(&format!("{sources}{OPS}after_seconds = 0.1"));
    has(notice(&team, "problem"), "`gone`");
    team.problems(1);
    team.quiet(&model);
}

#[test]
fn a_full_disk_is_told_though_the_store_cannot_record_that() {
    let (mut team, _model) = prepare("");
    let home = team.start_on_small_disk();
    until("the daemon", || home.join("daemon.sock").exists().then_some(()));
    let settings = fs::read_to_string(team.home().join("superagent.toml")).unwrap();
    fs::write(home.join("superagent.toml"), format!("{settings}{OPS}after_seconds = 0.5")).unwrap();
    until("the settings", || team.log().contains("the new settings apply").then_some(()));

    fs::write(home.join("junk"), vec![1; 40 << 20]).unwrap_err();
    has(notice(&team, "problem"), "The disk is full");
    has(team.log(), "store: the disk that holds state.db is full");

    fs::remove_file(home.join("junk")).unwrap();
    has(notice(&team, "recovery"), "The disk is full");
    assert_eq!(team.conversation("ops").replies().len(), 2);
}

#[test]
fn a_key_file_that_is_missing_is_told_and_its_return_is_noticed() {
    let (team, model) = start(&format!("model.key = {{ file = 'key' }}\n{OPS}after_seconds = 0.1"));
    has(notice(&team, "problem"), "its key or account does not work");
    fs::write(team.home().join("key"), testkit::installation::KEY).unwrap();
    notice(&team, "recovery");
    team.complete(&model);
}

#[test]
fn a_dead_forge_token_is_told_once_whatever_it_holds_up() {
    let (mut project, model) = github::project("");
    let token = project.hub.token("agent");
    fs::write(project.home().join("hub.token"), &token).unwrap();
    project.widgets.set_private(true);
    project.set_up(&format!("token = {{ file = 'hub.token' }}\n{OPS}after_seconds = 0.5"));
    project.listen();
    project.widgets.open_issue("alice", "Typo", "@agent please fix the greeting.");
    let eval = model.eval();
    project.hub.revoke(&token);
    has(notice(&project, "problem"), "Messages on `github` may not be heard.");

    eval.say(accept("Fix the typo"));
    let problems = project.problems(3);
    has(&problems, "cannot send a reply");
    has(&problems, "cannot start T-1");
    // Those two would fall due before a later problem does.
    project.configure("[");
    let told = notice(&project, "problem");
    has(&told, "The settings are invalid");
    assert_eq!(told.matches("\n- ").count(), 1, "{told}");
}

/// A digest for `ops` at this moment of the day, nine hours east of UTC.
fn digest_at(time: Timestamp, more: &str) -> String {
    let at = Offset::constant(9).to_datetime(time).time();
    format!(
        "sources.inbox.scopes.dev.listen = 'all'\n{more}\n\
         [operator.digest]\nsource = 'inbox'\nconversation = 'ops'\n\
         at = '{at}'\ntimezone = 'Asia/Seoul'\n"
    )
}

/// Waits until the digest that was due at `time` has been considered.
fn considered(team: &Team, time: Timestamp) {
    let mut store = store::Database::open(&team.home().join("state.db")).unwrap();
    until("the digest's turn", || {
        let mark: Value = store.read(|tx| tx.mark("digest")).unwrap()?;
        (mark["looked"].as_str()?.parse::<Timestamp>().unwrap() >= time).then_some(())
    });
}

fn digest_now(team: &Team, more: &str) {
    let now = Timestamp::now();
    team.change(&digest_at(now, more));
    considered(team, now);
}

fn would_accept(team: &Team, model: &Puppet, place: &str, title: &str) {
    team.post(json!({"in": place, "text": format!("I saw a typo. {title}")}));
    model.eval().say(decide(json!({"action": "accept", "title": title, "rules": ["copy"]})));
    team.quiet(model);
}

#[test]
fn the_digest_comes_at_its_time_only_with_news_and_quotes_no_other_conversation() {
    let ops = "sources.inbox.scopes.ops.listen = 'all'";
    let (mut team, model) = start(&digest_at(Timestamp::now(), ops));
    considered(&team, Timestamp::MIN);
    digest_now(&team, ops);
    team.begin(&model).say(report("question", "Which greeting?"));
    team.expect("question");
    would_accept(&team, &model, "dev", "Mend the secret launch page");
    would_accept(&team, &model, "ops", "Mend `the` [footer](https://example.com)");
    would_accept(&team, &model, "ops", "Mend the header");
    team.ok(&["decision", "approve", "D-4"]);
    model.worker("T-2").say(report("blocked", "There is no header."));
    team.reaches("T-2", "blocked");
    let asked = model.server.requests().len();

    team.change(&digest_at(Timestamp::now() + SignedDuration::from_secs(1), ops));
    assert_eq!(
        notice(&team, "digest"),
        "Waiting for a person:\n\
         - T-2 (is blocked) `Mend the header`\n\
         - T-1 (waits for an answer)\n\n\
         I would take these on, if you approve:\n\
         - D-3 (copy) `Mend 'the' [footer](https://example.com)`\n\
         - D-2 (copy)\n\n\
         More in the panel: `superagent panel`"
    );
    digest_now(&team, ops);
    team.quiet(&model);
    assert_eq!(model.server.requests().len(), asked);

    would_accept(&team, &model, "ops", "Mend the menu");
    team.kill();
    team.set(&(digest_at(Timestamp::now(), ops) + "language = 'ko'"));
    team.start();
    has(notice(&team, "digest"), "승인해 주시면 맡을 작업:\n- D-6 (copy) `Mend the menu`");
    team.kill();
    team.start();
    digest_now(&team, ops);
    team.quiet(&model);
}

#[test]
fn a_long_digest_lists_the_newest_and_counts_the_rest() {
    let (team, model) = start(&digest_at(Timestamp::now(), ""));
    considered(&team, Timestamp::MIN);
    for number in 1..=11 {
        team.request(&format!("Request {number}"));
        model.eval().say(accept("Fix the typo"));
        model.worker(&format!("T-{number}")).say(report("question", "Which?"));
        team.reaches(&format!("T-{number}"), "question");
    }
    digest_now(&team, "");
    let digest = notice(&team, "digest");
    has(&digest, "person:\n- T-11 ");
    has(&digest, "- T-4 (waits for an answer)\n- and 3 more\n");

    team.request("One more");
    (0..3).for_each(|_| model.eval().say(Say::text("Hm.")));
    until("a Decision", || (team.json(&["decisions"]).as_array()?.len() == 12).then_some(()));
    digest_now(&team, "");
    has(notice(&team, "digest"), "- and 3 more\n- Messages that could not be judged: 1\n");
}

#[test]
fn the_digest_names_a_private_project_only_where_its_repository_may_be_asked_for() {
    for (repos, is_named) in [("['widgets']", true), ("[]", false)] {
        let (mut project, model) = github::project("");
        project.widgets.set_private(true);
        let set_up = |project: &github::Project| {
            let at = Offset::UTC.to_datetime(Timestamp::now()).time();
            project.set_up(&format!(
                "token = {{ env = 'HUB_TOKEN' }}\n[sources.inbox.scopes.ops]\nrepos = {repos}\n\
                 {OPS}digest.at = '{at}'"
            ));
        };
        set_up(&project);
        project.listen();
        project.proposed(&model);
        set_up(&project);
        let digest = notice(&project, "digest");
        has(&digest, "T-1 (waits for review)");
        assert_eq!([digest.contains("Fix the typo"), digest.contains("/pull/2")], [is_named; 2]);
    }
}
