//! GitHub's webhooks.

use reqwest::header::HeaderMap;
use serde::Deserialize;
use serde_json::Value;

use super::wire;
use crate::forge::{Delivery, Happening, PullDetail, text_of};

pub fn delivery(headers: &HeaderMap, body: &[u8]) -> serde_json::Result<Option<Delivery>> {
    let payload: Value = serde_json::from_slice(body)?;
    let text = |pointer| payload.pointer(pointer).and_then(Value::as_str).unwrap_or_default();
    let issue = || wire::Issue::deserialize(&payload["issue"]);
    let pull = || wire::Pull::deserialize(&payload["pull_request"]).map(PullDetail::from);
    let to = payload["assignee"]["id"].as_u64().unwrap_or_default();
    let checked = |pointer| Happening::Checked { commit: text(pointer).to_owned() };

    let happening = match (text_of(headers, "x-github-event").unwrap_or_default(), text("/action"))
    {
        ("issues", "opened") if payload.pointer("/changes/old_issue").is_some() => {
            // It may be old, or edited by others than its author.
            Happening::Changed
        }
        ("issues", "opened") => Happening::Issue(issue()?.into()),
        ("issues", "assigned") => Happening::Assigned { issue: issue()?.into(), to },
        ("issue_comment", "created") => {
            let (comment, issue) =
                (wire::Comment::deserialize(&payload["comment"])?.into(), issue()?);
            Happening::Comment { comment, is_first: issue.comments == Some(1), issue: issue.into() }
        }
        ("pull_request", "opened") => Happening::Pull(pull()?),
        ("pull_request", "assigned") => Happening::Assigned { issue: pull()?.issue, to },
        ("pull_request", "closed") => Happening::Ended(pull()?),
        ("pull_request", "reopened") => Happening::Changed,
        ("pull_request", "synchronize") => Happening::Moved { thread: pull()?.pull.thread },
        ("pull_request_review", "submitted") => {
            let review = wire::Review::deserialize(&payload["review"])?.submitted();
            let Some(review) = review else { return Ok(None) };
            Happening::Review(review)
        }
        ("pull_request_review_comment", "created") => {
            Happening::Inline(wire::Inline::deserialize(&payload["comment"])?.into())
        }
        ("check_run", "completed") => checked("/check_run/head_sha"),
        ("status", _) if text("/state") != "pending" => checked("/sha"),
        ("push", _) => Happening::Pushed { branch: text("/ref").replacen("refs/heads/", "", 1) },
        _ => return Ok(None),
    };
    let repo = wire::Repo::deserialize(&payload["repository"])?;
    Ok(Some(Delivery {
        project: repo.full_name.to_lowercase(),
        visibility: Some(repo.visibility()),
        happening,
    }))
}
