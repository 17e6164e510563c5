//! Fires a C function.

use std::ffi::{c_int, c_void};
use std::mem::MaybeUninit;
use std::ptr::null_mut;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use ddq_core::Context;
use ddq_core::raw::{Cause, Kernel, Outcome, ValueType};

use super::Host;
use super::fork::Helper;
use super::port::{Aside, Form, Port, Reuse};
use crate::dylib::{AGAIN, Blame, Call, DONE, Function, OK, READ_PARTIAL, WRITE_PARTIAL};

pub(super) fn publishes(code: c_int) -> bool {
    matches!(code, OK | READ_PARTIAL | DONE)
}

pub(super) struct CKernel {
    pub function: Function,
    pub call: Call,
    pub finish: Finish,
    pub is_pure: bool,
    pub blame: Arc<Blame>,
    pub host: Host,
    pub inputs: Vec<Port>,
    pub outputs: Vec<Port>,
}

/// What happens when an instance's input ends.
#[derive(Clone, Copy)]
pub(super) enum Finish {
    /// Outputs that its last firing kept back are dropped, with a warning unless it is meant.
    Drop { is_meant: bool },
    /// This function is called: always, or only if the last firing kept its outputs back.
    Call {
        function: Function,
        call: Call,
        always: bool,
    },
}

struct Instance {
    attribute: *mut c_void,
    /// The inputs and then the outputs, each with a null after it.
    pointers: [Box<[*mut c_void]>; 2],
    asides: [Box<[Aside]>; 2],
    /// How many times in a row it has returned "again".
    idle: u32,
    /// Its latest firing consumed inputs and kept its outputs back.
    is_partial: bool,
    is_finished: bool,
    /// Whom to warn of if it is dropped in that state.
    blame: Option<Arc<Blame>>,
    helper: Option<Helper>,
    /// Where C writes the only output, and its size, once `call_on_word` will do.
    word: Option<(*mut c_void, usize)>,
}

impl Drop for Instance {
    fn drop(&mut self) {
        if let Some(blame) = self.blame.as_ref().filter(|_| self.is_partial) {
            let what = "kept its outputs back in its last firing, and they were dropped; \
                to publish them set `f.finish = TRUE`, and to drop them quietly `f.finish = FALSE`";
            blame.say("warning", what);
        }
    }
}

// SAFETY: `allow_native` vouches that an instance's data may move between threads.
unsafe impl Send for Instance {}

// SAFETY: inputs are only lent, and the signature is a foreign one whose outputs always hold a value.
// If it is pure, its outputs are fresh `Copy` values, which it writes last and never reads.
unsafe impl Kernel for CKernel {
    unsafe fn fire(&self, state: *mut u8, ports: &[*mut u8], context: &mut Context) -> Outcome {
        // SAFETY: this is the state that `init_state` made.
        let instance = unsafe { &mut *state.cast::<Instance>() };
        let turn = (self.host == Host::Direct).then(Turn::take);
        // SAFETY: the ports are this kernel's.
        let code = self.blame.during(|| unsafe {
            match instance.word {
                Some((word, 4)) => self.call_on_word::<u32>(instance, ports, word),
                Some((word, _)) => self.call_on_word::<u64>(instance, ports, word),
                None => self.call(None, instance, ports, context),
            }
        });
        drop(turn);
        let idle = std::mem::take(&mut instance.idle);
        instance.is_partial = false;
        match code {
            Ok(OK) if !self.is_pure || instance.attribute.is_null() => Outcome::OK,
            other => self.conclude(other, idle, instance, context),
        }
    }

    unsafe fn holds(&self, state: *mut u8) -> bool {
        // SAFETY: this is the state that `init_state` made.
        let instance = unsafe { &*state.cast::<Instance>() };
        !instance.is_finished
            && matches!(self.finish, Finish::Call { always, .. } if instance.is_partial || always)
    }

    unsafe fn emit(&self, state: *mut u8, ports: &[*mut u8], context: &mut Context) -> Outcome {
        // SAFETY: the contract is the same.
        let (true, Finish::Call { function, call, .. }) =
            (unsafe { self.holds(state) }, self.finish)
        else {
            return Outcome::SKIP_ALL;
        };
        // SAFETY: this is the state that `init_state` made.
        let instance = unsafe { &mut *state.cast::<Instance>() };
        instance.is_finished = true;
        let _turn = (self.host == Host::Direct).then(Turn::take);
        // SAFETY: the outputs are this kernel's.
        let finish = || unsafe { self.call(Some(call), instance, ports, context) };
        match self.blame.during(finish) {
            Ok(OK | DONE) => Outcome::OK,
            Ok(WRITE_PARTIAL) => Outcome::SKIP_ALL,
            Ok(code) => context.fail(format!(
                "{function} returned the code {code} at the end of its input"
            )),
            Err(cause) => context.fail(cause),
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
            is_partial: false,
            is_finished: false,
            blame: (matches!(self.finish, Finish::Drop { is_meant: false }) && counts[1] > 0)
                .then(|| self.blame.clone()),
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
    /// With `finish`, that is called in place of the function, and every input is null.
    #[inline(never)]
    unsafe fn call(
        &self,
        finish: Option<Call>,
        instance: &mut Instance,
        ports: &[*mut u8],
        context: &Context,
    ) -> Result<c_int, String> {
        let (sources, targets) = ports.split_at(self.inputs.len());
        // The room for a fresh output may be where an input is, and still be another object's.
        let shared = if self.is_pure { &[] } else { targets };
        let first_output = |value| shared.iter().position(|&target| target == value);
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
                    _ if finish.is_some() => null_mut(),
                    Some(output) => outputs[output],
                    None => port.lend(value, &mut lent[index])?,
                };
            }
            drop(opening);
            let mut code = match self.host {
                Host::Fork => Helper::call(
                    &mut instance.helper,
                    self,
                    finish.is_none().then_some(inputs),
                    outputs,
                    context,
                ),
                _ => Ok(finish.unwrap_or(self.call)(
                    inputs.as_mut_ptr(),
                    outputs.as_mut_ptr(),
                    &mut instance.attribute,
                )),
            };
            for (input, &value) in inputs.iter_mut().zip(sources) {
                // An output owns this one, and C may have freed it.
                if shared.contains(&value) {
                    *input = null_mut();
                }
            }
            let _closing = lock_handles();
            // Every output is closed, even after a failure, since any may have been replaced.
            let is_published = matches!(code, Ok(code) if publishes(code));
            for (index, (port, &value)) in self.outputs.iter().zip(targets).enumerate() {
                if first_output(value).is_none_or(|first| first == index)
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
            let reuse = self.outputs.get_unchecked(0).reuse;
            match reuse {
                Reuse::Shared => own.write_unaligned(value.read_unaligned()),
                Reuse::Never => own.write_unaligned(MaybeUninit::zeroed()),
                Reuse::Own | Reuse::Copied => {}
            }
            for (index, &source) in sources.iter().enumerate() {
                // A volatile store keeps this short loop from being vectorised.
                inputs.as_mut_ptr().add(index).write_volatile(
                    if source == target && reuse == Reuse::Shared {
                        word
                    } else {
                        source.cast()
                    },
                );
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
            Ok(OK..=DONE) if self.is_pure => context.fail(format!(
                "{} is declared pure, so it must return `DDQ_OK` and keep nothing in its attribute; \
                 declare `f.effects = \"no_effects\"` instead",
                self.function
            )),
            Ok(READ_PARTIAL) => Outcome::KEEP,
            Ok(WRITE_PARTIAL) => {
                instance.is_partial = true;
                Outcome::SKIP_ALL
            }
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
pub(super) struct Turn;

static IS_TAKEN: AtomicBool = AtomicBool::new(false);

impl Turn {
    #[inline]
    pub fn take() -> Self {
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
