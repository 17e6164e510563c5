//! Every kind of operator, run through the builder.

mod builder;
mod common;
mod drops;
mod effects;
mod embedding;
mod kinds;
mod registered;
mod renamed;
mod standard;
