//! The protocol, TLS and SASL together.

use std::fmt;

use anyhow::Result;

use super::keys;
use super::pool::Pool;
use super::protocol::Protocol;
use super::sasl::Sasl;
use super::tls::{self, Tls};
use crate::config::property::Property;

#[derive(Clone, Default)]
pub struct ClientSettings {
    pub tls: Option<Tls>,
    pub sasl: Option<Sasl>,
    /// The few settings that go to librdkafka unchanged, which checks them.
    pub passed_on: Vec<Property>,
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
    pub fn protocol(&self) -> Protocol {
        Protocol::with(self.tls.is_some(), self.sasl.is_some())
    }

    pub fn passed_on(&self, key: &str) -> Option<&str> {
        self.passed_on.iter().find(|property| property.key == key).map(|property| property.value.as_str())
    }

    /// Changes to the next alternative. Returns whether that is still untried after so many failures.
    pub fn try_next(&mut self, alternative: Alternative, failures: usize) -> bool {
        fn rotate<T>(all: &mut [T]) -> usize {
            all.rotate_left(all.len().min(1));
            all.len()
        }
        match (alternative, &mut self.sasl, &mut self.tls) {
            (Alternative::Password, Some(Sasl::Password { logins, .. }), _) => failures < rotate(logins),
            (Alternative::Certificate, _, Some(tls)) => failures < rotate(&mut tls.identities),
            _ => false,
        }
    }

    pub fn has_certificate(&self) -> bool {
        self.tls.as_ref().is_some_and(|tls| !tls.identities.is_empty())
    }
}

impl fmt::Display for ClientSettings {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}", self.protocol().name())?;
        self.sasl.as_ref().map_or(Ok(()), |sasl| write!(out, " with {}", sasl.mechanism()))
    }
}

/// `implied` is the protocol that the addresses name. A setting wins over it, as in Java, but
/// may not turn TLS off.
pub fn settings(pool: &Pool, implied: Option<Protocol>, token_command: Option<String>) -> Result<ClientSettings> {
    if token_command.is_none() {
        pool.check_login()?;
    }
    let protocol = match pool.get("security.protocol") {
        Some(chosen) => chosen.value.parse().map_err(|_| {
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
    let is_retired = |it: &Property| (it.key.as_str(), it.value.as_str()) == ("client.dns.lookup", "default");
    let passed_on = keys::PASSED_ON.iter().filter_map(|key| pool.get(key)).filter(|it| !is_retired(it)).cloned();
    pool.get("ssl.providers").map(tls::load_providers).transpose()?;
    let tls = protocol.has_tls().then(|| Tls::of(pool)).transpose()?;
    anyhow::ensure!(
        protocol.has_sasl() || token_command.is_none(),
        "--token-command needs SASL. Set security.protocol to SASL_SSL."
    );
    let sasl = protocol.has_sasl().then(|| Sasl::of(pool, token_command)).transpose()?;
    Ok(ClientSettings { tls, sasl, passed_on: passed_on.collect() })
}
