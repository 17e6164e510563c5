//! How a `cdylib` hands its operators to a program that opens it.
//!
//! The two exchange Rust values, so they must agree on [`build`]. Each has a standard library of its
//! own, which cannot catch the other's panics, so the library's kernels catch theirs.

use std::any::TypeId;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use crate::operator::error::{Cause, catch};
use crate::operator::kernel::{Context, Kernel, Outcome};
use crate::operator::signal::Signal;
use crate::operator::signature::Signature;
use crate::operator::value::ValueType;
use crate::registry::{self, Code, Description, Entry};

/// Lets scripts load this `cdylib`'s operators: `load_so(path/libname/operator)`.
///
/// Write it once, at the top level of the crate. The library and the program that opens it must be
/// built with one Rust compiler and one version of DDQ, and both use the default allocator.
#[macro_export]
macro_rules! export_operators {
    () => {
        const _: () = {
            #[unsafe(no_mangle)]
            extern "C" fn ddq_rust_build() -> u64 {
                $crate::export::build()
            }

            #[unsafe(no_mangle)]
            static DDQ_RUST_OPERATORS: $crate::export::Exports = $crate::export::EXPORTS;
        };
    };
}

/// The symbol of the library's [`build`].
pub const BUILD: &str = "ddq_rust_build";
/// The symbol of the library's [`Exports`].
pub const OPERATORS: &str = "DDQ_RUST_OPERATORS";

/// Identifies the compiler, through a standard type's identity, and this crate.
pub fn build() -> u64 {
    let sizes = [
        size_of::<Context>(),
        size_of::<Signal>(),
        size_of::<Signature>(),
        size_of::<Description>(),
        size_of::<ValueType>(),
    ];
    let mut hasher = DefaultHasher::new();
    (TypeId::of::<String>(), env!("CARGO_PKG_VERSION"), sizes).hash(&mut hasher);
    hasher.finish()
}

/// [`Entry::code`], or a library's version of it.
pub type MakeCode = fn(&Entry, Option<ValueType>) -> Result<Code, String>;

/// The way into a library's registry.
pub struct Exports {
    /// The operators whose path ends in this name, but for the standard ones.
    pub find: fn(&str) -> Vec<&'static Entry>,
    pub code: MakeCode,
}

pub const EXPORTS: Exports = Exports { find, code };

fn find(name: &str) -> Vec<&'static Entry> {
    let mut entries = registry::entries();
    entries.retain(|entry| {
        let path = entry.path();
        !path.starts_with("std/") && path.rsplit('/').next() == Some(name)
    });
    entries
}

fn code(entry: &Entry, variable: Option<ValueType>) -> Result<Code, String> {
    match entry.code(variable)? {
        Code::Kernel(kernel) => Ok(Code::Kernel(Arc::new(Guarded(kernel)))),
        Code::Graph(_) | Code::Template(_) => Err(format!(
            "`{}` is a graph, which a library cannot export; write it as a script",
            entry.path()
        )),
    }
}

struct Guarded(Arc<dyn Kernel>);

// SAFETY: it passes every call on, and a panic becomes a failure as it would in the scheduler.
unsafe impl Kernel for Guarded {
    unsafe fn fire(&self, state: *mut u8, ports: &[*mut u8], context: &mut Context) -> Outcome {
        // SAFETY: the caller's promise is the same.
        context.guard(|context| unsafe { self.0.fire(state, ports, context) })
    }

    fn state_type(&self) -> Option<ValueType> {
        self.0.state_type()
    }

    unsafe fn init_state(&self, state: *mut u8) {
        // SAFETY: the caller's promise is the same.
        unsafe { self.0.init_state(state) }
    }

    unsafe fn prepare(&self, output: usize, room: *mut u8) -> Result<(), Cause> {
        // SAFETY: the caller's promise is the same.
        catch(|| unsafe { self.0.prepare(output, room) })?
    }

    unsafe fn holds(&self, state: *mut u8) -> bool {
        // SAFETY: the caller's promise is the same.
        unsafe { self.0.holds(state) }
    }

    unsafe fn combine(&self, into: *mut u8, from: *mut u8) {
        // SAFETY: the caller's promise is the same.
        unsafe { self.0.combine(into, from) }
    }

    unsafe fn emit(&self, state: *mut u8, ports: &[*mut u8], context: &mut Context) -> Outcome {
        // SAFETY: the caller's promise is the same.
        context.guard(|context| unsafe { self.0.emit(state, ports, context) })
    }
}
