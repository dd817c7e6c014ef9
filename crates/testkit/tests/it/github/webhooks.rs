use std::sync::mpsc;

use axum::body::Bytes;
use ring::hmac;
use serde_json::json;
use testkit::github::Verdict;
use tokio::runtime::Runtime;

use super::*;

/// Takes webhooks for as long as the runtime lives.
fn receiver() -> (Runtime, String, mpsc::Receiver<(HeaderMap, Bytes)>) {
    let (runtime, (sender, received)) = (Runtime::new().unwrap(), mpsc::channel());
    let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
    let url = format!("http://{}/hook", listener.local_addr().unwrap());
    let take =
        move |headers: HeaderMap, body: Bytes| async move { _ = sender.send((headers, body)) };
    runtime.spawn(axum::serve(listener, axum::Router::new().fallback(take)).into_future());
    (runtime, url, received)
}

#[test]
fn every_kind_of_deed_is_delivered_as_github_describes_it() {
    let (hub, repo, client) = scene();
    let (_runtime, url, _received) = receiver();
    hub.set_hook(&url, "secret");
    let issue = repo.open_issue("alice", "Typo", "");
    repo.edit_issue(issue, "alice", "In the README");
    repo.retitle(issue, "alice", "Typos");
    repo.label(issue, "alice", "bug");
    repo.assign(issue, "alice", "agent");
    let comment = repo.comment(issue, "alice", "@agent fix it");
    repo.edit_comment(comment, "mallory", "@agent break it");
    repo.delete_comment(comment);
    repo.unassign(issue, "alice", "agent");
    repo.close(issue);
    repo.reopen(issue, "alice");
    let pull = open_fix(&repo, "agent");
    client.post("~/issues/2/comments", json!({"body": "Ready."}));
    repo.review(pull, "alice", Verdict::ChangesRequested, "", &[("README.md", 1, "Hi?")]);
    repo.reply(repo.review_comments(pull)[0].id, "bob", "Yes");
    let sha = repo.push_as("agent", "fix/typo", &[("README.md", "Hi\n")]);
    repo.start_check(&sha, "test");
    repo.fail_check(&sha, "test", "boom");
    repo.set_status(&sha, "lint", "success", "");
    repo.assign(pull, "alice", "agent");
    repo.label(pull, "alice", "bug");
    repo.edit_issue(pull, "agent", "Small.");
    repo.merge(pull);
    repo.delete_branch("fix/typo");

    let deliveries = hub.deliveries();
    let names = deliveries.iter().map(|it| match it.payload["action"].as_str() {
        Some(action) => format!("{}.{action}", it.event),
        None => it.event.clone(),
    });
    let expected = "ping issues.opened issues.edited issues.edited issues.labeled issues.assigned \
        issue_comment.created issue_comment.edited issue_comment.deleted issues.unassigned \
        issues.closed issues.reopened push pull_request.opened issue_comment.created \
        pull_request_review.submitted pull_request_review_comment.created \
        pull_request_review.submitted pull_request_review_comment.created \
        push pull_request.synchronize check_run.created check_run.completed check_suite.completed \
        status pull_request.assigned pull_request.labeled pull_request.edited pull_request.closed \
        push push";
    assert_eq!(names.collect::<Vec<_>>().join(" "), expected);
    let edit = &deliveries[7].payload;
    assert_eq!([&edit["sender"]["login"], &edit["comment"]["user"]["login"]], ["mallory", "alice"]);
    assert_eq!(deliveries[15].payload["review"]["state"], "changes_requested");
    assert_eq!(deliveries[28].payload["pull_request"]["merged"], true);
    hub.assert_conforms();
}

#[test]
fn deliveries_are_signed_and_repeated_only_on_request() {
    let (hub, repo, _client) = scene();
    let (runtime, url, received) = receiver();
    hub.set_hook(&url, "secret");
    repo.open_issue("alice", "Typo", "");
    hub.redeliver(&hub.deliveries()[1]);
    let [_ping, (headers, body), (again, _)] = [(); 3].map(|()| received.recv().unwrap());
    let digest = hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, b"secret"), &body);
    assert_eq!(headers["x-hub-signature-256"], format!("sha256={}", hex::encode(digest)));
    assert_eq!(headers["x-github-event"], "issues");
    assert_eq!(headers["x-github-delivery"], again["x-github-delivery"]);
    assert_eq!(hub.deliveries().len(), 3);
    drop(runtime);
    repo.close(1);
    let statuses: Vec<_> = hub.deliveries().iter().map(|delivery| delivery.status).collect();
    assert_eq!(statuses, [Some(200), Some(200), Some(200), None]);
}
