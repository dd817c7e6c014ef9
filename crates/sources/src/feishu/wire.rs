//! The frames of the long connection.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use prost::Message as _;
use reqwest::Url;
use reqwest::header::HeaderMap;
use serde_json::Value;

use super::message;
use crate::chat::{Frame, Heard, Wire};

const CONTROL: i32 = 0;
const DATA: i32 = 1;
/// Of events that come in several frames. The platform sends again what is dropped.
const UNFINISHED_EVENTS: usize = 64;
const EVENT_BYTES: usize = 4 << 20;
const EVENT_FRAMES: usize = 1024;

/// It is proto2: the first four fields are written even when they are zero.
#[derive(Clone, prost::Message)]
struct Packet {
    #[prost(uint64, required, tag = "1")]
    seq_id: u64,
    #[prost(uint64, required, tag = "2")]
    log_id: u64,
    #[prost(int32, required, tag = "3")]
    service: i32,
    #[prost(int32, required, tag = "4")]
    method: i32,
    #[prost(message, repeated, tag = "5")]
    headers: Vec<Header>,
    #[prost(string, optional, tag = "6")]
    payload_encoding: Option<String>,
    #[prost(string, optional, tag = "7")]
    payload_type: Option<String>,
    #[prost(bytes = "vec", optional, tag = "8")]
    payload: Option<Vec<u8>>,
    #[prost(string, optional, tag = "9")]
    log_id_new: Option<String>,
}

#[derive(Clone, prost::Message)]
struct Header {
    #[prost(string, required, tag = "1")]
    key: String,
    #[prost(string, required, tag = "2")]
    value: String,
}

impl Packet {
    fn header(&self, key: &str) -> &str {
        self.headers.iter().find(|header| header.key == key).map_or("", |header| &header.value)
    }

    fn into_frame(mut self, key: &str, value: &str) -> Frame {
        self.headers.push(Header { key: key.into(), value: value.into() });
        Frame::binary(self.encode_to_vec())
    }
}

pub struct LongConnection {
    service: i32,
    ping_interval: Duration,
    /// Each event's transport id and its parts so far.
    unfinished: VecDeque<(String, BTreeMap<usize, Vec<u8>>)>,
}

impl LongConnection {
    pub fn new(address: &str, config: &Value) -> Self {
        let service = Url::parse(address)
            .ok()
            .and_then(|url| url.query_pairs().find(|(key, _)| key == "service_id")?.1.parse().ok());
        let mut wire = Self {
            service: service.unwrap_or_default(),
            ping_interval: Duration::from_mins(2),
            unfinished: VecDeque::new(),
        };
        wire.configure(config);
        wire
    }

    fn configure(&mut self, config: &Value) {
        if let Some(seconds @ 1..=3600) = config["PingInterval"].as_u64() {
            self.ping_interval = Duration::from_secs(seconds);
        }
    }

    /// The event's payload, once `packet` completes it.
    fn assemble(&mut self, packet: &mut Packet) -> Option<Vec<u8>> {
        let payload = packet.payload.take().unwrap_or_default();
        let Ok(sum @ 2..) = packet.header("sum").parse::<usize>() else { return Some(payload) };
        let id = packet.header("message_id");
        let known = self.unfinished.iter().position(|(other, _)| other == id);
        let (id, mut parts) =
            known.and_then(|at| self.unfinished.remove(at)).unwrap_or((id.into(), BTreeMap::new()));
        parts.insert(packet.header("seq").parse().ok().filter(|&seq| seq < sum)?, payload);
        if parts.len() == sum {
            return Some(parts.into_values().flatten().collect());
        }
        if sum <= EVENT_FRAMES && parts.values().map(Vec::len).sum::<usize>() <= EVENT_BYTES {
            self.unfinished.truncate(UNFINISHED_EVENTS - 1);
            self.unfinished.push_front((id, parts));
        }
        None
    }
}

impl Wire for LongConnection {
    fn refusal(&self, headers: &HeaderMap) -> Option<String> {
        let said = |name| Some(domain::text::line(headers.get(name)?.to_str().ok()?, 200));
        let code = said("handshake-autherrcode").map(|code| format!(" (code {code})"));
        Some(said("handshake-msg")? + &code.unwrap_or_default())
    }

    fn hear(&mut self, frame: Frame) -> Heard {
        let Frame::Binary(bytes) = frame else { return Heard::Nothing };
        let Ok(mut packet) = Packet::decode(bytes) else { return Heard::Nothing };
        let Some(payload) = self.assemble(&mut packet) else { return Heard::Nothing };
        let payload = serde_json::from_slice(&payload).unwrap_or_default();
        if packet.method != DATA {
            self.configure(&payload);
            return Heard::Nothing;
        }
        packet.payload = Some(br#"{"code":200}"#.into());
        Heard::Event(packet.into_frame("biz_rt", "0"), message::event(&payload))
    }

    fn ping(&self) -> Frame {
        Packet { service: self.service, method: CONTROL, ..Packet::default() }
            .into_frame("type", "ping")
    }

    fn ping_interval(&self) -> Duration {
        self.ping_interval
    }
}
