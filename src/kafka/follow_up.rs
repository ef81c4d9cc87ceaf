//! Sends a round of requests after a look, within what is left of that look's deadline.

use std::collections::HashSet;
use std::time::Duration;

use jiff::Timestamp;

use super::Collector;
use super::api::{Error, OFFSETS_TOPIC};
use super::collect::{self, Configs, FirstRecords, MaxTimestamps, Operation, Quotas, Searching, Topics};
use super::records::{damage, first, write_time};
use crate::snapshot::{Answers, FaultKind, Position, Read, Round, Search, Searches, Snapshot, TopicPartition};

impl Collector {
    /// All requests go out before any answer is awaited. Searches go first, since a verdict can do without a record.
    pub fn ask(&mut self, round: &Round, look: &Snapshot) -> Answers {
        let is_denied = |position: &Position| self.cache.denials.has(Operation::Read, &position.topic);
        let (denied, allowed): (Vec<_>, Vec<_>) = round.reads.iter().cloned().partition(is_denied);
        let mut answers = self.follow_up(|dispatcher, cache| {
            let searching = Searching::start(dispatcher, &mut cache.topics, &round.searches);
            let fetching = FirstRecords::start(dispatcher, &cache.topics, &allowed);
            let last_writes = MaxTimestamps::start(dispatcher, &mut cache.topics, &round.last_writes);
            let configs = Configs::start(dispatcher, &cache.denials, &round.configs);
            let quotas = round.quotas.then(|| Quotas::start(dispatcher, &cache.denials));
            let offsets_topic = OFFSETS_TOPIC.into();
            let is_known = cache.topics.contains_key(&offsets_topic) || cache.denials.hides(&offsets_topic);
            let leaders =
                Topics::start(dispatcher, Vec::from_iter((round.expects_past && !is_known).then_some(offsets_topic)));
            let answers = Answers {
                search: searching.finish(dispatcher, &mut cache.topics),
                reads: fetching.finish(dispatcher),
                last_writes: last_writes.finish(dispatcher),
                configs: configs.finish(dispatcher, &mut cache.denials),
                quotas: quotas.map(|it| it.finish(dispatcher, &mut cache.denials)),
            };
            let has_answer =
                |(_, topic): &(_, Result<_, Error>)| !matches!(topic, Err(error) if error.code().is_none());
            cache.topics.extend(leaders.finish(dispatcher).into_iter().filter(has_answer));
            answers
        });
        self.settings.trace.step(format_args!(
            "round answered; settings of topics: {}, records read in bulk: {}, partitions searched by time: {}",
            answers.configs.len(),
            answers.reads.len(),
            answers.search.len()
        ));
        self.read_the_rest(allowed, &mut answers.reads, look);
        self.bracket_denied(denied, &mut answers.reads, look.taken_at, &round.age_limits);
        answers
    }

    pub fn search(&mut self, searches: Searches) -> Search {
        self.ask(&Round { searches, ..Round::default() }, &Snapshot::default()).search
    }

    /// Has librdkafka read the positions that the direct client left without an answer.
    fn read_the_rest(&mut self, mut positions: Vec<Position>, reads: &mut Vec<(Position, Read)>, look: &Snapshot) {
        let answered: HashSet<_> = reads.iter().map(|(position, _)| position).collect();
        positions.retain(|position| !answered.contains(position));
        let Some(clients) = self.clients.as_mut().filter(|_| !positions.is_empty()) else { return };
        let leader = |(topic, number): &TopicPartition| collect::leader(&self.cache.topics, topic, *number).ok();
        first::read(clients, &self.deadline, positions, &leader, reads);
        self.settings.trace.step(format_args!("records read: {}", reads.len()));
        for (Position { topic, partition, .. }, read) in reads {
            if let Read::Damaged(found) = read
                && let Some(log) = look.topics.get(topic).and_then(|it| it.log(*partition))
            {
                let offsets = found.first..log.high_watermark;
                found.next = damage::end_of_batch(clients, &self.deadline, &(topic.clone(), *partition), offsets);
            }
        }
    }

    /// Where reading is denied, searches give bounds on the record's time. `denied` were known to be beforehand.
    fn bracket_denied(
        &mut self,
        mut denied: Vec<Position>,
        reads: &mut Vec<(Position, Read)>,
        now: Timestamp,
        limits: &[Duration],
    ) {
        let is_denied = |read: &Read| matches!(read, Read::Failed(fault) if fault.kind == FaultKind::Authorization);
        for (position, _) in reads.extract_if(.., |(_, read)| is_denied(read)) {
            self.cache.denials.note(Operation::Read, &position.topic);
            denied.push(position);
        }
        if denied.is_empty() {
            return;
        }
        let times = write_time::ladder(now, limits);
        let search = self.follow_up(|it, cache| collect::search_backwards(it, &mut cache.topics, &denied, &times));
        let bounded = |position| write_time::written(position, &search).map_or_else(Read::Failed, Read::Denied);
        reads.extend(denied.iter().map(|position| (position.clone(), bounded(position))));
    }
}
