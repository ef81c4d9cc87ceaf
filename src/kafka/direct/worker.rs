//! The thread that serves one broker.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};

use super::connection::{Connection, Connector};
use super::failure::Failure;
use super::{Host, messages};
use crate::kafka::api::{AnyRequest, AnyResponse, Delivery, ErrorCode, Ticket};

/// Requests go out without a wait for responses while so many bytes of them are unanswered. A broker's socket buffer
/// holds 100 KB by default, so no write blocks while the broker waits for us to read.
const BYTES_IN_FLIGHT: usize = 64 << 10;

/// A broker closes a connection after `connections.max.idle.ms`, which is 10 minutes by default. Load balancers may
/// give it only 4.
const LONGEST_REST: Duration = Duration::from_secs(200);

/// These are milliseconds, for a broker that limits how many logins a second it takes.
const PAUSES_BETWEEN_LOGINS: [u64; 4] = [400, 700, 1000, 1000];

pub type Job = (Ticket, AnyRequest);

/// A failure is the last outcome, and stands for every job that is left.
pub type Outcome = Result<(Ticket, Delivery), Failure>;

/// The thread connects at once, before it has a job.
pub fn start(
    broker: i32,
    address: Option<String>,
    connector: Arc<Connector>,
    host: Arc<dyn Host>,
) -> (Sender<Vec<Job>>, Receiver<Outcome>) {
    let ((jobs, inbox), (outbox, outcomes)) = (mpsc::channel(), mpsc::channel());
    let mut worker =
        Worker { broker, address, connector, host, connection: None, unsent: VecDeque::new(), sent: VecDeque::new() };
    // If the thread cannot start, the channels close, and no job is taken.
    let _ = std::thread::Builder::new().spawn(move || worker.serve(&inbox, &outbox));
    (jobs, outcomes)
}

struct Worker {
    broker: i32,
    address: Option<String>,
    connector: Arc<Connector>,
    host: Arc<dyn Host>,
    connection: Option<Connection>,
    unsent: VecDeque<Job>,
    sent: VecDeque<Job>,
}

impl Worker {
    fn serve(&mut self, inbox: &Receiver<Vec<Job>>, outbox: &Sender<Outcome>) {
        match self.connect() {
            Ok(connection) => self.connection = Some(connection),
            Err(failure) => {
                let _ = outbox.send(Err(failure));
                return self.host.wake();
            }
        }
        loop {
            if self.unsent.is_empty() && self.sent.is_empty() {
                match inbox.recv_timeout(LONGEST_REST) {
                    Ok(jobs) => self.unsent.extend(jobs),
                    Err(RecvTimeoutError::Timeout) => {
                        self.connection.take_if(|it| it.is_expiring() || it.ask_for_versions().is_err());
                        continue;
                    }
                    Err(RecvTimeoutError::Disconnected) => return,
                }
            }
            let is_used = self.connection.is_some();
            let mut outcome = self.step(inbox);
            // A broker closes a connection that is idle, or whose session has expired. Every request here only reads.
            if is_used && matches!(outcome, Err(Failure::Broken(_))) {
                self.connection = None;
                self.unsent = self.sent.drain(..).chain(self.unsent.drain(..)).collect();
                outcome = self.step(inbox);
            }
            let is_last = outcome.is_err();
            let is_unwanted = outbox.send(outcome).is_err();
            self.host.wake();
            if is_last || is_unwanted {
                return;
            }
        }
    }

    /// Sends what there is room for, and gives the oldest job's delivery.
    fn step(&mut self, inbox: &Receiver<Vec<Job>>) -> Outcome {
        let mut connection = match self.connection.take().filter(|it| !(it.is_expiring() && self.sent.is_empty())) {
            Some(connection) => connection,
            None => self.connect()?,
        };
        self.unsent.extend(inbox.try_iter().flatten());
        while (self.sent.is_empty() || connection.unanswered_bytes() < BYTES_IN_FLIGHT && !connection.is_expiring())
            && let Some((ticket, request)) = self.unsent.pop_front()
        {
            let Some(api) = messages::api(&request, &connection.versions) else {
                self.connection = Some(connection);
                return Ok((ticket, request.route().failure(ErrorCode::UNSUPPORTED_VERSION)));
            };
            let written = connection.send(api, |body| messages::encode(&request, api, body));
            self.sent.push_back((ticket, request));
            written?;
        }
        let (ticket, request) = self.sent.front().ok_or(Failure::Silent)?;
        let mut delivery = connection.receive(|api, body| {
            self.connector.throttles.note(self.broker, messages::throttle_time_ms(body)?);
            messages::decode(request, api, body)
        })?;
        if let Delivery::Response(Ok(AnyResponse::ListGroups(listed))) = &mut delivery {
            listed.release = messages::release(&connection.versions);
        }
        let outcome = (*ticket, delivery);
        self.sent.pop_front();
        self.connection = Some(connection);
        Ok(outcome)
    }

    fn connect(&self) -> Result<Connection, Failure> {
        // librdkafka tells an address once its own thread for the broker has begun.
        let given_up = Instant::now() + Duration::from_secs(1);
        let address = loop {
            match self.address.clone().or_else(|| self.host.address(self.broker)) {
                Some(address) => break address,
                None if Instant::now() > given_up => return Err(Failure::Silent),
                None => std::thread::sleep(Duration::from_millis(1)),
            }
        };
        let mut pauses = PAUSES_BETWEEN_LOGINS.into_iter();
        let connection = loop {
            match (self.connector.connect(&address), pauses.next()) {
                (Err(Failure::TooManyConnects), Some(millis)) => std::thread::sleep(Duration::from_millis(millis)),
                (outcome, _) => break outcome?,
            }
        };
        self.connector.settings.trace.step(format_args!("direct client: connected to broker {}", self.broker));
        Ok(connection)
    }
}
