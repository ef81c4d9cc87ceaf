//! The Spark checkpoints and the mirror that were asked for.

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;

use anyhow::{Result, bail, ensure};

use crate::snapshot::{ExternalKind, Name};

#[derive(Debug, Clone, Default)]
pub struct ExternalChoice {
    /// By the name of each one's group.
    pub checkpoints: BTreeMap<Name, Location>,
    pub mirror: Option<MirrorChoice>,
}

/// Where a checkpoint is.
#[derive(Debug, Clone)]
pub enum Location {
    Folder(PathBuf),
    /// The path has no slash at either end.
    S3 {
        bucket: String,
        path: String,
    },
}

impl Location {
    /// No error repeats the text, since Hadoop once took credentials in it.
    pub fn parse(text: &str) -> Result<Self> {
        let rest = match text.split_once("://") {
            None => return Ok(Self::Folder(std::path::absolute(text)?)),
            Some(("file", path)) if path.starts_with('/') => return Ok(Self::Folder(path.into())),
            Some(("s3" | "s3a", rest)) => rest,
            Some(_) => bail!("laglens reads folders, s3:// and s3a://. Mount the checkpoint, and name its folder."),
        };
        let (bucket, path) = rest.split_once('/').unwrap_or((rest, ""));
        ensure!(
            !bucket.is_empty() && bucket.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c)),
            "no bucket can have that name. Write s3://BUCKET/PATH, and give credentials in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY."
        );
        // Hadoop drops empty parts too.
        let parts = Vec::from_iter(path.split('/').filter(|part| !part.is_empty()));
        ensure!(
            !parts.contains(&".") && !parts.contains(&".."),
            "a path in S3 cannot have . or .. in it. Write it out."
        );
        Ok(Self::S3 { bucket: bucket.to_owned(), path: parts.join("/") })
    }

    /// Gives the name of the job's group, for when the user gives none.
    pub fn group(&self) -> Name {
        ExternalKind::Spark.group(self.to_string().trim_end_matches('/').rsplit('/').next().unwrap_or_default())
    }
}

impl fmt::Display for Location {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Folder(folder) => folder.display().fmt(out),
            Self::S3 { bucket, path } => write!(out, "s3://{bucket}/{path}"),
        }
    }
}

#[derive(Debug, Clone)]
pub struct MirrorChoice {
    /// The addresses, the profile or both choose the target cluster.
    pub addresses: Option<String>,
    pub profile: Option<String>,
    pub offsets_topic: Option<Name>,
    /// What the mirror calls the source cluster. Needed only where a target has several.
    pub alias: Option<Name>,
    /// The one connector to show, of several that have the alias.
    pub connector: Option<Name>,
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
