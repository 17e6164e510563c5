//! The one interface through which anything is fired.

use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use crate::operator::batch::Batch;
use crate::operator::error::Cause;
use crate::operator::part::Part;
use crate::operator::remote::Remote;
use crate::operator::signal::{Listening, Signal};
use crate::operator::value::ValueType;

/// An operator's code, over untyped pointers.
///
/// `ports` holds one pointer for each input, then one for each output. Waits added by `after` have none.
///
/// | Port | The pointer is to | The kernel |
/// |---|---|---|
/// | `Take` | a value | reads it out before it touches any output. A generator does so only when it starts on new inputs |
/// | `Borrow` | a value | may make a `&T` |
/// | `View` | the same, or with its low bit set a `(*const T, usize)` | may make a `&[T]` |
/// | `Wait` | nothing | leaves it alone |
/// | `InPlace` | input: a value; output: the same place, or empty room | first moves the value over if the two differ, then may make a `&mut T` of the output |
/// | `Fresh` | empty room, which may be where a `Take` input or a `Copy` one was | writes it last, unless the outcome skips it |
/// | `Reuse` | a value | may make a `&mut T` |
///
/// If the context has a part, other firings may be changing other parts of each `divisible` output.
///
/// # Safety
/// An implementation must keep to this table, and to the [`Signature`](crate::operator::signature::Signature) that
/// it is paired with: it skips, keeps its inputs or reports done only if that says so.
pub unsafe trait Kernel: Send + Sync {
    /// Fires once.
    ///
    /// # Safety
    /// `ports` is as the trait describes, and `state` is this instance's, borrowed by nothing else.
    unsafe fn fire(&self, state: *mut u8, ports: &[*mut u8], context: &mut Context) -> Outcome;

    /// Fires many times in a row, and returns the last outcome. The default is a loop with
    /// [`fire`](Self::fire) inlined into it. It may stop early, after one firing at least.
    ///
    /// # Safety
    /// As for `fire`, for each firing that `batch` allows.
    unsafe fn fire_batch(
        &self,
        state: *mut u8,
        batch: &mut Batch,
        context: &mut Context,
    ) -> Outcome {
        // SAFETY: the batch gives each firing its ports.
        batch.run(context, |ports: &[*mut u8], context: &mut Context| unsafe {
            self.fire(state, ports, context)
        })
    }

    /// Begins a firing of an operator whose placement is `Async`. It takes its `Take` inputs before
    /// it returns, and writes outputs only in the poll that ends it. It may be dropped at any time.
    ///
    /// # Safety
    /// As for [`fire`](Self::fire), until the future has ended or is dropped. All that `state` and
    /// `ports` point to stays where it is until then.
    unsafe fn start<'a>(
        &'a self,
        state: *mut u8,
        ports: &'a [*mut u8],
        context: &'a mut Context,
    ) -> Firing<'a> {
        // SAFETY: the caller makes the promise that `fire` asks for.
        let outcome = unsafe { self.fire(state, ports, context) };
        Box::pin(std::future::ready(outcome))
    }

    /// The type of what an instance keeps between firings.
    fn state_type(&self) -> Option<ValueType> {
        None
    }

    /// Makes an instance's first state.
    ///
    /// # Safety
    /// `state` is empty room for [`state_type`](Self::state_type).
    unsafe fn init_state(&self, state: *mut u8) {
        let _ = state;
    }

    /// Makes a value for a `Reuse` output that has none.
    ///
    /// # Safety
    /// `room` is empty room for that output's type.
    unsafe fn prepare(&self, output: usize, room: *mut u8) -> Result<(), Cause> {
        let _ = room;
        Err(format!("nothing has filled the storage of output {}", output + 1).into())
    }

    /// Whether [`emit`](Self::emit) may have something to write.
    ///
    /// # Safety
    /// `state` is this instance's, and no firing is under way.
    unsafe fn holds(&self, state: *mut u8) -> bool {
        let _ = state;
        false
    }

    /// The last firing of a starved operator.
    ///
    /// # Safety
    /// As for [`fire`](Self::fire), but the input pointers are null.
    unsafe fn emit(&self, state: *mut u8, ports: &[*mut u8], context: &mut Context) -> Outcome {
        let _ = (state, ports, context);
        Outcome::SKIP_ALL
    }

    /// Moves the state of a later run of items, `from`, into that of the run before it.
    ///
    /// # Safety
    /// The signature says `combines`. Both are states of this kernel, borrowed by nothing else.
    /// Afterwards `from` is empty room and `into` is a state, even if this panics.
    unsafe fn combine(&self, into: *mut u8, from: *mut u8) {
        let _ = (into, from);
        unreachable!("only an operator that `combines` has states to merge")
    }

    /// The identity of its type, whatever that borrows. No implementation overrides this.
    fn code_id(&self) -> std::any::TypeId {
        typeid::of::<Self>()
    }

    /// Itself, if its firings are trips.
    fn remote(&self) -> Option<&dyn Remote> {
        None
    }
}

/// A firing that [`Kernel::start`] has begun.
pub type Firing<'a> = Pin<Box<dyn Future<Output = Outcome> + Send + 'a>>;

/// `kernel` without its type, and without the lifetimes in that.
///
/// # Safety
/// What it has captured outlives every clone of the result, and the values that it is fired on
/// outlive the run.
pub(crate) unsafe fn erase<'a>(kernel: Arc<dyn Kernel + 'a>) -> Arc<dyn Kernel> {
    // SAFETY: the two types differ only in the lifetime, which the caller vouches for.
    unsafe { std::mem::transmute(kernel) }
}

/// The ports of a [`Firing`], which may move between threads.
#[repr(transparent)]
pub struct SharedPorts([*mut u8]);

// SAFETY: a pointer does nothing by itself. The values behind ports are `Send`, and `Sync` if they are borrowed.
unsafe impl Sync for SharedPorts {}

impl SharedPorts {
    pub(crate) fn new(ports: &[*mut u8]) -> &Self {
        // SAFETY: the two types have one layout.
        unsafe { &*(std::ptr::from_ref(ports) as *const Self) }
    }
}

impl std::ops::Deref for SharedPorts {
    type Target = [*mut u8];

    #[inline]
    fn deref(&self) -> &[*mut u8] {
        &self.0
    }
}

/// Fires an async kernel to the end on this thread, or until the run ends.
///
/// # Safety
/// As for [`Kernel::fire`].
pub(crate) unsafe fn fire_by_blocking(
    kernel: &impl Kernel,
    state: *mut u8,
    ports: &[*mut u8],
    context: &mut Context,
) -> Outcome {
    use std::task::Poll;
    let (signal, mut link) = (context.signal.clone(), None);
    // SAFETY: the future is dropped before this returns.
    let mut firing = unsafe { kernel.start(state, ports, context) };
    let outcome = crate::base::task::block_on(std::future::poll_fn(move |task| {
        let waker = task.waker().clone();
        link.get_or_insert_with(|| signal.on_end(move |_| waker.wake()));
        match signal.is_ending() {
            true => Poll::Ready(None),
            false => firing.as_mut().poll(task).map(Some),
        }
    }));
    outcome.unwrap_or_else(|| context.fail("the run has ended"))
}

/// What a firing did. Combine with `|`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Outcome(u64);

impl Outcome {
    /// It consumed its inputs and wrote every output.
    pub const OK: Self = Self(0);
    /// It did not consume its inputs.
    pub const KEEP: Self = Self(1);
    /// It retires.
    pub const DONE: Self = Self(2);
    /// It wrote no output.
    pub const SKIP_ALL: Self = Self(!0 << Self::FLAGS);
    /// Outputs from this index on can only be skipped together.
    pub const LAST_SEPARATE_OUTPUT: usize = 63 - Self::FLAGS;

    const FLAGS: usize = 3;
    /// It ends the run. [`Context::fail`] says why.
    pub const FAILED: Self = Self(4);
    /// It has changed nothing, since it would have had to wait. Only an operator that [is polled](Remote::is_polled)
    /// may say so. It has the bits of a failure, so that a batch stops there and does not count it.
    pub const WOULD_WAIT: Self = Self(Self::FAILED.0 | Self::KEEP.0 | Self::SKIP_ALL.0);

    /// It did not write the output of this index.
    #[inline]
    pub const fn skip(output: usize) -> Self {
        let last = Self::LAST_SEPARATE_OUTPUT;
        Self(1 << (Self::FLAGS + if output < last { output } else { last }))
    }

    /// It wrote just these outputs, which can be skipped separately.
    pub(crate) fn only(written: impl IntoIterator<Item = usize>) -> Self {
        let bits = written.into_iter().map(|output| Self::skip(output).0);
        Self(bits.fold(Self::SKIP_ALL.0, |all, bit| all & !bit))
    }

    #[inline]
    pub(crate) const fn has(self, flags: Self) -> bool {
        self.0 & flags.0 != 0
    }

    /// Its form in a message between processes.
    pub const fn to_bits(self) -> u64 {
        self.0
    }

    /// The reverse of [`to_bits`](Self::to_bits).
    pub const fn from_bits(bits: u64) -> Self {
        Self(bits)
    }

    /// Whether it wrote the output of this index.
    #[inline]
    pub const fn wrote(self, output: usize) -> bool {
        !self.has(Self::skip(output))
    }

    /// A bit for each output that it wrote, up to [`LAST_SEPARATE_OUTPUT`](Self::LAST_SEPARATE_OUTPUT).
    #[inline]
    pub(crate) const fn written(self) -> u64 {
        !self.0 >> Self::FLAGS
    }

    /// Whether it left its inputs unconsumed.
    #[inline]
    pub const fn kept(self) -> bool {
        self.has(Self::KEEP)
    }

    /// Whether it reported done.
    #[inline]
    pub const fn done(self) -> bool {
        self.has(Self::DONE)
    }

    /// Whether it ends the run.
    #[inline]
    pub const fn failed(self) -> bool {
        self.has(Self::FAILED)
    }
}

impl std::ops::BitOr for Outcome {
    type Output = Self;

    #[inline]
    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

/// An operator's view of the run that fires it.
///
/// ```
/// use std::path::Path;
/// use std::time::Duration;
///
/// use ddq_core::{Context, ddq_op};
///
/// #[ddq_op(blocking)]
/// fn wait_for(path: &Path, context: &Context) {
///     while !path.exists() && context.sleep(Duration::from_millis(100)) {}
/// }
///
/// wait_for(&std::env::temp_dir(), &Context::default());
/// ```
#[derive(Debug)]
pub struct Context {
    signal: Arc<Signal>,
    cause: Option<Cause>,
    pub(crate) part: Option<Part>,
    pub(crate) offset: usize,
    pub(crate) wants_blocks: bool,
}

impl Context {
    pub(crate) fn new(signal: Arc<Signal>) -> Self {
        Self {
            signal,
            cause: None,
            part: None,
            offset: 0,
            wants_blocks: false,
        }
    }

    pub(crate) fn signal(&self) -> &Arc<Signal> {
        &self.signal
    }

    /// A context for one firing, which can end without the run.
    pub(crate) fn child(&self) -> (Self, Listening) {
        let (signal, link) = self.signal.child();
        (Self::new(signal), link)
    }

    /// Whether the run has failed or was cancelled, or the firing is past its `timeout`. An operator that blocks should then return.
    pub fn is_ending(&self) -> bool {
        self.signal.is_ending()
    }

    /// What a generator's iterator keeps, to ask [`is_ending`](Self::is_ending) in later firings.
    pub fn ending(&self) -> Ending {
        Ending(self.signal.clone())
    }

    /// How many threads the run fires on. An operator that splits its work should use no more.
    pub fn threads(&self) -> usize {
        self.signal.threads.max(1)
    }

    /// Sleeps, but no longer than the run lasts. Returns whether the whole time passed.
    pub fn sleep(&self, time: Duration) -> bool {
        self.signal.sleep(time)
    }

    /// Where the operator's `&mut [T]` starts in the whole vector. It is 0 unless the operator has a `part`.
    pub fn offset(&self) -> usize {
        self.offset
    }

    /// Whether a generator that has `split = f` is to give blocks, which `f` then takes apart.
    pub fn wants_blocks(&self) -> bool {
        self.wants_blocks
    }

    /// Whether the operator was given a `part`.
    #[doc(hidden)]
    #[inline]
    pub fn has_part(&self) -> bool {
        self.part.is_some()
    }

    /// Records why a firing failed, and gives the outcome to return.
    #[doc(hidden)]
    #[inline]
    pub fn fail(&mut self, cause: impl Into<Cause>) -> Outcome {
        self.record(cause.into());
        Outcome::FAILED | Outcome::SKIP_ALL
    }

    #[cold]
    fn record(&mut self, cause: Cause) {
        self.cause = Some(cause);
    }

    /// Has the run wait for `backlog` before it returns. If it will not, the firing must wait itself.
    #[doc(hidden)]
    #[must_use]
    pub fn leave_to_finish(&self, backlog: &'static dyn crate::operator::backlog::Backlog) -> bool {
        (self.signal.backlogs.get())
            .inspect(|all| all.add(backlog))
            .is_some()
    }

    /// Ends the run with an error that is worded already.
    #[doc(hidden)]
    pub fn end_run(&self, error: crate::operator::error::Error) {
        self.signal.end(error);
    }

    /// Why the latest firing failed.
    #[doc(hidden)]
    pub fn take_cause(&mut self) -> Cause {
        self.cause.take().unwrap_or_else(|| "it failed".into())
    }

    /// Runs an operator's code, and turns a panic into a failure.
    #[doc(hidden)]
    #[inline]
    pub fn guard(&mut self, code: impl FnOnce(&mut Self) -> Outcome) -> Outcome {
        match crate::operator::error::catch(|| code(self)) {
            Ok(outcome) => outcome,
            Err(cause) => self.fail(cause),
        }
    }
}

/// Tells whether an operator should stop waiting. [`Context::ending`] gives it.
#[derive(Clone, Debug)]
pub struct Ending(Arc<Signal>);

impl Ending {
    /// As [`Context::is_ending`].
    pub fn is_ending(&self) -> bool {
        self.0.is_ending()
    }
}

/// A context of no run, which never ends: for calling an operator in a unit test.
impl Default for Context {
    fn default() -> Self {
        Self::new(Arc::default())
    }
}
