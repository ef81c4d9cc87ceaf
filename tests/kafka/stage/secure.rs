//! One broker with a listener for each way to connect, and stores that keytool made.

use std::path::PathBuf;
use std::process::Command;
use std::sync::OnceLock;

use super::{Cluster, Kind};
use crate::common::{Laglens, Running, laglens};

/// Every password holds this, so that output can be searched for it.
pub const SECRET: &str = "hunter2";

#[derive(Clone, Copy, Debug)]
pub enum Listener {
    Plain,
    Tls,
    Mutual,
    /// TLS, with every mechanism.
    Secure,
    /// No TLS, and PLAIN alone.
    Sasl,
    Expired,
    Misnamed,
    /// Advertises the next port, on which nothing listens.
    Astray,
}

pub struct Secure {
    pub cluster: Cluster,
    pub folder: PathBuf,
}

/// It has a topic and a group `safe`, with a lag of 6.
pub fn secure() -> &'static Secure {
    static SECURE: OnceLock<Secure> = OnceLock::new();
    SECURE.get_or_init(|| {
        let folder = PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join("stores");
        let _ = std::fs::remove_dir_all(&folder);
        std::fs::create_dir_all(&folder).unwrap();
        make_stores(&folder);
        let cluster = Cluster::start(Kind::chosen(), |port| properties(port, &folder.display().to_string()));
        cluster.stage("safe", &[10], &[4]);
        for mechanism in ["SCRAM-SHA-256", "SCRAM-SHA-512"] {
            let credential = format!("{mechanism}=[password={SECRET}]");
            cluster.tool(&format!(
                "ConfigCommand --alter --entity-type users --entity-name admin --add-config {credential}"
            ));
        }
        Secure { cluster, folder }
    })
}

impl Secure {
    pub fn address(&self, listener: Listener) -> String {
        format!("127.0.0.1:{}", self.cluster.port + listener as u16)
    }

    /// Runs in the folder of the stores, with `settings` as its `--command-config`.
    pub fn laglens(&self, line: &str, listener: Listener, settings: impl AsRef<[u8]>) -> Laglens {
        let file = self.folder.join(format!("{}.properties", fastrand::u64(..)));
        std::fs::write(&file, settings).unwrap();
        let mut run = laglens(line).arg("-b").arg(self.address(listener)).arg("--command-config").arg(file);
        run.0.current_dir(&self.folder);
        run
    }
}

/// A root signs an issuer, and that signs the rest.
fn make_stores(folder: &std::path::Path) {
    let keytool = |line: &str| {
        let mut command = Command::new("keytool");
        command.args(["-J-XX:TieredStopAtLevel=1", "-noprompt"]).args(line.split_whitespace()).current_dir(folder);
        Running::start(&mut command).finish().exits(0);
    };
    let all = format!("-keystore all.p12 -storepass {SECRET}");
    for (name, options) in [
        ("root", "-ext bc:c"),
        ("issuer", "-ext bc:c -signer root"),
        ("broker", "-signer issuer -ext san=ip:127.0.0.1,dns:localhost"),
        ("expired", "-signer issuer -ext san=ip:127.0.0.1 -startdate -10d -validity 1"),
        ("misnamed", "-signer issuer -ext san=dns:elsewhere.invalid"),
        ("client", "-signer issuer"),
        ("stranger", ""),
    ] {
        keytool(&format!("-genkeypair -keyalg EC -alias {name} -dname CN={name} {all} {options}"));
    }
    let copy = |name: &str, to: &str| {
        keytool(&format!(
            "-importkeystore -srckeystore all.p12 -srcstorepass {SECRET} -srcalias {name} -deststorepass {SECRET} -destkeystore {to}"
        ));
    };
    for name in ["broker", "expired", "misnamed", "client", "stranger"] {
        copy(name, &format!("{name}.p12"));
    }
    copy("client", &format!("client.jks -deststoretype JKS -destkeypass {SECRET}-key"));
    copy("client", "legacy.p12 -J-Dkeystore.pkcs12.legacy");
    // Whichever order a format keeps its keys in, one of the two stores has the stranger's first.
    for kind in ["jks", "pkcs12"] {
        for (store, aliases) in [("ab", ["a", "b"]), ("ba", ["b", "a"])] {
            for (name, alias) in ["stranger", "client"].into_iter().zip(aliases) {
                copy(name, &format!("{store}.{kind} -deststoretype {kind} -destalias {alias}"));
            }
        }
    }
    for name in ["root", "issuer", "broker", "expired", "misnamed", "stranger"] {
        keytool(&format!("-exportcert -rfc -alias {name} -file {name}.pem {all}"));
    }
    for (store, kind) in [("trust.jks", "JKS"), ("trust.p12", "PKCS12")] {
        keytool(&format!(
            "-importcert -alias root -file root.pem -keystore {store} -storetype {kind} -storepass {SECRET}"
        ));
    }
}

fn properties(port: u16, folder: &str) -> String {
    let names = ["PLAINTEXT", "TLS", "MUTUAL", "SECURE", "SASL", "EXPIRED", "MISNAMED", "ASTRAY"];
    let at = |(port, name): (u16, &str)| format!("{name}://127.0.0.1:{port}");
    let listeners = (port..).zip(names).map(at).collect::<Vec<_>>().join(",");
    let advertised = listeners.replace(&(port + 7).to_string(), &(port + 8).to_string());
    let module = "org.apache.kafka.common.security";
    let users = [
        "admin", "viewer", "reader", "blind", "fixer", "watcher", "metered", "listener", "lister", "sharer",
        "stranger", "auditor", "deleter", "tenant",
    ]
    .map(|user| format!("user_{user}=\"{SECRET}\""))
    .join(" ");
    // The first is written as Java means it. The second is UTF-8, which the broker garbles.
    let plain = format!(
        "{module}.plain.PlainLoginModule required {users} user_octal=\"{SECRET}\\\\042\\\\f.\" user_escaped=\"{SECRET}\\u00e4\\u5bc6\" user_raw=\"{SECRET}ä密\";"
    );
    format!(
        "listeners={listeners},CONTROLLER://127.0.0.1:{controller}
advertised.listeners={advertised}
listener.security.protocol.map=PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,TLS:SSL,MUTUAL:SSL,SECURE:SASL_SSL,SASL:SASL_PLAINTEXT,EXPIRED:SSL,MISNAMED:SSL,ASTRAY:PLAINTEXT
ssl.keystore.location={folder}/broker.p12
ssl.keystore.password={SECRET}
ssl.truststore.location={folder}/trust.jks
listener.name.mutual.ssl.client.auth=required
listener.name.expired.ssl.keystore.location={folder}/expired.p12
listener.name.misnamed.ssl.keystore.location={folder}/misnamed.p12
listener.name.misnamed.ssl.enabled.protocols=TLSv1.2
listener.name.sasl.sasl.enabled.mechanisms=PLAIN
listener.name.sasl.plain.sasl.jaas.config={plain}
listener.name.secure.sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-256,SCRAM-SHA-512,OAUTHBEARER
listener.name.secure.plain.sasl.jaas.config={plain}
listener.name.secure.scram-sha-256.sasl.jaas.config={module}.scram.ScramLoginModule required;
listener.name.secure.scram-sha-512.sasl.jaas.config={module}.scram.ScramLoginModule required;
listener.name.secure.oauthbearer.sasl.jaas.config={module}.oauthbearer.OAuthBearerLoginModule required unsecuredLoginStringClaim_sub=\"admin\";
listener.name.secure.oauthbearer.connections.max.reauth.ms=3600000
listener.name.secure.scram-sha-256.connections.max.reauth.ms=5000
num.network.threads=1
transaction.partition.verification.enable=false
authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer
super.users=User:ANONYMOUS;User:admin;User:CN=client;User:octal;User:escaped;User:raw;User:rotated
",
        controller = port + 9
    )
}
