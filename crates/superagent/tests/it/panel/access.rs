//! Who gets in.

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::os::unix::fs::PermissionsExt;

use super::rig::*;
use crate::team::*;

/// Follows a fresh sign-in link at `address`, and returns the `Set-Cookie` header.
fn sign_in(team: &Team, address: &str, headers: &[(&str, &str)]) -> String {
    let link = team.ok(&["panel"]);
    let (_, code) = link.trim().split_once("/sign-in").unwrap();
    let response = http("GET", &format!("{address}/sign-in{code}"), headers, "");
    response.headers["set-cookie"].to_str().unwrap().to_owned()
}

#[test]
fn a_link_signs_one_browser_in_and_leaves_no_secret_behind() {
    let (team, _model) = start("");
    let tab = Tab::sign_in(&team);
    tab.sees("Overview");
    assert_eq!(tab.url(), format!("{}/", tab.address));
    assert_eq!(tab.eval("document.cookie"), "");
    lacks(tab.devtools("Storage.getCookies", json!({})).to_string(), &token(&team));

    let link = team.ok(&["panel"]);
    lacks(&link, &token(&team));
    tab.open(link.trim());
    tab.click("Sign out");
    tab.sees("superagent panel");
    tab.open(link.trim());
    tab.sees("This link was used already");
    tab.audit();
}

#[test]
fn only_the_token_or_a_session_from_the_panels_own_origin_gets_in() {
    let (team, _model) = start("");
    let address = address(&team);
    let status =
        |method, path, headers: &[_]| http(method, &format!("{address}{path}"), headers, "").status;
    let mode = team.home().join("panel.token").metadata().unwrap().permissions().mode();
    assert_eq!(mode & 0o777, 0o600);

    assert_eq!(http("GET", &format!("{address}/healthz"), &[], "").body, "ok\n");
    for path in ["/", "/events", "/api/v1/tickets", "/metrics", "/nowhere"] {
        assert_eq!(status("GET", path, &[]), 401, "{path}");
        assert_eq!(status("GET", path, &[("authorization", "Bearer wrong")]), 401, "{path}");
    }
    let bearer = format!("Bearer {}", token(&team));
    let bearer = ("authorization", bearer.as_str());
    let page = http("GET", &address, &[bearer], "");
    assert_eq!(page.status, 200);
    has(page.headers["content-security-policy"].to_str().unwrap(), "script-src 'self';");
    assert_eq!(status("GET", "/", &[bearer, ("host", "rebound.example")]), 403);
    assert_eq!(status("GET", "/", &[bearer, ("host", "localhost:9")]), 200);

    let set = sign_in(&team, &address, &[]);
    has(&set, "HttpOnly; SameSite=Lax");
    let cookie = ("cookie", set.split(';').next().unwrap());
    assert_eq!(status("GET", "/", &[cookie]), 200);
    assert_eq!(status("GET", "/api/v1/tickets", &[cookie]), 401);
    assert_eq!(status("POST", "/pause", &[cookie]), 403);
    for origin in ["null", "http://127.0.0.1:9", "https://other.example"] {
        assert_eq!(status("POST", "/pause", &[cookie, ("origin", origin)]), 403, "{origin}");
    }
    assert_eq!(team.json(&["status"])["paused"], false);
    assert_eq!(status("POST", "/pause", &[cookie, ("origin", &address)]), 303);
    assert_eq!(team.json(&["status"])["paused"], true);
}

#[test]
fn signing_out_ends_that_session_for_good_and_no_other() {
    let (mut team, _model) = start("");
    let host = ("host", "localhost:9");
    let [ended, other] = [(); 2].map(|()| sign_in(&team, &address(&team), &[host]));
    let status = |team: &Team, method, path, set: &str| {
        let cookie = ("cookie", set.split(';').next().unwrap());
        let headers = [host, cookie, ("origin", "http://localhost:9")];
        http(method, &format!("{}{path}", address(team)), &headers, "").status
    };
    assert_eq!(status(&team, "POST", "/sign-out", &ended), 303);
    assert_eq!([&ended, &other].map(|it| status(&team, "GET", "/", it)), [401, 200]);
    team.terminate();
    team.start();
    assert_eq!([&ended, &other].map(|it| status(&team, "GET", "/", it)), [401, 200]);
}

#[test]
fn an_open_page_tells_that_its_session_has_ended() {
    let (team, _model) = start("");
    let tab = Tab::sign_in(&team);
    tab.eval("fetch('/sign-out', {method: 'POST'}).then(it => it.status)");
    team.ok(&["pause"]);
    tab.sees("You are signed out");
    lacks(tab.text(), "is lost");
}

#[test]
fn behind_a_proxy_the_public_address_is_the_panels_own() {
    let public = "https://agent.example.com";
    let (team, _model) = start("panel.url = 'https://Agent.example.com:443/'");
    let (address, host) = (address(&team), ("host", "agent.example.com"));
    assert!(team.ok(&["panel"]).starts_with(&format!("{public}/sign-in?")));
    let set = sign_in(&team, &address, &[host]);
    has(&set, "; Secure");
    let cookie = ("cookie", set.split(';').next().unwrap());
    let pause =
        |origin| http("POST", &format!("{address}/pause"), &[host, cookie, ("origin", origin)], "");
    assert_eq!(pause("http://agent.example.com").status, 403);
    assert_eq!(pause(public).status, 303);
}

#[test]
fn a_forms_address_leads_on_to_the_overview() {
    let (team, _model) = start("");
    let url = format!("{}/settings/allow-host", address(&team));
    let bearer = format!("Bearer {}", token(&team));
    let page = http("GET", &url, &[("authorization", &bearer), ("referer", &url)], "");
    assert_eq!(page.status, 405);
    has(&page.body, r#"href="/">Go back"#);
}

#[test]
fn a_large_body_is_refused_before_it_is_sent() {
    let (team, _model) = start("");
    let mut stream = TcpStream::connect(address(&team).trim_start_matches("http://")).unwrap();
    let head = "POST /pause HTTP/1.1\r\nHost: localhost\r\nContent-Length: 2097153";
    write!(stream, "{head}\r\nAuthorization: Bearer {}\r\n\r\n", token(&team)).unwrap();
    has(BufReader::new(stream).lines().next().unwrap().unwrap(), "413");
}

#[test]
fn a_taken_port_is_a_problem_and_the_daemon_works_on() {
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let (team, model) = start(&format!("panel.listen = '{}'", taken.local_addr().unwrap()));
    has(team.problems(1), "The panel cannot listen");
    has(team.run(&["panel"]).stderr, "Free that port");
    team.complete(&model);

    team.change("");
    assert_eq!(http("GET", &format!("{}/healthz", address(&team)), &[], "").status, 200);
    team.problems(0);
}

#[test]
fn the_token_reaches_no_model() {
    let (team, model) = start("");
    team.request(&format!("Is {} right?", token(&team)));
    let asked = sent(&model.eval());
    has(&asked, "Is [redacted] right?");
    lacks(&asked, &token(&team));
}
