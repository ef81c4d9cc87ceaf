//! librdkafka, the client of record. It connects and tells why that fails, reads log offsets and
//! records, and makes every write.

mod conf;
mod connect_error;
mod connection;
pub mod ffi;
mod kerberos;

pub use conf::Role;
pub use connection::Connection;
pub use kerberos::KerberosTicket;

/// Gives librdkafka's version, and what is built into it.
pub fn library() -> String {
    let features = ffi::Conf::new().ok().and_then(|conf| conf.get(c"builtin.features")).unwrap_or_default();
    format!("librdkafka {} ({})", ::rdkafka::util::get_rdkafka_version().1, features.replace(',', ", "))
}
