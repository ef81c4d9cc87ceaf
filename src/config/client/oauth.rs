//! Where OAUTHBEARER tokens come from.

use std::path::PathBuf;

use anyhow::{Result, bail};

use super::{MskIam, Pool, Sasl, jaas, stores};

#[derive(Clone)]
pub enum TokenSource {
    /// A line for the shell.
    Command(String),
    File(PathBuf),
    /// The token itself.
    Given(String),
    Oidc(Oidc),
    MskIam(MskIam),
}

/// The client credentials grant.
#[derive(Clone)]
pub struct Oidc {
    pub url: String,
    pub client_id: String,
    pub client_secret: String,
    pub scope: Option<String>,
    pub audience: Option<String>,
    /// Whether the id and secret are form-encoded within the Authorization header.
    pub encode_header: bool,
    /// As DER. Empty for the system's.
    pub trusted: Vec<Vec<u8>>,
}

pub fn settings(pool: &Pool, command: Option<String>) -> Result<Sasl> {
    let mut extensions = Vec::new();
    if let Some(setting) = pool.get("sasl.oauthbearer.extensions") {
        let pair = |pair: &str| pair.split_once('=').map(|(key, value)| (key.trim().into(), value.trim().into()));
        let pairs: Option<_> = setting.value.split(',').map(pair).collect();
        extensions = pairs.ok_or_else(|| setting.error("is malformed. Write it as KEY=VALUE,KEY=VALUE."))?;
    }
    let source = match (command, pool.get("sasl.oauthbearer.token.endpoint.url")) {
        (Some(command), _) if command.trim().is_empty() => {
            bail!("--token-command is empty. Give a command that prints a token.")
        }
        (Some(command), _) => TokenSource::Command(command),
        _ if let Some(path) = pool.value(jaas::TOKEN_FILE) => TokenSource::File(path.into()),
        _ if let Some(token) = pool.value(jaas::ACCESS_TOKEN) => TokenSource::Given(token.to_owned()),
        (_, Some(url)) => match url.value.split_once(':') {
            Some(("file", path)) => TokenSource::File(path.strip_prefix("//").unwrap_or(path).into()),
            Some(("http" | "https", _)) => TokenSource::Oidc(oidc(pool, &url.value)?),
            _ => {
                return Err(
                    url.error("is no URL. Start it with https://, or with file: for a file that holds a token.")
                );
            }
        },
        _ if pool.is_true("enable.sasl.oauthbearer.unsecure.jwt") => {
            return Ok(Sasl::UnsecuredToken { claims: pool.get("sasl.oauthbearer.config").cloned() });
        }
        _ => bail!(
            "OAUTHBEARER needs a source of tokens. Set sasl.oauthbearer.token.endpoint.url, or use --token-command."
        ),
    };
    Ok(Sasl::Token { source, extensions })
}

fn oidc(pool: &Pool, url: &str) -> Result<Oidc> {
    if let Some(grant) = pool.get("sasl.oauthbearer.grant.type").filter(|grant| grant.value != "client_credentials") {
        return Err(grant.error("can only be client_credentials. For other grants use --token-command."));
    }
    let (Some(id), Some(secret)) =
        (pool.value("sasl.oauthbearer.client.id"), pool.value("sasl.oauthbearer.client.secret"))
    else {
        bail!(
            "the token endpoint needs a client id and secret. Set sasl.oauthbearer.client.id and sasl.oauthbearer.client.secret, or clientId and clientSecret in sasl.jaas.config."
        );
    };
    let trusted = match pool.latest(&["https.ca.location", "https.ca.pem"]).filter(|it| it.value != "probe") {
        Some(source) => stores::open(source, pool.get("https.ca.password"), None)?.trusted(source)?,
        None => Vec::new(),
    };
    Ok(Oidc {
        url: url.to_owned(),
        client_id: id.to_owned(),
        client_secret: secret.to_owned(),
        scope: pool.value("sasl.oauthbearer.scope").map(str::to_owned),
        audience: pool.value(jaas::AUDIENCE).map(str::to_owned),
        encode_header: pool.is_true("sasl.oauthbearer.header.urlencode"),
        trusted: stores::der(&trusted)?,
    })
}
