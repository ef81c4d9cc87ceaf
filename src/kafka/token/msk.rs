//! Amazon MSK's IAM token: a signed request to connect, which is encoded and never sent.

use std::time::Duration;

use anyhow::Result;
use aws_sigv4::http_request::{SignatureLocation, SigningSettings};
use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use jiff::Timestamp;

use super::answer::Token;
use crate::config::client::MskIam;
use crate::net::aws::Keys;

const LIFE: Duration = Duration::from_mins(15);

pub fn token(MskIam { region, profile, .. }: &MskIam, timeout: Duration) -> Result<Token> {
    let (keys, now) = (Keys::find("MSK IAM", profile.as_deref(), timeout)?, Timestamp::now());
    let expires = keys.expiration.map_or(now + LIFE, |end| end.min(now + LIFE));
    Ok(Token { value: signed(keys, region, now)?, expires })
}

fn signed(keys: Keys, region: &str, now: Timestamp) -> Result<String> {
    let mut settings = SigningSettings::default();
    (settings.signature_location, settings.expires_in) = (SignatureLocation::QueryParams, Some(LIFE));
    let url = format!("https://kafka.{region}.amazonaws.com/?Action=kafka-cluster%3AConnect");
    let signature = keys.sign(&url, "kafka-cluster", region, settings, now)?;

    let mut query = form_urlencoded::Serializer::for_suffix(url.clone(), 0);
    query.extend_pairs(signature.params()).append_pair("User-Agent", concat!("laglens/", env!("CARGO_PKG_VERSION")));
    Ok(BASE64_URL_SAFE_NO_PAD.encode(query.finish().replace('+', "%20")))
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use serde::Deserialize;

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
