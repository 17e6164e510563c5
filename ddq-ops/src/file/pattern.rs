//! The paths that a shell's pattern matches.

use std::io;
use std::path::{Component, Path};

use glob::Pattern;

use crate::reader::unreadable;

/// Sorted, and each only once.
pub(super) fn matches(pattern: &str) -> io::Result<Vec<String>> {
    let found = glob::glob(pattern).map_err(|error| {
        io::Error::other(format!("{pattern:?} is not a pattern: {}", error.msg))
    })?;
    // The library's own way to leave out hidden names panics beside a name that is not UTF-8.
    let wanted = Vec::from_iter(hidden(Path::new(pattern)).flat_map(Pattern::new));
    let is_shown = |path: &Path| hidden(path).all(|name| wanted.iter().any(|it| it.matches(name)));
    let mut paths = Vec::new();
    for entry in found {
        match entry {
            Ok(path) if is_shown(&path) => {
                let not_text = |path| io::Error::other(format!("the name {path:?} is not UTF-8"));
                paths.push(path.into_os_string().into_string().map_err(not_text)?);
            }
            Err(error) if is_shown(error.path()) => {
                let folder = error.path().display().to_string();
                return Err(unreadable(&folder, error.into()));
            }
            _ => {}
        }
    }
    paths.sort_unstable();
    paths.dedup();
    Ok(paths)
}

/// The names in `path` that start with a dot.
fn hidden(path: &Path) -> impl Iterator<Item = &str> {
    path.components().filter_map(|component| match component {
        Component::Normal(name) => name.to_str().filter(|name| name.starts_with('.')),
        _ => None,
    })
}
