//! All that a look needs of the network. Tests put a scripted cluster behind it.

use std::time::Duration;

use super::{AnyRequest, AnyResponse, Broker, ErrorCode, Route};
use crate::snapshot::{Fault, Name};

/// It pairs a delivery with its request.
pub type Ticket = usize;

/// In place of a broker's id, it has librdkafka look the group's coordinator up.
pub const COORDINATOR: i32 = -1;

#[derive(Debug)]
pub enum Delivery {
    Response(Result<AnyResponse, ErrorCode>),
    /// The direct client leaves the request to librdkafka.
    Declined,
}

pub trait Transport {
    /// Starts a request, and does not wait.
    fn send(&mut self, broker: i32, request: &AnyRequest, route: Route, timeout: Duration) -> Ticket;

    /// Says that the offsets of so many partitions will be asked for next.
    fn expect_partitions(&mut self, _count: usize) {}

    /// Waits for the next delivery, from any broker. It may return early without one.
    fn poll(&mut self, timeout: Duration) -> Option<(Ticket, Delivery)>;

    /// Whether the direct client has the request. It declines by itself once its broker is silent.
    fn may_decline(&self, ticket: Ticket) -> bool;

    fn brokers(&self) -> Vec<i32>;

    /// Gives what the broker advertises, as `host:port`.
    fn address(&self, broker: i32) -> Option<String>;

    fn set_brokers(&mut self, brokers: Vec<Broker>);

    /// The broker that answered last, in this look or an earlier one.
    fn last_answered(&self) -> Option<i32>;

    /// Whether attempts to connect to the broker keep failing.
    fn is_down(&self, broker: i32) -> bool;

    /// Whether the broker has said that it holds our requests back, under a quota.
    fn is_throttled(&self, broker: i32) -> bool;

    /// Why a broker has not answered.
    fn silence_of(&self, broker: i32) -> Fault;

    /// Why no broker can be asked.
    fn unreachable(&self) -> Fault;

    fn cluster_id(&self) -> Option<Name>;
}
