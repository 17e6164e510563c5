//! The types of a script's objects.

use std::any::TypeId;
use std::cell::LazyCell;
use std::ffi::CString;
use std::fmt;

use ddq_core::raw::{Value, ValueType};
use ddq_core::registry::{self, PortType};
use ddq_core::typed::{literal, value_type};
use ddq_ops::mem::Mem;
use ddq_ops::str::Text;
use ddq_syntax::Diagnostic;
use ddq_syntax::flat::{self, Literal};

use crate::dylib::{CType, Function};
use crate::environment::Environment;
use crate::intern;

/// The type of an object.
#[derive(Clone, Debug)]
pub(crate) enum Type {
    Rust(ValueType),
    C(&'static CType),
}

/// The types that have a path of their own.
fn standard() -> impl Iterator<Item = (&'static str, ValueType)> {
    let buffers = ddq_ops::buffer::types().map(|(path, ty, _)| (path, ty));
    [
        ("std/int", value_type::<i32>()),
        ("std/long", value_type::<i64>()),
        ("std/real", value_type::<f64>()),
        ("std/bool", value_type::<bool>()),
        ("std/str", value_type::<String>()),
        ("std/mem", value_type::<Mem>()),
        ("std/dummy", ValueType::of_copy::<()>()),
    ]
    .into_iter()
    .chain(buffers)
}

impl Type {
    /// The type that is both of these, if they agree.
    pub fn meet(&self, other: &Type) -> Option<Type> {
        match (self, other) {
            (Type::Rust(a), Type::Rust(b)) => {
                (a.id() == b.id()).then(|| if b.is_copy() { other } else { self }.clone())
            }
            (Type::C(a), Type::C(b)) => a.meet(b).map(Type::C),
            (Type::C(c), &Type::Rust(rust)) | (&Type::Rust(rust), Type::C(c)) => c.meet_rust(rust),
        }
    }

    /// Whether only C functions touch it, and the script says nothing about it.
    pub fn is_any(&self) -> bool {
        matches!(self, Type::C(ty) if ty.is_any())
    }

    /// How the scheduler holds its values.
    pub fn value_type(&self) -> ValueType {
        match self {
            Type::Rust(ty) => *ty,
            Type::C(ty) => ty.value_type(),
        }
    }

    /// A literal as a value of this type, unless information would be lost.
    pub fn value(&self, literal: &Literal) -> Option<Value> {
        let ty = self.value_type();
        match literal.to_str() {
            Some(text) if is_string(ty.id()) => self.value_of_bytes(text.as_bytes()),
            _ => plain(literal)?.value_as(&ty).ok(),
        }
    }

    /// The value with these bytes, if this is a type of string or of buffer that can hold them.
    pub fn value_of_bytes(&self, bytes: &[u8]) -> Option<Value> {
        Some(match self.value_type().id() {
            id if id == TypeId::of::<Mem>() => Value::literal(Mem::from(bytes)),
            id if id == TypeId::of::<Vec<u8>>() => Value::literal(bytes.to_vec()),
            id if id == TypeId::of::<Text>() => {
                Value::literal(Text::from(&*CString::new(bytes).ok()?))
            }
            id if id == TypeId::of::<String>() => {
                // With room for a zero, C can borrow it.
                let mut string = String::with_capacity(bytes.len() + 1);
                string.push_str(str::from_utf8(bytes).ok()?);
                Value::literal(string)
            }
            _ => return None,
        })
    }

    /// The type of a literal that no port gives one.
    pub fn of_literal(literal: &Literal) -> Option<Type> {
        match literal {
            Literal::Load(_) => CType::standard("std/mem").map(Type::C),
            _ => Some(Type::Rust(plain(literal)?.default_type())),
        }
    }

    /// The type of an object about which nothing is known. No value can reach it from the script.
    pub fn unconstrained() -> Type {
        Type::Rust(value_type::<i32>())
    }
}

impl CType {
    /// The type that a file defines. The original's `int`, `real` and `dummy` are Rust's.
    pub fn declare(file: &flat::Type, environment: &Environment<'_>) -> Result<Type, Diagnostic> {
        let mut ty = CType {
            name: intern::text(&file.path),
            ..CType::default()
        };
        for (name, literal) in &file.properties {
            let refuse = |what| {
                Diagnostic::error(format!("a type's `{name}` must be {what}"))
                    .label(literal.span, "")
            };
            let field = match &**name {
                "new" => &mut ty.new,
                "del" => &mut ty.del,
                "ser" => &mut ty.ser,
                "deser" => &mut ty.deser,
                "size" => {
                    let size = literal
                        .value
                        .to_int()
                        .and_then(|size| isize::try_from(size).ok());
                    let size = size.and_then(|size| size.try_into().ok());
                    ty.size = Some(size.ok_or_else(|| refuse("a number of bytes"))?);
                    continue;
                }
                _ => continue,
            };
            let Literal::Load(load) = &literal.value else {
                return Err(refuse("a function, from `load_so` or `load_builtin`"));
            };
            *field = Some(Function::find(load, environment)?);
        }
        let is = |name| ty.new == Some(Function::builtin(name));
        Ok(match () {
            _ if is("new_int") => Type::Rust(value_type::<i32>()),
            _ if is("new_real") => Type::Rust(value_type::<f64>()),
            _ if is("new_dummy") => Type::Rust(ValueType::of_copy::<()>()),
            _ => Type::C(intern::one(ty)),
        })
    }

    /// The type of an object that is both this and a Rust type, if C operators can use that.
    pub fn meet_rust(&'static self, rust: ValueType) -> Option<Type> {
        let converts = (self.is_text() && rust.id() == TypeId::of::<String>())
            || (self.is_mem() && rust.id() == TypeId::of::<Vec<u8>>());
        if self.is_any() || (converts && !self.is_pinned) {
            return Some(Type::Rust(rust));
        }
        let pinned = CType {
            is_pinned: true,
            ..*self
        };
        (rust.id() == self.value_type().id()).then(|| Type::C(intern::one(pinned)))
    }
}

fn is_string(id: TypeId) -> bool {
    id == TypeId::of::<String>() || id == TypeId::of::<Text>()
}

fn plain(literal: &Literal) -> Option<literal::Literal<'_>> {
    Some(match literal {
        Literal::Int(int) => literal::Literal::Int(*int),
        Literal::Real(real) => literal::Literal::Real(*real),
        Literal::Rounded(real) => literal::Literal::Rounded(*real),
        Literal::Bool(truth) => literal::Literal::Bool(*truth),
        Literal::Str(text) => literal::Literal::Str(text),
        Literal::Argument(text) => literal::Literal::Argument(text),
        Literal::Load(_) | Literal::Rust(_) | Literal::Counter(_) => return None,
    })
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Type::Rust(ty) => standard_path(ty.id()).unwrap_or(ty.name()),
            Type::C(ty) => ty.name,
        })
    }
}

/// A message of the core's, with the standard types called as scripts call them.
pub(crate) fn with_standard_paths(message: &str) -> String {
    let types = standard().chain([("std/str", value_type::<Text>())]);
    types.fold(message.to_owned(), |message, (path, ty)| {
        match ty.is_copy() {
            // Such a name, as `bool`, may as well be an object's.
            true => message,
            false => message.replace(&format!("`{}`", ty.name()), &format!("`{path}`")),
        }
    })
}

fn standard_path(id: TypeId) -> Option<&'static str> {
    standard()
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
                .chain(registered)
                .collect()
        }))
    }

    pub fn find(&self, path: &str) -> Option<Type> {
        let rust = || {
            self.0
                .iter()
                .find(|(known, _)| known == path)
                .map(|&(_, ty)| Type::Rust(ty))
        };
        CType::standard(path).map(Type::C).or_else(rust)
    }

    pub fn paths(&self) -> impl Iterator<Item = String> {
        self.0.iter().map(|(path, _)| path.clone())
    }
}

#[cfg(test)]
mod tests {
    use ddq_core::typed::literal::FromLiteral;

    use super::{Literal, plain};

    #[test]
    fn settings_and_ports_read_a_literal_alike() {
        let ints = [-1, 0, 1, 2, (1 << 53) + 1, i128::MAX].map(Literal::Int);
        let reals = [0.0, 0.5, 1.0, 4.0, 1e40, f64::INFINITY].map(Literal::Real);
        let others = [Literal::Bool(true), Literal::Str("1".into())];
        let arguments =
            "1 4.0 1e3 0.5 9007199254740993 9007199254740993.0 1e-999 1e999 inf true False tRuE x"
                .split(' ');
        let arguments = arguments.map(|text| Literal::Argument(text.into()));
        for literal in ints.into_iter().chain(reals).chain(others).chain(arguments) {
            let port = plain(&literal).unwrap();
            assert_eq!(literal.to_int(), i128::from_literal(port), "{literal:?}");
            assert_eq!(literal.to_real(), f64::from_literal(port), "{literal:?}");
            assert_eq!(literal.to_bool(), bool::from_literal(port), "{literal:?}");
        }
    }
}
