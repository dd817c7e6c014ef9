//! What the real servers refuse with a 400.

use std::collections::HashSet;
use std::hash::{DefaultHasher, Hash, Hasher};

use serde_json::Value;

use super::request::{Flavour, Request, calls, is_result, items, parts, string, text};

type Verdict = Result<(), String>;

fn require(holds: bool, fault: &str) -> Verdict {
    if holds { Ok(()) } else { Err(fault.into()) }
}

pub fn check(request: &Request) -> Verdict {
    let body = request.json();
    require(body["model"].is_string(), "the body must be JSON with a model")?;
    let last = request.messages().last().ok_or("messages must not be empty")?;
    if request.flavour == Flavour::Responses {
        return pairing(request);
    }
    require(
        last["role"] == "user" || last["role"] == "tool",
        "the conversation must end with a user or tool message",
    )?;
    require(
        body["tools"].as_array().is_none_or(|tools| !tools.is_empty()),
        "tools must not be empty",
    )?;
    require(
        body["tool_choice"].is_null() || body["tools"].is_array(),
        "tool_choice is allowed only with tools",
    )?;
    pairing(request)?;
    if request.flavour == Flavour::Anthropic { anthropic(request) } else { chat(request) }
}

/// Every call is well formed, and gets one result before anything else is said.
fn pairing(request: &Request) -> Verdict {
    let is_word = |word: &str| {
        !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c))
    };
    let (mut ids, mut awaited) = (HashSet::new(), HashSet::new());
    for message in request.messages() {
        for part in parts(message) {
            if is_result(part) {
                let id = string(part.get("tool_call_id").unwrap_or(&part["tool_use_id"]));
                require(awaited.remove(id), "a result must follow its tool call")?;
            } else {
                require(awaited.is_empty(), "a tool call must be followed by its result")?;
            }
        }
        require(
            awaited.is_empty() || message["role"] == "tool",
            "a tool call must be followed by its result",
        )?;
        for call in calls(message) {
            require(
                is_word(&call.id) && is_word(&call.name),
                "a tool call's id and name must match [a-zA-Z0-9_-]+",
            )?;
            require(call.arguments.is_object(), "a tool call's arguments must be a JSON object")?;
            require(ids.insert(call.id.clone()), "tool call ids must be unique")?;
            awaited.insert(call.id);
        }
    }
    require(awaited.is_empty(), "a tool call must be followed by its result")
}

fn chat(request: &Request) -> Verdict {
    let body = request.json();
    let deepseek = request.flavour == Flavour::Deepseek;
    require(deepseek || body["thinking"].is_null(), "unknown parameter: thinking")?;
    let thinking = deepseek && body["tools"].is_array() && body["thinking"]["type"] != "disabled";
    require(
        !thinking || body["tool_choice"] != "required",
        "Thinking mode does not support this tool_choice",
    )?;
    for message in request.messages() {
        let content = &message["content"];
        require(
            content.is_string() || content.is_array() && message["role"] == "user",
            "content must be a string",
        )?;
        if message["role"] == "assistant" {
            require(
                content != "" || calls(message).next().is_some(),
                "content or tool_calls must be set",
            )?;
            require(
                !thinking || message["reasoning_content"].is_string(),
                "reasoning_content must be passed back",
            )?;
        }
    }
    Ok(())
}

fn anthropic(request: &Request) -> Verdict {
    let body = request.json();
    require(
        request.header("anthropic-version").is_some(),
        "anthropic-version: header is required",
    )?;
    require(body["max_tokens"].is_u64(), "max_tokens: field required")?;
    require(request.messages()[0]["role"] == "user", "the first message must be the user's")?;
    if body["thinking"]["type"] == "adaptive" {
        require(body["temperature"].is_null(), "temperature may not be set while thinking")?;
        require(body["tool_choice"]["type"] != "any", "tool use may not be forced while thinking")?;
    }
    let mut binding = Binding::new(body);
    for message in request.messages() {
        require(
            message["role"] == "user" || message["role"] == "assistant",
            "a role must be user or assistant",
        )?;
        let last = parts(message).last().ok_or("a message must have content")?;
        require(last["type"] != "thinking", "the final block of a message cannot be thinking")?;
        for part in parts(message) {
            match string(&part["type"]) {
                "thinking" => {
                    binding.verify(string(&part["thinking"]), string(&part["signature"]))?
                }
                "tool_result" if part["is_error"] == true => {
                    let only_text =
                        items(&part["content"]).iter().all(|block| block["type"] == "text");
                    require(
                        only_text && !text(part).is_empty(),
                        "a failed result must hold text, and only text",
                    )?;
                }
                "redacted_thinking" | "tool_use" | "tool_result" => {}
                _ => require(
                    !text(part).trim().is_empty(),
                    "text blocks must contain non-whitespace text",
                )?,
            }
        }
        binding.extend(message);
    }
    Ok(())
}

/// Ties a thinking block to its own text and to everything before it.
pub struct Binding(DefaultHasher);

impl Binding {
    /// For the answer to `request`.
    pub fn after(request: &Request) -> Self {
        let mut binding = Self::new(request.json());
        request.messages().iter().for_each(|message| binding.extend(message));
        binding
    }

    pub fn sign(&self, thinking: &str) -> String {
        let mut own = DefaultHasher::new();
        thinking.hash(&mut own);
        format!("{:016x}{:016x}", own.finish(), self.0.finish())
    }

    fn new(body: &Value) -> Self {
        let mut binding = Self(DefaultHasher::new());
        ["model", "system", "tools"].iter().for_each(|field| binding.extend(&body[field]));
        binding
    }

    fn extend(&mut self, value: &Value) {
        value.hash(&mut self.0);
    }

    fn verify(&self, thinking: &str, signature: &str) -> Verdict {
        let expected = self.sign(thinking);
        require(signature.starts_with(&expected[..16]), "Invalid `signature` in `thinking` block")?;
        require(signature == expected, "The block is bound to a different conversation")
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn verdict(flavour: Flavour, answer: Value, result: Value) -> Verdict {
        let messages = json!([{"role": "user", "content": "Hi."}, answer, result]);
        let body = json!({"model": "m", "max_tokens": 9, "tools": [{"name": "bash"}], "messages": messages});
        let head = axum::http::Request::builder()
            .header("anthropic-version", "2023-06-01")
            .body(())
            .unwrap();
        check(&Request::new(
            flavour,
            ([127, 0, 0, 1], 0).into(),
            head.into_parts().0,
            body.to_string().into(),
        ))
    }

    /// Each change to a sound exchange must be refused for its own reason.
    fn assert_strict(flavour: Flavour, sound: Value, changes: &[(&str, Value, &str)]) {
        assert_eq!(verdict(flavour, sound[0].clone(), sound[1].clone()), Ok(()));
        for (pointer, value, expected) in changes {
            let mut changed = sound.clone();
            *changed.pointer_mut(pointer).unwrap() = value.clone();
            let fault = verdict(flavour, changed[0].take(), changed[1].take()).unwrap_err();
            assert!(fault.contains(expected), "{pointer}: {fault}");
        }
    }

    #[test]
    fn deepseek_is_strict() {
        let call = json!({"id": "a", "function": {"name": "bash", "arguments": "{}"}});
        let sound = json!([
            {"role": "assistant", "content": "", "reasoning_content": "", "tool_calls": [call]},
            {"role": "tool", "tool_call_id": "a", "content": "ok"},
        ]);
        let changes = [
            ("/0/reasoning_content", Value::Null, "reasoning_content"),
            ("/0/content", Value::Null, "must be a string"),
            ("/0/tool_calls", json!([call, call]), "unique"),
            ("/0/tool_calls/0/function/arguments", json!("{broken"), "JSON object"),
            ("/1/role", json!("user"), "followed by its result"),
            ("/1/tool_call_id", json!("b"), "follow its tool call"),
        ];
        assert_strict(Flavour::Deepseek, sound, &changes);
    }

    #[test]
    fn anthropic_is_strict() {
        let mut binding = Binding::new(&json!({"model": "m", "tools": [{"name": "bash"}]}));
        binding.extend(&json!({"role": "user", "content": "Hi."}));
        let words = json!({"type": "text", "text": "So."});
        let result =
            json!({"type": "tool_result", "tool_use_id": "a", "content": "no", "is_error": true});
        let thinking =
            json!({"type": "thinking", "thinking": "Hm.", "signature": binding.sign("Hm.")});
        let sound = json!([
            {"role": "assistant", "content": [thinking, words, {"type": "tool_use", "id": "a", "name": "bash", "input": {}}]},
            {"role": "user", "content": [result]},
        ]);
        let changes = [
            ("/0/content/0/thinking", json!("Hm!"), "Invalid `signature`"),
            ("/0/content/1/text", json!(" "), "non-whitespace"),
            ("/1/content", json!([words, result]), "followed by its result"),
            ("/1/content/0/content", json!(""), "must hold text"),
        ];
        assert_strict(Flavour::Anthropic, sound, &changes);
    }
}
