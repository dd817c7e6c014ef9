//! A request that another program wrote, cut down to what a Worker of our own could ask.

use bytes::Bytes;
use domain::Credentials;
use serde_json::{Value, json};

use super::settings::{Api, ModelSettings};
use super::wire::{items, string, wire};

/// Parsed JSON takes some hundred bytes for each value. No context holds this many.
const MAX_VALUES: usize = 1 << 20;
const LIMITS: [&str; 3] = ["max_tokens", "max_completion_tokens", "max_output_tokens"];
/// What is passed on. Other fields choose a dearer service, or reach what the account has stored.
#[rustfmt::skip]
const FIELDS: &[&str] = &[
    "messages", "input", "system", "instructions", "tools", "tool_choice", "parallel_tool_calls", "stream",
    "temperature", "top_p", "top_k", "seed", "stop", "stop_sequences", "frequency_penalty", "presence_penalty",
    "thinking", "reasoning", "reasoning_effort", "output_config", "response_format", "text", "verbosity",
    "include", "cache_control", "prompt_cache_key",
];
/// The starts of the types of tools that the asker runs. The provider runs all others, such as a
/// web search, and so they would be a way out of the sandbox.
const OWN_TOOLS: [&str; 7] =
    ["function", "custom", "local_shell", "apply_patch", "tool_search", "bash_", "text_editor_"];

/// A wire format.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Dialect {
    Chat,
    Responses,
    Messages,
}

impl Dialect {
    pub const ALL: [Self; 3] = [Self::Chat, Self::Responses, Self::Messages];

    /// Where it is served, below a provider's version.
    pub fn path(self) -> &'static str {
        match self {
            Self::Chat => "/chat/completions",
            Self::Responses => "/responses",
            Self::Messages => "/messages",
        }
    }

    /// The one that our own requests use.
    pub fn of(api: Api) -> Self {
        if api == Api::Anthropic { Self::Messages } else { Self::Chat }
    }

    /// Nothing translates between formats.
    pub fn fits(self, api: Api) -> Result<(), String> {
        let (name, fitting) = match self {
            _ if (self == Self::Messages) == (api == Api::Anthropic) => return Ok(()),
            Self::Chat => ("chat completions", "\"deepseek\" or \"openai\""),
            Self::Responses => ("OpenAI's Responses format", "\"deepseek\" or \"openai\""),
            Self::Messages => ("Anthropic's Messages format", "\"anthropic\""),
        };
        Err(format!(
            "the agent speaks {name}, and the Worker's model does not. Give [model.worker] a \
             provider whose `api` is {fitting}, or choose another agent"
        ))
    }
}

pub struct Foreign {
    pub(super) dialect: Dialect,
    body: Value,
    limit: u64,
}

impl Foreign {
    /// The error is for the program that asked.
    pub fn read(dialect: Dialect, json: &[u8], credentials: &Credentials) -> Result<Self, String> {
        if json.iter().filter(|byte| b",[{".contains(byte)).count() > MAX_VALUES {
            return Err(format!("the request holds over {MAX_VALUES} values"));
        }
        let mut fields: serde_json::Map<String, Value> = serde_json::from_slice(json)
            .map_err(|error| format!("the request is no JSON object: {error}"))?;
        let limit = LIMITS.iter().filter_map(|name| fields.get(*name)?.as_u64()).min();
        fields.retain(|name, _| FIELDS.contains(&name.as_str()));
        if fields.get_mut("tools").is_none_or(|tools| !keep_own_tools(tools)) {
            fields.retain(|name, _| !name.contains("tool"));
        }
        let content = ["messages", "input", "system", "instructions"];
        if content.iter().filter_map(|name| fields.get(*name)).any(reaches_out) {
            return Err("the request names an address or a stored file for the provider to \
                        fetch. Send the content itself"
                .into());
        }
        let mut body = Value::Object(fields);
        redact(&mut body, credentials);
        Ok(Self { dialect, body, limit: limit.unwrap_or(u64::MAX) })
    }

    /// Without tools it is an aside, such as for a title or a summary.
    pub fn has_tools(&self) -> bool {
        items(&self.body["input"]).iter().chain([&self.body]).any(|it| it["tools"].is_array())
    }

    /// Takes out Anthropic's thinking blocks. False if there were none.
    pub(super) fn forget_thinking(&mut self) -> bool {
        let Some(Value::Array(messages)) = self.body.get_mut("messages") else { return false };
        let mut any = false;
        messages.retain_mut(|message| {
            let Some(Value::Array(blocks)) = message.get_mut("content") else { return true };
            let before = blocks.len();
            blocks.retain(|it| !matches!(string(&it["type"]), "thinking" | "redacted_thinking"));
            any |= blocks.len() < before;
            !blocks.is_empty()
        });
        any
    }

    /// As it goes to this model.
    pub(super) fn body(&mut self, settings: &ModelSettings) -> Bytes {
        let (body, limit) = (&mut self.body, self.limit.min(settings.max_output_tokens));
        body["model"] = settings.name.as_str().into();
        match self.dialect {
            Dialect::Messages => body["max_tokens"] = limit.into(),
            Dialect::Responses => {
                body["max_output_tokens"] = limit.into();
                body["store"] = false.into();
            }
            Dialect::Chat => {
                // Behind a relay, the asker cannot know the provider's quirks.
                if let (Api::Openai, Some(fields)) = (settings.api, body.as_object_mut()) {
                    // opencode adds it for every GPT-5, and the recent ones refuse it beside tools.
                    fields.retain(|name, _| name != "reasoning_effort");
                }
                let own = wire(settings.api).head(settings, "", &[]);
                for (name, value) in own.as_object().into_iter().flatten() {
                    match name.as_str() {
                        "messages" | "stream" => {}
                        "stream_options" if body["stream"] != true => {}
                        _ if LIMITS.contains(&name.as_str()) => body[name] = limit.into(),
                        _ => body[name] = value.clone(),
                    }
                }
                let messages = body["messages"].as_array_mut().into_iter().flatten();
                for message in messages.filter(|it| it["role"] == "assistant") {
                    let thoughts = (settings.api == Api::Deepseek).then_some("reasoning_content");
                    for name in thoughts.into_iter().chain(["content"]) {
                        if message[name].is_null() {
                            message[name] = json!("");
                        }
                    }
                }
            }
        }
        body.to_string().into()
    }
}

/// Returns whether any is left.
fn keep_own_tools(tools: &mut Value) -> bool {
    let Some(tools) = tools.as_array_mut() else { return false };
    tools.retain_mut(|tool| match tool["type"].as_str() {
        None => tool["type"].is_null(),
        Some("namespace") => keep_own_tools(&mut tool["tools"]),
        Some(kind) => OWN_TOOLS.iter().any(|own| kind.starts_with(own)),
    });
    !tools.is_empty()
}

/// Whether the provider would fetch something on the asker's behalf.
fn reaches_out(content: &Value) -> bool {
    let Some(fields) = content.as_object() else { return items(content).iter().any(reaches_out) };
    let is_remote = |(name, value): (&String, &Value)| match name.as_str() {
        _ if value.is_null() => false,
        "file_id" => true,
        // Tools can also be declared within a conversation.
        "tools" => items(value).iter().any(|tool| !keep_own_tools(&mut json!([tool]))),
        _ if name == "url" || name.ends_with("_url") => {
            !string(value.get("url").unwrap_or(value)).starts_with("data:")
        }
        _ => reaches_out(value),
    };
    match string(&content["type"]) {
        // A past call's arguments are only text, whatever their names.
        "tool_use" => false,
        "item_reference" => true,
        _ => fields.iter().any(is_remote),
    }
}

fn redact(value: &mut Value, credentials: &Credentials) {
    match value {
        Value::String(text) => *text = credentials.redact(std::mem::take(text)),
        Value::Array(items) => items.iter_mut().for_each(|it| redact(it, credentials)),
        Value::Object(fields) => fields.values_mut().for_each(|it| redact(it, credentials)),
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ModelOverrides;

    fn passed(dialect: Dialect, api: Api, request: Value) -> Result<Value, String> {
        let overrides = ModelOverrides { api: Some(api), ..ModelOverrides::default() };
        let credentials = Credentials::new(["sk-\"secret\"".to_owned()]);
        let mut request = Foreign::read(dialect, request.to_string().as_bytes(), &credentials)?;
        Ok(serde_json::from_slice(&request.body(&overrides.resolve().unwrap())).unwrap())
    }

    #[test]
    fn only_a_plain_call_to_the_configured_model_is_left() {
        let own = json!({"type": "function", "name": "run"});
        let request = json!({
            "model": "dear", "models": ["dearer"], "n": 9, "service_tier": "priority", "store": true,
            "previous_response_id": "resp_1", "max_output_tokens": 999_999, "input": "sk-\"secret\"",
            "tools": [own, {"type": "web_search"}, {"type": "namespace", "tools": [{"type": "mcp"}]}],
        });
        let expected = json!({
            "model": "gpt-5.5", "store": false, "max_output_tokens": 32_000, "input": "[redacted]",
            "tools": [own],
        });
        assert_eq!(passed(Dialect::Responses, Api::Openai, request), Ok(expected));

        let request = json!({
            "max_tokens": 9, "tool_choice": {"type": "any"}, "mcp_servers": [{}],
            "tools": [{"type": "web_fetch_20250910"}],
        });
        let expected = json!({"model": "claude-sonnet-5-6", "max_tokens": 9});
        assert_eq!(passed(Dialect::Messages, Api::Anthropic, request), Ok(expected));
    }

    #[test]
    fn chat_asks_for_usage_and_suits_the_provider() {
        let request = json!({"stream": true, "max_completion_tokens": 9, "messages": [{"role": "assistant"}]});
        let expected = json!({
            "model": "deepseek-flash", "stream": true, "stream_options": {"include_usage": true}, "max_tokens": 9,
            "messages": [{"role": "assistant", "content": "", "reasoning_content": ""}],
        });
        assert_eq!(passed(Dialect::Chat, Api::Deepseek, request), Ok(expected));
        assert!(passed(Dialect::Chat, Api::Deepseek, json!([])).is_err());
    }

    #[test]
    fn only_the_settings_give_openai_a_reasoning_effort() {
        let effort = |api| {
            let request = json!({"reasoning_effort": "high", "messages": []});
            passed(Dialect::Chat, api, request).unwrap()["reasoning_effort"].take()
        };
        assert_eq!((effort(Api::Openai), effort(Api::Deepseek)), (Value::Null, json!("high")));
    }

    #[test]
    fn the_provider_fetches_nothing() {
        for (part, is_passed) in [
            (json!({"image_url": {"url": "https://example.com/a.png"}}), false),
            (json!({"type": "input_file", "file_url": "https://example.com/a"}), false),
            (json!({"source": {"type": "url", "url": "https://example.com/a"}}), false),
            (json!({"file": {"file_id": "file_1"}}), false),
            (json!({"type": "item_reference", "id": "msg_1"}), false),
            (json!({"tools": [{"type": "web_search"}]}), false),
            (json!({"image_url": {"url": "data:image/png;base64,AA"}}), true),
            (json!({"type": "tool_use", "input": {"url": "https://example.com"}}), true),
            (json!({"text": "See https://example.com"}), true),
        ] {
            let request = json!({"messages": [{"role": "user", "content": [part]}]});
            assert_eq!(passed(Dialect::Chat, Api::Openai, request).is_ok(), is_passed, "{part}");
        }
    }
}
