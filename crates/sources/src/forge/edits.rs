//! Turning posts back to an earlier moment. Whoever may write to a project can edit anybody's
//! words there, and an author can rewrite a request after somebody else has endorsed it.

use std::collections::HashMap;

use jiff::Timestamp;

use super::{Change, Edit, Fault, Issue, Part, Platform, Post, PostId, Result};

const WITHHELD: &str = "(This text is withheld: it was edited after the message that follows it.)";

#[derive(Clone, Copy)]
pub enum Moment {
    /// Before anybody but its author had touched it.
    Written,
    /// When `reader` wrote a message below it.
    Seen { reader: Option<u64>, at: Timestamp },
}

impl Moment {
    /// The text before the first edit that came after this moment, if any did.
    fn before<'a>(self, post: &Post, edits: &'a [Edit]) -> Option<&'a Option<String>> {
        let is_by = |edit: &Edit, account: Option<u64>| account.is_some() && edit.editor == account;
        let is_later = |edit: &&Edit| match self {
            Self::Written => !is_by(edit, post.author_id()),
            Self::Seen { reader, at } => edit.at > at || (edit.at == at && !is_by(edit, reader)),
        };
        edits.iter().find(is_later).map(|edit| &edit.before)
    }

    fn may_precede_an_edit(self, post: &Post) -> bool {
        match self {
            Self::Written => post.updated > post.created,
            Self::Seen { at, .. } => post.updated > at,
        }
    }
}

#[derive(Default)]
pub struct Edits {
    known: HashMap<PostId, Vec<Edit>>,
    /// Why the others are not.
    fault: Option<Fault>,
}

impl Edits {
    pub async fn of(platform: &dyn Platform, project: &str, posts: &[&Post]) -> Self {
        match platform.edits(project, posts).await {
            Ok(known) => Self { known, fault: None },
            Err(fault) => Self { known: HashMap::new(), fault: Some(fault) },
        }
    }

    /// Where the text of that moment is lost, the post is nobody's word, or is withheld. While the
    /// forge will not say whether it is, this fails, so that the post is read again.
    pub fn rewind(&self, post: &Post, moment: Moment) -> Result<Post> {
        let is_suspect = moment.may_precede_an_edit(post);
        // A review does not say when it was updated.
        let is_undated = matches!(post.id.part, Part::Review(_)) && !post.body.is_empty();
        let before = match (self.known.get(&post.id), &self.fault) {
            (Some(edits), _) => moment.before(post, edits),
            // A server that keeps no edits at all could otherwise never deliver a review.
            (None, Some(Fault::Missing(_))) if !is_suspect => None,
            (None, Some(fault)) if is_suspect || is_undated => return Err(waiting(fault)),
            (None, _) => is_suspect.then_some(&None),
        };
        let post = post.clone();
        Ok(match (before, moment) {
            (None, _) => post,
            (Some(Some(body)), _) => Post { body: body.clone(), ..post },
            (Some(None), Moment::Written) => {
                Post { author: None, byline: post.author_id(), ..post }
            }
            (Some(None), Moment::Seen { .. }) => Post { body: WITHHELD.into(), ..post },
        })
    }

    pub fn rewind_issue(&self, issue: &Issue, changes: &[Change], moment: Moment) -> Result<Issue> {
        let mut renames: Vec<Edit> = (changes.iter())
            .filter_map(|it| if let Change::Renamed(edit) = it { Some(edit.clone()) } else { None })
            .collect();
        renames.sort_by_key(|edit| edit.at);
        let title = moment.before(&issue.post, &renames).cloned();
        let title = title.map_or_else(|| issue.title.clone(), Option::unwrap_or_default);
        Ok(Issue { title, post: self.rewind(&issue.post, moment)?, ..issue.clone() })
    }
}

/// Never `Missing`, which would pass for the Thread having been deleted.
fn waiting(fault: &Fault) -> Fault {
    match fault.passes() {
        true => fault.clone(),
        false => Fault::Denied(format!("messages wait until their edits can be read: {fault}")),
    }
}
