//! Which failures are retried, and what is said of them.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc;
use std::time::Duration;

use serde_json::Value;

use super::*;

fn at_once(status: u16, error: Value) -> Say {
    Say::error(status, json!({"error": error})).header("retry-after-ms", "0")
}

#[tokio::test]
async fn errors_are_sorted_by_who_can_mend_them() {
    let cases = json!([
        [400, {"message": "This model's maximum context length is 1048576 tokens."}, "Overflow", 1],
        [400, {"code": "context_length_exceeded"}, "Overflow", 1],
        [400, {"message": "prompt is too long: 210000 tokens > 200000 maximum"}, "Overflow", 1],
        [400, {"type": "exceed_context_size_error"}, "Overflow", 1],
        [500, {"message": "Context size has been exceeded."}, "Overflow", 1],
        [400, {"message": "The input token count (9) exceeds the maximum number of tokens allowed (8)"}, "Overflow", 1],
        [400, {"message": "This model's maximum prompt length is 131072"}, "Overflow", 1],
        [400, {"message": "Range of input length should be [1, 129024]"}, "Overflow", 1],
        [400, {"message": "Your request exceeded model token limit: 262144"}, "Overflow", 1],
        [400, {"message": "Please reduce the length of the messages or completion."}, "Overflow", 1],
        [429, {"message": "Request too large for m on tokens per min (TPM): Limit 30000"}, "Overflow", 1],
        [413, {}, "Overflow", 1],
        [403, {}, "Account.*`model.key`", 1],
        [403, {"message": "m requires moderation. Your input was flagged for violence"}, "Refused", 1],
        [400, {"message": "max_tokens is too large: 32000."}, "Account.*max_output_tokens", 1],
        [400, {"message": "Range of max_tokens should be [1, 8192]"}, "Account.*max_output_tokens", 1],
        [400, {"message": "max_tokens: 32000 > 8192, which is the maximum allowed number of output tokens"}, "Account.*max_output_tokens", 1],
        [401, {}, "Account.*`model.key`", 1],
        [402, {"message": "Insufficient Balance"}, "Account.*top up", 1],
        [429, {"type": "insufficient_quota"}, "Account.*top up", 1],
        [429, {"details": {"error_code": "enforced_spend_limit_reached"}}, "Account.*top up", 1],
        [400, {"message": "You have reached your specified API usage limits."}, "Account.*top up", 1],
        [400, {"message": "Model Not Exist"}, "Account.*`model.name`", 1],
        [404, {"type": "not_found_error", "message": "model: nope"}, "Account.*`model.name`", 1],
        [404, {}, "Account.*`model.base_url`", 1],
        [400, {"message": "Unsupported parameter. Use 'max_completion_tokens' instead."}, "Account.*max_tokens_field", 1],
        [400, {"message": "Function tools with reasoning_effort are not supported"}, "Account.*`model.reasoning`", 1],
        [400, {"message": "\"thinking.type.disabled\" is not supported for this model."}, "Account.*`model.reasoning`", 1],
        [400, {"message": "To turn thinking off on this model, send \"thinking\": {\"type\": \"between_tools\"}"}, "Account.*`model.reasoning`", 1],
        [400, {"message": "adaptive thinking is not supported on this model"}, "Account.*`model.reasoning`", 1],
        [400, {"message": "This model does not support the effort parameter."}, "Account.*`model.reasoning`", 1],
        [400, {"message": "Invalid `signature` in `thinking` block"}, "Refused", 1],
        [422, {"message": "Bad schema."}, "Refused.*Bad schema.", 1],
        [200, {"code": 400, "message": "Bad schema."}, "Refused", 1],
        [408, {}, "Outage.*is_busy: false", 4],
        [500, {}, "Outage.*is_busy: false", 4],
        [429, {"message": "Slow down."}, "Outage.*HTTP 429: Slow down..*is_busy: true", 4],
        [503, {}, "Outage.*is_busy: true", 4],
        [529, {"type": "overloaded_error"}, "Outage.*is_busy: true", 4],
        [200, {"code": "rate_limit_exceeded"}, "Outage.*is_busy: true", 4],
        [200, {"code": "rate_limit_exceeded", "message": "Request too large for m"}, "Overflow", 1],
    ]);
    for (status, body, expected, tries) in
        serde_json::from_value::<Vec<(u16, Value, String, usize)>>(cases).unwrap()
    {
        let (result, requests) = outcome(Api::Openai, vec![at_once(status, body.clone()); 5]).await;
        let error = format!("{:?}", result.unwrap_err());
        assert!(expected.split(".*").all(|part| error.contains(part)), "{status} {body}: {error}");
        assert_eq!(requests, tries, "{status} {body}");
    }
}

#[tokio::test]
async fn the_server_says_whether_and_when_to_retry() {
    let (result, requests) =
        outcome(Api::Anthropic, [at_once(500, json!({})).header("x-should-retry", "false")]).await;
    assert!(matches!((result, requests), (Err(ModelError::Outage { .. }), 1)));
    let (result, requests) =
        outcome(Api::Anthropic, [at_once(400, json!({})).header("x-should-retry", "true")]).await;
    assert!(matches!((result, requests), (Ok(_), 2)));

    let hour = Say::error(429, "").header("retry-after", "3600");
    let (result, requests) = outcome(Api::Openai, [hour.clone()]).await;
    assert!(result.unwrap_err().to_string().contains("asks to wait 3600 s") && requests == 1);

    let server = server([hour.header("retry-after-ms", "600")]);
    step(&model(&server, Api::Openai), &mut transcript([told("Hi.")])).await;
    let requests = server.requests();
    assert!(requests[1].arrived - requests[0].arrived >= Duration::from_millis(600));
    assert_eq!(text(&requests[0]), text(&requests[1]));
}

#[tokio::test]
async fn a_failed_stream_is_asked_for_again_and_leaves_no_trace() {
    let gave_up =
        |reason: &str| json!({"choices": [{"delta": {"content": "Ha"}, "finish_reason": reason}]});
    let overloaded =
        json!({"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}});
    let others = [
        (Api::Deepseek, Say::events([gave_up("insufficient_system_resource")])),
        (Api::Deepseek, Say::events([gave_up("aborted")])),
        (Api::Openai, Say::events([gave_up("abort")])),
        (Api::Anthropic, Say::events([overloaded])),
        (Api::Openai, Say::events(["{\"choi"])),
    ];
    for (api, say) in APIS.map(|api| (api, ls().broken_stream())).into_iter().chain(others) {
        let (result, requests) = outcome(api, [say]).await;
        let (answer, _) = result.unwrap();
        assert_eq!((&*answer.text, answer.calls.len(), requests), ("Done.", 0, 2));
    }
}

#[tokio::test]
async fn a_silent_server_is_asked_again() {
    let (_release, held) = mpsc::channel::<()>();
    let (held, first) = (Mutex::new(held), AtomicBool::new(true));
    let server = ModelServer::start(move |_| {
        if first.swap(false, Ordering::SeqCst) {
            _ = held.lock().unwrap().recv();
        }
        Say::text("Awake.")
    });
    let model = model_with(&server, Api::Openai, json!({"idle_seconds": 1}));
    assert_eq!(step(&model, &mut transcript([told("Hi.")])).await.text, "Awake.");
}

#[tokio::test]
async fn a_server_that_hangs_up_is_an_outage_that_names_it() {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap().to_string();
    tokio::spawn(async move { while listener.accept().await.is_ok() {} });
    let settings = overrides(json!({"base_url": format!("http://{address}")})).resolve().unwrap();
    let result = Model::new(settings, None).unwrap().ask(&mut transcript([told("Hi.")])).await;
    assert!(
        matches!(&result, Err(ModelError::Outage { cause, .. }) if cause.starts_with(&address)),
        "{result:?}"
    );
}

#[tokio::test]
async fn filters_and_refusals_are_not_retried() {
    for (api, event) in [
        (Api::Deepseek, json!({"choices": [{"finish_reason": "content_filter"}]})),
        (Api::Openai, json!({"choices": [{"delta": {"refusal": "No."}, "finish_reason": "stop"}]})),
        (Api::Anthropic, json!({"type": "message_delta", "delta": {"stop_reason": "refusal"}})),
    ] {
        assert!(matches!(
            outcome(api, [Say::events([event])]).await,
            (Err(ModelError::Refused(_)), 1)
        ));
    }
}

#[tokio::test]
async fn a_refusal_says_why() {
    let details = json!({"category": "cyber", "explanation": "An exploit."});
    let delta = json!({"stop_reason": "refusal", "stop_details": details});
    let say = Say::events([json!({"type": "message_delta", "delta": delta})]);
    let error = outcome(Api::Anthropic, [say]).await.0.unwrap_err().to_string();
    assert!(error.ends_with("declined to answer: cyber: An exploit."), "{error}");
}

#[tokio::test]
async fn an_error_is_short_plain_and_never_holds_the_key() {
    for say in [
        at_once(401, json!({"message": format!("Incorrect key: {KEY}")})),
        Say::error(400, format!("{}\u{1b}[2J\n{KEY}{}", "x".repeat(575), "x".repeat(1 << 20))),
        Say::events([json!({"error": {"type": "invalid_request_error", "message": KEY}})]),
    ] {
        let error = outcome(Api::Openai, [say]).await.0.unwrap_err().to_string();
        assert!(error.contains("[key]") && !error.contains("sk-"), "{error}");
        assert!(error.len() < 800 && !error.contains(char::is_control), "{error}");
    }
    let settings = ModelOverrides::default().resolve().unwrap();
    assert!(Model::new(settings.clone(), Some("sk-one\r\n".into())).is_ok());
    let error = Model::new(settings, Some("sk-one\nsk-two".into())).err().unwrap().to_string();
    assert!(error.contains("$DEEPSEEK_API_KEY") && !error.contains("sk-"), "{error}");
}

#[tokio::test]
async fn a_redirect_or_a_web_page_means_a_wrong_address() {
    let elsewhere = server([]);
    let redirect =
        Say::error(307, "").header("location", &format!("{}/v1/messages", elsewhere.url()));
    for say in [redirect, Say::error(200, "<html>").header("content-type", "text/html")] {
        let (result, _) = outcome(Api::Anthropic, [say]).await;
        assert!(
            matches!(&result, Err(ModelError::Account(why)) if why.contains("`model.base_url`")),
            "{result:?}"
        );
    }
    assert!(elsewhere.requests().is_empty());
}
