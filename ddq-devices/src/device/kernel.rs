//! A kernel on an open device, and its firing.

use std::sync::{Arc, LazyLock};
use std::{env, io};

use ddq_core::Context;
use ddq_core::raw::Cause;
use ddq_syntax::launch::Launch;

use super::driver::{Bound, Driver};
use super::memory::Operand;
use super::open::{Handle, Open};
use crate::runner::{Argument, Few, File, Runner, Sizes};

static ALWAYS_WAITS: LazyLock<bool> =
    LazyLock::new(|| env::var("DDQ_WAIT_FOR_KERNELS").is_ok_and(|value| value == "1"));

pub(crate) struct Loaded<D: Driver> {
    device: &'static Open<D>,
    kernel: D::Kernel,
    /// The kernel and its file, for a failure that shows after the firing.
    name: Arc<str>,
    /// The bytes of local memory that are left for arguments.
    pub local_room: usize,
    /// The local size that the source requires.
    pub required_size: Option<[u32; 3]>,
}

impl<D: Driver> Loaded<D> {
    /// # Safety
    /// The kernel has the parameters of `launch`, and no undefined behaviour on the arguments that
    /// it will get.
    pub unsafe fn new(
        device: &'static Open<D>,
        kernel: D::Kernel,
        launch: &Launch,
        file: File,
    ) -> Self {
        Self {
            device,
            kernel,
            name: format!("kernel `{}` of {}", launch.kernel, file.name).into(),
            local_room: 0,
            required_size: None,
        }
    }

    /// Enqueues it, and gives the command to wait for if the host is too far ahead.
    pub(super) fn enqueue(
        &self,
        arguments: &mut [Argument],
        sizes: &Sizes,
    ) -> io::Result<(u64, Option<u64>)> {
        let mut local = 0usize;
        let mut keys = Few::new();
        let mut bound = Few::new();
        for argument in arguments {
            // The buffers are borrowed throughout, so they keep their copies.
            let (copy, is_written) = match argument {
                Argument::Read(buffer) => (buffer.on(self.device)?, false),
                Argument::Write(buffer) => (buffer.only_on(self.device)?, true),
                Argument::Value(bytes) => {
                    bound.push(Bound::Value(bytes));
                    continue;
                }
                Argument::Local(size) => {
                    local = local.saturating_add(*size);
                    bound.push(Bound::Local(*size));
                    continue;
                }
            };
            let key = Handle::<D>::of(&*copy).expect("the device holds it").key;
            keys.push(key);
            bound.push(Bound::Buffer(Operand { key, is_written }));
        }
        if local > self.local_room {
            let room = self.local_room;
            let message = format!("the device has only {room} bytes of local memory for arguments");
            return Err(io::Error::other(message));
        }
        let mut memory = self.device.place(&keys)?;
        // SAFETY: the caller of `new` vouches for the kernel.
        let command = unsafe { memory.launch(&self.kernel, &bound, sizes) }?;
        memory.timeline.name(&self.name);
        Ok((command, memory.timeline.overdue()))
    }
}

impl<D: Driver> Runner for Loaded<D> {
    fn run(
        &self,
        arguments: &mut [Argument],
        sizes: Sizes,
        context: &Context,
    ) -> Result<(), Cause> {
        if sizes.global.contains(&0) {
            return Ok(());
        }
        let sizes = match self.required_size {
            Some(required) => sizes.requiring(required)?,
            None => sizes,
        };
        // A kernel that writes no buffer is there to print, which others may be ordered after.
        let writes = (arguments.iter()).any(|argument| matches!(argument, Argument::Write(_)));
        let is_left = writes && !*ALWAYS_WAITS && context.leave_to_finish(self.device);
        let (command, overdue) = self.enqueue(arguments, &sizes)?;
        if let Some(command) = if is_left { overdue } else { Some(command) } {
            self.device.wait(command)?;
        }
        Ok(())
    }
}
