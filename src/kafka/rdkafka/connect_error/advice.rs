//! For each cause, the words and the setting to change.

use super::{ConnectError, ConnectErrorKind};
use crate::config::client::{MskIam, Protocol, Sasl, TokenSource};
use crate::config::{Settings, Tunnels};
use crate::kafka::rdkafka::ffi::{Link, LinkState};
use crate::snapshot::{Fault, FaultKind};
use crate::words::shell;

// OpenSSL's X509_V_ERR codes.
const NOT_YET_VALID: i32 = 9;
const EXPIRED: i32 = 10;
const REJECTED: i32 = 28;
const UNKNOWN_ISSUER: [i32; 6] = [2, 7, 18, 19, 20, 21];
const WRONG_NAME: [i32; 2] = [62, 64];

impl ConnectError {
    pub fn fault(&self, Settings { client, tunnels, unused_profile, .. }: &Settings) -> Fault {
        use FaultKind::{Authentication, Connection, Tls};
        let who = who(self.broker, &self.address, tunnels);
        let step = match self.broker {
            _ if tunnels.get(&self.address).is_some() => "Check that the tunnel and the broker are running.",
            None => "Check the address given with -b, and that the broker is running.",
            Some(_) => {
                "Check that the broker is running, and that its advertised.listeners can be reached from here, or use --connect-to."
            }
        };
        let (tls, sasl) = (client.tls.is_some(), client.sasl.is_some());
        let set = |tls, sasl| format!("security.protocol={}", Protocol::with(tls, sasl).name());
        let mechanism = client.sasl.as_ref().map_or("", Sasl::mechanism);
        let (kind, mut message) = match &self.kind {
            ConnectErrorKind::Refused => {
                (Connection, format!("{who} refused the connection: nothing listens there. {step}"))
            }
            ConnectErrorKind::UnknownHost => (Connection, format!("the host name of {who} is unknown. {step}")),
            ConnectErrorKind::Other(text) => (Connection, format!("the connection to {who} failed ({text}). {step}")),
            ConnectErrorKind::NotKafka => {
                (Connection, format!("{who} answered, but is not a Kafka broker. Check the port."))
            }
            ConnectErrorKind::HungUp => (
                Connection,
                format!(
                    "{who} hung up on the first request: it is not a Kafka broker, or is a proxy with none behind it. Check the port and security.protocol."
                ),
            ),
            ConnectErrorKind::TlsMissing => {
                (Tls, format!("{who} expects TLS, and was spoken to in plaintext. Set {}.", set(true, sasl)))
            }
            ConnectErrorKind::TlsUnexpected => {
                (Tls, format!("{who} does not speak TLS. Use the broker's TLS port, or set {}.", set(false, sasl)))
            }
            ConnectErrorKind::Certificate(code, names) => {
                (Tls, format!("the certificate of {who} {}", certificate(*code, names)))
            }
            ConnectErrorKind::ClientCertificate if client.has_certificate() => (
                Tls,
                format!(
                    "{who} rejected the client certificate. Check that the one in ssl.keystore.location is in date, and signed by a CA that the broker trusts."
                ),
            ),
            ConnectErrorKind::ClientCertificate => (
                Tls,
                format!(
                    "{who} requires a client certificate. Set ssl.keystore.location, or ssl.certificate.location and ssl.key.location."
                ),
            ),
            ConnectErrorKind::Tls(reason) => (
                Tls,
                format!(
                    "the TLS handshake with {who} failed ({reason}). Check ssl.enabled.protocols and ssl.cipher.suites; the broker's log may say more."
                ),
            ),
            ConnectErrorKind::SaslMissing => (
                Authentication,
                format!(
                    "{who} hung up after the greeting, as a listener that requires SASL does. Set {}, sasl.mechanism and credentials.",
                    set(tls, true)
                ),
            ),
            ConnectErrorKind::SaslUnexpected => (
                Authentication,
                format!(
                    "{who} does not use SASL on this port. Use the broker's SASL port, or set {}.",
                    set(tls, false)
                ),
            ),
            ConnectErrorKind::Mechanism(offered) => (
                Authentication,
                format!(
                    "{who} does not offer the SASL mechanism {mechanism}. Set sasl.mechanism to one of: {offered}."
                ),
            ),
            ConnectErrorKind::TooManyConnects => (
                Connection,
                format!(
                    "{who} limits how often clients may log in, and said \"Too many connects\". Look again in a moment, or raise --timeout."
                ),
            ),
            ConnectErrorKind::Kerberos(reason) => (
                Authentication,
                format!(
                    "Kerberos failed for {who} ({reason}). Check the ticket with klist, sasl.kerberos.service.name, and that Cyrus SASL's GSSAPI module is installed."
                ),
            ),
            ConnectErrorKind::Credentials if mechanism == "GSSAPI" => (
                Authentication,
                format!("authentication failed: {who} rejected the Kerberos ticket. Its log says why."),
            ),
            ConnectErrorKind::Credentials
                if let Some(Sasl::Token {
                    source: TokenSource::MskIam(MskIam { region, region_source, .. }), ..
                }) = &client.sasl =>
            {
                (
                    Authentication,
                    format!(
                        "authentication failed: {who} rejected the IAM token, which was signed for the region {region}, taken from {region_source}. Check that region, that the identity may kafka-cluster:Connect, that its keys are current, and this machine's clock."
                    ),
                )
            }
            ConnectErrorKind::Credentials if mechanism == "OAUTHBEARER" => (
                Authentication,
                format!(
                    "authentication failed: {who} rejected the token. Check its audience, issuer, scope and expiry."
                ),
            ),
            ConnectErrorKind::Credentials => (
                Authentication,
                format!(
                    "authentication failed: {who} rejected the user name or password for {mechanism}. Check them in sasl.jaas.config, or in sasl.username and sasl.password."
                ),
            ),
        };
        if let (Some(profile), Tls | Authentication) = (unused_profile, kind) {
            message += &format!(
                " The profile {0} names other brokers, so it was not used. To use it here, add --profile {0}",
                shell(profile)
            );
        }
        Fault { broker: self.broker, ..Fault::new(kind, message) }
    }
}

fn certificate(code: i32, names: &str) -> String {
    match code {
        EXPIRED => format!("has expired ({names}). Have it renewed, and check this machine's clock."),
        NOT_YET_VALID => format!("is not valid yet ({names}). Check this machine's clock."),
        REJECTED => format!(
            "rests on one that the truststore marks as not for servers ({names}). Check the address, and the truststore."
        ),
        _ if UNKNOWN_ISSUER.contains(&code) => {
            format!(
                "is signed by an unknown CA ({names}). Trust that CA with ssl.truststore.location or ssl.ca.location."
            )
        }
        _ if WRONG_NAME.contains(&code) => format!(
            "is for another host name ({names}). Connect by a name that it holds, or skip the check with an empty ssl.endpoint.identification.algorithm."
        ),
        _ => format!("is not valid ({names}; OpenSSL verify error {code}). Inspect it with openssl s_client."),
    }
}

/// A link that has neither failed nor answered.
pub fn silence(link: &Link, tunnels: &Tunnels) -> Fault {
    let who = who(link.broker, &link.address, tunnels);
    let message = match link.state {
        LinkState::Down | LinkState::Connecting => {
            format!("{who} could not be reached in time. Check the address, firewalls and VPN, or raise --timeout.")
        }
        LinkState::TlsHandshake | LinkState::Greeting if link.broker.is_none() => format!(
            "{who} accepted the connection but did not answer in time: it hangs, or is not a Kafka broker. Check the port and security.protocol, or raise --timeout."
        ),
        LinkState::Up if link.broker.is_none() => format!(
            "{who} speaks Kafka's protocol but named no broker in time, as a controller does. Use a broker's port, or raise --timeout."
        ),
        _ => format!("{who} accepted the connection but did not answer in time. Check its health, or raise --timeout."),
    };
    Fault { broker: link.broker, ..Fault::new(FaultKind::Timeout, message) }
}

fn who(broker: Option<i32>, address: &str, tunnels: &Tunnels) -> String {
    let through = tunnels.get(address).map(|end| format!(" (through {end})")).unwrap_or_default();
    match broker {
        Some(id) => format!("broker {id} at {address}{through}"),
        None => format!("{address}{through}"),
    }
}

/// Gives the options to paste, for brokers that were found and cannot be reached.
pub fn tunnels_to(links: &[Link], Settings { bootstrap, tunnels, .. }: &Settings) -> Option<String> {
    let option = |link: &Link, end: &str| format!("--connect-to {}", shell(&format!("{}={end}", link.address)));
    let missing = links.iter().filter(|link| tunnels.get(&link.address).is_none());
    let options: Vec<_> =
        missing.zip(19_001..).map(|(link, port)| option(link, &format!("localhost:{port}"))).collect();
    match (links, &bootstrap[..]) {
        _ if options.is_empty() => None,
        ([only], [start]) => {
            Some(format!("If {start} is a tunnel to it, add: {}", option(only, tunnels.follow(start))))
        }
        _ => {
            Some(format!("To go through tunnels, forward a local port to each broker, and add: {}", options.join(" ")))
        }
    }
}
