//! librdkafka's mock cluster inside the process, with live producers and commits.
//!
//! It is read through the same collector as any other cluster. It cannot list or describe
//! groups, so their names and members come from the script, in a catalog.

mod script;
mod traffic;

use std::sync::mpsc;

use anyhow::{Context, Result};

use crate::config::Catalog;
use script::{GROUPS, TOPICS};
use traffic::Traffic;

pub struct Demo {
    pub bootstrap: String,
    pub catalog: Catalog,
}

/// Returns when every group has its first commits. The cluster runs until the process ends.
pub fn start() -> Result<Demo> {
    let (ready, outcome) = mpsc::channel();
    // The mock cluster cannot move between threads, so the one that drives it makes it.
    std::thread::spawn(move || match Traffic::start() {
        Ok(traffic) => {
            let _ = ready.send(Ok(traffic.bootstrap()));
            traffic.run();
        }
        Err(error) => drop(ready.send(Err(error))),
    });
    let bootstrap = outcome.recv().context("its thread ended")??;
    let groups = GROUPS.iter().map(|group| (group.name.into(), group.membership())).collect();
    let topics = TOPICS.iter().map(|topic| topic.name.into()).collect();
    Ok(Demo { bootstrap, catalog: Catalog { groups, topics } })
}
