//! A token and its expiry, from what a command or an endpoint gave.

use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use jiff::Timestamp;
use serde_json::Value;

/// For a token that does not say.
const ASSUMED_LIFE: Duration = Duration::from_secs(300);
const LONGEST_LIFE: Duration = Duration::from_secs(86_400);

pub struct Token {
    pub value: String,
    pub expires: Timestamp,
}

/// A bare token, or JSON that holds one. The error completes a sentence about the source.
pub fn parse(text: &str, now: Timestamp) -> Result<Token, &'static str> {
    let json: Value = serde_json::from_str(text).unwrap_or_default();
    let value = match json.is_object() {
        true => {
            ["access_token", "accessToken", "token"].iter().find_map(|field| json[field].as_str()).unwrap_or_default()
        }
        false => json.as_str().unwrap_or(text.trim()),
    };
    if value.is_empty() || value.contains(char::is_whitespace) {
        return Err("gave no token. It must give the token alone, or JSON with access_token.");
    }
    let seconds = |value: &Value| value.as_f64().or_else(|| value.as_str()?.parse().ok());
    let claims =
        value.split('.').nth(1).and_then(|part| BASE64_URL_SAFE_NO_PAD.decode(part.trim_end_matches('=')).ok());
    let claims: Value = claims.and_then(|claims| serde_json::from_slice(&claims).ok()).unwrap_or_default();
    let by_claim = seconds(&claims["exp"]).map(|exp| exp - now.as_duration().as_secs_f64());
    let life = by_claim.into_iter().chain(seconds(&json["expires_in"])).reduce(f64::min);
    let life = life.unwrap_or(ASSUMED_LIFE.as_secs_f64()).min(LONGEST_LIFE.as_secs_f64());
    match Duration::try_from_secs_f64(life) {
        Ok(life) if !life.is_zero() => Ok(Token { value: value.to_owned(), expires: now + life }),
        _ => Err("gave a token that has expired. Renew it, and check this machine's clock."),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_earliest_expiry_counts() {
        let jwt = |exp| format!("e30.{}.", BASE64_URL_SAFE_NO_PAD.encode(format!(r#"{{"exp":{exp}}}"#)));
        let life = |text: &str| {
            parse(text, Timestamp::from_second(1000).unwrap()).ok().map(|it| it.expires.as_second() - 1000)
        };
        assert_eq!(life("opaque\n"), Some(300));
        assert_eq!(life(&jwt("1060")), Some(60));
        assert_eq!(life(&jwt("1e300")), Some(86_400));
        assert_eq!(life(&format!(r#"{{"access_token":"{}","expires_in":"20"}}"#, jwt("1060"))), Some(20));
        for bad in ["", "please log in", "{}", &jwt("999")] {
            assert_eq!(life(bad), None);
        }
    }
}
