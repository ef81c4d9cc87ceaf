//! TLS for the direct client and for HTTP, with the same checks that librdkafka makes.

use std::fmt;
use std::io::{self, Read, Write};
use std::net::IpAddr;
use std::path::Path;

use openssl::error::ErrorStack;
use openssl::ssl::{HandshakeError, Ssl, SslContext, SslMethod, SslStream, SslVerifyMode};
use openssl::x509::X509VerifyResult;
use openssl::x509::verify::X509VerifyFlags;

use crate::config::client::{Authorities, Tls, Trust, system_authorities};

#[derive(Debug)]
pub enum TlsError {
    Broken(io::ErrorKind),
    /// It holds OpenSSL's reason.
    Certificate(&'static str),
    Handshake,
}

impl From<ErrorStack> for TlsError {
    fn from(_: ErrorStack) -> Self {
        Self::Handshake
    }
}

impl fmt::Display for TlsError {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Broken(kind) => write!(out, "the connection failed: {kind}"),
            Self::Certificate(reason) => write!(out, "its certificate is not trusted: {reason}"),
            Self::Handshake => out.write_str("the TLS handshake failed"),
        }
    }
}

impl std::error::Error for TlsError {}

/// `SslConnector` is not used, since it would also trust OpenSSL's default paths.
pub fn context(tls: &Tls) -> Result<SslContext, ErrorStack> {
    let mut context = SslContext::builder(SslMethod::tls_client())?;

    context.set_verify(if matches!(tls.trust, Trust::Anyone) { SslVerifyMode::NONE } else { SslVerifyMode::PEER });
    match &tls.trust {
        Trust::Anyone => {}
        Trust::System => system_authorities().map_or(Ok(()), |bundle| context.set_ca_file(bundle))?,
        Trust::Folder(path) => context.load_verify_locations(None, Some(Path::new(path)))?,
        Trust::Certificates(Authorities { trusted, rejected }) => {
            let rejected = rejected.clone();
            context.set_verify_callback(SslVerifyMode::PEER, move |is_valid, chain| {
                is_valid && !chain.current_cert().is_some_and(|certificate| rejected.iter().any(|it| it == certificate))
            });
            trusted.iter().try_for_each(|certificate| context.cert_store_mut().add_cert(certificate.clone()))?;
            // As in Java, a chain may end at any certificate of the truststore.
            context.cert_store_mut().set_flags(X509VerifyFlags::PARTIAL_CHAIN)?;
        }
    }
    if let Some(path) = &tls.revocations {
        context.set_ca_file(path)?;
        context.cert_store_mut().set_flags(X509VerifyFlags::CRL_CHECK)?;
    }
    if let Some(identity) = tls.identities.first()
        && let [own, issuers @ ..] = &identity.chain[..]
    {
        context.set_certificate(own)?;
        issuers.iter().try_for_each(|issuer| context.add_extra_chain_cert(issuer.clone()))?;
        context.set_private_key(&identity.key)?;
    }
    tls.ciphers.iter().try_for_each(|list| context.set_cipher_list(list))?;
    tls.curves.iter().try_for_each(|list| context.set_groups_list(list))?;
    tls.signature_algorithms.iter().try_for_each(|list| context.set_sigalgs_list(list))?;
    Ok(context.build())
}

pub fn connect<S: Read + Write>(
    context: &SslContext,
    tls: &Tls,
    host: &str,
    socket: S,
) -> Result<SslStream<S>, TlsError> {
    // No certificate holds the brackets or the zone of an IPv6 address, or the dot that ends a full name.
    let host = host.trim_matches(['[', ']']);
    let host = host.split_once('%').map_or(host.strip_suffix('.').unwrap_or(host), |(address, _zone)| address);
    let mut session = Ssl::new(context)?;
    match host.parse::<IpAddr>() {
        Ok(ip) if tls.checks_host_name => session.param_mut().set_ip(ip)?,
        Ok(_) => {}
        Err(_) => {
            session.set_hostname(host)?;
            tls.checks_host_name.then(|| session.param_mut().set_host(host)).transpose()?;
        }
    }
    match session.connect(socket) {
        // OpenSSL verifies nothing where the server sends no certificate.
        Ok(stream) if stream.ssl().peer_certificate().is_none() => Err(TlsError::Certificate("there is none")),
        Ok(stream) => Ok(stream),
        Err(HandshakeError::SetupFailure(_)) => Err(TlsError::Handshake),
        Err(HandshakeError::Failure(half) | HandshakeError::WouldBlock(half)) => {
            Err(match (half.error().io_error(), half.ssl().verify_result()) {
                (Some(error), _) => TlsError::Broken(error.kind()),
                (None, X509VerifyResult::OK) => TlsError::Handshake,
                (None, reason) => TlsError::Certificate(reason.error_string()),
            })
        }
    }
}
