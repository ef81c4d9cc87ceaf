//! What the user asked for, resolved into settings for a client and a scope for a look.

pub mod address;
pub mod client;
pub mod duration;
mod external;
mod inputs;
pub mod labels;
pub mod limits;
mod profile;
pub mod properties;
mod property;
mod providers;
mod resolve;
mod scope;
mod settings;
pub mod time;
mod tunnels;

pub use external::{ExternalChoice, Location, MirrorChoice};
pub use inputs::variable;
pub use limits::{Limits, LimitsFile};
pub use profile::profile_names;
pub use property::Property;
pub use resolve::{Sources, resolve};
pub use scope::{Catalog, Exclusions, Scope};
pub use settings::{Choice, Settings, Timeout};
pub use tunnels::Tunnels;
