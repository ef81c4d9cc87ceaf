//! PKCS12 stores. OpenSSL opens them, but hands out only the first key.

use openssl::pkcs12::Pkcs12;
use openssl::pkey::PKey;

use super::cursor::Cursor;
use super::store::{Refusal, Store, chain_of};

// The object identifiers 1.2.840.113549.1.7.1 and 1.2.840.113549.1.12.10.1.2 of RFC 7292, as DER.
const DATA: &[u8] = &[0x2a, 0x86, 0x48, 0x86, 0xf7, 0x0d, 1, 7, 1];
const SHROUDED_KEY_BAG: &[u8] = &[0x2a, 0x86, 0x48, 0x86, 0xf7, 0x0d, 1, 12, 10, 1, 2];

pub fn parse(archive: &Pkcs12, password: &str) -> Result<Store, Refusal> {
    let parsed = archive.parse2(password).map_err(|_| Refusal::StorePassword)?;
    let certificates: Vec<_> = parsed.cert.into_iter().chain(parsed.ca.into_iter().flatten()).collect();
    let mut keys = Vec::from_iter(parsed.pkey);
    let der = archive.to_der().map_err(|_| Refusal::Format)?;
    let further = shrouded_keys(&der).into_iter().flatten().skip(1);
    keys.extend(further.filter_map(|key| PKey::private_key_from_pkcs8_passphrase(key, password.as_bytes()).ok()));
    // Each key's entry holds a copy of its issuers. One that is trusted as well has a further copy.
    let mut store = Store::of(certificates);
    for chain in keys.iter().filter_map(|key| chain_of(key, &store.certificates)) {
        for issuer in &chain[1..] {
            if let Some(index) = store.authorities.trusted.iter().position(|it| it == issuer) {
                store.authorities.trusted.remove(index);
            }
        }
    }
    Ok(Store { keys, ..store })
}

/// The encrypted keys in the store's unencrypted parts, which is where keytool and OpenSSL put them.
pub fn shrouded_keys(der: &[u8]) -> Option<Vec<&[u8]>> {
    let mut store = Cursor(Cursor(der).der()?);
    let _version = store.der()?;
    let parts = sequence_within(value_of(DATA, store.der()?)?)?;
    let bags = parts.filter_map(|part| sequence_within(value_of(DATA, part)?)).flatten();
    Some(bags.filter_map(|bag| value_of(SHROUDED_KEY_BAG, bag)).collect())
}

/// The value that follows an object identifier, if it is this one.
fn value_of<'a>(identifier: &[u8], content: &'a [u8]) -> Option<&'a [u8]> {
    let mut cursor = Cursor(content);
    (cursor.der()? == identifier).then(|| cursor.der())?
}

/// The items of a sequence that is wrapped in an octet string.
fn sequence_within(octet_string: &[u8]) -> Option<impl Iterator<Item = &[u8]>> {
    let mut items = Cursor(Cursor(Cursor(octet_string).der()?).der()?);
    Some(std::iter::from_fn(move || items.der()))
}
