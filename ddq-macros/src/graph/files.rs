//! The `.ddq` files that a macro includes.

use std::path::{Path, PathBuf};

use ddq_syntax::{Found, Resolver, Sources, Wanted, near_miss};
use proc_macro2::TokenStream;
use quote::quote;

use super::places::identifier;

/// Looks beside the file that asks, then under the crate's folder, and else takes a Rust path.
pub struct CrateFiles {
    root: PathBuf,
}

impl CrateFiles {
    pub fn new() -> Self {
        let root = std::env::var_os("CARGO_MANIFEST_DIR").unwrap_or_else(|| ".".into());
        Self {
            root: std::path::absolute(&root).unwrap_or_else(|_| root.into()),
        }
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// The paths of the files in the folder that `path` names, unless that is a Rust module too.
    fn neighbours(&self, path: &str) -> Vec<String> {
        let Some((folder, _)) = path.rsplit_once('/') else {
            return Vec::new();
        };
        let module = self.root.join("src").join(folder);
        if path.starts_with("std/") || module.is_dir() || module.with_extension("rs").is_file() {
            return Vec::new();
        }
        let entries = std::fs::read_dir(self.root.join(folder))
            .into_iter()
            .flatten();
        let names = entries.filter_map(|entry| entry.ok()?.file_name().into_string().ok());
        let mut paths: Vec<_> = names
            .filter_map(|name| Some(format!("{folder}/{}", name.strip_suffix(".ddq")?)))
            .collect();
        paths.sort();
        paths
    }
}

impl Resolver for CrateFiles {
    fn find(&mut self, _: Wanted, path: &str, from: Option<&Path>) -> Found {
        let name = format!("{path}.ddq");
        if let Some(file) = find_beside(&name, from, &self.root) {
            return Found::File(file);
        }
        // For a misspelt file, rustc would only say that it knows no such module.
        let known = self.neighbours(path);
        let is_misspelt = near_miss(path, known.iter().map(String::as_str)).is_some();
        if !is_misspelt && path.split('/').all(|segment| identifier(segment).is_some()) {
            return Found::External;
        }
        Found::Missing {
            searched: vec!["the crate's folder".to_owned()],
            known,
        }
    }
}

/// The file `name` beside the file `from`, or else under `root`.
pub fn find_beside(name: &str, from: Option<&Path>, root: &Path) -> Option<PathBuf> {
    let folders = from.and_then(Path::parent).into_iter().chain([root]);
    folders.map(|at| at.join(name)).find(|file| file.is_file())
}

/// Makes the build depend on each file that was read.
pub fn watch(sources: &Sources) -> TokenStream {
    let paths = sources.files().iter().filter_map(|file| file.path.to_str());
    quote!(#(const _: &[u8] = ::core::include_bytes!(#paths);)*)
}
