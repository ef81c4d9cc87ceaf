//! The options of every command that judges groups by looks at them.

use anyhow::Result;

use super::connection::Connection;
use super::options::Sampling;
use super::selection::Selection;
use crate::config::Scope;

#[derive(clap::Args)]
pub struct Looking {
    #[command(flatten)]
    pub selection: Selection,
    #[command(flatten)]
    pub sampling: Sampling,
    #[command(flatten)]
    pub connection: Connection,
}

impl Looking {
    /// The chosen groups. Only the demo and a recording are taken whole if none is named.
    pub fn scope(&self) -> Result<Scope> {
        self.selection.scope(self.connection.demo || self.sampling.recordings.replay.is_some())
    }
}
