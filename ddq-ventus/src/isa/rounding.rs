//! Float arithmetic in the rounding modes other than to-nearest-even.

use super::func::{Func, bits, to_int, to_uint};

/// The modes' names, by their number. The last defers to the `frm` register.
pub const NAMES: [&str; 8] = ["rne", "rtz", "rdn", "rup", "rmm", "5", "6", "dyn"];
pub const NEAREST: u32 = 0;
const TO_ZERO: u32 = 1;
const DOWN: u32 = 2;
const UP: u32 = 3;
const AWAY_ON_TIE: u32 = 4;
pub const DYNAMIC: u32 = 7;

/// Applies a function in any mode; `None` if it rounds and there is no such mode.
#[inline(never)]
pub fn apply(func: Func, mode: u32, a: u32, b: u32, c: u32) -> Option<u32> {
    let usual = func.apply(a, b, c);
    if mode == NEAREST {
        return Some(usual);
    }
    let [x, y, z] = [a, b, c].map(|word| f64::from(f32::from_bits(word)));
    // A product of two floats is exact as a double. A quotient or root is near enough that it
    // lands on a float, or halfway between two, only if the exact result does.
    let wide = match func {
        Func::Fadd => sum(x, y, mode),
        Func::Fsub => sum(x, -y, mode),
        Func::Frsub => sum(y, -x, mode),
        Func::Fmul => x * y,
        Func::Fdiv => x / y,
        Func::Frdiv => y / x,
        Func::Fsqrt => x.sqrt(),
        Func::Fmacc => sum(x * y, z, mode),
        Func::Fmsac => sum(x * y, -z, mode),
        Func::Fnmsac => sum(-x * y, z, mode),
        Func::Fnmacc => sum(-x * y, -z, mode),
        Func::FromInt => f64::from(a as i32),
        Func::FromUint => f64::from(a),
        Func::ToInt => return whole(f32::from_bits(a), mode).map(to_int),
        Func::ToUint => return whole(f32::from_bits(a), mode).map(to_uint),
        _ => return Some(usual),
    };
    narrow(wide, mode).map(bits)
}

/// The sum rounded to odd, which keeps what a second rounding needs to know.
pub fn sum(x: f64, y: f64, mode: u32) -> f64 {
    let sum = x + y;
    if sum == 0.0 && mode == DOWN {
        return -(-x - y);
    }
    let y_part = sum - x;
    let error = (x - (sum - y_part)) + (y - y_part);
    if !sum.is_finite() || error == 0.0 || sum.to_bits() & 1 == 1 {
        sum
    } else if error > 0.0 {
        sum.next_up()
    } else {
        sum.next_down()
    }
}

fn narrow(wide: f64, mode: u32) -> Option<f32> {
    let near = wide as f32;
    let below = if f64::from(near) > wide {
        near.next_down()
    } else {
        near
    };
    let above = if f64::from(near) < wide {
        near.next_up()
    } else {
        near
    };
    let (inward, outward) = if wide < 0.0 {
        (above, below)
    } else {
        (below, above)
    };
    Some(match mode {
        TO_ZERO => inward,
        DOWN => below,
        UP => above,
        AWAY_ON_TIE if wide - f64::from(below) == f64::from(above) - wide => outward,
        AWAY_ON_TIE => near,
        _ => return None,
    })
}

fn whole(value: f32, mode: u32) -> Option<f32> {
    Some(match mode {
        TO_ZERO => value.trunc(),
        DOWN => value.floor(),
        UP => value.ceil(),
        AWAY_ON_TIE => value.round(),
        _ => return None,
    })
}
