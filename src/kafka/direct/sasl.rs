//! Logging in with PLAIN, SCRAM or OAUTHBEARER.
//!
//! SCRAM is built from OpenSSL's parts. The `rsasl` crate panics on a short field from the server.

use std::ops::RangeInclusive;
use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD as BASE64;
use openssl::hash::{MessageDigest, hash};
use openssl::pkey::PKey;
use openssl::sign::Signer;

use super::connection::Connection;
use super::failure::Failure;
use super::messages::Api;
use crate::config::client::Sasl;
use crate::kafka::api::TOO_MANY_CONNECTS;
use crate::kafka::token::Supply;

/// These are librdkafka's bounds. More would hold the thread.
const ITERATIONS: RangeInclusive<usize> = 1..=1_000_000;

/// Gives the session's life, if the broker limits it.
pub fn log_in(connection: &mut Connection, sasl: &Sasl, tokens: Option<&Supply>) -> Result<Option<Duration>, Failure> {
    connection.send(Api::SASL_HANDSHAKE, |body| _ = body.string(sasl.mechanism()))?;
    let (error, _offered) =
        connection.receive(|_, body| Some((body.i16()?, body.list(|it| it.string().map(drop))?)))?;
    let mut life = 0;
    let mut exchange = |message: String| {
        connection.send(Api::SASL_AUTHENTICATE, |body| _ = body.count(Some(message.len())).raw(message.as_bytes()))?;
        let (error, words, reply, millis) = connection.receive(|_, body| {
            Some((
                body.i16()?,
                body.nullable_string()?.unwrap_or_default().to_vec(),
                body.bytes()?.to_vec(),
                body.i64()?,
            ))
        })?;
        if error != 0 && String::from_utf8_lossy(&words).contains(TOO_MANY_CONNECTS) {
            return Err(Failure::TooManyConnects);
        }
        life = millis;
        match String::from_utf8(reply) {
            Ok(text) if error == 0 => Ok(text),
            _ => Err(Failure::Login),
        }
    };
    match sasl {
        Sasl::Password { mechanism, logins } if let (0, [login, ..]) = (error, &logins[..]) => {
            let (name, password) = (&login.name.value, &login.password.value);
            match *mechanism {
                "PLAIN" => drop(exchange(format!("\0{name}\0{password}"))?),
                "SCRAM-SHA-256" => scram(MessageDigest::sha256(), name, password, &nonce()?, exchange)?,
                _ => scram(MessageDigest::sha512(), name, password, &nonce()?, exchange)?,
            }
        }
        Sasl::Token { extensions, .. } if error == 0 => {
            let token = tokens.and_then(Supply::token).ok_or(Failure::Silent)?;
            let extensions: String = extensions.iter().map(|(key, value)| format!("{key}={value}\x01")).collect();
            // A broker that turns the token down says why, and one that takes it says nothing.
            if !exchange(format!("n,,\x01auth=Bearer {token}\x01{extensions}\x01"))?.is_empty() {
                return Err(Failure::Login);
            }
        }
        _ => return Err(Failure::Login),
    }
    Ok(u64::try_from(life).ok().filter(|life| *life > 0).map(Duration::from_millis))
}

fn nonce() -> Result<String, Failure> {
    let mut bytes = [0; 24];
    openssl::rand::rand_bytes(&mut bytes)?;
    Ok(BASE64.encode(bytes))
}

/// It follows RFC 5802, except that names and passwords are not normalised, since Kafka does not do so.
pub(super) fn scram(
    digest: MessageDigest,
    name: &str,
    password: &str,
    nonce: &str,
    mut exchange: impl FnMut(String) -> Result<String, Failure>,
) -> Result<(), Failure> {
    let first = format!("n={},r={nonce}", name.replace('=', "=3D").replace(',', "=2C"));
    let challenge = exchange(format!("n,,{first}"))?;
    let field = |name| challenge.split(',').find_map(|field| field.strip_prefix(name));
    let (Some(nonce), Some(salt), Some(iterations)) = (
        field("r=").filter(|both| both.starts_with(nonce) && both.len() > nonce.len()),
        field("s=").and_then(|salt| BASE64.decode(salt).ok()),
        field("i=").and_then(|count| count.parse().ok()).filter(|count| ITERATIONS.contains(count)),
    ) else {
        return Err(Failure::Login);
    };
    let mut salted = vec![0; digest.size()];
    openssl::pkcs5::pbkdf2_hmac(password.as_bytes(), &salt, iterations, digest, &mut salted)?;
    let hmac = |key: &[u8], text: &str| Signer::new(digest, &*PKey::hmac(key)?)?.sign_oneshot_to_vec(text.as_bytes());
    let (last, client_key) = (format!("c=biws,r={nonce}"), hmac(&salted, "Client Key")?);
    let signed = format!("{first},{challenge},{last}");
    let signature = hmac(&hash(digest, &client_key)?, &signed)?;
    let proof: Vec<u8> = client_key.iter().zip(signature).map(|(key, signature)| key ^ signature).collect();
    let expected = format!("v={}", BASE64.encode(hmac(&hmac(&salted, "Server Key")?, &signed)?));
    let verifier = exchange(format!("{last},p={}", BASE64.encode(proof)))?;
    if verifier.split(',').next() == Some(&expected) { Ok(()) } else { Err(Failure::Login) }
}
