//! Saving work that is over the limit. The scripts run on the host here, with a limit of 1 MiB, since
//! the real one takes many seconds to reach.

use crate::rig::*;

const SCRIPTS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/src/scripts");

/// What saving says after `deed`, and the log and status of a new checkout with that saved work.
fn saved_and_unpacked(deed: &str) -> (String, String) {
    let rig = Rig::new();
    let said = rig.origin(&format!(
        r#"cp -a . ../new; base=$(git rev-parse HEAD) pushed=
        noise() {{ head -c 1500000 /dev/urandom >big; }}
        {deed}
        export base pushed from=$base upstream=$base own_branch=trunk most_kib=1024 still=yes shared= config=
        sh -euc "$(cd '{SCRIPTS}'; cat stamps.sh private.sh index.sh save.sh)" 2>&1 >../work.tar.gz"#
    ));
    let unpack = format!(
        "sh -eu '{SCRIPTS}/unpack.sh' <../work.tar.gz; git fsck --no-dangling
        git log --format=%s; git status --short"
    );
    (said, host(&rig.dir.join("new"), &unpack))
}

#[test]
fn the_least_is_left_out_and_that_is_named() {
    let commit = "echo two >a.txt; git commit -qam mine; echo note >small";
    let large = "noise; git add big; git commit -qm big";
    for (deed, left_out, back) in [
        ("yes | head -c 3000000 >text".into(), vec![], "change\n?? text"),
        (format!("{commit}; noise"), vec!["big"], "mine\nchange\n?? small"),
        (
            format!("{commit}; noise; git add big"),
            vec!["git's index", "big"],
            "mine\nchange\n?? small",
        ),
        (format!("{commit}; {large}; git reset -q --hard HEAD~"), vec![], "mine\nchange\n?? small"),
        (
            format!("{commit}; {large}"),
            vec!["the unpublished", "big"],
            "change\n M a.txt\n?? small",
        ),
        (
            format!("{commit}; pushed=$(git rev-parse HEAD); {large}"),
            vec!["the unpublished", "big"],
            "mine\nchange\n?? small",
        ),
    ] {
        let (said, state) = saved_and_unpacked(&deed);
        assert_eq!((said.lines().count(), &*state), (left_out.len(), back), "{deed}: {said}");
        left_out.iter().for_each(|part| says(&said, &format!("left out: {part}")));
    }
}

#[test]
fn what_is_left_out_is_named_after_all_of_gits_warnings() {
    let (said, _) =
        saved_and_unpacked("echo 'a.txt eol=crlf' >.gitattributes; echo two >a.txt; noise");
    says(&said, "CRLF");
    says(said.lines().last().unwrap(), "left out: big");
}
