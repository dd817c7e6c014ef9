//! Reading what servers answer.

use std::collections::HashSet;
use std::time::Duration;

use serde_json::Value;

use super::*;

fn deltas(deltas: impl IntoIterator<Item = Value>) -> Say {
    let chunks = deltas.into_iter().map(|delta| json!({"choices": [{"delta": delta}]}).to_string());
    Say::events(chunks.chain(["[DONE]".into()]))
}

#[tokio::test]
async fn pieces_are_joined_and_usage_means_the_same_everywhere() {
    let arguments = json!({"command": "echo '保存ボタンのラベル' \"quoted\"\n".repeat(9)});
    for api in APIS {
        let say =
            Say::text("Zwei Schritte, größer als ein Stück.").and_call("bash", arguments.clone());
        let say = say.and_call("read", json!({})).usage(900, 700, 40);
        let (answer, usage) = outcome(api, [say]).await.0.unwrap();
        assert_eq!(answer.text, "Zwei Schritte, größer als ein Stück.");
        let calls: Vec<_> =
            answer.calls.iter().map(|call| (&*call.name, &*call.arguments)).collect();
        assert_eq!(calls, [("bash", &*arguments.to_string()), ("read", "{}")]);
        assert!(!answer.cut);
        assert_eq!(usage, Usage { input: 900, cached: 700, output: 40 });
    }
}

#[tokio::test]
async fn calls_with_sloppy_ids_and_indexes_are_told_apart() {
    let piece = |[index, id, name, arguments]: [Value; 4]| json!({"tool_calls": [{"index": index, "id": id, "function": {"name": name, "arguments": arguments}}]});
    let pieces = json!([
        [0, "same", "a", "{\"n\""],
        [1, "same", "b", ""],
        [0, "", null, ":1}"],
        [0, "functions.c:0", "c", {"n": 3}],
        [null, null, "d", "{\"n\""],
        [null, null, null, ":4}"],
        [null, null, "e", "{}"],
    ]);
    let pieces = serde_json::from_value::<Vec<[Value; 4]>>(pieces).unwrap();
    let say = deltas(pieces.into_iter().map(piece));
    let server = server([say.clone(), say]);
    let (openai, mut transcript) = (model(&server, Api::Openai), transcript([told("Hi.")]));
    let (first, second) =
        (step(&openai, &mut transcript).await, step(&openai, &mut transcript).await);
    let calls: Vec<_> =
        first.calls.iter().map(|call| format!("{}{}", call.name, call.arguments)).collect();
    assert_eq!(calls, [r#"a{"n":1}"#, "b{}", r#"c{"n":3}"#, r#"d{"n":4}"#, "e{}"]);
    assert_eq!(first.calls[0].id, "same");
    assert_eq!(
        first.calls.iter().chain(&second.calls).map(|call| &call.id).collect::<HashSet<_>>().len(),
        10
    );
    step(&model(&server, Api::Anthropic), &mut transcript).await;
}

#[tokio::test]
async fn a_server_that_neither_streams_nor_counts_still_works() {
    let call = json!({"id": "a", "function": {"name": "bash", "arguments": "{\"n\":1}"}});
    let chat = json!({"choices": [{"message": {"content": "Hello.", "tool_calls": [call]}}]});
    let call = json!({"type": "tool_use", "id": "a", "name": "bash", "input": {"n": 1}});
    let anthropic =
        json!({"content": [{"type": "text", "text": "Hello."}, call], "stop_reason": "tool_use"});
    for (api, body) in [(Api::Deepseek, chat), (Api::Anthropic, anthropic)] {
        let (answer, usage) =
            outcome(api, [Say::error(200, format!("\n\n{body}"))]).await.0.unwrap();
        assert_eq!(answer.text, "Hello.");
        assert_eq!(
            answer.calls,
            [Call { id: "a".into(), name: "bash".into(), arguments: r#"{"n":1}"#.into() }]
        );
        assert_eq!(usage, Usage { input: 14, cached: 0, output: 6 });
    }
}

#[tokio::test]
async fn text_that_comes_in_typed_parts_is_read() {
    let thinking = json!({"type": "thinking", "thinking": [{"type": "text", "text": "Hm."}]});
    let parts = json!([thinking, {"type": "text", "text": "Ye"}]);
    let say = deltas([json!({"content": parts}), json!({"content": "s."})]);
    assert_eq!(outcome(Api::Openai, [say]).await.0.unwrap().0.text, "Yes.");
}

#[tokio::test]
async fn reasoning_goes_back_under_the_name_it_came_with() {
    let server = server([deltas([json!({"reasoning": "Hm."}), json!({"content": "Yes."})])]);
    let (model, mut transcript) = (model(&server, Api::Openai), transcript([told("Hi.")]));
    step(&model, &mut transcript).await;
    step(&model, &mut transcript).await;
    let replayed = json!({"role": "assistant", "content": "Yes.", "reasoning": "Hm."});
    assert_eq!(server.requests()[1].json()["messages"][2], replayed);
}

#[tokio::test]
async fn gemini_gets_its_signature_back_and_a_stand_in_where_there_is_none() {
    let signed = |signature: &str| json!({"google": {"thought_signature": signature}});
    let call = json!({"id": "b", "function": {"name": "bash", "arguments": "{}"}, "extra_content": signed("sig")});
    let server = server([deltas([json!({"tool_calls": [call]})])]);
    let model = model_with(&server, Api::Openai, json!({"name": "gemini-3-pro"}));
    let mut first = transcript([told("Hi."), called(&["a"]), returned("a", "ok")]);
    step(&model, &mut first).await;
    let stored: Vec<Entry> =
        serde_json::from_str(&serde_json::to_string(first.entries()).unwrap()).unwrap();
    step(&model, &mut transcript(stored)).await;
    let request = server.requests().remove(1);
    assert_eq!(
        [2, 4].map(|n| request.json()["messages"][n]["tool_calls"][0]["extra_content"].clone()),
        [signed("skip_thought_signature_validator"), signed("sig")]
    );
}

#[tokio::test]
async fn anthropic_blocks_go_back_in_their_order_even_from_storage() {
    let blocks = json!([
        {"type": "redacted_thinking", "data": "one"},
        {"type": "text", "text": "Größe?"},
        {"type": "tool_use", "id": "a", "name": "bash", "input": {"z": 1, "a": 2}},
        {"type": "redacted_thinking", "data": "two"},
        {"type": "text", "text": "And then."},
        {"type": "tool_use", "id": "b", "name": "bash", "input": {}},
    ]);
    let starts = (0..6)
        .map(|n| json!({"type": "content_block_start", "index": n, "content_block": blocks[n]}));
    let end = [
        json!({"type": "message_delta", "delta": {"stop_reason": "tool_use"}}),
        json!({"type": "message_stop"}),
    ];
    let server = server([Say::events(starts.chain(end))]);
    let (model, mut first) = (model(&server, Api::Anthropic), transcript([told("Hi.")]));
    step(&model, &mut first).await;
    let stored: Vec<Entry> =
        serde_json::from_str(&serde_json::to_string(first.entries()).unwrap()).unwrap();
    step(&model, &mut transcript(stored)).await;
    assert!(text(&server.requests()[1]).contains(&blocks.to_string()));
}

#[tokio::test]
async fn keep_alive_comments_hold_off_the_idle_limit() {
    let server = server([Say::text("At last.").queued(Duration::from_millis(2500))]);
    let model = model_with(&server, Api::Deepseek, json!({"idle_seconds": 2}));
    assert_eq!(step(&model, &mut transcript([told("Hi.")])).await.text, "At last.");
}

#[tokio::test]
async fn an_answer_has_a_size_limit() {
    let huge = "x".repeat(9 << 20);
    let endless = Say::events(vec![
        format!(
            r#"{{"choices":[{{"delta":{{"content":"{}"}}}}]}}"#,
            &huge[..1 << 20]
        );
        9
    ]);
    for say in [endless, Say::events([&huge]), Say::error(200, &huge)] {
        let (result, requests) = outcome(Api::Openai, [say]).await;
        assert_eq!(
            (result, requests),
            (Err(ModelError::Refused("the answer is over 8 MiB".into())), 1)
        );
    }
}
