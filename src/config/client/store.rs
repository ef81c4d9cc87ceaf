//! What a truststore or a keystore holds, in any format.

use openssl::pkey::{PKey, Private};
use openssl::x509::{X509, X509VerifyResult};

#[derive(Default)]
pub struct Store {
    pub certificates: Vec<X509>,
    pub keys: Vec<PKey<Private>>,
    /// What it means as a truststore. As in Java, a key's own certificate is trusted, and its issuers are not.
    pub authorities: Authorities,
}

#[derive(Clone, Default)]
pub struct Authorities {
    pub trusted: Vec<X509>,
    /// These are marked as not to be trusted for servers. No chain may hold one.
    pub rejected: Vec<X509>,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Refusal {
    Format,
    StorePassword,
    KeyPassword,
}

impl Store {
    pub(super) fn of(certificates: Vec<X509>) -> Self {
        let authorities = Authorities { trusted: certificates.clone(), rejected: Vec::new() };
        Self { certificates, keys: Vec::new(), authorities }
    }
}

impl Authorities {
    pub(super) fn add(&mut self, other: Self) {
        self.trusted.extend(other.trusted);
        self.rejected.extend(other.rejected);
    }
}

/// Gives the key's certificate and its issuers. A keystore also holds certificates that are no part of that chain.
pub(super) fn chain_of(key: &PKey<Private>, certificates: &[X509]) -> Option<Vec<X509>> {
    let mut rest = certificates.to_vec();
    let leaf =
        rest.iter().position(|certificate| certificate.public_key().is_ok_and(|public| public.public_eq(key)))?;
    let mut chain = vec![rest.remove(leaf)];
    loop {
        rest.retain(|certificate| !chain.contains(certificate));
        match rest.iter().find(|issuer| issuer.issued(&chain[chain.len() - 1]) == X509VerifyResult::OK) {
            Some(issuer) => chain.push(issuer.clone()),
            None => return Some(chain),
        }
    }
}
