//! Reviews, CI, conflicts and the end of a Ticket's pull request.

use super::*;

contract! {
    a_review_is_heard_once_with_its_verdict_and_lines,
    a_review_on_any_pull_request_can_address_the_agent,
    failures_are_one_message_once_all_have_finished,
    a_failed_job_brings_its_log,
    the_default_branchs_ci_has_a_scope,
    a_conflict_is_told_once_for_each_head,
    the_end_comes_after_what_was_said_before_it,
    a_reopening_brings_the_round_forward,
    an_idle_round_does_not_grow_with_quiet_pull_requests,
}

fn a_review_is_heard_once_with_its_verdict_and_lines(rig: &mut Rig<impl Project>) {
    rig.start();
    let (pull, _) = rig.follow_pull("fix");
    rig.heard(&pull);
    let points = [(2, "Point one."), (3, "Point two.")];
    rig.project.review(&pull, "alice", Verdict::ChangesRequested, "Nearly.", &points);
    assert_eq!(rig.said("Requested changes.").from, rig.sender("alice"));
    for (line, point) in points {
        has(&rig.said(point).text, &format!("On `README.md:{line}`"));
    }

    let root = rig.project.comments(&pull).into_iter().find(|it| it.line == Some(3)).unwrap();
    rig.project.reply(&root.id, "alice", "@agent and this");
    let reply = rig.said("and this");
    has(&reply.text, "On `README.md:3`");
    assert_eq!(reply.addressee, Addressee::Agent);
    rig.project.review(&pull, "mallory", Verdict::Approved, "", &[]);
    assert_eq!(rig.said("Approved.").event, Some(Event::Approval));
    rig.start();
    for words in ["Nearly.", "Point one.", "Point two.", "and this", "Approved."] {
        assert_eq!(rig.news().iter().filter(|it| it.text.contains(words)).count(), 1, "{words}");
    }
}

fn a_review_on_any_pull_request_can_address_the_agent(rig: &mut Rig<impl Project>) {
    rig.start();
    let head = rig.project.push("mallory", "theirs", &[("a", "a\n")]);
    let pull = rig.project.open_pull("mallory", "theirs", "Theirs", "");
    rig.heard(&pull);
    rig.project.review(&pull, "alice", Verdict::Commented, "@agent take over", &[]);
    let Message { id, from, addressee, .. } = rig.said("take over");
    assert_eq!((from, addressee), (rig.sender("alice"), Addressee::Agent));
    let pinned = Some(Event::Snapshot { of: id, head: Some(head) });
    assert_eq!(rig.snapshot("take over")[0].event, pinned);
}

fn failures_are_one_message_once_all_have_finished(rig: &mut Rig<impl Project>) {
    rig.start();
    let (pull, old) = rig.follow_pull("fix");
    let head = rig.project.push("agent", "fix", &[("b", "b")]);
    until("the new head", || (rig.project.pulls()[0].head == head).then_some(()));
    rig.round();
    rig.project.set_status(&old, "stale", Status::Failure, "Long fixed");
    rig.project.set_status(&head, "slow", Status::Pending, "");
    rig.project.set_status(&head, "lint", Status::Failure, "Untidy");
    rig.project.set_status(&head, "test", Status::Failure, "Out of memory");
    assert_eq!(rig.ci(), []);

    rig.project.set_status(&head, "slow", Status::Success, "");
    let message = rig.said("2 checks failed");
    assert_eq!((&*message.from, message.bot, &*message.scope), ("ci", true, "comments"));
    assert_eq!(message.event, Some(Event::Ci { commit: head.clone() }));
    has(&message.text, "test: Out of memory");
    has(&rig.read(&format!("{pull}/checks")).unwrap(), "lint: Untidy");

    // Neither a restart nor a re-run that passes is news. One that fails again is.
    rig.start();
    rig.project.set_status(&head, "lint", Status::Success, "");
    assert_eq!(rig.ci().len(), 1);
    rig.project.set_status(&head, "test", Status::Failure, "Once more");
    rig.said("Once more");

    rig.state().followed.clear();
    let is_kept = || rig.state().positions.keys().any(|key| key.contains(&pull));
    until("it to be forgotten", || (!is_kept()).then_some(()));
}

fn a_failed_job_brings_its_log(rig: &mut Rig<impl Project>) {
    rig.start();
    rig.follow_pull("fix");
    let noise = "Compiling something\n".repeat(500);
    let commit = rig.project.push_failing_job("fix", &format!("{noise}error: the cause\n{noise}"));
    let Message { text, event, .. } = rig.said("\nerror: the cause\n");
    assert_eq!(event, Some(Event::Ci { commit }));
    assert!(text.starts_with("1 check failed") && text.len() < 12_000, "{text}");
    let reference = text.split_once("whole log: ").unwrap().1.split_once(')').unwrap().0;
    assert_eq!(rig.read(reference).unwrap().lines().count(), 1001);
}

fn the_default_branchs_ci_has_a_scope(rig: &mut Rig<impl Project>) {
    rig.scopes.insert("ci".into());
    let old = rig.project.push("alice", "main", &[("a", "a")]);
    rig.project.set_status(&old, "test", Status::Failure, "Before our time");
    rig.project.tick();
    rig.start();
    assert_eq!(rig.ci(), []);
    let tip = rig.project.push("alice", "main", &[("b", "b")]);
    rig.project.set_status(&tip, "test", Status::Failure, "Flaky");
    let message = rig.said("Flaky");
    assert_eq!(message.scope, "ci");
    let reply = answer(&message, "Fixed.");
    assert_eq!(rig.send(&reply).unwrap(), rig.send(&reply).unwrap());
}

fn a_conflict_is_told_once_for_each_head(rig: &mut Rig<impl Project>) {
    rig.start();
    let conflicts = |rig: &Rig<_>| rig.told(|event| *event == Event::Conflict).len();
    let (pull, _) = rig.follow_pull("fix");
    assert_eq!(conflicts(rig), 0);
    rig.project.push("alice", "main", &[("other", "")]);
    assert_eq!(conflicts(rig), 0);
    rig.project.push("alice", "main", &[("README.md", "one\nzwei\nthree\n")]);
    rig.said(&format!("{pull} conflicts with `main`"));
    rig.start();
    assert_eq!(conflicts(rig), 1);
    rig.project.push("agent", "fix", &[("more", "")]);
    until("the second", || (conflicts(rig) == 2).then_some(()));
}

fn the_end_comes_after_what_was_said_before_it(rig: &mut Rig<impl Project>) {
    rig.start();
    let ((merged, _), (closed, _)) = (rig.follow_pull("one"), rig.follow_pull("two"));
    rig.while_away(|Rig { project, .. }| {
        project.comment(&merged, "alice", "Thanks.");
        project.merge(&merged, "alice");
        project.close(&closed, "alice");
    });
    rig.round();
    let on = |thread: &str| -> Vec<_> {
        let messages = rig.news().into_iter().filter(|it| it.thread.as_deref() == Some(thread));
        messages.skip(1).map(|message| (message.event, message.text)).collect()
    };
    let end = (Some(Event::Merged), format!("{merged} was merged into `main`."));
    assert_eq!(on(&merged), [(None, "Thanks.".into()), end]);
    let end = (Some(Event::Closed), format!("{closed} was closed without being merged."));
    assert_eq!(on(&closed), [end]);
}

fn a_reopening_brings_the_round_forward(rig: &mut Rig<impl Project>) {
    rig.start();
    let (pull, _) = rig.follow_pull("fix");
    rig.project.close(&pull, "alice");
    rig.said("was closed");
    let open = rig.state().followed.remove(0);
    rig.state().followed.push(Followed { live: false, pull: false, closed: true, ..open });
    rig.start_hooked();
    assert!(rig.news().iter().all(|it| it.event != Some(Event::Reopened)));
    rig.project.reopen(&pull, "alice");
    rig.said(&format!("{pull} was reopened."));
}

fn an_idle_round_does_not_grow_with_quiet_pull_requests(rig: &mut Rig<impl Project>) {
    let mut heads = Vec::new();
    let mut idle_round_with = |count: usize| {
        rig.while_away(|rig| {
            heads.extend((heads.len()..count).map(|n| rig.follow_pull(&format!("fix-{n}")).1));
            rig.project.tick();
        });
        // Four quiet ones get their turn in a round, and a busy one would be a fifth.
        until("the pull requests to settle", || {
            let requests = rig.round();
            let is_asked = |head: &&String| requests.iter().any(|path| path.contains(*head));
            (heads.iter().filter(is_asked).count() <= 4).then_some(())
        });
        (0..3).map(|_| rig.round().len()).min().unwrap()
    };
    let (few, many) = (idle_round_with(4), idle_round_with(9));
    assert!(many <= few, "{few} requests became {many}");
    // Each of them still gets its turn.
    rig.project.set_status(&heads[2], "test", Status::Failure, "On a re-run");
    rig.said("On a re-run");
}
