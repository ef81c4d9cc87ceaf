//! The Spark checkpoints and the mirror that were asked for.

use std::collections::BTreeMap;
use std::path::PathBuf;

use crate::snapshot::{ExternalKind, Name};

#[derive(Debug, Clone, Default)]
pub struct ExternalChoice {
    /// Each folder is kept by the name of its group.
    pub checkpoints: BTreeMap<Name, PathBuf>,
    pub mirror: Option<MirrorChoice>,
}

#[derive(Debug, Clone)]
pub struct MirrorChoice {
    /// These two choose the target cluster. One of them is set at least.
    pub addresses: Option<String>,
    pub profile: Option<String>,
    pub offsets_topic: Option<Name>,
    /// This is what the mirror calls the source cluster. It is needed only where a target has several.
    pub alias: Option<Name>,
}

impl ExternalChoice {
    pub fn is_empty(&self) -> bool {
        self.checkpoints.is_empty() && self.mirror.is_none()
    }

    pub fn has(&self, group: &str) -> bool {
        self.checkpoints.contains_key(group)
            || (self.mirror.is_some() && matches!(ExternalKind::of_group(group), Some((ExternalKind::Mirror, _))))
    }
}
