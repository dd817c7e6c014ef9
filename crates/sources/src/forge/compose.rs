//! What happened on a project, as messages. Polling and webhooks both come through here, so they
//! cannot differ.

use domain::{Addressee, Event, Message, Visibility};
use jiff::Timestamp;

use super::visible::Visible;
use super::{Account, Issue, Platform, Post, PullDetail, PullState, marker, roster};
use crate::mentions;

pub const ISSUES: &str = "issues";
pub const PULLS: &str = "pulls";
pub const COMMENTS: &str = "comments";
pub const CI: &str = "ci";
pub const SCOPES: [&str; 4] = [ISSUES, PULLS, COMMENTS, CI];

/// The sender of what no account answers for. A list resolves to ids, so none can hold this.
pub const NOBODY: &str = "unknown";

/// A project as we last saw it.
#[derive(Clone)]
pub struct Place<'a> {
    pub platform: &'a dyn Platform,
    pub project: &'a str,
    pub visibility: Visibility,
    pub default_branch: String,
    pub me: Account,
    /// When we first listened here. Nothing older starts work.
    pub start: Timestamp,
}

impl Place<'_> {
    pub fn message(&self, thread: &str, id: String, from: Option<&Account>) -> Message {
        Message {
            place: self.project.to_owned(),
            visibility: self.visibility,
            scope: COMMENTS.into(),
            id,
            thread: Some(thread.to_owned()),
            from: from.map_or(NOBODY.into(), |from| roster::sender(from.id)),
            name: from.map(|from| from.login.clone()),
            bot: from.is_some_and(|from| from.bot),
            ..Message::default()
        }
    }

    pub fn is_own(&self, post: &Post) -> bool {
        post.author_id() == Some(self.me.id) && marker::of(&post.body).is_some()
    }

    pub fn comment(&self, post: &Post) -> Message {
        let Visible { text, mut attachments } =
            Visible::of(&post.body, |it| self.platform.is_upload(it));
        // An upload is fetched by way of the post that shows it.
        attachments.iter_mut().for_each(|it| it.key = format!("{} {}", post.id, it.key));
        post.circle.enclose(Message {
            own: self.is_own(post),
            // The agent does not ask itself what it meant.
            byline: post.byline.filter(|_| marker::of(&post.body).is_none()).map(roster::sender),
            addressee: mentions::addressee(&self.me.handle, [], &text),
            text,
            attachments,
            at: Some(post.created),
            url: post.url.clone(),
            ..self.message(&post.id.thread, post.id.to_string(), post.author.as_ref())
        })
    }

    pub fn issue(&self, issue: &Issue) -> Message {
        let body = self.comment(&issue.post);
        let title = domain::text::visible(&issue.title);
        let addressee = match (mentions::addressee(&self.me.handle, [], &title), body.addressee) {
            (Addressee::Agent, _) => Addressee::Agent,
            (in_title, Addressee::Nobody) => in_title,
            (_, in_body) => in_body,
        };
        let text = paragraphs([title.trim(), &body.text]);
        Message { scope: ISSUES.into(), addressee, text, ..body }
    }

    pub fn opened(&self, issue: &Issue, branch: &str) -> Message {
        let message = self.issue(issue);
        let scope = if message.own { COMMENTS } else { PULLS }.into();
        Message { scope, event: Some(Event::Opened { branch: branch.to_owned() }), ..message }
    }

    pub fn assigned(&self, issue: &Issue, id: u64, at: Timestamp, by: Option<&Account>) -> Message {
        let thread = &issue.post.id.thread;
        let what = if issue.is_pull { "pull request" } else { "issue" };
        issue.post.circle.enclose(Message {
            addressee: Addressee::Agent,
            text: format!("Assigned this {what} to @{}.", self.me.handle),
            at: Some(at),
            url: issue.post.url.clone(),
            ..self.message(thread, format!("{thread}/assigned/{id}"), by)
        })
    }

    pub fn ended(&self, PullDetail { pull, ended, merged_by, .. }: &PullDetail) -> Option<Message> {
        let (thread, base) = (&pull.thread, &pull.base);
        let (event, id, text) = match pull.state {
            PullState::Open => return None,
            PullState::Merged => {
                (Event::Merged, "merged".into(), format!("{thread} was merged into `{base}`."))
            }
            // It can be reopened, and closed again.
            PullState::Closed => {
                let id = format!("closed/{}", ended.unwrap_or_default().as_second());
                (Event::Closed, id, format!("{thread} was closed without being merged."))
            }
        };
        Some(Message {
            text,
            event: Some(event),
            at: *ended,
            url: Some(pull.url.clone()),
            ..self.message(thread, format!("{thread}/{id}"), merged_by.as_ref())
        })
    }

    pub fn reopened(&self, Issue { post, .. }: &Issue) -> Message {
        let thread = &post.id.thread;
        Message {
            text: format!("{thread} was reopened."),
            event: Some(Event::Reopened),
            at: Some(post.updated),
            url: post.url.clone(),
            ..self.message(thread, format!("{thread}/reopened/{}", post.updated.as_second()), None)
        }
    }

    pub fn conflict(&self, PullDetail { pull, .. }: &PullDetail) -> Message {
        let (thread, base) = (&pull.thread, &pull.base);
        Message {
            text: format!("{thread} conflicts with `{base}`, and cannot be merged as it is."),
            url: Some(pull.url.clone()),
            ..self.automatic(thread, &format!("conflict/{}", pull.head), Event::Conflict)
        }
    }

    /// A message from CI, as of now.
    pub fn automatic(&self, thread: &str, id: &str, event: Event) -> Message {
        Message {
            from: CI.into(),
            bot: true,
            event: Some(event),
            at: Some(self.platform.api().now()),
            ..self.message(thread, format!("{thread}/{id}"), None)
        }
    }
}

/// Makes a message one that starts and wakes nothing.
pub fn history(message: Message) -> Message {
    Message { event: Some(Event::History), addressee: Addressee::Nobody, ..message }
}

/// Those that are not empty, with a blank line between them.
pub fn paragraphs<'a>(parts: impl IntoIterator<Item = &'a str>) -> String {
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n\n")
}
