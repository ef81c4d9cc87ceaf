//! Client settings in Java's or librdkafka's spelling, turned into types that both of our clients read.
//!
//! Only keys that are known here reach the client, so no setting can make it join a group,
//! commit, create a topic or load code.

mod cursor;
pub mod jaas;
mod jks;
mod keys;
mod msk;
mod oauth;
pub mod pkcs12;
mod pool;
mod protocol;
mod sasl;
mod settings;
mod store;
pub mod stores;
mod system_trust;
mod tls;
mod trust_settings;

pub use keys::{canonical, is_secret, is_used};
pub use msk::MskIam;
pub use oauth::{Oidc, TokenSource};
pub use pool::Pool;
pub use protocol::Protocol;
pub use sasl::{Kerberos, Sasl, settles_login};
pub use settings::{Alternative, ClientSettings, settings};
pub use store::Authorities;
pub use system_trust::bundle as system_authorities;
pub use tls::{Tls, Trust};
