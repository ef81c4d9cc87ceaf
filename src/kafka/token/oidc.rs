//! The client credentials grant of RFC 6749, section 4.4.

use std::fmt;
use std::net::IpAddr;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, bail};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use ureq::http::Uri;
use ureq::unversioned::resolver::DefaultResolver;
use ureq::unversioned::transport::{ConnectProxyConnector, Connector, TcpConnector};
use ureq::{Agent, Proxy};

use super::LIMIT;
use super::https::Https;
use crate::config::client::{Oidc, Tls};

/// The error codes of section 5.2. Any other text from the endpoint could echo the secret.
const REASONS: [&str; 6] = [
    "invalid_client",
    "invalid_scope",
    "invalid_request",
    "invalid_grant",
    "unauthorized_client",
    "unsupported_grant_type",
];

const FIRST_PAUSE: Duration = Duration::from_millis(100);
/// Where nothing answers, the address is more often wrong than the endpoint away for a moment.
const TRIES_WITHOUT_ANSWER: u32 = 4;

/// A failure that says nothing about the credentials, and may pass.
#[derive(Debug)]
pub struct Outage {
    message: String,
    was_answered: bool,
}

impl fmt::Display for Outage {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.message)
    }
}

impl std::error::Error for Outage {}

/// The body of the answer. An outage is tried again while there is time.
pub fn request(oidc: &Oidc, timeout: Duration) -> Result<String> {
    let (end, mut tries) = (Instant::now() + timeout, 0);
    loop {
        let outcome = attempt(oidc, end.saturating_duration_since(Instant::now()));
        let pause = FIRST_PAUSE * (1 << tries.min(5));
        tries += 1;
        let outage = outcome.as_ref().err().and_then(|error| error.downcast_ref::<Outage>());
        if !outage.is_some_and(|it| it.was_answered || tries < TRIES_WITHOUT_ANSWER)
            || Instant::now() + 2 * pause >= end
        {
            return outcome;
        }
        std::thread::sleep(pause);
    }
}

fn attempt(oidc: &Oidc, timeout: Duration) -> Result<String> {
    let uri = oidc.url.parse::<Uri>().unwrap_or_default();
    let proxy = Proxy::try_from_env().filter(|proxy| !proxy.is_no_proxy(&uri) && !is_loopback(&uri));
    let mut host = uri.host().unwrap_or_default().to_owned();
    if let Some(proxy) = &proxy {
        host += &format!(", through the proxy {}:{} that the environment names,", proxy.host(), proxy.port());
    }
    // A redirect would send the secret somewhere that the user did not name.
    let config = ureq::config::Config::builder().proxy(proxy).max_redirects(0).http_status_as_error(false);
    let connector = ().chain(ConnectProxyConnector::default()).chain(TcpConnector::default());
    let connector = connector.chain(Https(Tls::trusting(oidc.trust.clone())));
    let agent = Agent::with_parts(config.timeout_global(Some(timeout)).build(), connector, DefaultResolver::default());
    let request = agent
        .post(&oidc.url)
        .header("Authorization", format!("Basic {}", BASE64_STANDARD.encode(&oidc.credentials)))
        .header("Content-Type", "application/x-www-form-urlencoded")
        .header("Accept", "application/json");
    let unreachable = |error| {
        let (cause, step) = match error {
            ureq::Error::Io(_) | ureq::Error::Timeout(_) | ureq::Error::ConnectionFailed => {
                let message = format!(
                    "the token endpoint at {host} cannot be reached ({error}). Check that it is running, and sasl.oauthbearer.token.endpoint.url."
                );
                return Outage { message, was_answered: false }.into();
            }
            ureq::Error::BadUri(_) | ureq::Error::Http(_) => ("the URL is malformed".to_owned(), ""),
            ureq::Error::Other(refusal) => {
                (refusal.to_string(), " Its certificate must hold that name; for a private CA set https.ca.location.")
            }
            error => (error.to_string(), ""),
        };
        anyhow!(
            "the token endpoint at {host} cannot be used ({cause}). Check sasl.oauthbearer.token.endpoint.url.{step}"
        )
    };
    let mut response = request.send(&oidc.form).map_err(unreachable)?;
    let body = response.body_mut().with_config().limit(LIMIT).read_to_string().map_err(unreachable)?;
    let status = response.status().as_u16();
    if matches!(status, 408 | 429 | 500..) {
        let message = format!(
            "the token endpoint at {host} is not available (HTTP {status}). Check its health, or raise --timeout."
        );
        return Err(Outage { message, was_answered: true }.into());
    }
    if !response.status().is_success() {
        let reason = REASONS.iter().find(|reason| body.contains(*reason)).map_or(String::new(), |it| format!(", {it}"));
        bail!(
            "the token endpoint at {host} gave no token (HTTP {status}{reason}). Check the client id, secret and scope, and the URL."
        );
    }
    Ok(body)
}

/// A proxy would take such an address for its own.
fn is_loopback(uri: &Uri) -> bool {
    let host = uri.host().unwrap_or_default().trim_matches(['[', ']']);
    host.eq_ignore_ascii_case("localhost") || host.parse::<IpAddr>().is_ok_and(|address| address.is_loopback())
}
