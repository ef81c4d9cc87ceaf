//! `--connect-to`: where an advertised address is really reached.

use std::collections::BTreeMap;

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
}

#[cfg(test)]
mod tests {
    use super::*;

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
