//! What becomes of each key: used, passed over, or refused.

use anyhow::{Result, bail};

use crate::config::Property;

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

/// Security keys that change nothing here. One that ends in a dot stands for all under it.
/// A store's type is told from its content, and no command is ever taken from a properties file.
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
pub fn check_unused(Property { key, value, origin }: &Property) -> Result<()> {
    let is_harmless = |known: &&str| key == known || (known.ends_with('.') && key.starts_with(known));
    let is_built_in = key.ends_with(".class")
        && ["ClientCredentialsJwtRetriever", "DefaultJwtRetriever", "FileJwtRetriever", "DefaultSslEngineFactory"]
            .contains(&value.rsplit('.').next().unwrap_or_default());
    if HARMLESS.iter().any(is_harmless) || is_built_in {
        return Ok(());
    }
    let plain = key.to_lowercase().replace(['_', '-'], ".");
    let is_security = SECURITY.iter().any(|prefix| plain.starts_with(prefix));
    let known = INTERPRETED.iter().chain(HARMLESS).chain(ALIASES.iter().map(|(alias, _)| alias));
    let nearest = known.map(|known| (strsim::damerau_levenshtein(&plain, known), known)).min();
    // A line without a value may be a key with a secret run into it.
    let name = if value.is_empty() { "this key" } else { key };
    match nearest {
        Some((distance, near)) if distance <= 2 + usize::from(is_security) => {
            bail!("{origin}: {name} is not a setting. Did you mean {near}?")
        }
        _ if is_security && (!value.is_empty() || !key.ends_with(".class")) => {
            bail!(
                "{origin}: {name} is a security setting that laglens cannot honour. Remove it, or use a copy of the file without it."
            )
        }
        _ => Ok(()),
    }
}
