//! Loads arbitrary bytes as a script. Form feeds split them into the main file and `a`, `b` and `c`.
//!
//! From `ddq-syntax`, with `cargo-fuzz` and a nightly compiler:
//!
//! ```text
//! mkdir -p fuzz/corpus/script
//! cargo +nightly fuzz run script fuzz/corpus/script ../ddq-script/tests/cases -- \
//!     -dict=fuzz/script.dict -rss_limit_mb=8192 -max_total_time=600
//! ```

#![no_main]

use std::io;
use std::path::Path;

use ddq_syntax::{Found, Input, Resolver, Wanted, load};

struct Parts<'a>(Vec<&'a [u8]>);

impl Parts<'_> {
    fn file(&self, path: &str) -> Option<&[u8]> {
        let index = ["main", "a", "b", "c"]
            .iter()
            .position(|&name| name == path)?;
        self.0.get(index).copied()
    }
}

impl Resolver for Parts<'_> {
    fn find(&mut self, _: Wanted, path: &str, _: Option<&Path>) -> Found {
        match self.file(path) {
            Some(_) => Found::File(path.into()),
            None if path.starts_with("std/") => Found::External,
            None => Found::Missing {
                searched: Vec::new(),
                known: vec!["std/int/add".into()],
            },
        }
    }

    fn read(&mut self, file: &Path) -> io::Result<Vec<u8>> {
        let bytes = self.file(&file.to_string_lossy());
        Ok(bytes.ok_or(io::ErrorKind::NotFound)?.to_vec())
    }
}

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let mut parts = Parts(data.split(|&byte| byte == 0x0C).collect());
    let arguments = [("n".to_owned(), "3".to_owned())];
    let input = Input::Script {
        path: Path::new("main"),
        bytes: parts.0[0],
        arguments: &arguments[..data.len() % 2],
    };
    let loaded = load(input, &mut parts);
    assert!(loaded.flat.is_some() || loaded.has_errors());
    for label in loaded.diagnostics.iter().flat_map(|it| &it.labels) {
        let at = loaded
            .sources
            .locate(label.span)
            .expect("a place in a file");
        let range = label.span.start as usize..label.span.end as usize;
        assert!(at.file.text.get(range).is_some());
    }
});
