//! Settings and profiles, as far as they can be told without a secured broker.

use std::io::Write;

use serde_json::json;

use crate::common::*;
use crate::mock::{Mock, dead_address};

const SECRET: &str = "hunter2";

fn file(content: impl AsRef<[u8]>) -> tempfile::NamedTempFile {
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(content.as_ref()).unwrap();
    file
}

#[test]
fn settings_that_cannot_be_honoured_are_refused_without_their_values() {
    let sasl = |more: &str| format!("security.protocol=SASL_PLAINTEXT\n{more}");
    let mut cases = vec![
        ("sasl.pasword=hunter2".to_owned(), "line 1: sasl.pasword is not a setting. Did you mean sasl.password?"),
        (
            "\nsecuirty.protocol=SSL".to_owned(),
            "line 2: secuirty.protocol is not a setting. Did you mean security.protocol?",
        ),
        ("SASL_PASSWORD=hunter2".to_owned(), "Did you mean sasl.password?"),
        ("sasl.passwordhunter2".to_owned(), "this key is a security setting"),
        ("ssl.engine.factory.class=com.example.Hsm".to_owned(), "cannot honour"),
        ("security.protocol=hunter2".to_owned(), "not one of PLAINTEXT"),
        ("client.dns.lookup=hunter2".to_owned(), "client.dns.lookup has a value that librdkafka does not accept"),
        (
            "security.protocol=SSL\nssl.truststore.location=nowhere.jks".to_owned(),
            "cannot read the certificate store nowhere.jks",
        ),
        ("security.protocol=SSL\nssl.key.pem=hunter2".to_owned(), "not a JKS, PKCS12 or PEM store"),
        ("security.protocol=SSL\nssl.enabled.protocols=TLSv1.1".to_owned(), "neither TLSv1.2 nor TLSv1.3"),
        ("security.protocol=SSL\nssl.key.location=-----BEGIN KEY-----hunter2".to_owned(), "not its path"),
        ("sasl.jaas.config=M required ssl.keystore.location=hunter2;".to_owned(), "the option ssl.keystore.location"),
        (sasl(""), "Set sasl.mechanism"),
        (sasl("sasl.mechanism=PLAIN"), "needs a user name and a password"),
        (sasl("sasl.mechanism=OAUTHBEARER"), "needs a source of tokens"),
        (sasl("sasl.jaas.config=M required password=\"hunter2;"), "Check its quotes"),
        ("ab\0\0c".to_owned(), "is not text"),
        ("#".repeat(1 << 21), "larger than 1 MB"),
    ];
    if !cfg!(feature = "kerberos") {
        cases.push((sasl("sasl.mechanism=GSSAPI"), "--features kerberos"));
    }
    for (settings, words) in cases {
        let settings = file(settings);
        let run = laglens(&format!("groups -v -b {} --command-config", dead_address())).arg(settings.path()).run();
        run.exits(2).says(words).never_says(SECRET);
    }
    laglens("groups -b 127.0.0.1:1 -X hunter2").run().exits(2).says("-X KEY=VALUE").never_says(SECRET);
    laglens("groups -b admin:hunter2@127.0.0.1:1").run().exits(2).never_says(SECRET);
    laglens("groups -b 127.0.0.1:1 --command-config /dev/zero").run().exits(2).says("larger than 1 MB");
}

#[test]
fn no_setting_makes_a_look_commit_or_run_code() {
    let mock = Mock::with(1, &[10], &[4]);
    let settings = file(
        "group.id=g\nenable.auto.commit=true\nauto.commit.interval.ms=1\nplugin.library.paths=nothing.so\nisolation.level=x",
    );
    let run = || mock.laglens("describe g --topic t --window 300ms --command-config").arg(settings.path()).json(0);
    assert_eq!([run(), run()].map(|document| column(&document, "lag")), [json!([6]), json!([6])]);
}

#[test]
fn suggested_commands_keep_the_connection_and_drop_the_secrets() {
    let mock = Mock::with(1, &[10], &[4]);
    let run = mock.laglens("describe g --topic t -X client.id=me -X sasl.password=hunter2 -X acks=1").run().exits(0);
    run.says("-X client.id=me -X sasl.password=\"$SASL_PASSWORD\"\n").says("-X acks is of no use").never_says(SECRET);
}

#[test]
fn flags_win_over_the_environment_and_that_over_files() {
    let profiles = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/profiles-v1/config.toml");
    let groups =
        |line: &str| laglens(&format!("groups -v {line}")).env("LAGLENS_CONFIG", profiles).env("KAFKA_USER", "me");
    let uses =
        |run: Laglens, words: &str| drop(run.run().exits(3).says(&format!("settings: {words}\n")).never_says(SECRET));
    let prod = "127.0.0.1:2,127.0.0.1:3 over SASL_SSL with SCRAM-SHA-512";
    uses(groups(""), "127.0.0.1:1 over PLAINTEXT");
    uses(groups("").env("LAGLENS_PROFILE", "prod"), prod);
    uses(groups("--profile prod").env("LAGLENS_PROFILE", "cloud"), prod);
    uses(groups("--profile prod -X sasl.mechanisms=PLAIN"), &prod.replace("SCRAM-SHA-512", "PLAIN"));
    uses(groups("").env("LAGLENS_BOOTSTRAP_SERVER", "127.0.0.1:5"), "127.0.0.1:5 over PLAINTEXT");
    uses(groups("-b SSL://127.0.0.1:6").env("LAGLENS_BOOTSTRAP_SERVER", "127.0.0.1:5"), "127.0.0.1:6 over SSL");
    uses(
        groups("--no-profile -b 127.0.0.1:6 --timeout 1").env("LAGLENS_PROFILE", "prod"),
        "127.0.0.1:6 over PLAINTEXT",
    );
    groups("-b SSL://127.0.0.1:6 -X security.protocol=plaintext").run().exits(2).says("asks for TLS");
    groups("-b 127.0.0.1:6 --timeout 1 --command-config /dev/null").run().exits(3).never_says("profile local");
    groups("--profile cloud").run().exits(3).says("the token command failed (exit status: 7)");
    groups("--profile prod").env("KAFKA_USER", "").run().exits(2).says("KAFKA_USER is not set");
    groups("--profile pord").run().exits(2).says("use one of cloud, local, prod");
}

#[test]
fn profiles_are_found_in_the_usual_folder_and_their_errors_quote_no_value() {
    let home = tempfile::tempdir().unwrap();
    std::fs::create_dir_all(home.path().join(".config/laglens")).unwrap();
    for (profile, words) in [
        ("[profiles.p.properties]\nsasl.password = hunter2", "line 2: this is not TOML"),
        ("[profiles.p]\nbootstrap_servers = 'hunter2'", "Did you mean bootstrap-server?"),
        ("[profiles.p]\ntimeout = 'hunter2'", "it is not a duration"),
        ("[profile.p]", "Did you mean profiles?"),
    ] {
        std::fs::write(home.path().join(".config/laglens/config.toml"), profile).unwrap();
        laglens("groups --profile p -b 127.0.0.1:1")
            .env("HOME", home.path())
            .run()
            .exits(2)
            .says(words)
            .never_says(SECRET);
    }
}

#[test]
fn a_token_command_that_fails_or_hangs_is_named_and_not_quoted() {
    let with = |command: &str| {
        laglens(&format!("groups -v --timeout 1s -b {} --token-command", dead_address())).arg(command).run()
    };
    with("echo hunter2; echo hunter2 >&2; exit 1").exits(3).says("Run it by hand").never_says(SECRET);
    with("echo my hunter2").exits(3).says("gave no token").never_says(SECRET);
    with("exec sleep 100").exits(3).says("did not end in time");
}

#[test]
fn a_port_that_is_not_kafka_is_named() {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let (address, mut open) = (listener.local_addr().unwrap(), Vec::new());
    let _server = every(5, move || {
        if let Ok((mut socket, _)) = listener.accept() {
            let _ = socket.write_all(b"HTTP/1.1 400 Bad Request\r\n\r\n");
            open.push(socket);
        }
    });
    laglens(&format!("groups --timeout 1h -b {address}")).run().exits(3).says("answered, but is not a Kafka broker");
}
