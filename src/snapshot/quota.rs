//! The limits that brokers set on how fast a client may read.

/// One `consumer_byte_rate`. Each broker applies it by itself, to all the clients that share it.
#[derive(Debug, Clone, PartialEq)]
pub struct Quota {
    pub user: QuotaName,
    pub client_id: QuotaName,
    pub bytes_per_second: f64,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub enum QuotaName {
    /// The quota does not go by this name.
    #[default]
    Absent,
    /// Each name that has no quota of its own gets this one.
    Default,
    Named(String),
}
