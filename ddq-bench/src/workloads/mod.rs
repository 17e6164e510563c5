//! The workloads, one module for each family.

use crate::bench::Bench;

mod adaptive;
mod cliffs;
mod dags;
mod embedding;
mod fetch;
mod file;
mod footprint;
mod gpu;
mod jacobi;
mod lumps;
mod native;
mod observed;
mod programs;
#[cfg(feature = "mpi")]
mod ranks;
mod recursion;
mod rust_peers;
mod scripts;
mod shapes;
mod spread;
mod streams;
mod sweep;
mod uneven;
mod ventus;

pub struct Family {
    pub workloads: &'static [&'static str],
    /// Measures one of them and states its goals.
    pub run: fn(&mut Bench, &str),
}

pub const FAMILIES: &[Family] = &[
    file::FAMILY,
    spread::FAMILY,
    cliffs::FAMILY,
    uneven::FAMILY,
    dags::SHAPES,
    dags::STENCILS,
    recursion::FAMILY,
    lumps::FAMILY,
    native::FAMILY,
    jacobi::FAMILY,
    streams::FAMILY,
    shapes::FAMILY,
    scripts::FAMILY,
    adaptive::FAMILY,
    observed::FAMILY,
    embedding::FAMILY,
    fetch::FAMILY,
    sweep::FAMILY,
    ventus::FAMILY,
    gpu::FAMILY,
    programs::FAMILY,
    footprint::FAMILY,
    #[cfg(feature = "mpi")]
    ranks::FAMILY,
];
