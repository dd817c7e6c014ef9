//! Chat completions, as DeepSeek, OpenAI and compatible servers speak it.

use std::collections::HashMap;

use domain::Usage;
use serde_json::{Value, json};

use super::entry::{Answer, Call, Form, Image, Thoughts, Tool};
use super::error::Failure;
use super::settings::{Api, MaxTokensField, ModelSettings, Reasoning, ToolChoice};
use super::wire::{
    Item, Reader, Wire, count, items, parse, replayed_arguments, replayed_name, string,
};

/// What Gemini takes for a call that it has not signed, as after compaction.
const UNSIGNED: &str = "skip_thought_signature_validator";

pub struct Chat;

impl Wire for Chat {
    fn head(&self, settings: &ModelSettings, system: &str, tools: &[Tool]) -> Value {
        let mut head = json!({"model": settings.name, "stream": true, "stream_options": {"include_usage": true}});
        let limit = match settings.max_tokens_field {
            MaxTokensField::MaxTokens => "max_tokens",
            MaxTokensField::MaxCompletionTokens => "max_completion_tokens",
        };
        head[limit] = settings.max_output_tokens.into();
        if let Some(temperature) = settings.temperature {
            head["temperature"] = temperature.into();
        }
        if let Some(level) = settings.reasoning {
            if settings.api == Api::Deepseek {
                head["thinking"] =
                    json!({"type": if settings.thinks() { "enabled" } else { "disabled" }});
            }
            if let Some(effort) = effort(settings.api, level) {
                head["reasoning_effort"] = effort.into();
            }
        }
        if !tools.is_empty() {
            let function = |t: &Tool| json!({"name": t.name, "description": t.description, "parameters": t.parameters});
            head["tools"] = tools
                .iter()
                .map(|tool| json!({"type": "function", "function": function(tool)}))
                .collect();
            if settings.tool_choice == ToolChoice::Required {
                head["tool_choice"] = "required".into();
            }
        }
        head["messages"] = json!([{"role": "system", "content": system}]);
        head
    }

    fn told(&self, text: &str) -> Item {
        Item::Message(json!({"role": "user", "content": text}))
    }

    fn shown(&self, caption: &str, image: &Image) -> Item {
        let url = format!("data:{};base64,{}", image.media_type, image.base64);
        let content = json!([{"type": "text", "text": caption}, {"type": "image_url", "image_url": {"url": url}}]);
        Item::Message(json!({"role": "user", "content": content}))
    }

    fn answered(
        &self,
        settings: &ModelSettings,
        answer: &Answer,
        reasoning: Option<&Form>,
    ) -> Item {
        let mut message = json!({"role": "assistant", "content": answer.text});
        match reasoning {
            Some(Form::ReasoningContent(text)) => {
                message["reasoning_content"] = text.as_str().into()
            }
            // DeepSeek demands the field even for a turn that had no reasoning.
            _ if settings.api == Api::Deepseek => message["reasoning_content"] = "".into(),
            Some(Form::Reasoning(text)) => message["reasoning"] = text.as_str().into(),
            Some(Form::Signature(_) | Form::Blocks(_)) | None => {}
        }
        if !answer.calls.is_empty() {
            message["tool_calls"] = answer.calls.iter().map(tool_call).collect();
            let signature = match reasoning {
                Some(Form::Signature(signature)) => Some(signature.as_str()),
                _ => settings.name.contains("gemini").then_some(UNSIGNED),
            };
            if let Some(signature) = signature {
                message["tool_calls"][0]["extra_content"] =
                    json!({"google": {"thought_signature": signature}});
            }
        }
        Item::Message(message)
    }

    fn returned<'a>(
        &self,
        call: &str,
        text: &str,
        image: Option<&'a Image>,
        _: bool,
    ) -> (Item, Option<&'a Image>) {
        (Item::Message(json!({"role": "tool", "tool_call_id": call, "content": text})), image)
    }

    fn reader(&self) -> Box<dyn Reader> {
        Box::<Draft>::default()
    }
}

fn effort(api: Api, level: Reasoning) -> Option<&'static str> {
    Some(match (api, level) {
        (Api::Deepseek, Reasoning::Off) => return None,
        (Api::Deepseek, Reasoning::Medium) | (_, Reasoning::High) => "high",
        (Api::Deepseek, Reasoning::Max) => "max",
        (_, Reasoning::Off) => "none",
        (_, Reasoning::Low) => "low",
        (_, Reasoning::Medium) => "medium",
        (_, Reasoning::Max) => "xhigh",
    })
}

fn tool_call(call: &Call) -> Value {
    let arguments =
        if replayed_arguments(&call.arguments).is_some() { call.arguments.as_str() } else { "{}" };
    json!({"id": call.id, "type": "function", "function": {"name": replayed_name(&call.name), "arguments": arguments}})
}

#[derive(Default)]
struct Draft {
    text: String,
    reasoning_content: Option<String>,
    reasoning: Option<String>,
    signature: Option<String>,
    refusal: String,
    calls: Vec<Call>,
    /// Where in `calls` the pieces with each index go.
    places: HashMap<Option<u64>, usize>,
    call_bytes: usize,
    finish_reason: String,
    done: bool,
    usage: Usage,
}

impl Draft {
    fn take(&mut self, body: &Value, field: &str) {
        let choice = &body["choices"][0];
        let piece = &choice[field];
        self.text.push_str(string(&piece["content"]));
        // Mistral's models answer in typed parts while they reason.
        self.text.extend(items(&piece["content"]).iter().map(|part| string(&part["text"])));
        self.refusal.push_str(string(&piece["refusal"]));
        for (name, kept) in
            [("reasoning_content", &mut self.reasoning_content), ("reasoning", &mut self.reasoning)]
        {
            if let Some(text) = piece[name].as_str() {
                kept.get_or_insert_default().push_str(text);
            }
        }
        for call in items(&piece["tool_calls"]) {
            self.take_call(call);
            if let Some(signature) = call["extra_content"]["google"]["thought_signature"].as_str() {
                self.signature.get_or_insert_with(|| signature.into());
            }
        }
        if self.finish_reason.is_empty() {
            self.finish_reason = string(&choice["finish_reason"]).into();
        }
        let usage = &body["usage"];
        if usage.is_object() {
            let hits = [
                &usage["prompt_cache_hit_tokens"],
                &usage["prompt_tokens_details"]["cached_tokens"],
            ];
            let cached = count(hits[0]).max(count(hits[1]));
            self.usage = Usage {
                input: count(&usage["prompt_tokens"]).max(cached),
                cached,
                output: count(&usage["completion_tokens"]),
            };
        }
    }

    fn take_call(&mut self, piece: &Value) {
        let (index, id, name) =
            (piece["index"].as_u64(), string(&piece["id"]), string(&piece["function"]["name"]));
        // Some servers give no index, or the same one to every call. A name then starts the next call.
        let continues = |&place: &usize| {
            name.is_empty()
                || self.calls[place].name.is_empty()
                || index.is_some() && self.calls[place].id == id
        };
        let place = self.places.get(&index).copied().filter(continues).unwrap_or(self.calls.len());
        if place == self.calls.len() {
            self.places.insert(index, place);
            self.calls.push(Call::default());
            self.call_bytes += size_of::<Call>();
        }
        let call = &mut self.calls[place];
        let before = call.id.len() + call.name.len() + call.arguments.len();
        for (kept, given) in [(&mut call.id, id), (&mut call.name, name)] {
            if kept.is_empty() {
                kept.push_str(given);
            }
        }
        match &piece["function"]["arguments"] {
            Value::Null => {}
            Value::String(text) => call.arguments.push_str(text),
            parsed => call.arguments.push_str(&parsed.to_string()),
        }
        self.call_bytes += call.id.len() + call.name.len() + call.arguments.len() - before;
    }
}

impl Reader for Draft {
    fn event(&mut self, data: &str) -> Result<bool, Failure> {
        // Usage may follow the finish reason, so reading goes on until this.
        self.done = data == "[DONE]";
        if !self.done {
            self.take(&parse(data.as_bytes())?, "delta");
        }
        Ok(self.done)
    }

    fn whole(&mut self, body: &Value) {
        self.take(body, "message");
        self.done = body["choices"][0].is_object();
    }

    fn bytes(&self) -> usize {
        let reasoning: usize =
            self.reasoning_content.iter().chain(&self.reasoning).map(String::len).sum();
        self.text.len() + self.refusal.len() + reasoning + self.call_bytes
    }

    fn calls(&self) -> usize {
        self.calls.len()
    }

    fn usage(&self) -> Usage {
        self.usage
    }

    fn has_ended(&self) -> bool {
        !self.finish_reason.is_empty()
    }

    fn finish(self: Box<Self>, model: &str) -> Result<(Answer, Usage), Failure> {
        match self.finish_reason.as_str() {
            "" if !self.done => return Err(Failure::unfinished()),
            reason @ ("insufficient_system_resource" | "aborted" | "abort" | "error") => {
                return Err(Failure::passing(format!(
                    "the server gave up on the answer ({reason})"
                )));
            }
            "content_filter" => {
                return Err(Failure::refused("the provider's content filter stopped the answer"));
            }
            _ if !self.refusal.is_empty() => {
                return Err(Failure::refused(format!("it said: {}", self.refusal)));
            }
            _ => {}
        }
        let form = self
            .signature
            .map(Form::Signature)
            .or(self.reasoning_content.map(Form::ReasoningContent))
            .or(self.reasoning.map(Form::Reasoning));
        let reasoning = form.map(|form| Thoughts { model: model.into(), form });
        Ok((
            Answer {
                text: self.text,
                calls: self.calls,
                cut: self.finish_reason == "length",
                reasoning,
            },
            self.usage,
        ))
    }
}
