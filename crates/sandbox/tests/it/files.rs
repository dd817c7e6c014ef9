use std::os::unix::fs::PermissionsExt;

use sandbox::Content;

use crate::*;

async fn text(sandbox: &Sandbox, path: &str, offset: Option<u64>, limit: Option<u64>) -> String {
    match sandbox.read(path, offset, limit).await.unwrap() {
        Content::Text(text) => text,
        image => panic!("{image:?}"),
    }
}

#[tokio::test]
async fn read_pages_and_says_how_to_go_on() {
    let host = Host::new(Kind::Bubblewrap);
    let sandbox = host.start().await;
    sh(
        &sandbox,
        "mkdir d; seq 3000 >n; : >empty; (yes | tr -d '\\n' | head -c 50M; echo; echo next) >long",
    )
    .await;
    sh(&sandbox, "yes $(printf %0999d 0) | head -100 >wide").await;

    assert_eq!(
        text(&sandbox, "n", Some(5), Some(2)).await,
        "5\n6\n[Lines 5-6. Read on with offset=7.]"
    );
    assert!(
        text(&sandbox, "n", Some(0), Some(0))
            .await
            .ends_with("2000\n[Lines 1-2000. Read on with offset=2001.]")
    );
    assert_eq!(text(&sandbox, "n", Some(2999), Some(u64::MAX)).await, "2999\n3000\n");
    assert_has(
        &tool_error(sandbox.read("n", Some(u64::MAX), None).await),
        "past the last line, 3000",
    );
    assert_has(&text(&sandbox, "wide", None, None).await, "offset=41");
    let long = text(&sandbox, "long", None, None).await;
    assert!(
        long.len() < 5000 && long.ends_with("more bytes in this line; use cut or grep -o]\nnext\n")
    );
    assert_eq!(text(&sandbox, "empty", None, None).await, "[Empty.]");
    assert_eq!(text(&sandbox, ".", None, None).await, "d/\nempty\nlong\nn\nwide\n");
}

#[tokio::test]
async fn read_cuts_a_long_line_between_characters() {
    let host = Host::new(Kind::Bubblewrap);
    host.put("root/repo/prose", "字".repeat(2000));
    let sandbox = host.start().await;
    assert_has(&text(&sandbox, "prose", None, None).await, "字[2001 more bytes");
    host.put("root/repo/full", "x".repeat(4000) + "\nnext\n");
    assert!(!text(&sandbox, "full", None, None).await.contains("more bytes"));
}

#[tokio::test]
async fn read_knows_what_is_not_text() {
    let host = Host::new(Kind::Bubblewrap);
    host.put("root/repo/picture", b"\x89PNG\r\n\x1a\n\0");
    host.put("root/repo/large.gif", [&b"GIF89a"[..], &[0; 4 << 20]].concat());
    host.put("root/repo/program", b"\x7fELF\0\0");
    let sandbox = host.start().await;
    sh(&sandbox, "mkfifo fifo").await;

    let image = Content::Image { media_type: "image/png".into(), base64: "iVBORw0KGgoA".into() };
    assert_eq!(sandbox.read("picture", None, None).await.unwrap(), image);
    for (path, expected) in [
        ("large.gif", "scale it down"),
        ("program", "binary"),
        ("fifo", "not a file"),
        ("/dev/zero", "not a file"),
        ("missing", "Relative paths start at /ticket/repo"),
    ] {
        assert_has(&tool_error(sandbox.read(path, None, None).await), expected);
    }
    assert_has(&tool_error(sandbox.write("fifo", "x").await), "not a file");
    assert_has(&tool_error(sandbox.edit("fifo", "x", "y").await), "not a file");
}

#[tokio::test]
async fn write_and_edit_keep_modes_and_links() {
    for kind in KINDS {
        let host = Host::new(kind);
        let sandbox = host.start().await;
        sandbox.write("a/b/script", "one\r\ntwo\r\ntwo\r\n").await.unwrap();
        sh(&sandbox, "chmod 750 a/b/script; ln -s a/b/script link").await;
        assert_has(&tool_error(sandbox.edit("link", "two", "2").await), "lines 2, 3");
        assert_eq!(
            sandbox.edit("link", "one\ntwo", "1\n2").await.unwrap(),
            "Edited link at line 1."
        );

        let script = host.path("root/repo/a/b/script");
        assert_eq!(fs::read(&script).unwrap(), b"1\r\n2\r\ntwo\r\n");
        assert_eq!(script.metadata().unwrap().permissions().mode() & 0o777, 0o750);
        assert_eq!(sh(&sandbox, "ls -A a/b; readlink link").await, "script\na/b/script\n");
    }
}

#[tokio::test]
async fn a_tilde_is_the_home_as_it_is_for_commands() {
    for kind in KINDS {
        let host = Host::new(kind);
        let sandbox = host.start().await;
        sandbox.write("~/notes", "one\n").await.unwrap();
        sandbox.edit("~/notes", "one", "two").await.unwrap();
        assert_eq!(text(&sandbox, "~/notes", None, None).await, "two\n");
        sandbox.write("~draft", "").await.unwrap();
        assert_eq!(sh(&sandbox, "cat ~/notes; ls").await, "two\n~draft\n");
    }
}

#[tokio::test]
async fn edits_at_once_all_land() {
    let host = Host::new(Kind::Bubblewrap);
    let file = host.put("root/repo/f", "a b c");
    let sandbox = host.start().await;
    tokio::try_join!(
        sandbox.edit("f", "a", "1"),
        sandbox.edit("f", "b", "2"),
        sandbox.edit("f", "c", "3")
    )
    .unwrap();
    assert_eq!(fs::read_to_string(file).unwrap(), "1 2 3");
}
