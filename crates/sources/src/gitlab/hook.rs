//! GitLab's webhooks. Their payloads do not say who has edited a text or could read it before, so
//! they only bring a round forward.

use reqwest::header::HeaderMap;
use ring::hmac;
use serde::de::Error;
use serde_json::Value;

use crate::forge::{Delivery, Happening};

/// GitLab sends the secret itself.
pub fn is_signed(headers: &HeaderMap, secret: &str) -> bool {
    let key = hmac::Key::new(hmac::HMAC_SHA256, b"");
    let expected = hmac::sign(&key, secret.as_bytes());
    let token = headers.get("x-gitlab-token");
    token.is_some_and(|token| hmac::verify(&key, token.as_bytes(), expected.as_ref()).is_ok())
}

pub fn delivery(body: &[u8]) -> serde_json::Result<Option<Delivery>> {
    let payload: Value = serde_json::from_slice(body)?;
    let text = |pointer| {
        payload.pointer(pointer).and_then(Value::as_str).ok_or(Error::missing_field(pointer))
    };
    let happening = match (text("/object_kind")?, payload["merge_request"]["iid"].as_u64()) {
        ("issue" | "work_item" | "merge_request" | "note", _) => Happening::Changed,
        // It may run on the result of the merge, which is no branch's head.
        ("pipeline", Some(iid)) => Happening::Moved { thread: format!("!{iid}") },
        ("pipeline", None) => Happening::Checked { commit: text("/object_attributes/sha")?.into() },
        ("push", _) => Happening::Pushed { branch: text("/ref")?.replacen("refs/heads/", "", 1) },
        _ => return Ok(None),
    };
    // An event of a group's own, such as on an epic, has no project.
    let Ok(project) = text("/project/path_with_namespace") else { return Ok(None) };
    Ok(Some(Delivery { project: project.to_lowercase(), visibility: None, happening }))
}
