//! A token endpoint on loopback. Its tokens are unsigned, which the test broker accepts.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use base64::Engine;
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD};
use openssl::ssl::{SslAcceptor, SslMethod};

use super::SECRET;
use crate::common::{Background, every};

pub fn token(seconds: i64) -> String {
    let now = jiff::Timestamp::now().as_second();
    let claims = format!(r#"{{"sub":"admin","iat":{},"exp":{}}}"#, now - 1, now + seconds);
    [r#"{"alg":"none"}"#, &claims, ""].map(|part| BASE64_URL_SAFE_NO_PAD.encode(part)).join(".")
}

pub struct Endpoint {
    pub url: String,
    /// The body of each request that got a token.
    pub granted: Arc<Mutex<Vec<String>>>,
    /// So many of the next requests get 503.
    pub outages: Arc<AtomicUsize>,
    _server: Background,
}

/// For the client `app`. With a keystore, it speaks HTTPS.
pub fn endpoint(seconds: i64, keystore: Option<&Path>) -> Endpoint {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let url =
        format!("{}://{}/token", if keystore.is_some() { "https" } else { "http" }, listener.local_addr().unwrap());
    let acceptor = keystore.map(|path| {
        let store = openssl::pkcs12::Pkcs12::from_der(&std::fs::read(path).unwrap()).unwrap().parse2(SECRET).unwrap();
        let mut acceptor = SslAcceptor::mozilla_intermediate_v5(SslMethod::tls()).unwrap();
        acceptor.set_certificate(&store.cert.unwrap()).unwrap();
        acceptor.set_private_key(&store.pkey.unwrap()).unwrap();
        store.ca.unwrap().into_iter().for_each(|issuer| acceptor.add_extra_chain_cert(issuer).unwrap());
        acceptor.build()
    });
    let granted = Arc::<Mutex<Vec<_>>>::default();
    let (log, outages) = (granted.clone(), Arc::<AtomicUsize>::default());
    let left = outages.clone();
    let _server = every(5, move || {
        let Ok((socket, _)) = listener.accept() else { return };
        socket.set_nonblocking(false).unwrap();
        let is_out = left.fetch_update(Ordering::Relaxed, Ordering::Relaxed, |left| left.checked_sub(1)).is_ok();
        let body = match &acceptor {
            Some(acceptor) => acceptor.accept(socket).ok().and_then(|socket| answer(socket, seconds, is_out)),
            None => answer(socket, seconds, is_out),
        };
        log.lock().unwrap().extend(body);
    });
    Endpoint { url, granted, outages, _server }
}

fn answer(mut socket: impl Read + Write, seconds: i64, is_out: bool) -> Option<String> {
    let mut reader = BufReader::new(&mut socket);
    let head: Vec<_> = reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let length = head.iter().find_map(|line| line.to_lowercase().strip_prefix("content-length: ")?.parse().ok())?;
    let mut form = String::new();
    reader.take(length).read_to_string(&mut form).ok()?;
    let known =
        head.iter().any(|line| line.ends_with(&format!("Basic {}", BASE64_STANDARD.encode(format!("app:{SECRET}")))));
    let (status, body) = match known {
        _ if is_out => (503, "try later".to_owned()),
        true => (200, format!(r#"{{"access_token":"{}","expires_in":{seconds}}}"#, token(seconds))),
        false => (401, format!(r#"{{"error":"invalid_client","error_description":"expected {SECRET}"}}"#)),
    };
    write!(socket, "HTTP/1.1 {status} X\r\nContent-Length: {}\r\nConnection: close\r\n\r\n{body}", body.len()).ok()?;
    (status == 200).then_some(form)
}
