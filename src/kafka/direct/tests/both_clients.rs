//! librdkafka and the direct client, each alone, come to the same end with TLS and SASL.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use openssl::asn1::Asn1Time;
use openssl::error::ErrorStack;
use openssl::hash::MessageDigest;
use openssl::pkey::{PKey, Private};
use openssl::ssl::{SslAcceptor, SslMethod, SslVerifyMode, SslVersion};
use openssl::x509::extension::{BasicConstraints, SubjectAlternativeName};
use openssl::x509::{X509, X509Name};

use super::broker::list;
use super::guarded_broker::{Guarded, PASSWORD};
use crate::config::{self, Property, Scope, Settings, Sources};
use crate::interrupt::Interrupt;
use crate::kafka::Collector;
use crate::kafka::api::Delivery;
use crate::kafka::direct::Direct;
use crate::trace::Trace;

#[derive(Debug, Clone, Copy, PartialEq)]
enum Outcome {
    LoggedIn,
    LoginFailed,
    /// No credential left the client.
    KeptSilent,
}

type Identity = (PKey<Private>, X509);

/// For `broker.invalid` and 127.0.0.1, and valid until that many seconds after 1970.
fn identity(name: &str, issuer: Option<&Identity>, until: i32) -> Result<Identity, ErrorStack> {
    let (key, mut subject, mut certificate) = (PKey::ec_gen("prime256v1")?, X509Name::builder()?, X509::builder()?);
    subject.append_entry_by_text("CN", name)?;
    let subject = subject.build();
    certificate.set_version(2)?;
    certificate.set_subject_name(&subject)?;
    certificate.set_issuer_name(issuer.map_or(&subject, |(_, it)| it.subject_name()))?;
    certificate.set_pubkey(&key)?;
    certificate.set_not_before(&*Asn1Time::from_unix(0)?)?;
    certificate.set_not_after(&*Asn1Time::from_unix(until.into())?)?;
    let context = certificate.x509v3_context(None, None);
    let hosts = SubjectAlternativeName::new().dns("broker.invalid").ip("127.0.0.1").build(&context)?;
    certificate.append_extension(if issuer.is_some() { hosts } else { BasicConstraints::new().ca().build()? })?;
    certificate.sign(issuer.map_or(&key, |(key, _)| key), MessageDigest::sha256())?;
    Ok((key, certificate.build()))
}

/// Without an identity it offers only the suites that need no certificate.
fn server(own: Option<&Identity>, of_clients: Option<&X509>) -> Result<Guarded, ErrorStack> {
    let mut tls = SslAcceptor::mozilla_intermediate_v5(SslMethod::tls())?;
    if let Some((key, certificate)) = own {
        tls.set_private_key(key).and(tls.set_certificate(certificate))?;
    } else {
        tls.set_cipher_list("aNULL:@SECLEVEL=0").and(tls.set_max_proto_version(Some(SslVersion::TLS1_2)))?;
    }
    if let Some(authority) = of_clients {
        tls.cert_store_mut().add_cert(authority.clone())?;
        tls.set_verify(SslVerifyMode::PEER | SslVerifyMode::FAIL_IF_NO_PEER_CERT);
    }
    Ok(Guarded { tls: tls.build(), advertised_host: "broker.invalid", iterations: 4096, busy_logins: 0 })
}

fn settings(broker: &Guarded, address: &str, lines: &[&str]) -> Settings {
    let password = format!("sasl.password={PASSWORD}");
    let usual = ["security.protocol=SASL_SSL", "sasl.mechanism=PLAIN", "sasl.username=me", &password];
    let advertised = format!("{}:9092", broker.advertised_host);
    let sources = Sources {
        ignores_environment: false,
        connect_to: vec![format!("{advertised}={address}")],
        bootstrap: Some(advertised),
        profile: None,
        profile_file: None,
        no_profile: true,
        no_direct: false,
        command_config: None,
        properties: usual.iter().chain(lines).map(|line| Property::from_flag(line).unwrap()).collect(),
        token_command: None,
        timeout: Some(Duration::from_secs(20)),
        trace: Trace::default(),
    };
    config::resolve(sources).unwrap().0
}

fn librdkafka_logs_in(settings: Settings) -> bool {
    let mut collector = Collector::new(Settings { allows_direct: false, ..settings }, Interrupt::default()).unwrap();
    collector.look(&Scope::default()).problems.is_empty()
}

fn direct_client_logs_in(settings: Settings) -> bool {
    let mut client = Direct::new(&settings, None, Arc::default(), Arc::new(settings.bootstrap[0].clone())).unwrap();
    matches!(list(&mut client), Delivery::Response(Ok(_)))
}

#[test]
fn tls_and_sasl_end_alike() -> Result<(), ErrorStack> {
    use Outcome::*;
    let (root, stranger) = (identity("root", None, i32::MAX)?, identity("stranger", None, i32::MAX)?);
    let (own, expired) = (identity("broker", Some(&root), i32::MAX)?, identity("old", Some(&root), 1)?);
    let pem = |key: &str, bytes: Vec<u8>| format!("{key}={}", String::from_utf8(bytes).unwrap());
    let [trust, other_trust, pin] = [&root, &stranger, &own].map(|it| pem("ssl.ca.pem", it.1.to_pem().unwrap()));
    // `openssl x509 -trustout` appends a list of uses with this tag, which here holds serverAuth.
    let marked = |tag: u8| {
        let der = [root.1.to_der().unwrap(), vec![0x30, 12, tag, 10, 6, 8, 0x2b, 6, 1, 5, 5, 7, 3, 1]].concat();
        let label = "TRUSTED CERTIFICATE-----";
        format!("{other_trust}\n-----BEGIN {label}\n{}\n-----END {label}\n", BASE64_STANDARD.encode(der))
    };
    let (for_servers, not_for_servers) = (marked(0x30), marked(0xa0));
    let (key, certificate) =
        (pem("ssl.key.pem", own.0.private_key_to_pem_pkcs8()?), pem("ssl.certificate.pem", own.1.to_pem()?));
    let (usual, mutual) = (server(Some(&own), None)?, server(Some(&own), Some(&root.1))?);
    let named = |advertised_host| Guarded { advertised_host, ..usual.clone() };
    let (scram, any_suite) = ("sasl.mechanism=SCRAM-SHA-256", "ssl.cipher.suites=ALL:@SECLEVEL=0");
    let (unnamed, unverified) = ("ssl.endpoint.identification.algorithm=", "enable.ssl.certificate.verification=false");
    let cases: &[(&str, Guarded, &[&str], Outcome)] = &[
        ("a trusted authority", usual.clone(), &[&trust], LoggedIn),
        ("a pinned certificate", usual.clone(), &[&pin], LoggedIn),
        ("another authority", usual.clone(), &[&other_trust, unnamed], KeptSilent),
        ("the system's authorities", usual.clone(), &[], KeptSilent),
        ("no verification", named("other.invalid"), &[unverified], LoggedIn),
        ("an authority for servers", usual.clone(), &[&for_servers], LoggedIn),
        ("an authority not for servers", usual.clone(), &[&not_for_servers], KeptSilent),
        ("an expired certificate", server(Some(&expired), None)?, &[&trust], KeptSilent),
        ("a trailing dot", named("broker.invalid."), &[&trust], LoggedIn),
        ("an IP address", named("127.0.0.1"), &[&trust], LoggedIn),
        ("another IP address", named("127.0.0.9"), &[&trust], KeptSilent),
        ("another name", named("other.invalid"), &[&trust], KeptSilent),
        ("another name, unchecked", named("other.invalid"), &[&trust, unnamed], LoggedIn),
        ("any suite", usual.clone(), &[&trust, any_suite], LoggedIn),
        ("any suite, and no certificate", server(None, None)?, &[&trust, any_suite], KeptSilent),
        ("a client certificate", mutual.clone(), &[&trust, &key, &certificate], LoggedIn),
        ("no client certificate", mutual, &[&trust], KeptSilent),
        ("a wrong password", usual.clone(), &[&trust, "sasl.password=pen"], LoginFailed),
        ("too many connects", Guarded { busy_logins: 2, ..usual.clone() }, &[&trust], LoggedIn),
        ("SCRAM", usual.clone(), &[&trust, scram], LoggedIn),
        ("20,000 iterations", Guarded { iterations: 20_000, ..usual.clone() }, &[&trust, scram], LoggedIn),
        ("2,000,000 iterations", Guarded { iterations: 2_000_000, ..usual.clone() }, &[&trust, scram], LoginFailed),
        ("a server with another password", usual.clone(), &[&trust, scram, "sasl.password=pen"], LoginFailed),
    ];
    for (case, broker, lines, expected) in cases {
        let outcomes = [librdkafka_logs_in, direct_client_logs_in].map(|logs_in| {
            let (address, logins) = broker.clone().start();
            match (logs_in(settings(broker, &address, lines)), logins.load(Ordering::Relaxed)) {
                (true, _) => LoggedIn,
                (false, 0) => KeptSilent,
                (false, _) => LoginFailed,
            }
        });
        assert_eq!(outcomes, [*expected; 2], "{case}");
    }
    Ok(())
}
