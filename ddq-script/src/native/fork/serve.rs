//! The helper's side.

use std::ffi::c_void;
use std::fs::File;
use std::io;
use std::os::fd::{AsFd, AsRawFd};
use std::os::unix::net::UnixStream;
use std::ptr::null_mut;

use ddq_ops::handle::Handle;

use super::VARIABLE;
use super::wire::{self, Reply, Request, Setup};
use crate::dylib::{Call, OpenType};
use crate::intern;
use crate::native::kernel::publishes;

#[used]
#[unsafe(link_section = ".init_array")]
static BEFORE_MAIN: extern "C" fn() = serve_if_asked;

extern "C" fn serve_if_asked() {
    // A privileged program takes no orders from its environment.
    // SAFETY: this only reads what the kernel passed to the process.
    if std::env::var_os(VARIABLE).is_none() || unsafe { libc::getauxval(libc::AT_SECURE) } != 0 {
        return;
    }
    // SAFETY: there is no other thread yet. Ctrl-C is for the parent, which then ends this process.
    unsafe {
        std::env::remove_var(VARIABLE);
        libc::signal(libc::SIGINT, libc::SIG_IGN);
    }
    std::process::exit(serve().is_err().into())
}

fn serve() -> io::Result<()> {
    let socket = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    // SAFETY: both descriptors are open. The operator must not read the socket as its input.
    unsafe { libc::dup2(File::open("/dev/null")?.as_raw_fd(), 0) };
    // SAFETY: the parent's loader vouches for the libraries that it names.
    let mut instance = unsafe { Instance::new(wire::receive(&socket)?) };
    while let Ok(request) = wire::receive(&socket) {
        let instance = instance.as_mut().map_err(|error| error.clone());
        // SAFETY: as above.
        let reply = instance.and_then(|instance| unsafe { instance.fire(request) });
        wire::send(&socket, &reply)?;
    }
    Ok(())
}

struct Instance {
    call: Call,
    finish: Call,
    attribute: *mut c_void,
    inputs: Vec<Slot>,
    outputs: Vec<Slot>,
}

struct Slot {
    ty: OpenType,
    value: *mut c_void,
}

impl Drop for Slot {
    fn drop(&mut self) {
        // SAFETY: it owns a value of this type, or null.
        drop(unsafe { Handle::new(self.value, self.ty.del) })
    }
}

impl Instance {
    unsafe fn new(setup: Setup) -> Result<Self, String> {
        let [inputs, outputs] = setup.ports.map(|ports| {
            let slots = ports.into_iter().map(|(ty, nodel)| {
                // SAFETY: the caller vouches for the libraries.
                let mut ty = unsafe { intern::one(ty).open() }?;
                ty.del = ty.del.filter(|_| !nodel);
                let value = null_mut();
                Ok(Slot { ty, value })
            });
            slots.collect::<Result<_, String>>()
        });
        Ok(Instance {
            // SAFETY: as above.
            call: unsafe { setup.function.pointer() }?,
            // SAFETY: as above.
            finish: unsafe { setup.finish.unwrap_or(setup.function).pointer() }?,
            attribute: null_mut(),
            inputs: inputs?,
            outputs: outputs?,
        })
    }

    unsafe fn fire(&mut self, request: Request) -> Reply {
        // SAFETY: each slot holds a value of its type, and the caller vouches for the function.
        unsafe {
            let mut inputs = Vec::new();
            for (own, (output, bytes)) in self.inputs.iter_mut().zip(request.iter().flatten()) {
                let slot = output.map_or(own, |output| &mut self.outputs[output]);
                slot.ty.decode(bytes, &mut slot.value)?;
                inputs.push(slot.value);
            }
            for (output, bytes) in request.iter().flatten().skip(self.inputs.len()) {
                let slot = &mut self.outputs[output.ok_or("a value is for no port")?];
                slot.ty.decode(bytes, &mut slot.value)?;
            }
            let mut outputs = Vec::new();
            for slot in &mut self.outputs {
                if slot.value.is_null() {
                    slot.value = slot.ty.make()?;
                }
                outputs.push(slot.value);
            }
            inputs.resize(self.inputs.len() + 1, null_mut());
            outputs.push(null_mut());
            let call = if request.is_some() {
                self.call
            } else {
                self.finish
            };
            let code = call(
                inputs.as_mut_ptr(),
                outputs.as_mut_ptr(),
                &mut self.attribute,
            );
            libc::fflush(null_mut());
            // An input that is not changed in place stays its own slot's.
            let is_lent = |value| self.inputs.iter().any(|slot| slot.value == value);
            for (slot, &value) in self.outputs.iter_mut().zip(&outputs) {
                if value.is_null() || !is_lent(value) {
                    slot.value = value;
                }
            }
            let published = self.outputs.iter().zip(outputs).filter(|_| publishes(code));
            let values = published.map(|(slot, value)| slot.ty.encode(value).map(Box::from));
            Ok((code, values.collect::<Result<_, _>>()?))
        }
    }
}
