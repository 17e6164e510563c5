//! A graph without its types, as `const` data. Objects and operators are numbered across all of
//! its graphs: the macro's own, and each file that is called.

use crate::graph::rules::{FirstValue, Repetition};
use crate::operator::origin::{Origin, Text};
use crate::operator::signature::Signature;
use crate::typed::literal::Literal;

pub struct Shape {
    pub objects: &'static [Object],
    /// In dataflow order.
    pub operators: &'static [Operator],
    /// The graphs, the macro's own first, and then the loops.
    pub scopes: &'static [Scope],
}

/// A name, and the file, line and column where it stands.
#[derive(Clone, Copy)]
pub struct Site(pub &'static str, pub &'static str, pub u32, pub u32);

/// The body of a graph or a loop.
pub struct Scope {
    pub kind: ScopeKind,
    pub site: Site,
    /// The members of families that are given a value or a property here.
    pub settings: &'static [usize],
    pub operators: &'static [usize],
    pub shares: &'static [[usize; 2]],
    pub loops: &'static [usize],
}

pub enum ScopeKind {
    Graph {
        parameters: &'static [usize],
        results: &'static [usize],
    },
    Loop(Expr, Expr),
}

pub struct Object {
    pub site: Site,
    pub role: Role,
    /// There is one of it, or of its family, for each turn of this scope.
    pub scope: usize,
    pub value: Option<Initial>,
    pub consumable: Option<bool>,
    pub depth: Option<Expr>,
    /// Its family, and its indices there.
    pub member: Option<(usize, &'static [Index])>,
}

#[derive(Clone, Copy)]
pub enum Role {
    Inner,
    Parameter { borrowed: bool },
    Result,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Initial {
    Literal(Literal<'static>),
    /// The variable of the loop that is this scope.
    Counter(usize),
    /// The Rust value of this number.
    Rust(usize),
}

pub enum Index {
    At(Expr),
    Run(Expr, Expr),
}

pub enum Expr {
    Int(i64),
    /// The variable of the loop that is this scope.
    Counter(usize),
    /// The Rust value of this number.
    Size(usize),
    Apply(fn(i64, i64) -> Option<i64>, &'static [Expr; 2]),
}

pub fn min(a: i64, b: i64) -> Option<i64> {
    Some(a.min(b))
}

pub fn max(a: i64, b: i64) -> Option<i64> {
    Some(a.max(b))
}

pub struct Operator {
    pub site: Site,
    pub source: Source,
    pub ports: &'static [Port],
    /// It came from `:=`.
    pub called: bool,
    pub in_loop: bool,
    pub repetition: Repetition,
    pub capacity: Option<Expr>,
    pub rank: Option<Expr>,
}

#[derive(Clone, Copy)]
pub enum Source {
    /// The Rust operator of this number, its signature, and whether it is a graph.
    Known(usize, &'static Signature, bool),
    /// The Rust operator of this number, which only its type describes.
    Opaque(usize),
    /// A call of the graph that is this scope.
    File(usize),
}

pub struct Port(pub usize, pub At);

/// How a port was written.
#[derive(Clone, Copy)]
pub enum At {
    Input(usize),
    Output(usize),
    After,
    NamedInput(&'static str),
    NamedOutput(&'static str),
    /// `f.name = x`, which is a port if `f` has one of that name.
    Property(&'static str),
}

/// Where a port turns out to be.
#[derive(Clone, Copy)]
pub(super) enum Place {
    Input(usize),
    Output(usize),
    After,
    /// The output that `error` adds.
    Error,
    Nowhere,
}

impl Site {
    pub(super) fn origin(&self) -> Origin {
        self.named(self.0)
    }

    pub(super) fn named(&self, name: impl Into<Text>) -> Origin {
        Origin::new(name, self.1, self.2, self.3)
    }
}

impl Object {
    pub(super) const fn first(&self) -> FirstValue {
        match (self.role, self.value) {
            (Role::Parameter { .. }, _) => FirstValue::Parameter,
            (_, Some(_)) => FirstValue::Literal,
            _ => FirstValue::None,
        }
    }

    /// Whether it stands for a run of members, and so for any number of ports.
    pub(super) const fn is_run(&self) -> bool {
        let Some((_, mut indices)) = self.member else {
            return false;
        };
        while let [index, rest @ ..] = indices {
            if matches!(index, Index::Run(..)) {
                return true;
            }
            indices = rest;
        }
        false
    }
}

impl Operator {
    pub(super) const fn signature(&self) -> Option<&'static Signature> {
        match self.source {
            Source::Known(_, signature, _) => Some(signature),
            _ => None,
        }
    }

    /// The object of a property that is not a port.
    pub(super) fn property(&self, name: &str) -> Option<usize> {
        let is_it = |Port(_, at): &&Port| {
            matches!(at, At::Property(own) if *own == name)
                && matches!(at.place(self.signature()), Place::Nowhere)
        };
        self.ports.iter().find(is_it).map(|port| port.0)
    }

    /// Its signature, if it is known not to be a graph.
    pub(super) const fn basic(&self) -> Option<&'static Signature> {
        match self.source {
            Source::Known(_, signature, false) => Some(signature),
            _ => None,
        }
    }
}

impl At {
    pub(super) const fn place(self, signature: Option<&Signature>) -> Place {
        let (name, signature) = match (self, signature) {
            // Positions do not count the optional inputs.
            (Self::Input(index), Some(signature)) if index >= signature.required() => {
                return Place::Input(index + signature.optional_inputs);
            }
            (Self::Input(index), _) => return Place::Input(index),
            (Self::Output(index), _) => return Place::Output(index),
            (Self::After, _) => return Place::After,
            (_, None) => return self.as_property(),
            (
                Self::NamedInput(name) | Self::NamedOutput(name) | Self::Property(name),
                Some(signature),
            ) => (name, signature),
        };
        let mut index = 0;
        while index < signature.inputs.len() && !matches!(self, Self::NamedOutput(_)) {
            if same_name(signature.inputs[index].name, name) {
                return Place::Input(index);
            }
            index += 1;
        }
        index = 0;
        while index < signature.outputs.len() && !matches!(self, Self::NamedInput(_)) {
            if same_name(signature.outputs[index].name, name) {
                return Place::Output(index);
            }
            index += 1;
        }
        self.as_property()
    }

    const fn as_property(self) -> Place {
        match self {
            Self::Property(name) if same_name(name, "error") => Place::Error,
            _ => Place::Nowhere,
        }
    }
}

const fn same_name(a: &str, b: &str) -> bool {
    let (mut a, mut b) = (a.as_bytes(), b.as_bytes());
    while let ([x, more_a @ ..], [y, more_b @ ..]) = (a, b) {
        if *x != *y {
            return false;
        }
        (a, b) = (more_a, more_b);
    }
    a.is_empty() && b.is_empty()
}
