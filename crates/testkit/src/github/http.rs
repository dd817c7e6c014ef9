//! Requests and answers as handlers see them, with GitHub's paging, sorting and errors.

use jiff::Timestamp;
use serde_json::{Value, json};

use super::auth::Credential;
use super::state::{Id, Post};
pub use crate::hosting::{Answer, Reply, http_date};

const LONGEST_BODY: usize = 65_536;

pub type Call = crate::hosting::Call<Credential>;

impl Reply {
    pub fn error(status: u16, message: &str) -> Self {
        Self::json(status, &error_body(status, message))
    }

    pub fn not_found() -> Self {
        Self::error(404, "Not Found")
    }

    pub fn unserved() -> Self {
        Self { unserved: true, ..Self::not_found() }
    }

    /// A 422, whose reason is only in `errors`.
    pub fn invalid(error: Value) -> Self {
        let mut body = error_body(422, "Validation Failed");
        body["errors"] = json!([error]);
        Self::json(422, &body)
    }

    pub fn invalid_field(field: &str) -> Self {
        Self::invalid(json!({"field": field, "code": "invalid"}))
    }
}

fn error_body(status: u16, message: &str) -> Value {
    let documentation = "https://docs.github.com/rest";
    json!({"message": message, "documentation_url": documentation, "status": status.to_string()})
}

pub fn found<T>(thing: Option<T>) -> Result<T, Reply> {
    thing.ok_or_else(Reply::not_found)
}

/// A number or id in a path.
pub fn number(segment: &str) -> Result<u64, Reply> {
    found(segment.parse().ok())
}

impl Call {
    pub fn accepts(&self, media: &str) -> bool {
        self.header("accept").is_some_and(|accept| accept.contains(media))
    }

    pub fn viewer(&self) -> Option<Id> {
        self.credential.as_ref().map(|credential| credential.user)
    }

    pub fn user(&self) -> Result<Id, Reply> {
        self.viewer().ok_or_else(|| Reply::error(401, "Requires authentication"))
    }

    /// A text of the body that may be left out.
    pub fn optional(&self, field: &str) -> Result<Option<&str>, Reply> {
        match &self.json[field] {
            Value::Null => Ok(None),
            Value::String(text) if text.chars().count() > LONGEST_BODY => {
                let message = format!("{field} is too long (maximum is {LONGEST_BODY} characters)");
                Err(Reply::invalid(json!({"field": field, "code": "custom", "message": message})))
            }
            Value::String(text) => Ok(Some(text)),
            _ => Err(Reply::invalid_field(field)),
        }
    }

    pub fn required(&self, field: &str) -> Result<&str, Reply> {
        let text = self.optional(field)?.filter(|text| !text.trim().is_empty());
        text.ok_or_else(|| Reply::invalid(json!({"field": field, "code": "missing_field"})))
    }

    /// Equal times count as since.
    pub fn since(&self) -> Result<i64, Reply> {
        let Some(since) = self.parameter("since") else { return Ok(i64::MIN) };
        since.parse().map(Timestamp::as_second).map_err(|_| Reply::invalid_field("since"))
    }

    /// Orders by `sort` and `direction`; `usual` is the direction when none is given.
    pub fn sort<T>(&self, items: &mut [&T], usual: &str, post: impl Fn(&T) -> &Post) {
        let by_update = self.parameter("sort") == Some("updated");
        items.sort_by_key(|item| if by_update { post(item).updated } else { post(item).created });
        if self.parameter("direction").unwrap_or(usual) == "desc" {
            items.reverse();
        }
    }

    pub fn list<T>(
        &self,
        items: impl IntoIterator<Item = T>,
        render: impl Fn(T) -> Value,
    ) -> Answer {
        self.page((30, 100), items.into_iter().collect(), render, |page| page)
    }
}
