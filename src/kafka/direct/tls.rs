//! TLS, with the same trust and identity that librdkafka is given.

use std::net::{IpAddr, TcpStream};
use std::path::Path;

use openssl::error::ErrorStack;
use openssl::ssl::{Ssl, SslContext, SslMethod, SslStream, SslVerifyMode, SslVersion};
use openssl::x509::verify::X509VerifyFlags;

use super::failure::Failure;
use crate::config::client::{Tls, Trust, system_authorities};

/// `SslConnector` is not used, since it would also trust OpenSSL's default paths.
pub fn context(tls: &Tls) -> Result<SslContext, ErrorStack> {
    let mut context = SslContext::builder(SslMethod::tls_client())?;
    context.set_min_proto_version(Some(SslVersion::TLS1_2))?;
    context.set_verify(if matches!(tls.trust, Trust::Anyone) { SslVerifyMode::NONE } else { SslVerifyMode::PEER });
    match &tls.trust {
        Trust::Anyone => {}
        Trust::System => system_authorities().map_or(Ok(()), |bundle| context.set_ca_file(bundle))?,
        Trust::Folder(path) => context.load_verify_locations(None, Some(Path::new(path)))?,
        Trust::Certificates(trusted) => {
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

pub fn connect(
    context: &SslContext,
    tls: &Tls,
    address: &str,
    socket: TcpStream,
) -> Result<SslStream<TcpStream>, Failure> {
    let host = address.rsplit_once(':').map_or(address, |(host, _)| host).trim_matches(['[', ']']);
    let mut session = Ssl::new(context)?;
    match host.parse::<IpAddr>() {
        Ok(ip) if tls.checks_host_name => session.param_mut().set_ip(ip)?,
        Ok(_) => {}
        Err(_) => {
            session.set_hostname(host)?;
            tls.checks_host_name.then(|| session.param_mut().set_host(host)).transpose()?;
        }
    }
    session.connect(socket).map_err(|_| Failure::Tls)
}
