//! The table in which a run remembers its `memo` calls, and the kernels that use it.
//!
//! The first call with some inputs owns their entry until it ends. Later ones wait for that and
//! clone its results. If the owner fails and the run goes on, one of those takes its place.

use std::collections::{HashMap, HashSet};
use std::future::poll_fn;
use std::hash::{BuildHasher, Hash, Hasher, RandomState};
use std::sync::{Arc, Mutex, Weak};
use std::task::{Poll, Waker};

use super::kernel::{Context, Firing, Kernel, Outcome, SharedPorts};
use super::room::Kept;
use super::signal::Signal;
use super::value::ValueType;
use crate::base::sync::lock;

/// What `memo` can do with values of one type, which is `Sync`.
#[derive(Clone, Copy)]
pub struct Memoable {
    pub(crate) ty: ValueType,
    clone: unsafe fn(*const u8, *mut u8),
    compare: Option<Compare>,
}

#[derive(Clone, Copy)]
struct Compare {
    hash: unsafe fn(*const u8, &mut dyn Hasher),
    equal: unsafe fn(*const u8, *const u8) -> bool,
}

impl Memoable {
    /// A type for a result.
    pub fn result<T: Clone + Send + Sync>() -> Self {
        Self {
            ty: ValueType::of::<T>(),
            // SAFETY: the caller passes a `T`, and empty room for one.
            clone: |from, to| unsafe { to.cast::<T>().write((*from.cast::<T>()).clone()) },
            compare: None,
        }
    }

    /// A type for an input or a result.
    pub fn input<T: Clone + Eq + Hash + Send + Sync>() -> Self {
        let compare = Some(Compare {
            // SAFETY: the caller passes a `T`.
            hash: |value, mut hasher| unsafe { (*value.cast::<T>()).hash(&mut hasher) },
            // SAFETY: the caller passes two.
            equal: |a, b| unsafe { *a.cast::<T>() == *b.cast::<T>() },
        });
        Self {
            compare,
            ..Self::result::<T>()
        }
    }

    /// The types of scripts' literals. Reals are equal if their bits are.
    pub(crate) fn standard() -> [Self; 5] {
        let real = Self {
            ty: ValueType::of::<f64>(),
            ..Self::input::<u64>()
        };
        let (text, truth) = (Self::input::<String>(), Self::input::<bool>());
        [
            Self::input::<i32>(),
            Self::input::<i64>(),
            real,
            text,
            truth,
        ]
    }

    pub(crate) fn is_input(&self) -> bool {
        self.compare.is_some()
    }

    /// # Safety
    /// `value` has this type.
    unsafe fn keep(&self, value: *const u8) -> Kept {
        // SAFETY: the room is empty, and has the type of the value.
        unsafe { Kept::new(self.ty, |room| (self.clone)(value, room)) }
    }
}

/// The entries of one run, by the hash of callee and inputs. Its lock also orders changes to `needs`.
#[derive(Default)]
struct Table {
    hasher: RandomState,
    entries: Mutex<HashMap<u64, Vec<Arc<Entry>>>>,
}

struct Entry {
    callee: usize,
    inputs: Vec<Kept>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    status: Status,
    results: Vec<(usize, Kept)>,
    waiters: Vec<Waker>,
    /// The entries that its call has asked for, while it runs.
    needs: Vec<Weak<Entry>>,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Status {
    #[default]
    Vacant,
    Running,
    Done,
}

/// The hidden parameter of a graph that makes `memo` calls: the table, and the innermost such call around it.
pub(crate) struct Scope {
    table: Arc<Table>,
    entry: Option<Arc<Entry>>,
    /// If this owns the entry, the run that its call is part of.
    owner: Option<Arc<Signal>>,
}

/// Whether values of this type stand for a run's table of `memo` calls, and so stay in their process.
pub fn is_memo_scope(ty: &ValueType) -> bool {
    ty.id() == ValueType::of::<Scope>().id()
}

/// The call and those that keep its results all borrow the scope, so this comes after them.
impl Drop for Scope {
    fn drop(&mut self) {
        let (Some(entry), Some(run)) = (&self.entry, &self.owner) else {
            return;
        };
        let mut state = lock(&entry.state);
        let before = std::mem::take(&mut *state);
        if !run.is_ending() {
            (state.status, state.results) = (Status::Done, before.results);
        }
        drop(state);
        before.waiters.into_iter().for_each(Waker::wake);
    }
}

/// Whether the call of `from` waits for that of `to`, or is it.
fn leads_to(from: &Arc<Entry>, to: &Arc<Entry>) -> bool {
    let (mut pending, mut seen) = (vec![from.clone()], HashSet::new());
    while let Some(entry) = pending.pop() {
        if Arc::ptr_eq(&entry, to) {
            return true;
        }
        if seen.insert(Arc::as_ptr(&entry)) {
            pending.extend(lock(&entry.state).needs.iter().filter_map(Weak::upgrade));
        }
    }
    false
}

/// The types of one callee.
pub(crate) struct Memo {
    pub(crate) callee: usize,
    /// Each can be compared.
    pub(crate) inputs: Vec<Memoable>,
    pub(crate) results: Vec<Memoable>,
}

impl Memo {
    /// The entry for `inputs`, unless `scope` would then wait for itself.
    ///
    /// # Safety
    /// `inputs` have this callee's types.
    unsafe fn find(&self, scope: &Scope, inputs: &[*mut u8]) -> Option<Arc<Entry>> {
        let typed = || (self.inputs.iter().filter_map(|ty| ty.compare)).zip(inputs);
        let mut hasher = scope.table.hasher.build_hasher();
        self.callee.hash(&mut hasher);
        // SAFETY: each function gets values of its own type, and entries of one callee have the same types.
        unsafe {
            typed().for_each(|(compare, &input)| (compare.hash)(input, &mut hasher));
            let is_it = |entry: &&Arc<Entry>| {
                let mut pairs = typed().zip(&entry.inputs);
                entry.callee == self.callee
                    && pairs.all(|((compare, &input), kept)| (compare.equal)(input, kept.place()))
            };
            let mut entries = lock(&scope.table.entries);
            let bucket = entries.entry(hasher.finish()).or_default();
            let entry = bucket.iter().find(is_it).cloned().unwrap_or_else(|| {
                let kept = self.inputs.iter().zip(inputs);
                let entry = Arc::new(Entry {
                    callee: self.callee,
                    inputs: kept.map(|(ty, &input)| ty.keep(input)).collect(),
                    state: Mutex::default(),
                });
                bucket.push(entry.clone());
                entry
            });
            if let Some(caller) = &scope.entry {
                if leads_to(&entry, caller) {
                    return None;
                }
                lock(&caller.state).needs.push(Arc::downgrade(&entry));
            }
            Some(entry)
        }
    }

    /// Writes the results of the entry of `asker`, or else a scope that owns it, unless another owns it now.
    ///
    /// # Safety
    /// The entry is one of this callee. `outputs` starts with empty room for each result and for a scope.
    unsafe fn settle(
        &self,
        asker: &Scope,
        outputs: &[*mut u8],
        context: &Context,
        waker: Option<&Waker>,
    ) -> Poll<Outcome> {
        let entry = asker.entry.as_ref().expect("it has asked for an entry");
        let mut state = lock(&entry.state);
        let written = match state.status {
            Status::Running => {
                state.waiters.extend(waker.cloned());
                return Poll::Pending;
            }
            Status::Vacant => {
                state.status = Status::Running;
                let scope = Scope {
                    table: asker.table.clone(),
                    entry: Some(entry.clone()),
                    owner: Some(context.signal().clone()),
                };
                // SAFETY: it is empty room for a scope.
                unsafe { outputs[self.results.len()].cast::<Scope>().write(scope) };
                vec![self.results.len()]
            }
            // SAFETY: each result has its own type. All are cloned before any is written, in case one panics.
            Status::Done => unsafe {
                let clone = |(index, kept): &(usize, Kept)| {
                    (*index, self.results[*index].keep(kept.place()))
                };
                let clones: Vec<_> = state.results.iter().map(clone).collect();
                let write = |(index, kept): (usize, Kept)| {
                    kept.move_to(outputs[index]);
                    index
                };
                clones.into_iter().map(write).collect()
            },
        };
        Poll::Ready(Outcome::only(written))
    }
}

/// `[scope] < NewTable`
pub(crate) struct NewTable;

// SAFETY: it writes its one output.
unsafe impl Kernel for NewTable {
    unsafe fn fire(&self, _: *mut u8, ports: &[*mut u8], _: &mut Context) -> Outcome {
        let scope = Scope {
            table: Arc::default(),
            entry: None,
            owner: None,
        };
        // SAFETY: it is empty room for a scope.
        unsafe { ports[0].cast::<Scope>().write(scope) };
        Outcome::OK
    }
}

/// `[result… owner asker] < LookUp < [input… scope]` writes the results, the owner or the asker.
pub(crate) struct LookUp(pub(crate) Arc<Memo>);

// SAFETY: it borrows its inputs, and its outcome says what it wrote.
unsafe impl Kernel for LookUp {
    unsafe fn fire(&self, _: *mut u8, ports: &[*mut u8], context: &mut Context) -> Outcome {
        let (inputs, outputs) = ports.split_at(self.0.inputs.len() + 1);
        // SAFETY: the ports are as the type says.
        unsafe {
            let scope = &*inputs[inputs.len() - 1].cast::<Scope>();
            let Some(entry) = self.0.find(scope, inputs) else {
                return context
                    .fail("it needs its own result: calls with these inputs form a cycle");
            };
            let asker = Scope {
                table: scope.table.clone(),
                entry: Some(entry),
                owner: None,
            };
            if let Poll::Ready(outcome) = self.0.settle(&asker, outputs, context, None) {
                return outcome;
            }
            let last = outputs.len() - 1;
            outputs[last].cast::<Scope>().write(asker);
            Outcome::only([last])
        }
    }
}

/// `[result… owner] < Await < [asker]` writes the results or the owner, once the entry has no owner.
pub(crate) struct Await(pub(crate) Arc<Memo>);

// SAFETY: it borrows its input, and its outcome says what it wrote.
unsafe impl Kernel for Await {
    unsafe fn fire(&self, state: *mut u8, ports: &[*mut u8], context: &mut Context) -> Outcome {
        // SAFETY: the contract is the same.
        unsafe { super::kernel::fire_by_blocking(self, state, ports, context) }
    }

    unsafe fn start<'a>(
        &'a self,
        _: *mut u8,
        ports: &'a [*mut u8],
        context: &'a mut Context,
    ) -> Firing<'a> {
        let ports = SharedPorts::new(ports);
        // SAFETY: the ports are as the type says.
        Box::pin(poll_fn(move |task| unsafe {
            let asker = &*ports[0].cast::<Scope>();
            (self.0).settle(asker, &ports[1..], context, Some(task.waker()))
        }))
    }
}

/// `[result] < Keep < [result owner]` passes on the result of this index, and keeps a clone.
pub(crate) struct Keep(pub(crate) usize, pub(crate) Memoable);

// SAFETY: it moves its first input to its output.
unsafe impl Kernel for Keep {
    unsafe fn fire(&self, _: *mut u8, ports: &[*mut u8], _: &mut Context) -> Outcome {
        let Self(index, ty) = self;
        // SAFETY: the ports are as the type says. The table gets the value itself, so that it has
        // an owner even if cloning panics.
        unsafe {
            let kept = Kept::take(ty.ty, ports[0]);
            (ty.clone)(kept.place(), ports[2]);
            let entry = (*ports[1].cast::<Scope>()).entry.as_ref();
            let entry = entry.expect("an owner has an entry");
            lock(&entry.state).results.push((*index, kept));
        }
        Outcome::OK
    }
}
