//! TLS for HTTP. ureq's own cannot end a chain at a certificate that is no root, as a truststore may.

use std::io::{self, Read, Write};
use std::sync::OnceLock;

use openssl::ssl::{SslContext, SslStream};
use ureq::Error;
use ureq::unversioned::transport::{
    Buffers, ConnectionDetails, Connector, Either, LazyBuffers, NextTimeout, Transport, TransportAdapter,
};

use super::tls::{self, TlsError};
use crate::config::client::Tls;

pub struct Https {
    settings: Tls,
    /// Made once, since loading the system's authorities takes longer than a handshake.
    context: OnceLock<Option<SslContext>>,
}

impl Https {
    pub fn new(settings: Tls) -> Self {
        Self { settings, context: OnceLock::new() }
    }
}

impl std::fmt::Debug for Https {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str("Https")
    }
}

impl<Plain: Transport> Connector<Plain> for Https {
    type Out = Either<Plain, Encrypted>;

    fn connect(&self, details: &ConnectionDetails, plain: Option<Plain>) -> Result<Option<Self::Out>, Error> {
        let plain = plain.ok_or(Error::ConnectionFailed)?;
        if !details.needs_tls() {
            return Ok(Some(Either::A(plain)));
        }
        let mut socket = TransportAdapter::new(plain.boxed(), details.current_time.clone());
        socket.set_timeout(details.timeout);
        let host = details.uri.host().unwrap_or_default();
        let context =
            self.context.get_or_init(|| tls::context(&self.settings).ok()).as_ref().ok_or(TlsError::Handshake);
        let stream = context.and_then(|context| tls::connect(context, &self.settings, host, socket)).map_err(
            |error| match error {
                TlsError::Broken(kind) => Error::Io(io::Error::from(kind)),
                refusal => Error::Other(refusal.into()),
            },
        )?;
        let buffers = LazyBuffers::new(details.config.input_buffer_size(), details.config.output_buffer_size());
        Ok(Some(Either::B(Encrypted { stream, buffers })))
    }
}

pub struct Encrypted {
    stream: SslStream<TransportAdapter>,
    buffers: LazyBuffers,
}

impl std::fmt::Debug for Encrypted {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str("Encrypted")
    }
}

impl Transport for Encrypted {
    fn buffers(&mut self) -> &mut dyn Buffers {
        &mut self.buffers
    }

    fn transmit_output(&mut self, amount: usize, timeout: NextTimeout) -> Result<(), Error> {
        self.stream.get_mut().set_timeout(timeout);
        Ok(self.stream.write_all(&self.buffers.output()[..amount])?)
    }

    fn await_input(&mut self, timeout: NextTimeout) -> Result<bool, Error> {
        self.stream.get_mut().set_timeout(timeout);
        let amount = self.stream.read(self.buffers.input_append_buf())?;
        self.buffers.input_appended(amount);
        Ok(amount > 0)
    }

    fn is_open(&mut self) -> bool {
        self.stream.get_mut().get_mut().is_open()
    }

    fn is_tls(&self) -> bool {
        true
    }
}
