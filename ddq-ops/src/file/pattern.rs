//! The paths that a shell's pattern matches.
//!
//! The library matches each name. Its own walk would follow links round in circles, and pass over a
//! name that is not UTF-8 in silence.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use glob::{MatchOptions, Pattern};

use crate::reader::unreadable;

const AS_IN_THE_SHELL: MatchOptions = MatchOptions {
    case_sensitive: true,
    require_literal_separator: true,
    require_literal_leading_dot: true,
};

/// Sorted, and each only once.
pub(super) fn matches(pattern: &str) -> io::Result<Vec<String>> {
    let mut found = vec![PathBuf::new()];
    let mut parts = Path::new(pattern)
        .iter()
        .map(|part| part.to_string_lossy())
        .peekable();
    while let Some(part) = parts.next() {
        if !part.contains(['*', '?', '[']) {
            found.iter_mut().for_each(|path| path.push(&*part));
            continue;
        }
        if part == "**" {
            add_folders_below(&mut found)?;
            if parts.peek().is_some() {
                continue;
            }
        }
        let bad = |why: glob::PatternError| {
            io::Error::other(format!("{pattern:?} is not a pattern: {}", why.msg))
        };
        let wanted = Pattern::new(&part.replace("**", "*")).map_err(bad)?;
        for folder in std::mem::take(&mut found) {
            found.extend(entries(&folder, &wanted)?);
        }
    }
    let wants_folders = pattern.ends_with('/');
    found.retain(|path| path.symlink_metadata().is_ok() && (!wants_folders || path.is_dir()));
    let not_text = |path| io::Error::other(format!("the name {path:?} is not UTF-8"));
    let paths = found
        .into_iter()
        .map(|path| path.into_os_string().into_string().map_err(not_text));
    let mut paths = paths.collect::<io::Result<Vec<_>>>()?;
    paths.sort_unstable();
    paths.dedup();
    Ok(paths)
}

/// Links are not followed.
fn add_folders_below(folders: &mut Vec<PathBuf>) -> io::Result<()> {
    let (any, mut next) = (Pattern::new("*").map_err(io::Error::other)?, 0);
    while let Some(folder) = folders.get(next) {
        let below = entries(folder, &any)?.into_iter();
        folders.extend(below.filter(|path| path.symlink_metadata().is_ok_and(|it| it.is_dir())));
        next += 1;
    }
    Ok(())
}

/// What is in `folder` and has a `wanted` name. If it is no folder, there is nothing.
fn entries(folder: &Path, wanted: &Pattern) -> io::Result<Vec<PathBuf>> {
    let named = |error| unreadable(&Path::new(".").join(folder).display().to_string(), error);
    let listing = match fs::read_dir(Path::new(".").join(folder)) {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            return Ok(Vec::new());
        }
        listing => listing.map_err(named)?,
    };
    let mut paths = Vec::new();
    for entry in listing {
        let name = entry.map_err(named)?.file_name();
        if wanted.matches_with(&name.to_string_lossy(), AS_IN_THE_SHELL) {
            paths.push(folder.join(name));
        }
    }
    Ok(paths)
}
