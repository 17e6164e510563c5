//! Writes random graphs as `ddq!` calls, so that the tests cover compiled code too.

use std::fmt::Write;

#[path = "src/source.rs"]
mod source;
#[allow(dead_code, reason = "the library uses the rest")]
#[path = "src/spec.rs"]
mod spec;

const GRAPHS: u64 = 40;
const LONGEST: u64 = 200;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=src/source.rs");
    println!("cargo::rerun-if-changed=src/spec.rs");
    let mut text =
        format!("const LONGEST: u64 = {LONGEST};\nconst GRAPHS: &[fn() -> TrialGraph] = &[\n");
    for seed in 0..GRAPHS {
        writeln!(
            text,
            "|| ddq! {{\n{}}},",
            spec::Spec::random(seed, LONGEST).source()
        )?;
    }
    let folder = std::path::PathBuf::from(std::env::var_os("OUT_DIR").ok_or("cargo sets OUT_DIR")?);
    Ok(std::fs::write(folder.join("graphs.rs"), text + "];\n")?)
}
