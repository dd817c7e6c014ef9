use domain::Addressee::{Agent, Nobody};
use domain::Visibility::{Private, Public};
use domain::{Addressee, Message, prose};

const ENGLISH: &str = "The customer in Lisbon said that the invoice total is wrong again and that \
                       they will leave us in March";
const CHINESE: &str = "里斯本的客户说发票总额又算错了，如果三月之前还不解决他们就不再续约";
const KOREAN: &str =
    "리스본 고객이 청구서 합계가 또 틀렸다며 삼월까지 고치지 않으면 떠나겠다고 했습니다";

fn chat(addressee: Addressee, text: &str) -> Message {
    Message {
        place: "oc_5ad11d72".into(),
        id: "1700000000.000100".into(),
        from: "U024BE7LH".into(),
        url: Some("https://chat.example/archives/p1".into()),
        addressee,
        text: text.into(),
        ..Message::default()
    }
}

#[test]
fn a_long_passage_is_quoted_only_in_private_and_if_it_was_said_to_the_agent() {
    let table = [
        (Public, Agent, false),
        (Public, Nobody, false),
        (Private, Nobody, false),
        (Private, Agent, true),
    ];
    for passage in [ENGLISH, CHINESE, KOREAN] {
        let dressed = format!("See:\n> **{}**", passage.to_uppercase().replace(' ', "\n> "));
        let short: String = passage.chars().take(passage.chars().count() / 2).collect();
        for (project, to, allowed) in table {
            let check = |text: &str| prose::check(text, project, [&chat(to, passage)]).is_ok();
            let checked = [passage, &dressed, &short, ""].map(check);
            assert_eq!(checked, [allowed, allowed, true, true], "{project} {to} {passage}");
        }
    }
}

#[test]
fn links_and_ids_go_to_no_project_unless_they_are_ordinary_words() {
    let message = chat(Agent, "fix it");
    for id in [&message.place, &message.id, &message.from, message.url.as_ref().unwrap()] {
        for project in [Private, Public] {
            let refusal = prose::check(&format!("Asked in ({id})."), project, [&message]);
            assert!(refusal.unwrap_err().contains(id));
        }
    }
    let plain =
        Message { place: "frontend".into(), id: "m-1".into(), from: "alice".into(), ..message };
    assert_eq!(prose::check("alice wants m-1 in the frontend", Public, [&plain]), Ok(()));
}

#[test]
fn a_confidential_issues_number_is_refused_however_it_is_written() {
    let issue =
        |visibility| Message { visibility, thread: Some("#7".into()), ..Message::default() };
    let secret = issue(domain::Visibility::Confidential);
    for text in ["Fixes #7.", "acme/widgets#7", "修复#7的问题", "Issue 7", "GL-7", "-/work_items/7"]
    {
        assert!(prose::check(text, Public, [&secret]).is_err(), "{text}");
        assert_eq!(prose::check(text, Public, [&issue(domain::Visibility::Chat)]), Ok(()));
    }
    assert_eq!(
        prose::check("## 7. Notes: 7 files, #70, #17, !7 and #7af", Public, [&secret]),
        Ok(())
    );
}
