//! The SASL mechanism and its credentials.

use anyhow::{Result, bail};

use super::oauth::{self, TokenSource};
use super::pool::Pool;
use super::protocol::Protocol;
use super::{jaas, msk};
use crate::config::property::Property;
use crate::files;

const MECHANISMS: [&str; 5] = ["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "OAUTHBEARER", "GSSAPI"];
const MODULES: [&str; 4] = ["PlainLoginModule", "ScramLoginModule", "OAuthBearerLoginModule", "Krb5LoginModule"];
/// That of librdkafka.
const DEFAULT_PRINCIPAL: &str = "kafkaclient";

#[derive(Clone)]
pub enum Sasl {
    /// PLAIN or SCRAM. The first login is used, and the next is tried if a broker turns it down.
    Password { mechanism: &'static str, logins: Vec<Login> },
    /// The extensions are sent along with each token.
    Token { source: TokenSource, extensions: Vec<(String, String)> },
    /// librdkafka makes the token itself, from these claims.
    UnsecuredToken { claims: Option<Property> },
    /// Without credentials, the user's own ticket cache serves.
    Kerberos { service: Option<Property>, credentials: Option<Kerberos> },
}

#[derive(Clone)]
pub struct Login {
    pub name: Property,
    pub password: Property,
}

#[derive(Clone)]
pub enum Kerberos {
    Keytab { path: String, principal: String },
    TicketCache(String),
}

impl Sasl {
    pub fn of(pool: &Pool, token_command: Option<String>) -> Result<Self> {
        // MSK takes the same signature as an OAUTHBEARER token, whichever mechanism the settings name.
        if token_command.is_none() && msk::is_wanted(pool) {
            return Ok(Self::Token { source: TokenSource::MskIam(msk::settings(pool)?), extensions: Vec::new() });
        }
        // The command does the work of whatever Java classes the settings name.
        match if token_command.is_some() { "OAUTHBEARER" } else { mechanism(pool)? } {
            "OAUTHBEARER" => {
                let extensions = oauth::extensions(pool)?;
                Ok(match oauth::source(pool, token_command)? {
                    Some(source) => Self::Token { source, extensions },
                    None => Self::UnsecuredToken { claims: pool.get("sasl.oauthbearer.config").cloned() },
                })
            }
            "GSSAPI" => kerberos(pool),
            mechanism => Ok(Self::Password { mechanism, logins: logins(pool, mechanism)? }),
        }
    }

    pub fn mechanism(&self) -> &'static str {
        match self {
            Self::Password { mechanism, .. } => mechanism,
            Self::Token { .. } | Self::UnsecuredToken { .. } => "OAUTHBEARER",
            Self::Kerberos { .. } => "GSSAPI",
        }
    }
}

/// Whether the settings say how to log in, or that there is no login, and so have no use for a token command.
pub fn settles_login(pool: &Pool) -> bool {
    let protocol = pool.value("security.protocol").and_then(|name| name.parse::<Protocol>().ok());
    let token_source = pool.latest(&["sasl.oauthbearer.token.endpoint.url", jaas::TOKEN_FILE, jaas::ACCESS_TOKEN]);
    protocol.is_some_and(|protocol| !protocol.has_sasl())
        || pool.wants_password()
        || pool.value("sasl.mechanism").is_some_and(|it| it.eq_ignore_ascii_case("GSSAPI"))
        || (pool.check_login().is_ok() && (token_source.is_some() || msk::is_wanted(pool)))
}

fn logins(pool: &Pool, mechanism: &str) -> Result<Vec<Login>> {
    let (Some(name), Some(password)) = (pool.get("sasl.username"), pool.get("sasl.password")) else {
        bail!(
            "{mechanism} needs a user name and a password. Set sasl.jaas.config, or sasl.username and sasl.password. A JAAS file in KAFKA_OPTS is not read."
        );
    };
    let mut logins = vec![Login { name: name.clone(), password: password.clone() }];
    if !(name.value.is_ascii() && password.value.is_ascii()) {
        let garbled = |it: &Property| Property { value: files::latin1(it.value.as_bytes()), ..it.clone() };
        logins.push(Login { name: garbled(name), password: garbled(password) });
    }
    Ok(logins)
}

fn mechanism(pool: &Pool) -> Result<&'static str> {
    let java_only = "names Java code, which laglens cannot run. If it fetches a token, use --token-command.";
    let module = pool.get(jaas::MODULE);
    let login_handler = pool.get("sasl.login.callback.handler.class");
    let foreign = (module.filter(|module| !MODULES.contains(&module.value.as_str())))
        .or(login_handler.filter(|class| {
            !class.value.contains("kafka.common.security.oauthbearer.")
                && !class.value.ends_with(".JaasClientOauthLoginCallbackHandler")
        }))
        .or(pool
            .get("sasl.client.callback.handler.class")
            .filter(|class| !class.value.contains("kafka.common.security.")));
    if let Some(property) = foreign {
        return Err(property.error(java_only));
    }
    match pool.get("sasl.mechanism") {
        Some(chosen) => {
            MECHANISMS.into_iter().find(|known| known.eq_ignore_ascii_case(&chosen.value)).ok_or_else(|| {
                chosen
                    .error(format_args!("is not one of {}. Write one of them, without quotes.", MECHANISMS.join(", ")))
            })
        }
        None if pool.latest(&["sasl.kerberos.service.name", "sasl.kerberos.principal"]).is_some() => Ok("GSSAPI"),
        None if module.is_some_and(|module| module.value == "Krb5LoginModule") => Ok("GSSAPI"),
        None => {
            bail!("SASL needs a mechanism and credentials. Set sasl.mechanism to one of {}.", MECHANISMS.join(", "))
        }
    }
}

fn kerberos(pool: &Pool) -> Result<Sasl> {
    if !cfg!(feature = "kerberos") {
        bail!(
            "this build has no Kerberos (GSSAPI). Install Cyrus SASL's headers (Debian: libsasl2-dev), and build laglens with --features kerberos."
        );
    }
    let is_declined = pool.value(jaas::USE_KEYTAB).is_some_and(|value| value.eq_ignore_ascii_case("false"));
    let credentials = match pool.value("sasl.kerberos.keytab") {
        Some(path) if !is_declined => {
            let principal = pool.value("sasl.kerberos.principal").unwrap_or(DEFAULT_PRINCIPAL).to_owned();
            Some(Kerberos::Keytab { path: path.to_owned(), principal })
        }
        _ => pool.value(jaas::TICKET_CACHE).map(|name| Kerberos::TicketCache(name.to_owned())),
    };
    Ok(Sasl::Kerberos { service: pool.get("sasl.kerberos.service.name").cloned(), credentials })
}
