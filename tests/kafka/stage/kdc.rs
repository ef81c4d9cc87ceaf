//! MIT Kerberos's KDC on loopback, with a realm of its own.

use std::net::{TcpListener, TcpStream};
use std::path::PathBuf;

use crate::common::{Laglens, Running, eventually, paste};

pub struct Kdc {
    folder: tempfile::TempDir,
    _server: Running,
}

impl Kdc {
    /// `broker.keytab` holds `kafka/localhost`, and `client.keytab` holds `other` and then `reader`.
    pub fn start() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let (path, address) =
            (folder.path().display(), TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap());
        let config = format!(
            "[libdefaults]\ndefault_realm = TEST\ndns_lookup_kdc = false\ndns_lookup_realm = false\n\
             dns_canonicalize_hostname = false\nqualify_shortname = \"\"\nrdns = false\nudp_preference_limit = 1\n\
             [kdcdefaults]\nkdc_listen = {address}\nkdc_tcp_listen = {address}\n\
             [realms]\nTEST = {{\nkdc = {address}\ndatabase_name = {path}/database\nkey_stash_file = {path}/stash\n}}\n"
        );
        std::fs::write(folder.path().join("krb5.conf"), config).unwrap();
        let shell = |line: &str| {
            let settings = format!("cd {path}; export KRB5_CONFIG={path}/krb5.conf KRB5_KDC_PROFILE={path}/krb5.conf");
            paste("sh", &format!("{settings} PATH=$PATH:/usr/sbin; exec {line}"))
        };
        shell("kdb5_util create -s -P unused").run().exits(0);
        for (principal, keytab) in [("kafka/localhost", "broker"), ("other", "client"), ("reader", "client")] {
            shell(&format!("kadmin.local addprinc -randkey {principal}")).run().exits(0);
            shell(&format!("kadmin.local ktadd -k {keytab}.keytab {principal}")).run().exits(0);
        }
        let _server = shell("krb5kdc -n").spawn();
        eventually("the KDC", || TcpStream::connect(address).is_ok());
        Self { folder, _server }
    }

    pub fn file(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// Puts a command in this realm and folder, with the file `cache` as the user's ticket cache.
    pub fn within(&self, mut command: Laglens) -> Laglens {
        command.0.current_dir(&self.folder);
        let command = command.env("KRB5_CONFIG", self.file("krb5.conf")).env("KRB5CCNAME", self.file("cache"));
        command.env("TMPDIR", self.folder.path())
    }
}
