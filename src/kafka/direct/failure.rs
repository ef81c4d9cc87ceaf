//! Why the direct client could not serve a broker. Only `--verbose` shows it, and never in a broker's words.

use std::{fmt, io};

use crate::kafka::api::ErrorCode;

#[derive(Debug)]
pub enum Failure {
    Broken(io::ErrorKind),
    Silent,
    Garbled,
    Oversized,
    Tls,
    Login,
    TooManyConnects,
}

impl Failure {
    /// The error of a request that librdkafka cannot take over.
    pub fn code(&self) -> ErrorCode {
        match self {
            Self::Broken(_) => ErrorCode::TRANSPORT,
            Self::Silent => ErrorCode::TIMED_OUT,
            Self::Garbled | Self::Oversized => ErrorCode::BAD_MESSAGE,
            Self::Tls | Self::Login | Self::TooManyConnects => ErrorCode::DIRECT_CLIENT_FAILED,
        }
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::Broken(error.kind())
    }
}

impl From<openssl::error::ErrorStack> for Failure {
    fn from(_: openssl::error::ErrorStack) -> Self {
        Self::Tls
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Broken(kind) => write!(out, "the connection failed ({kind})"),
            Self::Silent => out.write_str("it did not answer in time"),
            Self::Garbled => out.write_str("its response cannot be decoded"),
            Self::Oversized => out.write_str("its response is above receive.message.max.bytes"),
            Self::Tls => out.write_str("TLS failed"),
            Self::Login => out.write_str("the login failed"),
            Self::TooManyConnects => out.write_str("it limits how often clients may log in"),
        }
    }
}
