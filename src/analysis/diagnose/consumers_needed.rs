//! How many consumers it takes to keep up, and to clear the backlog in time.

use super::Case;
use crate::analysis::finding::ConsumersNeeded;
use crate::analysis::progress::MemberPace;
use crate::words::{count, duration};

/// Gives the numbers, and a sentence on clearing the backlog. `busy` are members that work at their limit, so their
/// pace shows what one consumer can do.
pub(super) fn by_pace_of(case: &Case, busy: &[&MemberPace]) -> Option<(ConsumersNeeded, String)> {
    let consumed: f64 = busy.iter().map(|pace| pace.member.as_ref().and(pace.consume_rate)).sum::<Option<_>>()?;
    let each = Some(consumed / busy.len() as f64).filter(|each| *each > 0.0)?;
    let (owned, seconds) = (case.rows(|row| row.owner.is_some()), case.criteria.drain_within.as_secs_f64());
    let rates = || {
        let rates = owned.iter().map(|row| (row.produce_rate().unwrap_or(0.0), row.backlog().unwrap_or(0) as f64));
        rates.map(|(written, backlog)| (written, written + backlog / seconds))
    };
    let consumers = |rate: f64| ((rate / each).ceil() as usize).max(1);
    let needed = ConsumersNeeded {
        to_keep_up: consumers(rates().map(|(written, _)| written).sum()),
        to_drain: consumers(rates().map(|(_, to_drain)| to_drain).sum()),
    };
    let mut sentence = format!(
        "It takes about {} to clear the backlog within {}.",
        count(needed.to_drain, "consumer"),
        duration(seconds)
    );
    if rates().any(|(_, to_drain)| to_drain > each) {
        sentence += " But a partition has only one consumer, and one is too slow for that, so more consumers alone cannot do it.";
    }
    Some((needed, sentence))
}
