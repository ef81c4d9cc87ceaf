//! librdkafka's mock cluster inside the process, with live producers and commits.
//!
//! It is read through the same collector as any other cluster. It cannot list or describe
//! groups, and keeps no past, so those come from the script.

mod past;
mod script;
mod traffic;

use std::sync::mpsc;

use anyhow::{Context, Result};

use crate::config::Catalog;
use script::{GROUPS, TOPICS};
use traffic::Traffic;

pub use past::ScriptedPast;

pub struct Demo {
    pub past: ScriptedPast,
    pub bootstrap: String,
    pub catalog: Catalog,
}

/// Returns when every group has its first commits. The cluster runs until the process ends.
pub fn start() -> Result<Demo> {
    let (ready, outcome) = mpsc::channel();
    // The mock cluster cannot move between threads, so the one that drives it makes it.
    std::thread::spawn(move || match Traffic::start() {
        Ok(traffic) => {
            let _ = ready.send(Ok((traffic.bootstrap(), traffic.started_millis)));
            traffic.run();
        }
        Err(error) => drop(ready.send(Err(error))),
    });
    let (bootstrap, started_millis) = outcome.recv().context("its thread ended")??;
    let groups = GROUPS.iter().map(|group| (group.name.into(), group.membership())).collect();
    let topics = TOPICS.iter().map(|topic| topic.name.into()).collect();
    Ok(Demo { past: ScriptedPast { started_millis }, bootstrap, catalog: Catalog { groups, topics } })
}
