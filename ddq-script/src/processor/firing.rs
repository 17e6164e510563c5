//! A safe view of the ports during one firing on a device.

use std::any::{Any, TypeId, type_name};
use std::marker::PhantomData;

use ddq_core::Context;
use ddq_core::raw::{Kernel, Outcome, ValueType};

use super::{Cause, Fire};

/// An input during a firing.
pub struct Input<'a> {
    ty: &'a ValueType,
    /// Null if the value is changed in place.
    value: *const u8,
}

/// An output during a firing.
pub struct Output<'a> {
    ty: &'a ValueType,
    index: usize,
    /// Null unless the value is changed in place.
    in_place: *mut u8,
    /// The room for a new value may be where an input is, so it waits here until the firing ends.
    staged: Option<Box<dyn Staged>>,
    /// Keeps the outputs of two firings from being swapped.
    firing: PhantomData<&'a mut &'a ()>,
}

trait Staged: Any {
    /// # Safety
    /// `room` is empty room for this type.
    unsafe fn put(self: Box<Self>, room: *mut u8);
}

impl<T: Any> Staged for T {
    unsafe fn put(self: Box<Self>, room: *mut u8) {
        // SAFETY: the caller says so.
        unsafe { room.cast::<T>().write(*self) }
    }
}

fn expect<T: 'static>(ty: &ValueType) -> Result<(), Cause> {
    match ty.id() == TypeId::of::<T>() {
        true => Ok(()),
        false => Err(format!("a port holds `{}`, not `{}`", ty.name(), type_name::<T>()).into()),
    }
}

impl Input<'_> {
    /// The value. It is an error if that is not a `T`, or is changed in place.
    pub fn get<T: Sync + 'static>(&self) -> Result<&T, Cause> {
        expect::<T>(self.ty)?;
        // SAFETY: a pointer that is not null is to a `T` that is lent for the firing.
        let value = unsafe { self.value.cast::<T>().as_ref() };
        value.ok_or_else(|| "an input that is changed in place is read through its output".into())
    }
}

impl Output<'_> {
    /// Writes the value. It is an error if the output's type is not `T`.
    pub fn set<T: Send + 'static>(&mut self, value: T) -> Result<(), Cause> {
        expect::<T>(self.ty)?;
        match self.in_place.is_null() {
            true => self.staged = Some(Box::new(value)),
            false => *self.get_mut()? = value,
        }
        Ok(())
    }

    /// The value that is changed in place, or the one that was just set.
    pub fn get_mut<T: Send + 'static>(&mut self) -> Result<&mut T, Cause> {
        expect::<T>(self.ty)?;
        let staged = self.staged.as_deref_mut();
        // SAFETY: a pointer that is not null is to a `T` that only this output can reach.
        let in_place = unsafe { self.in_place.cast::<T>().as_mut() };
        in_place
            .or_else(|| (staged? as &mut dyn Any).downcast_mut())
            .ok_or_else(|| format!("output {} has no value yet", self.index + 1).into())
    }
}

/// Fires a [`Fire`]. Its inputs are borrowed and its outputs fresh, but for the in-place pairs.
pub(super) struct DeviceKernel {
    pub fire: Fire,
    pub types: [Vec<ValueType>; 2],
    pub in_place: Vec<(usize, usize)>,
}

// SAFETY: it moves in-place values first, writes every fresh output last, and skips only to fail.
unsafe impl Kernel for DeviceKernel {
    unsafe fn fire(&self, _: *mut u8, ports: &[*mut u8], context: &mut Context) -> Outcome {
        let (sources, rooms) = ports.split_at(self.types[0].len());
        let mut inputs: Vec<_> = (self.types[0].iter().zip(sources))
            .map(|(ty, &value)| Input { ty, value })
            .collect();
        let mut outputs: Vec<_> = (self.types[1].iter().enumerate())
            .map(|(index, ty)| Output {
                ty,
                index,
                in_place: std::ptr::null_mut(),
                staged: None,
                firing: PhantomData,
            })
            .collect();
        for &(input, output) in &self.in_place {
            if sources[input] != rooms[output] {
                // SAFETY: the output is then empty room, of the input's type.
                unsafe { self.types[0][input].copy_bytes(sources[input], rooms[output]) };
            }
            inputs[input].value = std::ptr::null();
            outputs[output].in_place = rooms[output];
        }
        if let Err(cause) = (self.fire)(&inputs, &mut outputs, context) {
            return context.fail(cause);
        }
        let is_unset = |output: &&Output| output.in_place.is_null() && output.staged.is_none();
        if let Some(output) = outputs.iter().find(is_unset) {
            return context.fail(format!("it did not set output {}", output.index + 1));
        }
        for Output { index, staged, .. } in outputs {
            if let Some(value) = staged {
                // SAFETY: `set` checked its type, and nothing borrows an input any more.
                unsafe { value.put(rooms[index]) };
            }
        }
        Outcome::OK
    }
}
