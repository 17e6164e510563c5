//! The vector operations that are too long to lie in the interpreter's loop.

use super::access::{self, Trap};
use super::code::Op;
use super::lanes::{each, numbers};
use super::memory::Memory;
use super::warp::Warp;
use crate::isa::{Csr, rounding};

/// v[a] + x[b] + imm
#[inline(always)]
pub fn offset<const N: usize>(warp: &Warp<N>, op: &Op) -> [u32; N] {
    let offset = warp.x[usize::from(op.b)].wrapping_add(op.imm);
    let a = &warp.v[usize::from(op.a)].0;
    each(|i| a[i].wrapping_add(offset))
}

#[inline(always)]
fn addresses<const N: usize, const STRIDED: bool>(warp: &Warp<N>, op: &Op) -> [u32; N] {
    if !STRIDED {
        return offset(warp, op);
    }
    let (base, stride) = (
        warp.x[usize::from(op.a)],
        warp.x[usize::from(op.b)] + op.imm,
    );
    let numbers = numbers::<N>();
    each(|i| base.wrapping_add(stride.wrapping_mul(numbers[i])))
}

#[inline(always)]
pub fn arithmetic<const N: usize, const SCALAR: bool>(
    warp: &mut Warp<N>,
    op: &Op,
) -> Result<(), Trap> {
    if warp.csr[Csr::Frm as usize] != rounding::NEAREST {
        return warp.round_lanes(op);
    }
    let [d, a, b, c] = [op.d, op.a, op.b, op.c].map(usize::from);
    let b = if SCALAR {
        [warp.x[b].wrapping_add(op.imm); N]
    } else {
        warp.v[b].0
    };
    let values = op.func.apply_lanes(&warp.v[a].0, &b, &warp.v[c].0);
    warp.mask.write(&mut warp.v[d], &values);
    Ok(())
}

#[inline(always)]
pub fn load<const N: usize, const STRIDED: bool>(
    warp: &mut Warp<N>,
    op: &Op,
    memory: &mut Memory,
) -> Result<(), Trap> {
    let addresses = addresses::<N, STRIDED>(warp, op);
    let out = &mut warp.v[usize::from(op.d)];
    access::gather(memory, op.site, &addresses, &warp.mask, op.width, out)
}

#[inline(always)]
pub fn store<const N: usize, const STRIDED: bool>(
    warp: &mut Warp<N>,
    op: &Op,
    memory: &mut Memory,
) -> Result<(), Trap> {
    let (addresses, values) = (
        addresses::<N, STRIDED>(warp, op),
        &warp.v[usize::from(op.d)].0,
    );
    access::scatter(memory, op.site, &addresses, values, &warp.mask, op.width)
}

#[inline(always)]
pub fn load_private<const N: usize>(
    warp: &mut Warp<N>,
    op: &Op,
    memory: &mut Memory,
) -> Result<(), Trap> {
    let values = warp
        .private
        .load(memory, &offset(warp, op), &warp.mask, op.width)?;
    warp.mask.write(&mut warp.v[usize::from(op.d)], &values);
    Ok(())
}

#[inline(always)]
pub fn store_private<const N: usize>(
    warp: &mut Warp<N>,
    op: &Op,
    memory: &mut Memory,
) -> Result<(), Trap> {
    let values = &warp.v[usize::from(op.d)].0;
    warp.private
        .store(memory, &offset(warp, op), values, &warp.mask, op.width)
}
