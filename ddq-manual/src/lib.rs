//! Runs the manual's Rust samples as doctests, and checks its links.
//!
//! `released/` holds the samples of the last release's manual, which must keep working. Change one
//! only by a step that `CHANGELOG.md` gives. The tests of `ddq-script` run the scripts of both
//! manuals, and `ddq-trials` runs the samples that need MPI.

#[cfg(test)]
mod pages;

/// Makes a module for each page, whose doctests are its samples.
macro_rules! samples {
    ($($name:ident $path:literal)*) => {$(
        #[cfg(doctest)]
        #[doc = include_str!($path)]
        mod $name {}
    )*};
}

samples! {
    readme "../../README.md"
    c "../../docs/c.md"
    effects "../../docs/effects.md"
    embedding "../../docs/embedding.md"
    example_programs "../../docs/examples.md"
    failures "../../docs/failures.md"
    gpu "../../docs/gpu.md"
    observing "../../docs/observing.md"
    rust "../../docs/rust.md"
    scripts "../../docs/scripts.md"
    tutorial "../../docs/tutorial.md"
    ventus "../../docs/ventus.md"

    released_readme "../released/readme.md"
    released_c "../released/c.md"
    released_effects "../released/effects.md"
    released_embedding "../released/embedding.md"
    released_examples "../released/examples.md"
    released_kernels "../released/kernels.md"
    released_macro "../released/macro.md"
    released_observing "../released/observing.md"
    released_opencl "../released/opencl.md"
    released_operators "../released/operators.md"
    released_scripts "../released/scripts.md"
    released_standard_operators "../released/standard-operators.md"
    released_tutorial "../released/tutorial.md"
    released_ventus "../released/ventus.md"
}
