//! The checks that keep credentials from a server that is not the broker.

use std::net::{TcpListener, TcpStream};

use openssl::asn1::Asn1Time;
use openssl::hash::MessageDigest;
use openssl::pkey::{PKey, Private};
use openssl::ssl::{SslAcceptor, SslMethod};
use openssl::x509::extension::SubjectAlternativeName;
use openssl::x509::{X509, X509Name};

use crate::config::client::{Tls, Trust};
use crate::kafka::direct::{sasl, tls};

/// The values are those of the example in RFC 7677.
#[test]
fn scram_proves_the_password_and_checks_the_server() {
    let (ours, both) = ("rOprNGfwEbeRWgbNEkqO", "rOprNGfwEbeRWgbNEkqO%hvYDpWUa2RaTCAfuxFIlj)hNlF$k0");
    let challenge = format!("r={both},s=W22ZaJ0SNY7soEsUEjb6gQ==,i=4096");
    let verifier = "v=6rriTRBi23WpRR/wtup+mMhUZUn/dB5nLTJRsjl95G4=";
    let log_in = |answers: [&str; 2]| {
        let mut sent = Vec::new();
        let outcome = sasl::scram(MessageDigest::sha256(), "user", "pencil", ours, |message| {
            sent.push(message);
            Ok(answers[sent.len() - 1].to_owned())
        });
        (outcome.is_ok(), sent)
    };
    let proof = format!("c=biws,r={both},p=dHzbZapWIk4jUhN+Ute9ytag9zjfMHgsqmmiz7AndVQ=");
    assert_eq!(log_in([&challenge, verifier]), (true, vec![format!("n,,n=user,r={ours}"), proof]));
    assert!(!log_in([&challenge, "v="]).0);
    for (sound, damaged) in [("i=4096", "i=1"), ("i=4096", "i=2000000000"), ("r=rOpr", "r=x"), (",s=", ",s")] {
        let (is_accepted, sent) = log_in([&challenge.replace(sound, damaged), verifier]);
        assert!(!is_accepted && sent.len() == 1, "{damaged}");
    }
}

/// It is for `broker.invalid` and 127.0.0.1.
fn self_signed() -> Result<(PKey<Private>, X509), openssl::error::ErrorStack> {
    let (key, mut name, mut certificate) = (PKey::ec_gen("prime256v1")?, X509Name::builder()?, X509::builder()?);
    name.append_entry_by_text("CN", "broker")?;
    let name = name.build();
    certificate.set_version(2)?;
    certificate.set_subject_name(&name)?;
    certificate.set_issuer_name(&name)?;
    certificate.set_pubkey(&key)?;
    certificate.set_not_before(&*Asn1Time::from_unix(0)?)?;
    certificate.set_not_after(&*Asn1Time::days_from_now(1)?)?;
    let hosts = SubjectAlternativeName::new()
        .dns("broker.invalid")
        .ip("127.0.0.1")
        .build(&certificate.x509v3_context(None, None))?;
    certificate.append_extension(hosts)?;
    certificate.sign(&key, MessageDigest::sha256())?;
    Ok((key, certificate.build()))
}

#[test]
fn a_certificate_must_be_trusted_and_for_the_advertised_host() {
    let ((key, own), (_, other)) = (self_signed().unwrap(), self_signed().unwrap());
    let trusted = || Trust::Certificates(vec![own.clone()]);
    let cases = [
        (trusted(), true, "broker.invalid:1", true),
        (trusted(), true, "127.0.0.1:1", true),
        (trusted(), true, "other.invalid:1", false),
        (trusted(), true, "[::1]:1", false),
        (trusted(), false, "other.invalid:1", true),
        (Trust::Certificates(vec![other]), false, "broker.invalid:1", false),
        (Trust::System, true, "broker.invalid:1", false),
        (Trust::Anyone, true, "other.invalid:1", true),
    ];
    let mut server = SslAcceptor::mozilla_modern_v5(SslMethod::tls()).unwrap();
    server.set_private_key(&key).and(server.set_certificate(&own)).unwrap();
    let (server, listener, count) = (server.build(), TcpListener::bind("127.0.0.1:0").unwrap(), cases.len());
    let listening = listener.local_addr().unwrap();
    std::thread::spawn(move || {
        listener.incoming().take(count).flatten().map(|it| server.accept(it)).collect::<Vec<_>>()
    });
    for (number, (trust, checks_host_name, advertised, is_accepted)) in cases.into_iter().enumerate() {
        let (ciphers, curves, signature_algorithms, revocations, identities) = Default::default();
        let settings = Tls { trust, checks_host_name, identities, ciphers, curves, signature_algorithms, revocations };
        let outcome = tls::connect(
            &tls::context(&settings).unwrap(),
            &settings,
            advertised,
            TcpStream::connect(listening).unwrap(),
        );
        assert_eq!(outcome.is_ok(), is_accepted, "case {number}");
    }
}
