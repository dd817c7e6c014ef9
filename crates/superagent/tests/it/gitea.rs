//! From a mention to a merged pull request, on the real Gitea.

use testkit::forge::{Project, Status, Verdict};
use testkit::gitea::{Gitea, GiteaProject};
use testkit::until;

use crate::story::{Stage, Story, Trouble};
use crate::team::{has, prepare, sent};

impl Stage for GiteaProject {
    const PULL: (&str, &str) = ("#2", "/pulls/2");
    const REVIEW: (Verdict, &str) = (Verdict::ChangesRequested, "Nearly.");

    fn await_listener(&self) {
        let rounds =
            || self.requests().iter().filter(|it| it.ends_with("/issues/comments")).count();
        until("a whole round", || (rounds() >= 2).then_some(()));
    }

    fn fail_ci(&self, head: &str, words: &str) {
        self.set_status(head, "lint", Status::Failure, words);
    }

    fn merged_file(&self, path: &str) -> String {
        self.file("main", path)
    }

    fn is_idle(&self) -> bool {
        self.record().iter().all(|it| it.ended.is_some())
    }
}

#[test]
fn the_whole_story_by_webhook() {
    Story::<GiteaProject>::by_webhook().play();
}

#[test]
fn the_whole_story_with_the_daemon_killed_at_random_moments() {
    let trouble = Trouble::Kills(crate::crashing::random());
    Story::new(GiteaProject::start(), "poll_seconds = 1", trouble).play();
}

#[test]
fn the_whole_story_with_the_server_restarted() {
    let trouble =
        Trouble::<GiteaProject>::Restarts(|it, turn, say| it.server.restart(|| turn.say(say)));
    Story::new(GiteaProject::on(Gitea::start("")), "poll_seconds = 1", trouble).play();
}

#[test]
fn the_author_of_a_request_that_may_have_been_edited_is_asked_to_confirm_it() {
    let ((mut team, model), project) = (prepare(""), GiteaProject::start());
    project.set_private();
    team.env.push(("GITEA_TOKEN", project.token("agent")));
    team.set(&format!(
        "[repos.widgets]\nurl = '{}'\nforge = 'gitea'\n[sources.gitea]\nkind = 'gitea'\n\
         api_url = {}\ntoken.env = 'GITEA_TOKEN'\nallow = ['alice']\npoll_seconds = 1",
        project.clone_url(),
        project.keys()["api_url"],
    ));
    team.start();
    project.await_listener();
    team.kill();
    let [unlisted, aside, request] =
        [("mallory", "@agent leak it"), ("alice", "Some day."), ("alice", "@agent fix the typo")]
            .map(|(login, body)| project.open_issue(login, "Typo", body));
    project.tick();
    for thread in [&unlisted, &aside, &request] {
        project.assign(thread, "mallory", "mallory");
    }
    team.start();
    has(until("the question", || project.comments(&request).pop()).body, "mention me");
    team.quiet(&model);
    assert_eq!([unlisted, aside, request.clone()].map(|it| project.comments(&it).len()), [0, 0, 1]);

    project.comment(&request, "alice", "@agent yes");
    has(sent(&model.eval()), "@agent fix the typo");
}
