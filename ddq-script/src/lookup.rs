//! Where the path in a loader leads: to a file, or to something registered.

use std::path::{Path, PathBuf};

use ddq_core::registry;
use ddq_syntax::{Found, Resolver, Wanted, limits};

use crate::link::NamedTypes;

/// The directories of one load.
pub(crate) struct SearchPath {
    /// The main script's, the working directory, each `-L`, and those of `DDQ_PATH`.
    directories: Vec<PathBuf>,
}

impl SearchPath {
    pub fn new(script: &Path, libraries: &[PathBuf]) -> Self {
        let variable = std::env::var_os("DDQ_PATH").unwrap_or_default();
        let mut directories = vec![directory_of(script).to_owned(), PathBuf::new()];
        directories.extend(
            libraries
                .iter()
                .cloned()
                .chain(std::env::split_paths(&variable)),
        );
        SearchPath { directories }
    }

    /// The directories to search for a loader that stands in the file `from`, each once.
    fn directories<'a>(&'a self, from: Option<&'a Path>) -> Vec<&'a Path> {
        let mut distinct = Vec::new();
        for directory in from
            .map(directory_of)
            .into_iter()
            .chain(self.directories.iter().map(PathBuf::as_path))
        {
            if !distinct.contains(&directory) {
                distinct.push(directory);
            }
        }
        distinct
    }

    /// The first file with this relative path, or else the places searched, in words.
    pub fn find(&self, file: &str, from: Option<&Path>) -> Result<PathBuf, Vec<String>> {
        let mut paths = self
            .directories(from)
            .into_iter()
            .map(|directory| directory.join(file));
        paths
            .find(|path| path.is_file())
            .ok_or_else(|| self.places(file, from))
    }

    /// The places that are searched for a file, in words.
    pub fn places(&self, file: &str, from: Option<&Path>) -> Vec<String> {
        let describe = |directory: &&Path| match directory.as_os_str().is_empty() {
            true => format!("the working directory, for {file}"),
            false => format!("{}, for {file}", directory.display()),
        };
        self.directories(from).iter().map(describe).collect()
    }

    /// The paths of the scripts beside the one that `path` would be.
    fn neighbours(&self, path: &str, from: Option<&Path>) -> Vec<String> {
        let folder = &path[..path.rfind('/').map_or(0, |slash| slash + 1)];
        let listings = self
            .directories(from)
            .into_iter()
            .filter_map(|directory| Path::new(".").join(directory).join(folder).read_dir().ok());
        let names = listings
            .flatten()
            .flatten()
            .filter_map(|entry| entry.file_name().into_string().ok());
        names
            .filter_map(|name| Some(format!("{folder}{}", name.strip_suffix(".ddq")?)))
            .collect()
    }
}

fn directory_of(file: &Path) -> &Path {
    file.parent().unwrap_or(Path::new(""))
}

pub(crate) struct Lookup<'a> {
    search: &'a SearchPath,
    types: &'a NamedTypes,
    misses: usize,
}

impl<'a> Lookup<'a> {
    pub fn new(search: &'a SearchPath, types: &'a NamedTypes) -> Self {
        Lookup {
            search,
            types,
            misses: 0,
        }
    }
}

impl Resolver for Lookup<'_> {
    fn find(&mut self, wanted: Wanted, path: &str, from: Option<&Path>) -> Found {
        let mut searched = match self.search.find(&format!("{path}.ddq"), from) {
            Ok(file) => return Found::File(file),
            Err(searched) => searched,
        };
        searched.push(match wanted {
            Wanted::Operator if !registry::find(path).is_empty() => return Found::External,
            Wanted::Type if self.types.find(path).is_some() => return Found::External,
            Wanted::Operator if path.starts_with("std/") => {
                "the registered operators, which `ddq-script ops` lists".to_owned()
            }
            Wanted::Operator => format!("the registered operators ({})", registry::UNLINKED_REMEDY),
            Wanted::Type => "the types of the registered operators".to_owned(),
        });
        self.misses += 1;
        let mut known = Vec::new();
        if self.misses <= limits::DIAGNOSTICS {
            known = self.search.neighbours(path, from);
            match wanted {
                Wanted::Operator => {
                    known.extend(registry::entries().iter().map(|entry| entry.path()))
                }
                Wanted::Type => known.extend(self.types.paths()),
            }
        }
        Found::Missing { searched, known }
    }
}
