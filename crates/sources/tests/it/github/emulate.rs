//! One run against a stand-in that others wrote, so that fake and client cannot share a mistake.
//!
//! It answers 404 to a repository's comment lists and to a commit's checks, and lists no pull
//! request among the issues. So comments, CI and the opening of a pull request are not heard here,
//! and the rest has to go on beside those failing steps.

use testkit::github::Emulate;

use super::*;

#[test]
fn the_story_holds_against_emulate() {
    let (emulate, mut host) = (Emulate::start(), Host::new());
    fs::write(host.home.path().join("token"), Emulate::token("agent")).unwrap();
    host.allow.insert("alice".into());
    host.projects.insert(Emulate::REPO.into());
    let url = emulate.api_url();
    host.build(
        json!({"kind": "github", "api_url": url, "token": {"file": "token"}, "poll_seconds": 1}),
    );
    host.listen();
    host.problem("/issues/comments with 404");

    let client = host.run(web::client(&url.parse().unwrap())).unwrap();
    let alice = |method: &str, path: &str, body: Value| -> Value {
        let request =
            client.request(method.parse().unwrap(), format!("{url}/repos/{PROJECT}{path}"));
        let request =
            request.bearer_auth(Emulate::token("alice")).header("content-type", "application/json");
        let request = if body.is_null() { request } else { request.body(body.to_string()) };
        let answer = host.run(async { request.send().await?.error_for_status()?.bytes().await });
        serde_json::from_slice(&answer.unwrap()).unwrap()
    };
    let heard = |words: &str| {
        until(words, || host.state().messages.iter().find(|it| it.text.contains(words)).cloned())
    };

    alice("POST", "/issues", json!({"title": "Typo", "body": "@agent fix it"}));
    let mention = heard("fix it");
    assert!(mention.addressee == Addressee::Agent && host.state().by_members.contains("#1"));
    let reply = answer(&mention, "On it.");
    assert_eq!(host.send(&reply).unwrap(), host.send(&reply).unwrap());
    assert_eq!(alice("GET", "/issues/1", Value::Null)["comments"], 1);

    let main = alice("GET", "/branches/main", Value::Null)["commit"]["sha"].clone();
    alice("POST", "/git/refs", json!({"ref": "refs/heads/fix", "sha": main}));
    alice("PUT", "/contents/a.txt", json!({"message": "Fix", "content": "YQo=", "branch": "fix"}));
    let forge = host.source().forge().unwrap();
    let propose = || host.run(forge.propose(PROJECT, &proposal("fix", "Fixes #1."))).unwrap();
    let pull = propose();
    assert_eq!(propose(), pull);
    let (place, thread) = (PROJECT.into(), pull.thread.clone());
    host.state().followed.push(Followed { place, thread, live: true, pull: true, closed: false });

    let comments = json!([{"path": "a.txt", "position": 1, "body": "Not this."}]);
    alice(
        "POST",
        "/pulls/2/reviews",
        json!({"event": "REQUEST_CHANGES", "body": "Nearly.", "comments": comments}),
    );
    has(&heard("Nearly.").text, "Not this.");
    let output = json!({"title": "Red", "summary": "error: the cause"});
    let check = json!({"name": "test", "head_sha": pull.head, "status": "completed", "conclusion": "failure", "output": output});
    let log = format!("ci/{}", alice("POST", "/check-runs", check)["id"]);
    let read = |reference: &str| host.run(forge.read(PROJECT, reference)).unwrap().unwrap();
    has(&read(&log), "error: the cause");
    has(&read("#1"), "On it.");
    alice("PUT", "/pulls/2/merge", json!({}));
    assert_eq!(heard("was merged").event, Some(Event::Merged));
}
