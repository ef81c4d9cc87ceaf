//! Amazon MSK's IAM token: a signed request to connect, which is encoded and never sent.

use std::io;
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use aws_credential_types::Credentials;
use aws_sigv4::http_request::{SignableBody, SignableRequest, SignatureLocation, SigningSettings, sign};
use aws_sigv4::sign::v4::SigningParams;
use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use jiff::Timestamp;
use serde::Deserialize;

use super::answer::Token;
use crate::config::client::MskIam;
use crate::config::variable;
use crate::subprocess::{self, Stream};

const LIFE: Duration = Duration::from_mins(15);

/// The field names are those of `aws configure export-credentials`.
#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Keys {
    access_key_id: String,
    secret_access_key: String,
    session_token: Option<String>,
    expiration: Option<Timestamp>,
}

pub fn token(MskIam { region, profile, .. }: &MskIam, timeout: Duration) -> Result<Token> {
    let from_environment = profile.is_none().then(environment).flatten();
    let keys = from_environment.map_or_else(|| exported(profile.as_deref(), timeout), Ok)?;
    let now = Timestamp::now();
    let expires = keys.expiration.map_or(now + LIFE, |end| end.min(now + LIFE));
    ensure!(expires > now, "the AWS credentials have expired. Log in again, and check this machine's clock.");
    Ok(Token { value: signed(keys, region, now)?, expires })
}

fn environment() -> Option<Keys> {
    Some(Keys {
        access_key_id: variable("AWS_ACCESS_KEY_ID")?,
        secret_access_key: variable("AWS_SECRET_ACCESS_KEY")?,
        session_token: variable("AWS_SESSION_TOKEN"),
        expiration: variable("AWS_CREDENTIAL_EXPIRATION").and_then(|time| time.parse().ok()),
    })
}

/// The aws command knows profiles, roles and single sign-on. Its output is never shown.
fn exported(profile: Option<&str>, timeout: Duration) -> Result<Keys> {
    const NAME: &str = "aws configure export-credentials";
    let mut command = Command::new("aws");
    command.args(["configure", "export-credentials"]).args(profile.map(|name| format!("--profile={name}")));
    let (status, output) = subprocess::run(command, Stream::Stdout, timeout, || false)
        .map_err(|cause| match (cause.kind(), profile) {
            (io::ErrorKind::NotFound, None) => anyhow!(
                "MSK IAM has no credentials. Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or install the aws command, version 2.9 or later."
            ),
            _ => anyhow!("cannot run {NAME}: {cause}. Install the aws command, version 2.9 or later."),
        })?
        .with_context(|| format!("{NAME} did not end in time. Run it by hand, or raise --timeout."))?;
    ensure!(status.success(), "{NAME} failed ({status}). Run it by hand to see its message; aws sso login may be due.");
    serde_json::from_str(&output).map_err(|_| anyhow!("{NAME} gave no credentials. Run it by hand to see why."))
}

fn signed(keys: Keys, region: &str, now: Timestamp) -> Result<String> {
    let identity =
        Credentials::new(keys.access_key_id, keys.secret_access_key, keys.session_token, None, "laglens").into();
    let mut settings = SigningSettings::default();
    (settings.signature_location, settings.expires_in) = (SignatureLocation::QueryParams, Some(LIFE));
    let builder = SigningParams::builder().identity(&identity).region(region).name("kafka-cluster");
    let parameters =
        builder.time(std::time::UNIX_EPOCH + now.as_duration().unsigned_abs()).settings(settings).build()?.into();
    let url = format!("https://kafka.{region}.amazonaws.com/?Action=kafka-cluster%3AConnect");
    let request = SignableRequest::new("GET", &url, std::iter::empty(), SignableBody::Bytes(&[]))?;
    let (signature, _) = sign(request, &parameters)?.into_parts();

    let mut query = form_urlencoded::Serializer::for_suffix(url.clone(), 0);
    query.extend_pairs(signature.params()).append_pair("User-Agent", concat!("laglens/", env!("CARGO_PKG_VERSION")));
    Ok(BASE64_URL_SAFE_NO_PAD.encode(query.finish().replace('+', "%20")))
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;

    /// The order of the parameters and the user agent are not signed.
    fn parts(token: &str) -> (String, BTreeMap<String, String>) {
        let url = String::from_utf8(BASE64_URL_SAFE_NO_PAD.decode(token).unwrap()).unwrap();
        let (place, query) = url.split_once('?').unwrap();
        let pairs = query.split('&').map(|pair| pair.split_once('=').unwrap()).filter(|(key, _)| *key != "User-Agent");
        (place.to_owned(), pairs.map(|(key, value)| (key.to_owned(), value.to_owned())).collect())
    }

    #[test]
    fn the_token_is_that_of_awss_own_signer() {
        let fixture: serde_json::Value =
            serde_json::from_str(include_str!("../../../tests/fixtures/msk-tokens.json")).unwrap();
        let cases = fixture["cases"].as_array().unwrap();
        assert_eq!(cases.len(), 3);
        for case in cases {
            let text = |field: &str| case[field].as_str().unwrap();
            let ours = signed(Keys::deserialize(case).unwrap(), text("region"), text("time").parse().unwrap()).unwrap();
            assert_eq!(parts(&ours), parts(text("token")));
        }
    }
}
