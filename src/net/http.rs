//! The HTTP client for token endpoints and object stores.

use std::fmt;
use std::net::IpAddr;
use std::time::{Duration, Instant};

use anyhow::Result;
use ureq::http::Uri;
use ureq::unversioned::resolver::DefaultResolver;
use ureq::unversioned::transport::{ConnectProxyConnector, Connector, TcpConnector};
use ureq::{Agent, Proxy};

use super::https::Https;
use crate::config::client::{Tls, Trust};

/// How many requests to one server may be under way at once, and keep their connections.
pub const MOST_CONNECTIONS: usize = 25;
const FIRST_PAUSE: Duration = Duration::from_millis(100);
/// Where nothing answers, the address is more often wrong than the server away for a moment.
const TRIES_WITHOUT_ANSWER: u32 = 4;

pub struct Client {
    pub agent: Agent,
    /// The server's host and any proxy, for errors.
    pub place: String,
}

impl Client {
    pub fn new(uri: &Uri, trust: Trust) -> Self {
        let proxy = Proxy::try_from_env().filter(|proxy| !proxy.is_no_proxy(uri) && !is_loopback(uri));
        let mut place = uri.host().unwrap_or_default().to_owned();
        if let Some(proxy) = &proxy {
            place += &format!(", through the proxy {}:{} that the environment names,", proxy.host(), proxy.port());
        }
        // A redirect would send credentials somewhere that the user did not name.
        let config = ureq::config::Config::builder().proxy(proxy).max_redirects(0).http_status_as_error(false);
        let config = config.max_idle_connections(MOST_CONNECTIONS).max_idle_connections_per_host(MOST_CONNECTIONS);
        let connector = ().chain(ConnectProxyConnector::default()).chain(TcpConnector::default());
        let connector = connector.chain(Https::new(Tls::trusting(trust)));
        Self { agent: Agent::with_parts(config.build(), connector, DefaultResolver::default()), place }
    }
}

/// A proxy would take such an address for its own.
fn is_loopback(uri: &Uri) -> bool {
    let host = uri.host().unwrap_or_default().trim_matches(['[', ']']);
    host.eq_ignore_ascii_case("localhost") || host.parse::<IpAddr>().is_ok_and(|address| address.is_loopback())
}

/// A failure that says nothing about the credentials, and may pass.
#[derive(Debug)]
pub struct Outage {
    pub message: String,
    pub was_answered: bool,
}

impl fmt::Display for Outage {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.message)
    }
}

impl std::error::Error for Outage {}

/// Makes further attempts after an `Outage`, while there is time. Each is told how much time is left.
pub fn with_retries<T>(end: Instant, mut attempt: impl FnMut(Duration) -> Result<T>) -> Result<T> {
    let mut tries = 0;
    loop {
        let outcome = attempt(end.saturating_duration_since(Instant::now()));
        let pause = FIRST_PAUSE * (1 << tries.min(5));
        tries += 1;
        let outage = outcome.as_ref().err().and_then(|error| error.downcast_ref::<Outage>());
        let may_pass = outage.is_some_and(|it| it.was_answered || tries < TRIES_WITHOUT_ANSWER);
        if !may_pass || Instant::now() + 2 * pause >= end {
            return outcome;
        }
        std::thread::sleep(pause);
    }
}
