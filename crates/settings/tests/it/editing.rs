use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use domain::Credentials;
use serde_json::{Value, json};
use settings::{Edit, Files, Hider, Prompt, differences};

use crate::FULL;

fn edit(path: &str, value: Value) -> Edit {
    Edit { path: path.split('.').map(str::to_owned).collect(), value }
}

fn values(toml: &str) -> Value {
    Files { toml: toml.into(), ..Files::default() }.values()
}

#[test]
fn an_edit_leaves_the_rest_as_it_was_written() {
    let null = Value::Null;
    for (before, path, value, after) in [
        (
            "# Ours\n[workers]\nmax   = 2 # two cores\n",
            "workers.max",
            json!(3),
            "# Ours\n[workers]\nmax   = 3 # two cores\n",
        ),
        ("# Ours\n", "workers.max", json!(3), "# Ours\n[workers]\nmax = 3\n"),
        (
            "[workers]\r\n# Few\r\nmax = 2\r\n",
            "workers.max",
            json!(3),
            "[workers]\r\n# Few\r\nmax = 3\r\n",
        ),
        (
            "workers.max = 2\n",
            "workers.job_minutes",
            json!(0.5),
            "workers.max = 2\nworkers.job_minutes = 0.5\n",
        ),
        (
            "[workers]\n# job_minutes = 1\nmax = 2\n",
            "workers.max",
            null.clone(),
            "[workers]\n# job_minutes = 1\n",
        ),
        (
            "[model]\nkey = { env = 'A' } # ours\n",
            "model.key",
            json!({"file": "k"}),
            "[model]\nkey = { file = \"k\" } # ours\n",
        ),
        (
            "[repos.a]\nurl = 'a'\n\n[budget]\n",
            "repos.b",
            json!({"url": "b", "env": {"CI": "1"}}),
            "[repos.a]\nurl = 'a'\n\n[repos.b]\nurl = \"b\"\nenv = { CI = \"1\" }\n\n[budget]\n",
        ),
        (
            "# Ours\n[sources.a]\nallow = [\n  'x',\n]\n\n[budget]\n\n[sources.a.scopes.ops]\n",
            "sources.a",
            null.clone(),
            "# Ours\n\n[budget]\n",
        ),
        (
            "[sources.a]\n",
            "sources.a.scopes.ops",
            json!({}),
            "[sources.a]\n\n[sources.a.scopes.ops]\n",
        ),
        (
            "a = [ # hosts\n    'x', # for x\n    # for y\n    'y', # y\n]\n",
            "a",
            json!(["y", "z"]),
            "a = [ # hosts\n    # for y\n    \"y\", # y\n    \"z\",\n]\n",
        ),
        (
            "a = [\n  'x' # last\n]\n",
            "a",
            json!(["x", "z"]),
            "a = [\n  \"x\", # last\n  \"z\",\n]\n",
        ),
        (
            "a = ['x', # for x\n     'y']\n",
            "a",
            json!(["x", "y", "z"]),
            "a = [\"x\", # for x\n     \"y\",\n     \"z\",\n]\n",
        ),
        (
            "a = [\n  # Backend\n  'x', # for x\n  'y', 'z', # both\n  # 'w',\n  'v',\n]\n",
            "a",
            json!(["y"]),
            "a = [\n  # Backend\n  \"y\", # both\n  # 'w',\n]\n",
        ),
        ("b = 1\na = [\n  # 'w',\n  'x',\n]\n", "a", null.clone(), "b = 1\n# 'w',\n"),
        ("[budget]\n", "workers.max", null, "[budget]\n"),
    ] {
        assert_eq!(edit(path, value).apply(before).unwrap(), after);
    }
    assert!(edit("workers.max.more", json!(1)).apply("workers.max = 2").is_err());
    assert!(edit("a", json!([null])).apply("").is_err());
}

#[test]
fn any_edit_changes_its_own_setting_and_no_other() {
    let texts = ["a", "", "two\nlines", "\"'\\", "# [x]", "张三", "\r\n\0", "'''\"\"\""];
    let paths = [
        "model.key",
        "model.eval",
        "model.eval.name",
        "repos.site",
        "repos.widgets.prepare_secrets.NPM_TOKEN",
        "repos.widgets.env.A",
        "policy.rules.flaky.instruction",
        "sources.inbox.allow",
        "sources.inbox.scopes.ops",
        "sources.a b.scopes.张.listen",
        "workers",
        "sandbox.network",
        "budget.ticket_steps",
    ];
    for seed in 0..200 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut text = format!("# The head\n{FULL}").replace("\n[", "\n# Above\n[");
        let comments = text.matches("# Above").count();
        for _ in 0..6 {
            let [a, b] = [(); 2].map(|()| random.choice(texts).unwrap());
            let path = random.choice(paths).unwrap();
            let is_table = ["workers", "eval", "site", "ops"].iter().any(|it| path.ends_with(it));
            let all =
                [Value::Null, json!({a: b, "max": {"env": a}}), json!(a), json!([a, b]), json!(7)];
            let edit = edit(path, all[random.usize(..if is_table { 2 } else { 5 })].clone());
            let edited = edit.apply(&text).unwrap();
            let (before, after) = (values(&text), values(&edited));
            assert_eq!(
                *settings::value_at(&after, &edit.path),
                edit.value,
                "seed {seed}:\n{edited}"
            );
            for change in differences(&before, &after) {
                let shared = change.path.iter().zip(&edit.path).all(|(a, b)| a == b);
                assert!(shared && after.is_object(), "seed {seed}: {change:?}\n{edited}");
            }
            assert_eq!(edited.matches("# Above").count(), comments, "seed {seed}:\n{edited}");
            text = edited;
        }
    }
}

#[test]
fn only_an_edit_of_what_has_changed_collides() {
    let base = values("workers.max = 1\n[sources.a.scopes.ops]\nlisten = 'all'");
    let now = values("workers.max = 2\n[sources.b]");
    for (path, value, collides) in [
        ("workers.max", json!(3), true),
        ("workers.max", json!(2), false),
        ("workers", Value::Null, true),
        ("workers.job_minutes", json!(3), false),
        ("sources.b", json!({"kind": "inbox"}), true),
        ("sources.c", json!({"kind": "inbox"}), false),
        ("sources.a.scopes.ops.repos", json!([]), true),
    ] {
        assert_eq!(edit(path, value).rebased(&base, &now).is_none(), collides, "{path}");
    }
}

#[test]
fn no_edit_of_a_list_drops_a_line_of_comment_or_an_entry() {
    let gaps = [" ", "\n  ", " # beside\n  ", "\n  # above\n  ", " # beside\n\n# above\n# above\n"];
    for seed in 0..500 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut text = format!("a = [{}", random.choice(gaps).unwrap());
        for _ in 0..random.usize(..6) {
            text += &format!("'{}',{}", random.char('a'..='e'), random.choice(gaps).unwrap());
        }
        text += "]\n";
        let entries: Vec<_> = (0..random.usize(..5)).map(|_| random.char('a'..='f')).collect();
        let value = if seed % 10 == 0 { Value::Null } else { json!(entries) };
        let edited = edit("a", value.clone()).apply(&text).unwrap();
        assert_eq!(values(&edited)["a"], value, "seed {seed}:\n{edited}");
        let [before, after] = [&text, &edited].map(|it| it.matches("# above").count());
        assert_eq!(after, before, "seed {seed}:\n{text}\n{edited}");
    }
}

#[test]
fn two_changes_to_a_list_both_count_unless_its_order_matters() {
    let null = Value::Null;
    for (key, base, theirs, mine, merged) in [
        (
            "allow",
            json!(["a", "b"]),
            json!(["b", "c"]),
            json!(["a", "b", "d"]),
            json!(["b", "c", "d"]),
        ),
        ("allow", json!(["a"]), null.clone(), json!(["a", "b"]), json!(["b"])),
        ("allow", json!(["a"]), json!(["a", "b"]), null.clone(), json!(["b"])),
        ("network", null.clone(), json!(["a", "b"]), json!(["b", "c"]), json!(["a", "b", "c"])),
        ("repos", json!(["a", "b"]), json!(["a"]), json!(["b"]), json!([])),
        ("repos", json!(["a"]), null.clone(), json!(["a", "b"]), null.clone()),
        ("command", json!(["a"]), json!(["a", "b"]), json!(["a", "c"]), null.clone()),
    ] {
        let rebased = edit(key, mine).rebased(&json!({key: base}), &json!({key: theirs}));
        assert_eq!(rebased.map(|it| it.value).unwrap_or_default(), merged, "{key}");
    }
}

#[test]
fn a_write_gives_way_to_an_editor_who_saved_after_the_files_were_read() {
    let prompt = |text: &str| [(Prompt::Eval, text.to_owned())].into();
    let old = Files { toml: "# old".into(), prompts: prompt("Old.") };
    let new = Files { toml: "# new".into(), prompts: prompt("New.") };
    let none = Files::default();
    for (seen, mine) in [(&old, &new), (&none, &new), (&old, &none)] {
        for name in ["superagent.toml", "prompts/eval.md"] {
            let folder = tempfile::tempdir().unwrap();
            let home = folder.path();
            fs::create_dir(home.join("prompts")).unwrap();
            assert!(seen.write(home, Some(&none)).unwrap());
            fs::write(home.join(name), "# theirs").unwrap();
            let theirs = Files::read(home).unwrap();
            assert!(!mine.write(home, Some(seen)).unwrap(), "{name}");
            assert_eq!(Files::read(home).unwrap(), theirs, "{name}");

            assert!(mine.write(home, Some(&theirs)).unwrap());
            assert_eq!(Files::read(home).unwrap(), *mine);
            assert_eq!(fs::read_dir(home).unwrap().count(), 2, "nothing is left behind");
        }
    }
}

#[test]
fn writing_keeps_a_link_and_its_permissions_and_respects_read_only() {
    let folder = tempfile::tempdir().unwrap();
    let (home, real) = (folder.path().join("home"), folder.path().join("real.toml"));
    fs::create_dir(&home).unwrap();
    fs::write(&real, "# old").unwrap();
    fs::set_permissions(&real, fs::Permissions::from_mode(0o640)).unwrap();
    symlink("../real.toml", home.join("superagent.toml")).unwrap();
    let files = Files { toml: "# new".into(), prompts: [(Prompt::Eval, "Judge.".into())].into() };
    files.write(&home, None).unwrap();
    assert_eq!(Files::read(&home).unwrap(), files);
    assert_eq!(fs::read_to_string(&real).unwrap(), "# new");
    assert_eq!(real.metadata().unwrap().permissions().mode() & 0o777, 0o640);

    fs::set_permissions(&real, fs::Permissions::from_mode(0o440)).unwrap();
    assert!(Files::default().write(&home, None).unwrap_err().message.contains("read-only"));
    assert_eq!(Files::read(&home).unwrap(), files, "the prompt is untouched too");
}

fn hider() -> Hider {
    Hider::new(Credentials::new(["known-value".into()]), "key".into())
}

#[test]
fn pasted_secrets_are_hidden_and_come_back() {
    for (text, secret) in [
        ("# it was known-value", "known-value"),
        ("# old: ghp_abcdefghijklmnopqrstuvwx", "abcdefgh"),
        ("# the password is hunter22", "hunter22"),
        ("# 密码：hunter22", "hunter22"),
        ("prepare = 'PGPASSWORD=hunter22 psql'", "hunter22"),
        ("env.authToken = 'letmein'", "letmein"),
        ("# 0123456789abcdef0123456789abcdef", "0123456789"),
        ("env = { DB_PASSWORD = \"correct \\\"horse\", CI = '1' }", "horse"),
        ("env.SECRET_KEY_BASE = 'open sesame'", "sesame"),
        ("URL = 'postgres://app:letmein@db/app'", "letmein"),
        ("X = 'q7Zk2mVx9RbT4nWc8LpY3hJd'", "q7Zk2"),
        (r#"CA = "-----BEGIN CERTIFICATE-----\nMIIDdzCCAl+gAwIBAgIEAgAAuTANBgkq9w0\n""#, "MIID"),
        (r#"X = "caf\u00e9q7Zk2mVx9RbT4nWc8LpY3hJd""#, "q7Zk2"),
        (r#"X = "old:\n0123456789abcdef0123456789abcdef""#, "0123456789"),
        (r#"check = "cd web\nKEY=letmein npm test""#, "letmein"),
        ("check = \"NPM_TOKEN=letmein npm test\"", "letmein"),
        ("check = \"NPM_TOKEN=\\\"letmein\\\" npm test\"", "letmein"),
        ("check = 'curl -H \"Authorization: Bearer abc123xyz\"'", "abc123"),
        ("[model]\r\nkey = \"inline\"\r\n", "inline"),
        ("K = '''-----BEGIN PRIVATE KEY-----\nabc/def\n-----END PRIVATE KEY-----'''", "abc/def"),
    ] {
        let mut hider = hider();
        let shown = hider.hide(text);
        assert!(!shown.contains(secret) && values(&shown).is_object(), "{shown}");
        assert_eq!(hider.hide(&shown), shown);
        assert_eq!(hider.unhide(&shown), text);
    }
}

#[test]
fn ordinary_settings_are_not_hidden() {
    let more = "allow = ['ou_7d8a6e6df7621556ce0d21922b676706', 'U012EXAMPLE']\nday_tokens = 30000000\n\
                key.env = 'KEY'\ntoken = { env = 'GITHUB_TOKEN' }\n# The key is missing. Auth: whatever";
    let image = format!("image = 'ghcr.io/acme/ci@sha256:{}'", "0123456789abcdef".repeat(4));
    let host_key = "host_key = \"ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIq7Zk2/mVx9RbT4nWc8 root@b1\"";
    for text in [FULL, more, image.as_str(), host_key] {
        assert_eq!(hider().hide(text), text);
    }
}
