//! Finds a time in which several groups that share a partition of the commit log all wrote nothing.
//!
//! Their consumers seldom stop at the same moment, so the cause is more likely a broker or the network.

use jiff::{SignedDuration, Timestamp};

/// Groups that were both writing did so within this time of each other. A silence is at least twice as long.
const TOGETHER: SignedDuration = SignedDuration::from_secs(15);

/// Records come in runs: the newest run first, and each oldest first.
#[derive(Default)]
pub struct Silence {
    last_group: Vec<u8>,
    last_at: Option<Timestamp>,
    /// This is the time of the last record of any other group.
    other_at: Option<Timestamp>,
    first_of_run: Option<Timestamp>,
    in_run: Option<(Timestamp, Timestamp)>,
    /// This is the first record of the runs that are complete. It is `None` until there is one.
    first_of_later_runs: Option<Timestamp>,
    found: Option<(Timestamp, Timestamp)>,
    /// This is the time of the very last record, if several groups were writing then.
    open: Option<Timestamp>,
}

impl Silence {
    pub fn start_run(&mut self) {
        (self.last_at, self.other_at, self.first_of_run, self.in_run) = (None, None, None, None);
    }

    pub fn note(&mut self, at: Timestamp, group: &[u8]) {
        self.in_run = self.until(at).or(self.in_run);
        if self.last_group != group {
            self.other_at = self.last_at;
            group.clone_into(&mut self.last_group);
        }
        self.last_at = Some(at);
        self.first_of_run.get_or_insert(at);
    }

    pub fn complete_run(&mut self) {
        let at_its_end = match self.first_of_later_runs {
            Some(next) => self.until(next),
            None => {
                self.open = self.shared_last();
                None
            }
        };
        self.found = self.found.or(at_its_end.or(self.in_run));
        self.first_of_later_runs = self.first_of_run.or(self.first_of_later_runs);
    }

    /// A silence that still lasts ends at the time of the look.
    pub fn latest(&self, look: Timestamp) -> Option<(Timestamp, Timestamp)> {
        let open = self.open.filter(|from| look.duration_since(*from) > 2 * TOGETHER).map(|from| (from, look));
        open.or(self.found)
    }

    fn shared_last(&self) -> Option<Timestamp> {
        self.last_at.filter(|last| self.other_at.is_some_and(|other| last.duration_since(other) <= TOGETHER))
    }

    fn until(&self, next: Timestamp) -> Option<(Timestamp, Timestamp)> {
        // Nearly every record follows the one before at once.
        self.last_at.filter(|last| next.as_second() - last.as_second() > 2 * TOGETHER.as_secs())?;
        Some((self.shared_last()?, next))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each record is its second and its group, and the newest run comes first.
    fn latest(runs: &[&[(i64, &str)]], look: i64) -> Option<(i64, i64)> {
        let (mut silence, time) = (Silence::default(), |second| Timestamp::from_second(second).unwrap());
        for run in runs {
            silence.start_run();
            run.iter().for_each(|(second, group)| silence.note(time(*second), group.as_bytes()));
            silence.complete_run();
        }
        silence.latest(time(look)).map(|(from, until)| (from.as_second(), until.as_second()))
    }

    #[test]
    fn it_takes_two_groups_that_stop_together() {
        assert_eq!(latest(&[&[(0, "a"), (5, "b"), (100, "a")]], 101), Some((5, 100)));
        assert_eq!(latest(&[&[(0, "a"), (5, "a"), (100, "a")]], 101), None);
        assert_eq!(latest(&[&[(0, "a"), (20, "b"), (100, "a")]], 101), None);
        assert_eq!(latest(&[&[(0, "a"), (5, "b"), (30, "a")]], 31), None);
    }

    #[test]
    fn it_may_lie_between_two_runs_or_still_last() {
        assert_eq!(latest(&[&[(100, "a")], &[(0, "a"), (5, "b")]], 101), Some((5, 100)));
        assert_eq!(latest(&[&[(0, "a"), (5, "b")]], 60), Some((5, 60)));
        assert_eq!(latest(&[&[(0, "a"), (5, "b")]], 30), None);
    }
}
