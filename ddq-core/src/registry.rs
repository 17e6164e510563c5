//! The operators of every linked crate, by path, for scripts.

use std::ops::Range;
use std::sync::Arc;

use crate::graph::draft::{Callee, Draft, Ports};
use crate::operator::kernel::Kernel;
use crate::operator::origin::Origin;
use crate::operator::signature::Signature;
use crate::operator::value::ValueType;

/// One registered operator. `#[ddq_op]` submits it.
pub struct Entry(Description);

impl std::ops::Deref for Entry {
    type Target = Description;

    fn deref(&self) -> &Description {
        &self.0
    }
}

/// What an [`Entry`] says.
pub struct Description {
    /// The path that was declared. Without one, it is `module` and the signature's name.
    pub declared_path: Option<&'static str>,
    /// The Rust module that defines it.
    pub module: &'static str,
    /// Its doc comment.
    pub doc: &'static str,
    /// Its ports and habits. That of a graph gives only the names of its ports.
    pub signature: &'static Signature,
    /// The type of each declared input, and then that of further ones if it takes any.
    pub inputs: fn() -> Vec<PortType>,
    /// The same for outputs.
    pub outputs: fn() -> Vec<PortType>,
    /// Its inputs and outputs again, with more about their types.
    pub described: fn() -> [Vec<Described>; 2],
    /// Makes its code, given the type of its [`PortType::Variable`] ports if it has any.
    pub make: Make,
}

inventory::collect!(Entry);

/// The type of a registered operator's port.
#[derive(Clone, Copy, Debug)]
pub enum PortType {
    /// This type.
    Is(ValueType),
    /// Any type, but the same for all such ports of an instance.
    Variable,
    /// Any type at all.
    Any,
}

/// A port's type, and how to clone its values if it is `Clone + Sync`.
#[derive(Clone, Copy, Debug)]
pub struct Described {
    pub(crate) ty: PortType,
    pub(crate) clone: Option<Cloner>,
}

/// Clones the value behind the first pointer into the empty room behind the second.
pub type Cloner = unsafe fn(*const u8, *mut u8);

/// How to clone a `ty`, if some registered operator has a port of that type and it is `Clone + Sync`.
pub fn cloner(ty: &ValueType) -> Option<Cloner> {
    let ports = inventory::iter::<Entry>
        .into_iter()
        .flat_map(|entry| (entry.described)());
    ports.flatten().find_map(|port| match port.ty {
        PortType::Is(known) if known.id() == ty.id() => port.clone,
        _ => None,
    })
}

/// How an [`Entry`] makes its code.
#[derive(Clone, Copy)]
pub enum Make {
    /// It has no [`PortType::Variable`].
    Concrete(fn() -> Code),
    /// For one type of its [`PortType::Variable`] ports, unless it cannot work on that.
    Generic(fn(ValueType) -> Option<Code>),
}

/// What a registered operator runs.
#[derive(Clone)]
pub enum Code {
    /// For `Draft::shared_operator`. It keeps to the entry's signature on ports of the entry's types.
    Kernel(Arc<dyn Kernel>),
    /// A named graph, for `Draft::call`, or to be made and given to `Draft::expand`.
    Graph(Callee),
    /// What makes each instance for its own ports.
    Template(Instantiate),
}

/// Adds the nodes of one instance to a draft, and gives their indices. Ports that it cannot work on
/// are a fault of the draft. The caller vouches that the ports fit the operator's description.
pub type Instantiate = unsafe fn(&mut Draft, Ports, Origin) -> Range<usize>;

impl Entry {
    /// # Safety
    /// The code that `description` makes keeps to its signature on ports of its types.
    pub const unsafe fn new(description: Description) -> Self {
        Self(description)
    }

    /// Its full path, such as `std/int/add` or `my_crate/filters/blur`.
    pub fn path(&self) -> String {
        match self.declared_path {
            Some(path) => path.to_owned(),
            None => format!("{}/{}", self.module.replace("::", "/"), self.signature.name),
        }
    }

    /// Its code. `variable` is the type of its [`PortType::Variable`] ports, if it has any.
    pub fn code(&self, variable: Option<ValueType>) -> Result<Code, String> {
        match (self.make, variable) {
            (Make::Concrete(make), _) => Ok(make()),
            (Make::Generic(make), Some(ty)) => make(ty)
                .ok_or_else(|| format!("`{}` does not work on `{}`", self.path(), ty.name())),
            (Make::Generic(_), None) => Err(format!(
                "nothing says which type `{}` works on",
                self.path()
            )),
        }
    }
}

/// What to add to an error about an unknown operator.
pub const UNLINKED_REMEDY: &str =
    "operators register only if their crate is linked: add `use that_crate as _;` to the program";

/// Every registered operator, in the order of their paths.
pub fn entries() -> Vec<&'static Entry> {
    let mut entries: Vec<_> = inventory::iter::<Entry>.into_iter().collect();
    entries.sort_by_cached_key(|entry| (entry.path(), entry.module));
    entries
}

/// The operators that `path` names: those with that full path, or else those with no declared path
/// that have it after their crate's name. More than one is an error for the caller to report.
pub fn find(path: &str) -> Vec<&'static Entry> {
    let matching = |test: &dyn Fn(&Entry) -> bool| -> Vec<_> {
        let all = inventory::iter::<Entry>.into_iter();
        let mut found: Vec<_> = all.filter(|entry| test(entry)).collect();
        // The order of registration is the linker's.
        found.sort_by_key(|entry| (entry.module, entry.signature.name));
        found
    };
    let exact = matching(&|entry| entry.path() == path);
    if !exact.is_empty() {
        return exact;
    }
    matching(&|entry| {
        entry.declared_path.is_none() && entry.path().split_once('/').is_some_and(|p| p.1 == path)
    })
}
