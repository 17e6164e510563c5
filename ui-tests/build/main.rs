//! Writes `ddq!` calls for the tests to include.

mod random;

use std::path::{Path, PathBuf};
use std::{env, fs};

fn main() {
    let out = PathBuf::from(env::var_os("OUT_DIR").unwrap());
    fs::write(out.join("run.rs"), cases("cases/run")).unwrap();
    fs::write(out.join("fail.rs"), cases("cases/fail")).unwrap();
    fs::write(out.join("random.rs"), random::graphs()).unwrap();
    println!("cargo::rerun-if-changed=cases");
}

/// A slice with the name of each script in `folder`, and a function that makes it a graph.
fn cases(folder: &str) -> String {
    let entries = fs::read_dir(folder).unwrap();
    let mut scripts: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    scripts.retain(|path| path.extension().is_some_and(|ext| ext == "ddq"));
    scripts.sort();
    let case = |path: &Path| {
        // A script finds files beside itself, and a macro under its crate's folder.
        let text = fs::read_to_string(path).unwrap();
        let text = text.replace("load_op(lib/", &format!("load_op({folder}/lib/"));
        let name = path.file_stem().unwrap();
        format!("({name:?}, || ddq! {{\n{text}\n}}),\n")
    };
    format!(
        "&[{}]",
        String::from_iter(scripts.iter().map(|path| case(path)))
    )
}
