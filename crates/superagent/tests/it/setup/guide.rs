//! The commands of SETUP.md, in order.

use std::process::Command;

use super::*;

#[test]
fn the_commands_of_setup_md_lead_to_an_agent_that_answers() {
    let new = Newcomer::new();
    let guide = fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../../SETUP.md")).unwrap();
    let model = format!("--model-api deepseek --model-url {} --model-name local", new.model.url());
    let guide = guide.replace("--model-api deepseek", &model);
    let usual = new.command(&[]);
    let folder = Path::new(usual.get_program()).parent().unwrap().display();
    let run = |block: &str, typed: &str| {
        fs::write(new.path("typed"), format!("{typed}\n")).unwrap();
        let mut bash = Command::new("bash");
        bash.args(["-c", block])
            .env_clear()
            .envs(usual.get_envs().filter_map(|(name, value)| Some((name, value?))))
            .env("PATH", format!("{folder}:{}", std::env::var("PATH").unwrap()))
            .current_dir(new.checkout.path())
            .stdin(fs::File::open(new.path("typed")).unwrap());
        Ran::from(bash.output().unwrap())
    };

    let _daemon = Stopping(&new);
    let mut blocks = guide.split("```sh\n").skip(1).map(|rest| rest.split("```").next().unwrap());
    let steps = [
        ("", 0, "superagent "),
        (KEY, 0, ""),
        (new.token.as_str(), 0, ""),
        ("", 1, "The plan"),
        ("", 0, "@agent"),
        ("", 0, r#""ok":true"#),
    ];
    for (typed, code, shown) in steps {
        let block = blocks.next().unwrap();
        if block.contains("rm -r") {
            // A failure must leave the secrets for the next try.
            assert_eq!(run(&block.replace("--yes", "--yes --repo missing"), "").code, Some(1));
        }
        let ran = run(block, typed);
        assert_eq!(ran.code, Some(code), "{ran:?}");
        has(&ran.stdout, shown);
        new.assert_no_secret(&format!("{ran:?}"));
    }
    new.configure(&new.written().unwrap().0.replace("allow =", "poll_seconds = 1\nallow ="));
    let started = run(blocks.next().unwrap(), "");
    assert_eq!((started.code, blocks.next()), (Some(0), None), "{started:?}");
    assert!(!new.path("user/.superagent-secrets").exists());
    new.assert_answers();
}
