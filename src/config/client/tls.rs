//! Whom to trust and what to present. Every store becomes PEM in memory, and nothing is written.

use std::path::Path;

use anyhow::{Result, bail};
use openssl::x509::{X509, X509VerifyResult};

use super::{ClientSettings, Pool, stores};
use crate::config::Property;

/// librdkafka has no setting for the lowest version. With only a TLS 1.2 suite that needs a
/// pre-shared key, which it never has, TLS 1.3 is all that it can offer.
const NO_TLS_1_2: &str = "PSK-AES256-GCM-SHA384";

pub fn apply(pool: &Pool, settings: &mut ClientSettings) -> Result<()> {
    match pool.get("enable.ssl.certificate.verification") {
        Some(check) if check.value.eq_ignore_ascii_case("false") => settings.properties.push(check.clone()),
        Some(check) if !pool.is_true(&check.key) => return Err(check.error("is neither true nor false. Choose one.")),
        _ => trust(pool, settings)?,
    }
    identity(pool, settings)?;
    if let Some(check) = pool.get_even_empty("ssl.endpoint.identification.algorithm") {
        match check.value.to_lowercase().as_str() {
            "" | "none" => settings.set(&check.key, "none"),
            "https" => {}
            _ => {
                return Err(check.error("is neither https nor empty. Leave it empty only to skip the host name check."));
            }
        }
    }
    let as_they_are = ["ssl.crl.location", "ssl.curves.list", "ssl.sigalgs.list"];
    settings.properties.extend(as_they_are.iter().filter_map(|key| pool.get(key)).cloned());
    if let Some(suites) = pool.get("ssl.cipher.suites") {
        settings.set(&suites.key, &ciphers(suites)?);
    }
    match pool.get("ssl.enabled.protocols") {
        Some(versions) if versions.value.contains("TLSv1.2") => {}
        Some(versions) if versions.value.contains("TLSv1.3") => settings.set("ssl.cipher.suites", NO_TLS_1_2),
        Some(versions) => return Err(versions.error("allows neither TLSv1.2 nor TLSv1.3. Add one of them.")),
        None => {}
    }
    Ok(())
}

fn trust(pool: &Pool, settings: &mut ClientSettings) -> Result<()> {
    settings.anchors = Some(Vec::new());
    match pool.latest(&["ssl.truststore.location", "ssl.truststore.certificates", "ssl.ca.location", "ssl.ca.pem"]) {
        // The bundled OpenSSL does not know where this system keeps its certificates.
        None => settings.set("ssl.ca.location", "probe"),
        Some(source)
            if source.key == "ssl.ca.location" && (source.value == "probe" || Path::new(&source.value).is_dir()) =>
        {
            settings.properties.push(source.clone());
        }
        Some(source) => {
            let trusted = stores::open(source, pool.get("ssl.truststore.password"), None)?.trusted(source)?;
            settings.set("ssl.ca.pem", &pem(&trusted)?);
            settings.anchors = Some(stores::der(&trusted)?);
        }
    }
    Ok(())
}

fn identity(pool: &Pool, settings: &mut ClientSettings) -> Result<()> {
    let chain = pool.latest(&["ssl.keystore.certificate.chain", "ssl.certificate.location", "ssl.certificate.pem"]);
    let Some(source) = pool.latest(&["ssl.keystore.location", "ssl.keystore.key", "ssl.key.location", "ssl.key.pem"])
    else {
        return chain.map_or(Ok(()), |chain| Err(chain.error("has no key to go with it. Set ssl.key.location.")));
    };
    let (store_password, key_password) = (pool.get("ssl.keystore.password"), pool.get("ssl.key.password"));
    let key_password = key_password.or(store_password).map_or("", |password| &password.value);
    let mut store = stores::open(source, store_password, Some(key_password))?;
    let Some(key) = store.key else {
        // Java presents no certificate then, and people do name their truststore twice.
        return match source.key.as_str() {
            "ssl.keystore.location" => Ok(()),
            _ => Err(source.error("holds no private key. Check that it is the right file.")),
        };
    };
    if let Some(chain) = chain.filter(|_| source.key != "ssl.keystore.location") {
        store.certificates = stores::open(chain, None, None)?.certificates;
    }
    let mut rest = store.certificates;
    let is_ours = |certificate: &X509| certificate.public_key().is_ok_and(|public| public.public_eq(&key));
    let Some(leaf) = rest.iter().position(is_ours) else {
        bail!(
            "{}: no certificate matches the key of {}. Give the certificate that was issued for it.",
            source.origin,
            source.key
        );
    };
    // A keystore also holds certificates that are no part of the chain.
    let mut chain = vec![rest.remove(leaf)];
    while let Some(issuer) =
        rest.iter().position(|issuer| issuer.issued(&chain[chain.len() - 1]) == X509VerifyResult::OK)
    {
        chain.push(rest.remove(issuer));
    }
    settings.set("ssl.certificate.pem", &pem(&chain)?);
    settings.set("ssl.key.pem", &String::from_utf8(key.private_key_to_pem_pkcs8()?)?);
    Ok(())
}

fn pem(certificates: &[X509]) -> Result<String> {
    certificates.iter().map(|certificate| Ok(String::from_utf8(certificate.to_pem()?)?)).collect()
}

/// Java's names become OpenSSL's. Those of TLS 1.3 are always on.
fn ciphers(suites: &Property) -> Result<String> {
    if !suites.value.starts_with("TLS_") {
        return Ok(suites.value.clone());
    }
    let names = || suites.value.split(',').map(str::trim);
    let older = names().filter(|name| name.contains("_WITH_")).map(openssl::ssl::cipher_name);
    let older: Vec<_> = older.filter(|name| *name != "(NONE)").collect();
    match older.is_empty() {
        false => Ok(older.join(":")),
        true if names().any(|name| !name.contains("_WITH_")) => Ok(NO_TLS_1_2.to_owned()),
        true => Err(suites.error("names no suite that OpenSSL has. Check the names, or remove it.")),
    }
}
