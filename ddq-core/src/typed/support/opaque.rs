//! Running a generic operator on a type that is known only at load.
//!
//! The operator is compiled once for [`Opaque`], and an adapter wraps and unwraps its values.

use std::alloc::{alloc, dealloc, handle_alloc_error};
use std::mem::{ManuallyDrop, MaybeUninit};
use std::sync::Arc;

use crate::operator::error::Cause;
use crate::operator::kernel::{Context, Kernel, Outcome};
use crate::operator::value::ValueType;
use crate::registry::{Code, Described, PortType};
use crate::typed::arguments::MAX_PORTS;

/// A value that fits is kept here, so that it costs no allocation.
type Inline = MaybeUninit<[u128; 4]>;

/// A value of any type.
pub struct Opaque {
    ty: ValueType,
    /// Null if the value is inline.
    heap: *mut u8,
    inline: Inline,
}

// SAFETY: it owns one value, and a `ValueType` is made only for a type that is `Send`.
unsafe impl Send for Opaque {}

impl Opaque {
    /// # Safety
    /// `value` is a `ty` that nothing uses afterwards.
    unsafe fn take(ty: ValueType, value: *const u8) -> Self {
        let mut this = ManuallyDrop::new(Self {
            ty,
            heap: std::ptr::null_mut(),
            inline: Inline::uninit(),
        });
        if ty.layout.size() > size_of::<Inline>() || ty.layout.align() > align_of::<Inline>() {
            // SAFETY: the layout has a size.
            this.heap = unsafe { alloc(this.heap_layout()) };
            if this.heap.is_null() {
                handle_alloc_error(this.heap_layout());
            }
        }
        // SAFETY: the place is new room for a `ty`.
        unsafe { ty.copy_bytes(value, this.place()) };
        ManuallyDrop::into_inner(this)
    }

    /// # Safety
    /// `room` is empty room for this value's type.
    unsafe fn put(mut self, room: *mut u8) {
        let place = self.place();
        // SAFETY: the value moves, and the next line keeps it from being dropped here.
        unsafe { room.copy_from_nonoverlapping(place, self.ty.layout.size()) };
        self.ty.drop = None;
    }

    fn place(&mut self) -> *mut u8 {
        if self.heap.is_null() {
            self.inline.as_mut_ptr().cast()
        } else {
            self.heap
        }
    }

    /// The value's layout, with a size even if the value has none.
    fn heap_layout(&self) -> std::alloc::Layout {
        let layout = self.ty.layout;
        std::alloc::Layout::from_size_align(layout.size().max(1), layout.align()).unwrap_or(layout)
    }
}

impl Drop for Opaque {
    fn drop(&mut self) {
        let place = self.place();
        // SAFETY: it owns the value, and the allocation if there is one.
        unsafe {
            self.ty.drop_in_place(place);
            if !self.heap.is_null() {
                dealloc(self.heap, self.heap_layout());
            }
        }
    }
}

struct Adapter {
    inner: Arc<dyn Kernel>,
    ty: ValueType,
    /// The indices of the inputs and outputs that are [`Opaque`] to `inner`.
    inputs: Vec<usize>,
    outputs: Vec<usize>,
    output_count: usize,
}

/// `code`, with `ty` in place of [`Opaque`] at its variable ports.
///
/// # Safety
/// `ports` are those of `code`, which is no generator, and takes and returns each `Opaque` by value.
pub unsafe fn adapt(code: Code, ports: [Vec<Described>; 2], ty: ValueType) -> Option<Code> {
    let Code::Kernel(inner) = code else {
        return None;
    };
    let output_count = ports[1].len();
    let [inputs, outputs] = ports.map(|list| {
        (0..list.len())
            .filter(|&index| matches!(list[index].ty, PortType::Variable))
            .collect()
    });
    Some(Code::Kernel(Arc::new(Adapter {
        inner,
        ty,
        inputs,
        outputs,
        output_count,
    })))
}

impl Adapter {
    /// Runs `code` with room for an [`Opaque`] at each variable port, and `inputs` moved into theirs.
    ///
    /// # Safety
    /// `ports` are those of a firing, and `code` takes each of `inputs`.
    unsafe fn wrapped(
        &self,
        ports: &[*mut u8],
        inputs: &[usize],
        context: &mut Context,
        code: impl FnOnce(&[*mut u8], &mut Context) -> Outcome,
    ) -> Outcome {
        let mut rooms = [const { MaybeUninit::<Opaque>::uninit() }; 2 * MAX_PORTS];
        let (input_rooms, output_rooms) = rooms.split_at_mut(MAX_PORTS);
        let mut few = [std::ptr::null_mut(); 2 * MAX_PORTS];
        let mut many;
        let inner = match few.get_mut(..ports.len()) {
            Some(few) => few,
            None => {
                many = ports.to_vec();
                &mut many[..]
            }
        };
        inner.copy_from_slice(ports);
        let first_output = ports.len() - self.output_count;
        for (&input, room) in inputs.iter().zip(input_rooms) {
            // SAFETY: it is a `Take` input of this type.
            inner[input] =
                std::ptr::from_mut(room.write(unsafe { Opaque::take(self.ty, ports[input]) }))
                    .cast();
        }
        for (&output, room) in self.outputs.iter().zip(&mut *output_rooms) {
            inner[first_output + output] = room.as_mut_ptr().cast();
        }
        let outcome = code(inner, context);
        let mut foreign = false;
        for (&output, room) in self
            .outputs
            .iter()
            .zip(output_rooms)
            .filter(|(o, _)| outcome.wrote(**o))
        {
            // SAFETY: the outcome says that it was written.
            let value = unsafe { room.assume_init_read() };
            // Only by way of a static can a function get hold of another instance's value.
            foreign |= value.ty.id() != self.ty.id();
            if !foreign {
                // SAFETY: it is a `Fresh` output of the value's type.
                unsafe { value.put(ports[first_output + output]) };
            }
        }
        if foreign {
            return context.fail(format!(
                "it returned a value that is not a `{}`",
                self.ty.name()
            ));
        }
        outcome
    }
}

// SAFETY: each variable port is moved into or out of an `Opaque`, and all else is `inner`'s.
unsafe impl Kernel for Adapter {
    unsafe fn fire(&self, state: *mut u8, ports: &[*mut u8], context: &mut Context) -> Outcome {
        // SAFETY: `inner` gets the ports that it expects, and takes its inputs first.
        unsafe {
            self.wrapped(ports, &self.inputs, context, |ports, context| {
                self.inner.fire(state, ports, context)
            })
        }
    }

    fn state_type(&self) -> Option<ValueType> {
        self.inner.state_type()
    }

    unsafe fn init_state(&self, state: *mut u8) {
        // SAFETY: the state is `inner`'s.
        unsafe { self.inner.init_state(state) }
    }

    unsafe fn prepare(&self, output: usize, room: *mut u8) -> Result<(), Cause> {
        // SAFETY: a reused output is never variable.
        unsafe { self.inner.prepare(output, room) }
    }

    unsafe fn holds(&self, state: *mut u8) -> bool {
        // SAFETY: the state is `inner`'s.
        unsafe { self.inner.holds(state) }
    }

    unsafe fn combine(&self, into: *mut u8, from: *mut u8) {
        // SAFETY: the states are `inner`'s.
        unsafe { self.inner.combine(into, from) }
    }

    unsafe fn emit(&self, state: *mut u8, ports: &[*mut u8], context: &mut Context) -> Outcome {
        // SAFETY: `inner` gets the outputs that it expects, and reads no input.
        unsafe {
            self.wrapped(ports, &[], context, |ports, context| {
                self.inner.emit(state, ports, context)
            })
        }
    }
}
