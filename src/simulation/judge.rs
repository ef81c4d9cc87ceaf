//! Holds an outcome against what happened in the world. It shares no code with the analysis.
//!
//! Where the manual gives a fault some time to show, the judge grants that time and a few seconds more.

use super::commands::{BETWEEN_LOOKS, OWN_MAX_LAG, Outcome};
use super::story::{Choice, Command, Condition, Hindrances, Kind, Limit, Neighbour, SecondTopic, Story, Trouble};
use super::traffic::Stamps;
use super::world::{Partition, RESTORE, TOPICS, World};
use super::{DAY, MINUTE, Millis, SECOND};

const SLACK: Millis = 5 * SECOND;

pub struct Judge<'a> {
    story: &'a Story,
    world: &'a World,
    outcome: &'a Outcome,
    now: Millis,
}

impl<'a> Judge<'a> {
    pub fn new(story: &'a Story, world: &'a World, outcome: &'a Outcome) -> Self {
        Self { story, world, outcome, now: outcome.at }
    }

    /// Names the property that the outcome breaks.
    pub fn objection(&self) -> Option<&'static str> {
        let Outcome { exit_code, status, is_chosen_as_idle, abandoned_topics, .. } = self.outcome;
        if *is_chosen_as_idle && self.story.limit == Some(Limit::MinMembers) {
            Some("--idle-for chooses a group that must run")
        } else if *is_chosen_as_idle && self.unused_for() < DAY - self.unknowable_clock_error() {
            Some("--idle-for chooses a group that was used")
        } else if *status == Some("abandoned") && !self.is_abandoned() {
            Some("a group is abandoned too soon")
        } else if *status != Some("abandoned")
            && self.chosen().any(|it| abandoned_topics.iter().any(|topic| topic == it.topic) && !self.has_been_left(it))
        {
            Some("a topic counts as left")
        } else if self.names_a_false_cause() {
            Some("a cause is named that is not there")
        } else if let Some(objection) = self.objection_about_silence().or(self.objection_about_loss()) {
            Some(objection)
        } else if *exit_code == Some(0) {
            self.objection_to_a_pass()
        } else if *status == Some("ok") && self.has_outage() {
            Some("an outage is ok")
        } else if *status == Some("critical") && self.is_healthy() && self.story.hindrances.clock_ahead_by == 0 {
            Some("a healthy group is critical")
        } else {
            None
        }
    }

    /// Whether nothing is wrong with the group, or with the command.
    pub fn is_healthy(&self) -> bool {
        let consumer = &self.world.consumer;
        consumer.trouble.is_none()
            && matches!(consumer.second_topic, None | Some(SecondTopic::Reads | SecondTopic::Changelog))
            && self.counted().next().is_some()
            && matches!(self.story.limit, None | Some(Limit::MaxLag))
            && self.story.choice != Choice::PatternAndTypo
            && self.world.partitions.iter().all(|it| !self.has_lost_records(it))
    }

    pub fn has_all_evidence(&self) -> bool {
        Hindrances { neighbour: None, ..self.story.hindrances } == Hindrances::default()
    }

    fn names_a_false_cause(&self) -> bool {
        let consumer = &self.world.consumer;
        let trouble = consumer.trouble.map(|(trouble, _)| trouble);
        self.outcome.findings.iter().any(|finding| match *finding {
            "traffic-surge" => trouble != Some(Trouble::Surge),
            "slowed-down" => !matches!(trouble, Some(Trouble::Crawl | Trouble::Trickle)),
            "restoring-state" => trouble != Some(Trouble::Restore),
            "not-assigned" => !matches!(
                consumer.second_topic,
                Some(SecondTopic::UnassignedAt(_) | SecondTopic::NeverAssigned | SecondTopic::ReadsNoMore)
            ),
            "not-subscribed" | "throttled" | "follower-behind" | "no-leader" | "broker-fault" => true,
            _ => false,
        })
    }

    fn silence(&self, partition: &Partition) -> Millis {
        self.now - partition.traffic.arrival(partition.traffic.end(self.now) - 1)
    }

    /// Once a topic has stopped, nothing but the past can show that its timestamps were old, or that our clock is ahead.
    fn objection_about_silence(&self) -> Option<&'static str> {
        let (first, Outcome { findings, violations, silent_since, .. }) = (&self.world.partitions[0], self.outcome);
        let is_dated = |it: &Partition| it.traffic.stamps == Stamps::True && self.story.hindrances.clock_ahead_by == 0;
        let has_stopped =
            |it: &Partition| it.traffic.quiet.is_some_and(|(from, until)| from < self.now && until > -30 * SECOND);
        let is_silent = |length: Millis| {
            self.chosen().any(|it| if is_dated(it) { self.silence(it) >= length - SLACK } else { has_stopped(it) })
        };
        let is_plain = is_dated(first)
            && self.has_all_evidence()
            && first.traffic.retention.is_none()
            && first.traffic.spacing <= 1000;
        let is_told = findings.contains(&"input-silent")
            || self.outcome.status == Some("abandoned")
            || self.counted().all(|it| it.topic != first.topic);
        if findings.contains(&"input-silent") && !is_silent(30 * SECOND) {
            Some("a topic that is written is called silent")
        } else if violations.contains(&"max-silence") && !is_silent(2 * MINUTE) {
            Some("a topic that is written breaks max-silence")
        } else if is_dated(first) && silent_since.is_some_and(|at| (self.now - self.silence(first) - at).abs() > SECOND)
        {
            Some("a silence is misdated")
        } else {
            let is_missed =
                self.story.command == Command::Diagnose && is_plain && self.silence(first) > 2 * MINUTE && !is_told;
            is_missed.then_some("a silence is missed")
        }
    }

    /// A loss may come later than it was predicted, but at most a tenth earlier.
    fn objection_about_loss(&self) -> Option<&'static str> {
        let left = |it: &Partition| Some(it.traffic.retention? - self.age(it)).filter(|_| self.age(it) > 0);
        let has_stopped = matches!(self.world.consumer.trouble, Some((Trouble::Stop | Trouble::Hang, _)));
        let has_rested = |it: &&Partition| self.age(it).min(self.unmoved_for(it)) > self.habit() * 5 / 4 + 90 * SECOND;
        let left = self.counted().filter(has_rested).filter_map(left).min().filter(|_| has_stopped)?.max(0);
        match self.outcome.time_to_loss {
            Some(predicted) if predicted * 9 / 10 > left + SLACK + self.story.hindrances.clock_ahead_by.abs() => {
                Some("records are lost sooner than predicted")
            }
            None if left > 0 && self.has_all_evidence() && self.story.command != Command::IdleFor => {
                Some("a coming loss is not predicted")
            }
            _ => None,
        }
    }

    /// Whether a busy consumer has been down to a trickle for long enough to see it.
    fn trickles(&self) -> bool {
        let is_busy = |it: &Partition| {
            it.traffic.spacing <= 250 && it.traffic.quiet.is_none() && it.traffic.stamps == Stamps::True
        };
        self.now.saturating_sub(self.world.trouble_from(Trouble::Trickle))
            > (2 * MINUTE + self.habit()).max(self.max_age().unwrap_or(0) * 2)
            && self.unknowable_clock_error() == 0
            && self.counted().any(is_busy)
    }

    fn objection_to_a_pass(&self) -> Option<&'static str> {
        let counted = || self.counted();
        let is_check = matches!(self.story.command, Command::Check(_));
        let own_limit = self.story.limit.filter(|_| is_check);
        if self.story.choice == Choice::PatternAndTypo {
            return Some("a gate passes a pattern that matches nothing");
        } else if self.outcome.status == Some("abandoned") && self.story.choice != Choice::Named {
            return Some("a gate passes that has judged nothing");
        } else if own_limit.is_some() && self.has_outage() {
            return Some("--limits passes an outage");
        }
        let of_limit = own_limit.and_then(|limit| match limit {
            Limit::MaxLag => self.objection_to(Condition::MaxLag(OWN_MAX_LAG)),
            Limit::MaxAge(age) => self.objection_to(Condition::MaxAge(age)),
            Limit::MinMembers => self.objection_to(Condition::MinMembers),
            Limit::MinMembersOfAMissingGroup => {
                (self.story.choice != Choice::Named).then_some("--limits passes a missing group")
            }
        });
        of_limit.or_else(|| match self.story.command {
            Command::Check(condition) => self.objection_to(condition),
            Command::Wait { .. } if counted().any(|it| self.has_lost_several_meanwhile(it)) => {
                Some("wait passes lost records")
            }
            Command::Wait { max_lag } => self.objection_to(Condition::MaxLag(max_lag)),
            Command::Groups | Command::Diagnose | Command::IdleFor => None,
        })
    }

    fn objection_to(&self, condition: Condition) -> Option<&'static str> {
        let counted = || self.counted();
        let is_older = |age: Millis| counted().any(|it| self.age(it) > age + SLACK + self.unknowable_clock_error());
        let (is_broken, what) = match condition {
            Condition::None if self.trickles() => (true, "check passes a trickle"),
            Condition::None => (self.has_outage(), "check passes an outage"),
            Condition::Frozen => (self.has_outage(), "--fail-on frozen passes an outage"),
            Condition::MaxLag(limit) => (counted().any(|it| self.lag(it, self.now) > limit), "a lag passes its limit"),
            Condition::MaxTotalLag(limit) => {
                (counted().map(|it| self.lag(it, self.now)).sum::<i64>() > limit, "a lag passes its limit")
            }
            Condition::MaxAge(limit) => (is_older(limit), "an age passes its limit"),
            Condition::Stale => (is_older(self.max_age().unwrap_or(5 * MINUTE)), "an age passes its limit"),
            Condition::MaxDrainTime(_) => {
                (self.falls_behind() || self.has_outage(), "--max-drain-time passes a backlog that stays")
            }
            Condition::Growing => (self.falls_behind(), "--fail-on growing passes lag that grows"),
            Condition::MinMembers => {
                (self.world.members_at(self.now).is_empty(), "--min-members passes an empty group")
            }
            Condition::MaxSilence(limit) => (
                counted().any(|it| self.silence(it) > limit + SLACK + self.story.hindrances.clock_ahead_by.abs()),
                "a silence passes its limit",
            ),
            Condition::Negative => (false, ""),
        };
        is_broken.then_some(what)
    }

    fn chosen(&self) -> impl Iterator<Item = &'a Partition> + use<'a, '_> {
        self.world.partitions.iter().filter(|it| self.story.choice != Choice::SecondTopicOnly || it.topic == TOPICS[1])
    }

    /// The chosen partitions, apart from those of a changelog, or of a topic that laglens has excused.
    fn counted(&self) -> impl Iterator<Item = &'a Partition> + use<'a, '_> {
        let is_left = |it: &Partition| self.outcome.abandoned_topics.iter().any(|topic| topic == it.topic);
        // Only its members' subscriptions show that a group wants a topic on which it has no commit.
        let is_unseen = |it: &Partition| {
            it.dropped_at.is_some() && it.commits.is_empty() && self.world.members_at(self.now).is_empty()
        };
        self.chosen().filter(move |it| !is_left(it) && !is_unseen(it) && !self.world.is_changelog(it.topic))
    }

    fn max_age(&self) -> Option<Millis> {
        if let Some(Limit::MaxAge(age)) = self.story.limit { Some(age) } else { None }
    }

    fn lag(&self, partition: &Partition, at: Millis) -> i64 {
        partition.traffic.end(at) - partition.commit_at(at).unwrap_or(partition.traffic.start(at))
    }

    fn has_lost_records(&self, partition: &Partition) -> bool {
        !partition.losses.is_empty()
            || partition.commit_at(self.now).is_some_and(|it| it < partition.traffic.start(self.now))
    }

    /// Whether the consumer leapt over deleted records while the command ran. Where the look before showed a
    /// single one, that may have been a marker.
    fn has_lost_several_meanwhile(&self, partition: &Partition) -> bool {
        let lost =
            |at: Millis| partition.commit_at(at - 1).map(|commit| partition.traffic.start(at - BETWEEN_LOOKS) - commit);
        partition.losses.iter().any(|at| (1..=self.now).contains(at) && lost(*at) != Some(1))
    }

    /// How long ago the oldest unread record arrived.
    fn age(&self, partition: &Partition) -> Millis {
        partition.commit_at(self.now).map_or(0, |commit| (self.now - partition.traffic.arrival(commit)).max(0))
    }

    fn unmoved_for(&self, partition: &Partition) -> Millis {
        let commit = partition.commit_at(self.now);
        partition.commits.iter().find(|(_, offset)| Some(*offset) == commit).map_or(0, |(at, _)| self.now - at)
    }

    /// The time between two commits of the healthy consumer.
    fn habit(&self) -> Millis {
        match self.world.consumer.kind {
            Kind::Job { every } => every,
            _ => self.world.consumer.commit_interval,
        }
    }

    fn has_outage(&self) -> bool {
        let grace = (self.habit() * 5 / 4 + 10 * SECOND).max(85 * SECOND).max(self.max_age().unwrap_or(0));
        let has_waited =
            |it: &Partition| self.age(it).min(self.unmoved_for(it)) > grace + SLACK + self.unknowable_clock_error();
        // One offset below an empty log may have been a marker.
        let may_be_a_marker = |it: &Partition| self.lag(it, self.now) == 1 && self.has_lost_records(it);
        let is_never_assigned = self.world.consumer.second_topic == Some(SecondTopic::NeverAssigned)
            && self
                .world
                .generations
                .iter()
                .rfind(|(at, _)| *at <= self.now)
                .is_some_and(|(at, members)| !members.is_empty() && self.now - at > grace);
        is_never_assigned
            || self.counted().any(|it| has_waited(it) && self.is_no_longer_read(it) && !may_be_a_marker(it))
    }

    fn is_no_longer_read(&self, partition: &Partition) -> bool {
        partition.dropped_at.is_some_and(|at| self.now - at > MINUTE)
            || match self.world.consumer.trouble {
                None | Some((Trouble::Crawl | Trouble::Trickle | Trouble::Surge, _)) => false,
                Some((Trouble::Restore, at)) => self.now - at < RESTORE,
                Some((Trouble::StuckPartition, _)) => (partition.topic, partition.number) == (TOPICS[0], 0),
                Some((Trouble::Stop | Trouble::Hang | Trouble::CrashLoop, _)) => true,
            }
    }

    /// Whether a consumer has been too slow for long enough to see it, and by more than chance.
    fn falls_behind(&self) -> bool {
        let Some((Trouble::Crawl, from)) = self.world.consumer.trouble else { return false };
        let span = (5 * self.habit()).max(3 * MINUTE);
        let is_written = |it: &Partition| {
            it.traffic.quiet.is_none_or(|(start, until)| until < self.now - span || start > self.now + MINUTE)
        };
        // Half a minute of looks is all that there may be, and a few dozen records more are within chance.
        let is_plain = |it: &Partition| it.traffic.stamps == Stamps::True && self.has_all_evidence();
        let grows_clearly = |it: &Partition| it.traffic.spacing <= if is_plain(it) { 250 } else { 50 };
        // In so short a time, bursts hide any trend.
        let sees_past = self.story.hindrances.times_out_after.is_none()
            && !matches!(self.story.hindrances.neighbour, Some(Neighbour::BusyFrom(_)));
        let grows_clearly = |it: &Partition| grows_clearly(it) && (sees_past || it.traffic.bursts < 10 * SECOND);
        self.now - from > span
            && self.unknowable_clock_error() == 0
            && self.counted().any(|it| is_written(it) && grows_clearly(it) && it.traffic.retention.is_none())
    }

    /// For how long the group has had neither a member nor a commit.
    fn unused_for(&self) -> Millis {
        let commits = self.world.partitions.iter().flat_map(|it| &it.commits).map(|(at, _)| *at);
        let members = self.world.generations.iter().map(|(at, _)| *at);
        let last = commits.chain(members).filter(|at| *at <= self.now).max().unwrap_or(Millis::MIN / 2);
        if self.world.members_at(self.now).is_empty() { self.now - last } else { 0 }
    }

    fn is_abandoned(&self) -> bool {
        let day = DAY + self.max_age().unwrap_or(0) - self.unknowable_clock_error();
        // Beside a busy neighbour, it is enough that the commits are that old, and that nothing came in five minutes.
        let is_busy = matches!(self.story.hindrances.neighbour, Some(Neighbour::BusyFrom(_)));
        let has_rested = self.world.partitions.iter().all(|it| it.commits.is_empty() || self.unmoved_for(it) >= day);
        let is_unused = self.unused_for() >= day
            || (is_busy && has_rested && self.unused_for() >= 5 * MINUTE - self.unknowable_clock_error());
        is_unused
            && self.story.limit != Some(Limit::MinMembers)
            && self.world.partitions.iter().any(|it| self.may_have_waited(it, day))
    }

    /// Only its timestamp dates a record that laglens did not see arrive, and nothing dates one that is gone.
    fn may_have_waited(&self, partition: &Partition, length: Millis) -> bool {
        let is_misdated = partition.traffic.stamps != Stamps::True || self.story.hindrances.clock_ahead_by > 0;
        self.age(partition) >= length || self.has_lost_records(partition) || (is_misdated && self.age(partition) > 0)
    }

    fn has_been_left(&self, partition: &Partition) -> bool {
        let has_no_reader =
            matches!(self.world.consumer.second_topic, Some(SecondTopic::LeftAt(_) | SecondTopic::ReadsNoMore));
        has_no_reader
            && partition.topic == TOPICS[1]
            && self.unmoved_for(partition) >= DAY - self.unknowable_clock_error()
    }

    fn unknowable_clock_error(&self) -> Millis {
        let Hindrances { clock_ahead_by, times_out_after, .. } = self.story.hindrances;
        // A clock that is behind makes a record of just that age look fresh, and nothing is asked about a fresh one.
        let looks_fresh = |it: &Partition| (-10 * SECOND..=20 * SECOND).contains(&(self.age(it) + clock_ahead_by));
        // Once such a clock is noticed, ages are unknown. That stops a gate, but a status gets only a note.
        let is_status = self.outcome.exit_code != Some(0);
        let is_unasked =
            clock_ahead_by < 0 && (is_status || times_out_after.is_some() || self.chosen().any(looks_fresh));
        if self.outcome.could_see_the_clock && !is_unasked { 0 } else { clock_ahead_by.abs() }
    }
}
