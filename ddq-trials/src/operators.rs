//! The operators of random graphs, and the record of one run.

use std::sync::atomic::{AtomicI64, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use ddq_core::{Builder, Cancel, Flow, Graph, Ref, ddq_op};

use crate::arithmetic::{self, mix};

/// What goes wrong at one event of a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// At a firing, by an error if the operator can return one.
    Fail,
    Panic,
    Cancel,
    /// At the drop of a value or state.
    PanicInDrop,
}

/// The record of one run. Its clones are the same record.
#[derive(Clone, Default)]
pub struct Trial {
    logs: Arc<[Mutex<Vec<u64>>]>,
    ledger: Arc<Ledger>,
    pub cancel: Cancel,
    /// Firings so far, if some are to sleep.
    dawdles: Option<Arc<AtomicU64>>,
}

#[derive(Default)]
struct Ledger {
    /// Values made less values dropped.
    alive: AtomicI64,
    events: AtomicU64,
    fault: Option<(Fault, u64)>,
}

impl Ledger {
    /// Counts an event, and returns the fault if this is the one.
    fn strikes(&self, is_drop: bool) -> Option<Fault> {
        let (fault, at) = self
            .fault
            .filter(|&(fault, _)| (fault == Fault::PanicInDrop) == is_drop)?;
        (self.events.fetch_add(1, Relaxed) == at).then_some(fault)
    }
}

/// Panics without the hook, which would print.
fn unwind() -> ! {
    std::panic::resume_unwind(Box::new("injected"))
}

impl Trial {
    pub fn new(nodes: usize, fault: Option<(Fault, u64)>) -> Self {
        Self {
            logs: (0..nodes).map(|_| Mutex::default()).collect(),
            ledger: Arc::new(Ledger {
                fault,
                ..Ledger::default()
            }),
            cancel: Cancel::new(),
            dawdles: None,
        }
    }

    /// Makes every fourth firing sleep, or a short run would be over before a helper arrived.
    pub(crate) fn dawdle(&mut self) {
        self.dawdles = Some(Arc::default());
    }

    pub fn logs(&self) -> Vec<Vec<u64>> {
        self.logs
            .iter()
            .map(|log| log.lock().unwrap().clone())
            .collect()
    }

    /// Values made less values dropped.
    pub fn alive(&self) -> i64 {
        self.ledger.alive.load(Relaxed)
    }

    /// Whether the run got as far as its fault.
    pub fn was_struck(&self) -> bool {
        self.ledger
            .fault
            .is_some_and(|(_, at)| self.ledger.events.load(Relaxed) > at)
    }

    fn try_fire(&self) -> Result<(), String> {
        if (self.dawdles.iter()).any(|firings| firings.fetch_add(1, Relaxed) % 4 == 1) {
            std::thread::sleep(std::time::Duration::from_micros(1));
        }
        match self.ledger.strikes(false) {
            Some(Fault::Fail) => return Err("injected".into()),
            Some(Fault::Cancel) => self.cancel.cancel(),
            Some(_) => unwind(),
            None => {}
        }
        Ok(())
    }

    fn fire(&self) {
        self.try_fire().unwrap_or_else(|_| unwind());
    }

    fn log(&self, id: u64, x: u64) -> Result<(), String> {
        self.logs[id as usize].lock().unwrap().push(x);
        self.try_fire()
    }

    pub(crate) fn own(&self, value: u64) -> Owned {
        self.ledger.alive.fetch_add(1, Relaxed);
        Owned(Some((Box::new(value), self.ledger.clone())))
    }
}

/// A value on the heap that is counted when it is made and dropped. The default one is nothing.
#[derive(Default)]
pub struct Owned(Option<(Box<u64>, Arc<Ledger>)>);

impl Owned {
    /// Its number, unless it is nothing.
    #[cfg(feature = "mpi")]
    pub(crate) fn number(&self) -> Option<u64> {
        self.0.is_some().then(|| self.get())
    }

    fn get(&self) -> u64 {
        self.0.as_ref().map_or(0, |(value, _)| **value)
    }

    fn set(&mut self, trial: &Trial, value: u64) {
        match &mut self.0 {
            Some((old, _)) => **old = value,
            None => *self = trial.own(value),
        }
    }
}

impl Drop for Owned {
    fn drop(&mut self) {
        if let Some((_, ledger)) = &self.0 {
            ledger.alive.fetch_sub(1, Relaxed);
            if !std::thread::panicking() && ledger.strikes(true).is_some() {
                unwind();
            }
        }
    }
}

#[ddq_op]
pub fn count(t: &Trial, id: u64, n: u64) -> impl Iterator<Item = u64> + use<> {
    t.fire();
    let kept = t.own(id);
    (0..n).map(move |item| mix(kept.get(), item))
}

/// A few items for each input. It does not tell ahead when it will run out.
#[ddq_op]
pub fn burst(t: &Trial, id: u64, x: u64) -> impl Iterator<Item = u64> + use<> {
    t.fire();
    (0..).map_while(move |item| (item < x % 3).then(|| mix(id + item, x)))
}

#[ddq_op(pure)]
pub fn spread(t: &Trial, id: u64, x: u64) -> impl Iterator<Item = u64> + use<> {
    let t = t.clone();
    arithmetic::spread(id, x).inspect(move |_| t.fire())
}

#[ddq_op(pure)]
pub fn scatter(t: &Trial, id: u64, x: u64) -> impl Iterator<Item = Owned> + use<> {
    let (t, items) = (t.clone(), spread(t, id, x));
    items.map(move |item| t.own(item))
}

/// Its iterator keeps the value that it took.
#[ddq_op(pure)]
pub fn split(t: &Trial, id: u64, x: Owned) -> impl Iterator<Item = u64> + use<> {
    t.fire();
    spread(t, id, x.get()).inspect(move |_| _ = x.get())
}

#[ddq_op]
pub fn start(t: &Trial, _id: u64, x: u64) -> Flow<u64> {
    t.fire();
    Flow::Last(x)
}

/// Two of these on one object are equal, and on a literal one is constant.
#[ddq_op(pure, foldable)]
pub fn plain(x: u64) -> u64 {
    mix(0, x)
}

#[ddq_op(pure)]
pub fn scramble(t: &Trial, id: u64, x: u64) -> u64 {
    t.fire();
    mix(id, x)
}

#[ddq_op(pure)]
pub fn join(t: &Trial, id: u64, a: u64, b: u64) -> u64 {
    t.fire();
    mix(mix(id, a), b)
}

#[ddq_op(pure)]
pub fn risky(t: &Trial, id: u64, x: u64) -> Result<u64, String> {
    t.try_fire()?;
    arithmetic::risky(id, x).ok_or_else(|| "unlucky".into())
}

#[ddq_op]
pub fn noted(t: &Trial, id: u64, x: u64) -> Result<u64, String> {
    t.log(id, x).map(|()| mix(id, x))
}

#[ddq_op(blocking)]
pub fn slow(t: &Trial, id: u64, x: u64) -> Result<u64, String> {
    noted(t, id, x)
}

#[ddq_op]
pub fn sink(t: &Trial, id: u64, x: u64) -> Result<(), String> {
    t.log(id, x)
}

#[ddq_op(pure)]
pub fn total(t: &Trial, _id: u64, x: u64, #[state] sum: &mut Owned) -> u64 {
    t.fire();
    sum.set(t, mix(sum.get(), x));
    sum.get()
}

#[ddq_op(pure)]
pub fn test(t: &Trial, id: u64, x: u64) -> bool {
    t.fire();
    arithmetic::test(id, x)
}

#[ddq_op(pure)]
pub fn below(x: u64, limit: u64) -> bool {
    x < limit
}

#[ddq_op(pure)]
pub fn next(x: u64) -> u64 {
    x + 1
}

fn rest(items: &mut Vec<Owned>) -> Option<u64> {
    let items = std::mem::take(items);
    items.iter().map(Owned::get).reduce(mix)
}

/// One value for every three, and one for the rest.
#[ddq_op(at_end = rest, holds = |items: &Vec<Owned>| !items.is_empty())]
pub fn batch(t: &Trial, _id: u64, x: u64, #[state] items: &mut Vec<Owned>) -> Option<u64> {
    t.fire();
    items.push(t.own(x));
    if items.len() == 3 { rest(items) } else { None }
}

/// Its result depends on the order of the items, and not on where their runs end.
#[ddq_op(
    pure, fold, combine = Vec::extend,
    at_end = |items| -> u64 { items.iter().map(Owned::get).fold(0, mix) }
)]
pub fn gather(t: &Trial, _id: u64, x: u64, #[state] items: &mut Vec<Owned>) {
    t.fire();
    items.push(t.own(x));
}

#[ddq_op(pure)]
pub fn wrap(t: &Trial, id: u64, x: u64) -> Owned {
    t.fire();
    t.own(mix(id, x))
}

#[ddq_op(pure)]
pub fn peek(t: &Trial, id: u64, x: &Owned) -> u64 {
    t.fire();
    mix(id, x.get())
}

#[ddq_op(pure)]
pub fn unwrap(t: &Trial, id: u64, x: Owned) -> u64 {
    t.fire();
    mix(id, x.get())
}

#[ddq_op]
pub fn bump(t: &Trial, id: u64, x: &mut Owned) {
    t.fire();
    x.set(t, mix(id, x.get()));
}

#[ddq_op(pure)]
pub fn polish(t: &Trial, id: u64, x: &mut Owned) {
    bump(t, id, x);
}

#[ddq_op(pure)]
pub fn sieve(t: &Trial, id: u64, x: Owned) -> Option<Owned> {
    t.fire();
    arithmetic::test(id, x.get()).then_some(x)
}

#[ddq_op]
pub fn refill(t: &Trial, id: u64, x: u64, #[out] y: &mut Owned) {
    t.fire();
    y.set(t, mix(id, x));
}

#[ddq_op(pure)]
fn up_to(n: u64) -> impl Iterator<Item = u64> {
    0..n % 50
}

#[ddq_op(pure)]
fn is_even(x: u64) -> bool {
    x.is_multiple_of(2)
}

/// A callee with a loop: the sum of the numbers below `n % 50`.
#[ddq_op]
pub fn triangle() -> Graph<u64, u64> {
    let mut graph = Builder::new();
    let (n, sum) = (graph.object(), graph.initial(0u64));
    let item = graph.map(up_to::op(), n);
    graph.connect(|sum: u64, item: u64| sum + item, (sum, item), sum);
    graph.finish(n, sum)
}

/// A callee that fires once, and has no result for an odd number.
#[ddq_op]
pub fn halve() -> Graph<u64, u64> {
    let mut graph = Builder::new();
    let x = graph.object();
    let even = graph.map(is_even::op(), x);
    let kept = graph.map(ddq_ops::filter::op(), (even, x));
    let half = graph.map(|x: u64| x / 2, kept);
    graph.finish(x, half)
}

/// A callee with two branches that can fire side by side, and a value to drop.
#[ddq_op]
pub fn fork() -> Graph<(Ref<Trial>, u64, u64), u64> {
    let mut graph = Builder::new();
    let (t, id, x) = (graph.object(), graph.object(), graph.object());
    let wrapped = graph.map(wrap::op(), (t, id, x));
    let a = graph.map(peek::op(), (t, id, wrapped));
    let b = graph.map(scramble::op(), (t, id, x));
    let y = graph.map(join::op(), (t, id, a, b));
    graph.finish((t.borrowed(), id, x), y)
}

#[ddq_op(pure)]
pub fn typed(_t: &Trial, x: u64) -> u64 {
    x
}
