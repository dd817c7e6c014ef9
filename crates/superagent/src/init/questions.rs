//! Putting one question to the operator. Where nobody can answer, the default is taken, and a
//! question with none is an error that names its flag.

use std::cell::RefCell;
use std::collections::HashMap;

use anyhow::{Result, anyhow, ensure};
use domain::{Secret, text};
use inquire::{Confirm, InquireError, MultiSelect, Password, PasswordDisplayMode, Select, Text};
use secrecy::SecretString;

use super::flags::read_secret;

const OPTION_CHARS: usize = 120;
const PAGE: usize = 12;

/// By Ctrl-C or Escape.
#[derive(Debug, thiserror::Error)]
#[error("Stopped. Nothing was written.")]
pub struct Cancelled;

pub struct Questions {
    pub attended: bool,
    /// By question, and never a secret. A second try starts from them.
    answers: RefCell<HashMap<String, String>>,
}

impl Questions {
    pub fn new(attended: bool) -> Self {
        Self { attended, answers: RefCell::default() }
    }

    /// From here on, the same words ask about something else.
    pub fn forget(&self) {
        self.answers.take();
    }

    fn last(&self, question: &str) -> Option<String> {
        self.answers.borrow().get(question).cloned()
    }

    fn remember(&self, question: &str, answer: &str) {
        self.answers.borrow_mut().insert(question.into(), answer.into());
    }

    /// An answer that cannot be empty.
    pub fn text(&self, question: &str, flag: &str, default: Option<&str>) -> Result<String> {
        if !self.attended {
            return default.map(Into::into).ok_or_else(|| missing(question, &format!("--{flag}")));
        }
        let last = self.last(question);
        loop {
            let answer = self.edit(question, last.as_deref().or(default).unwrap_or_default())?;
            if !answer.is_empty() {
                self.remember(question, &answer);
                return Ok(answer);
            }
        }
    }

    pub fn edit(&self, question: &str, text: &str) -> Result<String> {
        let (question, text) = (format!("{question}:"), crate::terminal::inert(text));
        Ok(answered(Text::new(&question).with_initial_value(&text).prompt())?.trim().into())
    }

    /// The first is the default, and in a second try the last choice.
    pub fn choose(&self, question: &str, options: Vec<String>) -> Result<usize> {
        if !self.attended || options.len() == 1 {
            return Ok(0);
        }
        let (options, last) = (lines(options), self.last(question));
        let start = options.iter().position(|it| Some(it) == last.as_ref()).unwrap_or(0);
        let select =
            Select::new(question, options).with_starting_cursor(start).with_page_size(PAGE);
        let select = select.without_filtering().with_help_message("↑↓ to move, Enter to choose");
        let chosen = answered(select.raw_prompt())?;
        self.remember(question, &chosen.value);
        Ok(chosen.index)
    }

    pub fn tick(
        &self,
        question: &str,
        options: Vec<String>,
        ticked: &[usize],
    ) -> Result<Vec<usize>> {
        if !self.attended {
            return Ok(ticked.into());
        }
        let select =
            MultiSelect::new(question, lines(options)).with_default(ticked).with_page_size(PAGE);
        let select =
            select.with_help_message("↑↓ to move, Space to tick, Enter to go on; type to search");
        Ok(answered(select.raw_prompt())?.into_iter().map(|option| option.index).collect())
    }

    /// Yes is the default.
    pub fn confirm(&self, question: &str) -> Result<bool> {
        Ok(!self.attended || answered(Confirm::new(question).with_default(true).prompt())?)
    }

    pub fn secret(&self, question: &str, flag: &str) -> Result<SecretString> {
        ensure!(self.attended, missing_secret(question, flag));
        loop {
            if let Some(secret) = self.optional_secret(question)? {
                return Ok(secret);
            }
        }
    }

    pub fn optional_secret(&self, question: &str) -> Result<Option<SecretString>> {
        if !self.attended {
            return Ok(None);
        }
        let question = format!("{question}:");
        let password = Password::new(&question).with_display_mode(PasswordDisplayMode::Masked);
        let answer = answered(password.without_confirmation().prompt())?;
        Ok(Some(answer.trim()).filter(|it| !it.is_empty()).map(Into::into))
    }

    pub fn secret_file(&self, question: &str, flag: &str) -> Result<SecretString> {
        ensure!(self.attended, missing_secret(question, flag));
        let answer = self.text(&format!("{question}: the path of its file"), flag, None)?;
        // A terminal quotes the path of a file that is dropped on it.
        let path = workspace::expand_home(answer.trim_matches(['\'', '"']).as_ref());
        read_secret(&Secret::File(path), flag)
    }
}

pub fn missing(question: &str, flags: &str) -> anyhow::Error {
    anyhow!("{question}: no answer. Give it with {flags}")
}

fn missing_secret(question: &str, flag: &str) -> anyhow::Error {
    missing(question, &format!("--{flag}-file PATH or --{flag}-env NAME"))
}

/// An option may hold a name that somebody else chose.
fn lines(options: Vec<String>) -> Vec<String> {
    let line = |option: &String| crate::terminal::inert(&text::line(option, OPTION_CHARS)).into();
    options.iter().map(line).collect()
}

fn answered<T>(answer: Result<T, InquireError>) -> Result<T> {
    answer.map_err(|error| match error {
        InquireError::OperationCanceled | InquireError::OperationInterrupted => Cancelled.into(),
        other => other.into(),
    })
}
