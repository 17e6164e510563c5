//! Links an operator from `load_so` or `load_builtin`.

use std::rc::Rc;

use ddq_core::export::{self, Exports};
use ddq_core::raw::{Access, Draft, Fill, Kernel, Outcome, Signature};
use ddq_core::typed::Placed;
use ddq_syntax::flat::{Graph, Load, ObjectId, Operator, Property};
use ddq_syntax::{Diagnostic, Report};

use super::function::Function;
use super::kernel::CKernel;
use super::port::{Form, Port, form_of};
use super::{CType, Host, library};
use crate::link::{
    Code, Environment, Interface, Placing, Registered, Slot, Type, intern, refusal, title,
};

struct COperator {
    function: Function,
    host: Host,
    interface: Interface,
    /// For each output, whether it has `nodel` and whether its storage is another port's too.
    outputs: Vec<(bool, bool)>,
    is_check: bool,
}

pub(crate) fn link(
    operator: &Operator,
    load: &Load,
    host: Host,
    graph: &Graph,
    environment: &Environment<'_>,
    report: &mut Report,
) -> Result<Rc<dyn Code>, Diagnostic> {
    let function = Function::find(load, environment)?;
    if !environment.is_check {
        environment.require_native(load.span)?;
        // SAFETY: native code is allowed.
        if let Some(code) = unsafe { exported(function) }.transpose() {
            if let Some(processor) = &operator.processor {
                let message = format!("{function} is a Rust operator, which has no processor");
                return Err(refusal(&message, processor.span));
            }
            return Ok(Rc::new(code.map_err(|cause| refusal(&cause, load.span))?));
        }
        // A lookup goes on into the libraries that this one needs, where `div` or `read` is no operator.
        // SAFETY: native code is allowed.
        if unsafe { function.address() }.is_ok_and(|address| library::is_in_libc(address)) {
            return Err(refusal(&function.absence(), load.span)
                .remedy("an operator must not be `static`, and in C++ must be `extern \"C\"`"));
        }
        if let Some(cause) = library::unresolved(function.library) {
            let warning = Diagnostic::warning(cause).label(load.span, "");
            report
                .push(warning.note("unless another library has it, a call to it ends the program"));
        }
    }
    let counts = [operator.inputs.len(), operator.outputs.len()];
    let facts = |object| {
        let storage = storage_of(object, graph);
        let nodel = |&member: &ObjectId| is_set("nodel", &graph[member].properties, graph);
        let is_input = operator
            .inputs
            .iter()
            .flatten()
            .any(|port| port.object == object);
        (storage.iter().any(nodel), is_input || storage.len() > 1)
    };
    Ok(Rc::new(COperator {
        function,
        host,
        interface: Interface {
            title: title(operator, load),
            names: counts.map(|count| vec![""; count]),
            slots: counts.map(|count| vec![Slot::Is(Type::C(CType::any())); count]),
        },
        outputs: operator
            .outputs
            .iter()
            .flatten()
            .map(|port| facts(port.object))
            .collect(),
        is_check: environment.is_check,
    }))
}

fn is_set(name: &str, properties: &[Property], graph: &Graph) -> bool {
    let property = properties.iter().find(|property| *property.name == *name);
    let literal = property.and_then(|property| graph[property.object].literal.as_ref());
    literal.is_some_and(|literal| literal.value.to_bool() == Some(true))
}

/// `object`, and all that `~` joins to it.
fn storage_of(object: ObjectId, graph: &Graph) -> Vec<ObjectId> {
    let (mut members, mut next) = (vec![object], 0);
    while let Some(&member) = members.get(next) {
        for [a, b] in graph
            .shares
            .iter()
            .map(|share| share.objects.map(|port| port.object))
        {
            let other = [(a, b), (b, a)].into_iter().find(|pair| pair.0 == member);
            let other = other
                .map(|pair| pair.1)
                .filter(|other| !members.contains(other));
            members.extend(other);
        }
        next += 1;
    }
    members
}

/// The Rust operator of this name, if its library is one that exports some.
unsafe fn exported(function: Function) -> Result<Option<Registered>, String> {
    let beside = |name| Function { name, ..function };
    // SAFETY: `export_operators!` defines both symbols. The second has a Rust layout, and is read
    // only if the first shows that this is the same as ours.
    let exports = unsafe {
        let Ok(build) = beside(export::BUILD).pointer::<extern "C" fn() -> u64>() else {
            return Ok(None);
        };
        if build() != export::build() {
            return Err(format!(
                "{} was built with another Rust compiler or version of ddq-core than this program",
                function.library.display()
            ));
        }
        beside(export::OPERATORS).pointer::<&'static Exports>()?
    };
    match (exports.find)(function.name)[..] {
        [entry] => Ok(Some(Registered::new(entry, exports.code))),
        // SAFETY: the library is open already.
        [] => unsafe { function.address() }.map(|_| None),
        _ => Err(format!("several operators are exported as {function}")),
    }
}

impl COperator {
    fn signature(&self, placing: &Placing<'_>) -> &'static Signature {
        // Any other output is copied whole, to C and back.
        let is_shared =
            |ty| self.host != Host::Fork && matches!(form_of(ty), Some((Form::Pointer, _)));
        let outputs = placing.types(1).zip(0..u64::BITS);
        intern::one(Signature {
            name: intern::text(&self.interface.title),
            more_inputs: Some(Access::Borrow),
            more_outputs: Some(Fill::Reuse),
            placement: self.host.placement(),
            stateful: true,
            can_finish: true,
            can_skip: true,
            can_fail: true,
            foreign: true,
            divisible: outputs
                .map(|(ty, bit)| u64::from(is_shared(ty)) << bit)
                .sum(),
            ..Signature::PLAIN
        })
    }

    /// The ports of one side. A check has none, but finds the same faults.
    fn ports(&self, side: usize, placing: &Placing<'_>) -> Result<Vec<Port>, String> {
        let mut ports = Vec::new();
        for (index, ty) in placing.types(side).enumerate() {
            let port = format!("{} {}", ["input", "output"][side], index + 1);
            let (form, c_type) = form_of(ty).ok_or_else(|| {
                format!(
                    "{port} is a `{ty}`, which a C function cannot use\n\
                     it can use `Copy` types, `String`, `Vec<u8>`, `Text`, `Mem` and C types"
                )
            })?;
            if self.host == Host::Fork && !c_type.can_travel() {
                return Err(format!(
                    "{port} is a `{ty}`, which cannot travel to another process\n\
                     its type needs `ser` and `deser`, or `size`"
                ));
            }
            if !self.is_check {
                let facts = self.outputs.get(index).filter(|_| side == 1);
                let (nodel, shared) = facts.copied().unwrap_or_default();
                // SAFETY: `link` found that native code is allowed.
                let mut ty = unsafe { c_type.open() }?;
                ty.del = ty.del.filter(|_| !nodel);
                ports.push(Port {
                    form,
                    ty,
                    nodel,
                    shared,
                });
            }
        }
        Ok(ports)
    }
}

impl Code for COperator {
    fn interface(&self) -> &Interface {
        &self.interface
    }

    unsafe fn place(&self, draft: &mut Draft, placing: Placing<'_>) -> Result<Placed, String> {
        let (inputs, outputs) = (self.ports(0, &placing)?, self.ports(1, &placing)?);
        let (signature, Placing { ports, origin, .. }) = (self.signature(&placing), placing);
        // SAFETY: the kernel's ports were made from the objects' types, and `link` found that
        // native code is allowed.
        Ok(Placed::Basic(unsafe {
            if self.is_check {
                return Ok(Placed::Basic(
                    draft.operator(signature, Unloaded, ports, origin),
                ));
            }
            let kernel = CKernel {
                function: self.function,
                call: self.function.pointer()?,
                host: self.host,
                inputs,
                outputs,
            };
            draft.operator(signature, kernel, ports, origin)
        }))
    }
}

/// Stands for a function in a script that is only checked.
struct Unloaded;

// SAFETY: it touches nothing, and fails.
unsafe impl Kernel for Unloaded {
    unsafe fn fire(&self, _: *mut u8, _: &[*mut u8], context: &mut ddq_core::Context) -> Outcome {
        context.fail("it was only checked")
    }
}
