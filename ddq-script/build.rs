//! Builds the library of host functions, which the crate then carries inside it.

use std::path::PathBuf;

fn main() {
    println!("cargo::rerun-if-changed=src/dylib/host.c");
    println!("cargo::rerun-if-changed=include/ddq.h");
    if std::env::var("CARGO_CFG_TARGET_OS").as_deref() != Ok("linux") {
        return;
    }
    let out = PathBuf::from(std::env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    let status = (cc::Build::new().warnings(false).debug(false).get_compiler())
        .to_command()
        .args(["-shared", "-Iinclude", "src/dylib/host.c", "-o"])
        .arg(out.join("host.so"))
        .status();
    assert!(
        status.expect("a C compiler is needed").success(),
        "host.c did not compile"
    );
}
