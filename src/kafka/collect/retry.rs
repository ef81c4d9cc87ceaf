//! The one loop that asks again. librdkafka hands a moved leader or coordinator straight back to us.

use super::Dispatcher;
use crate::kafka::api::Retry;
use crate::kafka::deadline::Backoff;

/// What an attempt has left open.
#[derive(Default)]
pub struct Unfinished {
    /// The most that any of its errors is worth.
    pub retry: Retry,
    /// Whether later phases have something to work on meanwhile.
    pub others_wait: bool,
}

/// Makes attempts for as long as they are worth it. Each is told how many came before it.
pub fn retrying(dispatcher: &mut Dispatcher, mut attempt: impl FnMut(&mut Dispatcher, u32) -> Unfinished) {
    let mut backoff = Backoff::start(dispatcher.deadline);
    loop {
        let Unfinished { retry, others_wait } = attempt(dispatcher, backoff.retries);
        let Some(resume) = backoff.next(dispatcher.deadline, retry, others_wait) else { return };
        dispatcher.trace.step(format_args!("asking again, attempt {}", backoff.retries + 1));
        dispatcher.pause_until(resume);
        if dispatcher.refresh_brokers().is_err() {
            return;
        }
    }
}
