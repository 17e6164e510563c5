//! Links an operator from `load_so` or `load_builtin`.

use std::rc::Rc;

use ddq_core::export::{self, Exports};
use ddq_core::raw::{Access, Draft, Fill, Kernel, Outcome, Signature};
use ddq_core::typed::Placed;
use ddq_syntax::flat::{self, Graph, Literal, Load, ObjectId, Operator};
use ddq_syntax::{Diagnostic, Report};

use super::kernel::{CKernel, Finish};
use super::port::{Form, Port, Reuse, form_of};
use super::settings::Settings;
use super::{Host, plain};
use crate::code::{Code, Interface, Placing, Registered, Slot, Type};
use crate::dylib::{Blame, CType, Function, library};
use crate::environment::{Environment, refusal, title};
use crate::intern;

struct COperator {
    function: Function,
    host: Host,
    interface: Interface,
    outputs: Vec<OutputFacts>,
    finish: Option<Finishing>,
    /// It is declared pure, is fed by other operators, and may run on any worker.
    may_spread: bool,
    /// A firing may look at what the one before left in its outputs.
    may_accumulate: bool,
    /// It can fire only on literals, and such an operator is nearly always done after one firing.
    is_source: bool,
    is_check: bool,
}

#[derive(Clone, Copy)]
struct OutputFacts {
    nodel: bool,
    /// Its storage is another port's too.
    is_shared: bool,
}

/// The property `finish`.
#[derive(Clone, Copy)]
enum Finishing {
    Publish(bool),
    Call(Function),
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
    let title = title(operator, load);
    if plain::is_declared(operator) {
        let function = Some(function).filter(|_| !environment.is_check);
        return plain::link(operator, title, function, host, graph);
    }
    let inputs = || operator.inputs.iter().flatten();
    let facts = |port: &flat::Port| {
        let storage = storage_of(port.object, graph);
        let mut nodel = false;
        for &member in &storage {
            nodel |= Settings(&graph[member].properties, graph).flag("nodel")?;
        }
        let is_shared = storage.len() > 1 || inputs().any(|input| input.object == port.object);
        Ok(OutputFacts { nodel, is_shared })
    };
    let settings = Settings(&operator.properties, graph);
    let finish = settings.get(
        "finish",
        "`TRUE`, `FALSE` or a function from `load_so`",
        |literal| match literal {
            Literal::Load(load) => Some(Function::find(load, environment).map(Finishing::Call)),
            _ => literal
                .to_bool()
                .map(|publish| Ok(Finishing::Publish(publish))),
        },
    )?;
    let (is_pure, is_once) = (
        settings.is_pure()?,
        operator.once.is_some_and(|once| once.value),
    );
    let is_literal = |port: &flat::Port| {
        graph[port.object].literal.is_some() && graph[port.object].consumable.is_none()
    };
    let is_source = inputs().all(is_literal);
    let counts = [operator.inputs.len(), operator.outputs.len()];
    Ok(Rc::new(COperator {
        function,
        host,
        interface: Interface {
            title,
            names: counts.map(|count| vec![""; count]),
            slots: counts.map(|count| vec![Slot::Is(Type::C(CType::any())); count]),
        },
        outputs: operator
            .outputs
            .iter()
            .flatten()
            .map(facts)
            .collect::<Result<_, Diagnostic>>()?,
        may_spread: is_pure
            && !is_source
            && !is_once
            && finish.is_none()
            && (host == Host::Call || operator.processor.is_none()),
        may_accumulate: !(is_pure || is_once || settings.flag("overwrites")?),
        finish: finish.map(|finish| finish.value).transpose()?,
        is_source,
        is_check: environment.is_check,
    }))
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
    /// Whether it is a pure function from its inputs to some numbers, whose firings need no order.
    fn spreads(&self, placing: &Placing<'_>) -> bool {
        let is_number = |(ty, facts): (_, &OutputFacts)| {
            !facts.is_shared && matches!(form_of(ty), Some((Form::Plain(_), _)))
        };
        self.may_spread && placing.types(1).zip(&self.outputs).all(is_number)
    }

    fn signature(&self, placing: &Placing<'_>) -> &'static Signature {
        let base = Signature {
            name: intern::text(&self.interface.title),
            more_inputs: Some(Access::Borrow),
            more_outputs: Some(Fill::Fresh),
            can_fail: true,
            ..Signature::PLAIN
        };
        if self.spreads(placing) {
            return intern::one(base);
        }
        // Any other output is copied whole, to C and back.
        let is_shared =
            |ty| self.host != Host::Fork && matches!(form_of(ty), Some((Form::Pointer, _)));
        let outputs = placing.types(1).zip(0..u64::BITS);
        intern::one(Signature {
            more_outputs: Some(Fill::Reuse),
            placement: self.host.placement(),
            stateful: true,
            can_finish: true,
            can_skip: true,
            emits_at_end: !matches!(self.finish, None | Some(Finishing::Publish(false))),
            foreign: true,
            divisible: outputs
                .map(|(ty, bit)| u64::from(is_shared(ty)) << bit)
                .sum(),
            ..base
        })
    }

    /// `None` if the function may need what it left in this output, and nothing can keep that.
    fn reuse(
        &self,
        output: usize,
        (form, ty): (Form, &CType),
        placing: &Placing<'_>,
    ) -> Option<Reuse> {
        let (facts, usage) = (self.outputs[output], placing.usage(output));
        // A helper process has values of its own, and a type with no `new` or `del` has none to keep.
        let is_lost = matches!(form, Form::Pointer)
            && usage.is_moved
            && self.may_accumulate
            && self.host != Host::Fork
            && !facts.nodel
            && !ty.is_any();
        Some(match () {
            _ if self.spreads(placing) => Reuse::Never,
            _ if facts.is_shared => Reuse::Shared,
            _ if usage.writers > 1 && matches!(form, Form::Plain(_) | Form::Pointer) => {
                Reuse::Shared
            }
            _ if is_lost && ty.can_travel() => Reuse::Copied,
            _ if is_lost && !self.is_source => return None,
            _ => Reuse::Own,
        })
    }

    /// # Safety
    /// Native code is allowed.
    unsafe fn finish(&self) -> Result<Finish, String> {
        let (function, always) = match self.finish {
            Some(Finishing::Call(function)) => (function, true),
            Some(Finishing::Publish(true)) => (Function::builtin("op_noop"), false),
            other => {
                return Ok(Finish::Drop {
                    is_meant: other.is_some(),
                });
            }
        };
        // SAFETY: the caller says so.
        let call = unsafe { function.pointer() }?;
        Ok(Finish::Call {
            function,
            call,
            always,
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
            let nodel = side == 1 && self.outputs[index].nodel;
            let reuse = match side {
                1 => self.reuse(index, (form, c_type), placing),
                _ => Some(Reuse::Own),
            };
            let reuse = reuse.ok_or_else(|| {
                format!(
                    "{port} is taken or queued, so the function would lose what it left there\n\
                     if each call writes all of it, set `f.overwrites = TRUE`; \
                     otherwise give `{ty}` a `size`, or `ser` and `deser`, so that it can be copied"
                )
            })?;
            if !self.is_check {
                // SAFETY: `link` found that native code is allowed.
                let mut ty = unsafe { c_type.open() }?;
                ty.del = ty.del.filter(|_| !nodel);
                ports.push(Port {
                    form,
                    ty,
                    nodel,
                    reuse,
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
        let (signature, is_pure) = (self.signature(&placing), self.spreads(&placing));
        let Placing { ports, origin, .. } = placing;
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
                finish: self.finish()?,
                is_pure,
                blame: Blame::new(self.function, &origin).into(),
                host: if is_pure { Host::Call } else { self.host },
                inputs,
                outputs,
            };
            draft.operator(signature, kernel, ports, origin)
        }))
    }
}

/// Stands for a function in a script that is only checked.
pub(super) struct Unloaded;

// SAFETY: it touches nothing, and fails.
unsafe impl Kernel for Unloaded {
    unsafe fn fire(&self, _: *mut u8, _: &[*mut u8], context: &mut ddq_core::Context) -> Outcome {
        context.fail("it was only checked")
    }
}
