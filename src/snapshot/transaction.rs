//! Who holds the oldest open transaction of a partition.

use jiff::Timestamp;

use super::Name;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct OpenTransaction {
    pub producer_id: i64,
    pub first_offset: i64,
    /// `None` where no coordinator knows the producer.
    pub transactional_id: Option<Name>,
    pub state: TransactionState,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum TransactionState {
    /// A transaction that takes part in a two-phase commit never times out.
    Ongoing { started_at: Timestamp, times_out_at: Option<Timestamp> },
    /// It has been committed or aborted, and the coordinator has yet to write the marker.
    Ending,
    /// No coordinator has it, so nothing will end it.
    Hanging,
}
