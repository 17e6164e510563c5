//! The directories in which a loader's path is looked up.

use std::path::{Path, PathBuf};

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
    pub fn neighbours(&self, path: &str, from: Option<&Path>) -> Vec<String> {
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
