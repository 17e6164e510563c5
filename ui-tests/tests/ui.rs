//! Each file under `ui/` fails to compile with the message beside it.
//! `TRYBUILD=overwrite cargo test -p ui-tests --test ui` writes those anew.

use std::fs;
use std::path::Path;

#[test]
fn errors() {
    // `ddq!` finds files under the crate's folder, and trybuild compiles in a crate of its own.
    let library = Path::new(env!("CARGO_TARGET_TMPDIR")).join("../tests/trybuild/ui-tests/lib");
    fs::create_dir_all(&library).unwrap();
    for file in fs::read_dir("lib").unwrap().map(Result::unwrap) {
        fs::copy(file.path(), library.join(file.file_name())).unwrap();
    }
    trybuild::TestCases::new().compile_fail("ui/**/*.rs");
}
