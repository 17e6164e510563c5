//! Where the path in a loader leads: to a file, or to something registered.

use std::path::Path;

use ddq_core::registry;
use ddq_syntax::{Found, Resolver, Wanted, limits};

use crate::code::NamedTypes;
use crate::search::SearchPath;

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
