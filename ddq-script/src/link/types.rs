//! The types of a script's objects.

use std::any::TypeId;
use std::cell::LazyCell;
use std::fmt;

use ddq_core::raw::{Value, ValueType};
use ddq_core::registry::{self, PortType};
use ddq_core::typed::{literal, value_type};
use ddq_syntax::flat::Literal;

/// The type of an object.
#[derive(Clone, Debug)]
pub(crate) enum Type {
    Rust(ValueType),
}

/// The types that have a path of their own.
fn standard() -> [(&'static str, ValueType); 4] {
    [
        ("std/int", value_type::<i32>()),
        ("std/real", value_type::<f64>()),
        ("std/bool", value_type::<bool>()),
        ("std/str", value_type::<String>()),
    ]
}

impl Type {
    /// The type that is both of these, if they agree.
    pub fn meet(&self, other: &Type) -> Option<Type> {
        let (Type::Rust(a), Type::Rust(b)) = (self, other);
        (a.id() == b.id()).then(|| if b.is_copy() { other } else { self }.clone())
    }

    /// How the scheduler holds its values.
    pub fn value_type(&self) -> ValueType {
        let Type::Rust(ty) = self;
        *ty
    }

    /// A literal as a value of this type, unless information would be lost.
    pub fn value(&self, literal: &Literal) -> Option<Value> {
        plain(literal)?.value_as(&self.value_type()).ok()
    }

    /// The type of a literal that no port gives one.
    pub fn of_literal(literal: &Literal) -> Option<Type> {
        Some(Type::Rust(plain(literal)?.default_type()))
    }

    /// The type of an object about which nothing is known. No value can reach it from the script.
    pub fn unconstrained() -> Type {
        Type::Rust(value_type::<i32>())
    }
}

fn plain(literal: &Literal) -> Option<literal::Literal<'_>> {
    Some(match literal {
        Literal::Int(int) => literal::Literal::Int(*int),
        Literal::Real(real) => literal::Literal::Real(*real),
        Literal::Bool(truth) => literal::Literal::Bool(*truth),
        Literal::Str(text) => literal::Literal::Str(text),
        Literal::Argument(text) => literal::Literal::Argument(text),
        Literal::Load(_) | Literal::Rust(_) | Literal::Counter(_) => return None,
    })
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let ty = self.value_type();
        f.write_str(standard_path(ty.id()).unwrap_or(ty.name()))
    }
}

fn standard_path(id: TypeId) -> Option<&'static str> {
    standard()
        .into_iter()
        .find(|(_, ty)| ty.id() == id)
        .map(|(path, _)| path)
}

/// What `load_type` finds without a file: the standard types, and each type on a registered
/// operator's port, by its Rust path with `/` for `::`.
pub(crate) struct NamedTypes(LazyCell<Vec<(String, ValueType)>>);

impl NamedTypes {
    pub fn new() -> Self {
        NamedTypes(LazyCell::new(|| {
            let ports = registry::entries()
                .into_iter()
                .flat_map(|entry| [entry.inputs, entry.outputs])
                .flat_map(|types| types());
            let registered = ports.filter_map(|port| match port {
                PortType::Is(ty) => Some((ty.name().replace("::", "/"), ty)),
                PortType::Variable | PortType::Any => None,
            });
            standard()
                .map(|(path, ty)| (path.to_owned(), ty))
                .into_iter()
                .chain(registered)
                .collect()
        }))
    }

    pub fn find(&self, path: &str) -> Option<Type> {
        self.0
            .iter()
            .find(|(known, _)| known == path)
            .map(|&(_, ty)| Type::Rust(ty))
    }

    pub fn paths(&self) -> impl Iterator<Item = String> {
        self.0.iter().map(|(path, _)| path.clone())
    }
}
