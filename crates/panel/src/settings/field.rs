//! One setting in a form: its value as the text of a control, and back.

use std::collections::HashMap;

use maud::{Markup, html};
use serde_json::{Map, Value, json};

use crate::Visit;
use crate::ui::{self, Tone};

/// What a form has sent.
pub type Sent = HashMap<String, String>;

#[derive(Clone)]
pub enum Control {
    Text,
    /// Text that may have several lines.
    Lines(usize),
    Number,
    /// Values with their labels.
    Choice(Vec<(Value, String)>),
    /// One entry to a line.
    List,
    /// Where a secret is kept.
    Secret,
    /// `NAME=value` lines.
    Variables,
    /// `NAME=env:VARIABLE` and `NAME=file:PATH` lines.
    Secrets,
}

impl Control {
    pub fn choice<const N: usize>(options: [(&str, &str); N]) -> Self {
        Self::Choice(options.map(|(value, label)| (value.into(), label.into())).into())
    }

    pub fn flag(v: &Visit) -> Self {
        Self::Choice(vec![
            (true.into(), v.t("Yes", "是").into()),
            (false.into(), v.t("No", "否").into()),
        ])
    }
}

#[derive(Clone)]
pub struct Field {
    /// From the form's table, with dots between its parts.
    pub key: String,
    pub label: String,
    /// Markdown.
    pub hint: String,
    pub control: Control,
    /// What applies when it is left empty: a value, or words for it.
    pub default: Value,
    /// For a setting where empty differs from left out: the label of the box that asks for empty.
    pub none: Option<&'static str>,
}

/// What a field's controls hold.
#[derive(Clone, Default, PartialEq)]
pub struct Entry {
    pub text: String,
    /// The second control: that a secret is in a file, or that the box for empty is ticked.
    switch: bool,
}

/// What there is to say beside a field.
#[derive(Default)]
pub struct Remarks {
    pub error: Option<String>,
    /// What somebody else has saved in the meantime.
    pub theirs: Option<Entry>,
    /// For each secret that it names, why that cannot be read.
    pub secrets: Vec<Option<String>>,
}

impl Field {
    pub fn new(key: &str, control: Control, label: &str, hint: &str) -> Self {
        let (key, label, hint) = (key.into(), label.into(), hint.into());
        Self { key, label, hint, control, default: Value::Null, none: None }
    }

    pub fn unless_set(self, words: &str) -> Self {
        Self { default: words.into(), ..self }
    }

    pub fn or_none(self, label: &'static str) -> Self {
        Self { none: Some(label), ..self }
    }

    pub fn path(&self) -> Vec<String> {
        self.key.split('.').map(str::to_owned).collect()
    }

    fn switch_name(&self) -> String {
        format!("{}:", self.key)
    }

    pub fn entry(&self, value: &Value) -> Entry {
        let pairs = |show: fn(&Value) -> String| {
            let pairs = value.as_object().into_iter().flatten();
            pairs
                .map(|(name, value)| format!("{name}={}", show(value)))
                .collect::<Vec<_>>()
                .join("\n")
        };
        let text = match (&self.control, value) {
            (Control::List, Value::Array(items)) => {
                items.iter().map(plain).collect::<Vec<_>>().join("\n")
            }
            (Control::Secret, Value::Object(place)) => place.values().map(plain).collect(),
            (Control::Variables, _) => pairs(plain),
            (Control::Secrets, _) => pairs(|secret| {
                let place = secret.as_object().into_iter().flatten();
                place.map(|(kind, name)| format!("{kind}:{}", plain(name))).collect()
            }),
            _ => plain(value),
        };
        let is_none = self.none.is_some() && !value.is_null() && text.is_empty();
        let in_file = matches!(self.control, Control::Secret) && value.get("file").is_some();
        Entry { text, switch: is_none || in_file }
    }

    /// What the person has made of `shown`, if they have changed it.
    pub fn changed(&self, shown: &Value, sent: &Sent) -> Option<Entry> {
        let text = sent.get(&self.key)?.replace("\r\n", "\n");
        let switch = sent.get(&self.switch_name()).is_some_and(|it| !it.is_empty());
        Some(Entry { text, switch }).filter(|it| *it != self.entry(shown))
    }

    /// What takes the place of `stored`. Lines that do not give it back, as when an argument holds
    /// a line break, would also change what the person left alone.
    pub fn edited(&self, v: &Visit, stored: &Value, entry: &Entry) -> Result<Value, &'static str> {
        let shown = self.entry(stored);
        let is_lines = matches!(self.control, Control::List | Control::Variables);
        let is_revised = !shown.text.is_empty() && !entry.text.trim().is_empty();
        if is_lines && is_revised && !self.value(v, &shown).is_ok_and(|it| it == *stored) {
            return Err(v.t(
                "An entry is empty, has several lines, or starts or ends with a space, which this field cannot keep. Change it in the file.",
                "其中一项为空、有多行，或首尾有空格，这个输入框无法原样保留。请在设置文件中修改。",
            ));
        }
        self.value(v, entry)
    }

    /// Null leaves it out. Whatever is not understood here goes on as text, for the reader of the
    /// settings to explain.
    fn value(&self, v: &Visit, entry: &Entry) -> Result<Value, &'static str> {
        let text = entry.text.trim();
        let lines = text.lines().map(str::trim).filter(|line| !line.is_empty());
        let pairs = |read: fn(&str) -> Value| {
            let pair = |line: &str| line.split_once('=').map(|it| (it.0.trim().into(), read(it.1)));
            let pairs: Option<Map<_, _>> = lines.clone().map(pair).collect();
            pairs
                .map(Value::Object)
                .ok_or(v.t("Each line needs a name, then `=`.", "每行都要以名称和 `=` 开头。"))
        };
        let none = self.none.is_some() && entry.switch;
        Ok(match &self.control {
            _ if none && !text.is_empty() => {
                return Err(v.t("Empty the field, or untick the box.", "请清空内容，或取消勾选。"));
            }
            Control::List if none => json!([]),
            _ if none => json!(""),
            _ if text.is_empty() => Value::Null,
            Control::Text | Control::Lines(_) => text.into(),
            Control::Number => text.parse().map_or(text.into(), Value::Number),
            Control::Choice(options) => options
                .iter()
                .find(|it| plain(&it.0) == text)
                .map_or(text.into(), |it| it.0.clone()),
            Control::List => lines.collect(),
            Control::Secret if entry.switch => json!({"file": text}),
            Control::Secret => json!({"env": text}),
            Control::Variables => pairs(|value| value.into())?,
            Control::Secrets => pairs(|place| match place.trim().split_once(':') {
                Some((kind @ ("env" | "file"), name)) => json!({kind: name.trim()}),
                _ => place.into(),
            })?,
        })
    }

    /// A value as a person reads it.
    pub fn words(&self, value: &Value) -> String {
        let Control::Choice(options) = &self.control else { return self.entry(value).text };
        options.iter().find(|it| it.0 == *value).map_or_else(|| plain(value), |it| it.1.clone())
    }

    pub fn render(&self, v: &Visit, entry: &Entry, remarks: &Remarks) -> Markup {
        let id = format!("field-{}", self.key);
        html! {
            div.setting {
                div.about {
                    label for=(id) { (self.label) }
                    div.hint id={(id) "-hint"} { (ui::prose(&self.hint)) }
                }
                div.control {
                    div.inputs { (self.control(v, &id, entry, remarks.error.is_some())) }
                    @if let Some(label) = self.none {
                        label.tick { input type="checkbox" name=(self.switch_name()) checked[entry.switch]; (label) }
                    }
                    div.remarks id={(id) "-remarks"} { (remarks.render(v)) }
                }
            }
        }
    }

    fn control(&self, v: &Visit, id: &str, entry: &Entry, wrong: bool) -> Markup {
        let (name, text) = (&self.key, &entry.text);
        let (about, invalid) = (format!("{id}-hint {id}-remarks"), wrong.then_some("true"));
        let placeholder = self.words(&self.default);
        let rows = match self.control {
            Control::Lines(rows) => Some(rows),
            Control::List | Control::Variables | Control::Secrets => Some(2),
            // An `input` would drop the line breaks.
            _ => text.contains('\n').then_some(2),
        };
        html! {
            @if let Control::Choice(options) = &self.control {
                select id=(id) name=(name) aria-describedby=(about) aria-invalid=[invalid] autofocus[wrong] {
                    option value="" {
                        (v.t("Default", "默认"))
                        @if !placeholder.is_empty() { (v.t(": ", "：")) (placeholder) }
                    }
                    @for (value, label) in options {
                        option value=(plain(value)) selected[plain(value) == *text] { (label) }
                    }
                }
            } @else if let Some(rows) = rows {
                textarea.mono id=(id) name=(name) rows=((text.lines().count() + 1).clamp(rows, 16))
                    placeholder=(placeholder) spellcheck="false"
                    aria-describedby=(about) aria-invalid=[invalid] autofocus[wrong] { "\n" (text) }
            } @else {
                @if let Control::Secret = self.control {
                    select name=(self.switch_name()) aria-label={(self.label) (v.t(": kept in", "：存放位置"))} {
                        option value="" { (v.t("Variable", "环境变量")) }
                        option value="file" selected[entry.switch] { (v.t("File", "文件")) }
                    }
                }
                input id=(id) name=(name) value=(text) placeholder=(placeholder)
                    inputmode=[matches!(self.control, Control::Number).then_some("decimal")]
                    autocomplete="off" autocapitalize="off" spellcheck="false"
                    aria-describedby=(about) aria-invalid=[invalid] autofocus[wrong];
            }
        }
    }
}

impl Remarks {
    fn render(&self, v: &Visit) -> Markup {
        html! {
            @if let Some(theirs) = &self.theirs {
                p.bad.toned { (v.t("Someone else has changed this to:", "其他人已将此项改为：")) }
                (ui::code(if theirs.text.is_empty() { v.t("(empty)", "（空）") } else { &theirs.text }))
            } @else if let Some(error) = &self.error {
                div.bad.toned { (ui::prose(error)) }
            } @else if self.secrets.iter().any(Option::is_some) {
                (ui::badge(Tone::Warn, v.t("Cannot be read", "无法读取")))
                @for problem in self.secrets.iter().flatten() { p.hint { (v.translate(problem)) } }
            } @else if !self.secrets.is_empty() {
                (ui::badge(Tone::Good, v.t("Can be read", "可以读取")))
            }
        }
    }
}

pub fn plain(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        other => other.to_string().trim_end_matches(".0").into(),
    }
}

/// Fields under one heading.
pub struct Group {
    pub title: &'static str,
    pub fields: Vec<Field>,
}

impl Group {
    pub fn new(title: &'static str, fields: impl Into<Vec<Field>>) -> Self {
        Self { title, fields: fields.into() }
    }
}
