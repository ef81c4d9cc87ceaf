//! The credentials that people have, on real listeners.

use std::sync::atomic::Ordering;

use openssl::pkcs12::Pkcs12;
use openssl::symm::Cipher;
use serde_json::json;

use crate::common::*;
use crate::stage::Listener::*;
use crate::stage::{Cluster, Kind, Listener, SECRET, secure, tokens};

const MODULES: &str = "org.apache.kafka.common.security";
const SASL_SSL: &str = "security.protocol=SASL_SSL\nssl.ca.location=root.pem\n";

#[track_caller]
fn measures(run: Laglens) {
    // With a pattern the groups are listed, so the direct client connects too.
    let run = run.arg("--group-regex=^safe$").arg("--json").arg("--verbose").run().exits(0);
    let run =
        run.never_says(SECRET).never_says("eyJ").says("direct client: connected").never_says("left to librdkafka");
    assert_eq!(column(&run.json(), "lag"), json!([6]));
    assert!(rows(&run.json())[0]["age_seconds"].is_number(), "{run}");
}

fn describe(listener: Listener, settings: impl AsRef<[u8]>) -> Laglens {
    secure().laglens("describe safe", listener, settings)
}

#[test]
fn every_kind_of_truststore() {
    let root = std::fs::read_to_string(secure().folder.join("root.pem")).unwrap();
    for trust in [
        format!("ssl.truststore.location=trust.jks\nssl.truststore.password={SECRET}"),
        "ssl.truststore.location=trust.jks".to_owned(),
        format!("ssl.truststore.location=trust.p12\nssl.truststore.type=PKCS12\nssl.truststore.password={SECRET}"),
        "ssl.truststore.location=root.pem\nssl.truststore.type=PEM\nssl.enabled.protocols=TLSv1.3".to_owned(),
        "ssl.truststore.location=issuer.pem\nssl.cipher.suites=TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384".to_owned(),
        format!("ssl.truststore.certificates={}", root.lines().collect::<Vec<_>>().join(" \\\n  ")),
        "ssl.ca.location=root.pem\nssl.providers=default,legacy".to_owned(),
        "ssl.truststore.location=broker.pem".to_owned(),
        "enable.ssl.certificate.verification=false".to_owned(),
    ] {
        measures(describe(Tls, format!("security.protocol=SSL\n{trust}")));
    }
    measures(describe(
        Misnamed,
        "security.protocol=ssl\nssl.ca.location=root.pem\nssl.endpoint.identification.algorithm=",
    ));
}

/// A folder that holds the root's certificate, and a file that is none.
fn folder_of_authorities() -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    std::fs::copy(secure().folder.join("root.pem"), folder.path().join("root.crt")).unwrap();
    std::fs::write(folder.path().join("README"), "text").unwrap();
    folder
}

#[test]
fn openssls_variables_name_the_authorities_unless_a_truststore_does() {
    let folder = folder_of_authorities();
    for (name, path) in [("SSL_CERT_FILE", folder.path().join("root.crt")), ("SSL_CERT_DIR", folder.path().to_owned())]
    {
        measures(describe(Tls, "security.protocol=SSL").env(name, &path));
        describe(Tls, "security.protocol=SSL\nssl.ca.location=stranger.pem")
            .env(name, path)
            .run()
            .exits(3)
            .says("unknown CA");
    }
}

#[test]
fn every_kind_of_keystore() {
    let folder = &secure().folder;
    let client = Pkcs12::from_der(&std::fs::read(folder.join("client.p12")).unwrap()).unwrap().parse2(SECRET).unwrap();
    let text = |pem: Vec<u8>| String::from_utf8(pem).unwrap();
    let key = client.pkey.unwrap();
    let sealed = text(key.private_key_to_pem_pkcs8_passphrase(Cipher::aes_256_cbc(), SECRET.as_bytes()).unwrap());
    let chain =
        text(client.cert.unwrap().to_pem().unwrap()) + &std::fs::read_to_string(folder.join("issuer.pem")).unwrap();
    std::fs::write(folder.join("client.pem"), format!("{sealed}{chain}")).unwrap();
    std::fs::write(folder.join("client.key"), key.ec_key().unwrap().private_key_to_pem().unwrap()).unwrap();
    let des = format!(
        "openssl pkcs8 -topk8 -v1 PBE-MD5-DES -provider legacy -provider default -in client.key -out des.key -passout pass:{SECRET}"
    );
    paste("sh", &format!("cd {} && {des}", folder.display())).run().exits(0);
    let two_keys = ["ab.jks", "ba.jks", "ab.pkcs12", "ba.pkcs12"]
        .map(|store| format!("ssl.keystore.location={store}\nssl.keystore.password={SECRET}"));
    let inline = |pem: &str| pem.lines().collect::<Vec<_>>().join("\\\n");
    for identity in [
        format!("ssl.keystore.location=client.jks\nssl.keystore.password={SECRET}\nssl.key.password={SECRET}-key"),
        format!("ssl.keystore.location=client.p12\nssl.keystore.password={SECRET}"),
        format!("ssl.keystore.location=legacy.p12\nssl.keystore.password={SECRET}"),
        format!("ssl.keystore.type=PEM\nssl.keystore.location=client.pem\nssl.key.password={SECRET}"),
        format!(
            "ssl.keystore.key={}\nssl.keystore.certificate.chain={}\nssl.key.password={SECRET}",
            inline(&sealed),
            inline(&chain)
        ),
        "ssl.key.location=client.key\nssl.certificate.location=client.pem".to_owned(),
        format!("ssl.key.location=des.key\nssl.certificate.location=client.pem\nssl.key.password={SECRET}"),
    ]
    .into_iter()
    .chain(two_keys)
    {
        measures(describe(Mutual, format!("security.protocol=SSL\nssl.ca.location=root.pem\n{identity}")));
    }
}

#[test]
fn a_key_entry_in_a_truststore_vouches_for_its_own_certificate_alone() {
    let trusting = |store: &str| {
        describe(
            Tls,
            format!("security.protocol=SSL\nssl.truststore.location={store}\nssl.truststore.password={SECRET}"),
        )
    };
    measures(trusting("broker.p12"));
    for store in ["client.jks", "client.p12"] {
        trusting(store).run().exits(3).says("unknown CA");
    }
}

#[test]
fn a_broker_that_only_requests_a_certificate_gets_the_one_that_it_trusts() {
    let stores = secure().folder.display();
    let kafka = Cluster::start(Kind::chosen(), |port| {
        let listeners = format!("PLAINTEXT://127.0.0.1:{port},TLS://127.0.0.1:{}", port + 1);
        format!(
            "listeners={listeners},CONTROLLER://127.0.0.1:{}
advertised.listeners={listeners}
listener.security.protocol.map=PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,TLS:SSL
ssl.keystore.location={stores}/broker.p12
ssl.keystore.password={SECRET}
ssl.truststore.location={stores}/trust.jks
ssl.client.auth=requested
authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer
allow.everyone.if.no.acl.found=true
",
            port + 9
        )
    });
    kafka.stage("safe", &[10], &[4]);
    kafka.tool("AclCommand --add --allow-principal User:CN=client --operation Describe --group safe");
    let with = |store: &str| {
        let trust = format!("-X security.protocol=SSL -X ssl.ca.location={stores}/root.pem");
        let key = format!("-X ssl.keystore.location={stores}/{store} -X ssl.keystore.password={SECRET}");
        laglens(&format!("describe safe -b 127.0.0.1:{} {trust} {key}", kafka.port + 1))
    };
    eventually("the ACL", || with("stranger.p12").run().code == Some(3));
    with("stranger.p12").run().says("no key in the settings is from an authority that it trusts");
    ["ab.jks", "ba.jks", "ab.pkcs12", "ba.pkcs12"].into_iter().for_each(|store| measures(with(store)));
}

#[test]
fn oidc_is_asked_as_java_asks_it() {
    let endpoint = tokens::endpoint(600, Some(&secure().folder.join("broker.p12")));
    let settings = |url: &str| {
        format!(
            "{SASL_SSL}sasl.mechanism=OAUTHBEARER\nsasl.oauthbearer.token.endpoint.url={url}\nsasl.oauthbearer.client.credentials.client.id=app\n\
             sasl.jaas.config={MODULES}.oauthbearer.OAuthBearerLoginModule required clientId='outranked' clientSecret='{SECRET}' \
             scope='a.read+b%3Aread' ssl.truststore.location='broker.pem' ssl.truststore.type='PEM';"
        )
    };
    let proxy = secure().address(Astray).replace("127.0.0.1", "127.0.0.3");
    let through_proxy =
        |url: &str| describe(Secure, settings(url)).env("HTTPS_PROXY", format!("http://me:{SECRET}@{proxy}"));
    measures(through_proxy(&endpoint.url));
    assert_eq!(*endpoint.granted.lock().unwrap(), ["grant_type=client_credentials&scope=a.read+b%3Aread"]);
    let failed = through_proxy("https://tokens.invalid/token").arg("--timeout=3s").run().exits(3);
    failed.says(&format!("through the proxy {proxy}")).never_says(SECRET);
}

#[test]
fn a_store_that_cannot_be_opened_names_the_setting() {
    let jks = std::fs::read(secure().folder.join("client.jks")).unwrap();
    std::fs::write(secure().folder.join("cut.jks"), &jks[..jks.len() / 2]).unwrap();
    for (settings, words) in [
        (
            format!("ssl.truststore.location=trust.jks\nssl.truststore.password={SECRET}x"),
            "Check ssl.truststore.password",
        ),
        ("ssl.truststore.location=trust.p12".to_owned(), "Check ssl.truststore.password"),
        (format!("ssl.keystore.location=client.p12\nssl.keystore.password={SECRET}x"), "Check ssl.keystore.password"),
        (format!("ssl.keystore.location=client.jks\nssl.keystore.password={SECRET}"), "Check ssl.key.password"),
        ("ssl.keystore.location=cut.jks".to_owned(), "is damaged"),
    ] {
        describe(Tls, format!("security.protocol=SSL\n{settings}")).run().exits(2).says(words).never_says(SECRET);
    }
}

#[test]
fn plain_and_scram_in_both_spellings() {
    for (mechanism, module) in
        [("PLAIN", "plain.Plain"), ("SCRAM-SHA-256", "scram.Scram"), ("SCRAM-SHA-512", "scram.Scram")]
    {
        let jaas = format!("{MODULES}.{module}LoginModule required username=\"admin\" password=\"{SECRET}\";");
        measures(describe(Secure, format!("{SASL_SSL}sasl.mechanism={mechanism}\nsasl.jaas.config={jaas}")));
        measures(describe(
            Secure,
            format!("{SASL_SSL}sasl.mechanisms={mechanism}\nsasl.username=admin\nsasl.password={SECRET}"),
        ));
    }
}

#[test]
fn a_jaas_string_is_read_as_the_broker_reads_its_own() {
    let jaas = format!(r#"{MODULES}.plain.PlainLoginModule required username=octal password="{SECRET}\\042\\f.";"#);
    measures(describe(Secure, format!("{SASL_SSL}sasl.mechanism=PLAIN\nsasl.jaas.config={jaas}")));
}

#[test]
fn the_file_that_kafkas_tool_takes_works_unchanged() {
    let secure = secure();
    let file = secure.folder.join("client.properties");
    let settings = format!(
        "# Production\r\nsecurity.protocol : SASL_SSL  \r\nsasl.mechanism PLAIN\r\n\
         sasl.jaas.config={MODULES}.plain.PlainLoginModule required \\\r\n    username=\"raw\" \\\r\n    password=\"{SECRET}ä密\";\r\n\
         ssl.truststore.location={}/trust.jks\r\nssl.truststore.password=${{file:{0}/secrets:store}}\r\n\
         config.providers=file\r\nconfig.providers.file.class=org.apache.kafka.common.config.provider.FileConfigProvider\r\n\
         key.deserializer=org.apache.kafka.common.serialization.StringDeserializer\r\nschema.registry.url=http://127.0.0.1:1\r\n\
         group.id=safe\r\nenable.auto.commit=true\r\nsession.timeout.ms=45000\r\nclient.dns.lookup=use_all_dns_ips\r\n",
        secure.folder.display()
    );
    std::fs::write(secure.folder.join("secrets"), format!("store={SECRET}")).unwrap();
    std::fs::write(&file, settings).unwrap();
    let line = format!(
        "--bootstrap-server {} --command-config {} --describe --group safe",
        secure.address(Secure),
        file.display()
    );
    secure.cluster.tool(&format!("consumer.group.ConsumerGroupCommand {line}")).says("LOG-END-OFFSET");
    measures(laglens(&line));
}

#[test]
fn a_non_ascii_password_survives_every_encoding() {
    let settings = format!(
        "security.protocol=SASL_PLAINTEXT\nsasl.mechanism=PLAIN\nsasl.username=escaped\nsasl.password={SECRET}ä密\n"
    );
    measures(describe(Sasl, &settings));
    measures(describe(Sasl, settings.replace("ä密", "\\u00e4\\u5bc6")));
    let powershell = format!("\u{feff}{}", settings.replace('\n', "\r\n"));
    measures(describe(Sasl, powershell.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>()));
}

#[test]
fn a_profile_takes_its_secret_from_the_environment() {
    let secure = secure();
    let file = secure.folder.join("profiles.toml");
    let profile = format!(
        "default = 'p'\n[profiles.p]\nbootstrap-server = 'SASL_SSL://{}'\n[profiles.p.properties]\n\
         ssl.ca.location = 'root.pem'\nsasl.mechanism = 'PLAIN'\nsasl.username = 'admin'\nsasl.password = {{ env = 'PW' }}",
        secure.address(Secure)
    );
    std::fs::write(&file, profile).unwrap();
    measures(laglens("describe safe").env("LAGLENS_CONFIG", file).env("PW", SECRET));
}

#[test]
fn oidc_in_both_spellings_and_over_https() {
    let endpoint = tokens::endpoint(600, Some(&secure().folder.join("broker.p12")));
    let common =
        format!("{SASL_SSL}sasl.mechanism=OAUTHBEARER\nsasl.oauthbearer.token.endpoint.url={}\n", endpoint.url);
    let java = format!(
        "sasl.login.callback.handler.class={MODULES}.oauthbearer.OAuthBearerLoginCallbackHandler\n\
         sasl.jaas.config={MODULES}.oauthbearer.OAuthBearerLoginModule required clientId='app' clientSecret='{SECRET}' \
         scope='lag read' extension_logicalCluster='lkc' ssl.truststore.location='trust.jks';"
    );
    let own = format!(
        "sasl.oauthbearer.method=oidc\nsasl.oauthbearer.client.id=app\nsasl.oauthbearer.client.secret={SECRET}"
    );
    measures(describe(Secure, format!("{common}{java}")));
    measures(describe(Secure, format!("{common}https.ca.location=root.pem\n{own}")));
    let strimzi = format!(
        "sasl.mechanism=OAUTHBEARER\nsasl.login.callback.handler.class=io.strimzi.kafka.oauth.client.JaasClientOauthLoginCallbackHandler\n\
         sasl.jaas.config={MODULES}.oauthbearer.OAuthBearerLoginModule required oauth.client.id='app' oauth.client.secret='{SECRET}' \
         oauth.token.endpoint.uri='{}' oauth.ssl.truststore.location='root.pem' oauth.ssl.truststore.type='PEM' \
         oauth.audience='kafka' oauth.username.claim='name' oauth.connect.timeout.seconds='10' \
         oauth.ssl.endpoint.identification.algorithm='' oauth.client.credentials.grant.type='client_credentials';",
        endpoint.url
    );
    measures(describe(Secure, format!("{SASL_SSL}{strimzi}")));
    let forms = ["&scope=lag read", "", "&audience=kafka"].map(|more| format!("grant_type=client_credentials{more}"));
    assert_eq!(*endpoint.granted.lock().unwrap(), forms);
    let folder = folder_of_authorities();
    measures(describe(Secure, format!("{common}https.ca.location={}\n{own}", folder.path().display())));
    for (settings, words) in [
        (own.clone(), "set https.ca.location"),
        (format!("https.ca.location=root.pem\n{own}x"), "HTTP 401, invalid_client"),
    ] {
        describe(Secure, format!("{common}{settings}")).arg("-v").run().exits(3).says(words).never_says(SECRET);
    }
}

#[test]
fn strimzis_access_token_is_used_as_it_is() {
    let token = tokens::token(600);
    std::fs::write(secure().folder.join("token"), &token).unwrap();
    for option in [format!("oauth.access.token='{token}'"), "oauth.access.token.location=token".to_owned()] {
        let jaas = format!("{MODULES}.oauthbearer.OAuthBearerLoginModule required {option};");
        measures(describe(Secure, format!("{SASL_SSL}sasl.mechanism=OAUTHBEARER\nsasl.jaas.config={jaas}")));
    }
}

#[test]
fn an_outage_of_the_token_endpoint_is_retried_and_not_blamed_on_the_secret() {
    let endpoint = tokens::endpoint(600, None);
    let settings = format!(
        "{SASL_SSL}sasl.mechanism=OAUTHBEARER\nsasl.oauthbearer.token.endpoint.url={}\n\
         sasl.oauthbearer.client.id=app\nsasl.oauthbearer.client.secret={SECRET}",
        endpoint.url
    );
    endpoint.outages.store(2, Ordering::Relaxed);
    measures(describe(Secure, &settings));
    endpoint.outages.store(1000, Ordering::Relaxed);
    let run = describe(Secure, &settings).arg("--timeout=3s").arg("--json").run().exits(3);
    assert_eq!(run.says("is not available (HTTP 503)").never_says("secret").json()["errors"][0]["kind"], "connection");
}

#[test]
fn tokens_are_renewed_during_a_long_run() {
    let endpoint = tokens::endpoint(4, None);
    let settings = format!(
        "{SASL_SSL}sasl.mechanism=OAUTHBEARER\nsasl.oauthbearer.token.endpoint.url={}\n\
         sasl.oauthbearer.client.credentials.client.id=app\nsasl.oauthbearer.client.credentials.client.secret={SECRET}",
        endpoint.url
    );
    let run = describe(Secure, settings).arg("--window=10s").arg("--group-regex=^safe$").arg("--json").arg("-v").run();
    let run = run.exits(0).never_says("left to librdkafka");
    assert_has(&run.json(), json!({"complete": true, "notes": []}));
    assert!(run.stderr.matches("direct client: connected").count() >= 3, "a session ends with its token: {run}");
    assert!(endpoint.granted.lock().unwrap().len() >= 3);
}

#[test]
fn a_password_is_given_again_when_the_session_expires() {
    let settings = format!("{SASL_SSL}sasl.mechanism=SCRAM-SHA-256\nsasl.username=admin\nsasl.password={SECRET}");
    let run =
        secure().laglens("groups --group-regex ^safe$ --window 10s --interval 500ms --json -v", Secure, settings).run();
    let run = run.exits(0).never_says("left to librdkafka");
    assert_has(&run.json(), json!({"complete": true, "notes": []}));
    assert!(run.stderr.matches("direct client: connected").count() >= 2, "{run}");
}

#[test]
fn a_command_supplies_the_token() {
    let with = |command: &str| describe(Secure, "ssl.ca.location=root.pem").arg("--token-command").arg(command);
    let command = format!("echo {} # {SECRET}", tokens::token(600));
    measures(with(&command));
    with(&command).arg("--stale-after=1ms").run().says("--token-command \"$TOKEN_COMMAND\"").never_says(SECRET);
    with(&format!("echo {SECRET}")).arg("-v").run().exits(3).says("rejected the token").never_says(SECRET);
    let from_environment = describe(Secure, "ssl.ca.location=root.pem").env("LAGLENS_TOKEN_COMMAND", &command);
    from_environment
        .arg("--stale-after=1ms")
        .run()
        .says("--token-command \"$LAGLENS_TOKEN_COMMAND\"")
        .never_says(SECRET);
    let oauth =
        format!("sasl.mechanism=OAUTHBEARER\nsasl.jaas.config={MODULES}.oauthbearer.OAuthBearerLoginModule required");
    for login in [
        "sasl.mechanism=OAUTHBEARER\nsasl.jaas.config=com.example.LoginModule required;".to_owned(),
        format!("{oauth} oauth.refresh.token='{SECRET}';"),
        format!("{oauth} ssl.keystore.location='client.p12';"),
        format!("{oauth};\nsasl.login.class=com.example.Login"),
        format!(
            "{oauth};\nsasl.oauthbearer.jwt.retriever.class=com.example.Retriever\nsasl.oauthbearer.assertion.file=x"
        ),
    ] {
        let settings = format!("{SASL_SSL}{login}");
        describe(Secure, &settings).run().exits(2).says("use --token-command").never_says(SECRET);
        measures(describe(Secure, &settings).arg("--token-command").arg(&command));
    }
}

#[test]
fn each_failure_is_named_with_what_to_change() {
    let login = |protocol: &str, mechanism: &str, password: &str| {
        format!(
            "security.protocol={protocol}\nssl.ca.location=root.pem\nsasl.mechanism={mechanism}\nsasl.username=admin\nsasl.password={password}"
        )
    };
    let tls = |more: &str| format!("security.protocol=SSL\nssl.ca.location=root.pem\n{more}");
    let wrong = format!("{SECRET}x");
    let stranger = format!("ssl.keystore.location=stranger.p12\nssl.keystore.password={SECRET}");
    let astray = format!(
        "bootstrap worked, but no broker can be reached at the address that it advertises: broker 1 at 127.0.0.1:{}",
        secure().cluster.port + 8
    );
    let cases = [
        (Sasl, login("SASL_PLAINTEXT", "PLAIN", &wrong), "authentication", "rejected the user name or password"),
        (Secure, login("SASL_SSL", "SCRAM-SHA-512", &wrong), "authentication", "rejected the user name or password"),
        (
            Sasl,
            login("SASL_PLAINTEXT", "SCRAM-SHA-256", SECRET),
            "authentication",
            "Set sasl.mechanism to one of: PLAIN",
        ),
        (Sasl, String::new(), "authentication", "requires SASL does. Set security.protocol=SASL_PLAINTEXT"),
        (Secure, tls(""), "authentication", "requires SASL does. Set security.protocol=SASL_SSL"),
        (Plain, login("SASL_PLAINTEXT", "PLAIN", SECRET), "authentication", "does not use SASL"),
        (Tls, String::new(), "tls", "expects TLS, and was spoken to in plaintext. Set security.protocol=SSL"),
        (Plain, tls(""), "tls", "does not speak TLS"),
        (Tls, "security.protocol=SSL".to_owned(), "tls", "signed by an unknown CA"),
        (Tls, tls("ssl.ca.location=misnamed.pem"), "tls", "signed by an unknown CA"),
        (Misnamed, tls("ssl.ca.location=misnamed.pem"), "tls", "is for another host name"),
        (Expired, tls("ssl.ca.location=expired.pem"), "tls", "has expired"),
        (Misnamed, tls(""), "tls", "is for another host name"),
        (Misnamed, tls("ssl.ca.location=issuer.pem"), "tls", "is for another host name"),
        (Misnamed, tls("ssl.enabled.protocols=TLSv1.3"), "tls", "Check ssl.enabled.protocols"),
        (Expired, tls(""), "tls", "has expired"),
        (Expired, tls("ssl.ca.location=issuer.pem"), "tls", "has expired"),
        (Mutual, tls(""), "tls", "requires a client certificate"),
        (Mutual, tls(&stranger), "tls", "rejected the client certificate"),
        (Astray, String::new(), "connection", &astray),
    ];
    for (listener, settings, kind, words) in cases {
        // A run that waited for this deadline would be taken for a hang.
        let run =
            describe(listener, settings).arg("--timeout=1h").arg("--json").arg("-v").run().exits(3).never_says(SECRET);
        let error = &run.json()["errors"][0];
        assert!(
            error["kind"] == kind && error["message"].as_str().unwrap().contains(words),
            "{listener:?}, {words}:\n{run}"
        );
    }
}
