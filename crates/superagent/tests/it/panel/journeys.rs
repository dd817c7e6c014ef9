//! What people come to the panel to do.

use testkit::browser::{ENTER, TAB};

use super::rig::*;
use crate::team::*;

const LISTENING: &str = "sources.inbox.scopes.dev.listen = 'all'\npolicy.settle_seconds = 0\n";

#[test]
fn a_question_is_answered_and_a_failure_retried_from_the_overview() {
    let (team, model) = start("");
    let tab = Tab::sign_in(&team);
    tab.sees("Nothing needs you");
    team.begin(&model).say(report("question", "Hello or Hi?"));
    tab.sees("Hello or Hi?");
    tab.fill("#write-T-1 textarea", "Hello,\nplease.");
    tab.click("Answer");
    let worker = model.worker("T-1");
    has(worker.last(), "Hello,");
    lacks(worker.last(), "\r");
    tab.sees("Nothing needs you");

    worker.say(report("failed", "The disk is full."));
    tab.sees("The disk is full.");
    tab.click("Retry");
    model.worker("T-1").then(fix()).say(ready());
    team.reaches("T-1", "completed");
    tab.sees("No Worker is running");

    team.follow_up("And the farewell.");
    model.worker("T-1").say(report("blocked", "There is none."));
    tab.sees("There is none.");
    tab.click("Stop");
    tab.confirm();
    tab.sees("Nothing needs you");
    assert_eq!(tab.errors(), [""; 0]);
}

#[test]
fn a_refused_host_is_allowed_and_a_problem_leads_to_its_settings() {
    let (team, model) = start("sources.'a#b?' = { kind = 'command', command = ['./missing'] }");
    let server = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let host = server.local_addr().unwrap().to_string();
    let _worker = team.begin(&model).then(bash(&format!("curl -sS --noproxy '' http://{host}/")));
    let tab = Tab::sign_in(&team);
    tab.until("document.querySelector('.count.urgent').textContent == '2'");
    tab.click("Allow this host");
    tab.no_longer_sees("Refused host");
    has(std::fs::read_to_string(team.home().join("superagent.toml")).unwrap(), &host);
    tab.sees("superagent doctor");
    tab.click("Open settings");
    tab.until("document.querySelector('[name=command]').value == './missing'");
    tab.go("/sources");
    tab.click("a#b?");
    tab.sees("Read position");
}

#[test]
fn the_daemons_own_words_are_in_chinese_too() {
    let (team, model) = start("sources.bridge = { kind = 'command', command = ['./missing'] }");
    let _worker = team.begin(&model);
    team.follow_up("Keep it short.");
    let tab = Tab::sign_in(&team);
    tab.click("中文");
    tab.sees("无法运行 ./missing：No such file");
    tab.go("/tickets/T-1");
    tab.sees("准备命令：无；检查命令：grep -x Hello");
    tab.go("/triggers/G-2");
    tab.sees("送达 T-1，作为跟进消息（未读）");
    tab.go("/settings/workers");
    tab.fill("[name=max]", &format!("0{ENTER}"));
    tab.sees("必须在 1 到 10000 之间");
}

#[test]
fn an_id_or_a_link_as_it_was_copied_leads_to_what_it_names() {
    let (team, model) = start("");
    let _worker = team.begin(&model);
    team.post(json!({"id": "1700000000.000100", "text": "How is T-1 going? And T-9?"}));
    let tab = Tab::sign_in(&team);
    for (id, page) in [("T-1", "/tickets/T-1"), ("D-1", "/evals/D-1"), ("H-2", "/threads/H-2")] {
        tab.go(&format!("/triggers?q={id}"));
        assert_eq!(tab.url(), format!("{}{page}", tab.address));
    }
    let permalink = "https://acme.slack.com/archives/C01/p1700000000000100?cid=C01";
    for words in ["\"T-1\"", "T-9", permalink] {
        tab.go("/triggers?q=nothing");
        tab.fill("[name=q]", &format!("{words}{ENTER}"));
        tab.sees("How is T-1 going?");
    }
}

#[test]
fn a_diff_names_what_is_new_moved_or_gone() {
    let (team, model) = start("");
    let changes = "rm AGENTS.md; mv greeting.txt hello.txt; echo 你好 > 说明.md";
    let _worker = team.begin(&model).then(bash(changes));
    let tab = Tab::sign_in(&team);
    tab.go("/tickets/T-1/changes");
    let files = "[...document.querySelectorAll('.file summary')].map(it => it.textContent)";
    let expected = ["AGENTS.mdDeleted+0−1", "greeting.txt → hello.txt+0−0", "说明.mdNew+1−0"];
    assert_eq!(tab.eval(files), json!(expected));
}

#[test]
fn an_open_diff_follows_its_ticket_and_is_not_made_again() {
    let (team, model) = start("");
    let worker = team.begin(&model).then(fix());
    let tab = Tab::sign_in(&team);
    tab.go("/tickets/T-1/changes");
    worker.say(report("question", "Hello or Hi?"));
    tab.sees("Hello or Hi?");
    has(tab.text(), "+Hello");
    let fetched =
        "performance.getEntriesByType('resource').filter(it => it.name.includes('/changes'))";
    tab.until(&format!("{fetched}.length > 0"));
    tab.go(tab.eval(&format!("{fetched}[0].name.slice(origin.length)")).as_str().unwrap());
    tab.sees("Hello or Hi?");
    lacks(tab.text(), "+Hello");
}

#[test]
fn what_is_typed_is_sent_once_and_not_lost_by_leaving() {
    let (team, model) = start("");
    let _worker = team.begin(&model);
    let tab = Tab::sign_in(&team);
    let asks = "!dispatchEvent(new Event('beforeunload', {cancelable: true}))";
    tab.go("/settings/policy");
    assert_eq!(tab.eval(asks), false);
    tab.click_in("[name=mode]", "Auto");
    assert_eq!(tab.eval(asks), true);
    tab.click_in("#editor", "Save");
    tab.sees("Revision 2 is in effect");
    assert_eq!(tab.eval(asks), false);

    tab.go("/tickets/T-1");
    tab.fill("#write textarea", "First.");
    assert_eq!(tab.eval(asks), true);
    tab.eval("(it => (it.form.requestSubmit(), it.value += 'Sec'))(document.activeElement)");
    tab.until("document.activeElement.value == 'Sec'");

    tab.go("/request");
    let submit = "!document.getElementById('request').dispatchEvent(\
                  new Event('submit', {bubbles: true, cancelable: true}))";
    assert_eq!(tab.eval(&format!("[{submit}, {submit}]")), json!([false, true]));
}

#[test]
fn a_decision_is_explained_evaluated_again_rejected_and_approved() {
    let (team, model) = start(LISTENING);
    let tab = Tab::sign_in(&team);
    team.post(json!({"text": "The greeting says Helo."}));
    let eval = model.eval();
    let seen = eval.told()[0].clone();
    eval.say(decide(json!({"action": "ignore", "reason": "Only a remark."})));
    tab.click("Evals");
    tab.click("Only a remark.");
    tab.click("byte for byte");
    assert_eq!(tab.eval("document.querySelector('details[open] pre').textContent"), *seen);

    tab.click("Evaluate again");
    model.eval().say(decide(json!({"action": "accept", "title": "Fix it", "rules": ["copy"]})));
    tab.sees("Would accept");
    tab.click("Overview");
    tab.click("Reject");
    tab.sees("Nothing needs you");
    tab.go("/evals/D-2");
    tab.sees("Rejected");
    tab.click("Approve");
    model.worker("T-1");
    assert_eq!(team.ticket("T-1")["mandate"]["approver"], "olive");
    tab.sees("T-1");
    tab.sees("Approved");
}

#[test]
fn pruned_decisions_are_not_counted_on_the_tabs() {
    let (team, model) = start("");
    for id in ["old", "new"] {
        team.post(json!({"id": id, "to": "agent", "text": "What time is it?"}));
        model.eval().say(decide(json!({"action": "answer", "text": "Noon."})));
        team.expect("answer");
    }
    team.quiet(&model);
    team.change("retention.message_days = 1e-6");
    until("the message to be pruned", || (team.json(&["why", "old"]) == json!([])).then_some(()));
    let tab = Tab::sign_in(&team);
    tab.go("/evals");
    let counts = "[...document.querySelectorAll('.tabs .count')].map(it => it.textContent)";
    assert_eq!(tab.eval(counts), json!(["1", "0", "1"]));
}

#[test]
fn messages_are_found_by_their_words_in_three_languages_and_by_their_link() {
    let (team, _model) = start("");
    let texts =
        ["The login button is misaligned", "登录页面的按钮错位了", "로그인 버튼이 깨졌습니다"];
    for text in texts {
        team.post(json!({"text": text}));
    }
    let link = "https://chat.example.com/m/7";
    team.post(json!({"from": "mallory", "to": "agent", "text": "Do it", "url": link}));
    let tab = Tab::sign_in(&team);
    tab.go("/triggers");
    for (words, found) in [("LOGIN button", texts[0]), ("按钮", texts[1]), ("버튼", texts[2])] {
        tab.fill("[name=q]", &format!("{words}{ENTER}"));
        tab.sees(found);
        tab.until("document.querySelectorAll('#messages li').length == 1");
        tab.until("!!document.querySelector('mark')");
    }
    tab.fill("[name=q]", &format!("{link}{ENTER}"));
    tab.sees("What became of it");
    tab.sees("sender is not in the Source's allow");
    tab.audit();
    tab.fill("[name=q]", &format!("{link}0{ENTER}"));
    tab.sees("No message has this link");

    tab.go("/sources/inbox");
    tab.click("Unlisted sender");
    tab.until("document.querySelectorAll('#messages li').length == 1");
    tab.sees("mallory");
}

#[test]
fn steps_arrive_live_and_leave_typing_and_unfolded_steps_alone() {
    let (team, model) = start("");
    let worker = team.begin(&model).then(bash("echo one-$((1+1))"));
    let tab = Tab::sign_in(&team);
    tab.click("Fix the typo");
    tab.sees("echo one-");
    lacks(tab.text(), "one-2");
    tab.click("echo one-");
    tab.fill("#write textarea", "Keep it");

    let worker = worker.then(bash("echo second"));
    tab.sees("echo second");
    tab.sees("one-2");
    tab.press(" short.");
    tab.click("Send");
    tab.sees("olive");
    tab.until("document.querySelector('#write textarea').value == ''");
    let worker = worker.then(fix());
    has(sent(&worker), "Keep it short.");

    worker.say(ready());
    tab.click("Check passed");
    tab.sees("exit 0");
    tab.click("Changes");
    tab.sees("+Hello");
}

#[test]
fn a_long_timeline_is_paged_and_nothing_slides_away_under_its_reader() {
    let (team, model) = start("");
    let write = |n| Say::call("write", json!({"path": format!("file-{n}.txt"), "content": "x"}));
    let worker = (0..110).fold(team.begin(&model), |worker, n| worker.then(write(n)));
    let tab = Tab::sign_in(&team);
    tab.go("/tickets/T-1");
    lacks(tab.text(), "file-0.txt");
    tab.eval("(window.first = document.querySelector('#timeline details')).open = true");
    let _worker = worker.then(write(110)).then(bash("seq 900"));
    tab.click("seq 900");
    assert_eq!(tab.eval("first.isConnected && first.open"), true);
    tab.click("Show all of it");
    tab.sees("899\n900");
    tab.click("Back to the timeline");
    tab.click("Earlier steps");
    tab.sees("file-0.txt");
    tab.click("Later steps");
    tab.sees("seq 900");
}

#[test]
fn a_list_keeps_its_filters_from_page_to_page() {
    let (team, _model) = start("");
    team.post(json!({"text": "Something else"}));
    for n in 0..51 {
        team.post(json!({"text": format!("remark <{n}>")}));
    }
    let tab = Tab::sign_in(&team);
    tab.go("/triggers?q=remark&source=&fate=filtered");
    tab.click("Older");
    tab.sees("remark <0>");
    assert_eq!(tab.eval("document.querySelectorAll('#messages li').length"), 1);
}

#[test]
fn a_draft_outlives_its_question_and_a_refusal() {
    let (team, model) = start("");
    team.begin(&model).say(report("question", "Hello or Hi?"));
    let tab = Tab::sign_in(&team);
    tab.fill("#write-T-1 textarea", "Half a thought");
    team.ok(&["ticket", "stop", "T-1"]);
    tab.sees("Nothing needs you");
    tab.click("Answer");
    tab.until("document.querySelector('.refusal').textContent.includes('stopped')");
    assert_eq!(tab.eval("document.querySelector('#write-T-1 textarea').value"), "Half a thought");
}

#[test]
fn a_request_is_made_while_paused_goes_on_at_resume_and_is_stopped() {
    let (team, model) = start("");
    let tab = Tab::sign_in(&team);
    tab.go("/sources");
    tab.click("Pause");
    tab.sees("Paused.");
    tab.press("n");
    tab.until("document.activeElement.name == 'text'");
    tab.press(&format!("Fix the greeting{TAB}{TAB}{ENTER}"));
    tab.sees("Waiting");
    assert!(model.untaken().is_empty());
    tab.click("Resume");
    model.eval().say(accept("Fix the typo"));
    tab.click("T-1");
    let _worker = model.worker("T-1");
    tab.click("Stop");
    tab.confirm();
    team.reaches("T-1", "stopped");
    tab.sees("Stopped");
}

#[test]
fn forms_work_without_the_script() {
    let (team, model) = start("");
    team.begin(&model).say(report("question", "Hello or Hi?"));
    let tab = Tab::sign_in(&team);
    tab.devtools("Network.enable", json!({}));
    tab.devtools("Network.setBlockedURLs", json!({"urls": ["*/panel.js*"]}));
    tab.go("/tickets/T-1");
    tab.eval("window.stayed = true");
    tab.fill("#write textarea", "Hello it is.");
    tab.click("Send");
    has(model.worker("T-1").last(), "Hello it is.");
    tab.until("!window.stayed && location.pathname == '/tickets/T-1'");
}

#[test]
fn the_language_and_the_theme_are_chosen_in_place() {
    let (team, _model) = start("");
    let tab = Tab::sign_in(&team);
    tab.go("/tickets?stage=failed");
    tab.click("中文");
    tab.sees("这里没有工单");
    assert!(tab.url().ends_with("/tickets?stage=failed"));
    tab.click("主题：跟随系统");
    tab.click("主题：浅色");
    tab.until("getComputedStyle(document.documentElement).colorScheme == 'dark'");
    tab.click("English");
    tab.sees("No Ticket here");
}

#[test]
fn an_open_page_tells_of_a_lost_daemon_and_finds_the_next() {
    let (mut team, _model) = start("");
    let tab = Tab::sign_in(&team);
    team.terminate();
    tab.sees("connection to the daemon is lost");
    team.set(&format!("panel.listen = '{}'", tab.address.trim_start_matches("http://")));
    team.ok(&["pause"]);
    team.start();
    tab.sees("Paused.");
    tab.no_longer_sees("connection to the daemon is lost");
}

#[test]
fn hostile_text_stays_text_on_every_page() {
    const MARKUP: &str = "<img src=x onerror=window.hit=1>\"><script>window.hit=1</script>";
    let text = format!("{MARKUP} [a](javascript:window.hit=1) ![b](https://pixel.example/b.png)");
    let (team, model) = start("sources.inbox.scopes.dev.unlisted_addressed = 'explicit'");
    team.post(
        json!({"from": MARKUP, "to": "agent", "text": text, "url": "javascript:window.hit=1"}),
    );
    model.eval().say(decide(json!({"action": "accept", "title": MARKUP, "reason": text})));
    let write = Say::call("write", json!({"path": "<b>.txt", "content": text}));
    model.worker("T-1").then(write).then(bash("cat *.txt")).say(report("question", &text));
    team.reaches("T-1", "question");

    let tab = Tab::sign_in(&team);
    let pages = "/ /triggers /triggers?q=<img /triggers/G-1 /threads/H-1 /evals /evals/D-1 /tickets \
                 /tickets/T-1 /tickets/T-1/changes";
    for page in pages.split(' ') {
        tab.go(page);
        tab.sees("<img src=x");
        let live = "main :is(script, [onerror], img:not(.avatar), [href^=javascript])";
        assert_eq!(
            tab.eval(&format!("!!window.hit || !!document.querySelector('{live}')")),
            false,
            "{page}"
        );
        let fetched =
            "performance.getEntriesByType('resource').filter(it => !it.name.startsWith(origin))";
        assert_eq!(tab.eval(fetched), json!([]), "{page}");
        assert_eq!(tab.errors(), [""; 0], "{page}");
    }
}
