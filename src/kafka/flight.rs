//! The requests of one look: many in flight, bounded for each broker, and every one of them
//! answered, if only by a failure.

use std::collections::{BTreeMap, VecDeque};
use std::time::{Duration, Instant};

use super::client_conf::LONGEST_BACKOFF;
use super::connection::Connection;
use super::deadline::Deadline;
use super::failure::Failure;
use super::ffi::{Client, Code, Reply, Request};
use super::lane::{Lane, STAGES, Stage};
use crate::snapshot::Fault;
use crate::trace::Trace;

/// For each broker. Enough to hide a long round trip, and few enough to bound the replies held.
const IN_FLIGHT: usize = 256;

pub struct Answer {
    pub broker: i32,
    pub request: Request,
    pub result: Result<Reply, Failure>,
}

/// One wait for a stage's answers.
pub struct Wait {
    stage: Stage,
    since: Instant,
    patience: Instant,
}

pub struct Flight<'a> {
    connection: &'a mut Connection,
    pub deadline: &'a mut Deadline,
    lanes: BTreeMap<i32, Lane>,
    ready: VecDeque<Answer>,
    /// When each stage last had a useful answer.
    progress: [Option<Instant>; STAGES],
    last_answered: Option<i32>,
}

impl<'a> Flight<'a> {
    /// For a new look, in which no broker has answered yet.
    pub fn begin(connection: &'a mut Connection, deadline: &'a mut Deadline) -> Self {
        Self { last_answered: None, ..Self::resume(connection, deadline) }
    }

    /// For the requests that follow a look, with the brokers that it found.
    pub fn resume(connection: &'a mut Connection, deadline: &'a mut Deadline) -> Self {
        let (lanes, ready, last_answered) = (BTreeMap::new(), VecDeque::new(), connection.last_answered);
        Self { connection, deadline, lanes, ready, progress: [None; STAGES], last_answered }
    }

    /// Asks all and takes the first answer, so that a sick broker delays nothing.
    pub fn refresh_brokers(&mut self) -> Result<(), Fault> {
        self.send_to_all(&Request::Brokers);
        let wait = self.wait(Stage::Brokers);
        let mut others = VecDeque::new();
        let mut outcome = None;
        while outcome.is_none()
            && let Some(answer) = self.next(&wait)
        {
            match (&answer.request, answer.result) {
                (Request::Brokers, Ok(Reply::Brokers(brokers))) if !brokers.is_empty() => outcome = Some(brokers),
                (Request::Brokers, _) => {}
                (_, result) => others.push_back(Answer { result, ..answer }),
            }
        }
        self.forget(Stage::Brokers);
        self.ready.extend(others);
        self.connection.brokers = outcome.ok_or_else(|| self.unreachable())?;
        Ok(())
    }

    pub fn client(&self) -> &Client {
        &self.connection.client
    }

    pub fn trace(&self) -> Trace {
        self.connection.settings.trace
    }

    pub fn brokers(&self) -> Vec<i32> {
        self.connection.brokers.iter().map(|broker| broker.id).collect()
    }

    pub fn has_broker(&self, id: i32) -> bool {
        self.connection.brokers.iter().any(|broker| broker.id == id)
    }

    /// The broker that answered last, for a question that any can answer.
    pub fn healthy_broker(&self) -> Option<i32> {
        self.last_answered.filter(|broker| !self.is_lost(*broker))
    }

    /// Whether waiting for it has already been in vain.
    pub fn is_lost(&self, broker: i32) -> bool {
        self.lanes.get(&broker).is_some_and(|lane| lane.silent)
    }

    /// Why the look has nothing to show, if not one broker has answered.
    pub fn total_failure(&self) -> Option<Fault> {
        self.last_answered.is_none().then(|| self.unreachable())
    }

    fn unreachable(&self) -> Fault {
        self.deadline.interruption().unwrap_or_else(|| self.connection.unreachable())
    }

    pub fn send(&mut self, broker: i32, request: Request) {
        self.lanes.entry(broker).or_default().enqueue(request);
        self.launch(broker);
    }

    /// Sends one request while no other is on its way, and waits for its answer.
    pub fn ask(&mut self, broker: i32, request: Request) -> Result<Reply, Failure> {
        let wait = self.wait(Stage::of(&request));
        self.send(broker, request);
        let answer = self.next(&wait);
        answer.map_or_else(|| Err(self.unanswered(broker)), |answer| answer.result)
    }

    /// Returns the number of brokers asked.
    pub fn send_to_all(&mut self, request: &Request) -> usize {
        self.brokers().into_iter().map(|broker| self.send(broker, request.clone())).count()
    }

    fn launch(&mut self, broker: i32) {
        let Some(lane) = self.lanes.get_mut(&broker) else { return };
        while lane.sent.len() < IN_FLIGHT
            && !self.deadline.has_passed()
            && let Some(request) = lane.queued.pop_front()
        {
            match self.connection.send(broker, &request, self.deadline.length()) {
                Ok(ticket) => drop(lane.sent.insert(ticket, request)),
                Err(error) => {
                    lane.settle(&request);
                    self.ready.push_back(Answer { broker, request, result: Err(error.into()) });
                }
            }
        }
    }

    pub fn is_pending(&self, stage: Stage) -> bool {
        self.lanes.values().any(|lane| lane.awaits(stage))
    }

    pub fn wait(&self, stage: Stage) -> Wait {
        Wait { stage, since: Instant::now(), patience: self.deadline.share(stage.share()) }
    }

    /// The next answer of any stage, or `None` once the awaited stage has none to come.
    pub fn next(&mut self, wait: &Wait) -> Option<Answer> {
        loop {
            if let Some(answer) = self.ready.pop_front() {
                return Some(answer);
            }
            if !self.is_pending(wait.stage) {
                return None;
            }
            let left = self.patience_left(wait);
            if left.is_zero() {
                self.give_up(|_, request| Stage::of(request) == wait.stage);
            } else {
                self.receive(left.min(self.deadline.slice()));
            }
        }
    }

    /// The next answer of any stage that comes before `until`.
    pub fn next_before(&mut self, until: Instant) -> Option<Answer> {
        while self.ready.is_empty() && !self.deadline.has_passed() {
            let left = until.checked_duration_since(Instant::now())?;
            self.receive(left.min(self.deadline.slice()));
        }
        self.ready.pop_front()
    }

    /// Drops the stage's requests whose answers are no longer wanted.
    pub fn forget(&mut self, stage: Stage) {
        self.withdraw(|_, request| Stage::of(request) == stage);
        self.ready.retain(|answer| Stage::of(&answer.request) != stage);
    }

    /// A stage leaves time for those after it, unless without it they would have nothing to do.
    fn patience_left(&self, wait: &Wait) -> Duration {
        let progress = self.progress[wait.stage as usize];
        let stalled = progress.unwrap_or(wait.since).max(wait.since) + self.deadline.length() / 10;
        let mut awaited = self.lanes.values().filter(|lane| lane.awaits(wait.stage));
        let dispensable = match wait.stage {
            Stage::Members => true,
            Stage::Topics => self.connection.brokers.len() > 1,
            _ => progress.is_some(),
        };
        let until = if awaited.all(|lane| lane.silent) {
            stalled
        } else if dispensable {
            stalled.max(wait.patience)
        } else {
            return self.deadline.left();
        };
        until.saturating_duration_since(Instant::now()).min(self.deadline.left())
    }

    fn receive(&mut self, timeout: Duration) {
        let Some((ticket, broker, result)) = self.connection.poll(timeout) else {
            // A broker that is back is only found by the next attempt to connect.
            let patience = LONGEST_BACKOFF + LONGEST_BACKOFF / 5;
            let waited = |lane: &Lane| lane.busy_since.is_some_and(|since| since.elapsed() >= patience);
            let is_down = |(broker, lane): &(&i32, &Lane)| waited(lane) && self.connection.is_down(**broker);
            let down: Vec<i32> = self.lanes.iter().filter(is_down).map(|(broker, _)| *broker).collect();
            if !down.is_empty() {
                self.give_up(|broker, _| down.contains(&broker));
            }
            return;
        };
        let Some(lane) = self.lanes.get_mut(&broker) else { return };
        let Some(request) = lane.sent.remove(&ticket) else { return };
        let stage = Stage::of(&request) as usize;
        lane.settle(&request);
        if result.as_ref().map_or_else(|error| error.code.came_from_broker(), Reply::came_from_broker) {
            (lane.silent, self.last_answered) = (false, Some(broker));
        }
        if result.as_ref().is_ok_and(Reply::came_from_broker) {
            self.progress[stage] = Some(Instant::now());
            if !lane.queued.is_empty() {
                self.deadline.note_progress();
            }
        }
        let result = result.map_err(|error| match error.code {
            Code::TRANSPORT | Code::DESTROY_BROKER | Code::TIMED_OUT | Code::TIMED_OUT_QUEUE => self.unanswered(broker),
            _ => Failure::from_broker(error, broker),
        });
        // Requests that go out together wake librdkafka's threads once.
        let has_room = self.lanes.get(&broker).is_some_and(|lane| lane.sent.len() <= IN_FLIGHT / 2);
        self.ready.push_back(Answer { broker, request, result });
        if has_room {
            self.launch(broker);
        }
    }

    pub fn unanswered(&self, broker: i32) -> Failure {
        Failure::unanswered(self.deadline.interruption().unwrap_or_else(|| self.connection.silence_of(broker)))
    }

    fn give_up(&mut self, chosen: impl Fn(i32, &Request) -> bool) {
        for (broker, requests) in self.withdraw(chosen) {
            let failure = self.unanswered(broker);
            self.trace().step(format_args!("gave up on a broker: {}", failure.fault.message));
            self.lanes.entry(broker).or_default().silent = true;
            self.ready.extend(requests.into_iter().map(|request| Answer {
                broker,
                request,
                result: Err(failure.clone()),
            }));
        }
    }

    fn withdraw(&mut self, chosen: impl Fn(i32, &Request) -> bool) -> Vec<(i32, Vec<Request>)> {
        let all =
            self.lanes.iter_mut().map(|(&broker, lane)| (broker, lane.withdraw(|request| chosen(broker, request))));
        let withdrawn: Vec<_> = all.filter(|(_, requests)| !requests.is_empty()).collect();
        for (broker, _) in &withdrawn {
            self.launch(*broker);
        }
        withdrawn
    }
}
