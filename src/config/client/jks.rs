//! Java's own keystore format. The `jks` crate takes only Latin-1 passwords, and can panic on a
//! damaged key.

use openssl::pkey::{PKey, Private};
use openssl::sha::sha1;
use openssl::x509::X509;

use super::cursor::Cursor;
use super::store::{Refusal, Store};

pub const MAGIC: [u8; 4] = [0xfe, 0xed, 0xfe, 0xed];
const PRIVATE_KEY: usize = 1;

/// As in Java, a store opens without a password, and is then not checked for damage.
pub fn parse(bytes: &[u8], password: Option<&str>, key_password: Option<&str>) -> Result<Store, Refusal> {
    let (body, digest) = bytes.split_last_chunk::<20>().ok_or(Refusal::Format)?;
    let (store, sealed) = entries(Cursor(body)).ok_or(Refusal::Format)?;
    if password.is_some_and(|password| sha1(&[&wide(password), &b"Mighty Aphrodite"[..], body].concat()) != *digest) {
        return Err(Refusal::StorePassword);
    }
    let Some(key_password) = key_password else { return Ok(store) };
    // Each key can have a password of its own.
    let keys: Vec<_> = sealed.iter().filter_map(|sealed| unseal(sealed, key_password)).collect();
    if keys.is_empty() && !sealed.is_empty() { Err(Refusal::KeyPassword) } else { Ok(Store { keys, ..store }) }
}

/// Gives the store without its keys, and those still sealed.
fn entries(mut cursor: Cursor<'_>) -> Option<(Store, Vec<&[u8]>)> {
    let (mut store, mut keys) = (Store::default(), Vec::new());
    cursor.take(MAGIC.len())?;
    let version = cursor.number(4)?;
    for _ in 0..cursor.number(4)? {
        let (kind, _alias, _date) = (cursor.number(4)?, cursor.field(2)?, cursor.take(8)?);
        let mut count = 1;
        if kind == PRIVATE_KEY {
            keys.push(cursor.field(4)?);
            count = cursor.number(4)?;
        }
        for position in 0..count {
            if version > 1 {
                let _type = cursor.field(2)?;
            }
            let certificate = X509::from_der(cursor.field(4)?).ok()?;
            if position == 0 {
                store.authorities.trusted.push(certificate.clone());
            }
            store.certificates.push(certificate);
        }
    }
    Some((store, keys))
}

/// A salt, the key masked with a chain of SHA-1 digests, and a checksum, in a DER wrapper.
fn unseal(sealed: &[u8], password: &str) -> Option<PKey<Private>> {
    let mut wrapper = Cursor(Cursor(sealed).der()?);
    let (_algorithm, content) = (wrapper.der()?, wrapper.der()?);
    let (salt, rest) = content.split_first_chunk::<20>()?;
    let (masked, checksum) = rest.split_last_chunk::<20>()?;
    let password = wide(password);
    let digest = |bytes: &[u8]| sha1(&[&password, bytes].concat());
    let mask = std::iter::successors(Some(digest(salt)), |last| Some(digest(last))).flatten();
    let key: Vec<u8> = masked.iter().zip(mask).map(|(byte, mask)| byte ^ mask).collect();
    (digest(&key) == *checksum).then(|| PKey::private_key_from_pkcs8(&key).ok())?
}

fn wide(password: &str) -> Vec<u8> {
    password.encode_utf16().flat_map(u16::to_be_bytes).collect()
}
