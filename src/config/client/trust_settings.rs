//! The uses that `openssl x509 -trustout` appends to a certificate. The `openssl` crate drops them as it reads one.

use super::cursor::Cursor;

// The object identifiers of serverAuth, 1.3.6.1.5.5.7.3.1, and of anyExtendedKeyUsage, 2.5.29.37.0, as DER.
const SERVER_USES: [&[u8]; 2] = [&[0x2b, 6, 1, 5, 5, 7, 3, 1], &[0x55, 0x1d, 0x25, 0]];
// The DER tags of the two lists.
const TRUSTED_USES: u8 = 0x30;
const REJECTED_USES: u8 = 0xa0;

/// Whether OpenSSL would let this certificate vouch for a server. It gives `None` if the bytes are damaged.
pub fn allow_servers(der: &[u8]) -> Option<bool> {
    let mut rest = Cursor(der);
    let _certificate = rest.der()?;
    if rest.0.is_empty() {
        return Some(true);
    }
    let mut settings = Cursor(rest.der()?);
    while let Some(&tag) = settings.0.first() {
        let mut uses = Cursor(settings.der()?);
        let names_servers = std::iter::from_fn(|| uses.der()).any(|it| SERVER_USES.contains(&it));
        if (tag == TRUSTED_USES && !names_servers) || (tag == REJECTED_USES && names_servers) {
            return Some(false);
        }
    }
    Some(true)
}
