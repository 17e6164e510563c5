//! A remote operator whose polls are slow, as those of MPI are when ranks outnumber cores.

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

static SIGNATURE: Signature = Signature {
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

/// Its first polls give a value each. Only a trip finds that there are no more.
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
        draft.operator(
            &SIGNATURE,
            Ones::default(),
            ports(&[], &ones),
            Origin::caller(),
        );
    }
    draft.set_consumable(sum, true);
    let program = Program::new(draft.finish()).unwrap();
    // SAFETY: it has no parameters or results.
    unsafe { program.run(&[], &Options::new().threads(1)) }.unwrap();
    assert_eq!(SUM.load(Relaxed), VALUES);
}
