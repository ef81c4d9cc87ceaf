//! The requests of one look to one broker.

use std::collections::{BTreeMap, VecDeque};
use std::time::Instant;

use crate::kafka::api::{AnyRequest, Route, Ticket};

pub struct Call {
    /// The number of the `Calls` that it belongs to.
    pub owner: usize,
    pub request: AnyRequest,
    pub route: Route,
}

#[derive(Default)]
pub struct BrokerQueue {
    /// The second queue holds requests for members. They go last, since lag can be told without them.
    queued: [VecDeque<Call>; 2],
    pub in_flight: BTreeMap<Ticket, Call>,
    /// Since when it has had requests without a break.
    pub busy_since: Option<Instant>,
    /// Whether it let a wait run out, and has not answered since.
    pub is_silent: bool,
}

impl BrokerQueue {
    pub fn push(&mut self, call: Call, now: Instant) {
        if self.is_idle() {
            self.busy_since = Some(now);
        }
        self.queued[usize::from(matches!(call.request, AnyRequest::DescribeGroups(_)))].push_back(call);
    }

    pub fn pop(&mut self) -> Option<Call> {
        self.queued.iter_mut().find_map(VecDeque::pop_front)
    }

    pub fn has_queued(&self) -> bool {
        self.queued.iter().any(|queue| !queue.is_empty())
    }

    pub fn is_idle(&self) -> bool {
        self.in_flight.is_empty() && !self.has_queued()
    }

    /// Takes calls out, whether they are queued or in flight.
    pub fn withdraw(&mut self, is_chosen: impl Fn(&Call) -> bool) -> Vec<Call> {
        let mut calls: Vec<_> =
            self.in_flight.extract_if(.., |_, call| is_chosen(call)).map(|(_, call)| call).collect();
        for queue in &mut self.queued {
            let (chosen, kept): (Vec<_>, Vec<_>) = queue.drain(..).partition(&is_chosen);
            calls.extend(chosen);
            *queue = kept.into();
        }
        calls
    }
}
