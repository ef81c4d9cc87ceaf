//! librdkafka's callbacks, and what they use. The check of a certificate is in `security.rs`.

use std::ffi::{c_char, c_int, c_void};
use std::sync::Arc;

use rdkafka::bindings as rd;

use super::conf::Conf;
use super::links::address;
use super::owned::{c_name, text};
use super::security;
use crate::config::Tunnels;
use crate::kafka::throttles::Throttles;

type Resolve =
    unsafe extern "C" fn(*const c_char, *const c_char, *const c_void, *mut *mut c_void, *mut c_void) -> c_int;

// A `struct addrinfo` is only passed on, so its fields are not declared.
unsafe extern "C" {
    fn rd_kafka_conf_set_resolve_cb(conf: *mut rd::rd_kafka_conf_t, resolve: Resolve);
    fn getaddrinfo(host: *const c_char, port: *const c_char, hints: *const c_void, found: *mut *mut c_void) -> c_int;
    fn freeaddrinfo(found: *mut c_void);
}

#[derive(Default)]
pub struct Callbacks {
    /// `None` where certificates are not checked.
    pub anchors: Option<Anchors>,
    pub tunnels: Tunnels,
    pub throttles: Arc<Throttles>,
}

/// The certificates of the truststore, as DER.
#[derive(Default)]
pub struct Anchors {
    pub trusted: Vec<Vec<u8>>,
    pub rejected: Vec<Vec<u8>>,
}

impl Callbacks {
    /// # Safety
    /// `self` outlives the client made from `conf`, and does not move.
    pub(super) unsafe fn install(&self, conf: &Conf) {
        // SAFETY: the conf is live, and the callbacks only read `self`.
        unsafe {
            rd::rd_kafka_conf_set_opaque(conf.0.get(), std::ptr::from_ref(self).cast_mut().cast());
            rd::rd_kafka_conf_set_throttle_cb(conf.0.get(), Some(throttled));
            if self.anchors.is_some() {
                rd::rd_kafka_conf_set_ssl_cert_verify_cb(conf.0.get(), Some(security::verify));
            }
            if !self.tunnels.is_empty() {
                rd_kafka_conf_set_resolve_cb(conf.0.get(), resolve);
            }
        }
    }
}

/// librdkafka calls it while its events are polled.
unsafe extern "C" fn throttled(
    _client: *mut rd::rd_kafka_t,
    _name: *const c_char,
    broker: i32,
    throttle_time_ms: c_int,
    callbacks: *mut c_void,
) {
    // SAFETY: librdkafka passes the pointer that `install` gave it.
    unsafe { &*callbacks.cast::<Callbacks>() }.throttles.note(broker, throttle_time_ms);
}

/// Only the socket goes elsewhere, so TLS still checks the advertised name. A call without a host frees a result.
unsafe extern "C" fn resolve(
    host: *const c_char,
    port: *const c_char,
    hints: *const c_void,
    found: *mut *mut c_void,
    callbacks: *mut c_void,
) -> c_int {
    // SAFETY: librdkafka passes what `getaddrinfo` takes or an earlier result of it, and the pointer that `install`
    // gave it. The new strings live until the call returns.
    unsafe {
        let Some(name) = text(host) else {
            freeaddrinfo(*found);
            return 0;
        };
        let advertised = text(port).and_then(|port| port.parse().ok()).map(|port| address(&name, port));
        let tunnels = &(*callbacks.cast::<Callbacks>()).tunnels;
        match advertised.and_then(|it| tunnels.get(&it)?.rsplit_once(':')) {
            Some((host, port)) => {
                getaddrinfo(c_name(host.trim_matches(['[', ']'])).as_ptr(), c_name(port).as_ptr(), hints, found)
            }
            None => getaddrinfo(host, port, hints, found),
        }
    }
}
