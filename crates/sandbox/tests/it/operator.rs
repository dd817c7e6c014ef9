use std::os::unix::fs::{PermissionsExt, symlink};

use crate::network::Web;
use crate::*;

fn program(host: &Host, path: &str, script: &str) -> PathBuf {
    let path = host.put(&format!("operator/{path}"), format!("#!/bin/sh\n{script}\n"));
    fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).unwrap();
    path
}

/// The files of the operator's home and of the private one in which a command can find `hunter2`.
async fn leaks(host: &Host, sandbox: &Sandbox) -> String {
    run(
        sandbox,
        &format!("grep -rls hunter2 ~ {}; env | grep hunter2", host.path("operator").display()),
    )
    .await
    .output
}

#[tokio::test]
async fn toolchains_in_the_home_work_without_the_credentials_beside_them() {
    let mut host = Host::new(Kind::Bubblewrap);
    program(&host, ".cargo/bin/one", "cat $RUSTUP_HOME/toolchain");
    host.put("operator/.rustup/toolchain", "1");
    program(&host, "conda/bin/two", "cat $(dirname $0)/../conda-meta/two");
    host.put("operator/conda/conda-meta/two", "2");
    let three = program(
        &host,
        ".local/share/pipx/venvs/x/bin/three",
        "cat $(dirname $(realpath $0))/../pyvenv.cfg",
    );
    host.put("operator/.local/share/pipx/venvs/x/pyvenv.cfg", "3");
    program(&host, ".local/bin/four", "cat $SSL_CERT_FILE");
    symlink(three, host.path("operator/.local/bin/three")).unwrap();
    let certificates = host.put("operator/certificates.pem", "4");
    program(&host, "project/bin/five", "printf 5");
    program(&host, ".nvm/versions/node/v1/bin/six", "printf 6");
    let secrets = ".cargo/credentials.toml .npmrc .pypirc .netrc .ssh/id conda/.condarc project/.env \
                   .local/share/app/token .nvm/versions/node/v1/etc/npmrc";
    for name in secrets.split_whitespace() {
        host.put(&format!("operator/{name}"), "hunter2");
    }
    let bins =
        ["", ".cargo/bin", "conda/bin", ".local/bin", "project/bin", ".nvm/versions/node/v1/bin"];
    let bins = bins.map(|bin| host.path("operator").join(bin).display().to_string());
    host.set("PATH", &format!("{}:{}", bins.join(":"), std::env::var("PATH").unwrap()));
    host.set("SSL_CERT_FILE", certificates.to_str().unwrap());

    let sandbox = host.start().await;
    assert_eq!(sh(&sandbox, "one; two; three; four; five; six").await, "123456");
    assert_eq!(leaks(&host, &sandbox).await, "");
    sh(&sandbox, "! touch $RUSTUP_HOME/toolchain").await;
}

#[tokio::test]
async fn a_home_behind_a_link_shows_no_more_than_any_other() {
    let mut host = Host::new(Kind::Bubblewrap);
    program(&host, "bin/one", "printf 1");
    program(&host, "disk/bin/two", "printf 2");
    host.put("operator/share/notes", "hunter2");
    host.put("operator/disk/share/app/token", "hunter2");
    symlink("disk", host.path("operator/.local")).unwrap();
    symlink("operator", host.path("linked")).unwrap();
    let home = host.path("linked").display().to_string();
    host.set("HOME", &home);
    host.set("PATH", &format!("{home}/bin:{home}/.local/bin:{}", std::env::var("PATH").unwrap()));

    let sandbox = host.start().await;
    assert_eq!(sh(&sandbox, "one; two").await, "12");
    assert_eq!(leaks(&host, &sandbox).await, "");
}

#[tokio::test]
async fn showing_the_whole_home_still_leaves_out_known_credentials() {
    let mut host = Host::new(Kind::Bubblewrap);
    let notes = host.put("operator/notes", "hunter2");
    for name in [".ssh/id", ".netrc", ".cargo/credentials.toml"] {
        host.put(&format!("operator/{name}"), "hunter2");
    }
    host.plan.settings.read = vec!["~".into()];
    assert_eq!(leaks(&host, &host.start().await).await, format!("{}\n", notes.display()));
}

#[tokio::test]
async fn mirrors_are_carried_over_without_credentials_and_open_to_prepare_alone() {
    let (npm, pip, cargo, go) = tokio::join!(
        Web::start("127.0.0.2"),
        Web::start("127.0.0.1"),
        Web::start("127.0.0.2"),
        Web::start("127.0.0.2")
    );
    let (npm, pip, cargo, go) = (npm.address, pip.address, cargo.address, go.address);
    let mut host = Host::new(Kind::Bubblewrap);
    host.put(
        "operator/.npmrc",
        format!("@my_org:registry=http://{npm}/\n//{npm}/:_authToken=hunter2\n_auth=hunter2\n"),
    );
    host.put(
        "operator/.config/pip/pip.conf",
        format!("[global]\nextra_index_url =\n  http://alice:hunter2@{pip}/simple\n"),
    );
    let source = format!(
        "[source.crates-io]\nreplace-with = \"m\"\n\n[source.m]\nregistry = \"sparse+http://{cargo}/\"\n"
    );
    let vendored = "[source.'git+https://alice:hunter2@git.example/fork']\nreplace-with = 'm'\n";
    host.put(
        "operator/.cargo/config.toml",
        format!("{source}{vendored}[registries.x]\ntoken = 'hunter2'\n[env]\nname = 'hunter2'"),
    );
    host.set("GOPROXY", &format!("http://alice:hunter2@{go},direct"));
    host.set("NPM_CONFIG__AUTH", "hunter2");

    for (network, expected) in [(Network::Listed, 0), (Network::Prepare, 4)] {
        host.plan.network = network;
        let sandbox = host.start().await;
        assert_eq!(leaks(&host, &sandbox).await, "");
        assert_has(
            &sh(&sandbox, "cat ~/.npmrc").await,
            &format!("@my_org:registry=http://{npm}/\n"),
        );
        assert_has(
            &sh(&sandbox, "cat ~/.config/pip/pip.conf").await,
            &format!("extra-index-url=http://{pip}/simple\n"),
        );
        assert_eq!(sh(&sandbox, "cat ~/.cargo/config.toml").await, source);
        assert_eq!(sh(&sandbox, "echo $GOPROXY").await, format!("http://{go}/,direct\n"));
        let output = run(
            &sandbox,
            &format!("curl -fs http://{npm} http://{pip} http://{cargo} http://{go}"),
        )
        .await
        .output;
        assert_eq!(output.matches("hello").count(), expected, "{output}");
    }
}

#[tokio::test]
async fn sources_and_indexes_keep_their_meaning() {
    let host = Host::new(Kind::Bubblewrap);
    let cargo =
        "[source.fork]\ngit = 'https://git.example/fork'\nrev = 'abc'\nreplace-with = 'm'\n";
    let uv = "[pip]\nindex-url = 'https://a.example/simple'\n\
              [[index]]\nname = 'b'\nurl = 'https://b.example'\nexplicit = true\nformat = 'flat'\n";
    for (name, text) in [(".cargo/config.toml", cargo), (".config/uv/uv.toml", uv)] {
        host.put(&format!("operator/{name}"), text);
        let carried = sh(&host.start().await, &format!("cat ~/{name}")).await;
        assert_eq!(carried.parse::<toml::Table>().unwrap(), text.parse::<toml::Table>().unwrap());
    }
}

#[test]
fn a_named_index_of_uv_is_a_mirror() {
    let operator = Operator::new(env(&[("UV_INDEX", "corp=https://a.example/simple")]));
    let named = operator.package_hosts(&[sandbox::Tool::Python]);
    assert!(named.iter().any(|host| host.starts_with("a.example")), "{named:?}");
}

#[tokio::test]
async fn pips_file_is_read_as_pip_reads_it() {
    let host = Host::new(Kind::Bubblewrap);
    let certificates = host.put("operator/corp.pem", "trusted").display().to_string();
    let settings = "[global]\ncert = ~/corp.pem\nindex-url: https://a.example/simple\n\
                    trusted-host:\n  a.example:8443\n";
    host.put("operator/.config/pip/pip.conf", settings);
    let sandbox = host.start().await;
    let carried = sh(&sandbox, "cat ~/.config/pip/pip.conf").await;
    assert_has(&carried, &format!("cert={certificates}\n"));
    assert_has(&carried, "index-url=https://a.example/simple\n");
    assert_has(&carried, "trusted-host=a.example:8443\n");
    assert_eq!(sh(&sandbox, &format!("cat {certificates}")).await, "trusted");
}

#[test]
fn a_source_that_cargo_replaces_is_no_mirror() {
    let host = Host::new(Kind::Bubblewrap);
    let cargo = "[source.fork]\ngit = 'https://git.example/fork'\nreplace-with = 'm'\n\
                 [source.m]\nregistry = 'sparse+https://m.example/'\n";
    host.put("cargo/config.toml", cargo);
    let home = host.path("cargo").display().to_string();
    let operator = Operator::new(env(&[("CARGO_HOME", home.as_str())]));
    assert_eq!(Vec::from_iter(operator.package_hosts(&[sandbox::Tool::Rust])), ["m.example:443"]);
}

#[test]
fn a_mirror_that_cannot_be_listed_is_not_proposed() {
    let operator = Operator::new(env(&[("GOPROXY", "http://localhost,http://localhost:3000")]));
    let named = operator.package_hosts(&[sandbox::Tool::Go]);
    assert!(named.contains("localhost:3000") && !named.contains("localhost:80"), "{named:?}");
}
