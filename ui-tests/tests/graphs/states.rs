//! States that are made by a constructor, and closed.

use std::sync::Mutex;

use ddq_core::{Flow, ddq, ddq_op};
use ddq_ops::{collect, each};

use crate::run;

/// Writes to `saved` only when it is closed.
struct Journal<'a> {
    lines: Vec<u8>,
    saved: &'a Mutex<Option<Vec<u8>>>,
}

impl<'a> Journal<'a> {
    fn open(saved: &'a Mutex<Option<Vec<u8>>>) -> Result<Self, &'static str> {
        let lines = Vec::new();
        let is_new = saved.lock().unwrap().is_none();
        is_new.then_some(Self { lines, saved }).ok_or("it exists")
    }

    fn close(self) -> Result<(), &'static str> {
        if self.lines.len() > 3 {
            return Err("it is full");
        }
        *self.saved.lock().unwrap() = Some(self.lines);
        Ok(())
    }
}

#[test]
fn a_constructor_captures_and_both_ends_can_fail() {
    let saved = &Mutex::new(None);
    let graph = ddq! {
        newop < [items]
        log = { |x: u8, #[state(new = Journal::open(saved)?, close = Journal::close)] journal: &mut Journal| {
            journal.lines.push(x);
        } }
        log < [x] < each < [items]
    };
    let outcome = |items| {
        (
            graph.run(items).map_err(|error| error.to_string()),
            saved.lock().unwrap().clone(),
        )
    };
    assert!(matches!(outcome(0..4), (Err(why), None) if why.contains("it is full")));
    assert_eq!(outcome(0..0), (Ok(()), Some(vec![])));
    assert!(matches!(outcome(0..2), (Err(why), _) if why.contains("it exists")));
    saved.lock().unwrap().take();
    assert_eq!(outcome(0..2), (Ok(()), Some(vec![0, 1])));
}

#[ddq_op]
fn log_below<'a>(
    x: u8,
    limit: u8,
    saved: &'a Mutex<Option<Vec<u8>>>,
    #[state(new = Journal::open(saved)?, close = Journal::close)] journal: &mut Journal<'a>,
) -> Flow<u8> {
    let _ = saved;
    if x >= limit {
        return Flow::Done;
    }
    journal.lines.push(x);
    Flow::Next(x)
}

#[test]
fn a_state_is_made_from_inputs_and_closed_however_the_operator_ends() {
    for (items, limit, wanted) in [(0..2, 9, 9), (0..200, 2, 9), (0..200, 2, 1), (0..2, 9, 0)] {
        let saved = Mutex::new(None);
        let graph = ddq! {
            [all] < newop < [items]
            [all] < collect < [z] < ddq_ops::take < [y { wanted }]
            [y] < log_below < [x { limit } { &saved }]
            [x] < each < [items]
        };
        assert_eq!(graph.run(items).unwrap(), [0, 1][..2.min(wanted as usize)]);
        assert_eq!(*saved.lock().unwrap(), Some(vec![0, 1]));
    }

    let saved = Mutex::new(None);
    let once = ddq! {
        [y] < newop
        f = load_op(log_below)  f.once = TRUE
        [y] < f < [1 9 { &saved }]
    };
    assert_eq!(once.run(()).unwrap(), 1);
    assert_eq!(*saved.lock().unwrap(), Some(vec![1]));
}

#[test]
fn a_fold_starts_from_its_constructor() {
    let bins = 3;
    let graph = ddq! {
        [counts] < newop < [items]
        histogram = {
            #[fold, combine = |all, more| all.iter_mut().zip(more).for_each(|(n, more)| *n += more)]
            |x: usize, #[state(new = vec![0; bins])] counts: &mut Vec<u32>| counts[x % bins] += 1
        }
        [counts] < histogram < [x] < each < [items]
    };
    assert_eq!(run(&graph, 0..0), [0, 0, 0]);
    assert_eq!(run(&graph, 0..30_001), [10_001, 10_000, 10_000]);
}
