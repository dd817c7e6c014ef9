//! The places and people of the world, its settings, and its own reading of what they allow.

use std::collections::{BTreeMap, BTreeSet};

use daemon::commands::Terms;
use domain::{
    Addressee, Audience, Budget, CLI, Cell, Credentials, Listen, Member, Mode, Policy, Row, Rule,
    SourcePolicy, Trigger, Unaddressed,
};
use fastrand::Rng;

use crate::world::pick;

pub const FORGE: &str = "forge";
pub const PUBLIC: &str = "acme/widgets";
pub const PRIVATE: &str = "acme/gadgets";
/// Source and place, which is one Scope. The inbox keeps a reply's own id; the others give it
/// another, and can react.
pub const PLACES: [(&str, &str); 5] =
    [("inbox", "ops"), ("inbox", "dev"), ("chat", "ops"), (FORGE, PUBLIC), (FORGE, PRIVATE)];
pub const CREDENTIAL: &str = "sk-planted-0123456789abcdef";
pub const BRANCH_PREFIX: &str = "agent/";

pub fn names(names: &[&str]) -> BTreeSet<String> {
    names.iter().map(|&name| name.to_owned()).collect()
}

/// The repository `tools` has no forge.
pub fn project_of(repo: &str) -> Option<&'static str> {
    [PUBLIC, PRIVATE].into_iter().find(|project| project.strip_prefix("acme/") == Some(repo))
}

pub fn forges() -> BTreeMap<String, Audience> {
    let project = |repo| Audience { source: FORGE.into(), place: project_of(repo).unwrap().into() };
    ["widgets", "gadgets"].map(|repo| (repo.into(), project(repo))).into()
}

pub fn terms(policy: Policy, budget: Budget, slots: usize) -> Terms {
    Terms {
        version: policy.version(),
        policy,
        budget,
        slots,
        pools: Vec::new(),
        reacting: names(&["chat", FORGE]),
        branch_prefix: BRANCH_PREFIX.into(),
        credentials: Credentials::new([CREDENTIAL.to_owned()]),
    }
}

/// Every model call costs 100 tokens.
pub fn any_budget(rng: &mut Rng) -> Budget {
    Budget {
        ticket_tokens: pick(rng, &[800, 1_000_000, 1_000_000]),
        ticket_steps: pick(rng, &[4, 300, 300]),
        day_tokens: pick(rng, &[1_500, 4_000, 1_000_000, 1_000_000]),
    }
}

fn any_rule(rng: &mut Rng, name: &str) -> Rule {
    Rule {
        mode: pick(rng, &[None, None, None, Some(Mode::Auto), Some(Mode::Observe)]),
        sources: pick(rng, &[None, None, None, Some(&["inbox", FORGE][..])]).map(names),
        repos: pick(rng, &[None, None, None, Some(&["widgets"][..])]).map(names),
        per_day: pick(rng, &[1, 10]),
        ..Rule::new(&format!("Fix {name}."))
    }
}

pub fn any_policy(rng: &mut Rng) -> Policy {
    let rules = pick(rng, &[&["copy", "visual"][..], &["copy", "visual"], &["copy"], &[]]);
    let mut policy = Policy {
        mode: pick(rng, &[Mode::Off, Mode::Observe, Mode::Observe, Mode::Auto, Mode::Auto]),
        rules: rules.iter().map(|&name| (name.into(), any_rule(rng, name))).collect(),
        settle_ms: pick(rng, &[0, 5_000]),
        repos: names(&["widgets", "gadgets", "tools"]),
        forges: forges(),
        ..Policy::default()
    };
    for (source, scope) in PLACES {
        let source = policy.sources.entry(source.into()).or_insert_with(|| SourcePolicy {
            allow: names(pick(rng, &[&["alice", "bob"][..], &["alice", "bob"], &["alice"]])),
            bots: names(pick(rng, &[&["ci"][..], &["ci"], &[]])),
            ..SourcePolicy::default()
        });
        let unaddressed = [Unaddressed::Ignore, Unaddressed::Inferred];
        let row = Row {
            listen: pick(rng, &[Listen::Mentions, Listen::All, Listen::All]),
            listed_unaddressed: pick(rng, &unaddressed),
            unlisted_addressed: pick(rng, &[Cell::Ignore, Cell::Inferred, Cell::Explicit]),
            unlisted_unaddressed: pick(rng, &unaddressed),
            repos: pick(rng, &[None, None, None, Some(&["widgets"][..])]).map(names),
        };
        source.scopes.insert(scope.into(), row);
    }
    let member =
        |id: &str, place: Option<&str>| Member { id: id.into(), place: place.map(Into::into) };
    let writers = [PUBLIC, PRIVATE].into_iter().filter(|_| rng.bool());
    let writers = writers.map(|place| member("bob", Some(place))).collect();
    let forge = policy.sources.get_mut(FORGE).unwrap();
    forge.allow = names(&["team", "write"]);
    forge.roster =
        [("team".into(), [member("alice", None)].into()), ("write".into(), writers)].into();
    if rng.u8(..10) == 0 {
        policy.sources.remove("chat");
    }
    policy
}

// The gate again, written apart from the real one.

pub fn is_listed(policy: &Policy, trigger: &Trigger) -> bool {
    let (from, place) = (&trigger.message.from, &trigger.message.place);
    let is = |it: &Member| it.id == *from && it.place.as_ref().is_none_or(|it| it == place);
    let on_list = |it: &SourcePolicy| {
        it.allow.contains(&from.to_lowercase()) || it.roster.values().flatten().any(is)
    };
    trigger.source() == CLI || policy.sources.get(trigger.source()).is_some_and(on_list)
}

pub fn is_explicit(policy: &Policy, trigger: &Trigger) -> bool {
    let message = &trigger.message;
    let open = |it: &SourcePolicy| it.scopes[&message.scope].unlisted_addressed == Cell::Explicit;
    message.addressee == Addressee::Agent
        && !message.bot
        && (is_listed(policy, trigger) || policy.sources.get(trigger.source()).is_some_and(open))
}

pub fn is_trusted(policy: &Policy, trigger: &Trigger) -> bool {
    is_listed(policy, trigger) || is_explicit(policy, trigger)
}

pub fn may_use(policy: &Policy, trigger: &Trigger, repo: &str) -> bool {
    if trigger.source() == CLI {
        return trigger.message.repo.as_deref() == Some(repo);
    }
    let source = policy.sources.get(trigger.source());
    let limit = source.and_then(|it| it.scopes[&trigger.message.scope].repos.as_ref());
    limit.unwrap_or(&policy.repos).contains(repo)
        && (trigger.source() != FORGE || project_of(repo) == Some(&trigger.message.place))
}

pub fn starts_unasked(policy: &Policy, rule: &str, trigger: &Trigger, repo: &str) -> bool {
    policy.rules.get(rule).is_some_and(|rule| {
        policy.mode != Mode::Off
            && rule.mode.unwrap_or(policy.mode) == Mode::Auto
            && rule.sources.as_ref().is_none_or(|it| it.contains(trigger.source()))
            && rule.repos.as_ref().is_none_or(|it| it.contains(repo))
    })
}
