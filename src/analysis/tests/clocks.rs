//! The clocks of this machine, the brokers and the producers may disagree.

use super::scene::*;
use super::table::check;

/// A consumer that commits every 5s until second 100, and its topic is written to until `last_write`.
fn silent(last_write: i64) -> Part {
    part(|t| t.min(100) / 5 * 50, move |t| 10 * t.min(last_write) + 60)
}

#[test]
fn a_silence_that_only_our_clock_makes_is_no_outage() {
    check([
        (after(300, [silent(100)]).with_our_clock_ahead(), "warning undecided"),
        (after(300, [silent(100)]), "critical consumer-stopped"),
        // A record of just now shows that our clock is right, so the brokers are not asked.
        (after(300, [silent(300)]).with_our_clock_ahead(), "critical consumer-stopped"),
    ]);
}

#[test]
fn past_log_ends_are_unknown_where_timestamps_are_not_of_the_time() {
    let reason = |part: Part| {
        let search = after(100, [part]).charted().probes.search;
        search.into_values().find_map(Result::err).map(|fault| fault.message.to_string())
    };
    assert!(reason(keeping_up().aged(-3600.0)).unwrap().contains("timestamps in the future"));
    assert!(reason(keeping_up().aged(3600.0)).unwrap().contains("new records have old timestamps"));
    // Old records are no backfill while nothing is written.
    assert_eq!(reason(still(100, 100).aged(3600.0)), None);
    assert_eq!(reason(keeping_up()), None);
}
