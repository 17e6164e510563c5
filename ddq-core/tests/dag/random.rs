//! Seeded random graphs, with skips, takers, in-place ports, calls and faults.

use std::collections::HashSet;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use ddq_core::raw::Shake;
use ddq_core::{Builder, Cancel, ErrorKind, Graph, Many, Object, Options, Ref, called, ddq_op};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
enum Fault {
    #[default]
    None,
    Error,
    Panic,
    Cancel,
    /// The token that the operator makes panics when it is dropped.
    Drop,
}

/// Keeps the tokens that are alive, and counts those that were dropped a second time.
#[derive(Default)]
struct Census {
    alive: Mutex<HashSet<u64>>,
    made: AtomicU64,
    dropped_twice: AtomicU64,
}

struct Token {
    value: u64,
    serial: u64,
    explodes: bool,
    census: &'static Census,
}

impl Census {
    fn token(&'static self, value: u64) -> Token {
        let serial = self.made.fetch_add(1, Relaxed);
        self.alive.lock().unwrap().insert(serial);
        Token {
            value,
            serial,
            explodes: false,
            census: self,
        }
    }

    fn count(&self) -> usize {
        assert_eq!(self.dropped_twice.load(Relaxed), 0);
        self.alive.lock().unwrap().len()
    }
}

impl Token {
    fn read(&self) -> u64 {
        assert!(self.census.alive.lock().unwrap().contains(&self.serial));
        self.value
    }
}

impl Clone for Token {
    fn clone(&self) -> Self {
        self.census.token(self.value)
    }
}

impl Drop for Token {
    fn drop(&mut self) {
        let was_alive = self.census.alive.lock().unwrap().remove(&self.serial);
        (self.census.dropped_twice).fetch_add((!was_alive).into(), Relaxed);
        if self.explodes && !std::thread::panicking() {
            std::panic::resume_unwind(Box::new("in drop"));
        }
    }
}

/// What one run's operators report to.
struct Probe {
    census: &'static Census,
    /// The sum of what every firing saw.
    firings: AtomicU64,
    fault: Fault,
    faulty: u64,
    cancel: Cancel,
}

fn mix(x: u64) -> u64 {
    (x ^ (x >> 29))
        .wrapping_mul(0xBF58_476D_1CE4_E5B9)
        .wrapping_add(0x9E37_79B9)
        >> 1
}

impl Probe {
    fn fire(&self, id: u64, inputs: u64) -> Result<u64, &'static str> {
        let seen = mix(mix(id) ^ inputs);
        self.firings.fetch_add(seen, Relaxed);
        // Now and then helpers get the time to arrive.
        if seen.is_multiple_of(16) {
            std::thread::sleep(std::time::Duration::from_micros(20));
        }
        match self.fault {
            _ if id != self.faulty => {}
            Fault::Error => return Err("as planned"),
            Fault::Panic => std::panic::resume_unwind(Box::new("as planned")),
            Fault::Cancel => self.cancel.cancel(),
            Fault::None | Fault::Drop => {}
        }
        Ok(seen)
    }
}

#[ddq_op]
fn make(probe: &Probe, id: u64, x: u64) -> Result<Token, &'static str> {
    let mut token = probe.census.token(probe.fire(id, x)?);
    token.explodes = probe.fault == Fault::Drop && id == probe.faulty;
    Ok(token)
}

#[ddq_op]
fn look(probe: &Probe, id: u64, tokens: Many<Token>) -> Result<u64, &'static str> {
    probe.fire(
        id,
        tokens.iter().fold(0, |all, token| mix(all ^ token.read())),
    )
}

#[ddq_op]
fn take(probe: &Probe, id: u64, token: Token, x: u64) -> Result<(u64, Token), &'static str> {
    Ok((probe.fire(id, token.read() ^ x)?, token))
}

#[ddq_op]
fn update(probe: &Probe, id: u64, token: &mut Token, x: u64) -> Result<(), &'static str> {
    token.value = probe.fire(id, token.read() ^ x)?;
    Ok(())
}

#[ddq_op]
fn bump(x: &mut u64) {
    *x = mix(*x);
}

#[ddq_op]
fn add(a: u64, b: u64) -> u64 {
    mix(a ^ mix(b))
}

#[ddq_op]
fn sift(x: u64) -> Option<u64> {
    (!x.is_multiple_of(4)).then_some(mix(x))
}

#[ddq_op]
fn route(x: u64, token: Token) -> (Option<Token>, Option<Token>) {
    match x.is_multiple_of(4) {
        true => (Some(token), None),
        false => (None, Some(token)),
    }
}

type Sample = Graph<(Ref<Probe>, u64, Token), (u64, Token)>;

/// Operators are added in another order than that in which values flow.
type Addition = Box<dyn FnOnce(&mut Builder)>;

struct Dice {
    state: u64,
    ids: u64,
    census: &'static Census,
}

impl Dice {
    fn below(&mut self, limit: usize) -> usize {
        self.state = mix(self.state.wrapping_add(1));
        (self.state >> 20) as usize % limit
    }

    fn pick<T: Copy>(&mut self, list: &[T]) -> T {
        list[self.below(list.len())]
    }

    fn graph(&mut self, size: usize, depth: u32) -> Sample {
        let mut graph = Builder::new();
        let (probe, number, token) = (graph.object(), graph.object(), graph.object());
        let (mut numbers, mut tokens) = (vec![number], vec![token]);
        let mut additions: Vec<Addition> = Vec::new();
        macro_rules! later {
            ($op:expr, $inputs:expr, $outputs:expr) => {{
                let (op, inputs, outputs) = ($op, $inputs, $outputs);
                additions.push(Box::new(move |graph| {
                    _ = graph.connect(op, inputs, outputs)
                }));
            }};
        }
        for _ in 0..size {
            self.ids += 1;
            let (id, x) = (graph.constant(self.ids), self.pick(&numbers));
            let (y, made): (Object<u64>, Object<Token>) = (graph.object(), graph.object());
            if tokens.is_empty() {
                tokens.push(graph.constant(self.census.token(self.ids)));
            }
            let borrowed = [self.pick(&tokens), self.pick(&tokens)];
            let mut taken = |dice: &mut Self| tokens.swap_remove(dice.below(tokens.len()));
            let (new_number, new_token) = match self.below(16) {
                0..3 => (later!(make::op(), (probe, id, x), made), (false, true)).1,
                3..6 => (later!(look::op(), (probe, id, borrowed), y), (true, false)).1,
                6 | 7 => {
                    (
                        later!(take::op(), (probe, id, taken(self), x), (y, made)),
                        (true, true),
                    )
                        .1
                }
                8 | 9 => {
                    (
                        later!(update::op(), (probe, id, taken(self), x), made),
                        (false, true),
                    )
                        .1
                }
                10 if self.below(2) == 0 => {
                    let own = graph.object();
                    later!(add::op(), (x, id), own);
                    (later!(bump::op(), own, y), (true, false)).1
                }
                // What follows a consumable object could repeat, so it may take no constant.
                10 => {
                    later!(add::op(), (x, id), y);
                    graph.consumable(y, true);
                    (later!(make::op(), (probe, id, y), made), (false, false)).1
                }
                11 => (later!(sift::op(), x, y), (true, false)).1,
                12 => {
                    (
                        later!(route::op(), (x, taken(self)), (graph.object(), made)),
                        (false, true),
                    )
                        .1
                }
                13 | 14 if depth > 0 => {
                    let size = 1 + self.below(8);
                    let callee = called(self.graph(size, depth - 1));
                    (
                        later!(callee, (probe, x, taken(self)), (y, made)),
                        (true, true),
                    )
                        .1
                }
                _ => {
                    let (other, wait) = (self.pick(&numbers), borrowed[0]);
                    additions.push(Box::new(move |graph| {
                        graph.connect(add::op(), (x, other), y).after(wait);
                    }));
                    (true, false)
                }
            };
            numbers.extend(new_number.then_some(y));
            tokens.extend(new_token.then_some(made));
        }

        // The result has two writers, and both may write. Then the second comes after the first.
        let (result, between) = (graph.object(), graph.object());
        let ids = [1, 2].map(|nth| graph.constant(self.ids + nth));
        self.ids += 2;
        let (first, x) = (tokens.pop(), self.pick(&numbers));
        let first = first.unwrap_or_else(|| graph.constant(self.census.token(0)));
        later!(
            take::op(),
            (probe, ids[0], first, number),
            (between, result)
        );
        let (joined, sifted) = (graph.object(), graph.object());
        later!(add::op(), (between, x), joined);
        later!(sift::op(), joined, sifted);
        later!(make::op(), (probe, ids[1], sifted), result);

        while !additions.is_empty() {
            let next = self.below(additions.len().min(1 + size / 3));
            additions.remove(next)(&mut graph);
        }
        graph.finish(
            (probe.borrowed(), number, token),
            (self.pick(&numbers), result),
        )
    }
}

/// The results and the sum of the firings, or the kind and text of the error.
type Ending = Result<(u64, u64, u64), (ErrorKind, String)>;

fn run(
    graph: &Sample,
    census: &'static Census,
    (fault, faulty): (Fault, u64),
    options: Options,
) -> Ending {
    let probe = Probe {
        census,
        firings: AtomicU64::new(0),
        fault,
        faulty,
        cancel: Cancel::new(),
    };
    let before = census.count();
    let options = options.cancel_with(&probe.cancel);
    let ending = match graph.run_with((&probe, faulty, census.token(7)), &options) {
        Ok((number, mut token)) => {
            token.explodes = false;
            Ok((number, token.read(), probe.firings.load(Relaxed)))
        }
        // Of two missing inputs, either may be the one that is blamed.
        Err(error) if error.kind() == ErrorKind::MissingResult => {
            let missing = error.problems().iter().map(|problem| &problem.message);
            Err((
                error.kind(),
                format!("{:?} {:?}", missing.collect::<Vec<_>>(), probe.firings),
            ))
        }
        // A value can be dropped by its object or by the operator that took it, before or after a call ends.
        Err(error) if fault == Fault::Drop => Err((error.kind(), String::new())),
        Err(error) => Err((error.kind(), error.to_string())),
    };
    assert_eq!(census.count(), before, "a value was not dropped");
    ending
}

#[test]
fn random_graphs_end_as_on_the_general_scheduler() {
    let shake = Arc::new(Shake::default());
    let (mut kinds, mut shaken_runs) = (Vec::new(), 0);
    let seeds = std::env::var("DDQ_SEEDS").map_or(300, |seeds| seeds.parse().unwrap());
    for seed in 0..seeds {
        let census = &*Box::leak(Box::default());
        let mut dice = Dice {
            state: mix(seed),
            ids: 0,
            census,
        };
        let size = 1 + dice.below(60);
        let graph = dice.graph(size, 2);
        let fault = dice.pick(&[Fault::Error, Fault::Panic, Fault::Cancel, Fault::Drop]);
        for fault in [Fault::None, fault] {
            let fault = (fault, 1 + dice.below(dice.ids as usize) as u64);
            let expected = run(&graph, census, fault, crate::general());
            for options in crate::fast() {
                for options in [options.clone(), options.shake(shake.clone())] {
                    let ending = run(&graph, census, fault, options);
                    assert_eq!(ending, expected, "seed {seed}, {fault:?}");
                }
                shaken_runs += 1;
            }
            kinds.push(expected.err().map(|(kind, _)| kind));
        }
    }
    assert_eq!(shake.lists.load(Relaxed), shaken_runs);
    assert!(shake.helped.load(Relaxed) > 0);
    let errors = [
        ErrorKind::Operator,
        ErrorKind::Cancelled,
        ErrorKind::MissingResult,
    ];
    assert!(kinds.contains(&None) && errors.iter().all(|&kind| kinds.contains(&Some(kind))));
}

#[test]
fn a_value_is_dropped_as_soon_as_it_has_been_read() {
    static MOST: AtomicU64 = AtomicU64::new(0);
    let census: &Census = Box::leak(Box::default());
    let mut graph = Builder::new();
    for i in 0..200 {
        let i = graph.constant(i);
        let token = graph.map(move |i: u64| census.token(i), i);
        let count = |token: &Token| MOST.fetch_max(token.census.count() as u64, Relaxed);
        graph.map(count, token);
    }
    let graph: Graph<(), ()> = graph.finish((), ());
    graph.run_with((), &Options::new().threads(1)).unwrap();
    assert_eq!(MOST.load(Relaxed), 1);
    let shaken = Options::new().threads(2).shake(Arc::default());
    graph.run_with((), &shaken).unwrap();
    assert!(MOST.load(Relaxed) <= 8, "{MOST:?} were alive at once");
}
