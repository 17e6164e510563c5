//! The instructions for ids, masks, shuffles, 16-bit floats and matrices. They lie apart from
//! the common arithmetic, where each further case can cost the others a host register.

use super::access::Trap;
use super::code::{Code, Extension, Op};
use super::lanes::{each, numbers};
use super::memory::Memory;
use super::warp::Warp;
use crate::Cause;
use crate::image::Metadata;
use crate::isa::{Csr, Func, Mma, Shuffle, Width, is_word_type, mma};

#[inline(always)]
pub fn run<const N: usize>(
    warp: &mut Warp<N>,
    op: &Op,
    code: &Code,
    memory: &mut Memory,
) -> Result<(), Trap> {
    let [a, b, d, v0] = [op.a, op.b, op.d, 0].map(|register| &warp.v[usize::from(register)].0);
    let mut values = [0; N];
    match code.extensions[op.imm as usize] {
        Extension::Csr(csr) if csr.is_per_lane() => {
            values = id(warp, csr, op.site, memory).map_err(|cause| (cause, warp.mask.first()))?;
        }
        Extension::Csr(csr) => values = [warp.csr[csr as usize]; N],
        Extension::Logic(truth) => {
            let row = |i: usize| 2 * u32::from(b[i] != 0) + u32::from(a[i] != 0);
            values = each(|i| u32::from(truth) >> row(i) & 1);
        }
        Extension::Merge => values = each(|i| if v0[i] != 0 { a[i] } else { b[i] }),
        Extension::MergeScalar(imm) => {
            let scalar = warp.x[usize::from(op.a)].wrapping_add(imm);
            values = each(|i| if v0[i] != 0 { scalar } else { b[i] });
        }
        Extension::Special(special) => {
            for lane in warp.mask.lanes() {
                values[lane] = special.apply(b[lane], a[lane], d[lane]);
            }
        }
        Extension::Shuffle(shuffle, by) => {
            values = each(|lane| {
                let source = match shuffle {
                    Shuffle::Index => by,
                    Shuffle::Up => lane.wrapping_sub(by),
                    Shuffle::Down => lane + by,
                    Shuffle::Butterfly => lane ^ by,
                };
                let active = source < N && warp.mask.bits >> source & 1 == 1;
                b[if active { source } else { lane }]
            });
        }
        Extension::Mma(ref mma) => return multiply(warp, op, mma),
        Extension::SetLength(_) if !is_word_type(warp.x[usize::from(op.b)]) => {
            return Err((Cause::IllegalInstruction, warp.mask.first()));
        }
        Extension::SetLength(least) => {
            let wanted = warp.x[usize::from(op.a)] | least;
            warp.x[usize::from(op.d)] = wanted.min(warp.csr[Csr::Numt as usize]);
            return Ok(());
        }
    }
    warp.mask.write(&mut warp.v[usize::from(op.d)], &values);
    Ok(())
}

/// One of OpenCL's ids for each lane. The sizes come from the metadata, which a dump has too.
#[inline(always)]
fn id<const N: usize>(
    warp: &Warp<N>,
    csr: Csr,
    site: u8,
    memory: &mut Memory,
) -> Result<[u32; N], Cause> {
    let mut field = |offset: usize, axis: usize| {
        let address = warp.csr[Csr::Knl as usize].wrapping_add((offset + 4 * axis) as u32);
        memory.load(site, address, Width::Word)
    };
    let axes = match csr {
        Csr::GlobalIdX | Csr::LocalIdX => 0..1,
        Csr::GlobalIdY | Csr::LocalIdY => 1..2,
        Csr::GlobalIdZ | Csr::LocalIdZ => 2..3,
        _ => 0..3,
    };
    let numbers = numbers::<N>();
    let mut rest = each(|i| warp.csr[Csr::Tid as usize] + numbers[i]);
    let (mut id, mut stride) = ([0u32; N], 1u32);
    for axis in 0..axes.end {
        let size = field(Metadata::LOCAL_SIZE, axis)?;
        let above = Func::Divu.apply_lanes(&rest, &[size; N], &rest);
        if axes.contains(&axis) {
            let group = warp.csr[Csr::Gidx as usize + axis].wrapping_mul(size);
            let base = match csr {
                Csr::LocalIdX | Csr::LocalIdY | Csr::LocalIdZ => 0,
                Csr::GlobalLinearId => group,
                _ => group.wrapping_add(field(Metadata::GLOBAL_OFFSET, axis)?),
            };
            id = each(|i| {
                let local = rest[i].wrapping_sub(above[i].wrapping_mul(size));
                id[i].wrapping_add(base.wrapping_add(local).wrapping_mul(stride))
            });
            stride = stride.wrapping_mul(field(Metadata::GLOBAL_SIZE, axis)?);
        }
        rest = above;
    }
    Ok(id)
}

#[inline(never)]
fn multiply<const N: usize>(warp: &mut Warp<N>, op: &Op, mma: &Mma) -> Result<(), Trap> {
    if warp.mask.bits != u32::MAX {
        return Err((Cause::PartialWarp, warp.mask.bits.trailing_ones() as usize));
    }
    let [a, b, c] = mma.registers();
    // The operands are copied, since D may overlap any of them.
    let copy = |first: u8, count: usize| {
        let mut rows = [[0; mma::LANES]; 8];
        for (row, register) in rows.iter_mut().zip(&warp.v[first.into()..][..count]) {
            row.copy_from_slice(&register.0);
        }
        rows
    };
    let operands = [copy(op.a, a), copy(op.b, b), copy(op.d, c)];
    let mut result = operands[2];
    mma.apply(
        operands.each_ref().map(|rows| rows.as_flattened()),
        result.as_flattened_mut(),
    );
    for (register, row) in warp.v[op.d.into()..][..c].iter_mut().zip(&result) {
        register.0.copy_from_slice(row);
    }
    Ok(())
}
