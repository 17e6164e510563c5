//! The solver's arithmetic on single numbers.

use ddq_core::ddq_op;

use crate::lqcd::Fermion;

const MAX_ITERATIONS: u32 = 20_000;

/// The squared residual to reach.
#[ddq_op(pure)]
pub fn target(b: &Fermion, tolerance: f64) -> f64 {
    tolerance * tolerance * b.norm2()
}

/// `a / b`, but 0 for `0 / 0`, which a system that is already solved gives.
#[ddq_op(pure)]
pub fn quotient(a: f64, b: f64) -> f64 {
    if a == 0.0 { 0.0 } else { a / b }
}

/// Whether the squared residual is still above its goal. Fails if there is no hope of reaching it.
#[ddq_op(pure)]
pub fn unconverged(rr: f64, goal: f64, #[state] turns: &mut u32) -> Result<bool, String> {
    *turns += 1;
    if rr <= goal {
        return Ok(false);
    }
    if rr.is_finite() && *turns < MAX_ITERATIONS {
        return Ok(true);
    }
    let (residual, goal) = (rr.sqrt(), goal.sqrt());
    Err(format!(
        "no convergence: after {turns} iterations the residual is {residual:.1e}, and the goal {goal:.1e}"
    ))
}
