//! A link as a person copies it is often not the one that was stored with its message.

use url::Url;

/// The id or the plain link of the message that `link` leads to.
pub fn message_behind(link: &str) -> Option<String> {
    let mut url = Url::parse(link).ok()?;
    let path = url.path().trim_end_matches('/').to_owned();
    let path = match path.split('/').collect::<Vec<_>>()[..] {
        // Slack's permalink has the message's timestamp without its point.
        ["", "archives", _, stamp] => {
            let digits = stamp.strip_prefix('p')?;
            let (seconds, fraction) = digits.split_at_checked(digits.len().checked_sub(6)?)?;
            return Some(format!("{seconds}.{fraction}"));
        }
        // A tab of a pull request, such as its files.
        ["", owner, name, pull @ ("pull" | "pulls"), number, ..] => {
            format!("/{owner}/{name}/{pull}/{number}")
        }
        [ref project @ .., "-", "merge_requests", number, _] => {
            format!("{}/-/merge_requests/{number}", project.join("/"))
        }
        _ => path.clone(),
    };
    let anchor = url.fragment().filter(|it| !it.starts_with("issue-") && !it.starts_with("diff-"));
    let anchor = anchor.map(|it| match it.strip_prefix('r').map(str::parse::<u64>) {
        Some(Ok(comment)) => format!("discussion_r{comment}"),
        _ => it.to_owned(),
    });
    url.set_path(&path);
    url.set_query(None);
    url.set_fragment(anchor.as_deref());
    Some(url.into())
}

#[test]
fn a_copied_link_leads_to_what_was_stored() {
    let slack = "https://acme.slack.com/archives/C01/p1700000000000100?thread_ts=1.2&cid=C01";
    assert_eq!(message_behind(slack).unwrap(), "1700000000.000100");
    for (copied, stored) in [
        ("issues/7/", "issues/7"),
        ("issues/7#issue-31", "issues/7"),
        ("issues/7?notification_referrer_id=x#issuecomment-9", "issues/7#issuecomment-9"),
        ("pull/8/files#diff-abc", "pull/8"),
        ("pulls/8/files", "pulls/8"),
        ("pull/8/files#r12", "pull/8#discussion_r12"),
    ] {
        let link = |rest| format!("https://github.com/acme/widgets/{rest}");
        assert_eq!(message_behind(&link(copied)), Some(link(stored)));
    }
    let request = "https://a.example/git/acme/tools/widgets/-/merge_requests/8";
    assert_eq!(
        message_behind(&format!("{request}/diffs#note_3")),
        Some(format!("{request}#note_3"))
    );
    assert_eq!(message_behind("m-1"), None);
}
