//! The bytes that each api is sent.

use std::process::Command;

use serde_json::Value;

use super::*;

async fn second_request(api: Api) -> Request {
    let server = server([ls().reasoning("Look first.")]);
    let (model, mut transcript) =
        (model_with(&server, api, json!({"name": "m"})), transcript([told("Hi.")]));
    step(&model, &mut transcript).await;
    transcript.push(told("And?"));
    step(&model, &mut transcript).await;
    server.requests().remove(1)
}

#[tokio::test]
async fn chat_completions_byte_for_byte() {
    for api in [Api::Deepseek, Api::Openai] {
        let request = second_request(api).await;
        let expected = concat!(
            r#"{"model":"m","stream":true,"stream_options":{"include_usage":true},"max_tokens":32000,"#,
            r#""tools":[{"type":"function","function":{"name":"bash","description":"Runs it.","parameters":{"type":"object"}}}],"#,
            r#""messages":[{"role":"system","content":"Be brief."},{"role":"user","content":"Hi."},"#,
            r#"{"role":"assistant","content":"","reasoning_content":"Look first.","tool_calls":"#,
            r#"[{"id":"ID","type":"function","function":{"name":"bash","arguments":"{\"command\":\"ls\"}"}}]},"#,
            r#"{"role":"tool","tool_call_id":"ID","content":"ok"},{"role":"user","content":"And?"}]}"#,
        );
        assert_eq!(text(&request), expected.replace("ID", &request.calls()[0].id));
        assert_eq!(request.header("authorization").unwrap(), format!("Bearer {KEY}"));
    }
}

#[tokio::test]
async fn anthropic_byte_for_byte() {
    let request = second_request(Api::Anthropic).await;
    let expected = concat!(
        r#"{"model":"m","stream":true,"max_tokens":32000,"cache_control":{"type":"ephemeral"},"#,
        r#""tools":[{"name":"bash","description":"Runs it.","input_schema":{"type":"object"}}],"#,
        r#""system":[{"type":"text","text":"Be brief.","cache_control":{"type":"ephemeral"}}],"#,
        r#""messages":[{"role":"user","content":[{"type":"text","text":"Hi."}]},"#,
        r#"{"role":"assistant","content":[{"type":"thinking","thinking":"Look first.","signature":"SIGNED"},"#,
        r#"{"type":"tool_use","id":"ID","name":"bash","input":{"command":"ls"}}]},"#,
        r#"{"role":"user","content":[{"type":"tool_result","tool_use_id":"ID","content":"ok"},{"type":"text","text":"And?"}]}]}"#,
    );
    // The server has verified the signature.
    let signature = request.json()["messages"][1]["content"][0]["signature"].as_str().unwrap();
    assert_eq!(
        text(&request),
        expected.replace("ID", &request.calls()[0].id).replace("SIGNED", signature)
    );
    assert_eq!(request.header("x-api-key"), Some(KEY));
    assert_eq!(request.header("anthropic-version"), Some("2023-06-01"));
    assert_eq!(request.header("authorization"), None);
}

#[tokio::test]
async fn settings_take_each_apis_form() {
    let cases = json!([
        ["deepseek", {"reasoning": "off"}, {"thinking": {"type": "disabled"}, "reasoning_effort": null}],
        ["deepseek", {"reasoning": "medium"}, {"thinking": {"type": "enabled"}, "reasoning_effort": "high"}],
        ["deepseek", {"reasoning": "max"}, {"reasoning_effort": "max"}],
        ["deepseek", {"reasoning": "off", "tool_choice": "required"}, {"tool_choice": "required"}],
        ["openai", {"reasoning": "off"}, {"thinking": null, "reasoning_effort": "none"}],
        ["openai", {"temperature": 0.0, "tool_choice": "required"}, {"temperature": 0.0, "tool_choice": "required"}],
        ["openai", {"max_tokens_field": "max_completion_tokens", "max_output_tokens": 9}, {"max_tokens": null, "max_completion_tokens": 9}],
        ["anthropic", {"reasoning": "off", "temperature": 0.5}, {"thinking": {"type": "disabled"}, "temperature": 0.5}],
        ["anthropic", {"reasoning": "low", "temperature": 0.5}, {"thinking": {"type": "adaptive"}, "output_config": {"effort": "low"}, "temperature": null}],
        ["anthropic", {"tool_choice": "required"}, {"tool_choice": {"type": "any"}}],
    ]);
    for (api, table, fields) in serde_json::from_value::<Vec<(Api, Value, Value)>>(cases).unwrap() {
        let request = request_for(api, table.clone(), transcript([told("Hi.")])).await;
        for (field, value) in fields.as_object().unwrap() {
            assert_eq!(&request.json()[field], value, "{field} for {api:?} with {table}");
        }
    }
}

#[tokio::test]
async fn without_tools_none_is_required() {
    for api in APIS {
        let transcript = Transcript::new("Sum up.".into(), vec![], vec![told("Hi.")]);
        let table = json!({"reasoning": "off", "tool_choice": "required"});
        let request = request_for(api, table, transcript).await;
        assert!(!text(&request).contains("tool"), "{}", text(&request));
    }
}

#[tokio::test]
async fn deepseek_alone_gets_reasoning_content_for_a_turn_without_any() {
    for api in APIS {
        let request = request_for(
            api,
            json!({}),
            transcript([told("Hi."), called(&["a"]), returned("a", "")]),
        )
        .await;
        assert_eq!(
            text(&request).contains(r#""content":"","reasoning_content":"""#),
            api == Api::Deepseek
        );
    }
}

#[tokio::test]
async fn images_go_where_each_api_takes_them() {
    let entries = || {
        let shot = Entry::Returned {
            call: "a".into(),
            text: "shot.png".into(),
            image: image(),
            failed: false,
        };
        transcript([told("Hi."), called(&["a", "b"]), shot, returned("b", "ok")])
    };
    for api in APIS {
        let request = request_for(api, json!({"images": true}), entries()).await;
        let messages = &request.json()["messages"];
        if api == Api::Anthropic {
            let source = json!({"type": "base64", "media_type": "image/png", "data": "AAAA"});
            assert_eq!(
                messages[2]["content"][0]["content"][1],
                json!({"type": "image", "source": source})
            );
        } else {
            assert_eq!([3, 4, 5].map(|n| &messages[n]["role"]), ["tool", "tool", "user"]);
            assert_eq!(messages[5]["content"][1]["image_url"]["url"], "data:image/png;base64,AAAA");
        }
        let request = request_for(api, json!({"images": false}), entries()).await;
        assert!(!text(&request).contains("AAAA"));
        assert_eq!(
            request.results()[0],
            "shot.png\n(an image is left out: this model does not take images)"
        );
    }
}

#[tokio::test]
async fn each_request_extends_the_last_on_one_connection() {
    for api in APIS {
        let server =
            ModelServer::start(|request| ls().reasoning(format!("Step {}.", request.step())));
        let (model, mut transcript) = (model(&server, api), transcript([told("Hi.")]));
        for _ in 0..10 {
            step(&model, &mut transcript).await;
            transcript.push(told("More."));
        }
        for pair in server.requests().windows(2) {
            assert!(text(&pair[1]).starts_with(text(&pair[0]).strip_suffix("]}").unwrap()));
            assert_eq!(pair[0].peer, pair[1].peer);
        }
    }
}

/// Runs itself again with a proxy in the environment.
#[tokio::test]
async fn only_loopback_bypasses_the_proxy() {
    if std::env::var_os("BEHIND_PROXY").is_some() {
        let direct = server([Say::text("Direct.")]);
        for (table, expected) in
            [(json!({}), "Direct."), (json!({"base_url": "http://model.invalid"}), "Proxied.")]
        {
            let model = model_with(&direct, Api::Deepseek, table);
            assert_eq!(step(&model, &mut transcript([told("Hi.")])).await.text, expected);
        }
        return;
    }
    let proxy = ModelServer::start(|_| Say::text("Proxied."));
    let mut again = Command::new(std::env::current_exe().unwrap());
    again
        .arg("only_loopback_bypasses_the_proxy")
        .env_clear()
        .env("BEHIND_PROXY", "1")
        .env("HTTP_PROXY", proxy.url());
    let output = again.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stdout));
    assert_eq!(proxy.requests().len(), 1);
}
