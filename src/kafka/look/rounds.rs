//! When to ask again. librdkafka hands a moved leader or coordinator straight back to us.

use std::time::{Duration, Instant};

use super::Look;
use crate::kafka::failure::Retry;

const BRIEF_ROUNDS: u32 = 4;

pub struct Rounds {
    pub done: u32,
    /// When to stop if later steps have something to work on.
    yield_at: Instant,
    stop_at: Instant,
}

impl Rounds {
    pub fn is_first(&self) -> bool {
        self.done == 0
    }
}

impl Look<'_> {
    pub(super) fn rounds(&self) -> Rounds {
        Rounds { done: 0, yield_at: self.flight.deadline.share(0.4), stop_at: self.flight.deadline.share(0.8) }
    }

    /// Whether to go round again for failures of this kind. If so, it has paused first.
    pub(super) fn again(&mut self, rounds: &mut Rounds, retry: Retry, others_wait: bool) -> bool {
        let resume = Instant::now() + Duration::from_millis(25 << rounds.done.min(4));
        let worth_it = match retry {
            Retry::Never => false,
            Retry::Briefly => rounds.done < BRIEF_ROUNDS && resume < rounds.stop_at,
            // Every failure gets a second try, however long the first took.
            Retry::Patiently if others_wait && rounds.done > 0 => resume < rounds.yield_at,
            Retry::Patiently => resume < rounds.stop_at,
        };
        if !worth_it || self.flight.deadline.has_passed() {
            return false;
        }
        rounds.done += 1;
        self.flight.trace().step(format_args!("asking again, round {}", rounds.done + 1));
        while let Some(answer) = self.flight.next_before(resume) {
            self.handle(answer);
        }
        true
    }
}
