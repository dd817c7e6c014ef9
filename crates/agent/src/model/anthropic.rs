//! Anthropic's Messages api.

use std::collections::BTreeMap;

use domain::Usage;
use serde_json::{Value, json};

use super::entry::{Answer, Block, Call, Form, Image, Thoughts, Tool};
use super::error::Failure;
use super::settings::{ModelSettings, Reasoning, ToolChoice};
use super::wire::{
    Item, Reader, Wire, count, is_blank, items, parse, replayed_arguments, replayed_name, string,
};

pub struct Anthropic;

impl Wire for Anthropic {
    fn head(&self, settings: &ModelSettings, system: &str, tools: &[Tool]) -> Value {
        // At the top level the mark follows the conversation's end, so no earlier byte has to change.
        let cache = json!({"type": "ephemeral"});
        let mut head = json!({
            "model": settings.name, "stream": true, "max_tokens": settings.max_output_tokens, "cache_control": cache,
        });
        if let Some(temperature) = settings.temperature.filter(|_| !settings.thinks()) {
            head["temperature"] = temperature.into();
        }
        match settings.reasoning {
            None => {}
            Some(Reasoning::Off) => head["thinking"] = json!({"type": "disabled"}),
            Some(level) => {
                head["thinking"] = json!({"type": "adaptive"});
                head["output_config"] = json!({"effort": level});
            }
        }
        if !tools.is_empty() {
            let tool = |t: &Tool| json!({"name": t.name, "description": t.description, "input_schema": t.parameters});
            head["tools"] = tools.iter().map(tool).collect();
            if settings.tool_choice == ToolChoice::Required {
                head["tool_choice"] = json!({"type": "any"});
            }
        }
        // A second mark lets all conversations share the cached tools and system prompt.
        head["system"] = json!([{"type": "text", "text": system, "cache_control": cache}]);
        head["messages"] = json!([]);
        head
    }

    fn told(&self, text: &str) -> Item {
        Item::UserPart(text_block(text))
    }

    fn shown(&self, _: &str, image: &Image) -> Item {
        Item::UserPart(image_block(image))
    }

    fn answered(&self, _: &ModelSettings, answer: &Answer, reasoning: Option<&Form>) -> Item {
        let order = match reasoning {
            Some(Form::Blocks(blocks)) => blocks.as_slice(),
            _ => &[],
        };
        let spoken = |text: &str| (!is_blank(text)).then(|| text_block(text));
        let (mut text, mut calls) = (answer.text.as_str(), answer.calls.iter());
        let mut content = Vec::new();
        for block in order {
            content.extend(match block {
                Block::Thinking { text, signature } => {
                    Some(json!({"type": "thinking", "thinking": text, "signature": signature}))
                }
                Block::Redacted(data) => Some(json!({"type": "redacted_thinking", "data": data})),
                Block::Text(bytes) => {
                    let (part, rest) = text.split_at(text.floor_char_boundary(*bytes));
                    text = rest;
                    spoken(part)
                }
                Block::Call => calls.next().map(tool_use),
            });
        }
        content.extend(spoken(text));
        content.extend(calls.map(tool_use));
        Item::Message(json!({"role": "assistant", "content": content}))
    }

    fn returned<'a>(
        &self,
        call: &str,
        text: &str,
        image: Option<&'a Image>,
        failed: bool,
    ) -> (Item, Option<&'a Image>) {
        // A failed result may hold only text.
        let (inside, after) = if failed { (None, image) } else { (image, None) };
        let content = inside
            .map_or_else(|| text.into(), |image| json!([text_block(text), image_block(image)]));
        let mut result = json!({"type": "tool_result", "tool_use_id": call, "content": content});
        if failed {
            result["is_error"] = true.into();
        }
        (Item::UserPart(result), after)
    }

    fn reader(&self) -> Box<dyn Reader> {
        Box::<Draft>::default()
    }
}

fn text_block(text: &str) -> Value {
    json!({"type": "text", "text": text})
}

fn image_block(image: &Image) -> Value {
    json!({"type": "image", "source": {"type": "base64", "media_type": image.media_type, "data": image.base64}})
}

fn tool_use(call: &Call) -> Value {
    let input = replayed_arguments(&call.arguments).unwrap_or_else(|| json!({}));
    json!({"type": "tool_use", "id": call.id, "name": replayed_name(&call.name), "input": input})
}

#[derive(Default)]
struct Draft {
    blocks: BTreeMap<u64, Growing>,
    bytes: usize,
    stop_reason: String,
    stop_details: Value,
    fresh: u64,
    written: u64,
    read: u64,
    output: u64,
}

/// A content block as it began, and what has been added since.
struct Growing {
    start: Value,
    added: String,
    signature: String,
}

impl Draft {
    fn begin(&mut self, index: u64, start: &Value) {
        self.bytes += size_of::<Growing>() + start.to_string().len();
        self.blocks.insert(
            index,
            Growing { start: start.clone(), added: String::new(), signature: String::new() },
        );
    }

    fn add(&mut self, index: u64, delta: &Value) {
        let Some(block) = self.blocks.get_mut(&index) else { return };
        let added =
            ["text", "thinking", "partial_json"].iter().find_map(|field| delta[field].as_str());
        let (added, signature) = (added.unwrap_or_default(), string(&delta["signature"]));
        block.added.push_str(added);
        block.signature.push_str(signature);
        self.bytes += added.len() + signature.len();
    }

    /// The counts are running totals, and each event may carry only some.
    fn tally(&mut self, usage: &Value) {
        self.fresh = self.fresh.max(count(&usage["input_tokens"]));
        self.written = self.written.max(count(&usage["cache_creation_input_tokens"]));
        self.read = self.read.max(count(&usage["cache_read_input_tokens"]));
        self.output = self.output.max(count(&usage["output_tokens"]));
    }
}

impl Reader for Draft {
    fn event(&mut self, data: &str) -> Result<bool, Failure> {
        let event = parse(data.as_bytes())?;
        match string(&event["type"]) {
            "message_start" => self.tally(&event["message"]["usage"]),
            "content_block_start" => self.begin(count(&event["index"]), &event["content_block"]),
            "content_block_delta" => self.add(count(&event["index"]), &event["delta"]),
            "message_delta" => {
                self.tally(&event["usage"]);
                if let Some(reason) = event["delta"]["stop_reason"].as_str() {
                    self.stop_reason = reason.into();
                    self.stop_details = event["delta"]["stop_details"].clone();
                }
            }
            "message_stop" => return Ok(true),
            _ => {}
        }
        Ok(false)
    }

    fn whole(&mut self, body: &Value) {
        for (index, block) in (0..).zip(items(&body["content"])) {
            self.begin(index, block);
        }
        self.tally(&body["usage"]);
        self.stop_reason = string(&body["stop_reason"]).into();
        self.stop_details = body["stop_details"].clone();
    }

    fn bytes(&self) -> usize {
        self.bytes
    }

    fn calls(&self) -> usize {
        self.blocks.values().filter(|it| it.start["type"] == "tool_use").count()
    }

    fn usage(&self) -> Usage {
        Usage {
            input: self.fresh + self.written + self.read,
            cached: self.read,
            output: self.output,
        }
    }

    fn has_ended(&self) -> bool {
        !self.stop_reason.is_empty()
    }

    fn finish(self: Box<Self>, model: &str) -> Result<(Answer, Usage), Failure> {
        let cut = match self.stop_reason.as_str() {
            "" => return Err(Failure::unfinished()),
            "refusal" => {
                let said = ["category", "explanation"].map(|name| self.stop_details[name].as_str());
                let why: String = said.iter().flatten().map(|it| format!(": {it}")).collect();
                return Err(Failure::refused(format!("the model declined to answer{why}")));
            }
            reason => matches!(reason, "max_tokens" | "model_context_window_exceeded"),
        };
        let mut answer = Answer { cut, ..Answer::default() };
        let (mut order, usage) = (Vec::new(), self.usage());
        for Growing { start, added, signature } in self.blocks.into_values() {
            let field = |name: &str| string(&start[name]).to_owned();
            match string(&start["type"]) {
                "text" => {
                    let text = field("text") + &added;
                    order.push(Block::Text(text.len()));
                    answer.text.push_str(&text);
                }
                "tool_use" => {
                    let arguments =
                        if added.is_empty() { start["input"].to_string() } else { added };
                    order.push(Block::Call);
                    answer.calls.push(Call { id: field("id"), name: field("name"), arguments });
                }
                "thinking" => order.push(Block::Thinking {
                    text: field("thinking") + &added,
                    signature: field("signature") + &signature,
                }),
                "redacted_thinking" => order.push(Block::Redacted(field("data"))),
                _ => {}
            }
        }
        // Thinking that was cut off has no signature, and no message may end with thinking.
        let is_thinking =
            |block: &Block| matches!(block, Block::Thinking { .. } | Block::Redacted(_));
        while order.pop_if(|block| is_thinking(block)).is_some() {}
        if order.iter().any(is_thinking) {
            answer.reasoning = Some(Thoughts { model: model.into(), form: Form::Blocks(order) });
        }
        Ok((answer, usage))
    }
}
