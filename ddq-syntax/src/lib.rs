//! The front end of DDQ: text or macro tokens in, a flat graph with spans out.
//!
//! This crate is a part of `ddq-macros` and `ddq-script`. It has no public interface: any item may
//! change in any release.
//!
//! [`load`] parses a graph, includes the files that it names through a [`Resolver`], unifies
//! everything that `=` and the port lists equate, and reports every fault that can be found
//! without knowing an operator's signature. The result is a [`Flat`].
//!
//! The steps, each a module: `decode` and `lex` make tokens, `parse` makes statements, `library`
//! gathers the files, `expand` turns statements into equalities between `nodes`, `flatten` reads
//! the solution off as operators and objects, and `check` looks at how they are connected.

#![doc(hidden)]

mod ast;
mod check;
mod decode;
mod diagnostic;
pub mod effects;
mod expand;
pub mod flat;
mod flatten;
pub mod formula;
pub mod launch;
mod lex;
mod library;
pub mod limits;
mod nodes;
mod parse;
mod ports;
mod properties;
mod resolve;
mod source;
mod suggest;
mod symbol;
mod token;

use std::path::Path;

pub use diagnostic::{Diagnostic, Label, Report, Severity};
pub use flat::Flat;
pub use ports::{PortList, arrange_ports};
pub use properties::POLICY;
pub use resolve::{Found, Resolver, Wanted, read_file};
pub use source::{FileId, Location, SourceFile, Sources, Span, Spanned};
pub use suggest::near_miss;
pub use token::{RustId, Token, TokenKind};

/// The main graph to load.
#[derive(Clone, Copy, Debug)]
pub enum Input<'a> {
    /// The body of a macro. Names that appear only in operator position are Rust operators, and
    /// loops stay symbolic, in included files too.
    Tokens(&'a [Token]),
    /// A script. Its loops are unrolled.
    Script {
        /// Shown in diagnostics, and passed to the resolver as `from`.
        path: &'a Path,
        /// The file's contents.
        bytes: &'a [u8],
        /// Values for the inputs of the script's `newop`, as `(name, text)`.
        arguments: &'a [(String, String)],
    },
}

/// What [`load`] found.
#[derive(Debug)]
#[non_exhaustive]
pub struct Loaded {
    /// Every file that was read.
    pub sources: Sources,
    /// The graph, if it is whole enough to be checked further. It may come with errors, and must
    /// not be run then: an operator or type that was not found stands in it as an external one.
    pub flat: Option<Flat>,
    /// Errors and warnings.
    pub diagnostics: Vec<Diagnostic>,
}

impl Loaded {
    /// Whether any diagnostic is an error. If none is, `flat` is present.
    pub fn has_errors(&self) -> bool {
        self.diagnostics.iter().any(Diagnostic::is_error)
    }
}

/// Loads a graph and everything that it includes or calls.
pub fn load(input: Input<'_>, resolver: &mut dyn Resolver) -> Loaded {
    let mut report = Report::default();
    let mut library = library::Library::gather(input, resolver, &mut report);
    let flat = library
        .is_whole
        .then(|| flatten::flatten(&mut library, input, &mut report))
        .flatten();
    if let Some((flat, hints)) = &flat {
        for (graph, hints) in flat.graphs.iter().zip(hints) {
            check::check(graph, hints, resolver, &mut report);
        }
    }
    Loaded {
        sources: library.sources,
        flat: flat.map(|(flat, _)| flat),
        diagnostics: report.into_vec(),
    }
}
