//! Whom to trust where the settings name no truststore.

use std::path::{Path, PathBuf};

use super::store::Authorities;
use super::stores;

/// Where Debian, Red Hat, SUSE and the BSDs keep their authorities. openssl-probe would not give
/// this path while `SSL_CERT_FILE` is set.
const BUNDLES: [&str; 4] = [
    "/etc/ssl/certs/ca-certificates.crt",
    "/etc/pki/tls/certs/ca-bundle.crt",
    "/etc/ssl/ca-bundle.pem",
    "/etc/ssl/cert.pem",
];

/// Gives the file with the system's own authorities.
pub fn bundle() -> Option<&'static Path> {
    BUNDLES.iter().map(Path::new).find(|path| path.exists())
}

/// What `SSL_CERT_FILE` and `SSL_CERT_DIR` name, with the system's own authorities. `None` if they
/// name nothing, since librdkafka then finds the system's by itself.
pub fn from_environment() -> Option<Authorities> {
    let folders = std::env::var_os("SSL_CERT_DIR").unwrap_or_default();
    let paths = std::env::var_os("SSL_CERT_FILE").map(PathBuf::from).into_iter().chain(std::env::split_paths(&folders));
    let mut authorities = Authorities::default();
    paths.for_each(|path| authorities.add(stores::authorities_at(&path)));
    if authorities.trusted.is_empty() && authorities.rejected.is_empty() {
        return None;
    }
    bundle().into_iter().for_each(|path| authorities.add(stores::authorities_at(path)));
    Some(authorities)
}
