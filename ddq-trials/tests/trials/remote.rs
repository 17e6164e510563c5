//! Remote operators that the scheduler must not keep waiting for ever, whatever their speed.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use ddq_core::raw::{
    Draft, Fill, Kernel, Origin, Outcome, Output, Placement, Ports, Program, Remote, Signature,
    Trip, ValueType,
};
use ddq_core::{Context, Flow, Options, ddq_op};

use crate::pause;

const VALUES: u32 = 1000;

/// Long after a sweep should have given up, the test does.
const MOST_POLLS: u32 = VALUES + 10_000;

static ONES: Signature = Signature {
    name: "ones",
    outputs: &[Output {
        name: "one",
        fill: Fill::Fresh,
    }],
    placement: Placement::Blocking,
    can_finish: true,
    can_skip: true,
    can_fail: true,
    ..Signature::PLAIN
};

/// Its first polls give a value each, and only a trip finds that there are no more. Polls in vain
/// are slow, as those of MPI are when ranks outnumber cores.
#[derive(Default)]
struct Ones {
    polls: AtomicU32,
}

// SAFETY: it writes a `u32`, or else skips.
unsafe impl Kernel for Ones {
    unsafe fn fire(&self, _: *mut u8, ports: &[*mut u8], context: &mut Context) -> Outcome {
        match self.polls.fetch_add(1, Relaxed) {
            ..VALUES => {
                // SAFETY: that is the output.
                unsafe { ports[0].cast::<u32>().write(1) };
                Outcome::OK
            }
            VALUES..MOST_POLLS => {
                pause();
                Outcome::WOULD_WAIT
            }
            _ => context.fail("it never made a trip"),
        }
    }

    fn remote(&self) -> Option<&dyn Remote> {
        Some(self)
    }
}

impl Remote for Ones {
    fn is_polled(&self) -> bool {
        true
    }

    unsafe fn depart(&self, trip: Trip) {
        let end = |_, _: &[_], _: &mut Context| Some(Outcome::DONE | Outcome::SKIP_ALL);
        // SAFETY: it may skip and finish.
        unsafe { trip.turn_back(Box::new(end)) }.arrive(Placement::Pool);
    }
}

#[test]
fn a_sweep_stops_polling_however_slow_the_polls_are() {
    static SUM: AtomicU32 = AtomicU32::new(0);

    #[ddq_op]
    fn zero() -> u32 {
        0
    }

    /// As it might finish, its source cannot run ahead, and is swept with it.
    #[ddq_op]
    fn add(sum: u32, x: u32) -> Flow<u32> {
        SUM.store(sum + x, Relaxed);
        Flow::Next(sum + x)
    }

    let mut draft = Draft::new();
    let [sum, one] = [(); 2].map(|()| draft.object(ValueType::of_copy::<u32>(), Origin::caller()));
    let ports = |inputs, outputs| Ports {
        inputs,
        outputs,
        after: &[],
    };
    let (sums, ones, both) = ([sum], [one], [sum, one]);
    // SAFETY: all ports are of `u32`.
    unsafe {
        zero::op().place(&mut draft, ports(&[], &sums), Origin::caller());
        add::op().place(&mut draft, ports(&both, &sums), Origin::caller());
        draft.operator(&ONES, Ones::default(), ports(&[], &ones), Origin::caller());
    }
    draft.set_consumable(sum, true);
    run_on_one_thread(draft);
    assert_eq!(SUM.load(Relaxed), VALUES);
}

static ECHO: Signature = Signature {
    name: "echo",
    outputs: &[],
    ..ONES
};

/// Its trips arrive at once. It goes on until the other of two has made some too.
struct Echo(usize);

// SAFETY: it has no ports.
unsafe impl Kernel for Echo {
    unsafe fn fire(&self, _: *mut u8, _: &[*mut u8], _: &mut Context) -> Outcome {
        unreachable!("each firing is a trip")
    }

    fn remote(&self) -> Option<&dyn Remote> {
        Some(self)
    }
}

impl Remote for Echo {
    unsafe fn depart(&self, trip: Trip) {
        static TRIPS: [AtomicU32; 2] = [const { AtomicU32::new(0) }; 2];
        let (own, other) = (&TRIPS[self.0], &TRIPS[1 - self.0]);
        let end = move |_, _: &[_], context: &mut Context| {
            Some(match (own.fetch_add(1, Relaxed), other.load(Relaxed)) {
                (10.., 10..) => Outcome::DONE,
                (..1000, _) => Outcome::OK,
                _ => context.fail("the other never had a turn"),
            })
        };
        // SAFETY: it may finish and fail.
        unsafe { trip.turn_back(Box::new(end)) }.arrive(Placement::Pool);
    }
}

#[test]
fn new_trips_do_not_keep_an_older_one_from_arriving() {
    let mut draft = Draft::new();
    for index in 0..2 {
        // SAFETY: it has no ports.
        unsafe { draft.operator(&ECHO, Echo(index), Ports::default(), Origin::caller()) };
    }
    run_on_one_thread(draft);
}

fn run_on_one_thread(draft: Draft) {
    let program = Program::new(draft.finish()).unwrap();
    // SAFETY: no graph here has parameters or results.
    unsafe { program.run(&[], &Options::new().threads(1)) }.unwrap();
}
