//! The Rust operators and composites that are linked into the program.

use std::any::TypeId;
use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::Arc;

use ddq_core::export::MakeCode;
use ddq_core::raw::{Access, Draft, ValueType};
use ddq_core::registry::{self, Entry, PortType};
use ddq_core::typed::Placed;
use ddq_syntax::{Diagnostic, Report, Span};

use super::{Code, Interface, Placing, Slot, Type};

pub(crate) struct Registered {
    make: MakeCode,
    entry: &'static Entry,
    interface: Interface,
    /// The code for each type of the variable ports, shared by the instances.
    made: RefCell<HashMap<Option<TypeId>, registry::Code>>,
    /// A composite's graph for each such type, once an instance has been expanded.
    expansions: RefCell<HashMap<Option<TypeId>, Arc<Draft>>>,
}

pub(crate) fn interface_of(entry: &Entry) -> Interface {
    let slot = |port| match port {
        PortType::Is(ty) => Slot::Is(Type::Rust(ty)),
        PortType::Variable => Slot::Variable,
        PortType::Any => Slot::Any,
    };
    let signature = entry.signature;
    let mut interface = Interface {
        title: entry.path().into(),
        names: [
            signature.inputs.iter().map(|port| port.name).collect(),
            signature.outputs.iter().map(|port| port.name).collect(),
        ],
        slots: [entry.inputs, entry.outputs].map(|types| types().into_iter().map(slot).collect()),
    };
    let optional = signature.required()..signature.inputs.len();
    interface.names[0].drain(optional.clone());
    interface.slots[0].drain(optional);
    interface
}

/// The names of its optional inputs.
pub(crate) fn optional_of(entry: &Entry) -> Vec<&'static str> {
    let inputs = &entry.signature.inputs[entry.signature.required()..];
    inputs.iter().map(|input| input.name).collect()
}

impl Registered {
    pub fn new(entry: &'static Entry, make: MakeCode) -> Self {
        Registered {
            make,
            entry,
            interface: interface_of(entry),
            made: RefCell::default(),
            expansions: RefCell::default(),
        }
    }

    /// The operator at `path`. If there is none, the lookup has said so.
    pub fn find(path: &str, span: Span, report: &mut Report) -> Option<Self> {
        match registry::find(path)[..] {
            [] => None,
            [entry] => Some(Registered::new(entry, Entry::code)),
            ref several => {
                let error =
                    Diagnostic::error(format!("several operators are registered as `{path}`"))
                        .label(span, "");
                let error = several.iter().fold(error, |error, entry| {
                    error.note(format!("`{}`, in {}", entry.path(), entry.module))
                });
                report.push(
                    error.remedy("give the full path, or register each under a path of its own"),
                );
                None
            }
        }
    }
}

/// The script may never have asked for the type that an operator refuses.
fn with_remedy(cause: String, variable: Option<ValueType>) -> String {
    let default = Type::unconstrained();
    match variable.is_some_and(|ty| ty.id() == default.value_type().id()) {
        true => format!(
            "{cause}\nan object that no port gives a type is a `{default}`; give it one with `load_type`"
        ),
        false => cause,
    }
}

impl Code for Registered {
    fn interface(&self) -> &Interface {
        &self.interface
    }

    fn takes(&self, input: usize) -> bool {
        matches!(
            self.entry.signature.access(input),
            Some(Access::Take | Access::InPlace(_))
        )
    }

    fn optional(&self) -> Vec<&'static str> {
        optional_of(self.entry)
    }

    unsafe fn place(&self, draft: &mut Draft, placing: Placing<'_>) -> Result<Placed, String> {
        let Placing {
            operator,
            ports,
            variable,
            origin,
            ..
        } = placing;
        let variable = variable.map(Type::value_type);
        let mut made = self.made.borrow_mut();
        let code = match made.entry(variable.map(|ty| ty.id())) {
            std::collections::hash_map::Entry::Occupied(known) => known.into_mut(),
            std::collections::hash_map::Entry::Vacant(new) => {
                let code = (self.make)(self.entry, variable);
                new.insert(code.map_err(|cause| with_remedy(cause, variable))?)
            }
        };
        Ok(match code {
            registry::Code::Kernel(kernel) => {
                // SAFETY: the kernel keeps to the entry's signature on ports of the entry's types,
                // which are the interface's, and the caller vouches that the ports have them.
                Placed::Basic(unsafe {
                    draft.shared_operator(self.entry.signature, kernel, ports, origin)
                })
            }
            // SAFETY: the caller vouches that the ports fit the entry.
            registry::Code::Template(make) => Placed::of(unsafe { make(draft, ports, origin) }),
            registry::Code::Graph(callee)
                if operator.called && self.entry.signature.is_called_by_define() =>
            {
                Placed::Call(draft.call(callee.clone(), ports, origin))
            }
            registry::Code::Graph(callee) => {
                let mut expansions = self.expansions.borrow_mut();
                let expansion = expansions.entry(variable.map(|ty| ty.id()));
                Placed::Expanded(draft.expand_named(
                    self.entry.signature,
                    expansion.or_insert_with(&*callee.make),
                    ports,
                    origin,
                ))
            }
        })
    }
}
