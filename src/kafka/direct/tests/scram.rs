//! SCRAM, against a published example.

use openssl::hash::MessageDigest;

use crate::kafka::direct::sasl;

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
    for (sound, damaged) in [("i=4096", "i=0"), ("i=4096", "i=2000000000"), ("r=rOpr", "r=x"), (",s=", ",s")] {
        let (is_accepted, sent) = log_in([&challenge.replace(sound, damaged), verifier]);
        assert!(!is_accepted && sent.len() == 1, "{damaged}");
    }
}
