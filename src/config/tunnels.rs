//! `--connect-to`: where an advertised address is really reached.

use std::collections::BTreeMap;
use std::net::IpAddr;

use anyhow::{Context, Result, bail, ensure};

use super::address;
use crate::words::excerpt;

#[derive(Debug, Clone, Default)]
pub struct Tunnels(BTreeMap<String, String>);

impl Tunnels {
    /// Takes `FROM=TO` pairs, separated by commas. They replace those of an earlier call.
    pub fn add(&mut self, pairs: &str) -> Result<()> {
        // It is not echoed: what stands before the @ is a password.
        ensure!(!pairs.contains('@'), "an address holds a user name. Give it as HOST:PORT alone.");
        let mut added = BTreeMap::new();
        for pair in pairs.split(',').map(str::trim) {
            let (from, to) = pair.split_once('=').with_context(|| {
                format!("'{}' is not FROM=TO. Write it like kafka-0.example.com:9092=localhost:19092.", excerpt(pair))
            })?;
            let to = if to.parse::<u16>().is_ok() { format!("localhost:{to}") } else { to.to_owned() };
            ensure!(
                to.rsplit_once(':').is_some_and(|(_, port)| !port.contains(']')),
                "'{}' leads to no port. Write it like kafka-0.example.com:9092=localhost:19092.",
                excerpt(pair)
            );
            let (from, to) = (address::parse(from.trim())?.to_lowercase(), address::parse(to.trim())?);
            if added.insert(from.clone(), to.clone()).is_some_and(|earlier| earlier != to) {
                bail!("{from} leads to two addresses. Remove one.");
            }
        }
        self.0.append(&mut added);
        Ok(())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Both addresses are `host:port`.
    pub fn get(&self, advertised: &str) -> Option<&str> {
        self.0.get(&advertised.to_lowercase()).map(String::as_str)
    }

    pub fn follow<'a>(&'a self, advertised: &'a str) -> &'a str {
        self.get(advertised).unwrap_or(advertised)
    }

    /// Fails if two brokers, each given with what it advertises, are reached at one address. With TLS a proxy may
    /// share its address among brokers, if it can tell them apart by the host names in the handshake.
    pub fn check_distinct(&self, brokers: &[(i32, String)], has_tls: bool) -> Result<(), String> {
        let mut reached = BTreeMap::new();
        for (id, advertised) in brokers {
            let host = advertised.rsplit_once(':').map_or("", |(host, _)| host.trim_matches(['[', ']']));
            let server_name = (has_tls && host.parse::<IpAddr>().is_err()).then_some(host);
            let end = self.follow(advertised);
            let spelling = end.to_lowercase().replace("localhost:", "127.0.0.1:").replace("[::1]:", "127.0.0.1:");
            if let Some(other) = reached.insert((spelling, server_name), id) {
                return Err(format!(
                    "--connect-to leads to {end} for both broker {other} and broker {id}. Forward a port of its own to each broker."
                ));
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn brokers_share_an_address_only_where_tls_names_them() {
        let check = |pairs, [one, two]: [&str; 2], has_tls| {
            let mut tunnels = Tunnels::default();
            tunnels.add(pairs).unwrap();
            tunnels.check_distinct(&[(1, one.into()), (2, two.into())], has_tls).is_ok()
        };
        assert!(check("a:1=7,b:1=8,bootstrap:1=7", ["a:1", "b:1"], false));
        assert!(check("a:1=7,b:1=7", ["a:1", "b:1"], true));
        assert!(!check("a:1=7,b:1=127.0.0.1:7", ["a:1", "b:1"], false));
        assert!(!check("a:1=7,a:2=7", ["a:1", "a:2"], true));
        assert!(!check("a:1=b:1", ["a:1", "b:1"], false));
    }

    #[test]
    fn a_later_source_wins_and_a_bare_port_is_local() {
        let mut tunnels = Tunnels::default();
        tunnels.add("Kafka-0:9093=h:1, [::1]:9093=19093").unwrap();
        tunnels.add("kafka-0:9093=h:2").unwrap();
        let followed = ["KAFKA-0:9093", "[::1]:9093", "kafka-0:9094"].map(|it| tunnels.follow(it));
        assert_eq!(followed, ["h:2", "localhost:19093", "kafka-0:9094"]);
        for bad in ["", "a:1", "a:1=", "a:1=b", "a:1=[::1]", "=b:1", "a:1:b:2", "a:1=b:0", "a:1=b:1,a:1=b:2"] {
            assert!(tunnels.add(bad).is_err(), "{bad}");
        }
    }
}
