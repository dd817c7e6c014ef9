//! Everything that a test can do to a fake chat, whichever platform it plays.

use std::time::{Duration, Instant};
use std::{mem, thread};

use super::link::Socket;
use super::world::{Change, Chat, Origin};
use super::{ApiCall, Delivery, Person, Post, PostFault, Reaction, Sent, Server};
use crate::until;

/// Chats and messages go by the ids that the platform shows to the agent.
pub trait FakeChat: Send + Sync {
    fn server(&self) -> &Server;

    fn api_url(&self) -> String;

    /// The lines of a `[sources.x]` table that lead to this fake.
    fn settings(&self) -> String;

    /// The environment variables that those lines name.
    fn secrets(&self) -> Vec<(&'static str, String)>;

    // People and chats.

    fn agent(&self) -> Person {
        self.server().lock().world.agent.clone()
    }

    /// The same name always gives the same id.
    fn person(&self, name: &str) -> Person {
        enrol(self.server(), name, false)
    }

    /// Another app's bot.
    fn bot(&self, name: &str) -> Person {
        enrol(self.server(), name, true)
    }

    fn rename(&self, person: &Person, name: &str) {
        self.server().lock().world.people.get_mut(&person.id).unwrap().name = name.into();
    }

    /// A group of these people and the agent. It raises no event.
    fn group(&self, name: &str, members: &[&Person]) -> String {
        open(self.server(), name, false, members)
    }

    /// A person's direct chat with the agent.
    fn direct(&self, person: &Person) -> String {
        open(self.server(), &person.id, true, &[person])
    }

    /// Also leaves the platform's notice in the chat's history.
    fn add_member(&self, chat: &str, person: &Person) {
        set_membership(self.server(), chat, person, true);
        self.server().lock().post(chat, &person.id, Post::default(), Origin::Joined);
    }

    /// The agent can be removed too.
    fn remove_member(&self, chat: &str, person: &Person) {
        set_membership(self.server(), chat, person, false);
    }

    // What people do.

    /// Returns the message's id. On Feishu a file or a forward cannot have text, so it goes first
    /// as a message of its own, and the text follows and quotes it; the id is then the text's.
    fn say(&self, chat: &str, person: &Person, mut post: Post) -> String {
        let mut state = self.server().lock();
        let members = &state.world.chats.get(chat).expect("a chat of this fake").members;
        assert!(members.contains(&person.id), "{} is not in {chat}", person.name);
        if let Some(root) = post.topic.as_ref().map(|root| state.world.message(root)) {
            assert!(root.chat == chat && root.post.topic.is_none(), "{} starts no topic", root.id);
        }
        while let Some(first) = state.platform.detach(&mut post) {
            post.quoting = Some(state.post(chat, &person.id, first, Origin::Written));
        }
        state.post(chat, &person.id, post, Origin::Written)
    }

    /// For benchmarks: prepares every message first, so that the fake's own work is not timed, and
    /// then pushes one event every `gap`. Returns the messages' ids.
    fn burst(&self, chat: &str, person: &Person, posts: Vec<Post>, gap: Duration) -> Vec<String> {
        self.server().lock().link.gathering = Some(Vec::new());
        let ids = posts.into_iter().map(|post| self.say(chat, person, post)).collect();
        let events = self.server().lock().link.gathering.take().unwrap_or_default();
        let start = Instant::now();
        for (position, event) in (0..).zip(events) {
            thread::sleep((gap * position).saturating_sub(start.elapsed()));
            self.server().lock().push(event);
        }
        ids
    }

    fn edit(&self, message: &str, text: &str) {
        let mut state = self.server().lock();
        let now = state.world.now();
        let edited = state.world.message_mut(message);
        edited.edited = Some((now, mem::replace(&mut edited.post.text, text.into())));
        state.announce(|world| Change::Edited(world.message(message)));
    }

    fn delete(&self, message: &str) {
        let mut state = self.server().lock();
        state.world.message_mut(message).deleted = true;
        state.announce(|world| Change::Deleted(world.message(message)));
    }

    // What the agent did. Every list is oldest first.

    fn sent(&self) -> Vec<Sent> {
        let state = self.server().lock();
        let sent = state.world.messages().iter().filter_map(|message| {
            let Origin::Api(arguments) = &message.origin else { return None };
            Some(Sent {
                id: message.id.clone(),
                chat: message.chat.clone(),
                topic: message.post.topic.clone(),
                quoting: message.post.quoting.clone(),
                text: message.post.text.clone(),
                pings_everyone: state.platform.pings_everyone(arguments),
                arguments: arguments.clone(),
            })
        });
        sent.collect()
    }

    /// The first post that fits, past or future.
    #[track_caller]
    fn wait_for_sent(&self, fits: &dyn Fn(&Sent) -> bool) -> Sent {
        until("a post of the agent's", || self.sent().into_iter().find(fits))
    }

    fn reactions(&self) -> Vec<Reaction> {
        self.server().lock().world.reactions.clone()
    }

    fn calls(&self) -> Vec<ApiCall> {
        self.server().lock().calls.clone()
    }

    /// One for each event. On Slack a mention is two events.
    fn deliveries(&self) -> Vec<Delivery> {
        self.server().lock().link.events.iter().map(|event| event.delivery.clone()).collect()
    }

    /// Waits until every event that reached a socket is acknowledged, and tells how long each took.
    #[track_caller]
    fn wait_until_acknowledged(&self) -> Vec<Duration> {
        until("every event to be acknowledged", || {
            let state = self.server().lock();
            assert!(state.link.violations.is_empty(), "{:?}", state.link.violations);
            let deliveries = state.link.events.iter().map(|event| &event.delivery);
            deliveries.filter(|it| it.pushes > 0).map(|it| it.acknowledged_after).collect()
        })
    }

    /// Waits for a socket that is neither dropped, nor silent, nor about to be closed.
    #[track_caller]
    fn wait_until_connected(&self) {
        until("a socket", || {
            self.server().lock().link.sockets.iter().any(|it| it.closes.is_none()).then_some(())
        });
    }

    /// How many sockets were ever opened.
    fn connections(&self) -> usize {
        self.server().lock().link.opened
    }

    /// The frames that broke the protocol. Each cost the client its socket.
    fn violations(&self) -> Vec<String> {
        self.server().lock().link.violations.clone()
    }

    // Time and faults.

    /// Moves the fake's clock, which dates messages, ends tokens and times redelivery. An event
    /// that is not acknowledged comes again after 15 s on Feishu and 3 s on Slack, then more slowly.
    fn advance(&self, time: Duration) {
        let mut state = self.server().lock();
        state.world.ahead += time;
        state.tick();
    }

    /// How often Slack pings, or Feishu tells its client to (in whole seconds, at least one).
    fn set_ping_interval(&self, interval: Duration) {
        self.server().lock().ping_interval = interval;
    }

    /// Cuts every socket, without a closing frame.
    fn drop_sockets(&self) {
        self.server().lock().link.sockets.clear();
    }

    /// The sockets that are open stay so, but carry nothing ever again. New ones work.
    fn go_silent(&self) {
        self.server().lock().link.sockets.drain(..).for_each(Socket::go_silent);
    }

    /// While on, asking for a socket's address gets a 503.
    fn refuse_connections(&self, on: bool) {
        self.server().lock().faults.refusing_connections = on;
    }

    /// While on, a socket's address is given out and then not honoured.
    fn refuse_handshakes(&self, on: bool) {
        self.server().lock().faults.refusing_handshakes = on;
    }

    /// While on, what happens raises no event, now or later. History has it all.
    fn lose_events(&self, on: bool) {
        self.server().lock().faults.losing_events = on;
    }

    /// Pushes every event again, acknowledged or not, and awaits a new acknowledgement.
    fn replay_events(&self) {
        let mut state = self.server().lock();
        for index in 0..state.link.events.len() {
            state.replay(index);
        }
    }

    /// Ends Feishu's tenant tokens early. Slack has no token that expires.
    fn expire_tokens(&self) {
        let mut state = self.server().lock();
        state.credentials.tokens.iter_mut().for_each(|(_, ends)| *ends = Duration::ZERO);
    }

    /// The secrets, their tokens and their sockets stop working. `secrets` gives the new ones.
    fn revoke_secrets(&self) {
        {
            let credentials = &mut self.server().lock().credentials;
            credentials.generation += 1;
            credentials.oldest_valid = credentials.generation;
        }
        self.expire_tokens();
        self.drop_sockets();
    }

    /// Revoked secrets work again, for a client whose environment cannot change.
    fn restore_secrets(&self) {
        self.server().lock().credentials.oldest_valid = 0;
    }

    /// Leaves a permission out of those that the platform lists. Calls that need it still work.
    fn withhold(&self, permission: &str) {
        self.server().lock().withheld.push(permission.into());
    }

    /// The next calls, of any kind, get a 429 that asks for this wait.
    fn throttle(&self, calls: usize, retry_after_seconds: u64) {
        let faults = &mut self.server().lock().faults;
        (faults.throttled_calls, faults.retry_after_seconds) = (calls, retry_after_seconds);
    }

    /// No page of any listing is longer than this, whatever was asked for.
    fn limit_pages(&self, items: usize) {
        self.server().lock().faults.page_limit = Some(items);
    }

    /// The next call for history that carries a cursor gets a 503.
    fn fail_second_page(&self) {
        self.server().lock().faults.second_page_fails = true;
    }

    /// Each call spoils one more post.
    fn spoil_next_post(&self, fault: PostFault) {
        self.server().lock().faults.posts.push_back(fault);
    }

    /// Posts neither land nor get an answer until they are released.
    fn hold_posts(&self) {
        self.server().shared.holding.send_replace(true);
    }

    #[track_caller]
    fn wait_for_held_post(&self) {
        until("a held post", || (self.server().shared.holding.receiver_count() > 0).then_some(()));
    }

    /// Held posts land, even those whose sender has gone.
    fn release_posts(&self) {
        self.server().shared.holding.send_replace(false);
    }
}

fn enrol(server: &Server, name: &str, bot: bool) -> Person {
    let mut state = server.lock();
    let id = state.platform.person_id(name);
    state.world.people.entry(id.clone()).or_insert(Person { id, name: name.into(), bot }).clone()
}

fn open(server: &Server, name: &str, direct: bool, people: &[&Person]) -> String {
    let mut state = server.lock();
    let id = state.platform.chat_id(name, direct);
    let members = people.iter().copied().chain([&state.world.agent]).map(|it| it.id.clone());
    let chat = Chat { id: id.clone(), name: name.into(), direct, members: members.collect() };
    state.world.chats.insert(id.clone(), chat);
    id
}

fn set_membership(server: &Server, chat: &str, person: &Person, joined: bool) {
    let mut state = server.lock();
    let members = &mut state.world.chats.get_mut(chat).expect("a chat of this fake").members;
    members.retain(|member| *member != person.id);
    members.extend(joined.then(|| person.id.clone()));
    state.announce(|world| Change::Membership {
        chat: &world.chats[chat],
        person: &world.people[&person.id],
        joined,
    });
}
