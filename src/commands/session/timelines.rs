//! The samples of a whole span, from a cluster's past or from a recording.

use std::sync::Arc;

use anyhow::{Context, Result};

use super::{Feed, Lookback, Session};
use crate::analysis::timeline::{HistoryReport, Span, TimelineBuilder};
use crate::analysis::{History, questions};
use crate::kafka::Collector;
use crate::snapshot::Read;

impl Session {
    pub fn retrace(&mut self, span: Span) -> Result<HistoryReport> {
        self.look_back(|it| Some(Lookback { until: span.until, is_chart: true, ..it.as_window() }));
        let criteria = self.criteria;
        let start = || TimelineBuilder::new(span, criteria);
        let mut builder = start();
        match &mut self.feed {
            Feed::Replay(replay) => {
                replay.skip_failures();
                self.replay_all(|history| builder.add_latest(history))?;
            }
            Feed::Live(live) => {
                live.sample(&mut self.history, &self.scope)?;
                let history = self.history.as_mut().context("no look was taken")?;
                live.look_back(history, false);
                history.probes.configs.extend(live.collector.configs(&questions::configs_of_past(history)));
                live.ask(history, &self.scope, criteria);
                builder.add_latest(history);
                if read_stalls(&mut live.collector, history, &builder) {
                    builder = start();
                    builder.add_latest(history);
                }
                live.record(history);
            }
        }
        let report = self.judge()?;
        Ok(HistoryReport::new(self.history.as_ref().context("no look was taken")?, report, builder, self.is_replay()))
    }
}

/// Reads the records at which commits once stalled. Whether there were any.
fn read_stalls(collector: &mut Collector, history: &mut History, builder: &TimelineBuilder) -> bool {
    let positions = builder.reads(history.latest());
    if positions.is_empty() {
        return false;
    }
    let reads = collector.read(positions, history.latest().taken_at, &[]);
    let reads = reads.into_iter().filter(|(_, read)| matches!(read, Read::Record(_) | Read::NothingBefore(_)));
    history.past.as_mut().map(|past| Arc::make_mut(past).reads.extend(reads)).is_some()
}
