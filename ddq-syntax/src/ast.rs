//! A parsed file.

use rustc_hash::FxHashMap;

use crate::flat::{Arithmetic, Index, Literal, Name, Side};
use crate::symbol::Symbol;
use crate::{RustId, Span, Spanned, Wanted, limits};

#[derive(Default)]
pub(crate) struct File {
    pub statements: Vec<Statement>,
    /// The outermost loops that mention sizes, and must wait for their values.
    pub sized: Vec<Sized>,
    /// Each distinct `load_op` and `load_type`.
    pub loads: Vec<LoadSite>,
    /// The names of which each use is a new instance, and what of: those left of `:=`.
    pub templates: FxHashMap<Symbol, Term>,
    /// In a macro, the names that appear only in operator position.
    pub rust_operators: rustc_hash::FxHashSet<Symbol>,
    /// The names that are given indices.
    pub families: rustc_hash::FxHashSet<Symbol>,
    /// The first `newop` and the first `newtype`.
    pub newop: Option<Span>,
    pub newtype: Option<Span>,
    /// The number of terms, with each loop's body counted once.
    pub terms: u64,
    /// Whether it has a loop or a run, and so may expand to more than that.
    pub repeats: bool,
}

pub(crate) struct Sized {
    pub statement: Statement,
    pub sizes: Vec<Spanned<Symbol>>,
}

pub(crate) struct LoadSite {
    pub wanted: Wanted,
    pub path: Symbol,
    /// Whether it stands right of `:=`.
    pub called: bool,
    /// The first of its appearances.
    pub span: Span,
    /// How many instances it makes, with each loop's body counted once.
    pub uses: u64,
}

pub(crate) enum Statement {
    Equal(Vec<Term>),
    Share(Vec<Term>),
    /// Operators and lists in turn.
    Chain(Vec<Link>),
    For(Box<For>),
}

pub(crate) enum Link {
    Operator(Term),
    List(Vec<Item>),
}

pub(crate) struct Item {
    pub name: Option<Symbol>,
    pub borrowed: bool,
    pub term: Term,
}

pub(crate) struct For {
    pub variable: Spanned<Symbol>,
    pub start: Size,
    pub end: Size,
    pub body: Vec<Statement>,
    /// What the body both writes and reads, though it is the same object in every turn.
    pub shared: Vec<SharedObject>,
    /// From `for` to the end of the range.
    pub span: Span,
}

pub(crate) struct SharedObject {
    pub name: Symbol,
    pub is_member: bool,
    pub written: Span,
    pub read: Span,
}

/// Something that names a node, and the properties taken of it in turn.
pub(crate) struct Term {
    pub base: Base,
    pub keys: Box<[Key]>,
    pub span: Span,
}

impl Term {
    /// What it counts towards [`limits::TERMS`].
    pub fn weight(&self) -> u64 {
        let base = match &self.base {
            Base::Member(member) => member.weight(),
            Base::Literal(literal) => weight_of(literal.to_str().map_or(0, |text| text.len())),
            _ => 1,
        };
        base + self.keys.len().saturating_sub(1) as u64
    }

    /// The name, if the term is nothing more.
    pub fn name(&self) -> Option<Symbol> {
        match self.base {
            Base::Name(name) if self.keys.is_empty() => Some(name),
            _ => None,
        }
    }
}

fn weight_of(bytes: usize) -> u64 {
    1 + (bytes / limits::BYTES_PER_TERM) as u64
}

pub(crate) enum Base {
    Name(Symbol),
    /// The variable of an enclosing loop, counted from the file's outermost.
    Counter(usize),
    Member(Box<Member>),
    Literal(Box<Literal>),
    /// An index into [`File::loads`].
    Load(usize),
    RustPath(Box<[Spanned<Name>]>),
}

/// What a property is found by.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Key {
    /// A port's position, from 0.
    Port(Side, u32),
    Name(Symbol),
    /// A port named `f`, which is not the operator's function.
    PortF,
    /// A member of a family, by the number of its indices in the expansion's table.
    Member(u32),
}

impl Key {
    pub fn named_port(name: Symbol) -> Key {
        if name == Symbol::F {
            Key::PortF
        } else {
            Key::Name(name)
        }
    }

    pub fn name(self) -> Option<Symbol> {
        match self {
            Key::Name(name) => Some(name),
            Key::PortF => Some(Symbol::F),
            Key::Port(..) | Key::Member(_) => None,
        }
    }
}

pub(crate) struct Member {
    pub family: Symbol,
    pub subscripts: Vec<Subscript>,
    /// The sizes that it must wait for. Inside a loop there are none, since the loop waits.
    pub sizes: Vec<Spanned<Symbol>>,
}

impl Member {
    /// What it, or each member of its run, counts towards [`limits::TERMS`].
    pub fn weight(&self) -> u64 {
        weight_of(self.subscripts.len() * size_of::<Index>())
    }
}

pub(crate) enum Subscript {
    At(Size),
    Range(Size, Size),
}

/// An index expression.
pub(crate) enum Size {
    Int(i64),
    Counter(usize),
    Name(Spanned<Symbol>),
    Rust(RustId),
    Binary(Arithmetic, Box<[Size; 2]>, Span),
}
