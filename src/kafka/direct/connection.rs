//! One connection: its socket, Kafka's frames, and the versions that the broker speaks.

use std::collections::VecDeque;
use std::io::{self, Read, Write};
use std::net::{SocketAddr, TcpStream, ToSocketAddrs};
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use openssl::ssl::SslContext;

use super::failure::Failure;
use super::messages::{self, Api, Versions};
use super::sasl;
use crate::config::Settings;
use crate::kafka::api::wire::{Reader, Writer};
use crate::kafka::deadline::DIRECT_SILENCE;
use crate::kafka::throttles::Throttles;
use crate::kafka::token::Supply;
use crate::net::tls;

/// This is librdkafka's default for `receive.message.max.bytes`.
const LARGEST_RESPONSE: u32 = 100_000_000;

/// A new session is begun when this share of the old one's life has passed.
const SESSION_USED: f64 = 0.85;

trait Stream: Read + Write + Send {}

impl<T: Read + Write + Send> Stream for T {}

/// All brokers' threads share it.
pub struct Connector {
    pub settings: Settings,
    tokens: Option<Supply>,
    pub throttles: Arc<Throttles>,
    /// It is built on first use, since loading the system's authorities takes a while.
    tls: OnceLock<Option<SslContext>>,
}

impl Connector {
    pub fn new(settings: &Settings, tokens: Option<Supply>, throttles: Arc<Throttles>) -> Self {
        Self { settings: settings.clone(), tokens, throttles, tls: OnceLock::new() }
    }

    pub fn connect(&self, address: &str) -> Result<Connection, Failure> {
        let (client, socket) = (&self.settings.client, self.socket(address)?);
        let stream: Box<dyn Stream> = match &client.tls {
            Some(settings) => {
                let context = self.tls.get_or_init(|| tls::context(settings).ok()).as_ref().ok_or(Failure::Tls)?;
                let host = address.rsplit_once(':').map_or(address, |(host, _)| host);
                Box::new(tls::connect(context, settings, host, socket).map_err(|_| Failure::Tls)?)
            }
            None => Box::new(socket),
        };
        let mut connection = Connection {
            stream,
            client_id: client.passed_on("client.id").unwrap_or("laglens").to_owned(),
            largest: client
                .passed_on("receive.message.max.bytes")
                .and_then(|it| it.parse().ok())
                .unwrap_or(LARGEST_RESPONSE),
            versions: Versions::new(),
            correlation_id: 0,
            awaited: VecDeque::new(),
            renew_at: None,
        };
        connection.ask_for_versions()?;
        if let Some(settings) = &client.sasl {
            let started = Instant::now();
            let life = sasl::log_in(&mut connection, settings, self.tokens.as_ref())?;
            connection.renew_at = life.and_then(|life| started.checked_add(life.mul_f64(SESSION_USED)));
        }
        Ok(connection)
    }

    fn socket(&self, address: &str) -> io::Result<TcpStream> {
        let is_allowed = |address: &SocketAddr| match self.settings.client.passed_on("broker.address.family") {
            Some(family) if family.eq_ignore_ascii_case("v4") => address.is_ipv4(),
            Some(family) if family.eq_ignore_ascii_case("v6") => address.is_ipv6(),
            _ => true,
        };
        let timeout = self.settings.timeout.length;
        let mut socket = Err(io::ErrorKind::AddrNotAvailable.into());
        for address in self.settings.tunnels.follow(address).to_socket_addrs()?.filter(is_allowed) {
            socket = socket.or_else(|_| TcpStream::connect_timeout(&address, timeout.mul_f64(DIRECT_SILENCE / 2.0)));
        }
        let socket = socket?;
        socket.set_nodelay(true)?;
        // These only end a thread that has been given up on.
        socket.set_read_timeout(Some(timeout))?;
        socket.set_write_timeout(Some(timeout))?;
        Ok(socket)
    }
}

pub struct Connection {
    stream: Box<dyn Stream>,
    client_id: String,
    largest: u32,
    pub versions: Versions,
    correlation_id: i32,
    /// The correlation id, the version and the size of each unanswered request. A broker answers them in order.
    awaited: VecDeque<(i32, Api, usize)>,
    renew_at: Option<Instant>,
}

impl Connection {
    pub fn is_expiring(&self) -> bool {
        self.renew_at.is_some_and(|time| Instant::now() >= time)
    }

    pub fn unanswered_bytes(&self) -> usize {
        self.awaited.iter().map(|(.., size)| size).sum()
    }

    pub fn ask_for_versions(&mut self) -> Result<(), Failure> {
        self.send(Api::API_VERSIONS, |_| {})?;
        self.versions = self.receive(|_, body| messages::versions(body))?;
        Ok(())
    }

    pub fn send(&mut self, api: Api, body: impl FnOnce(&mut Writer)) -> Result<(), Failure> {
        self.correlation_id = self.correlation_id.wrapping_add(1);
        let mut frame = Writer::default();
        frame.raw(&[0; 4]).raw(&api.key.to_be_bytes()).raw(&api.version.to_be_bytes());
        frame.raw(&self.correlation_id.to_be_bytes()).string(&self.client_id).is_flexible = api.is_flexible;
        body(frame.no_tagged_fields());
        let size = (frame.bytes.len() - 4) as u32;
        frame.bytes[..4].copy_from_slice(&size.to_be_bytes());
        self.awaited.push_back((self.correlation_id, api, frame.bytes.len()));
        Ok(self.stream.write_all(&frame.bytes)?)
    }

    pub fn receive<T>(&mut self, decode: impl FnOnce(Api, &mut Reader) -> Option<T>) -> Result<T, Failure> {
        let (correlation_id, api, _) = self.awaited.pop_front().ok_or(Failure::Garbled)?;
        let mut size = [0; 4];
        self.stream.read_exact(&mut size)?;
        let size = Some(u32::from_be_bytes(size)).filter(|size| *size <= self.largest).ok_or(Failure::Oversized)?;
        // The buffer grows with the bytes that come, whatever size was announced.
        let mut frame = Vec::new();
        if (&mut self.stream).take(size.into()).read_to_end(&mut frame)? < size as usize {
            return Err(Failure::Broken(io::ErrorKind::UnexpectedEof));
        }
        let body = frame.strip_prefix(&correlation_id.to_be_bytes());
        body.and_then(|body| messages::whole(body, api, |body| decode(api, body))).ok_or(Failure::Garbled)
    }
}
