//! Certificate checks, OAUTHBEARER tokens and the Kerberos ticket cache.

use std::ffi::{OsStr, c_char, c_int, c_void};

use jiff::Timestamp;
use rdkafka::bindings as rd;

use super::callbacks::Callbacks;
use super::client::Client;
use super::owned::{Message, c_name, slice};

/// OpenSSL's codes for a chain whose top is not trusted.
const UNTRUSTED: [c_int; 4] = [2, 19, 20, 21];
const REJECTED: c_int = 28;

/// Keeps OpenSSL's verdict, and puts its code into the log line, which would not say why.
///
/// The one exception follows Java: a chain may end at any certificate of the truststore, and
/// not only at a root. Signatures, dates and the host name are still checked.
///
/// OpenSSL reports an untrusted top first, and then visits each certificate from the top down with
/// that error still set. So the error is left standing until a trusted certificate clears it, and
/// fails the chain if it reaches the broker's own.
pub(super) unsafe extern "C" fn verify(
    _client: *mut rd::rd_kafka_t,
    _broker_name: *const c_char,
    _broker: i32,
    error: *mut c_int,
    depth: c_int,
    der: *const c_char,
    der_size: usize,
    message: *mut c_char,
    message_size: usize,
    callbacks: *mut c_void,
) -> c_int {
    // SAFETY: librdkafka passes its own live buffers with their sizes, and the pointer that
    // `install` gave it.
    unsafe {
        let (certificate, anchors) = (slice(der.cast::<u8>(), der_size), &(*callbacks.cast::<Callbacks>()).anchors);
        let is_among = |all: &[Vec<u8>]| all.iter().any(|it| it == certificate);
        if anchors.as_ref().is_some_and(|it| is_among(&it.rejected)) {
            *error = REJECTED;
        } else if UNTRUSTED.contains(&*error) && anchors.as_ref().is_some_and(|it| is_among(&it.trusted)) {
            *error = 0;
        }
        let code = c_name(&(*error).to_string());
        if code.count_bytes() < message_size {
            message.copy_from_nonoverlapping(code.as_ptr(), code.count_bytes() + 1);
        }
        c_int::from(*error == 0 || (depth > 0 && UNTRUSTED.contains(&*error)))
    }
}

impl Client {
    /// Whether librdkafka took it. Its reason for a refusal may quote the token.
    pub fn set_token(&self, token: &str, expires: Timestamp, extensions: &[(String, String)]) -> bool {
        let extensions: Vec<_> = extensions.iter().flat_map(|(key, value)| [c_name(key), c_name(value)]).collect();
        let mut pointers: Vec<_> = extensions.iter().map(|text| text.as_ptr()).collect();
        // SAFETY: everything is live for the call, which copies the strings.
        let result = unsafe {
            rd::rd_kafka_oauthbearer_set_token(
                self.handle.get(),
                c_name(token).as_ptr(),
                expires.as_millisecond(),
                c"laglens".as_ptr(),
                pointers.as_mut_ptr(),
                pointers.len(),
                Message::new().get(),
                Message::SIZE,
            )
        };
        result == rd::rd_kafka_resp_err_t::RD_KAFKA_RESP_ERR_NO_ERROR
    }
}

/// Points GSSAPI at a ticket cache, which it takes from the environment alone. It must be called
/// before the first client is made.
pub fn use_ticket_cache(name: &OsStr) {
    // SAFETY: Rust's own readers of the environment take a lock, and without a client no thread runs C code.
    unsafe { std::env::set_var("KRB5CCNAME", name) }
}
