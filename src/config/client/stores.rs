//! Truststores and keystores: JKS, PKCS12, PEM or a bare certificate, told apart by content.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Context, Result};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use openssl::pkcs12::Pkcs12;
use openssl::pkey::PKey;
use openssl::provider::Provider;
use openssl::x509::X509;

use super::store::{Authorities, Refusal, Store};
use super::{jks, pkcs12, trust_settings};
use crate::config::property::Property;
use crate::files;

/// A system's whole list of authorities takes a quarter of a megabyte.
const LIMIT: u64 = 16 * files::MEGABYTE;

/// Opens a truststore, or a folder of certificates.
pub fn authorities(source: &Property, password: Option<&Property>) -> Result<Authorities> {
    let authorities = match Path::new(&source.value) {
        folder if source.key.ends_with(".location") && folder.is_dir() => authorities_at(folder),
        _ => open(source, password, None)?.authorities,
    };
    if authorities.trusted.is_empty() {
        let what = if authorities.rejected.is_empty() {
            "no certificate"
        } else {
            "no certificate that is trusted for servers"
        };
        return Err(source.error(format_args!("holds {what}. Add that of the authority which signed the server's.")));
    }
    Ok(authorities)
}

pub fn der(certificates: &[X509]) -> Result<Vec<Vec<u8>>> {
    certificates.iter().map(|certificate| Ok(certificate.to_der()?)).collect()
}

/// The certificates in a file, or in the files of a folder. As in OpenSSL, anything else there is
/// passed over.
pub(super) fn authorities_at(path: &Path) -> Authorities {
    let paths = match std::fs::read_dir(path) {
        Ok(entries) => entries.flatten().map(|entry| entry.path()).collect(),
        Err(_) => vec![path.to_owned()],
    };
    // A folder that OpenSSL has hashed holds each certificate twice, once through a link.
    let paths: BTreeSet<_> =
        paths.iter().filter_map(|path| path.canonicalize().ok()).filter(|it| it.is_file()).collect();
    let stores = paths.iter().filter_map(|path| parse(&files::read(path, "certificate", LIMIT).ok()?, None, None).ok());
    let mut authorities = Authorities::default();
    stores.for_each(|store| authorities.add(store.authorities));
    authorities
}

/// `source` holds a path or the PEM itself. Without `key_password`, keys are left unopened.
pub fn open(source: &Property, password: Option<&Property>, key_password: Option<&str>) -> Result<Store> {
    if source.key.ends_with(".location") && (source.value.contains("-----") || source.value.len() > 1024) {
        return Err(source
            .error("holds the content of a file, and not its path. Give the path, or use ssl.key.pem or ssl.ca.pem."));
    }
    let bytes = match source.key.ends_with(".location") {
        true => files::read(Path::new(&source.value), "certificate store", LIMIT)
            .with_context(|| format!("{}: {}", source.origin, source.key))?,
        false => source.value.clone().into_bytes(),
    };
    let password = password.map(|password| password.value.as_str());
    // See `Alternative::Password`.
    let garbled = |password: Option<&str>| password.map(|password| files::latin1(password.as_bytes()));
    let attempt = || {
        parse(&bytes, password, key_password).or_else(|refusal| {
            parse(&bytes, garbled(password).as_deref(), garbled(key_password).as_deref()).map_err(|_| refusal)
        })
    };
    // Java before 11.0.12 encrypts with RC2, and older guides with DES. OpenSSL keeps both in a provider of their own.
    let store =
        attempt().or_else(|refusal| Provider::try_load(None, "legacy", true).map_or(Err(refusal), |_legacy| attempt()));
    let which = if key_password.is_some() { "ssl.keystore.password" } else { "ssl.truststore.password" };
    store.map_err(|refusal| match refusal {
        Refusal::Format => {
            source.error("is not a JKS, PKCS12 or PEM store, or is damaged. Check that it is the right file.")
        }
        Refusal::StorePassword => {
            source.error(format_args!("cannot be opened: its password is wrong or missing. Check {which}."))
        }
        Refusal::KeyPassword => source.error("holds a key whose password is wrong or missing. Check ssl.key.password."),
    })
}

pub fn parse(bytes: &[u8], password: Option<&str>, key_password: Option<&str>) -> Result<Store, Refusal> {
    if bytes.starts_with(&jks::MAGIC) {
        return jks::parse(bytes, password, key_password);
    }
    if let Ok(archive) = Pkcs12::from_der(bytes) {
        return pkcs12::parse(&archive, password.unwrap_or_default());
    }
    match X509::from_der(bytes) {
        Ok(certificate) => Ok(Store::of(vec![certificate])),
        Err(_) => pem(&files::decode(bytes).ok_or(Refusal::Format)?, key_password),
    }
}

/// PEM within a properties file has lost its line ends, so OpenSSL's reader would refuse it.
fn pem(text: &str, key_password: Option<&str>) -> Result<Store, Refusal> {
    let mut store = Store::default();
    text.find("-----BEGIN ").ok_or(Refusal::Format)?;
    for block in text.split("-----BEGIN ").skip(1) {
        let (label, rest) = block.split_once("-----").ok_or(Refusal::Format)?;
        let (body, _) = rest.split_once("-----END").ok_or(Refusal::Format)?;
        let der = || {
            BASE64_STANDARD
                .decode(body.replace("\\n", "").replace(char::is_whitespace, ""))
                .map_err(|_| Refusal::Format)
        };
        if label.ends_with("CERTIFICATE") {
            let der = der()?;
            let certificate = X509::from_der(&der).map_err(|_| Refusal::Format)?;
            let Authorities { trusted, rejected } = &mut store.authorities;
            let is_for_servers = trust_settings::allow_servers(&der).ok_or(Refusal::Format)?;
            if is_for_servers { trusted } else { rejected }.push(certificate.clone());
            store.certificates.push(certificate);
        } else if let Some(password) = key_password
            && label.ends_with("PRIVATE KEY")
        {
            let password = password.as_bytes();
            let key = if body.contains("DEK-Info") {
                let whole = format!("-----BEGIN {block}");
                PKey::private_key_from_pem_passphrase(whole.as_bytes(), password).map_err(|_| Refusal::KeyPassword)
            } else if label.starts_with("ENCRYPTED") {
                PKey::private_key_from_pkcs8_passphrase(&der()?, password).map_err(|_| Refusal::KeyPassword)
            } else {
                PKey::private_key_from_der(&der()?).map_err(|_| Refusal::Format)
            };
            store.keys.push(key?);
        }
    }
    Ok(store)
}
