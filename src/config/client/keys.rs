//! What becomes of each key: used, passed over, or refused.

use std::sync::LazyLock;

use anyhow::{Result, bail};

use crate::config::property::Property;
use crate::words::excerpt;

/// Given to librdkafka as they are.
pub const PASSED_ON: &[&str] = &[
    "client.id",
    "client.dns.lookup",
    "broker.address.family",
    "socket.keepalive.enable",
    "receive.message.max.bytes",
];

const INTERPRETED: &[&str] = &[
    "bootstrap.servers",
    "security.protocol",
    "enable.ssl.certificate.verification",
    "ssl.endpoint.identification.algorithm",
    "ssl.enabled.protocols",
    "ssl.cipher.suites",
    "ssl.curves.list",
    "ssl.sigalgs.list",
    "ssl.crl.location",
    "ssl.providers",
    "ssl.truststore.location",
    "ssl.truststore.password",
    "ssl.truststore.certificates",
    "ssl.keystore.location",
    "ssl.keystore.password",
    "ssl.keystore.key",
    "ssl.keystore.certificate.chain",
    "ssl.key.password",
    "ssl.ca.location",
    "ssl.ca.pem",
    "ssl.certificate.location",
    "ssl.certificate.pem",
    "ssl.key.location",
    "ssl.key.pem",
    "https.ca.location",
    "https.ca.pem",
    "https.ca.password",
    "sasl.mechanism",
    "sasl.jaas.config",
    "sasl.username",
    "sasl.password",
    "sasl.login.callback.handler.class",
    "sasl.client.callback.handler.class",
    "sasl.kerberos.service.name",
    "sasl.kerberos.principal",
    "sasl.kerberos.keytab",
    "sasl.oauthbearer.token.endpoint.url",
    "sasl.oauthbearer.client.id",
    "sasl.oauthbearer.client.secret",
    "sasl.oauthbearer.scope",
    "sasl.oauthbearer.extensions",
    "sasl.oauthbearer.grant.type",
    "sasl.oauthbearer.header.urlencode",
    "sasl.oauthbearer.config",
    "enable.sasl.oauthbearer.unsecure.jwt",
];

const ALIASES: &[(&str, &str)] = &[
    ("metadata.broker.list", "bootstrap.servers"),
    ("sasl.mechanisms", "sasl.mechanism"),
    ("sasl.oauthbearer.client.credentials.client.id", "sasl.oauthbearer.client.id"),
    ("sasl.oauthbearer.client.credentials.client.secret", "sasl.oauthbearer.client.secret"),
];

/// Security keys that change nothing here. A store's type is told from its content, and no command
/// is ever taken from a properties file.
const HARMLESS: &[&str] = &[
    "ssl.truststore.type",
    "ssl.keystore.type",
    "ssl.protocol",
    "ssl.provider",
    "ssl.keymanager.algorithm",
    "ssl.trustmanager.algorithm",
    "ssl.secure.random.implementation",
    "ssl.client.auth",
    "ssl.ca.certificate.stores",
    "security.inter.broker.protocol",
    "sasl.enabled.mechanisms",
    "sasl.mechanism.inter.broker.protocol",
    "sasl.login.refresh.",
    "sasl.login.retry.",
    "sasl.login.connect.timeout.ms",
    "sasl.login.read.timeout.ms",
    "sasl.kerberos.kinit.cmd",
    "sasl.kerberos.ticket.",
    "sasl.kerberos.min.time.before.relogin",
    "sasl.oauthbearer.method",
    "sasl.oauthbearer.clock.skew.seconds",
    "sasl.oauthbearer.expected.",
    "sasl.oauthbearer.jwks.",
    "sasl.oauthbearer.jwt.validator.class",
    "sasl.oauthbearer.scope.claim.name",
    "sasl.oauthbearer.sub.claim.name",
];

const SECURITY: &[&str] = &["ssl.", "sasl.", "security.", "https.", "enable.ssl.", "enable.sasl."];

/// A name that ends in a dot stands for all under it.
pub fn is_among(names: &[&str], key: &str) -> bool {
    names.iter().any(|name| key == *name || (name.ends_with('.') && key.starts_with(name)))
}

pub fn canonical(key: &str) -> &str {
    ALIASES.iter().find(|(alias, _)| *alias == key).map_or(key, |(_, name)| name)
}

pub fn is_used(key: &str) -> bool {
    INTERPRETED.contains(&canonical(key)) || PASSED_ON.contains(&key)
}

/// Whether a suggested command must leave its value out.
pub fn is_secret(key: &str) -> bool {
    [".password", ".secret", ".key", ".pem", ".config", ".url", ".extensions", ".certificates", ".chain"]
        .iter()
        .any(|ending| key.ends_with(ending))
}

/// For a key that is not used. To pass over one about security could weaken a connection unseen.
/// The refusal of a key about the login is returned, since a token command would lift it.
pub fn check_unused(Property { key, value, origin }: &Property) -> Result<Option<String>> {
    let is_built_in = key.ends_with(".class")
        && ["ClientCredentialsJwtRetriever", "DefaultJwtRetriever", "FileJwtRetriever", "DefaultSslEngineFactory"]
            .contains(&value.rsplit('.').next().unwrap_or_default());
    if is_among(HARMLESS, key) || is_built_in {
        return Ok(None);
    }
    let plain = key.to_lowercase().replace(['_', '-'], ".");
    let is_security = SECURITY.iter().any(|prefix| plain.starts_with(prefix));
    // A line without a value may be a key with a secret run into it.
    let name = || if value.is_empty() { "this key".to_owned() } else { excerpt(key) };
    let refusal = |step| format!("{origin}: {} is a security setting that laglens cannot honour. {step}", name());
    match nearest(&plain, 2 + usize::from(is_security)) {
        Some(near) => bail!("{origin}: {} is not a setting. Did you mean {near}?", name()),
        None if !is_security || (value.is_empty() && key.ends_with(".class")) => Ok(None),
        None if key.starts_with("sasl.") || key.starts_with("https.") => {
            Ok(Some(refusal("Remove it, or if it serves to get a token, use --token-command.")))
        }
        None => bail!(refusal("Remove it, or use a copy of the file without it.")),
    }
}

/// The known key that is fewest edits away, if that is at most `edits`.
fn nearest(key: &str, edits: usize) -> Option<&'static str> {
    static KNOWN: LazyLock<Vec<(&str, u128)>> = LazyLock::new(|| {
        let all = INTERPRETED.iter().chain(HARMLESS).chain(ALIASES.iter().map(|(alias, _)| alias));
        all.map(|known| (*known, letters(known))).collect()
    });
    // Counting edits is slow, so it is kept for keys of nearly the same length and letters.
    let (length, own) = (key.chars().count(), letters(key));
    let alike = KNOWN.iter().filter(|(known, its)| {
        known.len().abs_diff(length) <= edits
            && (own & !its).count_ones().max((its & !own).count_ones()) as usize <= edits
    });
    let scored = alike.map(|(known, _)| (strsim::osa_distance(key, known), *known));
    scored.min().filter(|(distance, _)| *distance <= edits).map(|(_, known)| known)
}

/// A bit for each character that occurs.
fn letters(text: &str) -> u128 {
    text.chars().fold(0, |bits, c| bits | 1 << u32::from(c).min(127))
}
