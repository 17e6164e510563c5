//! Loops and indexed names whose sizes are not known yet.

use super::{FamilyId, LoopId, Name};
use crate::{RustId, Spanned};

/// `for variable in start..end { … }`
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Loop {
    /// The variable. Use the [`LoopId`] to tell loops apart.
    pub variable: Spanned<Name>,
    /// The first value.
    pub start: Expr,
    /// One past the last.
    pub end: Expr,
    /// The loop around this one.
    pub parent: Option<LoopId>,
}

/// An indexed name. All its members have one type.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Family {
    /// The name, at its first use.
    pub name: Spanned<Name>,
    /// The number of indices.
    pub rank: usize,
    /// The loop that it is local to, when its file is expanded inside one.
    pub scope: Option<LoopId>,
}

/// `x(i + 1, j)`, or a run of members such as `x(0..n)`.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Member {
    /// The family.
    pub family: FamilyId,
    /// One for each dimension. If any is a range, a port on this object stands for that many
    /// ports, with the last index varying fastest.
    pub indices: Vec<Index>,
}

/// One index of a [`Member`].
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Index {
    /// `i`
    At(Expr),
    /// `start..end`
    Range(Expr, Expr),
}

/// An integer that may be known only when the graph is built. Arithmetic is that of `i64`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Expr {
    /// A number.
    Int(i64),
    /// The variable of a loop.
    Counter(LoopId),
    /// `{ expr }`, of any integer type. One id may occur many times, and as a literal too.
    Rust(RustId),
    /// An operation on two others.
    Binary(Arithmetic, Box<[Expr; 2]>),
}

impl Expr {
    /// The number, if it is known already.
    pub fn to_int(&self) -> Option<i64> {
        match self {
            Expr::Int(int) => Some(*int),
            _ => None,
        }
    }
}

/// The operations of an [`Expr`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Arithmetic {
    /// `a + b`
    Add,
    /// `a - b`
    Sub,
    /// `a * b`
    Mul,
    /// `a / b`, as `div_euclid`.
    Div,
    /// `a % b`, as `rem_euclid`, so that `(i - 1) % n` wraps around.
    Rem,
    /// `min(a, b)`
    Min,
    /// `max(a, b)`
    Max,
}

impl Arithmetic {
    /// The result, or `None` on overflow or division by zero.
    pub fn apply(self, a: i64, b: i64) -> Option<i64> {
        match self {
            Arithmetic::Add => a.checked_add(b),
            Arithmetic::Sub => a.checked_sub(b),
            Arithmetic::Mul => a.checked_mul(b),
            Arithmetic::Div => a.checked_div_euclid(b),
            Arithmetic::Rem => a.checked_rem_euclid(b),
            Arithmetic::Min => Some(a.min(b)),
            Arithmetic::Max => Some(a.max(b)),
        }
    }
}
