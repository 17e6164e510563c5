//! The front end alone. What scripts are told is tested through the `ddq-script` program.

mod mutation;
mod tokens;

use std::io;
use std::path::Path;

use ddq_syntax::{Found, Resolver, Wanted};

/// Files in memory, by path. Everything else is external.
struct Files<'a>(&'a [(&'a str, &'a str)]);

impl Resolver for Files<'_> {
    fn find(&mut self, _: Wanted, path: &str, _: Option<&Path>) -> Found {
        if self.0.iter().any(|file| file.0 == path) {
            Found::File(path.into())
        } else {
            Found::External
        }
    }

    fn read(&mut self, file: &Path) -> io::Result<Vec<u8>> {
        Ok(self
            .0
            .iter()
            .find(|known| file == known.0)
            .unwrap()
            .1
            .into())
    }
}
