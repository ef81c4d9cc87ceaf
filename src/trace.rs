//! The steps that `--verbose` shows. Only our own words go in, so no secret can.

use std::fmt::Arguments;
use std::time::{Duration, Instant};

type Sink = fn(Duration, Arguments);

#[derive(Clone, Copy, Default)]
pub struct Trace(Option<(Instant, Sink)>);

impl Trace {
    pub fn to(sink: Sink) -> Self {
        Self(Some((Instant::now(), sink)))
    }

    pub fn step(self, text: Arguments) {
        if let Some((started, sink)) = self.0 {
            sink(started.elapsed(), text);
        }
    }
}
