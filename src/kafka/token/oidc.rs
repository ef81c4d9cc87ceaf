//! The client credentials grant of RFC 6749, section 4.4.

use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, bail};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use ureq::http::Uri;

use super::LIMIT;
use crate::config::client::Oidc;
use crate::net::http::{self, Client, Outage};

/// The error codes of section 5.2. Any other text from the endpoint could echo the secret.
const REASONS: [&str; 6] = [
    "invalid_client",
    "invalid_scope",
    "invalid_request",
    "invalid_grant",
    "unauthorized_client",
    "unsupported_grant_type",
];

/// Gives the body of the answer.
pub fn request(oidc: &Oidc, timeout: Duration) -> Result<String> {
    let client = Client::new(&oidc.url.parse::<Uri>().unwrap_or_default(), oidc.trust.clone());
    http::with_retries(Instant::now() + timeout, |left| attempt(&client, oidc, left))
}

fn attempt(Client { agent, place: host }: &Client, oidc: &Oidc, timeout: Duration) -> Result<String> {
    let request = agent
        .post(&oidc.url)
        .config()
        .timeout_global(Some(timeout))
        .build()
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
