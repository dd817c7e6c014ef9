//! Trying a rule in its editor before it is saved.

use testkit::model::ModelServer;

use super::rig::Tab;
use crate::proactive::{LISTENING, decision};
use crate::rehearsing::link_mender;
use crate::team::*;

#[test]
fn a_new_rule_is_rehearsed_from_its_editor_then_saved_and_keeps_a_record() {
    let model = ModelServer::start(link_mender);
    let mut team = Team::new(&model.url(), &format!("{LISTENING}policy.settle_seconds = 0"));
    team.start();
    team.post(json!({"text": "a dead link <img src=x>"}));
    decision(&team, 1);
    let tab = Tab::sign_in(&team);
    tab.go("/rehearsal");
    tab.sees("Try your rules");
    tab.audit();

    tab.go("/settings/policy/rules/-");
    tab.fill("[name='-name']", "links");
    tab.click("Rehearse");
    tab.sees("needs an");
    tab.fill("[name=instruction]", "Mend dead links.");
    tab.click("Rehearse");
    tab.sees("Calls to deepseek-flash: 1,");
    assert_eq!(model.requests().len(), 1, "nothing is spent before Start");
    tab.click("Start");
    tab.sees("Finished. 1 judged.");
    tab.until("document.querySelector('#differing').textContent.includes('a dead link')");
    assert_eq!(tab.eval("document.querySelector('#rehearsal img')"), Value::Null);
    tab.audit();
    lacks(team.json(&["rules"]).to_string(), "links");

    tab.click("Save the draft");
    tab.sees("Saved.");
    team.post(json!({"text": "one more dead link"}));
    decision(&team, 2);
    team.ok(&["decision", "reject", "D-2"]);
    tab.go("/settings/policy/rules/links");
    let cells =
        "[...document.querySelectorAll('#records td')].slice(0, 3).map(it => it.textContent)";
    assert_eq!(tab.eval(cells), json!(["1", "0", "1"]));
    tab.audit();

    team.change(
        "policy.rules.copy.mode = 'auto'\npolicy.rules.visual.enabled = false\n\
                 policy.rules.links.instruction = 'Mend dead links.'",
    );
    tab.go("/settings/policy");
    let modes = "[...document.querySelectorAll('a.row .badge')].map(it => it.textContent)";
    assert_eq!(tab.eval(modes), json!(["Auto", "Off", "Observe"]));
}
