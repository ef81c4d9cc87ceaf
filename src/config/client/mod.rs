//! Client settings in Java's or librdkafka's spelling, turned into librdkafka's.
//!
//! Only keys that are known here reach the client, so no setting can make it join a group,
//! commit, create a topic or load code.

mod cursor;
pub mod jaas;
mod jks;
mod keys;
mod oauth;
pub mod pkcs12;
mod pool;
mod sasl;
pub mod stores;
mod system_trust;
mod tls;

use std::collections::VecDeque;
use std::fmt;

use anyhow::Result;

use super::Property;

pub use keys::{is_secret, is_used};
pub use oauth::{Oidc, TokenSource};
pub use pool::Pool;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Protocol {
    #[default]
    Plaintext,
    Ssl,
    SaslPlaintext,
    SaslSsl,
}

impl Protocol {
    pub fn parse(text: &str) -> Option<Self> {
        let all = [Self::Plaintext, Self::Ssl, Self::SaslPlaintext, Self::SaslSsl];
        all.into_iter().find(|protocol| protocol.name().eq_ignore_ascii_case(text))
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Plaintext => "PLAINTEXT",
            Self::Ssl => "SSL",
            Self::SaslPlaintext => "SASL_PLAINTEXT",
            Self::SaslSsl => "SASL_SSL",
        }
    }

    pub fn with(tls: bool, sasl: bool) -> Self {
        match (tls, sasl) {
            (false, false) => Self::Plaintext,
            (true, false) => Self::Ssl,
            (false, true) => Self::SaslPlaintext,
            (true, true) => Self::SaslSsl,
        }
    }

    pub fn has_tls(self) -> bool {
        matches!(self, Self::Ssl | Self::SaslSsl)
    }

    pub fn has_sasl(self) -> bool {
        matches!(self, Self::SaslPlaintext | Self::SaslSsl)
    }
}

#[derive(Clone, Default)]
pub struct ClientSettings {
    pub protocol: Protocol,
    pub mechanism: Option<&'static str>,
    /// For librdkafka, as they are. Certificates and keys are among them, as PEM.
    pub properties: Vec<Property>,
    /// The certificates of the truststore, as DER. `None` where none is verified.
    pub anchors: Option<Vec<Vec<u8>>>,
    pub token_source: Option<TokenSource>,
    /// Sent along with a token.
    pub extensions: Vec<(String, String)>,
    /// `None` for the user's own ticket cache.
    pub kerberos: Option<Kerberos>,
    /// Each entry replaces some of `properties`.
    other_passwords: VecDeque<Vec<Property>>,
    other_certificates: VecDeque<Vec<Property>>,
}

#[derive(Clone)]
pub enum Kerberos {
    Keytab { path: String, principal: String },
    TicketCache(String),
}

/// What the settings may hold more than one of, where only a broker can tell which is meant.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Alternative {
    /// Java reads a properties file as Latin-1, so where one was saved as UTF-8 the password that
    /// works is the garbled one.
    Password,
    /// Java presents the key whose issuer the broker asks for, and librdkafka takes only one.
    Certificate,
}

impl ClientSettings {
    fn set(&mut self, key: &str, value: &str) {
        self.properties.push(Property::new(key, value, "the client settings"));
    }

    /// Changes to the next alternative. Returns whether that is still untried after so many failures.
    pub fn try_next(&mut self, alternative: Alternative, failures: usize) -> bool {
        let others = match alternative {
            Alternative::Password => &mut self.other_passwords,
            Alternative::Certificate => &mut self.other_certificates,
        };
        let Some(mut next) = others.pop_front() else { return false };
        for other in &mut next {
            if let Some(current) = self.properties.iter_mut().find(|it| it.key == other.key) {
                std::mem::swap(current, other);
            }
        }
        others.push_back(next);
        failures <= others.len()
    }

    pub fn has_certificate(&self) -> bool {
        self.properties.iter().any(|property| property.key == "ssl.key.pem")
    }
}

impl fmt::Display for ClientSettings {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}", self.protocol.name())?;
        self.mechanism.map_or(Ok(()), |mechanism| write!(out, " with {mechanism}"))
    }
}

/// `implied` is the protocol that the addresses name. A setting wins over it, as in Java, but
/// may not turn TLS off.
pub fn settings(pool: &Pool, implied: Option<Protocol>, token_command: Option<String>) -> Result<ClientSettings> {
    if token_command.is_none() {
        pool.check_login()?;
    }
    let protocol = match pool.get("security.protocol") {
        Some(chosen) => Protocol::parse(&chosen.value).ok_or_else(|| {
            chosen
                .error("is not one of PLAINTEXT, SSL, SASL_PLAINTEXT and SASL_SSL. Write one of them, without quotes.")
        })?,
        None => implied.unwrap_or(if token_command.is_some() { Protocol::SaslSsl } else { Protocol::Plaintext }),
    };
    anyhow::ensure!(
        protocol.has_tls() || !implied.is_some_and(Protocol::has_tls),
        "the address asks for TLS, and security.protocol={} does not. Change one of them.",
        protocol.name()
    );
    let mut settings = ClientSettings { protocol, ..ClientSettings::default() };
    settings.set("security.protocol", protocol.name());
    let is_retired = |it: &Property| (it.key.as_str(), it.value.as_str()) == ("client.dns.lookup", "default");
    settings
        .properties
        .extend(keys::PASSED_ON.iter().filter_map(|key| pool.get(key)).filter(|it| !is_retired(it)).cloned());
    pool.get("ssl.providers").map(tls::load_providers).transpose()?;
    if protocol.has_tls() {
        tls::apply(pool, &mut settings)?;
    }
    if protocol.has_sasl() {
        sasl::apply(pool, token_command, &mut settings)?;
    } else if token_command.is_some() {
        anyhow::bail!("--token-command needs SASL. Set security.protocol to SASL_SSL.");
    }
    Ok(settings)
}
