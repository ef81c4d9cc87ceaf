//! The Kerberos build, against a real KDC.

use serde_json::json;

use crate::common::*;
use crate::stage::{Cluster, Kdc, Kind};

const MODULE: &str = "com.sun.security.auth.module.Krb5LoginModule required";

#[test]
#[ignore = "needs a KDC and another build; run with: cargo test --features kerberos --test kafka -- --ignored kerberos"]
fn a_keytab_and_a_ticket_cache() {
    let kdc = Kdc::start();
    let kind =
        Kind { jvm_flags: format!("-Djava.security.krb5.conf={}", kdc.file("krb5.conf").display()), ..Kind::chosen() };
    let kafka = Cluster::start(kind, |port| {
        let (own, controller, keytab) = (port + 1, port + 9, kdc.file("broker.keytab"));
        format!(
            "listeners=PLAINTEXT://127.0.0.1:{port},KERBEROS://127.0.0.1:{own},CONTROLLER://127.0.0.1:{controller}
advertised.listeners=PLAINTEXT://127.0.0.1:{port},KERBEROS://localhost:{own}
listener.security.protocol.map=PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,KERBEROS:SASL_PLAINTEXT
sasl.kerberos.service.name=kafka
listener.name.kerberos.gssapi.sasl.jaas.config={MODULE} useKeyTab=true storeKey=true keyTab={keytab:?} principal=\"kafka/localhost@TEST\";
authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer
super.users=User:ANONYMOUS;User:reader
"
        )
    });
    kafka.stage("realm", &[10], &[4]);
    let describe = |settings: &str| {
        let common = "security.protocol=SASL_PLAINTEXT\nsasl.mechanism=GSSAPI\nsasl.kerberos.service.name=kafka";
        std::fs::write(kdc.file("settings"), format!("{common}\n{settings}")).unwrap();
        kdc.within(laglens(&format!("describe realm --json -b localhost:{} --command-config settings", kafka.port + 1)))
            .run()
    };
    let measures = |settings: &str| {
        let document = describe(settings).exits(0).json();
        assert_eq!(column(&document, "lag"), json!([6]));
        assert!(rows(&document)[0]["age_seconds"].is_number(), "{document:#}");
    };
    let with_keytab =
        |principal: &str| format!("sasl.kerberos.keytab=client.keytab\nsasl.kerberos.principal={principal}");

    describe("").exits(3).says("Check the ticket with klist");
    measures(&format!("sasl.jaas.config={MODULE} useKeyTab=true keyTab=\"client.keytab\" principal=\"reader@TEST\";"));
    measures(&with_keytab("reader"));
    describe(&with_keytab("other")).exits(3).says("access to the group is denied");
    for hostile in ["x;touch hit", "$(touch hit)", "x\" || touch \"hit", "-chit"] {
        describe(&with_keytab(hostile)).exits(3).says("no Kerberos ticket could be got");
    }
    // No shell ran, the user's cache was left alone, and ours is gone.
    let list = || kdc.within(paste("sh", "ls")).run();
    list().says("settings").never_says("hit").never_says("cache");
    eventually("the removal of our cache", || !list().stdout.contains("laglens"));

    kdc.within(paste("sh", "kinit -k -t client.keytab reader")).run().exits(0);
    measures(&format!("sasl.jaas.config={MODULE} useTicketCache=true;"));
    describe("sasl.kerberos.service.name=nothing").exits(3).says("not found in Kerberos database");
    std::fs::rename(kdc.file("cache"), kdc.file("elsewhere")).unwrap();
    measures(&format!("sasl.jaas.config={MODULE} useTicketCache=true ticketCache=\"elsewhere\";"));
}
