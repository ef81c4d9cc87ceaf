//! Whom to trust and what to present. Every store is read into memory, and nothing is written.

use std::path::Path;

use anyhow::{Result, bail};
use openssl::pkey::{PKey, Private};
use openssl::provider::Provider;
use openssl::x509::X509;

use super::pool::Pool;
use super::store::{Authorities, chain_of};
use super::{stores, system_trust};
use crate::config::property::Property;

/// librdkafka has no setting for the lowest version. With only a TLS 1.2 suite that needs a
/// pre-shared key, which it never has, TLS 1.3 is all that it can offer.
const NO_TLS_1_2: &str = "PSK-AES256-GCM-SHA384";

#[derive(Clone)]
pub struct Tls {
    pub trust: Trust,
    pub checks_host_name: bool,
    /// The first is presented. The others are tried if a broker turns it down.
    pub identities: Vec<Identity>,
    /// The suites of TLS 1.2, by OpenSSL's names.
    pub ciphers: Option<String>,
    pub curves: Option<String>,
    pub signature_algorithms: Option<String>,
    /// The path of a certificate revocation list.
    pub revocations: Option<String>,
}

#[derive(Clone)]
pub enum Trust {
    /// No certificate is verified.
    Anyone,
    System,
    /// The folder is laid out as `openssl rehash` leaves it.
    Folder(String),
    Certificates(Authorities),
}

impl Trust {
    pub fn of_system() -> Self {
        system_trust::from_environment().map_or(Self::System, Self::Certificates)
    }
}

#[derive(Clone)]
pub struct Identity {
    pub key: PKey<Private>,
    /// The key's certificate comes first, and then its issuers.
    pub chain: Vec<X509>,
}

impl Tls {
    /// Gives the settings of a client that checks the server and has no certificate of its own.
    pub fn trusting(trust: Trust) -> Self {
        let (identities, ciphers, curves, signature_algorithms, revocations) = Default::default();
        Self { trust, checks_host_name: true, identities, ciphers, curves, signature_algorithms, revocations }
    }
    pub fn of(pool: &Pool) -> Result<Self> {
        let trust = match pool.get("enable.ssl.certificate.verification") {
            Some(check) if check.value.eq_ignore_ascii_case("false") => Trust::Anyone,
            Some(check) if !pool.is_true(&check.key) => {
                return Err(check.error("is neither true nor false. Choose one."));
            }
            _ => trust(pool)?,
        };
        let identities = identities(pool)?;
        let checks_host_name = match pool.get_even_empty("ssl.endpoint.identification.algorithm") {
            Some(check) if ["", "none"].contains(&check.value.to_lowercase().as_str()) => false,
            Some(check) if !check.value.eq_ignore_ascii_case("https") => {
                return Err(check.error("is neither https nor empty. Leave it empty only to skip the host name check."));
            }
            _ => true,
        };
        let mut ciphers = pool.get("ssl.cipher.suites").map(ciphers).transpose()?;
        match pool.get("ssl.enabled.protocols") {
            Some(versions) if versions.value.contains("TLSv1.2") => {}
            Some(versions) if versions.value.contains("TLSv1.3") => ciphers = Some(NO_TLS_1_2.to_owned()),
            Some(versions) => return Err(versions.error("allows neither TLSv1.2 nor TLSv1.3. Add one of them.")),
            None => {}
        }
        let [curves, signature_algorithms, revocations] =
            ["ssl.curves.list", "ssl.sigalgs.list", "ssl.crl.location"].map(|key| pool.value(key).map(str::to_owned));
        Ok(Self { trust, checks_host_name, identities, ciphers, curves, signature_algorithms, revocations })
    }
}

/// Any other name is a module that OpenSSL would load from disk, and no setting may load code.
pub fn load_providers(setting: &Property) -> Result<()> {
    for name in setting.value.split(',').map(str::trim).filter(|name| !name.is_empty()) {
        if !["default", "legacy", "base", "fips"].contains(&name) {
            return Err(setting.error("can only name default, legacy, base and fips. Remove the others."));
        }
        let missing = |_| {
            setting.error(format_args!("names {name}, which this OpenSSL lacks. Remove it, or build laglens with --no-default-features to use the system's."))
        };
        // It stays loaded until the process ends.
        std::mem::forget(Provider::try_load(None, name, true).map_err(missing)?);
    }
    Ok(())
}

fn trust(pool: &Pool) -> Result<Trust> {
    let source =
        pool.latest(&["ssl.truststore.location", "ssl.truststore.certificates", "ssl.ca.location", "ssl.ca.pem"]);
    Ok(match source.filter(|source| (source.key.as_str(), source.value.as_str()) != ("ssl.ca.location", "probe")) {
        Some(source) if source.key == "ssl.ca.location" && Path::new(&source.value).is_dir() => {
            Trust::Folder(source.value.clone())
        }
        Some(source) => Trust::Certificates(stores::authorities(source, pool.get("ssl.truststore.password"))?),
        None => Trust::of_system(),
    })
}

fn identities(pool: &Pool) -> Result<Vec<Identity>> {
    let chain = pool.latest(&["ssl.keystore.certificate.chain", "ssl.certificate.location", "ssl.certificate.pem"]);
    let Some(source) = pool.latest(&["ssl.keystore.location", "ssl.keystore.key", "ssl.key.location", "ssl.key.pem"])
    else {
        return chain
            .map_or(Ok(Vec::new()), |chain| Err(chain.error("has no key to go with it. Set ssl.key.location.")));
    };
    let (store_password, key_password) = (pool.get("ssl.keystore.password"), pool.get("ssl.key.password"));
    let key_password = key_password.or(store_password).map_or("", |password| &password.value);
    let mut store = stores::open(source, store_password, Some(key_password))?;
    if store.keys.is_empty() {
        // Java presents no certificate then, and people do name their truststore twice.
        return match source.key.as_str() {
            "ssl.keystore.location" => Ok(Vec::new()),
            _ => Err(source.error("holds no private key. Check that it is the right file.")),
        };
    }
    if let Some(chain) = chain
        && source.key != "ssl.keystore.location"
    {
        store.certificates = stores::open(chain, None, None)?.certificates;
    }
    let identity =
        |key: &PKey<Private>| Some(Identity { key: key.clone(), chain: chain_of(key, &store.certificates)? });
    let identities: Vec<_> = store.keys.iter().filter_map(identity).collect();
    if identities.is_empty() {
        bail!(
            "{}: no certificate matches the key of {}. Give the certificate that was issued for it.",
            source.origin,
            source.key
        );
    }
    Ok(identities)
}

/// Java's names become OpenSSL's. Those of TLS 1.3 are always on.
fn ciphers(suites: &Property) -> Result<String> {
    if !suites.value.starts_with("TLS_") {
        // OpenSSL's lists can bring in suites without a certificate or without encryption. Java's client has none.
        return Ok(format!("{}:!aNULL:!eNULL", suites.value));
    }
    let names = || suites.value.split(',').map(str::trim);
    let older = names().filter(|name| name.contains("_WITH_")).map(openssl::ssl::cipher_name);
    let older: Vec<_> = older.filter(|name| *name != "(NONE)").collect();
    match older.is_empty() {
        false => Ok(older.join(":") + ":!aNULL:!eNULL"),
        true if names().any(|name| !name.contains("_WITH_")) => Ok(NO_TLS_1_2.to_owned()),
        true => Err(suites.error("names no suite that OpenSSL has. Check the names, or remove it.")),
    }
}
