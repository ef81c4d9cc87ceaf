//! What holds for every variable and file that settings come from.

/// Far above any real properties file or profile.
pub const SETTINGS_LIMIT: u64 = crate::files::MEGABYTE;

/// An empty environment variable counts as one that is not set.
pub fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.trim().is_empty())
}
