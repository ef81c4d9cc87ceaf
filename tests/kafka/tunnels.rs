//! `--connect-to` and MSK's IAM login, through forwarders on loopback.

use std::os::unix::fs::PermissionsExt;

use base64::Engine;
use serde_json::json;

use crate::common::*;
use crate::stage::{Cluster, Kind, SECRET, forward, secure};

#[test]
fn two_brokers_behind_one_address_are_an_error() {
    let kafka = crate::sick::three();
    let addresses: Vec<_> = kafka.bootstrap.split(',').collect();
    for flag in ["", "--no-direct"] {
        let run = kafka
            .laglens(&format!("replicas triple --json {flag} --connect-to {}={}", addresses[2], addresses[1]))
            .run();
        assert_eq!(run.exits(3).says("--connect-to leads to").json()["replicas"], json!([]));
    }
    // Only the broker's own answer shows that this address is another's.
    let (end, _) = forward(kafka.port + 1);
    let document = kafka.laglens(&format!("replicas triple --connect-to {}={end}", addresses[2])).json(3);
    let of_third = document["replicas"].as_array().unwrap().iter().filter(|row| row["follower"] == 3);
    assert_eq!(of_third.map(|row| row["lag"].is_null()).collect::<Vec<_>>(), [true; 2], "{document:#}");
    assert!(document["errors"].to_string().contains("--connect-to"), "{document:#}");
}

#[test]
fn three_brokers_are_reached_through_tunnels_with_tls_checked_on_their_own_names() {
    let stores = secure().folder.display();
    let kafka = Cluster::start(Kind { brokers: 3, is_proxied: true, ..Kind::chosen() }, |_| {
        format!(
            "listener.security.protocol.map=PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,PROXIED:SSL\nssl.keystore.location={stores}/broker.p12\nssl.keystore.password={SECRET}\n"
        )
    });
    kafka.place("far", &[&[1, 2], &[2, 3], &[3, 1]]);
    kafka.fill("far", &[10, 20, 30]);
    kafka.commit("far", "far", &[1, 2, 3]);
    let advertised = [6, 7, 8].map(|step| format!("127.0.0.1:{}", kafka.port + step));
    let ends = [3, 4, 5].map(|step| forward(kafka.port + step).0);
    let pairs: Vec<_> = advertised.iter().zip(&ends).map(|(from, to)| format!("{from}={to}")).collect();
    let run = |line: &str, pairs: &[String]| {
        let tunnels: String = pairs.iter().map(|pair| format!(" --connect-to {pair}")).collect();
        laglens(&format!("{line} -X security.protocol=SSL -X ssl.ca.location={stores}/root.pem{tunnels}"))
    };
    let start = format!("-b {}", advertised[0]);

    let whole = run(&format!("describe --all-groups --age --json -v {start}"), &pairs).run().exits(0);
    let whole = whole.says("direct client: connected to broker 3").never_says("left to librdkafka").json();
    assert_eq!(column(&whole, "lag"), json!([9, 18, 27]));
    assert!(rows(&whole).iter().all(|row| row["age_seconds"].is_number()), "{whole:#}");
    run(&format!("replicas far {start}"), &pairs).run().exits(0);
    let reset = run(&format!("reset-offsets far --all-topics --to-latest --execute {start}"), &pairs).run().exits(0);
    paste("sh", &reset.suggestion()).run().exits(0).says("3 of 3");

    run(&format!("describe far -b {}", ends[0]), &pairs).run().exits(3).says("is for another host name");
    let astray = run(&format!("describe far -b 127.0.0.1:{}", kafka.port + 3), &[]).run().exits(3);
    advertised.iter().fold(astray, |run, address| run.says(&format!("--connect-to {address}=localhost:1900")));
    let broken = [format!("{}=127.0.0.1:{}", advertised[0], kafka.port + 7)];
    run(&format!("describe far {start}"), &broken).run().exits(3).says("(through 127.0.0.1:").says("the tunnel");

    let profiles = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&profiles, format!("[profiles.far]\nconnect-to = {pairs:?}")).unwrap();
    let with_profile = run(&format!("describe far --profile far {start}"), &[]).env("LAGLENS_CONFIG", profiles.path());
    assert_eq!(column(&with_profile.json(0), "lag"), json!([9, 18, 27]));
}

#[test]
fn the_option_in_the_error_for_one_broker_works_as_it_is() {
    let astray = format!("describe safe -b {}", secure().address(crate::stage::Listener::Astray));
    let error = laglens(&astray).run().exits(3).stderr;
    let option = error.split_once("add: ").unwrap().1.lines().next().unwrap();
    assert_eq!(column(&laglens(&format!("{astray} {option}")).json(0), "lag"), json!([6]));
}

/// No broker here can check AWS's signature, so this reads the token off the wire, and the broker rejects it.
#[test]
fn the_settings_of_awss_guide_send_a_signed_token() {
    let kafka = Cluster::start(Kind::chosen(), |port| {
        let listeners = format!("PLAINTEXT://127.0.0.1:{port},IAM://127.0.0.1:{}", port + 1);
        format!(
            "listeners={listeners},CONTROLLER://127.0.0.1:{}
advertised.listeners={listeners}
listener.security.protocol.map=PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,IAM:SASL_PLAINTEXT
listener.name.iam.sasl.enabled.mechanisms=OAUTHBEARER
listener.name.iam.oauthbearer.sasl.jaas.config=org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule required unsecuredLoginStringClaim_sub=\"admin\";
",
            port + 9
        )
    });
    let ((end, sent), folder) = (forward(kafka.port + 1), tempfile::tempdir().unwrap());
    let aws = folder.path().join("aws");
    let script = r#"#!/bin/sh
[ "$*" != "configure export-credentials --profile=gone" ] || exit 255
echo '{"Version": 1, "AccessKeyId": "EXPORTED'"${3#--profile=}"'", "SecretAccessKey": "hunter2", "Expiration": "2999-01-01T00:00:00+00:00"}'
"#;
    std::fs::write(&aws, script).unwrap();
    std::fs::set_permissions(&aws, std::fs::Permissions::from_mode(0o755)).unwrap();
    let broker = "b-1.shop.ab12cd.c2.kafka.eu-west-1.amazonaws.com:9098";
    let run = |settings: &str, keys: &[(&str, &str)]| {
        let file = folder.path().join("client.properties");
        std::fs::write(&file, format!("security.protocol=SASL_PLAINTEXT\n{settings}")).unwrap();
        let line = laglens(&format!("groups -v -b {broker} --connect-to {broker}={end} --command-config")).arg(file);
        let line = line.env("PATH", format!("{}:/bin", folder.path().display()));
        sent.lock().unwrap().sent.clear();
        keys.iter().fold(line, |line, (name, value)| line.env(name, value)).run().never_says(SECRET)
    };
    let signed_by = |run: Run, key: &str| {
        run.exits(3)
            .says("rejected the IAM token, which was signed for the region eu-west-1, taken from")
            .never_says(key);
        let wire = String::from_utf8_lossy(&sent.lock().unwrap().sent).into_owned();
        let token = wire.split("auth=Bearer ").nth(1).unwrap().split('\u{1}').next().unwrap();
        let url = String::from_utf8(base64::prelude::BASE64_URL_SAFE_NO_PAD.decode(token).unwrap()).unwrap();
        assert!(
            url.starts_with("https://kafka.eu-west-1.amazonaws.com/?") && url.contains(&format!("Credential={key}%2F")),
            "{url}"
        );
    };
    let package = "software.amazon.msk.auth.iam";
    let iam = |options: &str| {
        format!(
            "sasl.mechanism=AWS_MSK_IAM\nsasl.jaas.config={package}.IAMLoginModule required {options};\nsasl.client.callback.handler.class={package}.IAMClientCallbackHandler"
        )
    };
    let bearer = format!(
        "sasl.mechanism=OAUTHBEARER\nsasl.jaas.config=org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule required;
sasl.login.callback.handler.class={package}.IAMOAuthBearerLoginCallbackHandler
sasl.client.callback.handler.class={package}.IAMOAuthBearerLoginCallbackHandler"
    );
    let keys = [("AWS_ACCESS_KEY_ID", "MADEUP"), ("AWS_SECRET_ACCESS_KEY", SECRET)];
    signed_by(run(&iam(""), &keys), "MADEUP");
    signed_by(run(&bearer, &[]), "EXPORTED");
    signed_by(run(&iam("awsProfileName=\"prod\""), &keys), "EXPORTEDprod");
    run(&iam("awsProfileName=gone"), &keys).exits(3).says("export-credentials failed");
    run(&iam("awsRoleArn=\"arn:aws:iam::1:role/r\""), &keys).exits(2).says("awsProfileName");
}
