mod flags;
mod properties;
pub mod scene;
mod trends;
