//! How the front end finds what `load_op` and `load_type` name.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use crate::limits;

/// What a loader asks for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Wanted {
    /// `load_op`
    Operator,
    /// `load_type`
    Type,
}

/// A [`Resolver`]'s answer.
#[derive(Clone, Debug)]
pub enum Found {
    /// A `.ddq` file, which the front end reads and includes.
    File(PathBuf),
    /// Something that the caller will supply: a registered operator or type, or a Rust path.
    External,
    /// Nothing.
    Missing {
        /// The places tried, in words.
        searched: Vec<String>,
        /// Paths that do exist, from which a near miss is suggested.
        known: Vec<String>,
    },
}

/// Finds files, operators and types by path.
pub trait Resolver {
    /// Looks up `path`, which is relative, has no `..`, and lacks the `.ddq`. `from` is the file
    /// that names it, or `None` for a macro's tokens. It is asked once for each file and path.
    fn find(&mut self, wanted: Wanted, path: &str, from: Option<&Path>) -> Found;

    /// Whether an external operator may be a composite. Such a one can hold the first value of a
    /// loop, so a loop through it is not reported.
    fn may_be_composite(&self, path: &str) -> bool {
        !path.starts_with("std/")
    }

    /// Reads a file that `find` gave.
    fn read(&mut self, file: &Path) -> io::Result<Vec<u8>> {
        read_file(file)
    }
}

/// Reads a script, but no more of it than shows that it is past [`limits::FILE_SIZE`].
pub fn read_file(file: &Path) -> io::Result<Vec<u8>> {
    let (file, most) = (File::open(file)?, limits::FILE_SIZE + 1);
    let mut bytes = Vec::with_capacity(file.metadata()?.len().min(most) as usize);
    file.take(most).read_to_end(&mut bytes)?;
    Ok(bytes)
}
