//! Searches a folder as `grep -rn` does, on all cores, with the files in the order of their names.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use ddq::ops::each;
use ddq::{Options, ddq};
use regex::bytes::Regex;
use walkdir::{DirEntry, WalkDir};

/// Prints each file's matches as soon as those of the files before it are out.
pub fn search(
    folder: &Path,
    regex: &Regex,
    print: impl Fn(&[u8]) -> io::Result<()> + Send + Sync,
    options: &Options,
) -> Result<(), ddq::Error> {
    let graph = ddq! {
        newop < [files]
        [found] < { #[pure] |file: io::Result<PathBuf>| -> io::Result<_> { matches(regex, &file?) } } < [file]
        [file] < each < [files]
        { |found: &[u8]| print(found) } < [found]
    };
    graph.run_with(files(folder), options)
}

/// The regular files under `folder`. Links are not followed.
pub fn files(folder: &Path) -> impl Iterator<Item = io::Result<PathBuf>> + use<> {
    let entries = WalkDir::new(folder).sort_by_file_name().into_iter();
    let is_other = |entry: &DirEntry| !entry.file_type().is_file();
    (entries.filter(move |entry| !entry.as_ref().is_ok_and(is_other)))
        .map(|entry| Ok(entry?.into_path()))
}

/// `path:number:line` for each line of the file that matches.
pub fn matches(regex: &Regex, path: &Path) -> io::Result<Vec<u8>> {
    let named =
        |error: io::Error| io::Error::new(error.kind(), format!("{}: {error}", path.display()));
    let (text, mut found) = (std::fs::read(path).map_err(named)?, Vec::new());
    for (number, line) in (1..).zip(text.split_inclusive(|&byte| byte == b'\n')) {
        let line = line.strip_suffix(b"\n").unwrap_or(line);
        let line = line.strip_suffix(b"\r").unwrap_or(line);
        if regex.is_match(line) {
            write!(found, "{}:{number}:", path.display())?;
            found.extend_from_slice(line);
            found.push(b'\n');
        }
    }
    Ok(found)
}
