//! Fires a C function.

use std::ffi::{c_int, c_void};
use std::mem::MaybeUninit;
use std::ptr::null_mut;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use ddq_core::Context;
use ddq_core::raw::{Cause, Kernel, Outcome, ValueType};

use super::Host;
use super::fork::Helper;
use super::function::{Call, Function};
use super::port::{Aside, Form, Port};

pub(super) const OK: c_int = 0;
const READ_PARTIAL: c_int = 1;
const WRITE_PARTIAL: c_int = 2;
const AGAIN: c_int = 3;
pub(super) const DONE: c_int = 4;

pub(super) fn publishes(code: c_int) -> bool {
    matches!(code, OK | READ_PARTIAL | DONE)
}

pub(super) struct CKernel {
    pub function: Function,
    pub call: Call,
    pub host: Host,
    pub inputs: Vec<Port>,
    pub outputs: Vec<Port>,
}

struct Instance {
    attribute: *mut c_void,
    /// The inputs and then the outputs, each with a null after it.
    pointers: [Box<[*mut c_void]>; 2],
    asides: [Box<[Aside]>; 2],
    /// How many times in a row it has returned "again".
    idle: u32,
    helper: Option<Helper>,
    /// Where C writes the only output, and its size, once `call_on_word` will do.
    word: Option<(*mut c_void, usize)>,
}

// SAFETY: `allow_native` vouches that an instance's data may move between threads.
unsafe impl Send for Instance {}

// SAFETY: inputs are only lent, outputs always hold a value, and the signature is a foreign one.
unsafe impl Kernel for CKernel {
    unsafe fn fire(&self, state: *mut u8, ports: &[*mut u8], context: &mut Context) -> Outcome {
        // SAFETY: this is the state that `init_state` made.
        let instance = unsafe { &mut *state.cast::<Instance>() };
        let turn = (self.host == Host::Direct).then(Turn::take);
        // SAFETY: the ports are this kernel's.
        let code = unsafe {
            match instance.word {
                Some((word, 4)) => self.call_on_word::<u32>(instance, ports, word),
                Some((word, _)) => self.call_on_word::<u64>(instance, ports, word),
                None => self.call(instance, ports, context),
            }
        };
        drop(turn);
        let idle = std::mem::take(&mut instance.idle);
        match code {
            Ok(OK) => Outcome::OK,
            other => self.conclude(other, idle, instance, context),
        }
    }

    fn state_type(&self) -> Option<ValueType> {
        Some(ValueType::of::<Instance>())
    }

    unsafe fn init_state(&self, state: *mut u8) {
        let counts = [self.inputs.len(), self.outputs.len()];
        let instance = Instance {
            attribute: null_mut(),
            pointers: counts.map(|count| vec![null_mut(); count + 1].into()),
            asides: counts.map(|count| (0..count).map(|_| Aside::default()).collect()),
            idle: 0,
            helper: None,
            word: None,
        };
        // SAFETY: it is empty room for the state's type.
        unsafe { state.cast::<Instance>().write(instance) }
    }

    unsafe fn prepare(&self, output: usize, room: *mut u8) -> Result<(), Cause> {
        // SAFETY: it is empty room for that output.
        unsafe { self.outputs[output].prepare(room) };
        Ok(())
    }
}

impl CKernel {
    /// Ports that have one storage get one pointer: that of the first output among them.
    #[inline(never)]
    unsafe fn call(
        &self,
        instance: &mut Instance,
        ports: &[*mut u8],
        context: &Context,
    ) -> Result<c_int, String> {
        let (sources, targets) = ports.split_at(self.inputs.len());
        let first_output = |value| targets.iter().position(|&target| target == value);
        let ([inputs, outputs], [lent, written]) = (&mut instance.pointers, &mut instance.asides);
        // The writers of parts share their outputs' handles, and must make only one value.
        static HANDLES: Mutex<()> = Mutex::new(());
        let lock_handles = || context.has_part().then(|| HANDLES.lock());
        // SAFETY: each value has its port's type, and `allow_native` vouches for the function.
        unsafe {
            let opening = lock_handles();
            for (index, (port, &value)) in self.outputs.iter().zip(targets).enumerate() {
                outputs[index] = match first_output(value) {
                    Some(first) if first < index => outputs[first],
                    _ => port.open(value, &mut written[index])?,
                };
            }
            for (index, (port, &value)) in self.inputs.iter().zip(sources).enumerate() {
                inputs[index] = match first_output(value) {
                    Some(output) => outputs[output],
                    None => port.lend(value, &mut lent[index])?,
                };
            }
            drop(opening);
            let mut code = match self.host {
                Host::Fork => Helper::call(&mut instance.helper, self, inputs, outputs, context),
                _ => Ok((self.call)(
                    inputs.as_mut_ptr(),
                    outputs.as_mut_ptr(),
                    &mut instance.attribute,
                )),
            };
            for (input, &value) in inputs.iter_mut().zip(sources) {
                // An output owns this one, and C may have freed it.
                if targets.contains(&value) {
                    *input = null_mut();
                }
            }
            let _closing = lock_handles();
            // Every output is closed, even after a failure, since any may have been replaced.
            let is_published = matches!(code, Ok(code) if publishes(code));
            for (index, (port, &value)) in self.outputs.iter().zip(targets).enumerate() {
                if !targets[..index].contains(&value)
                    && let Err(cause) = port.close(
                        value,
                        &mut written[index],
                        outputs[index],
                        inputs,
                        is_published,
                    )
                {
                    code = code.and(Err(cause));
                }
            }
            instance.word = self
                .word_size()
                .filter(|_| !written[0].pointer().is_null())
                .map(|size| (written[0].pointer(), size));
            code
        }
    }

    /// The size of the output, if there is one, of 4 or 8 bytes, and all ports are plain.
    fn word_size(&self) -> Option<usize> {
        let is_plain = |port: &Port| matches!(port.form, Form::Plain(_));
        let [
            Port {
                form: Form::Plain(ty),
                ..
            },
        ] = self.outputs[..]
        else {
            return None;
        };
        let fits = self.host != Host::Fork && self.inputs.iter().all(is_plain);
        Some(ty.layout().size()).filter(|size| fits && matches!(size, 4 | 8))
    }

    /// What `call` comes to in that case, which is where its cost would show.
    #[inline(always)]
    unsafe fn call_on_word<W>(
        &self,
        instance: &mut Instance,
        ports: &[*mut u8],
        word: *mut c_void,
    ) -> Result<c_int, String> {
        let ([inputs, outputs], own) = (&mut instance.pointers, word.cast::<MaybeUninit<W>>());
        // SAFETY: as in `call`. The last port is the output, which like `word` has the size of a `W`.
        unsafe {
            let (&target, sources) = ports.split_last().unwrap_unchecked();
            let value = target.cast::<MaybeUninit<W>>();
            own.write_unaligned(value.read_unaligned());
            for (index, &source) in sources.iter().enumerate() {
                // A volatile store keeps this short loop from being vectorised.
                inputs
                    .as_mut_ptr()
                    .add(index)
                    .write_volatile(if source == target {
                        word
                    } else {
                        source.cast()
                    });
            }
            let output = outputs.as_mut_ptr();
            *output = word;
            let code = (self.call)(inputs.as_mut_ptr(), output, &mut instance.attribute);
            if *output == word {
                value.write_unaligned(own.read_unaligned());
                return Ok(code);
            }
            instance.word = None;
            let aside = &mut instance.asides[1][0];
            self.outputs[0].close(target, aside, *output, inputs, publishes(code))?;
            Ok(code)
        }
    }

    /// What any result but `OK` means.
    #[inline(never)]
    fn conclude(
        &self,
        code: Result<c_int, String>,
        idle: u32,
        instance: &mut Instance,
        context: &mut Context,
    ) -> Outcome {
        match code {
            Ok(READ_PARTIAL) => Outcome::KEEP,
            Ok(WRITE_PARTIAL) => Outcome::SKIP_ALL,
            Ok(AGAIN) => {
                instance.idle = self.back_off(idle + 1, context);
                Outcome::KEEP | Outcome::SKIP_ALL
            }
            Ok(DONE) => Outcome::DONE,
            Ok(code) => context.fail(format!("{} returned the error code {code}", self.function)),
            Err(cause) => context.fail(cause),
        }
    }

    /// Sleeps now and then, and gives the new count. Where other operators share the thread, they
    /// get many turns between two sleeps.
    #[cold]
    fn back_off(&self, idle: u32, context: &Context) -> u32 {
        let tries = if self.host.blocks() { 1 } else { 64 };
        if idle < tries {
            return idle;
        }
        context.sleep(Duration::from_millis(1));
        0
    }
}

/// The right to run a "direct" operator. One run has them all on one thread, so only concurrent
/// runs ever wait for it. A mutex would cost a second atomic exchange in each firing.
struct Turn;

static IS_TAKEN: AtomicBool = AtomicBool::new(false);

impl Turn {
    #[inline]
    fn take() -> Self {
        while IS_TAKEN.swap(true, Ordering::Acquire) {
            std::thread::sleep(Duration::from_micros(100));
        }
        Turn
    }
}

impl Drop for Turn {
    #[inline]
    fn drop(&mut self) {
        IS_TAKEN.store(false, Ordering::Release);
    }
}
