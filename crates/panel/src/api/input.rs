//! What a handler can take from a request. Each kind reads itself and describes itself.

use std::collections::VecDeque;
use std::fmt::Display;
use std::mem;
use std::str::FromStr;

use axum::body::Bytes;
use domain::text;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use super::error::{Error, Result};
use super::openapi::{Operation, fields};

/// A parser quotes what it could not read, which may be all of the request.
const CAUSE_CHARS: usize = 500;

pub struct Sent {
    /// The variable parts of the path, in order.
    pub segments: VecDeque<String>,
    pub query: String,
    pub body: Bytes,
}

impl Sent {
    /// Refuses what the handler did not take, which would otherwise be dropped without a word. Some
    /// clients always send a body, so an empty one in JSON counts as none.
    pub fn finish(self) -> Result<()> {
        if let Some((name, _)) = form_urlencoded::parse(self.query.as_bytes()).next() {
            let name = cause(name);
            return Err(Error::invalid(format!("This route takes no query. Leave out `{name}`.")));
        }
        match self.body.trim_ascii() {
            b"" | b"{}" | b"null" => Ok(()),
            _ => Err(Error::invalid("This route takes no body. Leave it out.")),
        }
    }
}

pub trait Input: Sized + Send + 'static {
    fn take(sent: &mut Sent) -> Result<Self>;
    fn describe(operation: &mut Operation);
}

impl Input for () {
    fn take(_: &mut Sent) -> Result<Self> {
        Ok(())
    }

    fn describe(_: &mut Operation) {}
}

impl<A: Input, B: Input> Input for (A, B) {
    fn take(sent: &mut Sent) -> Result<Self> {
        Ok((A::take(sent)?, B::take(sent)?))
    }

    fn describe(operation: &mut Operation) {
        A::describe(operation);
        B::describe(operation);
    }
}

/// The next variable part of the path.
pub struct Path<T>(pub T);

impl<T: FromStr<Err: Display> + JsonSchema + Send + 'static> Input for Path<T> {
    fn take(sent: &mut Sent) -> Result<Self> {
        let segment = sent.segments.pop_front().expect("the path has a part for each `Path`");
        let nothing = |it| format!("There is nothing at this path: {}.", cause(it));
        segment.parse().map(Self).map_err(|it| Error::not_found(nothing(it)))
    }

    fn describe(operation: &mut Operation) {
        operation.takes_segment::<T>();
    }
}

pub struct Query<T>(pub T);

impl<T: DeserializeOwned + JsonSchema + Send + 'static> Input for Query<T> {
    fn take(sent: &mut Sent) -> Result<Self> {
        let encoded = mem::take(&mut sent.query);
        let pairs = form_urlencoded::parse(encoded.as_bytes());
        only_known::<T>("query", pairs.map(|(name, _)| name))?;
        let query = serde_path_to_error::deserialize(serde_urlencoded::Deserializer::new(pairs));
        query.map(Self).map_err(|it| invalid("query", it))
    }

    fn describe(operation: &mut Operation) {
        operation.takes_query::<T>();
    }
}

/// A JSON object, whatever the `Content-Type`: `curl -d` calls everything a form.
pub struct Body<T>(pub T);

impl<T: DeserializeOwned + JsonSchema + Send + 'static> Input for Body<T> {
    fn take(sent: &mut Sent) -> Result<Self> {
        let bytes = mem::take(&mut sent.body);
        let object: Map<_, _> = serde_json::from_slice(&bytes).map_err(|it| {
            Error::invalid(format!("The body must be a JSON object in UTF-8: {}.", cause(it)))
        })?;
        only_known::<T>("body", object.keys())?;
        let body = serde_path_to_error::deserialize(Value::Object(object));
        body.map(Self).map_err(|it| invalid("body", it))
    }

    fn describe(operation: &mut Operation) {
        operation.takes_body::<T>();
    }
}

/// A misspelt filter would otherwise pass for none.
fn only_known<T: JsonSchema>(part: &str, mut names: impl Iterator<Item: AsRef<str>>) -> Result<()> {
    let known: Vec<_> = fields::<T>().into_iter().map(|field| field.name).collect();
    let Some(name) = names.find(|name| known.iter().all(|it| it != name.as_ref())) else {
        return Ok(());
    };
    let (name, known) = (cause(name.as_ref()), known.join("`, `"));
    Err(Error::invalid(format!("The {part} cannot have `{name}`. It takes `{known}`.")))
}

fn invalid(part: &str, error: impl Display) -> Error {
    Error::invalid(format!("The {part} is not valid: {}.", cause(error)))
}

fn cause(error: impl Display) -> String {
    text::clip(&error.to_string(), CAUSE_CHARS)
}
