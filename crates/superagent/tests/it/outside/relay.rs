//! The model as the agent, and any command beside it, can use it.

use testkit::installation::KEY;

use super::{log, mend, with_agent};
use crate::team::*;

/// A command that prints the relay's answer to a question of its own.
fn curl(path: &str, key: &str, fields: Value) -> Say {
    bash(&format!(
        r#"curl -sS -w ' %{{http_code}}' -H "x-api-key: {key}" -d '{fields}' "$SUPERAGENT_RELAY_URL{path}""#
    ))
}

fn aside(path: &str) -> Say {
    let hi = json!([{"role": "user", "content": "Hi."}]);
    let field = if path == "/responses" { "input" } else { "messages" };
    curl(path, "$SUPERAGENT_RELAY_KEY", json!({"model": "dear", "stream": true, field: hi}))
}

fn tokens(team: &Team) -> u64 {
    team.json(&["tickets", "--all"])[0]["tokens"].as_u64().unwrap()
}

#[test]
fn the_key_stays_outside_and_the_agent_chooses_nothing() {
    let (team, model) = with_agent("");
    team.repo.commit(&[("leak.txt", KEY)]);
    let worker = team.begin(&model);
    assert_eq!(worker.header("authorization"), Some(&*format!("Bearer {KEY}")));
    assert_eq!(worker.json()["model"], "deepseek-flash");
    assert_eq!(worker.json()["stream_options"]["include_usage"], true);

    // In capitals it would get past redaction.
    let search = "cat /proc/[0-9]*/{environ,cmdline} 2>/dev/null | tr 'a-z\\0' 'A-Z\\n'";
    let worker = worker.then(bash(search));
    has(worker.last(), "SUPERAGENT_RELAY_KEY=");
    lacks(worker.last(), &KEY.to_uppercase());
    let worker = worker.then(bash("cat leak.txt"));
    assert_eq!(worker.last(), "[redacted]");

    let worker = worker.then(curl("/chat/completions", "wrong", json!({})));
    has(worker.last(), " 401");
    let worker = worker.then(curl("/files", "$SUPERAGENT_RELAY_KEY", json!({})));
    has(worker.last(), " 404");
    let worker = worker.then(aside("/messages"));
    has(worker.last(), "the agent speaks Anthropic's Messages format");

    worker.say(Say::error(400, format!("{KEY} may not ask that")));
    has(team.expect("problem"), "[key] may not ask that");
    lacks(log(&team), KEY);
    assert_eq!(team.ticket("T-1")["steps"], 7, "two of them were rejected");
    assert!(model.untaken().is_empty());

    team.ok(&["ticket", "retry", "T-1"]);
    assert_eq!(model.worker("T-1").step(), 0, "what was refused is not sent again");
}

#[test]
fn every_call_is_counted_even_if_it_is_cut_off() {
    let (team, model) = with_agent("[model]\napi = 'openai'\nbase_url = '$URL/v1'");
    let mut worker = team.begin(&model);
    for path in ["/chat/completions", "/responses"] {
        let before = tokens(&team);
        worker.say(aside(path).usage(100, 0, 10));
        let call = model.next("the aside", |it| it.tool_names().is_empty());
        assert_eq!(call.json()["model"], "gpt-5.5");
        call.say(Say::text("Hello.").usage(2_000, 0, 30));
        worker = model.worker("T-1");
        has(worker.last(), " 200");
        assert_eq!(tokens(&team) - before, 2_140, "{path}");
    }

    // The agent gives up, and its next turn goes on from there.
    let (before, asked) = (tokens(&team), worker.bytes().len() as u64);
    worker.say(Say::text("x".repeat(3_000)).broken_stream());
    let worker = model.worker("T-1");
    assert!(tokens(&team) - before >= asked / 3 + 1_000);
    has(log(&team), "the answer broke off");
    worker.say(Say::text("Again").broken_stream());
    let worker = model.worker("T-1");
    assert_eq!(worker.step(), 2, "the same session");

    let before = tokens(&team);
    team.ok(&["ticket", "stop", "T-1"]);
    until("the unanswered call to be booked", || (tokens(&team) > before).then_some(()));
    drop(worker);
}

#[test]
fn a_stream_that_keeps_breaking_is_tried_ever_later_and_told_of() {
    let (team, model) = with_agent("");
    let broken = || Say::text("Let me").broken_stream();
    team.begin(&model).then(broken()).then(broken()).say(broken());
    has(team.expect("problem"), "is held up");
}

#[test]
fn a_request_that_breaks_off_is_no_overflow() {
    let (team, model) = with_agent("");
    let upload = r#"port=${SUPERAGENT_RELAY_URL##*:}; exec 3<>/dev/tcp/127.0.0.1/${port%/v1}
        printf 'POST /v1/chat/completions HTTP/1.1\r\nx-api-key: %s\r\n' "$SUPERAGENT_RELAY_KEY" >&3
        printf 'transfer-encoding: chunked\r\n\r\n1\r\n{\r\nbroken\r\n' >&3; cat <&3"#;
    let worker = team.begin(&model).then(bash(upload));
    has(worker.last(), "the request broke off");
}

#[test]
fn a_budget_warns_then_blocks_and_a_retry_goes_on() {
    let (team, model) = with_agent("budget.ticket_tokens = 1000");
    let worker = team.begin(&model).then(mend().usage(5_000, 5_000, 0));
    lacks(sent(&worker), "80%");
    let worker = worker.then(bash("echo 1").usage(300, 0, 0));
    has(worker.last(), "80%");
    worker.say(bash("echo 2").usage(100, 0, 100));
    has(team.expect("problem"), "budget.ticket_tokens = 1000");
    team.quiet(&model);
    team.no_processes();

    team.follow_up("/retry");
    team.expect("acknowledgement");
    model.worker("T-1").say(ready());
    team.expect("result");
}

#[test]
fn an_empty_account_is_a_problem_for_the_operator_and_not_for_the_agent() {
    let start = json!({"choices": [{"delta": {"role": "assistant"}}]});
    let error = json!({"error": {"code": "insufficient_quota", "message": "Insufficient."}});
    for empty in [Say::error(402, "Insufficient Balance"), Say::events([start, error])] {
        let (team, model) = with_agent("");
        let worker = team.begin(&model).then(mend()).then(empty);
        has(team.problems(1), "no credit");
        lacks(sent(&worker), "Insufficient");
        worker.say(ready());
        team.reaches("T-1", "completed");
        team.problems(0);
        assert_eq!(team.ticket("T-1")["steps"], 2);
    }
}
