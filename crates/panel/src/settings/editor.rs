//! The form of one table. Only the fields that the person has changed become edits.

use std::collections::HashMap;

use ::settings::{Edit, differences, value_at};
use axum::Form;
use axum::extract::{Path, Query};
use axum::response::IntoResponse;
use daemon::control::Request;
use daemon::revisions::{self, Change, Current, Fault, RevisionId};
use maud::{Markup, html};
use serde_json::{Value, json};

use super::field::{Control, Entry, Field, Remarks, Sent};
use super::place::Place;
use super::{Frame, REHEARSE, Refusal, current, heading, href, outcome, rehearse_button, saved};
use crate::pages::{records, rehearsal};
use crate::ui::{self, form};
use crate::{Answer, Visit, t};

// No setting's key starts with a dash.
const BASE: &str = "-base";
const KIND: &str = "-kind";
const NAME: &str = "-name";
const REMOVE: &str = "-remove";

struct Editor<'a> {
    v: &'a Visit,
    current: &'a Current,
    place: Place,
    base: RevisionId,
    /// Those of `base`.
    values: &'a Value,
    kind: &'a str,
    /// A new table's.
    name: &'a str,
    /// By the fields' keys.
    changed: HashMap<String, Entry>,
}

pub async fn show(v: Visit, Path(address): Path<String>, Query(query): Query<Sent>) -> Answer {
    let (v, current) = (&v, &current(&v).await?);
    let (base, values) = (current.revision, &current.values);
    let kind = query.get("kind").map_or("", String::as_str);
    let place = Place::find(v, current, values, &address, kind).ok_or_else(|| v.not_found())?;
    Editor { v, current, place, base, values, kind, name: "", changed: HashMap::new() }
        .show(None)
        .await
}

pub async fn save(v: Visit, Path(address): Path<String>, Form(sent): Form<Sent>) -> Answer {
    let v = &v;
    let own = |name: &str| sent.get(name).map_or("", |it| it.trim());
    let (kind, name) = (own(KIND), own(NAME));
    let base = own(BASE).parse().map_err(|_| v.not_found())?;
    let revision = v.read(move |tx| revisions::revision(tx, base)).await?;
    let (values, current) = (&revision.ok_or_else(|| v.not_found())?.values, &current(v).await?);
    let place = Place::find(v, current, values, &address, kind).ok_or_else(|| v.not_found())?;
    let shown = value_at(values, &place.path);
    let changed =
        |it: &Field| Some((it.key.clone(), it.changed(value_at(shown, &it.path()), &sent)?));
    let changed = place.fields().filter_map(changed).collect();
    let editor = Editor { v, current, place, base, values, kind, name, changed };

    let (edits, next) = match editor.place.list.clone().filter(|_| sent.contains_key(REMOVE)) {
        Some(list) => (Ok(vec![Edit { path: editor.path(), value: Value::Null }]), list),
        None => (editor.edits(), href(&editor.path())),
    };
    let mut refusal = match edits.clone() {
        Err(faults) => Refusal::invalid(faults),
        Ok(edits) if sent.contains_key(REHEARSE) => {
            match rehearsal::try_out(v, Change { base, edits, prompts: [].into() }) {
                Ok(onward) => return Ok(onward),
                Err(faults) => Refusal::invalid(faults),
            }
        }
        Ok(edits) => {
            let request = Request::EditSettings(Change { base, edits, prompts: [].into() });
            let typed: String =
                editor.changed.iter().map(|(key, it)| format!("{key}: {}\n", it.text)).collect();
            match outcome(v.call(request, &typed).await?) {
                Ok(revision) => return Ok(saved(&next, revision)),
                Err(refusal) => refusal,
            }
        }
    };
    let current = &super::current(v).await?;
    let mut editor = Editor { current, ..editor };
    if refusal.is_collision() {
        if editor.place.is_new() || editor.place.is_in(&current.values) {
            editor.rebase(edits.unwrap_or_default());
        } else {
            let message = v.t(
                "Someone else has removed it. Add it again, or restore a revision from History.",
                "其他人已将它移除。请重新添加，或从历史中恢复某个版本。",
            );
            refusal.faults = vec![Fault { path: Vec::new(), message: message.into() }];
        }
    }
    Ok((refusal.status, editor.show(Some(&refusal)).await?).into_response())
}

impl Editor<'_> {
    /// The table's, with its name in place if it is new.
    fn path(&self) -> Vec<String> {
        let mut path = self.place.path.clone();
        if self.place.is_new() {
            path.pop();
            path.push(self.name.into());
        }
        path
    }

    fn edits(&self) -> Result<Vec<Edit>, Vec<Fault>> {
        let (v, path, is_new) = (self.v, self.path(), self.place.is_new());
        let old = Some(value_at(self.values, &path)).filter(|it| it.is_object());
        // A built-in rule or Scope has its name without being in the file.
        let has_page =
            || Place::find(v, self.current, self.values, &path.join("/"), self.kind).is_some();
        let mut faults = Vec::new();
        if is_new && (self.name.is_empty() || has_page()) {
            let message = v.t("Give it a name that is not in use.", "请填写一个尚未使用的名称。");
            faults.push(Fault { path: path.clone(), message: message.into() });
        }
        let old = old.cloned().unwrap_or(json!({}));
        let mut new =
            if is_new && !self.kind.is_empty() { json!({"kind": self.kind}) } else { old.clone() };
        for field in self.place.fields() {
            let stored = value_at(&old, &field.path());
            match self.changed.get(&field.key).map(|entry| field.edited(v, stored, entry)) {
                Some(Ok(value)) => put(&mut new, &field.path(), value),
                Some(Err(why)) => {
                    faults.push(Fault {
                        path: [path.clone(), field.path()].concat(),
                        message: why.into(),
                    });
                }
                None => {}
            }
        }
        let within = |edit: Edit| Edit { path: [path.clone(), edit.path].concat(), ..edit };
        let edits = differences(if is_new { &Value::Null } else { &old }, &new);
        if faults.is_empty() { Ok(edits.into_iter().map(within).collect()) } else { Err(faults) }
    }

    /// Makes this a form of the latest revision, in which a list also holds what others added.
    fn rebase(&mut self, edits: Vec<Edit>) {
        let now = &self.current.values;
        let mut merged = now.clone();
        for edit in edits {
            let edit = edit.rebased(self.values, now).unwrap_or(edit);
            put(&mut merged, &edit.path, edit.value);
        }
        let table = value_at(&merged, &self.path());
        for field in self.place.fields() {
            if let Some(entry) = self.changed.get_mut(&field.key) {
                *entry = field.entry(value_at(table, &field.path()));
            }
        }
        (self.base, self.values) = (self.current.revision, now);
    }

    /// The key of the field where a fault is shown.
    fn blame(&self, fault: &Fault) -> Option<&str> {
        let within = fault.path.strip_prefix(&self.path()[..])?;
        let at = self.place.fields().find(|it| within.starts_with(&it.path()));
        // A key that is missing is a fault of its table, which goes on to name it.
        let words = fault.message.split_once("` ").map_or("", |it| it.1);
        let named = self.place.fields().find(|field| {
            let path = field.path();
            let key = path.strip_prefix(within).and_then(<[_]>::first);
            key.is_some_and(|key| words.starts_with(key) || words.contains(&format!("`{key}`")))
        });
        let name = (self.place.is_new() && within.is_empty()).then_some(NAME);
        at.or(named).map(|field| field.key.as_str()).or(name)
    }

    fn field(&self, field: &Field, refusal: Option<&Refusal>) -> Markup {
        let path = [self.place.path.clone(), field.path()].concat();
        let stored = field.entry(value_at(self.values, &path));
        let mut faults = refusal.into_iter().flat_map(|it| &it.faults);
        let fault = faults.find(|it| self.blame(it) == Some(&field.key));
        let collided =
            fault.is_some() && refusal.is_some_and(Refusal::is_collision) && field.key != NAME;
        let changed = self.changed.get(&field.key);
        let secrets = self
            .current
            .secrets
            .iter()
            .filter(|it| it.path.starts_with(&path) && changed.is_none());
        let remarks = Remarks {
            error: fault.map(|it| self.v.translate(&it.message)),
            theirs: collided.then(|| field.entry(value_at(&self.current.values, &path))),
            secrets: secrets.map(|it| it.problem.clone()).collect(),
        };
        let entry = if field.key == NAME { field.entry(&self.name.into()) } else { stored };
        field.render(self.v, changed.unwrap_or(&entry), &remarks)
    }

    async fn show(self, refusal: Option<&Refusal>) -> Answer {
        let (v, place) = (self.v, &self.place);
        // A refused form stands at this address, and must be found there again.
        let action = ui::href(&href(&place.path), [("kind", self.kind)]);
        let hint = v.t("It cannot be changed later.", "之后不能修改。");
        let name = Field::new(NAME, Control::Text, v.t("Name", "名称"), hint);
        let title = &place.title;
        let removal = html! {
            @if place.list.is_some() && value_at(self.values, &place.path).is_object() {
                @let (label, question) = if place.built_in {
                    (v.t("Reset", "恢复默认"), t!(v, "Reset {title} to its defaults?", "将 {title} 恢复为默认设置？"))
                } else {
                    (v.t("Remove", "移除"), t!(v, "Remove {title}? History can bring it back.", "移除 {title}？之后可以从历史中恢复。"))
                };
                form method="post" action=(action) data-confirm=(question) {
                    (form::hidden(BASE, self.base))
                    button.danger name=(REMOVE) { (label) }
                }
            }
        };
        let path: Vec<_> = place.path.iter().map(String::as_str).collect();
        let record = match path[..] {
            ["policy"] => records::table(v, None).await?,
            ["policy", "rules", name] => records::table(v, Some(name)).await?,
            _ => html! {},
        };
        let judges =
            matches!(path[..], ["policy", ..] | ["model", "eval"] | ["sources", _, "scopes", _]);
        let content = html! {
            (heading(title, &place.about, removal))
            (place.above)
            @if let Some(refusal) = refusal {
                (refusal.notice(v, refusal.faults.iter().filter(|it| self.blame(it).is_none())))
            }
            form.form #editor method="post" action=(action) {
                (form::hidden(BASE, self.base))
                @if place.is_new() {
                    (form::hidden(KIND, self.kind))
                    div.card.rows { (self.field(&name, refusal)) }
                }
                @for group in &place.groups {
                    section.section {
                        @if !group.title.is_empty() { h3 { (group.title) } }
                        div.card.rows { @for field in &group.fields { (self.field(field, refusal)) } }
                    }
                }
                div.actions {
                    button.primary { (if place.is_new() { v.t("Add", "添加") } else { v.t("Save", "保存") }) }
                    @if judges { (rehearse_button(v)) }
                    @if let Some(list) = &place.list { a.button href=(list) { (v.t("Cancel", "取消")) } }
                }
            }
            (place.below)
            (record)
        };
        let frame = Frame {
            v,
            current: self.current,
            tab: &place.path[0],
            title: title.clone(),
            live: false,
        };
        frame.show(content).await
    }
}

/// Null takes a key out, and with it an inner table that has no other.
fn put(table: &mut Value, path: &[String], value: Value) {
    let (Some((key, rest)), Some(table)) = (path.split_first(), table.as_object_mut()) else {
        return;
    };
    let mut value = value;
    if !rest.is_empty() {
        let mut inner = table.get(key).cloned().unwrap_or(json!({}));
        put(&mut inner, rest, value);
        value = if inner == json!({}) { Value::Null } else { inner };
    }
    match value {
        Value::Null => table.shift_remove(key),
        value => table.insert(key.clone(), value),
    };
}
