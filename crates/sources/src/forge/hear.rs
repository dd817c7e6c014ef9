//! What must be asked of the forge before something new can be stored.

use jiff::Timestamp;

use super::compose::Place;
use super::cursor::whole_second;
use super::edits::{Edits, Moment};
use super::round::Heard;
use super::taken::Taken;
use super::{Change, Inline, Issue, Part, Platform, PullState, Result, review};

impl<'a> Place<'a> {
    /// Without a `start`, listening starts now.
    pub async fn survey(
        platform: &'a dyn Platform,
        project: &'a str,
        start: Option<Timestamp>,
    ) -> Result<Self> {
        let me = platform.me(project).await?;
        let about = platform.project(project).await?;
        let start = start.unwrap_or_else(|| whole_second(platform.api().now()));
        let (visibility, default_branch) = (about.visibility, about.default_branch);
        Ok(Self { platform, project, visibility, default_branch, me, start })
    }

    /// The opening of an issue or pull request, if it is new.
    pub async fn hear_opening(&self, issue: &Issue, taken: &Taken) -> Result<Vec<Heard>> {
        let Self { platform, project, .. } = *self;
        let thread = &issue.post.id.thread;
        if !taken.lacks(thread, issue.post.created) {
            return Ok(Vec::new());
        }
        let changes = platform.changes(project, thread).await?;
        let edits = Edits::of(platform, project, &[&issue.post]).await;
        let issue = edits.rewind_issue(issue, &changes, Moment::Written)?;
        let message = match issue.is_pull {
            true => self.opened(&issue, &platform.pull(project, thread).await?.pull.branch),
            false => self.issue(&issue),
        };
        taken.add([(issue.post.created, thread.clone())]);
        Ok(vec![message.into()])
    }

    pub async fn hear_assignments(&self, issue: &Issue, taken: &Taken) -> Result<Vec<Heard>> {
        if !issue.assignees.contains(&self.me.id) {
            return Ok(Vec::new());
        }
        let mut messages = Vec::new();
        for change in self.platform.changes(self.project, &issue.post.id.thread).await? {
            if let Change::Assigned { id, at, by, to } = change
                && to == self.me.id
            {
                let message = self.assigned(issue, id, at, by.as_ref());
                messages.extend(taken.lacks(&message.id, at).then_some(message));
            }
        }
        let heard = self.with_past(messages).await?;
        taken.add(heard.iter().filter_map(|it| Some((it.message.at?, it.message.id.clone()))));
        Ok(heard)
    }

    /// For a pull request that was last known to be closed. One that has been merged since was
    /// reopened first, and its end is heard once it is followed again.
    pub async fn hear_reopening(&self, issue: &Issue, taken: &Taken) -> Result<Vec<Heard>> {
        let (thread, updated) = (&issue.post.id.thread, issue.post.updated);
        let seen = format!("{thread}/{}", if issue.is_open { "open" } else { "ended" });
        if !taken.lacks(&seen, updated) {
            return Ok(Vec::new());
        }
        let state = self.platform.pull(self.project, thread).await?.pull.state;
        taken.add([(updated, seen)]);
        Ok(Vec::from_iter((state != PullState::Closed).then(|| self.reopened(issue).into())))
    }

    /// A pull request's new reviews, and those of the `fresh` inline comments that are part of none.
    pub async fn hear_reviews(
        &self,
        thread: &str,
        fresh: &[&Inline],
        taken: &Taken,
    ) -> Result<Vec<Heard>> {
        let Self { platform, project, .. } = *self;
        let mut reviews = platform.reviews(project, thread).await?;
        // One whose review is not listed is still a draft, and comes with that review.
        let is_alone = |inline: &&Inline| {
            let Some(id) = inline.review.map(Part::Review) else { return true };
            reviews.iter().any(|it| it.post.id.part == id && !review::belongs(inline, it))
        };
        let alone: Vec<&Inline> = fresh.iter().copied().filter(is_alone).collect();
        reviews.retain(|review| taken.lacks(&review.post.id.to_string(), review.post.created));
        let mut inlines = Vec::new();
        if !reviews.is_empty() {
            inlines = platform.inlines_on(project, thread).await?;
            inlines.retain(|inline| reviews.iter().any(|review| review::belongs(inline, review)));
            inlines.sort_by_key(|inline| inline.post.id.part);
        }

        let posts = inlines.iter().chain(alone.iter().copied()).map(|inline| &inline.post);
        let posts: Vec<_> = posts.chain(reviews.iter().map(|review| &review.post)).collect();
        let edits = Edits::of(platform, project, &posts).await;
        let written = |inline: &Inline| -> Result<Inline> {
            Ok(Inline { post: edits.rewind(&inline.post, Moment::Written)?, ..inline.clone() })
        };
        let mut messages = Vec::new();
        for review in &mut reviews {
            let own = inlines.iter().filter(|inline| review::belongs(inline, review));
            let own: Vec<_> = own.map(written).collect::<Result<_>>()?;
            review.post = edits.rewind(&review.post, Moment::Written)?;
            messages.extend(review::fold(self, review, &own));
        }
        for inline in alone {
            messages.push(review::inline(self, &written(inline)?));
        }
        let heard = self.with_past(messages).await?;
        taken.add(reviews.iter().map(|it| (it.post.created, it.post.id.to_string())));
        Ok(heard)
    }
}
