//! Gitea's webhooks.

use reqwest::header::HeaderMap;
use serde::Deserialize;
use serde_json::Value;

use super::wire;
use crate::forge::{Delivery, Happening, text_of};

/// `is_open` is whether the server shows anything to strangers.
pub fn delivery(
    headers: &HeaderMap,
    body: &[u8],
    is_open: bool,
) -> serde_json::Result<Option<Delivery>> {
    let payload: Value = serde_json::from_slice(body)?;
    let text = |key| payload[key].as_str().unwrap_or_default();
    let issue = || wire::Issue::deserialize(&payload["issue"]).map(Into::into);
    let pull = || wire::Pull::deserialize(&payload["pull_request"]).map(|it| it.detail(None));

    let happening = match (text_of(headers, "x-gitea-event").unwrap_or_default(), text("action")) {
        ("issues", "opened") => Happening::Issue(issue()?),
        // On a pull request, a reply on a line looks just the same.
        ("issue_comment", "created") if payload["is_pull"] == false => {
            let comment = wire::Comment::deserialize(&payload["comment"])?.into();
            Happening::Comment { comment, issue: issue()?, is_first: false }
        }
        ("pull_request", "opened") => Happening::Pull(pull()?),
        ("pull_request", "closed") => Happening::Ended(pull()?),
        ("pull_request", "reopened") => Happening::Changed,
        ("pull_request", "synchronized") => Happening::Moved { thread: pull()?.pull.thread },
        // Neither a review nor an assignee is named.
        ("issue_comment", "created") | (_, "reviewed" | "assigned") => Happening::Changed,
        ("status", _) if text("state") != "pending" => {
            Happening::Checked { commit: text("sha").into() }
        }
        ("push", _) => Happening::Pushed { branch: text("ref").replacen("refs/heads/", "", 1) },
        _ => return Ok(None),
    };
    let repo = wire::Repo::deserialize(&payload["repository"])?;
    let (project, visibility) = (repo.full_name.to_lowercase(), Some(repo.visibility(is_open)));
    Ok(Some(Delivery { project, visibility, happening }))
}
