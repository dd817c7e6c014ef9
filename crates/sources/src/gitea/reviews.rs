//! Reviews and their comments on lines, which Gitea lists only review by review.

use std::collections::HashMap;
use std::sync::Mutex;
use std::time::Duration;

use jiff::Timestamp;
use reqwest::Method;
use serde_json::json;

use super::client::Gitea;
use super::wire::{self, Entry};
use crate::forge::hub::Routes;
use crate::forge::*;

/// After this, nothing more can happen that has the same time.
const SETTLED: Duration = Duration::from_secs(2);

/// By project and Thread: when a pull request was updated, and its comments on lines until then.
#[derive(Default)]
pub struct Recent(Mutex<HashMap<String, Known>>);

type Known = HashMap<String, (Timestamp, Vec<Inline>)>;

impl Gitea {
    async fn all_reviews(&self, project: &str, thread: &str) -> Result<Vec<wire::Review>> {
        self.on(project, "pulls", thread, "/reviews")?.list().await
    }

    async fn lines_of(&self, project: &str, thread: &str, id: u64) -> Result<Vec<wire::Line>> {
        self.on(project, "pulls", thread, &format!("/reviews/{id}/comments"))?.get().await
    }

    /// A review is dated from its draft. Its entry in the timeline has the time of its submission,
    /// and the summary that readers see.
    pub async fn submitted(
        &self,
        project: &str,
        thread: &str,
    ) -> Result<Vec<(wire::Review, Entry)>> {
        let mut reviews = self.all_reviews(project, thread).await?;
        reviews.retain(|review| review.verdict().is_some());
        if reviews.is_empty() {
            return Ok(Vec::new());
        }
        let timeline = self.timeline(project, thread).await?.into_iter();
        let mut entries: HashMap<_, _> =
            timeline.filter(|it| it.kind == "review").map(|it| (it.review_id, it)).collect();
        Ok(reviews.into_iter().filter_map(|it| entries.remove(&it.id).map(|at| (it, at))).collect())
    }

    /// Oldest first, each with the review that it was submitted with. A later reply has none.
    async fn lines(&self, project: &str, thread: &str) -> Result<Vec<(wire::Line, Option<u64>)>> {
        let mut lines = Vec::new();
        for (review, entry) in self.submitted(project, thread).await? {
            if review.comments_count > 0 {
                let own = self.lines_of(project, thread, review.id).await?.into_iter();
                lines.extend(own.map(|it| ((it.id() < entry.id).then_some(review.id), it)));
            }
        }
        lines.sort_by_key(|(_, line)| line.id());
        Ok(lines.into_iter().map(|(review, line)| (line, review)).collect())
    }

    /// The comments on one line show as one thread.
    pub async fn inline_threads(&self, project: &str, thread: &str) -> Result<Vec<Inline>> {
        let mut roots = HashMap::new();
        let inline = |(line, review): (wire::Line, _)| {
            let spot = (line.path.clone(), line.position, line.original_position);
            let root = *roots.entry(spot).or_insert(line.id());
            line.inline(thread, review, root)
        };
        Ok(self.lines(project, thread).await?.into_iter().map(inline).collect())
    }

    /// Only the pull requests that have changed since the last time are asked.
    pub async fn inlines_since(&self, project: &str, since: Timestamp) -> Result<Vec<Inline>> {
        let settled = self.api.now() - SETTLED;
        let call = self.updated_since(project, "/issues", since)?.query("state", "all");
        let pulls = call.query("type", "pulls").list::<wire::Issue>().await?;
        let mut before = self.recent.0.lock().unwrap().get(project).cloned().unwrap_or_default();
        let (mut known, mut all) = (Known::new(), Vec::new());
        for Post { id: PostId { thread, .. }, updated, .. } in
            pulls.into_iter().map(|pull| Issue::from(pull).post)
        {
            let inlines = match before.remove(&thread).filter(|(at, _)| *at == updated) {
                Some((_, inlines)) => inlines,
                None => optional(self.inline_threads(project, &thread).await)?.unwrap_or_default(),
            };
            all.extend(inlines.iter().filter(|it| it.post.updated >= since).cloned());
            known.extend((updated < settled).then_some((thread, (updated, inlines))));
        }
        self.recent.0.lock().unwrap().insert(project.to_owned(), known);
        Ok(all)
    }

    /// There is no route for a reply, so it is a review with one comment on the same line.
    pub async fn reply(&self, project: &str, thread: &str, root: u64, body: &str) -> Result<u64> {
        let me = self.me(project).await?.id;
        // That would be submitted along with it, and may be a person's who shares the account.
        if self.all_reviews(project, thread).await?.iter().any(|review| review.is_draft_of(me)) {
            return Err(Fault::Refused("the account has a review that is still a draft".into()));
        }
        let gone = || Fault::Missing("the comment on the line is gone".into());
        let lines = self.lines(project, thread).await?;
        let (root, _) = lines.iter().find(|(line, _)| line.id() == root).ok_or_else(gone)?;
        let comment = json!({
            "path": root.path, "body": body,
            "new_position": root.position, "old_position": root.original_position,
        });
        let call = self.on(project, "pulls", thread, "/reviews")?;
        let review = json!({"event": "COMMENT", "comments": [comment]});
        let review: wire::Review = call.write(Method::POST, review).await?;
        self.lines_of(project, thread, review.id)
            .await?
            .first()
            .map(wire::Line::id)
            .ok_or_else(gone)
    }
}
