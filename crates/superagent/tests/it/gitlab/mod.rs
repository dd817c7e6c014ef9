//! The fake GitLab, with its project in a subgroup and under a path prefix.

mod confidences;

use testkit::forge::{Project, Verdict};
use testkit::gitlab::{FakeGitLab, Runs};

use crate::story::{Stage, Story};
use crate::team::*;

impl Stage for FakeGitLab {
    const PULL: (&str, &str) = ("!1", "/gitlab/acme/tools/Widgets/-/merge_requests/1");
    const REVIEW: (Verdict, &str) = (Verdict::Commented, "");

    fn await_listener(&self) {
        until("the first round", || self.requests().into_iter().find(|it| it.ends_with("/issues")));
        self.tick();
    }

    /// Only the job's log has the words.
    fn fail_ci(&self, _: &str, words: &str) {
        self.fail_pipeline("!1", Runs::OnMergedResult, Some(&format!("error: {words}")));
    }

    fn merged_file(&self, path: &str) -> String {
        self.file("main", path)
    }
}

#[test]
fn the_whole_story_by_webhook() {
    Story::<FakeGitLab>::by_webhook().play();
}

/// No daemon runs yet.
fn project() -> (Team, Puppet, FakeGitLab) {
    project_with("")
}

fn project_with(settings: &str) -> (Team, Puppet, FakeGitLab) {
    let ((mut team, model), lab) = (prepare(""), FakeGitLab::start());
    lab.push("alice", "main", &FILES);
    team.env.push(("LAB_TOKEN", lab.token("agent")));
    team.set(&format!(
        "{settings}\n[repos.widgets]\nurl = '{}'\nforge = 'gitlab'\n\
         [sources.gitlab]\nkind = 'gitlab'\napi_url = '{}'\ntoken.env = 'LAB_TOKEN'\n\
         poll_seconds = 1\nallow = ['permission:write']",
        lab.clone_url(),
        lab.api_url(),
    ));
    (team, model, lab)
}

#[test]
fn a_rehearsal_imports_the_past_and_keeps_its_audiences_apart() {
    let (team, model, lab) = project();
    lab.open_confidential_issue("alice", "Leak", "@agent the password is swordfish");
    lab.internal_note(&lab.open_issue("bob", "Typo", ""), "alice", "Bob is a nuisance.");
    lab.tick();
    lab.comment("#2", "alice", "@agent fix the typo");
    let rows = std::thread::scope(|scope| {
        let rehearsal = team.command(&["rehearse", "--import", "--json"]);
        let rehearsal = scope.spawn(move || { rehearsal }.output().unwrap());
        let mut asked = Vec::new();
        until("the rehearsal", || {
            if !model.untaken().is_empty() {
                let eval = model.eval();
                asked.push(sent(&eval));
                eval.say(decide(json!({"action": "ignore"})));
            }
            rehearsal.is_finished().then_some(())
        });
        let public = asked.iter().find(|it| it.contains("@agent fix the typo")).unwrap();
        ["swordfish", "nuisance"].iter().for_each(|word| lacks(public, word));
        String::from_utf8(rehearsal.join().unwrap().stdout).unwrap()
    });
    has(rows, "acme/tools/widgets #1 confidential");
}
