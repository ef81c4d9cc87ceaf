//! The requests of one look to one broker, and the stages that they belong to.

use std::collections::{HashMap, VecDeque};
use std::time::Instant;

use super::ffi::Request;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Stage {
    Brokers,
    Listing,
    Commits,
    Members,
    Topics,
    Offsets,
    /// A request that is made alone, and waited for.
    Single,
}

pub const STAGES: usize = Stage::Single as usize + 1;

impl Stage {
    pub fn of(request: &Request) -> Self {
        match request {
            Request::Brokers => Self::Brokers,
            Request::ListGroups => Self::Listing,
            Request::Commits(..) => Self::Commits,
            Request::DescribeGroup(_) => Self::Members,
            Request::Topics(_) => Self::Topics,
            Request::Configs(_) | Request::SetCommits(..) | Request::DeleteCommits(..) => Self::Single,
            Request::Offsets(..) | Request::Search(..) => Self::Offsets,
        }
    }

    /// How much of the time that is left it may spend on stragglers.
    pub fn share(self) -> f64 {
        if self == Self::Offsets { 0.5 } else { 0.3 }
    }
}

#[derive(Default)]
pub struct Lane {
    pub queued: VecDeque<Request>,
    /// By ticket.
    pub sent: HashMap<usize, Request>,
    /// Queued or sent, for each stage.
    pending: [usize; STAGES],
    pub busy_since: Option<Instant>,
    /// It let a wait run out, and has not answered since.
    pub silent: bool,
}

impl Lane {
    pub fn enqueue(&mut self, request: Request) {
        let stage = Stage::of(&request);
        self.pending[stage as usize] += 1;
        self.busy_since.get_or_insert_with(Instant::now);
        // Leaders are looked up while thousands of commits are still on their way.
        if stage == Stage::Topics { self.queued.push_front(request) } else { self.queued.push_back(request) }
    }

    pub fn awaits(&self, stage: Stage) -> bool {
        self.pending[stage as usize] > 0
    }

    /// For a request that has been taken out of `queued` or `sent` for good.
    pub fn settle(&mut self, request: &Request) {
        self.pending[Stage::of(request) as usize] -= 1;
        if self.sent.is_empty() && self.queued.is_empty() {
            self.busy_since = None;
        }
    }

    pub fn withdraw(&mut self, chosen: impl Fn(&Request) -> bool) -> Vec<Request> {
        let (mut requests, kept): (Vec<_>, Vec<_>) = self.queued.drain(..).partition(&chosen);
        self.queued = kept.into();
        requests.extend(self.sent.extract_if(|_, request| chosen(request)).map(|(_, request)| request));
        requests.iter().for_each(|request| self.settle(request));
        requests
    }
}
