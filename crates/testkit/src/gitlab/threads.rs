//! Issues, merge requests, and the notes on them and on commits.

use std::collections::BTreeSet;

use jiff::Timestamp;
use serde_json::{Value, json};

use super::render::discussion_id;
use super::server::{Call, PAGE_SIZES, found, list, refusal, required};
use super::state::{DEVELOPER, ISSUE, MERGE_REQUEST, REPORTER, World};
use crate::hosting::{Answer, Reply};

const QUICK_ACTIONS: [&str; 8] =
    ["approve", "assign", "close", "confidential", "label", "merge", "ready", "rebase"];
const DIFFS_PER_PAGE: usize = 30;
const PATCH_BYTES: usize = 200 << 10;

pub fn route(world: &mut World, call: &Call, user: u64, path: &[&str]) -> Answer {
    let (name, path) = match path {
        ["issues"] if call.method == "GET" => return search(world, call, user, ISSUE),
        ["merge_requests"] if call.method == "GET" => {
            return search(world, call, user, MERGE_REQUEST);
        }
        ["issues", iid, path @ ..] => (format!("{ISSUE}{iid}"), path),
        ["merge_requests", iid, path @ ..] => (format!("{MERGE_REQUEST}{iid}"), path),
        ["repository", "commits", sha, "discussions", ..] => {
            let sha = found("Commit", world.repos[0].git.resolve(sha))?;
            world.threads.entry(sha.clone()).or_default();
            (sha, &path[3..])
        }
        _ => return Err(Reply::unserved()),
    };
    let thread = found("Thread", world.threads.get(&name).filter(|it| world.shows(it, user)))?;
    match (call.method.as_str(), path, &thread.request) {
        ("GET", [], request) => {
            let mut shown = world.show_one(&name);
            // A Developer's asking starts the check, whose result comes later.
            if request.as_ref().is_some_and(|it| it.conflicts.is_none()) {
                if world.role(0, user) >= DEVELOPER {
                    world.check_merge(&name);
                } else {
                    shown["merge_status"] = "unchecked".into();
                    shown["detailed_merge_status"] = "unchecked".into();
                }
            }
            Reply::ok(shown)
        }
        ("GET", ["merge_ref"], Some(_)) => match world.check_merge(&name) {
            Some(commit) => Reply::ok(json!({"commit_id": commit})),
            None => Err(refusal(400, "Merge request is not mergeable")),
        },
        ("PUT", [], Some(_)) if call.json["state_event"].is_null() => {
            if let Some(title) = call.json["title"].as_str() {
                world.retitle(&name, user, title);
            }
            if let Some(description) = call.json["description"].as_str() {
                let description = interpret(world, description);
                world.describe(&name, user, &description);
            }
            Reply::ok(world.show_one(&name))
        }
        ("GET", ["diffs"], Some(request)) => {
            let size = call.parameter("per_page").and_then(|size| size.parse::<usize>().ok());
            if size > Some(DIFFS_PER_PAGE) {
                return Err(refusal(500, "500 Internal Server Error"));
            }
            let changes =
                world.repos[0].git.changes(&request.target, request.sha.as_ref().unwrap());
            list(call, changes, |it| {
                let is_shown = (1..PATCH_BYTES).contains(&it.patch.len());
                json!({
                    "old_path": it.previous.as_ref().unwrap_or(&it.path), "new_path": it.path,
                    "diff": if is_shown { format!("{}\n", it.patch) } else { String::new() },
                })
            })
        }
        ("GET", ["discussions"], _) => {
            // What the user may not read is dropped from a page only after it has been cut.
            let firsts = BTreeSet::from_iter(thread.notes.iter().map(|it| it.discussion));
            let readable =
                BTreeSet::from_iter(world.notes_for(thread, user).map(|it| it.discussion));
            let show = |first: u64| {
                Value::from(readable.contains(&first).then(|| world.show_discussion(thread, first)))
            };
            call.page(PAGE_SIZES, Vec::from_iter(firsts), show, |mut page: Value| {
                page.as_array_mut().unwrap().retain(|it| !it.is_null());
                page
            })
        }
        ("POST", ["award_emoji"], _) => created(json!({"id": 1, "name": required(call, "name")?})),
        ("POST", ["notes", id, "award_emoji"], _) => {
            let note =
                world.notes_for(thread, user).find(|it| it.id.to_string() == *id && !it.system);
            let id = found("Note", note)?.id;
            match world.award(&name, id, user) {
                true => created(json!({"id": id, "name": required(call, "name")?})),
                false => Err(refusal(404, "404 Award Emoji Name has already been taken Not Found")),
            }
        }
        ("POST", ["notes" | "discussions"], _) => {
            // Whoever may not write an internal note gets a public one, and no error.
            let internal = call.json["internal"] == true && world.role(0, user) >= REPORTER;
            let body = interpret(world, required(call, "body")?);
            let id = world.note(&name, user, &body, |note| note.internal = internal);
            let shown = world.show_discussion(&world.threads[&name], id);
            created(if path == ["notes"] { shown["notes"][0].clone() } else { shown })
        }
        ("POST", ["discussions", id, "notes"], _) => {
            let first =
                world.notes_for(thread, user).find(|it| discussion_id(it.discussion) == *id);
            let first = found("Discussion", first)?.id;
            let body = interpret(world, required(call, "body")?);
            world.reply(&name, first, user, &body);
            let thread = &world.threads[&name];
            created(world.show_note(thread, thread.notes.last().unwrap()))
        }
        _ => Err(Reply::unserved()),
    }
}

fn created(body: Value) -> Answer {
    Ok(Reply::json(201, &body))
}

fn search(world: &World, call: &Call, user: u64, sign: char) -> Answer {
    let after = call.parameter("updated_after").map(str::parse::<Timestamp>).transpose();
    let after =
        after.map_err(|_| Reply::json(400, &json!({"error": "updated_after is invalid"})))?;
    let threads = world.threads.iter().filter(|(name, _)| name.starts_with(sign));
    let mut threads: Vec<_> = threads.map(|(_, thread)| thread).collect();
    threads.retain(|it| {
        let branch = it.request.as_ref().map(|request| request.branch.as_str());
        world.shows(it, user)
            && after.is_none_or(|after| it.updated >= after.as_millisecond())
            && call.parameter("state").is_none_or(|state| state == "all" || state == it.state())
            && call.parameter("source_branch").is_none_or(|wanted| branch == Some(wanted))
    });
    let by_update = call.parameter("order_by") == Some("updated_at");
    threads.sort_by_key(|it| (if by_update { it.updated } else { it.created }, it.id));
    if call.parameter("sort") != Some("asc") {
        threads.reverse();
    }
    list(call, threads, |thread| world.show_thread(thread))
}

/// It is sent to the project that has the branch, which need not exist.
pub fn propose(world: &mut World, call: &Call, user: u64, source: usize) -> Answer {
    let (branch, target) = (required(call, "source_branch")?, required(call, "target_branch")?);
    if call.json["target_project_id"].as_u64().unwrap_or(world.repos[source].id)
        != world.repos[0].id
    {
        return Err(Reply::unserved());
    }
    if world.role(source, user) < DEVELOPER {
        return Err(refusal(403, "403 Forbidden"));
    }
    if let Some(other) = world.open_requests(|it| it.source == source && it.branch == branch).pop()
    {
        let why =
            format!("Another open merge request already exists for this source branch: {other}");
        return Err(refusal(409, json!([why])));
    }
    let body = interpret(world, call.json["description"].as_str().unwrap_or_default());
    let name = world.open(
        MERGE_REQUEST,
        user,
        required(call, "title")?,
        &body,
        Some((source, branch, target)),
    );
    created(world.show_one(&name))
}

/// A client's text without its quick actions. Those, and mentions of groups, are offences.
fn interpret(world: &mut World, text: &str) -> String {
    let text = text.replace('\r', "");
    let is_action = |line: &&str| {
        let word = line.strip_prefix('/').and_then(|line| line.split(' ').next());
        word.is_some_and(|word| QUICK_ACTIONS.contains(&word.trim_end().to_lowercase().as_str()))
    };
    let (actions, lines): (Vec<_>, Vec<_>) = text.lines().partition(is_action);
    world.offences.extend(actions.iter().map(|action| format!("a client commanded {action}")));
    for after in text.split('@').skip(1) {
        let name = after.split(|c: char| !c.is_ascii_alphanumeric() && c != '/').next().unwrap();
        if name == "all" || world.groups.contains_key(&name.to_lowercase()) {
            world.offences.push(format!("a client notified @{name}"));
        }
    }
    lines.join("\n").trim_end().to_owned()
}
