//! The connections that librdkafka does not make: TLS, HTTP, and requests that are signed for AWS.

pub mod aws;
pub mod http;
mod https;
pub mod tls;
