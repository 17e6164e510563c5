//! Inputs that may each be a number, a truth value or a text.

use std::any::TypeId;
use std::borrow::Cow;
use std::fmt;
use std::ops::Range;

use ddq_core::Context;
use ddq_core::raw::{Draft, Kernel, Origin, Outcome, Ports, Problem, Signature};

/// The value of such an input. It displays as its type's `to_str` gives it.
pub(crate) enum Scalar<'a> {
    Integer(i128),
    Real(f64),
    Float(f32),
    Bool(bool),
    Text(Cow<'a, str>),
}

impl fmt::Display for Scalar<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Integer(n) => n.fmt(f),
            Self::Real(x) => write!(f, "{x:?}"),
            Self::Float(x) => write!(f, "{x:?}"),
            Self::Bool(truth) => truth.fmt(f),
            Self::Text(text) => text.fmt(f),
        }
    }
}

/// The inputs of one firing, in order.
pub(crate) type Scalars<'a, 'b> = &'b mut dyn ExactSizeIterator<Item = Scalar<'a>>;

/// Reads the value behind a port, which has the type that the reader was found for.
type Reader = for<'a> unsafe fn(&'a *mut u8) -> Scalar<'a>;

fn reader(ty: TypeId) -> Option<Reader> {
    macro_rules! first_of {
        ($($($t:ty),+ => |$x:ident| $scalar:expr;)*) => {$($(
            if ty == TypeId::of::<$t>() {
                return Some(|port| {
                    // SAFETY: the port has this type, and is borrowed for the firing.
                    let $x = unsafe { &*port.cast::<$t>() };
                    $scalar
                });
            }
        )+)*};
    }
    first_of! {
        i8, i16, i32, i64, isize, u8, u16, u32, u64, usize => |n| Scalar::Integer(*n as i128);
        f64 => |x| Scalar::Real(*x);
        f32 => |x| Scalar::Float(*x);
        bool => |truth| Scalar::Bool(*truth);
        String => |text| Scalar::Text(text.into());
        crate::str::Text => |text| Scalar::Text(text.to_string_lossy());
    }
    None
}

struct Function<R> {
    readers: Vec<Reader>,
    code: fn(Scalars) -> Result<R, String>,
}

// SAFETY: each reader borrows the input that it was found for, and the output is written last.
unsafe impl<R: 'static> Kernel for Function<R> {
    unsafe fn fire(&self, _: *mut u8, ports: &[*mut u8], context: &mut Context) -> Outcome {
        // SAFETY: the readers are in the order of the inputs.
        let read = |(read, port): (&Reader, _)| unsafe { read(port) };
        match (self.code)(&mut self.readers.iter().zip(ports).map(read)) {
            // SAFETY: the only output is empty room for an `R`.
            Ok(value) => unsafe { ports[self.readers.len()].cast::<R>().write(value) },
            Err(cause) => return context.fail(cause),
        }
        Outcome::OK
    }
}

/// Adds an operator that calls `code` on its inputs, and gives its node. An input of another type
/// is a fault of the draft.
///
/// # Safety
/// `signature` borrows every input, and can fail. Its only output is a fresh `R`.
pub(crate) unsafe fn place<R: 'static>(
    code: fn(Scalars) -> Result<R, String>,
    signature: &'static Signature,
    draft: &mut Draft,
    ports: Ports,
    origin: Origin,
) -> Range<usize> {
    let find = |&input| reader(draft.type_of(input).id()).ok_or(input);
    match ports.inputs.iter().map(find).collect() {
        Ok(readers) => {
            let kernel = std::sync::Arc::new(Function { readers, code }) as _;
            // SAFETY: the readers fit the inputs, and the caller vouches for the rest.
            let node = unsafe { draft.shared_operator(signature, &kernel, ports, origin) };
            node.index()..node.index() + 1
        }
        Err(input) => {
            let (name, ty) = (signature.name, draft.type_of(input).name());
            let problem = Problem::new(format!("`{name}` takes numbers and text, not `{ty}`"))
                .at(&origin, "")
                .at(draft.object_origin(input), "this input");
            draft.fault(problem);
            0..0
        }
    }
}
