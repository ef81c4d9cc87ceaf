//! Keeps the requests of one look in flight. Each of them is answered, if only by an error.

use std::collections::{BTreeMap, VecDeque};
use std::marker::PhantomData;
use std::time::{Duration, Instant};

use super::broker_queue::{BrokerQueue, Call};
use crate::kafka::api::{
    AnyRequest, AnyResponse, Delivery, DescribeCluster, Error, ErrorCode, Request, Route, Transport,
};
use crate::kafka::deadline::{Deadline, Patience};
use crate::snapshot::Fault;
use crate::trace::Trace;

/// So many requests to a broker hide a long round trip, and still bound the responses that are held.
const IN_FLIGHT: usize = 256;

/// A broker that is back is found only by the next attempt to connect, and those are a second apart.
const RECONNECT_TIME: Duration = Duration::from_millis(1200);

/// Requests of one kind that are awaited together. Their responses are kept while others are awaited.
pub struct Calls<R> {
    number: usize,
    patience: Patience,
    kind: PhantomData<R>,
}

pub struct Answer<R: Request> {
    pub broker: i32,
    pub request: R,
    pub result: Result<R::Response, Error>,
}

/// The dispatcher keeps one of these for each `Calls`.
#[derive(Default)]
struct Inbox {
    arrived: VecDeque<(i32, AnyRequest, Result<AnyResponse, Error>)>,
    /// How many responses each broker owes.
    awaited: BTreeMap<i32, usize>,
    /// When the last useful response came.
    progress: Option<Instant>,
    /// Whether a request has just been handed from the direct client to librdkafka.
    was_declined: bool,
}

pub struct Dispatcher<'a> {
    pub transport: &'a mut dyn Transport,
    pub deadline: &'a mut Deadline,
    pub trace: Trace,
    queues: BTreeMap<i32, BrokerQueue>,
    inboxes: Vec<Inbox>,
    last_answered: Option<i32>,
}

impl<'a> Dispatcher<'a> {
    pub fn new(transport: &'a mut dyn Transport, deadline: &'a mut Deadline, trace: Trace) -> Self {
        let last_answered = transport.last_answered();
        Self { transport, deadline, trace, queues: BTreeMap::new(), inboxes: Vec::new(), last_answered }
    }

    pub fn calls<R>(&mut self, patience: Patience) -> Calls<R> {
        self.inboxes.push(Inbox::default());
        Calls { number: self.inboxes.len() - 1, patience, kind: PhantomData }
    }

    /// Starts a request, and does not wait.
    pub fn send<R: Request>(&mut self, calls: &Calls<R>, broker: i32, request: R) {
        let request = request.into_any();
        self.enqueue(broker, Call { owner: calls.number, route: request.route(), request });
    }

    /// Gives the next answer, or `None` once every request has had one.
    pub fn next<R: Request>(&mut self, calls: &mut Calls<R>) -> Option<Answer<R>> {
        loop {
            let inbox = &mut self.inboxes[calls.number];
            if let Some((broker, request, result)) = inbox.arrived.pop_front() {
                let result = result.and_then(|response| R::response(response).ok_or(Error::LeftOut));
                return Some(Answer { broker, request: R::from_any(request)?, result });
            }
            inbox.awaited.retain(|_, count| *count > 0);
            if inbox.awaited.is_empty() {
                return None;
            }
            if std::mem::take(&mut inbox.was_declined) {
                calls.patience.begin_anew();
            }
            let inbox = &self.inboxes[calls.number];
            let all_silent = inbox.awaited.keys().all(|broker| self.is_silent(*broker));
            match calls.patience.left(self.deadline, inbox.progress, all_silent) {
                Duration::ZERO if !self.deadline.has_passed() && self.has_answer_coming(calls.number) => {
                    self.receive(self.deadline.left())
                }
                Duration::ZERO => self.give_up(|_, call| call.owner == calls.number),
                left => self.receive(left),
            }
        }
    }

    /// Drops the requests whose answers are no longer wanted.
    pub fn cancel<R>(&mut self, calls: &Calls<R>) {
        self.withdraw(|_, call| call.owner == calls.number);
        self.inboxes[calls.number] = Inbox::default();
    }

    /// Sends one request, and waits for its answer as long as the deadline allows.
    pub fn ask<R: Request>(&mut self, broker: i32, request: R) -> Result<R::Response, Error> {
        let mut calls = self.calls(Patience::new(false));
        self.send(&calls, broker, request);
        self.next(&mut calls).map_or(Err(Error::LeftOut), |answer| answer.result)
    }

    /// Asks every broker and takes the first answer, so that a sick one delays nothing.
    pub fn refresh_brokers(&mut self) -> Result<(), Fault> {
        let mut calls = self.calls(Patience::new(false));
        self.transport.brokers().into_iter().for_each(|broker| self.send(&calls, broker, DescribeCluster));
        let found = std::iter::from_fn(|| self.next(&mut calls)).find_map(|it| match it.result {
            // Such a cluster keeps the brokers that it named at first.
            Err(error) if error.code() == Some(ErrorCode::UNSUPPORTED_FEATURE) => Some(None),
            result => result.ok().filter(|brokers| !brokers.is_empty()).map(Some),
        });
        self.cancel(&calls);
        if let Some(brokers) = found.ok_or_else(|| self.unreachable())? {
            self.transport.set_brokers(brokers);
        }
        Ok(())
    }

    /// Other requests go on meanwhile.
    pub fn pause_until(&mut self, time: Instant) {
        while !self.deadline.left_until(time).is_zero() {
            self.receive(self.deadline.left_until(time));
        }
    }

    /// The broker that answered last serves for a question that any can answer.
    pub fn healthy_broker(&self) -> Option<i32> {
        self.last_answered.filter(|broker| !self.is_silent(*broker))
    }

    /// Whether waiting for the broker has already been in vain.
    pub fn is_silent(&self, broker: i32) -> bool {
        self.queues.get(&broker).is_some_and(|queue| queue.is_silent)
    }

    /// Why the look has nothing to show, if not one broker has answered.
    pub fn total_failure(&self) -> Option<Fault> {
        self.last_answered.is_none().then(|| self.unreachable())
    }

    fn unreachable(&self) -> Fault {
        self.deadline.interruption().unwrap_or_else(|| self.transport.unreachable())
    }

    pub fn unanswered(&self, broker: i32) -> Error {
        Error::Unanswered(self.deadline.interruption().unwrap_or_else(|| self.transport.silence_of(broker)))
    }

    /// Whether a request is held back by a quota, or is with the direct client, which declines it if need be.
    fn has_answer_coming(&self, owner: usize) -> bool {
        self.queues.iter().any(|(broker, queue)| {
            let mut own = queue.in_flight.iter().filter(|(_, call)| call.owner == owner);
            own.any(|(ticket, _)| self.transport.may_decline(*ticket) || self.transport.is_throttled(*broker))
        })
    }

    fn enqueue(&mut self, broker: i32, call: Call) {
        let Call { owner, request, route } = call;
        let pieces = if route == Route::Librdkafka { request.split_for_librdkafka() } else { vec![request] };
        *self.inboxes[owner].awaited.entry(broker).or_default() += pieces.len();
        let queue = self.queues.entry(broker).or_default();
        for request in pieces {
            queue.push(Call { owner, request, route }, self.deadline.now());
        }
        self.launch(broker);
    }

    fn launch(&mut self, broker: i32) {
        let Some(queue) = self.queues.get_mut(&broker) else { return };
        while queue.in_flight.len() < IN_FLIGHT
            && !self.deadline.has_passed()
            && let Some(call) = queue.pop()
        {
            queue
                .in_flight
                .insert(self.transport.send(broker, &call.request, call.route, self.deadline.length()), call);
        }
    }

    fn receive(&mut self, timeout: Duration) {
        let Some((ticket, delivery)) = self.transport.poll(timeout.min(self.deadline.slice())) else {
            return self.give_up_on_brokers_that_are_down();
        };
        let found = self.queues.iter_mut().find_map(|(broker, it)| Some((*broker, it.in_flight.remove(&ticket)?, it)));
        let Some((broker, Call { owner, request, route }, queue)) = found else { return };
        let inbox = &mut self.inboxes[owner];
        inbox.awaited.entry(broker).and_modify(|count| *count -= 1);
        let Delivery::Response(result) = delivery else {
            inbox.was_declined = true;
            return self.enqueue(broker, Call { owner, request, route: Route::Librdkafka });
        };
        if result.as_ref().map_or_else(|code| code.came_from_broker(), AnyResponse::came_from_broker) {
            (queue.is_silent, self.last_answered) = (false, Some(broker));
        }
        if result.as_ref().is_ok_and(AnyResponse::is_useful) {
            inbox.progress = Some(self.deadline.now());
            let has_more = queue.has_queued() || (route == Route::DirectFirst && !queue.is_idle());
            if has_more || self.transport.is_throttled(broker) {
                self.deadline.note_progress();
            }
        }
        // Requests that go out together wake librdkafka's threads once.
        if queue.in_flight.len() <= IN_FLIGHT / 2 {
            self.launch(broker);
        }
        let result = result.map_err(|code| if code.is_silence() { self.unanswered(broker) } else { code.at(broker) });
        self.inboxes[owner].arrived.push_back((broker, request, result));
    }

    fn give_up_on_brokers_that_are_down(&mut self) {
        let now = self.deadline.now();
        let has_waited =
            |it: &BrokerQueue| !it.is_idle() && it.busy_since.is_some_and(|since| now - since >= RECONNECT_TIME);
        let down = self.queues.iter().filter(|(broker, queue)| has_waited(queue) && self.transport.is_down(**broker));
        let down: Vec<i32> = down.map(|(broker, _)| *broker).collect();
        if !down.is_empty() {
            self.give_up(|broker, _| down.contains(&broker));
        }
    }

    fn give_up(&mut self, is_chosen: impl Fn(i32, &Call) -> bool) {
        for (broker, calls) in self.withdraw(is_chosen) {
            let error = self.unanswered(broker);
            self.trace.step(format_args!("gave up on a broker: {}", error.fault().message));
            self.queues.entry(broker).or_default().is_silent = true;
            for Call { owner, request, .. } in calls {
                self.inboxes[owner].awaited.entry(broker).and_modify(|count| *count -= 1);
                self.inboxes[owner].arrived.push_back((broker, request, Err(error.clone())));
            }
        }
    }

    fn withdraw(&mut self, is_chosen: impl Fn(i32, &Call) -> bool) -> Vec<(i32, Vec<Call>)> {
        let all =
            self.queues.iter_mut().map(|(&broker, queue)| (broker, queue.withdraw(|call| is_chosen(broker, call))));
        let withdrawn: Vec<_> = all.filter(|(_, calls)| !calls.is_empty()).collect();
        withdrawn.iter().for_each(|(broker, _)| self.launch(*broker));
        withdrawn
    }
}
