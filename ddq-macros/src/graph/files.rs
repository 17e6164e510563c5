//! The `.ddq` files that a macro includes.

use std::path::{Path, PathBuf};

use ddq_syntax::{Found, Resolver, Sources, Wanted};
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
}

impl Resolver for CrateFiles {
    fn find(&mut self, _: Wanted, path: &str, from: Option<&Path>) -> Found {
        let name = format!("{path}.ddq");
        let folders = from.and_then(Path::parent).into_iter().chain([&*self.root]);
        if let Some(file) = folders.map(|at| at.join(&name)).find(|file| file.is_file()) {
            Found::File(file)
        } else if path.split('/').all(|segment| identifier(segment).is_some()) {
            Found::External
        } else {
            Found::Missing {
                searched: vec![format!("`{name}` under the crate's folder")],
                known: Vec::new(),
            }
        }
    }
}

/// Makes the build depend on each file that was read.
pub fn watch(sources: &Sources) -> TokenStream {
    let paths = sources.files().iter().filter_map(|file| file.path.to_str());
    quote!(#(const _: &[u8] = ::core::include_bytes!(#paths);)*)
}
