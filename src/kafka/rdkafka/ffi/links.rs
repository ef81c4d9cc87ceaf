//! The state of each connection, which no call's result shows.
//!
//! A call to a broker that cannot be reached just waits. An interceptor tells us which
//! addresses librdkafka is trying and how far each has come.

use std::collections::BTreeMap;
use std::ffi::{c_char, c_int, c_void};
use std::sync::{Mutex, MutexGuard, PoisonError};

use rdkafka::bindings as rd;

use super::conf::Conf;
use super::owned::text;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum LinkState {
    Down,
    Connecting,
    TlsHandshake,
    /// Connected, and waiting for a first answer in Kafka's protocol.
    Greeting,
    Authenticating,
    Up,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Link {
    /// `None` for a bootstrap address.
    pub broker: Option<i32>,
    pub address: String,
    pub state: LinkState,
}

#[derive(Default)]
pub struct Links(Mutex<BTreeMap<(Option<i32>, String), LinkState>>);

impl Links {
    pub fn all(&self) -> Vec<Link> {
        let link = |((broker, address), state): (&(Option<i32>, String), &LinkState)| Link {
            broker: *broker,
            address: address.clone(),
            state: *state,
        };
        self.lock().iter().map(link).collect()
    }

    fn lock(&self) -> MutexGuard<'_, BTreeMap<(Option<i32>, String), LinkState>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// # Safety
    /// `self` outlives the client made from `conf`, and does not move.
    pub(super) unsafe fn observe(&self, conf: &Conf) {
        let links = std::ptr::from_ref(self).cast_mut().cast();
        // SAFETY: the conf is live, and the callbacks only read `links`, which is `Sync`.
        unsafe { rd::rd_kafka_conf_interceptor_add_on_new(conf.0.get(), c"links".as_ptr(), Some(on_new), links) };
    }
}

unsafe extern "C" fn on_new(
    client: *mut rd::rd_kafka_t,
    _conf: *const rd::rd_kafka_conf_t,
    links: *mut c_void,
    _error: *mut c_char,
    _error_size: usize,
) -> rd::rd_kafka_resp_err_t {
    // SAFETY: `on_new` is the one place where librdkafka allows this call.
    unsafe { rd::rd_kafka_interceptor_add_on_broker_state_change(client, c"links".as_ptr(), Some(on_change), links) }
}

unsafe extern "C" fn on_change(
    _client: *mut rd::rd_kafka_t,
    broker: i32,
    _protocol: *const c_char,
    host: *const c_char,
    port: c_int,
    state: *const c_char,
    links: *mut c_void,
) -> rd::rd_kafka_resp_err_t {
    // SAFETY: librdkafka passes C strings, and the pointer that `observe` gave it.
    let (host, state, links) = unsafe { (text(host), text(state), &*links.cast::<Links>()) };
    // Port 0 marks librdkafka's internal and coordinator stand-ins.
    if let (Some(host), Some(state), 1..) = (host, state, port) {
        let state = match state.as_str() {
            "UP" | "UPDATE" => LinkState::Up,
            "TRY_CONNECT" | "CONNECT" => LinkState::Connecting,
            "SSL_HANDSHAKE" => LinkState::TlsHandshake,
            "APIVERSION_QUERY" => LinkState::Greeting,
            state if state.contains("AUTH") => LinkState::Authenticating,
            _ => LinkState::Down,
        };
        links.lock().insert(((broker >= 0).then_some(broker), address(&host, port)), state);
    }
    rd::rd_kafka_resp_err_t::RD_KAFKA_RESP_ERR_NO_ERROR
}

pub(super) fn address(host: &str, port: c_int) -> String {
    let bare_ipv6 = host.contains(':') && !host.starts_with('[');
    if bare_ipv6 { format!("[{host}]:{port}") } else { format!("{host}:{port}") }
}
