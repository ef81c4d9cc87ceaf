//! Why a connection failed, told from librdkafka's log lines, which are all that it gives.

mod advice;
mod handshake;

use crate::config::client::Protocol;
use crate::kafka::api::TOO_MANY_CONNECTS;

pub use advice::{silence, tunnels_to};
pub use handshake::speaks_tls;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum ConnectErrorKind {
    Refused,
    UnknownHost,
    NotKafka,
    /// It hung up on our first request, as a TLS port and many other servers do.
    HungUp,
    TlsMissing,
    TlsUnexpected,
    /// With OpenSSL's code, and the certificate's subject and issuer.
    Certificate(i32, String),
    ClientCertificate,
    Tls(String),
    /// It hung up after its first answer.
    SaslMissing,
    SaslUnexpected,
    /// With those that the broker offers.
    Mechanism(String),
    Credentials,
    TooManyConnects,
    /// With the words of the GSSAPI library.
    Kerberos(String),
    Other(String),
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ConnectError {
    /// `None` for a bootstrap address.
    pub broker: Option<i32>,
    pub address: String,
    pub kind: ConnectErrorKind,
}

impl ConnectError {
    /// Reads `[PROTOCOL://]HOST:PORT/ID: TEXT`.
    pub fn parse(facility: &str, line: &str, client: Protocol) -> Option<Self> {
        let (name, text) = line.split_once(": ")?;
        let (address, id) = name.rsplit_once('/')?;
        let address = address.rsplit("://").next()?;
        let broker = if id == "bootstrap" { None } else { Some(id.parse().ok()?) };
        let kind = match facility {
            "FAIL" => ConnectErrorKind::of(text, client),
            "SSLCERTVRFY" => {
                let (names, code) =
                    text.strip_prefix("Certificate (")?.rsplit_once(") verification callback failed: ")?;
                ConnectErrorKind::Certificate(code.parse().ok()?, names.to_owned())
            }
            _ => return None,
        };
        Some(Self { broker, address: address.to_owned(), kind })
    }
}

impl ConnectErrorKind {
    fn of(line: &str, client: Protocol) -> Self {
        let (text, state) = line.rsplit_once(" (after ").unwrap_or((line, ""));
        let hung_up_in = |name: &str| text.contains("Disconnected") && state.contains(&format!("in state {name}"));
        let has = |parts: &[&str]| parts.iter().any(|part| text.contains(part));
        let after = |mark: &str| text.split_once(mark).map(|(_, rest)| rest);
        if has(&["Connection refused"]) {
            Self::Refused
        } else if has(&["Failed to resolve"]) {
            Self::UnknownHost
        } else if let Some(rest) = after("Invalid response size ") {
            // A TLS alert starts with the bytes 0x15 0x03.
            let size = rest.split(' ').next().and_then(|size| size.parse::<i32>().ok());
            if size.is_some_and(|size| size >> 16 == 0x1503) { Self::TlsMissing } else { Self::NotKafka }
        } else if hung_up_in("APIVERSION_QUERY") && !client.has_tls() {
            Self::HungUp
        } else if has(&["PLAINTEXT broker listener?", "wrong version number", "packet length too long"]) {
            Self::TlsUnexpected
        } else if has(&["alert bad certificate", "alert certificate", "alert unknown ca", "client SSL authentication"])
        {
            Self::ClientCertificate
        } else if hung_up_in("UP") && !client.has_sasl() {
            Self::SaslMissing
        } else if has(&["not valid in current SASL state", "SASL Handshake not supported"]) {
            Self::SaslUnexpected
        } else if has(&["Unsupported SASL mechanism"]) {
            Self::Mechanism(after("supported mechanisms: ").unwrap_or("others").to_owned())
        } else if let Some(reason) = after("GSSAPI Error: ").or(after("no mechanism available: ")) {
            Self::Kerberos(reason.to_owned())
        } else if has(&[TOO_MANY_CONNECTS]) {
            Self::TooManyConnects
        } else if has(&["SASL authentication error"]) && !has(&["Local: "]) {
            // The broker's own words are dropped, since they may repeat what it was sent.
            Self::Credentials
        } else if let Some(reason) = after("SSL handshake failed: ").or(after("SSL routines::")) {
            Self::Tls(reason.rsplit("::").next().unwrap_or(reason).to_owned())
        } else {
            Self::Other(text.to_owned())
        }
    }

    /// Whether another attempt would meet the same.
    pub fn is_definite(&self) -> bool {
        !matches!(
            self,
            Self::Refused
                | Self::UnknownHost
                | Self::HungUp
                | Self::SaslMissing
                | Self::TlsUnexpected
                | Self::Tls(_)
                | Self::TooManyConnects
                | Self::Other(_)
        )
    }

    /// Of two failures, the greater says more. A host's dead address hides nothing about its live one.
    pub fn weight(&self) -> u8 {
        match self {
            Self::Refused | Self::UnknownHost => 0,
            Self::Other(_) | Self::HungUp => 1,
            _ if self.is_definite() => 3,
            _ => 2,
        }
    }
}
