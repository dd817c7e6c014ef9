//! Every failure has one shape, the right status, and words that help.

use std::fs;
use std::io::{Read, Write};
use std::net::TcpStream;

use super::*;

const MIB: usize = 1 << 20;

#[test]
fn every_route_needs_the_token() {
    let (team, _model) = start("");
    let api = Api::of(&team);
    let stranger = Api { token: "0".repeat(64), ..Api::of(&team) };
    for Operation { method, path, .. } in api.operations() {
        let path = path.replace(['{', '}'], "");
        has(stranger.fails(401, &method, &path, ""), "panel.token");
        let response = rig::http(&method, &format!("{}{path}", api.address), &[], "");
        assert_eq!(response.headers["www-authenticate"], "Bearer");
        error_of(response, 401);
    }
    assert_eq!(api.get("status")["paused"], false);
}

#[test]
fn a_mistake_is_named_with_its_fix() {
    let (team, _model) = start("");
    let api = Api::of(&team);
    let (deep, long) = ("[".repeat(100_000), json!("x".repeat(MIB)).to_string());
    let deep = format!(r#"{{"text": {deep}"#);
    for (status, method, path, body, words) in [
        (404, "GET", "ticket", "", "openapi.json"),
        (404, "POST", "/api/v2/pause", "", "openapi.json"),
        (404, "GET", "/api/", "", "openapi.json"),
        (404, "GET", "tickets/T-9", "", "no T-9. `GET /api/v1/tickets` lists them"),
        (404, "GET", "tickets/nine", "", "those look like T-12"),
        (404, "GET", "tickets/%FF", "", "UTF-8"),
        (404, "GET", "tickets/T-9/log", "", "no T-9"),
        (404, "GET", "tickets/T-9/diff", "", "no T-9"),
        (404, "POST", "tickets/T-9/stop", "", "no T-9"),
        (404, "POST", "decisions/D-9/approve", "", "no D-9"),
        (404, "POST", "decisions/D-9/dismiss", "", "no D-9"),
        (404, "GET", "sources/slack", "", "`GET /api/v1/sources`"),
        (405, "GET", "pause", "", "does not take GET"),
        (422, "GET", "tickets?all=true", "", "`all`. It takes `stage`, `outcome`, `open`"),
        (422, "GET", "tickets?stage=done", "", "stage: unknown variant `done`, expected one of"),
        (422, "GET", "tickets?limit=-1", "", "limit"),
        (422, "GET", "tickets?before=D-1", "", "those look like T-12"),
        (422, "GET", "sources?state=failing", "", "no query. Leave out `state`"),
        (422, "POST", "tickets/T-9/retry", r#"{"text": "Use npm"}"#, "takes no body"),
        (422, "GET", "why", "", "missing field `message`"),
        (422, "POST", "requests", "", "a JSON object"),
        (422, "POST", "requests", "text=Hello", "a JSON object"),
        (422, "POST", "requests", r#"["Hello", "widgets"]"#, "a JSON object"),
        (422, "POST", "requests", &long, "a JSON object"),
        (422, "POST", "requests", &deep, "recursion limit"),
        (422, "POST", "requests", "{}", "missing field `text`"),
        (422, "POST", "requests", r#"{"text": " "}"#, "say what you want done"),
        (422, "POST", "requests", r#"{"text": 1}"#, "text: invalid type"),
        (422, "POST", "requests", r#"{"text": "Hi", "from": "alice"}"#, "It takes `text`, `repo`"),
    ] {
        let error = api.fails(status, method, path, body);
        has(&error, words);
        assert!(error.len() < 1_000, "{path}");
    }
    assert_eq!(api.send("GET", "pause", "").headers["allow"], "POST");
    assert_eq!(api.get("triggers")["items"], json!([]));
}

#[test]
fn a_request_is_refused_until_there_is_a_model() {
    let (team, _model) = start("model.key = { env = 'UNSET_KEY' }");
    let api = Api::of(&team);
    assert_eq!(api.get("status")["state"], "waiting_for_setup");
    has(api.fails(409, "POST", "requests", r#"{"text": "Fix it"}"#), "UNSET_KEY");
}

#[test]
fn a_large_body_is_refused_before_its_end() {
    let (team, _model) = start("");
    let api = Api::of(&team);
    let host = api.address.strip_prefix("http://").unwrap();
    let endless_chunk = format!("{:x}\r\n{}", 100 * MIB, "x".repeat(2 * MIB + 1));
    for (framing, start) in
        [("Content-Length: 2097153", ""), ("Transfer-Encoding: chunked", &endless_chunk)]
    {
        let mut stream = TcpStream::connect(host).unwrap();
        stream.set_read_timeout(Some(std::time::Duration::from_secs(60))).unwrap();
        let request = format!(
            "POST /api/v1/requests HTTP/1.1\r\nHost: {host}\r\nAuthorization: Bearer {}\r\n\
             Connection: close\r\n{framing}\r\n\r\n{start}",
            api.token
        );
        stream.write_all(request.as_bytes()).unwrap();
        let mut answer = String::new();
        stream.read_to_string(&mut answer).unwrap();
        has(&answer, "HTTP/1.1 413");
        has(&answer, r#"{"error":"A request may hold at most 2 MiB"#);
    }
    api.post("requests", json!({"text": "x".repeat(2 * MIB - r#"{"text":""}"#.len())}));
}

#[test]
fn a_full_disk_is_a_503_until_there_is_room() {
    let (mut team, _model) = prepare("");
    let home = team.start_on_small_disk();
    let status = || team.json(&["status", "--home", home.to_str().unwrap()]);
    let address = until("the panel", || Some(status()["panel"].as_str()?.to_owned()));
    let token = fs::read_to_string(home.join("panel.token")).unwrap().trim().to_owned();
    let api = Api { address, token };
    api.post("pause", Value::Null);

    fs::write(home.join("junk"), vec![0; 32 * MIB]).unwrap_err();
    let request = json!({"text": "x".repeat(MIB)});
    let refused = until("a refusal", || {
        Some(api.send("POST", "requests", &request.to_string())).filter(|it| it.status != 200)
    });
    has(error_of(refused, 503), "free some space");
    assert_eq!(api.get("status")["paused"], true);

    fs::remove_file(home.join("junk")).unwrap();
    api.post("requests", request);
}
