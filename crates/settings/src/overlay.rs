//! Settings that are tried out and never written.

use std::path::Path;

use serde_json::Value;

use crate::{Edit, Files, Prompt, SettingsError, parse_toml, text, value_at};

/// A small text file, read as `superagent.toml` is.
pub fn read_text(path: &Path) -> Result<String, SettingsError> {
    text::read(path).map_err(|cause| SettingsError::of(path.into(), cause.to_string()))
}

impl Files {
    /// Lays a draft over these. Its `[policy]` takes the place of the whole Policy, so that a copy
    /// of the file with a rule deleted means what it says. Any other setting replaces only itself.
    pub fn with_draft(mut self, home: &Path, path: &Path) -> Result<Self, SettingsError> {
        let draft = Self { toml: read_text(path)?, ..Self::default() };
        let error = |why: String| SettingsError::of(path.into(), why);
        parse_toml(&draft.toml, path)?;
        self.settings(home)?;
        let mut edits = Vec::new();
        lay_over(&self.values(), &draft.values(), &mut Vec::new(), &mut edits);
        for edit in edits {
            let why = |why| error(format!("`{}` {why}", edit.path.join(".")));
            self.toml = edit.apply(&self.toml).map_err(why)?;
        }
        while let Err(SettingsError { setting, message, .. }) = self.settings(home) {
            // A schedule that the draft's Policy has no rule for would start nothing.
            let is_idle = setting.len() == 2
                && value_at(&self.values(), &setting)["kind"] == "schedule"
                && value_at(&draft.values(), &setting).is_null();
            let without = Edit { path: setting, value: Value::Null }.apply(&self.toml);
            // The fault is the draft's, and a line of the joined text would mean nothing.
            self.toml = without.ok().filter(|_| is_idle).ok_or_else(|| error(message))?;
        }
        Ok(self)
    }

    pub fn with_eval_prompt(mut self, path: &Path) -> Result<Self, SettingsError> {
        let prompt = read_text(path)?;
        if prompt.trim().is_empty() {
            return Err(SettingsError::of(path.into(), "the prompt is empty".into()));
        }
        self.prompts.insert(Prompt::Eval, prompt);
        Ok(self)
    }

    /// The provider stays the same.
    pub fn with_eval_model(mut self, name: &str) -> Result<Self, String> {
        let edit =
            Edit { path: ["model", "eval", "name"].map(String::from).into(), value: name.into() };
        self.toml = edit.apply(&self.toml).map_err(|why| format!("`model.eval.name` {why}"))?;
        Ok(self)
    }
}

fn lay_over(under: &Value, draft: &Value, path: &mut Vec<String>, edits: &mut Vec<Edit>) {
    let is_secret = draft.get("env").or(draft.get("file")).is_some_and(Value::is_string);
    let is_whole = is_secret || path == &["policy"] || !under.is_object();
    match draft.as_object() {
        Some(table) if path.is_empty() || !is_whole => {
            for (key, value) in table {
                path.push(key.clone());
                lay_over(&under[key], value, path, edits);
                path.pop();
            }
        }
        _ => edits.push(Edit { path: path.clone(), value: draft.clone() }),
    }
}
