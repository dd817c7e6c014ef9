use std::fs;
use std::os::unix::fs::symlink;

use domain::{Paths, Secret};
use secrecy::ExposeSecret;
use settings::{FILE, Settings, reveal};
use testkit::fuzz::{self, as_people_save};

use crate::{FULL, parse};

#[test]
fn every_encoding_gives_the_same_settings() {
    let home = tempfile::tempdir().unwrap();
    let text = FULL.replace("~/", "");
    let expected = Settings::parse(&text, home.path(), &|_| None).unwrap();
    for bytes in as_people_save(&text) {
        fs::write(home.path().join(FILE), bytes).unwrap();
        assert_eq!(Settings::load(home.path()).as_ref(), Ok(&expected));
    }
}

#[test]
fn only_a_missing_file_means_the_defaults() {
    let home = tempfile::tempdir().unwrap();
    let (file, error) = (home.path().join(FILE), || Settings::load(home.path()).unwrap_err());
    assert!(Settings::load(home.path()).unwrap().sources.is_empty());
    symlink("real.toml", &file).unwrap();
    assert!(error().message.contains("leads nowhere"));
    fs::write(&file, b"# one\n# caf\xE9\n").unwrap();
    assert!(error().message.contains("line 2 is in another encoding"));
    fs::write(&file, "#".repeat((1 << 20) + 1)).unwrap();
    assert!(error().message.contains("over 1 MiB"));
    fs::write(&file, format!("a = {}", "[".repeat(100_000))).unwrap();
    assert!(error().message.contains("not valid TOML"));
}

#[test]
fn an_empty_prompt_does_not_take_the_place_of_the_built_in_one() {
    let home = tempfile::tempdir().unwrap();
    let file = home.path().join("prompts/worker.md");
    fs::create_dir(home.path().join("prompts")).unwrap();
    fs::write(&file, " \n").unwrap();
    let error = Settings::load(home.path()).unwrap_err();
    assert!(error.file == file && error.message.contains("is empty"), "{error}");
}

#[test]
fn a_secret_file_is_trimmed_however_it_was_saved() {
    let file = tempfile::NamedTempFile::new().unwrap();
    for bytes in as_people_save("s3cret\n") {
        fs::write(&file, bytes).unwrap();
        assert_eq!(reveal(&Secret::File(file.path().into())).unwrap().expose_secret(), "s3cret");
    }
}

#[test]
fn a_missing_secret_names_its_place() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let error = |secret| reveal(&secret).unwrap_err();
    assert!(error(Secret::File(file.path().into())).contains("is empty"));
    assert!(error(Secret::File(file.path().join("key"))).contains("/key cannot be read"));
    assert!(error(Secret::Env("SUPERAGENT_UNSET".into())).contains("SUPERAGENT_UNSET is not set"));
    assert!(!error(Secret::Env("tok_0123456789abcdefghij".into())).contains("0123"));
    let from_cargo = reveal(&Secret::Env("CARGO_PKG_NAME".into())).unwrap();
    assert_eq!(from_cargo.expose_secret(), env!("CARGO_PKG_NAME"));
}

#[test]
fn a_damaged_file_is_read_or_refused_with_its_line() {
    let pieces =
        ["\"", "'", "“", "[", "]", "{", "=", ".", ",", "\n", "\r", "#", "\\", "-", "9", "界"];
    for text in fuzz::damaged(FULL, &pieces, 2_000) {
        if let Err(error) = parse(&text) {
            let lines = 1..=text.split('\n').count();
            assert!(error.line.is_some_and(|it| lines.contains(&it)), "{error}\n{text}");
        }
    }
}

#[test]
fn a_rules_paths_cover_all_in_a_folder_and_nothing_beside_it() {
    let pieces = ["a", "b", "界", "/", ".", "*", "**", "?", "{", "}", ",", "[", "]", "!", " "];
    let files: Vec<_> = fuzz::texts(&["a", "b", "a/", "b/", "界"], 4, 20).take(20).collect();
    for pattern in fuzz::texts(&pieces, 5, 500) {
        let Ok(paths) = Paths::new(&[format!("docs/{pattern}")]) else { continue };
        for file in files.iter().map(|it| it.trim_end_matches('/')) {
            let within = |path: &str| paths.allow(&format!("docs/{path}"));
            assert!(!within(file) || within(&format!("{file}/x")), "{pattern:?} and {file}");
            assert!(!paths.allow(&format!("docs2/{file}")), "{pattern:?} and {file}");
        }
    }
}
