mod flags;
mod gates;
mod properties;
mod rules;
pub mod scene;
mod simulation;
mod sliding;
mod stale;
mod trends;
