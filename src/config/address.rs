//! Broker addresses as people paste them.

use std::fmt;
use std::net::Ipv6Addr;

use anyhow::{Context, Result, bail, ensure};

use super::client::{self, Protocol};
use super::property::Property;

pub(super) const BOOTSTRAP: &str = "bootstrap.servers";
use crate::words::excerpt;

pub const DEFAULT: &str = "localhost:9092";
const DEFAULT_PORT: u16 = 9092;
/// Each address takes a thread and a connection.
const MOST_ADDRESSES: usize = 1000;

#[derive(Clone)]
pub struct Addresses {
    /// Each as `host:port`, once.
    pub list: Vec<String>,
    /// What a prefix such as `SASL_SSL://` said.
    pub protocol: Option<Protocol>,
}

impl Addresses {
    pub fn has_all(&self, others: &Self) -> bool {
        others.list.iter().all(|other| self.list.iter().any(|own| own.eq_ignore_ascii_case(other)))
    }
}

impl fmt::Display for Addresses {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.protocol.map_or(Ok(()), |protocol| write!(out, "{}://", protocol.name()))?;
        out.write_str(&self.list.join(","))
    }
}

pub fn parse_list(text: &str) -> Result<Addresses> {
    // Not echoed: what stands before the @ is a password.
    ensure!(!text.contains('@'), "an address holds a user name. Give it as HOST:PORT alone.");
    let mut addresses = Addresses { list: Vec::new(), protocol: None };
    for item in text.split(|c: char| ",;\"'".contains(c) || c.is_whitespace()).filter(|item| !item.is_empty()) {
        // Any other prefix is the name of a listener, which says nothing.
        let (prefix, item) = item.split_once("://").unwrap_or(("", item));
        if let Ok(protocol) = prefix.parse::<Protocol>() {
            let agreed = *addresses.protocol.get_or_insert(protocol) == protocol;
            ensure!(agreed, "the addresses name different protocols. Give those of one listener.");
        }
        let address = parse(item.trim_end_matches('/'))?;
        if !addresses.list.contains(&address) {
            addresses.list.push(address);
        }
        ensure!(
            addresses.list.len() <= MOST_ADDRESSES,
            "there are over 1,000 addresses. A few are enough to start from."
        );
    }
    ensure!(!addresses.list.is_empty(), "the list of addresses is empty. Give one as -b HOST:PORT.");
    Ok(addresses)
}

/// Gives one address as `host:port`.
pub fn parse(item: &str) -> Result<String> {
    if item.parse::<Ipv6Addr>().is_ok() {
        return Ok(format!("[{item}]:{DEFAULT_PORT}"));
    }
    let (host, port) = match item.rsplit_once(':') {
        Some((host, port)) if !item.ends_with(']') => (host, port.parse().ok().filter(|port| *port != 0)),
        _ => (item, Some(DEFAULT_PORT)),
    };
    let bracketed = host.strip_prefix('[').and_then(|host| host.strip_suffix(']'));
    let is_name = |name: &str| !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || "-._".contains(c));
    let valid_host =
        match bracketed.map(|inner| inner.split_once('%').map_or((inner, true), |(ip, zone)| (ip, is_name(zone)))) {
            Some((ip, is_valid_zone)) => is_valid_zone && ip.parse::<Ipv6Addr>().is_ok(),
            None => is_name(host),
        };
    match port {
        Some(port) if valid_host => Ok(format!("{host}:{port}")),
        _ => bail!(
            "'{}' is not a broker address. Write HOST:PORT, or [ADDRESS]:PORT for IPv6, with a port from 1 to 65535.",
            excerpt(item)
        ),
    }
}

/// Gives the brokers that these settings name last.
pub(super) fn brokers_of(properties: &[Property]) -> Result<Option<Addresses>> {
    let last =
        properties.iter().rfind(|property| client::canonical(&property.key) == BOOTSTRAP && !property.value.is_empty());
    last.map(|servers| parse_list(&servers.value).context(servers.origin.clone())).transpose()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fills_in_what_is_left_out() {
        let parsed = parse_list("a:1, b ,[::1]:9093,::1,[::1],a:1,").unwrap().list;
        assert_eq!(parsed, ["a:1", "b:9092", "[::1]:9093", "[::1]:9092"]);
    }

    #[test]
    fn a_prefix_may_name_the_protocol() {
        let parsed = parse_list("\"sasl_ssl://a:9093/\", INTERNAL://[::1]:9093").unwrap();
        assert_eq!(parsed.list, ["a:9093", "[::1]:9093"]);
        assert_eq!(parsed.protocol, Some(Protocol::SaslSsl));
    }

    #[test]
    fn refuses_what_is_no_address() {
        for list in [
            "",
            ",",
            ":9092",
            "a:",
            "a:0",
            "a:70000",
            "a:b",
            "a:1:2",
            "[nope]:1",
            "[::1%a/b]:1",
            "a/b:1",
            "SSL://a,PLAINTEXT://b",
        ] {
            assert!(parse_list(list).is_err(), "{list}");
        }
    }
}
