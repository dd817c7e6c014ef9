//! Tokens, limits and lists.

use super::*;

/// A mention is heard and answered, the answer is known as ours, and a pull request is opened.
fn works(mut rig: Rig, handle: &str) -> Rig {
    rig.project.repo.set_private(true);
    rig.start();
    rig.project.repo.open_issue("alice", "Typo", &format!("@{handle} fix it"));
    let issue = rig.heard("#1");
    assert_eq!(issue.addressee, Addressee::Agent);
    assert!(rig.state().by_members.contains("#1"));
    assert!(rig.heard(&rig.send(&answer(&issue, "On it.")).unwrap()).own);
    rig.project.repo.push_as("agent", "fix", &[("a", "a")]);
    assert_eq!(rig.run(rig.forge().fork(PROJECT)), Ok(None));
    rig.run(rig.forge().propose(PROJECT, &proposal("fix", "Done."))).unwrap();
    let opened = rig.heard("#2");
    assert_eq!((opened.own, &*opened.scope, &*opened.text), (true, "comments", "Fix\n\nDone."));
    assert!(rig.project.hub.requests().iter().any(|it| it.path == "/graphql" && it.status == 200));
    assert_eq!(rig.state().health, [None]);
    rig
}

#[test]
fn a_classic_token_works() {
    works(Rig::new(), "agent");
}

#[test]
fn a_fine_grained_token_works_and_asks_for_notifications_once() {
    let rig = Rig::new();
    rig.set_secret(&rig.project.hub.fine_grained_token("agent"));
    let rig = works(rig, "agent");
    assert_eq!(
        rig.project.hub.requests().iter().filter(|it| it.path == "/notifications").count(),
        1
    );
}

#[test]
fn enterprise_server_works_under_its_prefix() {
    works(Rig::on(HubProject::on(FakeGitHub::enterprise())), "agent");
}

#[test]
fn an_app_works_and_outlasts_its_tokens() {
    use secrecy::ExposeSecret;
    let mut rig = Rig::new();
    rig.become_app();
    let rig = works(rig, "helper");
    let login = || rig.run(rig.forge().login(PROJECT)).unwrap().password.expose_secret().to_owned();
    let first = login();
    rig.project.hub.advance(61 * MINUTE);
    assert_ne!(login(), first);
    rig.project.repo.comment(1, "alice", "An hour later.");
    rig.said("An hour later.");
    assert_eq!(rig.state().health, [None]);
}

#[test]
fn an_app_names_a_bad_key_and_a_missing_installation() {
    let mut rig = Rig::new();
    rig.become_app();
    rig.project.hub.repo("other/gadgets", &README);
    rig.projects.insert("other/gadgets".into());
    rig.start();
    rig.problem("not installed on other");
    rig.set_secret("not a key");
    rig.start();
    rig.problem("app_key must hold");
}

#[test]
fn both_rate_limits_are_waited_out() {
    let rig = Rig::started();
    let wait = Duration::from_secs(3);
    let pause_after_refusal = |number: u64| {
        rig.heard(&format!("#{number}"));
        rig.until_well();
        let requests = rig.project.hub.take_requests();
        let refused = requests.iter().position(|it| matches!(it.status, 403 | 429)).unwrap();
        requests[refused + 1].at - requests[refused].at
    };
    for status in [403, 429] {
        rig.project.hub.on("GET", "/issues").secondary_limit(status, Some(wait.as_secs())).wait();
        assert!(pause_after_refusal(rig.project.repo.open_issue("alice", "Typo", "")) >= wait);
    }
    rig.project.hub.set_quota("agent", 0, 2 * wait);
    rig.problem("quota is spent");
    assert!(pause_after_refusal(rig.project.repo.open_issue("alice", "Typo", "")) >= wait);

    // Without a time to wait for, it is a minute.
    rig.project.hub.on("GET", "/issues").secondary_limit(403, None).wait();
    until("the problem", || rig.state().health.last().cloned().flatten());
    let before = rig.project.hub.requests().len();
    assert!(matches!(rig.send(&reply(PROJECT, "#1", "Hi.")), Err(SourceError::Passing(_))));
    assert_eq!(rig.project.hub.requests().len(), before);
}

#[test]
fn a_comment_that_came_too_quickly_can_be_sent_again() {
    let rig = Rig::new();
    rig.project.repo.open_issue("alice", "Typo", "");
    rig.project.hub.on("POST", "/comments").too_quick();
    let hello = reply(PROJECT, "#1", "Hi.");
    assert!(matches!(rig.send(&hello), Err(SourceError::Passing(_))));
    rig.send(&hello).unwrap();
}

#[test]
fn a_reply_is_given_up_for_a_locked_thread_and_not_for_a_blocked_account() {
    let rig = Rig::new();
    rig.project.repo.open_issue("alice", "Typo", "");
    let refused = |message| {
        rig.project.hub.on("POST", "/comments").forbid(message);
        rig.send(&reply(PROJECT, "#1", "Hi.")).unwrap_err()
    };
    assert!(matches!(refused("Your account has been blocked."), SourceError::Passing(_)));
    assert!(matches!(refused("The issue is locked."), SourceError::Final(_)));
}

#[test]
fn lists_are_read_at_no_cost() {
    let mut rig = Rig::new();
    rig.project.repo.grant("reader", Access::Triage);
    rig.host.allow.extend([rig.project.team(&["bob"]), "permission:write".into()]);
    rig.start();
    assert_eq!(rig.members("permission:write").len(), 3);
    let requests = rig.requests_of_a_round();
    assert!(requests.iter().all(|request| request.status == 304), "{requests:?}");
}

#[test]
fn identity_follows_the_id_and_a_reclaimed_login_gains_nothing() {
    let mut rig = Rig::started();
    let alice = rig.sender("alice");
    rig.stop();
    rig.project.hub.rename_user("alice", "alicia");
    for login in ["alicia", "alice", "bob", "ghost"] {
        rig.project.repo.open_issue(login, "Hello", "@agent");
    }
    rig.project.hub.delete_user("bob");
    rig.allow.insert("ghost".into());
    rig.start();
    rig.heard("#4");
    let senders: Vec<_> = rig.news().into_iter().map(|message| message.from).collect();
    assert_eq!(senders, [&alice, &rig.sender("alice"), "unknown", "unknown"]);
    assert_eq!(rig.state().by_members, ["#1".to_owned()].into());
    assert_eq!(rig.members("ghost"), []);
}

#[test]
fn a_message_waits_while_its_senders_list_cannot_be_read() {
    let mut rig = Rig::new();
    rig.project.hub.team("acme/core", &["bob"]);
    rig.allow.insert("@acme/core".into());
    rig.start();
    let fault = rig.project.hub.on("GET", "/members").always().fail(502);
    rig.problem("`@acme/core` could not be looked up");
    rig.project.hub.team("acme/core", &["bob", "carol"]);
    rig.project.repo.open_issue("carol", "New in the team", "");
    rig.project.repo.open_issue("bob", "Long in the team", "");
    rig.heard("#2");
    rig.start();
    rig.round();
    assert_eq!(rig.ids(), ["#2"]);
    assert_eq!(rig.members("@acme/core").len(), 1);
    fault.release();
    rig.heard("#1");
    assert_eq!(rig.state().by_members.len(), 2);
}
