//! Request quotas. A broker says in a response for how long it will now ignore the connection.
//! That silence is no fault.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

/// Some requests are held back without a word, by up to a second each. So a throttle counts for this much longer.
const AFTERMATH: Duration = Duration::from_secs(2);

pub const QUOTA_ADVICE: &str = "Ask for a higher request_percentage for this user or client id.";

/// It holds when each broker's latest throttle ends. Both clients write to it.
#[derive(Default)]
pub struct Throttles(Mutex<BTreeMap<i32, Instant>>);

impl Throttles {
    pub fn note(&self, broker: i32, throttle_time_ms: i32) {
        if let Ok(millis @ 1..) = u64::try_from(throttle_time_ms) {
            self.ends().insert(broker, Instant::now() + Duration::from_millis(millis));
        }
    }

    pub fn holds_back(&self, broker: i32) -> bool {
        self.ends().get(&broker).is_some_and(|end| Instant::now() < *end + AFTERMATH)
    }

    pub fn any_since(&self, time: Instant) -> bool {
        self.ends().values().any(|end| *end > time)
    }

    fn ends(&self) -> MutexGuard<'_, BTreeMap<i32, Instant>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
