//! Where OAUTHBEARER tokens come from.

use std::path::PathBuf;

use anyhow::{Result, bail};

use super::msk::MskIam;
use super::pool::Pool;
use super::tls::Trust;
use super::{jaas, stores};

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
    /// The id and the secret, joined as the Authorization header takes them.
    pub credentials: String,
    /// The body of the request.
    pub form: String,
    pub trust: Trust,
}

pub fn extensions(pool: &Pool) -> Result<Vec<(String, String)>> {
    let Some(setting) = pool.get("sasl.oauthbearer.extensions") else { return Ok(Vec::new()) };
    let pair = |pair: &str| pair.split_once('=').map(|(key, value)| (key.trim().into(), value.trim().into()));
    let pairs: Option<_> = setting.value.split(',').map(pair).collect();
    pairs.ok_or_else(|| setting.error("is malformed. Write it as KEY=VALUE,KEY=VALUE."))
}

/// Gives `None` where librdkafka is to make an unsecured token itself.
pub fn source(pool: &Pool, command: Option<String>) -> Result<Option<TokenSource>> {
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
        _ if pool.is_true("enable.sasl.oauthbearer.unsecure.jwt") => return Ok(None),
        _ => bail!(
            "OAUTHBEARER needs a source of tokens. Set sasl.oauthbearer.token.endpoint.url, or use --token-command."
        ),
    };
    Ok(Some(source))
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
    let trust = match pool.latest(&["https.ca.location", "https.ca.pem"]).filter(|it| it.value != "probe") {
        Some(source) => Trust::Certificates(stores::authorities(source, pool.get("https.ca.password"))?),
        None => Trust::of_system(),
    };
    let encoded = |text: &str| form_urlencoded::byte_serialize(text.as_bytes()).collect::<String>();
    // Unless this is set, Java sends all three as they are written, so people write a scope encoded already.
    let as_java =
        |text| if pool.is_true("sasl.oauthbearer.header.urlencode") { encoded(text) } else { text.to_owned() };
    let scope = pool.value("sasl.oauthbearer.scope").map(as_java).or(pool.value(jaas::STRIMZI_SCOPE).map(encoded));
    let mut form = "grant_type=client_credentials".to_owned();
    form.extend(scope.map(|scope| format!("&scope={scope}")));
    form.extend(pool.value(jaas::AUDIENCE).map(|audience| format!("&audience={}", encoded(audience))));
    Ok(Oidc { url: url.to_owned(), credentials: format!("{}:{}", as_java(id), as_java(secret)), form, trust })
}
