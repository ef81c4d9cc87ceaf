//! The client credentials grant of RFC 6749, section 4.4.

use std::time::Duration;

use anyhow::{Result, anyhow, bail};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use ureq::tls::{Certificate, RootCerts, TlsConfig, TlsProvider};

use super::LIMIT;
use crate::config::client::Oidc;

/// The error codes of section 5.2. Any other text from the endpoint could echo the secret.
const REASONS: [&str; 6] = [
    "invalid_client",
    "invalid_scope",
    "invalid_request",
    "invalid_grant",
    "unauthorized_client",
    "unsupported_grant_type",
];

/// The body of the answer.
pub fn request(oidc: &Oidc, timeout: Duration) -> Result<String> {
    let roots = match oidc.trusted.is_empty() {
        true => RootCerts::PlatformVerifier,
        false => oidc.trusted.iter().map(|der| Certificate::from_der(der).to_owned()).into(),
    };
    let tls = TlsConfig::builder().provider(TlsProvider::NativeTls).root_certs(roots).build();
    // A redirect would send the secret somewhere that the user did not name.
    let config = ureq::config::Config::builder().tls_config(tls).max_redirects(0).http_status_as_error(false);
    let agent = config.timeout_global(Some(timeout)).build().new_agent();

    let part = |text: &str| if oidc.encode_header { form_encoded(text) } else { text.to_owned() };
    let credentials = BASE64_STANDARD.encode(format!("{}:{}", part(&oidc.client_id), part(&oidc.client_secret)));
    let form = [("grant_type", "client_credentials")].into_iter().chain(oidc.scope.as_deref().map(|it| ("scope", it)));
    let request = agent.post(&oidc.url).header("Authorization", format!("Basic {credentials}"));
    let host =
        oidc.url.parse::<ureq::http::Uri>().ok().and_then(|uri| Some(uri.host()?.to_owned())).unwrap_or_default();
    let unreachable = |error| {
        let cause = match error {
            ureq::Error::BadUri(_) | ureq::Error::Http(_) => "the URL is malformed".to_owned(),
            error => error.to_string(),
        };
        anyhow!(
            "the token endpoint at {host} cannot be used ({cause}). Check sasl.oauthbearer.token.endpoint.url, and for a private CA set https.ca.location."
        )
    };
    let mut response = request.header("Accept", "application/json").send_form(form).map_err(unreachable)?;
    let body = response.body_mut().with_config().limit(LIMIT).read_to_string().map_err(unreachable)?;
    if !response.status().is_success() {
        let reason = REASONS.iter().find(|reason| body.contains(*reason)).map_or(String::new(), |it| format!(", {it}"));
        let status = response.status().as_u16();
        bail!(
            "the token endpoint at {host} gave no token (HTTP {status}{reason}). Check the client id, secret and scope, and the URL."
        );
    }
    Ok(body)
}

fn form_encoded(text: &str) -> String {
    let byte = |byte: u8| match byte.is_ascii_alphanumeric() || b"-_.*".contains(&byte) {
        true => char::from(byte).to_string(),
        false => format!("%{byte:02X}"),
    };
    text.bytes().map(byte).collect()
}
