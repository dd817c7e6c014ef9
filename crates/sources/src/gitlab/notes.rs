//! What an issue or merge request and its notes mean. Reviews, assignments and edits are known
//! only from the system notes that record them, which are always in English.

use std::collections::HashSet;
use std::time::Duration;

use jiff::Timestamp;
use pulldown_cmark::{Event, Parser};

use super::wire::{Discussion, Item, MergeRequest, Note, User};
use crate::forge::{
    Account, Change, Circle, Edit, Inline, Issue, Part, Post, PostId, Pull, PullDetail, PullState,
    Review, Verdict, whole_second,
};

pub const DRAFT: &str = "Draft: ";

pub struct Page {
    pub thread: String,
    pub item: Item,
    pub discussions: Vec<Discussion>,
    /// Which of the accounts in it are programs.
    pub bots: HashSet<u64>,
    /// What was written up to then is confidential.
    pub hidden_until: Timestamp,
}

impl Page {
    /// What was said in confidence stays so when it is heard after the issue was made public. The
    /// notes also tell if it was made confidential just after it was listed.
    pub fn keeping_confidences(self) -> Self {
        let until = |note: &Note| match note.body.strip_prefix("made the ")? {
            what if what.ends_with(" visible to everyone") => Some(note.created_at),
            what => what.ends_with(" confidential").then_some(Timestamp::MAX),
        };
        let last = records(&self.discussions).filter_map(until).last();
        Self { hidden_until: self.hidden_until.max(last.unwrap_or(Timestamp::MIN)), ..self }
    }

    pub fn issue(&self) -> Issue {
        let Item { title, description, author, assignees, web_url, .. } = &self.item;
        // A note does not always move the time of its Thread.
        let noted = notes(&self.discussions).map(|note| note.created_at);
        let (created, updated) =
            times(self.item.created_at, noted.fold(self.item.updated_at, Ord::max));
        let is_pull = self.thread.starts_with('!');
        Issue {
            post: Post {
                id: PostId { thread: self.thread.clone(), part: Part::Opening },
                key: String::new(),
                author: author.as_ref().map(|it| account(it, &self.bots)),
                byline: None,
                body: description.clone().unwrap_or_default(),
                created,
                updated,
                url: Some(web_url.clone()),
                circle: self.circle(self.item.created_at),
            },
            title: title.strip_prefix(DRAFT).filter(|_| is_pull).unwrap_or(title).into(),
            is_pull,
            is_open: self.item.state() == PullState::Open,
            assignees: assignees.iter().flatten().map(|user| user.id).collect(),
        }
    }

    pub fn detail(&self, request: MergeRequest) -> PullDetail {
        let state = request.item.state();
        let ended = if state == PullState::Merged { request.merged_at } else { request.closed_at };
        // Until it has ended, this is whoever has asked for a merge.
        let merger = request.merge_user.as_ref().filter(|_| state == PullState::Merged);
        PullDetail {
            issue: self.issue(),
            draft: request.draft,
            conflicts: request.conflicts(),
            ended: (state != PullState::Open)
                .then(|| whole_second(ended.unwrap_or(request.item.updated_at))),
            merged_by: merger.map(|it| account(it, &self.bots)),
            pull: Pull {
                thread: self.thread.clone(),
                url: request.item.web_url,
                state,
                branch: request.source_branch,
                head: request.sha.unwrap_or_default(),
                head_ref: format!("refs/merge-requests/{}/head", request.item.iid),
                base: request.target_branch,
            },
        }
    }

    pub fn comments(&self) -> Vec<Post> {
        let comments = notes(&self.discussions).filter(|it| !it.system && it.position.is_none());
        comments.map(|note| self.post(note, Part::Comment(note.id))).collect()
    }

    /// The API does not tell which of them were submitted together.
    pub fn inlines(&self) -> Vec<Inline> {
        let inline = |root: &Note, note: &Note| {
            let position = note.position.as_ref().filter(|_| !note.system)?;
            Some(Inline {
                post: self.post(note, Part::Inline(note.id)),
                review: None,
                root: root.id,
                path: position.path(),
                lines: position.lines(),
                hunk: String::new(),
            })
        };
        (self.discussions.iter())
            .flat_map(|it| it.notes.iter().filter_map(|note| inline(&it.notes[0], note)))
            .collect()
    }

    pub fn reviews(&self) -> Vec<Review> {
        let review = |note: &Note| {
            let verdict = match note.body.as_str() {
                "approved this merge request" => Verdict::Approved,
                "requested changes" => Verdict::ChangesRequested,
                _ => return None,
            };
            let post = self.post(note, Part::Review(note.id));
            Some(Review {
                post: Post { body: String::new(), updated: post.created, ..post },
                verdict,
            })
        };
        records(&self.discussions).filter_map(review).collect()
    }

    /// Of assignments, those to the people who are still assigned.
    pub fn changes(&self) -> Vec<Change> {
        let mut changes = Vec::new();
        for note in records(&self.discussions) {
            if let Some(titles) = note
                .body
                .trim_start_matches("<p>")
                .trim_start_matches("<div>")
                .strip_prefix("changed title from ")
            {
                changes.push(Change::Renamed(Edit { before: old_title(titles), ..edit(note) }));
            }
            let Some(names) = note.body.strip_prefix("assigned to ") else { continue };
            let names = names
                .split([' ', ','])
                .take_while(|it| !matches!(*it, "unassigned" | "additionally"));
            for name in names.filter_map(|word| word.strip_prefix('@')) {
                let assignee = self.item.assignees.iter().flatten().find(|it| it.username == name);
                changes.extend(assignee.map(|assignee| Change::Assigned {
                    id: note.id,
                    at: whole_second(note.created_at),
                    by: note.author.as_ref().map(|it| account(it, &self.bots)),
                    to: assignee.id,
                }));
            }
        }
        changes
    }

    fn circle(&self, written: Timestamp) -> Circle {
        if written <= self.hidden_until { Circle::Confidential } else { Circle::Project }
    }

    fn post(&self, note: &Note, part: Part) -> Post {
        let post = post(note, PostId { thread: self.thread.clone(), part }, &self.bots);
        let url = Some(format!("{}#note_{}", self.item.web_url, note.id));
        Post { url, circle: post.circle.max(self.circle(note.created_at)), ..post }
    }
}

pub fn notes(discussions: &[Discussion]) -> impl Iterator<Item = &Note> {
    discussions.iter().flat_map(|discussion| &discussion.notes)
}

fn records(discussions: &[Discussion]) -> impl Iterator<Item = &Note> {
    notes(discussions).filter(|note| note.system)
}

pub fn account(User { id, username }: &User, bots: &HashSet<u64>) -> Account {
    Account { id: *id, login: username.clone(), handle: username.clone(), bot: bots.contains(id) }
}

/// As far as the note alone tells.
pub fn post(note: &Note, id: PostId, bots: &HashSet<u64>) -> Post {
    let (created, updated) = times(note.created_at, note.updated_at);
    Post {
        id,
        key: format!("gid://gitlab/Note/{}", note.id),
        author: note.author.as_ref().map(|it| account(it, bots)),
        byline: None,
        body: note.body.clone(),
        created,
        updated,
        url: None,
        circle: if note.internal { Circle::Internal } else { Circle::Project },
    }
}

/// Things begin in whole seconds, as on the server's clock. A change within one still shows.
fn times(created: Timestamp, updated: Timestamp) -> (Timestamp, Timestamp) {
    let start = whole_second(created);
    (start, if updated > created { updated.max(start + Duration::from_nanos(1)) } else { start })
}

/// No earlier text can be had. An edit that ticks a box is recorded as only that, whatever else it
/// changes.
pub fn description_edits(discussions: &[Discussion]) -> Vec<Edit> {
    let is_edit = |note: &&Note| {
        note.body == "changed the description"
            || note.body.starts_with("marked the checklist item ")
            || note.body.starts_with("marked the task table item ")
    };
    records(discussions).filter(is_edit).map(edit).collect()
}

fn edit(note: &Note) -> Edit {
    let editor = note.author.as_ref().map(|author| author.id);
    Edit { at: whole_second(note.created_at), editor, before: None }
}

/// The first of two titles, in which the differences are marked. It was Markdown before it was HTML.
fn old_title(titles: &str) -> Option<String> {
    if let Some(marked) = titles.strip_prefix("**") {
        return Some(marked.split_once("** to **")?.0.replace("{-", "").replace("-}", ""));
    }
    let (html, _) = titles.split_once("</code>")?;
    // Only its entities need reading, so all else is escaped.
    let text =
        html.split('<').filter_map(|piece| Some(piece.split_once('>')?.1)).collect::<String>();
    let escape = |c: char| {
        (c.is_ascii_punctuation() && !"&#;".contains(c)).then_some('\\').into_iter().chain([c])
    };
    let escaped: String = text.chars().flat_map(escape).collect();
    let texts = Parser::new(&escaped)
        .filter_map(|it| if let Event::Text(text) = it { Some(text) } else { None });
    Some(texts.map(|text| text.to_string()).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_old_title_is_read_from_either_form_of_its_note() {
        let html = r#"<code class="idiff">Fix *a* &amp; <span class="idiff deletion">&lt;b&gt;</span></code> to <code class="idiff">Fix</code></p>"#;
        assert_eq!(old_title(html).unwrap(), "Fix *a* & <b>");
        assert_eq!(old_title("**Fix {-this-}** to **Fix {+that+}**").unwrap(), "Fix this");
    }
}
