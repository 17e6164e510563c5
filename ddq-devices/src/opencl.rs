//! Kernels on OpenCL devices.
//!
//! A firing only enqueues its kernel, so the device has the next one before it needs it. A device
//! has one queue, which keeps its commands in order: whatever uses a buffer comes after the kernel
//! that wrote it. Downloads and the end of a run wait for the kernels, and report their failures.

mod devices;
mod flight;
mod memory;

use std::sync::{Arc, Mutex, PoisonError};
use std::{io, ptr};

use ddq_core::Context;
use ddq_core::raw::{Backlog, Cause};
use ddq_syntax::launch::{Launch, Parameter, Passing, Scalar};
use opencl3::error_codes::ClError;
use opencl3::kernel::{self, Kernel};
use opencl3::program::Program;

use crate::cache::Cache;
use crate::runner::{Argument, File, Runner, Sizes};
use devices::Open;
pub use devices::{OpenClDevice, opencl_devices};

/// By device, source and options.
static PROGRAMS: Cache<(usize, String, String), Program> = Cache::new();

/// The error of a call that should have done `what`.
fn failed(what: &str) -> impl Fn(ClError) -> io::Error {
    move |error| io::Error::other(format!("OpenCL could not {what}: {error}"))
}

pub(crate) struct Compiled {
    device: &'static Open,
    /// The kernel and its file, for a failure that shows after the firing.
    name: Arc<str>,
    /// Its arguments are state, from the time they are set until it is enqueued.
    kernel: Mutex<Kernel>,
    /// The local memory that is left for arguments.
    local_room: u64,
    /// Keeps the program in the cache.
    _program: Arc<Program>,
}

impl Compiled {
    /// # Safety
    /// The kernel has no undefined behaviour on the arguments that it will get.
    pub unsafe fn load(launch: &Launch, file: File) -> Result<Self, String> {
        let device = devices::open(launch.setting("device")).map_err(|error| error.to_string())?;
        let in_file = |message: String| format!("{}: {message}", file.name);
        let program =
            build(device, file, launch.setting("options").unwrap_or("")).map_err(in_file)?;
        let (name, known) = (&launch.kernel, program.kernel_names());
        if !known.split(';').any(|known| known == name) {
            let known = if known.is_empty() { "none" } else { known }.replace(';', ", ");
            return Err(in_file(format!(
                "no kernel `{name}`; the program has {known}"
            )));
        }
        let refused = |error| in_file(failed("make the kernel")(error).to_string());
        let kernel = Kernel::create(&program, name).map_err(refused)?;
        compare(&kernel, launch)?;
        let taken = kernel
            .get_local_mem_size(device.device.id())
            .map_err(refused)?;
        Ok(Self {
            device,
            name: format!("kernel `{name}` of {}", file.name).into(),
            kernel: Mutex::new(kernel),
            local_room: (device.device.local_mem_size().map_err(refused)?).saturating_sub(taken),
            _program: program,
        })
    }
}

fn build(device: &Open, file: File, options: &str) -> Result<Arc<Program>, String> {
    let text = String::from_utf8_lossy(file.bytes);
    if text.contains('\0') || options.contains('\0') {
        return Err("the source and its options must be text, without NUL".into());
    }
    // The build log then names the user's file, and not the driver's copy of it.
    let name = file
        .name
        .replace(|c: char| c.is_control() || "\"\\".contains(c), "_");
    let source = format!(
        "#line 1 \"{name}\"\n{}",
        text.trim_start_matches('\u{feff}')
    );
    let options = format!("-cl-kernel-arg-info {options}");
    PROGRAMS.get_or_make((device.index, source.clone(), options.clone()), || {
        let mut program = Program::create_from_source(&device.context, &source)
            .map_err(|error| failed("take the source")(error).to_string())?;
        let id = device.device.id();
        match program.build(&[id], &options) {
            Ok(()) => Ok(program),
            Err(error) => {
                let log = program.get_build_log(id).unwrap_or_default();
                Err(format!(
                    "it does not compile ({error}):\n{}",
                    log.trim_end()
                ))
            }
        }
    })
}

/// Checks the declared parameters against the source, as far as the driver tells.
fn compare(kernel: &Kernel, launch: &Launch) -> Result<(), String> {
    let (name, declared) = (&launch.kernel, launch.parameters.len());
    let count = kernel
        .num_args()
        .map_err(|error| failed("count the parameters")(error).to_string())?;
    if count as usize != declared {
        return Err(format!(
            "`{name}` has {count} parameters, and the list has {declared}"
        ));
    }
    for (
        index,
        Parameter {
            scalar, passing, ..
        },
    ) in (0..).zip(&launch.parameters)
    {
        let (Ok(space), Ok(qualifiers), Ok(ty)) = (
            kernel.get_arg_address_qualifier(index),
            kernel.get_arg_type_qualifier(index),
            kernel.get_arg_type_name(index),
        ) else {
            continue;
        };
        let is_const = qualifiers & u64::from(kernel::CL_KERNEL_ARG_TYPE_CONST) != 0;
        let (fits, actual) = match space {
            kernel::CL_KERNEL_ARG_ADDRESS_PRIVATE => (*passing == Passing::Value, ""),
            _ if !ty.ends_with('*') => (false, ""),
            kernel::CL_KERNEL_ARG_ADDRESS_LOCAL => (*passing == Passing::Local, "local "),
            kernel::CL_KERNEL_ARG_ADDRESS_GLOBAL if !is_const => {
                (*passing == Passing::Write, "global ")
            }
            _ => (
                matches!(passing, Passing::Read | Passing::Write),
                "const global ",
            ),
        };
        // A struct or a typedef cannot be compared.
        let element = ty.trim_end_matches(|c: char| c == '*' || c.is_ascii_digit());
        if !fits || Scalar::named(element).is_some_and(|actual| !actual.resembles(*scalar)) {
            let own = &launch.parameters[index as usize].name;
            return Err(format!(
                "`{own}` does not match the source of `{name}`, where it is `{actual}{ty}`"
            ));
        }
    }
    Ok(())
}

impl Runner for Compiled {
    fn run(&self, arguments: Vec<Argument>, sizes: &Sizes, context: &Context) -> Result<(), Cause> {
        enum Ready<'a> {
            Value(&'a [u8]),
            Local(usize),
            Buffer(Arc<memory::OnDevice>),
        }
        if sizes.global.contains(&0) {
            return Ok(());
        }
        self.device.flight.check()?;
        // A kernel that writes no buffer is there to print, which others may be ordered after.
        let writes = (arguments.iter()).any(|argument| matches!(argument, Argument::Write(_)));
        let (mut ready, mut local_room) = (Vec::new(), Some(self.local_room));
        for argument in arguments {
            ready.push(match argument {
                Argument::Value(bytes) => Ready::Value(bytes),
                Argument::Local(size) => {
                    local_room = local_room.and_then(|room| room.checked_sub(size as u64));
                    Ready::Local(size)
                }
                Argument::Read(buffer) => Ready::Buffer(memory::own(buffer.on(&self.device)?)),
                Argument::Write(buffer) => {
                    Ready::Buffer(memory::own(buffer.only_on(&self.device)?))
                }
            });
        }
        if local_room.is_none() {
            let room = self.local_room;
            return Err(
                format!("the device has only {room} bytes of local memory for arguments").into(),
            );
        }

        let kernel = self.kernel.lock().unwrap_or_else(PoisonError::into_inner);
        for (index, argument) in (0..).zip(&ready) {
            // SAFETY: each is of the kind of its parameter, and the driver copies it.
            let set = unsafe {
                match argument {
                    Ready::Value(bytes) => kernel::set_kernel_arg(
                        kernel.get(),
                        index,
                        bytes.len(),
                        bytes.as_ptr().cast(),
                    )
                    .map_err(ClError),
                    Ready::Local(size) => kernel.set_arg_local_buffer(index, *size),
                    Ready::Buffer(buffer) => kernel.set_arg(index, &buffer.handle()),
                }
            };
            set.map_err(|error| failed(&format!("set argument {}", index + 1))(error))?;
        }
        let widen = |sizes: &Vec<u32>| Vec::from_iter(sizes.iter().map(|&size| size as usize));
        let (global, local) = (widen(&sizes.global), sizes.local.as_ref().map(widen));
        // SAFETY: both sizes have this many dimensions, and `load`'s caller vouches for the kernel.
        let event = unsafe {
            self.device.queue.enqueue_nd_range_kernel(
                kernel.get(),
                global.len() as u32,
                ptr::null(),
                global.as_ptr(),
                local.as_ref().map_or(ptr::null(), Vec::as_ptr),
                &[],
            )
        };
        drop(kernel);
        let Open { queue, flight, .. } = self.device;
        let event = event.map_err(|error| self.device.fault("launch the kernel", error))?;
        let is_left = writes && context.leave_to_finish(flight);
        let flushed = queue.flush();
        flight.add(event, self.name.clone())?;
        flushed.map_err(|error| self.device.fault("start the kernel", error))?;
        if is_left { Ok(()) } else { flight.finish() }
    }
}
