//! The flat graph: what is left when files are included and equalities solved.
//!
//! Composites from files and composites defined in place have dissolved into their operators, and
//! an operator that was passed as an argument is an ordinary [`Operator`] with the ports that
//! both sides gave it. Defaults that depend on signatures, such as the once rule, are not applied.
//!
//! A script's loops are unrolled, so its graphs have no [`Loop`], [`Family`] or [`Member`], no
//! `scope`, and no [`Expr`] but [`Expr::Int`].

mod family;
mod literal;
pub(crate) mod rare;

use std::sync::Arc;
use std::{fmt, ops};

pub use family::{Arithmetic, Expr, Family, Index, Loop, Member};
pub use literal::Literal;
pub(crate) use literal::real;

use crate::{RustId, Span, Spanned};
use rare::{Rare, with_settings};

/// A name or a path.
pub type Name = Arc<str>;

macro_rules! ids {
    ($($id:ident: $owner:ident . $field:ident -> $item:ident;)*) => {$(
        #[doc = concat!("An index into [`", stringify!($owner), "::", stringify!($field), "`].")]
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $id(pub u32);

        impl $id {
            /// The index.
            pub fn index(self) -> usize {
                self.0 as usize
            }
        }

        impl ops::Index<$id> for $owner {
            type Output = $item;
            fn index(&self, id: $id) -> &$item {
                &self.$field[id.index()]
            }
        }
    )*};
}

ids! {
    GraphId: Flat.graphs -> Graph;
    TypeId: Flat.types -> Type;
    ObjectId: Graph.objects -> Object;
    InclusionId: Graph.inclusions -> Inclusion;
    LoopId: Graph.loops -> Loop;
    FamilyId: Graph.families -> Family;
}

/// The main graph, the files that it calls with `:=`, and the types that they name.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Flat {
    /// The main graph, then one for each file that is called.
    pub graphs: Vec<Graph>,
    /// One for each type file and each external type.
    pub types: Vec<Type>,
}

impl Flat {
    /// The main graph.
    pub fn main(&self) -> &Graph {
        &self.graphs[0]
    }
}

/// One graph, with its composites expanded.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Graph {
    /// The path by which it was first called. The main graph has none.
    pub path: Option<Name>,
    /// The inputs of `newop`, in order.
    pub parameters: Vec<Terminal>,
    /// The outputs of `newop`, in order.
    pub results: Vec<Terminal>,
    /// The value that the file gives to each parameter for which an argument was given too.
    pub defaults: Vec<(ObjectId, Literal)>,
    /// The other properties of `newop`.
    pub properties: Vec<Property>,
    /// The operator instances, in no particular order.
    pub operators: Vec<Operator>,
    /// The objects that something here refers to, and every [`Member`].
    pub objects: Vec<Object>,
    /// Each `a ~ b`.
    pub shares: Vec<Share>,
    /// Each file that was expanded into this graph, once for each expansion.
    pub inclusions: Vec<Inclusion>,
    /// The `for` loops, each after its parent.
    pub loops: Vec<Loop>,
    /// The indexed names.
    pub families: Vec<Family>,
}

/// A parameter or a result.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Terminal {
    /// The name by which a caller may give it.
    pub name: Option<Name>,
    /// The object inside.
    pub object: ObjectId,
    /// Whether it was written `&name`.
    pub borrowed: bool,
    /// Its place in `newop`'s list.
    pub span: Span,
}

/// An operator instance.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Operator {
    /// What it runs.
    pub source: Source,
    /// The loader, path or fragment that gave `source`.
    pub source_span: Span,
    /// Where it is connected, or else `source_span`.
    pub span: Span,
    /// A name that the script gave it.
    pub name: Option<Name>,
    /// Whether it came from `:=`. An external composite is then called, not expanded.
    pub called: bool,
    /// The inputs given by position. A gap is for a named port to fill.
    pub inputs: Vec<Option<Port>>,
    /// The outputs given by position. A gap is for a named port to fill.
    pub outputs: Vec<Option<Port>>,
    pub(crate) settings: Rare<OperatorSettings>,
    /// The expansion of the file in which `span` lies.
    pub within: Option<InclusionId>,
    /// The innermost loop around it. There is one instance for each turn.
    pub scope: Option<LoopId>,
}

/// What is set on an [`Operator`], which shows these fields as its own.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct OperatorSettings {
    /// `f.once`
    pub once: Option<Spanned<bool>>,
    /// `f.repeat`
    pub repeat: Option<Spanned<bool>>,
    /// `f.capacity`
    pub capacity: Option<Spanned<Expr>>,
    /// `f.rank`, or that of the innermost expanded composite around it that has one.
    pub rank: Option<Spanned<Expr>>,
    /// `f.processor`
    pub processor: Option<Spanned<Name>>,
    /// What `f.after` makes it wait for.
    pub after: Vec<Port>,
    /// Named ports and all other properties. Only a signature tells them apart: `f.b = 1` is an
    /// input if `f` has a port `b`. Names that a file gave to its ports are already resolved.
    pub properties: Vec<Property>,
    /// The names that its file gave to positional ports, each with the port's side and index.
    pub port_names: Vec<(Name, Side, usize)>,
}

with_settings!(
    Operator,
    OperatorSettings {
        once: None,
        repeat: None,
        capacity: None,
        rank: None,
        processor: None,
        after: Vec::new(),
        properties: Vec::new(),
        port_names: Vec::new(),
    }
);

impl Operator {
    /// Its positional and named ports on one side. `after` counts as an input.
    pub fn ports(&self, side: Side) -> impl Iterator<Item = Port> {
        let (positional, after) = match side {
            Side::Input => (&self.inputs, &self.after[..]),
            Side::Output => (&self.outputs, &[][..]),
        };
        let named = self
            .properties
            .iter()
            .filter(move |it| it.side == Some(side));
        positional
            .iter()
            .flatten()
            .copied()
            .chain(named.map(Property::port))
            .chain(after.iter().copied())
    }
}

/// What an [`Operator`] runs.
#[derive(Clone, Debug, PartialEq)]
pub enum Source {
    /// `load_op(a/b)`, where the resolver answered [`Found::External`](crate::Found::External).
    External(Name),
    /// In a macro, `a::b` or a name that appears only in operator position. A leading `::` gives
    /// an empty first segment.
    RustPath(Vec<Spanned<Name>>),
    /// In a macro, `{ closure }`.
    Rust(RustId),
    /// A composite file, called with `:=`. Its ports are all positional, without gaps, and match
    /// the callee's parameters and results. Calls may form cycles.
    Call(GraphId),
    /// A basic operator: `f.f = load_so(..)`, or `f = load_so(..)`.
    Basic {
        /// The function.
        function: Arc<Load>,
        /// The path of the file that declared it as its `newop`.
        path: Option<Name>,
    },
}

/// A use of a loader other than `load_op` and `load_type`. Any `load_NAME(path)` is accepted.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Load {
    /// The whole word, such as `load_so`.
    pub loader: Name,
    /// What stood in the parentheses: relative, and without `..`.
    pub path: Name,
    /// Its place, whose file is where a lookup starts.
    pub span: Span,
}

impl PartialEq for Load {
    fn eq(&self, other: &Self) -> bool {
        self.loader == other.loader && self.path == other.path
    }
}

/// A connection of an operator to an object.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Port {
    /// The object.
    pub object: ObjectId,
    /// The item in the list, or the property, that connects it.
    pub span: Span,
}

/// Which list a port stands in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Side {
    /// `f < [here]`
    Input,
    /// `[here] < f`
    Output,
}

impl fmt::Display for Side {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if *self == Side::Input {
            "input"
        } else {
            "output"
        })
    }
}

/// A named port, or a property that has no field of its own.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Property {
    /// The name.
    pub name: Name,
    /// Where it was set.
    pub span: Span,
    /// The list in which it was written as `name:x`. Then it must be a port.
    pub side: Option<Side>,
    /// Whether it is mentioned more than once, and so is probably read and not misspelt.
    pub read: bool,
    /// Its value. A plain setting is an object with a `literal`, which no port refers to.
    pub object: ObjectId,
}

impl Property {
    /// This property as a connection.
    pub fn port(&self) -> Port {
        Port {
            object: self.object,
            span: self.span,
        }
    }
}

/// An object.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Object {
    /// Each of its names at its first use, the outermost file's first. Other uses are [`Port`]s.
    pub names: Vec<Spanned<Name>>,
    /// Its first name, or else its first appearance.
    pub span: Span,
    /// Its value.
    pub literal: Option<Spanned<Literal>>,
    pub(crate) settings: Rare<ObjectSettings>,
    /// The innermost loop that it is local to. There is one object for each turn.
    pub scope: Option<LoopId>,
}

/// What is set on an [`Object`], which shows these fields as its own.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ObjectSettings {
    /// The distinct types given to it, which the caller must find to agree.
    pub types: Vec<Spanned<TypeId>>,
    /// `x.consumable`
    pub consumable: Option<Spanned<bool>>,
    /// `x.depth`
    pub depth: Option<Spanned<Expr>>,
    /// Its other properties, such as `nodel`.
    pub properties: Vec<Property>,
    /// The member of a family that it stands for. Objects whose indices turn out equal are one
    /// object, with the literal and properties of them all. What was set on the whole family has
    /// been copied to each.
    pub member: Option<Member>,
}

with_settings!(
    Object,
    ObjectSettings {
        types: Vec::new(),
        consumable: None,
        depth: None,
        properties: Vec::new(),
        member: None,
    }
);

impl Object {
    /// How a message refers to it: its name or its value in backquotes, or `this object`.
    pub fn describe(&self) -> String {
        match (self.names.first(), &self.literal) {
            (Some(name), _) => format!("`{}`", name.value),
            (None, Some(literal)) => literal.value.quoted(),
            (None, None) => "this object".to_owned(),
        }
    }
}

/// `a ~ b`
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Share {
    /// The two objects.
    pub objects: [Port; 2],
    /// The innermost loop around the statement.
    pub scope: Option<LoopId>,
}

/// One expansion of a file.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Inclusion {
    /// The path in the `load_op`.
    pub path: Name,
    /// The `load_op`.
    pub span: Span,
    /// The expansion in which that stands.
    pub parent: Option<InclusionId>,
}

/// What a `load_type` names.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Type {
    /// The path by which it was first loaded.
    pub path: Name,
    /// That loader.
    pub span: Span,
    /// Whether the resolver answered [`Found::External`](crate::Found::External).
    pub external: bool,
    /// What its file set on `newtype`: any of `new`, `del`, `ser`, `deser` and `size`.
    pub properties: Vec<(Name, Spanned<Literal>)>,
}
