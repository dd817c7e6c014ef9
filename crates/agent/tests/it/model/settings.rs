//! Resolving the `[model]` tables.

use agent::MaxTokensField;
use domain::Secret;

use super::*;

#[test]
fn the_usual_key_goes_only_to_the_usual_address() {
    for api in APIS {
        let key = |table| overrides(table).resolve().unwrap().key;
        let usual = Some(Secret::Env(api.key_variable().into()));
        assert_eq!(key(json!({"api": api})), usual);
        assert_eq!(
            key(json!({"api": api, "base_url": format!("{}/", api.default_base_url())})),
            usual
        );
        assert_eq!(key(json!({"api": api, "base_url": "https://example.com"})), None);
    }
}

#[test]
fn only_openai_itself_gets_max_completion_tokens() {
    let field = |table| overrides(table).resolve().unwrap().max_tokens_field;
    assert_eq!(field(json!({"api": "openai"})), MaxTokensField::MaxCompletionTokens);
    assert_eq!(
        field(json!({"api": "openai", "base_url": "https://example.com"})),
        MaxTokensField::MaxTokens
    );
    assert_eq!(field(json!({})), MaxTokensField::MaxTokens);
}

#[test]
fn another_provider_inherits_no_key_name_or_address() {
    let base = json!({"name": "mine", "base_url": "https://example.com", "key": {"env": "MINE"}, "temperature": 0.5});
    let over = |table| overrides(table).or(overrides(base.clone())).resolve().unwrap();

    assert_eq!(
        over(json!({"api": "deepseek", "base_url": "https://example.com/"})),
        over(json!({}))
    );
    assert_eq!(over(json!({"name": "small"})).key, Some(Secret::Env("MINE".into())));
    let moved = over(json!({"base_url": "https://example.org"}));
    assert_eq!((moved.key, &*moved.name), (None, "deepseek-flash"));
    let alone = overrides(json!({"api": "anthropic", "temperature": 0.5})).resolve().unwrap();
    assert_eq!(over(json!({"api": "anthropic"})), alone);
}

#[test]
fn a_bad_value_is_named() {
    for (table, setting) in [
        (json!({"base_url": "localhost:8080"}), "base_url"),
        (json!({"base_url": "https://me:hunter2@example.com"}), "base_url"),
        (json!({"name": " "}), "name"),
        (json!({"context_tokens": 0}), "context_tokens"),
        (json!({"context_tokens": 8192, "max_output_tokens": 8192}), "max_output_tokens"),
        (json!({"temperature": -1}), "temperature"),
        (json!({"idle_seconds": 0}), "idle_seconds"),
        (json!({"prices": {"input": -1, "cached": 0, "output": 0}}), "prices"),
        (json!({"tool_choice": "required"}), "tool_choice"),
        (json!({"reasoning": "low", "tool_choice": "required"}), "tool_choice"),
        (
            json!({"api": "anthropic", "reasoning": "high", "tool_choice": "required"}),
            "tool_choice",
        ),
    ] {
        let error = overrides(table).resolve().unwrap_err();
        assert!(error.starts_with(setting) && !error.contains("hunter2"), "{error}");
    }
}
