//! A broker that does TLS and a login, and little else. It can do what no Apache Kafka would, and has no cluster id.

use std::io::{Read, Write};
use std::net::TcpListener;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use bytes::Bytes;
use kafka_protocol::messages::api_versions_response::ApiVersion;
use kafka_protocol::messages::metadata_response::MetadataResponseBroker;
use kafka_protocol::messages::*;
use kafka_protocol::protocol::{Decodable, StrBytes, decode_request_header_from_buffer};
use openssl::hash::MessageDigest;
use openssl::pkey::PKey;
use openssl::sign::Signer;
use openssl::ssl::SslAcceptor;

use super::messages::bytes_of;

pub const PASSWORD: &str = "pencil";
const SASL_AUTHENTICATION_FAILED: i16 = 58;

#[derive(Clone)]
pub struct Guarded {
    pub tls: SslAcceptor,
    pub advertised_host: &'static str,
    pub iterations: usize,
    /// It answers so many logins as MSK does when they come too fast.
    pub busy_logins: usize,
}

impl Guarded {
    /// Gives its address, and a count of the logins that have begun.
    pub fn start(self) -> (String, Arc<AtomicUsize>) {
        let (listener, logins) = (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::<AtomicUsize>::default());
        let answer = (listener.local_addr().unwrap().to_string(), logins.clone());
        std::thread::spawn(move || {
            for socket in listener.incoming().take(50).flatten() {
                let (broker, logins) = (self.clone(), logins.clone());
                std::thread::spawn(move || broker.serve(broker.tls.accept(socket).ok()?, &logins));
            }
        });
        answer
    }

    fn serve(&self, mut socket: impl Read + Write, logins: &AtomicUsize) -> Option<()> {
        let mut transcript = String::new();
        loop {
            let mut size = [0; 4];
            socket.read_exact(&mut size).ok()?;
            let mut request = vec![0; u32::from_be_bytes(size) as usize];
            socket.read_exact(&mut request).ok()?;
            let mut request = Bytes::from(request);
            let header = decode_request_header_from_buffer(&mut request).ok()?;
            let (key, version) = (ApiKey::try_from(header.request_api_key).ok()?, header.request_api_version);
            let body = match key {
                ApiKey::ApiVersions => {
                    let api = |(key, newest)| ApiVersion::default().with_api_key(key).with_max_version(newest);
                    let apis = [(3, 4), (16, 5), (17, 1), (18, 3), (36, 1)].map(api);
                    bytes_of(&ApiVersionsResponse::default().with_api_keys(apis.into()), version)
                }
                ApiKey::SaslHandshake => bytes_of(&SaslHandshakeResponse::default(), version),
                ApiKey::SaslAuthenticate => {
                    let message = SaslAuthenticateRequest::decode(&mut request, version).ok()?.auth_bytes;
                    let is_busy = transcript.is_empty() && logins.fetch_add(1, Ordering::Relaxed) < self.busy_logins;
                    let answer = match is_busy {
                        true => Err("Too many connects"),
                        false => self.log_in(std::str::from_utf8(&message).ok()?, &mut transcript).ok_or("Wrong"),
                    };
                    let response = SaslAuthenticateResponse::default();
                    let response = match answer {
                        Ok(text) => response.with_auth_bytes(text.into()),
                        Err(why) => {
                            response.with_error_code(SASL_AUTHENTICATION_FAILED).with_error_message(Some(why.into()))
                        }
                    };
                    bytes_of(&response, version)
                }
                ApiKey::Metadata => {
                    let host = StrBytes::from(self.advertised_host);
                    let broker =
                        MetadataResponseBroker::default().with_node_id(1.into()).with_host(host).with_port(9092);
                    bytes_of(&MetadataResponse::default().with_brokers(vec![broker]), version)
                }
                _ => bytes_of(&ListGroupsResponse::default(), version),
            };
            let head = ResponseHeader::default().with_correlation_id(header.correlation_id);
            let frame = [bytes_of(&head, key.response_header_version(version)), body].concat();
            socket.write_all(&[&(frame.len() as u32).to_be_bytes()[..], &frame].concat()).ok()?;
        }
    }

    /// With SCRAM it proves that it knows the password, and takes the client's proof on trust.
    fn log_in(&self, message: &str, transcript: &mut String) -> Option<String> {
        if let Some(first) = message.strip_prefix("n,,") {
            let challenge = format!("r={}more,s=c2FsdA==,i={}", first.split_once(",r=")?.1, self.iterations);
            *transcript = format!("{first},{challenge},");
            return Some(challenge);
        }
        let Some((last, _proof)) = message.split_once(",p=") else {
            return (message.rsplit('\0').next() == Some(PASSWORD)).then(String::new);
        };
        let (digest, mut salted) = (MessageDigest::sha256(), [0; 32]);
        openssl::pkcs5::pbkdf2_hmac(PASSWORD.as_bytes(), b"salt", self.iterations, digest, &mut salted).ok()?;
        let hmac =
            |key: &[u8], text: &str| Signer::new(digest, &*PKey::hmac(key)?)?.sign_oneshot_to_vec(text.as_bytes());
        let signature = hmac(&hmac(&salted, "Server Key").ok()?, &format!("{transcript}{last}")).ok()?;
        Some(format!("v={}", BASE64_STANDARD.encode(signature)))
    }
}
