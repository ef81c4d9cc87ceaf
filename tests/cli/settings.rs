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
        ("sasl.jaas.config=M required oauth.client.id=\"\\\\0hunter2\";".to_owned(), "holds a NUL character"),
        ("ssl.providers=default,/tmp/hunter2.so".to_owned(), "can only name default, legacy"),
        (
            sasl(
                "sasl.mechanism=OAUTHBEARER\nsasl.jaas.config=OAuthBearerLoginModule required oauth.token.endpoint.uri='http://127.0.0.1:1' oauth.client.credentials.grant.type=hunter2;",
            ),
            "can only be client_credentials",
        ),
        (sasl(""), "Set sasl.mechanism"),
        (sasl("sasl.mechanism=PLAIN"), "needs a user name and a password"),
        (sasl("sasl.mechanism=OAUTHBEARER"), "needs a source of tokens"),
        (sasl("sasl.jaas.config=M required password=\"hunter2;"), "Check its quotes"),
        (
            sasl(
                "sasl.mechanism=AWS_MSK_IAM\nsasl.jaas.config=software.amazon.msk.auth.iam.IAMLoginModule required awsMskRegionProvider=hunter2;",
            ),
            "has the option awsMskRegionProvider",
        ),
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
fn huge_settings_are_read_and_errors_quote_only_a_piece() {
    let mock = Mock::with(1, &[10], &[4]);
    let many: String = (0..100_000).map(|number| format!("k{number}=1\n")).collect();
    for content in [many, "x".repeat(300_000), format!("a={}", "\\\\\\\n".repeat(200_000))] {
        mock.laglens("describe g --topic t --command-config").arg(file(content).path()).run().exits(0);
    }
    let long = "x".repeat(300_000);
    for content in [
        format!("ssl.{long}=1"),
        format!("bootstrap.servers={long}/x"),
        format!("sasl.jaas.config=M required oauth.{long}=1;"),
    ] {
        let run = laglens("groups --command-config").arg(file(content).path()).run().exits(2).says("x…");
        assert!(run.stderr.len() < 400, "{run}");
    }
    let run = laglens("describe --replay")
        .arg(file(format!(r#"{{"format":"laglens-recording","version":1,"groups":"{long}"}}"#)).path())
        .run();
    assert!(run.exits(2).says("Delete that line").stderr.len() < 1100);
}

#[test]
fn a_suggested_command_reaches_the_same_cluster_from_any_shell() {
    let mock = Mock::with(1, &[10], &[4]);
    let profiles = file(format!("default = 'p'\n[profiles.p]\nbootstrap-server = '{}'", mock.bootstrap));
    let settings = file(format!("bootstrap.servers={}", mock.bootstrap));
    let describe = || laglens("describe g --topic t --stale-after 1ms");
    let mut from_its_folder = describe().arg("--command-config").arg(settings.path().file_name().unwrap());
    from_its_folder.0.current_dir(settings.path().parent().unwrap());
    for (source, words) in [
        (describe().env("LAGLENS_BOOTSTRAP_SERVER", &mock.bootstrap), ""),
        (describe().env("LAGLENS_CONFIG", profiles.path()).env("LAGLENS_PROFILE", "p"), "--profile p"),
        (describe().env("LAGLENS_CONFIG", profiles.path()), "--profile p"),
        (from_its_folder, ""),
    ] {
        let line = source.run().exits(0).says(words).suggestion().replace("diagnose", "describe --topic t");
        paste("sh", &line).env("LAGLENS_BOOTSTRAP_SERVER", dead_address()).run().exits(0).says("Total lag 6");
    }
    let recording = file("");
    laglens("describe mirror --demo --record").arg(recording.path()).run().exits(0);
    let replayed = laglens("diagnose mirror -X client.id=me --replay").arg(recording.path()).run();
    assert!(replayed.suggestion().contains("-b \"$BOOTSTRAP_SERVER\""), "{replayed}");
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
    mock.commit("g", "t", &[99]);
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
fn credentials_go_only_to_the_brokers_that_they_were_written_for() {
    let login = "sasl.mechanism = 'PLAIN'\nsasl.username = 'me'\nsasl.password = 'hunter2'";
    let profile = |name, port| {
        format!(
            "[profiles.{name}]\nbootstrap-server = 'SASL_SSL://127.0.0.1:{port}'\n[profiles.{name}.properties]\n{login}\n"
        )
    };
    let staging = file("bootstrap.servers=127.0.0.1:2");
    let filed = format!("[profiles.filed]\ncommand-config = '{}'", staging.path().display());
    let profiles = file(format!("default = 'prod'\n{}{}{filed}", profile("prod", 1), profile("staging", 2)));
    let with_file = format!("--command-config {}", staging.path().display());
    let (brokers, name, token) = ("LAGLENS_BOOTSTRAP_SERVER", "LAGLENS_PROFILE", "LAGLENS_TOKEN_COMMAND");
    let groups = |line: &str, variables: Settings| {
        let run = laglens(&format!("groups -v --timeout 200ms {line}")).env("LAGLENS_CONFIG", profiles.path());
        variables.iter().fold(run, |run, (name, value)| run.env(name, value)).run().never_says(SECRET)
    };
    for (line, variables, expected) in [
        ("", &[][..], "1 over SASL_SSL with PLAIN"),
        ("-b 127.0.0.1:1", &[], "1 over SASL_SSL with PLAIN"),
        ("-b 127.0.0.1:3", &[], "3 over PLAINTEXT"),
        ("-b 127.0.0.1:3,127.0.0.1:1", &[], "3,127.0.0.1:1 over PLAINTEXT"),
        ("-X bootstrap.servers=127.0.0.1:3", &[], "3 over PLAINTEXT"),
        ("", &[(brokers, "127.0.0.1:3")], "3 over PLAINTEXT"),
        ("-b 127.0.0.1:3", &[(name, "staging")], "3 over PLAINTEXT"),
        ("-b 127.0.0.1:3", &[(brokers, "127.0.0.1:1"), (token, "echo hunter2")], "3 over PLAINTEXT"),
        ("-b 127.0.0.1:3", &[(token, "echo hunter2")], "3 over PLAINTEXT"),
        ("--profile filed --command-config /dev/null", &[(brokers, "127.0.0.1:1")], "2 over PLAINTEXT"),
        ("-b 127.0.0.1:3 --profile prod", &[], "3 over SASL_SSL with PLAIN"),
        ("-b SASL_PLAINTEXT://127.0.0.1:1", &[], "1 over SASL_SSL with PLAIN"),
        ("-b PLAINTEXT://127.0.0.1:3 --profile prod", &[], "3 over SASL_SSL with PLAIN"),
        ("--profile staging", &[(brokers, "127.0.0.1:1")], "2 over SASL_SSL with PLAIN"),
        (&with_file, &[(brokers, "127.0.0.1:1")], "2 over PLAINTEXT"),
    ] {
        groups(line, variables).exits(3).says(&format!("settings: 127.0.0.1:{expected}\n"));
    }
    groups("-b SASL_PLAINTEXT://127.0.0.1:3", &[]).exits(2).says("Set sasl.mechanism");
    groups("", &[(name, "staging"), (brokers, "127.0.0.1:1")]).exits(2).says("name different brokers");
    groups("--bootstrap-server=", &[]).exits(2).says("Check that the shell variable is set");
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
fn nothing_that_a_token_command_started_is_left() {
    let ids = file("");
    let command = format!("sh -c 'echo $$ >>{}; exec sleep 170' | cat", ids.path().display());
    let started = || std::fs::read_to_string(&ids).unwrap().lines().map(str::to_owned).collect::<Vec<_>>();
    // A process that has ended may be a zombie until it is reaped.
    let is_gone = |id: &String| !paste("sh", &format!("ps -o stat= -p {id}")).run().stdout.starts_with(['R', 'S', 'T']);
    let serve = |timeout| {
        laglens(&format!("serve --interval 100ms --timeout {timeout} -b {} --token-command", dead_address()))
            .arg(&command)
    };

    let (running, _) = serving(serve("300ms"));
    eventually("three tries", || started().len() >= 3);
    eventually("the end of the first two", || started()[..2].iter().all(is_gone));
    running.signal("TERM").finish().exits(0);
    let so_far = started().len();
    let (running, _) = serving(serve("1h"));
    eventually("a try that does not time out", || started().len() > so_far);
    assert_eq!(running.signal("KILL").finish().code, None);
    eventually("the end of all", || started().iter().all(is_gone));

    let so_far = started().len();
    let _terminal = Terminal::run(serve("300ms").arg("--listen=127.0.0.1:0"), 80, 24);
    eventually("two tries on a terminal", || started().len() >= so_far + 2);
    eventually("the end of the first", || is_gone(&started()[so_far]));
}

#[test]
fn a_token_command_may_prompt_on_the_terminal() {
    let groups = laglens(&format!("groups --timeout 1h -b {} --token-command", dead_address()));
    let terminal = Terminal::run(groups.arg("printf PIN: >/dev/tty; read pin </dev/tty; exit $pin"), 200, 24);
    terminal.shows("PIN:");
    terminal.press("42\n");
    terminal.shows("exit status: 42");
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
