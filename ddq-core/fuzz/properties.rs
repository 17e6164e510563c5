//! What must hold for any input. The fuzzer and the tests both call this.

use ddq_core::analysis::Machine;
use ddq_core::{ddq, ddq_op};

#[ddq_op(path = "f")]
fn step(x: u8) -> u8 {
    x
}

/// A machine file is refused with a place, or gives finite bounds. Returns whether it was accepted.
pub fn machine(bytes: &[u8]) -> bool {
    let machine = match Machine::parse("m", &String::from_utf8_lossy(bytes)) {
        Ok(machine) => machine,
        Err(error) => {
            assert!(error.to_string().contains("--> m:"));
            return false;
        }
    };
    let graph = ddq! { newop < [x]  [x] < step < [y] < step < [x] };
    let analysis = graph.analyze(&machine).unwrap();
    assert!(analysis.latency_bound().is_finite() && analysis.throughput_bound().is_finite());
    assert!(!analysis.to_string().contains('\x1b'));
    true
}
