//! An ordinary C or Fortran function as an operator, by its `parameters` and what it `returns`.

use std::any::TypeId;
use std::ffi::c_void;
use std::mem::MaybeUninit;
use std::rc::Rc;

use ddq_core::Context;
use ddq_core::raw::{self, Access, Cause, Draft, Fill, Kernel, Outcome, Signature, ValueType};
use ddq_core::typed::{Placed, value_type};
use ddq_devices::with_type;
use ddq_ops::Buffer;
use ddq_ops::buffer::Memory;
use ddq_syntax::Diagnostic;
use ddq_syntax::flat::{Graph, Name, Operator};
use ddq_syntax::launch::{HostParameter, Passing, Scalar};

use super::Host;
use super::abi::{self, Layout};
use super::kernel::Turn;
use super::operator::Unloaded;
use super::port::{Aside, lend_string};
use super::settings::Settings;
use crate::code::{Code, Interface, Placing, Slot, Type};
use crate::dylib::{Blame, Function};
use crate::environment::refusal;
use crate::intern;

struct PlainFunction {
    /// `None` if the script is only checked.
    function: Option<Function>,
    host: Host,
    parameters: Vec<HostParameter>,
    returns: Option<Scalar>,
    interface: Interface,
}

/// Whether the operator says that its function is an ordinary one.
pub(super) fn is_declared(operator: &Operator) -> bool {
    (operator.properties.iter()).any(|it| matches!(&*it.name, "parameters" | "returns"))
}

pub(super) fn link(
    operator: &Operator,
    title: Name,
    function: Option<Function>,
    host: Host,
    graph: &Graph,
) -> Result<Rc<dyn Code>, Diagnostic> {
    let settings = Settings(&operator.properties, graph);
    let list = settings.text("parameters")?.ok_or_else(|| {
        refusal(
            "a function with `returns` needs its `parameters` too",
            operator.span,
        )
        .remedy("list them as C does: `f.parameters = \"const double *x, int n\"`, or \"void\"")
    })?;
    let parameters = HostParameter::list(list.value).map_err(|why| refusal(&why, list.span))?;
    let returns = (settings
        .text("returns")?
        .filter(|text| text.value.trim() != "void"))
    .map(|text| Scalar::spelt(text.value).map_err(|why| refusal(&why, text.span)))
    .transpose()?;
    let obstacle = match () {
        _ if !abi::IS_SUPPORTED => Some("`parameters` needs Linux on x86-64 or AArch64".to_owned()),
        _ if parameters.len() > abi::MOST => Some(format!("a function can have at most {} parameters", abi::MOST)),
        _ if host == Host::Fork => Some("a function with `parameters` cannot run on \"fork\", since it works on buffers in place".to_owned()),
        _ => None,
    };
    if let Some(obstacle) = obstacle {
        return Err(refusal(&obstacle, list.span));
    }
    for (parameter, port) in parameters.iter().zip(&operator.inputs) {
        let literal = port.and_then(|port| graph[port.object].literal.as_ref());
        if let Some(number) = literal.filter(|it| {
            parameter.is_pointer() && !parameter.may_be_text() && it.value.to_real().is_some()
        }) {
            let name = &parameter.name;
            return Err(refusal(
                &format!("`{name}` is declared as a buffer, and this is a number"),
                number.span,
            )
            .remedy(format!(
                "to pass one number by its address, as Fortran wants, declare it as `&{name}`"
            )));
        }
    }

    let slot = |parameter: &HostParameter| match parameter.may_be_text() {
        true => Slot::Any,
        false => Slot::Is(Type::Rust(port_type(
            parameter.scalar,
            parameter.is_pointer(),
        ))),
    };
    let port = |parameter: &HostParameter| (intern::text(&parameter.name), slot(parameter));
    let written = parameters.iter().filter(|it| it.passing == Passing::Write);
    let returned = returns.map(|scalar| ("return", Slot::Is(Type::Rust(port_type(scalar, false)))));
    let (input_names, inputs) = parameters.iter().map(port).unzip();
    let (output_names, outputs) = written.map(port).chain(returned).unzip();
    // A pure function keeps nothing in statics, so it may run anywhere.
    let spreads = operator.processor.is_none() && settings.is_pure()?;
    Ok(Rc::new(PlainFunction {
        function,
        host: if spreads { Host::Call } else { host },
        interface: Interface {
            title,
            names: [input_names, output_names],
            slots: [inputs, outputs],
        },
        parameters,
        returns,
    }))
}

fn port_type(scalar: Scalar, is_buffer: bool) -> ValueType {
    with_type!(scalar, T => if is_buffer { value_type::<Buffer<T>>() } else { value_type::<T>() })
}

impl Code for PlainFunction {
    fn interface(&self) -> &Interface {
        &self.interface
    }

    unsafe fn place(&self, draft: &mut Draft, placing: Placing<'_>) -> Result<Placed, String> {
        let (mut inputs, mut outputs, mut arguments) = (Vec::new(), Vec::new(), Vec::new());
        let mut layout = Layout::default();
        for (parameter, ty) in self.parameters.iter().zip(placing.types(0)) {
            let (name, scalar, output) = (
                intern::text(&parameter.name),
                parameter.scalar,
                outputs.len(),
            );
            let (id, is_pointer) = (ty.value_type().id(), parameter.is_pointer());
            let how = match parameter.passing {
                _ if id == TypeId::of::<String>() => How::Text,
                _ if id != port_type(scalar, is_pointer).id() => {
                    return Err(format!(
                        "`{name}` is a `{ty}`, but must be a `std/str` or a `std/buffer/i8`"
                    ));
                }
                Passing::Write if is_pointer => How::WriteBuffer(output),
                Passing::Write => How::Reference(Some(output)),
                _ if is_pointer => How::ReadBuffer,
                _ if parameter.is_reference => How::Reference(None),
                _ => How::Value,
            };
            let (access, fill) = match how {
                How::WriteBuffer(output) => (Access::InPlace(output), Some(Fill::InPlace)),
                How::Reference(Some(_)) => (Access::Borrow, Some(Fill::Fresh)),
                _ => (Access::Borrow, None),
            };
            inputs.push(raw::Input { name, access });
            outputs.extend(fill.map(|fill| raw::Output { name, fill }));
            let place = layout.place(matches!(how, How::Value) && is_float(scalar));
            arguments.push(Argument { how, scalar, place });
        }
        let (name, fill) = ("return", Fill::Fresh);
        outputs.extend(self.returns.map(|_| raw::Output { name, fill }));
        let signature = intern::one(Signature {
            name: intern::text(&self.interface.title),
            inputs: intern::slice(inputs),
            outputs: intern::slice(outputs),
            placement: self.host.placement(),
            can_fail: true,
            ..Signature::PLAIN
        });
        let Placing { ports, origin, .. } = placing;
        // SAFETY: the kernel and the signature were made from the types that the ports have, and a
        // function is only given where native code is allowed.
        Ok(Placed::Basic(unsafe {
            let Some(function) = self.function else {
                return Ok(Placed::Basic(
                    draft.operator(signature, Unloaded, ports, origin),
                ));
            };
            let kernel = PlainKernel {
                address: function.address()?.expose_provenance(),
                blame: Blame::new(function, &origin),
                is_direct: self.host == Host::Direct,
                arguments,
                layout,
                returns: self.returns,
            };
            draft.operator(signature, kernel, ports, origin)
        }))
    }
}

fn is_float(scalar: Scalar) -> bool {
    matches!(scalar, Scalar::F32 | Scalar::F64)
}

struct PlainKernel {
    address: usize,
    blame: Blame,
    is_direct: bool,
    arguments: Vec<Argument>,
    layout: Layout,
    returns: Option<Scalar>,
}

struct Argument {
    how: How,
    scalar: Scalar,
    /// Its index among the [`abi::Words`].
    place: usize,
}

/// How an input becomes an argument. A number is the index of the output that it becomes afterwards.
#[derive(Clone, Copy)]
enum How {
    Value,
    /// The address of a copy.
    Reference(Option<usize>),
    ReadBuffer,
    WriteBuffer(usize),
    Text,
}

// SAFETY: it moves buffers that change in place first, writes fresh outputs last, and skips only to fail.
unsafe impl Kernel for PlainKernel {
    unsafe fn fire(&self, _: *mut u8, ports: &[*mut u8], context: &mut Context) -> Outcome {
        let (inputs, outputs) = ports.split_at(self.arguments.len());
        // SAFETY: the ports are this kernel's. A place that differs from its input is empty room.
        unsafe {
            for (argument, &input) in self.arguments.iter().zip(inputs) {
                if let How::WriteBuffer(output) = argument.how {
                    with_type!(argument.scalar, T => outputs[output].cast::<Buffer<T>>().copy_from(input.cast(), 1));
                }
            }
            match self.call(inputs, outputs) {
                Ok(()) => Outcome::OK,
                Err(cause) => context.fail(cause),
            }
        }
    }
}

impl PlainKernel {
    /// # Safety
    /// The ports are this kernel's, and each buffer that changes in place is at its output.
    #[inline]
    unsafe fn call(&self, inputs: &[*mut u8], outputs: &[*mut u8]) -> Result<(), Cause> {
        let mut words: abi::Words = [0; _];
        let mut copies = [MaybeUninit::<u64>::uninit(); abi::MOST];
        let (copies, mut texts) = (copies.as_mut_ptr().cast::<u64>(), Vec::new());
        // SAFETY: each port has the type that its argument says, there is a copy for each argument,
        // and `allow_native` vouches that the function is as it was declared.
        unsafe {
            for (index, (&Argument { how, scalar, place }, &input)) in
                self.arguments.iter().zip(inputs).enumerate()
            {
                let pointer: *const c_void = match how {
                    How::Value => {
                        words[place] = widen(scalar, input);
                        continue;
                    }
                    How::Reference(_) => {
                        copies.add(index).write(widen(scalar, input));
                        copies.add(index).cast()
                    }
                    How::ReadBuffer => {
                        with_type!(scalar, T => (*input.cast::<Buffer<T>>()).bytes()?.as_ptr().cast())
                    }
                    How::WriteBuffer(output) => {
                        with_type!(scalar, T => (*outputs[output].cast::<Buffer<T>>()).bytes_mut()?.as_mut_ptr().cast())
                    }
                    How::Text => {
                        let mut copy = Aside::default();
                        let pointer = lend_string(input.cast(), &mut copy)?;
                        texts.extend((!copy.pointer().is_null()).then_some(copy));
                        pointer
                    }
                };
                words[place] = pointer.expose_provenance() as u64;
            }
            let function = std::ptr::with_exposed_provenance_mut(self.address);
            let turn = self.is_direct.then(Turn::take);
            let returned = self
                .blame
                .during(|| match self.returns.is_some_and(is_float) {
                    true => self.layout.call::<f64>(function, &words).to_bits(),
                    false => self.layout.call::<u64>(function, &words),
                });
            drop(turn);
            for (index, argument) in self.arguments.iter().enumerate() {
                if let How::Reference(Some(output)) = argument.how {
                    narrow(argument.scalar, copies.add(index), outputs[output]);
                }
            }
            if let Some(scalar) = self.returns {
                narrow(scalar, &returned, outputs[outputs.len() - 1]);
            }
        }
        Ok(())
    }
}

/// A scalar as the word that a register holds.
///
/// # Safety
/// `value` points to one.
#[inline]
unsafe fn widen(scalar: Scalar, value: *const u8) -> u64 {
    // SAFETY: the caller says so.
    unsafe {
        match scalar {
            Scalar::F32 => value.cast::<u32>().read().into(),
            Scalar::F64 => value.cast::<u64>().read(),
            _ => with_type!(scalar, T => (value.cast::<T>().read() as i128) as u64),
        }
    }
}

/// Copies the scalar in the low bits of a word.
///
/// # Safety
/// Those bits are initialised, and `room` is room for the scalar.
#[inline]
unsafe fn narrow(scalar: Scalar, word: *const u64, room: *mut u8) {
    // SAFETY: the caller says so, and every supported system has the low bits first.
    with_type!(scalar, T => unsafe { room.cast::<T>().write(word.cast::<T>().read()) });
}
