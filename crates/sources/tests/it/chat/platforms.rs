//! What only one platform does.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use domain::{Attachment, Event, Reply};
use serde_json::json;
use sources::SourceError;
use testkit::chat::{FakeChat, Post};
use testkit::feishu::FakeFeishu;
use testkit::slack::FakeSlack;
use testkit::until;

use super::Rig;
use super::host::{Host, reply};

fn rig<F: FakeChat + 'static>(fake: F) -> (Arc<F>, Rig) {
    let fake = Arc::new(fake);
    (fake.clone(), Rig::new(fake))
}

#[test]
fn an_address_that_would_carry_secrets_in_the_clear_is_refused() {
    let keys =
        |url| json!({"kind": "feishu", "api_url": url, "app_id": "a", "app_secret": {"env": "S"}});
    for url in ["http://chat.example", "chat.example", "ftp://127.0.0.1"] {
        assert!(Host::new().read(keys(url)).unwrap_err().starts_with("api_url must be"));
    }
    Host::new().read(keys("https://chat.example/")).unwrap();
}

#[test]
fn feishu_says_why_it_refuses_a_socket() {
    let (fake, mut rig) = rig(FakeFeishu::start());
    rig.start();
    fake.refuse_handshakes(true);
    fake.drop_sockets();
    rig.problem("(HTTP 403 Forbidden): forbidden");
}

#[test]
fn feishu_joins_split_frames() {
    let (fake, mut rig) = rig(FakeFeishu::start());
    rig.start();
    fake.split_frames(7);
    let text = "请修复".repeat(100);
    assert_eq!(rig.heard(&rig.say(Post::text(&text))).text, text);
    fake.wait_until_acknowledged();
}

#[test]
fn feishu_stores_a_quoted_screenshot_first() {
    let (_, mut rig) = rig(FakeFeishu::start());
    let before = SystemTime::now() - Duration::from_mins(1);
    let screenshot = rig.say(Post::default().with_image("png").at(before));
    rig.start();
    let asked = rig.heard(&rig.say(Post::to_agent("fix this").quoting(&screenshot)));
    assert_eq!(asked.text, "> **Alice Li** wrote:\n> [image-1]\n\n@agent fix this");
    assert_eq!(
        (asked.thread.as_ref(), asked.reply_to.as_ref()),
        (Some(&screenshot), Some(&screenshot))
    );
    let first = rig.state().messages[0].clone();
    assert_eq!(
        (first.id, first.event, first.attachments.len()),
        (screenshot, Some(Event::History), 1)
    );

    let command = rig.heard(&rig.say(Post::to_agent("/stop").quoting(&asked.id)));
    assert_eq!(command.text, "@agent /stop");
}

#[test]
fn feishu_hears_a_message_that_quotes_a_recalled_one_and_answers_it() {
    let (fake, mut rig) = rig(FakeFeishu::start());
    let root = rig.say(Post::text("oops"));
    fake.delete(&root);
    rig.start();
    let asked = rig.heard(&rig.say(Post::to_agent("fix it").quoting(&root)));
    assert_eq!(asked.text, "@agent fix it");
    rig.send(&Reply { reply_to: asked.id, ..reply(&rig.team, &root, "done") }).unwrap();
    assert_eq!(fake.sent().len(), 1);
}

#[test]
fn feishu_without_group_history_still_hears_mentions_and_names_the_permission() {
    let (fake, mut rig) = rig(FakeFeishu::start());
    fake.withhold_group_messages();
    let root = rig.say(Post::text("chatter"));
    rig.host.listen();
    rig.problem("im:message.group_msg");
    rig.heard(&rig.say(Post::to_agent("fix it").in_topic(&root)));
    assert_eq!(rig.gaps(), [format!("gap/{}", rig.team)]);
}

#[test]
fn feishu_gets_a_reply_that_its_audit_refuses_with_addresses_broken_up() {
    let (fake, rig) = rig(FakeFeishu::start());
    let root = rig.say(Post::to_agent("who wrote it?"));
    let text = "是alice@example.com，13800138000. @types/node.js 138001380001";
    let send = |id: &str| rig.send(&Reply { id: id.into(), ..reply(&rig.team, &root, text) });
    send("r-1").unwrap();
    fake.audit("alice@example.com");
    fake.audit("13800138000.");
    send("r-2").unwrap();
    let disguised = "是alice[@]example.com，138·0013·8000. @types/node.js 138001380001";
    assert_eq!(Vec::from_iter(fake.sent().into_iter().map(|it| it.text)), [text, disguised]);

    fake.audit("alice");
    assert!(matches!(send("r-3"), Err(SourceError::Final(_))));
}

#[test]
fn slack_moves_to_a_new_socket_when_told() {
    let (fake, mut rig) = rig(FakeSlack::start());
    rig.start();
    fake.report_rate_limit();
    fake.wait_until_acknowledged();
    fake.disconnect("refresh_requested");
    let said = Vec::from_iter((0..50).map(|_| rig.say(Post::text("meanwhile"))));
    said.iter().for_each(|id| drop(rig.heard(id)));
    until("the second socket", || (fake.connections() == 2).then_some(()));
    assert_eq!(rig.state().health, [None]);
}

#[test]
fn slack_gets_markdown_of_too_many_blocks_as_escaped_text() {
    let (fake, mut rig) = rig(FakeSlack::start());
    let text = "# Step\na < b && c\n".repeat(60);
    let reply = reply(&rig.team, &rig.say(Post::to_agent("how?")), text.trim());
    let id = rig.send(&reply).unwrap();
    rig.rebuild();
    assert_eq!(rig.send(&reply).unwrap(), id);
    let [sent] = &fake.sent()[..] else { panic!("not one message") };
    assert_eq!(sent.arguments["text"], "# Step\na &lt; b &amp;&amp; c\n".repeat(60).trim());
}

#[test]
fn slack_lists_a_user_groups_members() {
    let (fake, mut rig) = rig(FakeSlack::start());
    rig.host.allow = [fake.user_group("staff", &[&rig.alice])].into();
    rig.start();
    let by_alice = rig.heard(&rig.say(Post::to_agent("go"))).id;
    rig.heard(&fake.say(&rig.team, &rig.bob, Post::to_agent("go")));
    assert_eq!(rig.state().by_members, [by_alice].into());
}

#[test]
fn slack_gives_its_token_to_no_other_server_and_takes_no_page_for_a_file() {
    let (fake, mut rig) = rig(FakeSlack::start());
    let other = FakeSlack::start();
    let foreign = Attachment { name: "a".into(), key: format!("{}/auth.test", other.api_url()) };
    let fetched = rig.run(rig.source().fetch(&rig.team, &foreign));
    assert!(matches!(fetched, Err(SourceError::Final(_))) && other.calls().is_empty());

    rig.start();
    let heard = rig.heard(&rig.say(Post::default().with_image("png")));
    rig.rebuild();
    fake.revoke_secrets();
    rig.run(rig.source().fetch(&rig.team, &heard.attachments[0])).unwrap_err();
}
