//! The interpreter: runs one warp until it must stop.

use std::sync::atomic::{Ordering, fence};

use super::access::Trap;
use super::code::{Code, Kind};
use super::extension;
use super::host::Host;
use super::lanes::{Mask, numbers};
use super::memory::Memory;
use super::vector::{self, offset};
use super::warp::{Deferred, Warp};
use crate::Cause;
use crate::isa::{Csr, Width, rounding};

pub enum Stop {
    /// Its turn is over.
    Paused,
    Barrier,
    Ended,
    Fault(Trap),
}

pub struct Turn {
    pub stop: Stop,
    /// Words executed.
    pub count: u64,
    /// The index of the last instruction begun.
    pub last: usize,
}

/// Runs until the first jump after `fuel` words, or with `STEP` for one instruction.
///
/// Nothing is counted per instruction: between jumps, the count is the distance covered.
#[inline(always)]
pub fn run<const N: usize, const STEP: bool>(
    host: impl Host,
    warp: &mut Warp<N>,
    code: &Code,
    memory: &mut Memory,
    fuel: u32,
) -> Turn {
    let ops = &*code.ops;
    let mut pc = warp.pc;
    // The index at which the fuel would be gone, if there were no more jumps.
    let mut horizon = pc as i64 + i64::from(fuel);
    let mut last;

    let stop = 'run: loop {
        last = pc;
        let mut op = &ops[pc];
        pc += 1;

        macro_rules! x {
            ($field:ident) => {
                warp.x[usize::from(op.$field)]
            };
        }
        macro_rules! v {
            ($field:ident) => {
                warp.v[usize::from(op.$field)].0
            };
        }
        macro_rules! set {
            ($values:expr) => {{
                let values = $values;
                warp.mask.write(&mut warp.v[usize::from(op.d)], &values);
            }};
        }
        macro_rules! fault {
            ($cause:expr) => {
                break 'run Stop::Fault(($cause, warp.mask.first()))
            };
        }
        macro_rules! scalar {
            ($result:expr) => {
                match $result {
                    Ok(value) => value,
                    Err(cause) => fault!(cause),
                }
            };
        }
        macro_rules! lanes {
            ($result:expr) => {
                match $result {
                    Ok(value) => value,
                    Err(trap) => break 'run Stop::Fault(trap),
                }
            };
        }
        macro_rules! check_target {
            ($target:expr) => {
                if $target >= ops.len() {
                    fault!(Cause::BadJump(code.address($target)));
                }
            };
        }
        macro_rules! jump {
            ($target:expr) => {{
                let target = $target as usize;
                check_target!(target);
                let spent = pc as i64 >= horizon;
                horizon += target as i64 - pc as i64;
                pc = target;
                if spent {
                    break 'run Stop::Paused;
                }
            }};
        }
        macro_rules! branch {
            ($taken:expr) => {
                if $taken {
                    jump!(op.imm)
                }
            };
        }
        macro_rules! diverge {
            (|$a:ident, $b:ident| $test:expr) => {{
                let (a, b) = (&v!(a), &v!(b));
                let holds = warp.mask.filter(|i| {
                    let ($a, $b) = (a[i], b[i]);
                    $test
                });
                let active = warp.mask.bits;
                let taken = (holds ^ u32::from(op.c).wrapping_neg()) & active;
                if taken == active {
                    jump!(op.imm);
                } else if taken != 0 {
                    check_target!(op.imm as usize);
                    let target = split(warp, code, (op.imm as usize, taken), (pc, active & !taken));
                    jump!(target);
                }
            }};
        }
        // Long vector operations are functions of their own, which leaves this loop its registers.
        macro_rules! call {
            ($function:path $(, $argument:expr)*) => {{
                let warp = &mut *warp;
                lanes!(host.call(#[inline(always)] || $function(warp, op $(, $argument)*)))
            }};
        }

        // The operations that also run in pairs.
        macro_rules! add {
            () => {
                x!(d) = x!(a).wrapping_add(x!(b)).wrapping_add(op.imm)
            };
        }
        macro_rules! broadcast {
            () => {
                set!([x!(b).wrapping_add(op.imm); N])
            };
        }
        macro_rules! read_csr {
            () => {
                x!(d) = warp.csr[usize::from(op.c)]
            };
        }
        macro_rules! set_rpc {
            () => {{
                let rpc = x!(a).wrapping_add(op.imm);
                (warp.csr[Csr::Rpc as usize], x!(d)) = (rpc, rpc);
            }};
        }
        macro_rules! jalr {
            () => {{
                let target = code.index(x!(a).wrapping_add(op.imm) & !1);
                x!(d) = code.address(pc);
                jump!(target);
            }};
        }
        macro_rules! load {
            () => {{
                let address = x!(a).wrapping_add(op.imm);
                x!(d) = match memory.local.word(address) {
                    Some(word) => u32::from_le_bytes(*word),
                    None => scalar!(memory.load(op.site, address, Width::Word)),
                };
            }};
        }
        macro_rules! store {
            () => {{
                let address = x!(a).wrapping_add(op.imm);
                match memory.local.word(address) {
                    Some(word) => *word = x!(b).to_le_bytes(),
                    None => scalar!(memory.store(op.site, address, Width::Word, x!(b))),
                }
            }};
        }
        macro_rules! pair {
            ($first:ident, $second:ident) => {{
                $first!();
                if !STEP {
                    (last, op) = (pc, &ops[pc]);
                    pc += 1;
                    $second!();
                }
            }};
        }

        loop {
            match op.kind {
                Kind::Prefix => {
                    op = &code.prefixed[op.imm as usize];
                    pc += 1;
                    continue;
                }
                Kind::Add => add!(),
                Kind::Scalar => x!(d) = op.func.apply(x!(a), x!(b).wrapping_add(op.imm), 0),
                Kind::Float => {
                    let dynamic = op.imm == rounding::DYNAMIC;
                    let mode = if dynamic {
                        warp.csr[Csr::Frm as usize]
                    } else {
                        op.imm
                    };
                    let value = rounding::apply(op.func, mode, x!(a), x!(b), x!(c));
                    x!(d) = scalar!(value.ok_or(Cause::IllegalInstruction));
                }
                Kind::Broadcast => broadcast!(),
                Kind::AddScalar => set!(offset(warp, op)),
                Kind::Vector => call!(vector::arithmetic::<N, false>),
                Kind::VectorScalar => call!(vector::arithmetic::<N, true>),
                Kind::LaneId => set!(*numbers()),
                Kind::ToScalar => x!(d) = v!(b)[warp.mask.bits.ilog2() as usize % N],

                Kind::Jal => {
                    x!(d) = code.address(pc);
                    jump!(op.imm);
                }
                Kind::Jalr => jalr!(),
                Kind::Beq => branch!(x!(a) == x!(b)),
                Kind::Bne => branch!(x!(a) != x!(b)),
                Kind::Blt => branch!((x!(a) as i32) < x!(b) as i32),
                Kind::Bge => branch!(x!(a) as i32 >= x!(b) as i32),
                Kind::Bltu => branch!(x!(a) < x!(b)),
                Kind::Bgeu => branch!(x!(a) >= x!(b)),
                Kind::VectorEq => diverge!(|a, b| a == b),
                Kind::VectorLt => diverge!(|a, b| (a as i32) < b as i32),
                Kind::VectorLtu => diverge!(|a, b| a < b),
                Kind::SetRpc => set_rpc!(),
                Kind::Join => {
                    if let Some(next) = warp.stack.pop_if(|top| top.rpc == code.address(pc - 1)) {
                        warp.mask = Mask::new(next.lanes);
                        jump!(next.target);
                    }
                }
                Kind::Barrier | Kind::End => {
                    break 'run match (op.kind, warp.absent_lane()) {
                        (Kind::Barrier, None) => Stop::Barrier,
                        (Kind::Barrier, Some(lane)) => Stop::Fault((Cause::BarrierNotMet, lane)),
                        (_, None) => Stop::Ended,
                        (_, Some(lane)) => Stop::Fault((Cause::DivergentEnd, lane)),
                    };
                }

                Kind::LoadWord => load!(),
                Kind::StoreWord => store!(),
                Kind::Load => {
                    x!(d) = scalar!(memory.load(op.site, x!(a).wrapping_add(op.imm), op.width))
                }
                Kind::Store => {
                    scalar!(memory.store(op.site, x!(a).wrapping_add(op.imm), op.width, x!(b)))
                }
                Kind::Gather => call!(vector::load::<N, false>, memory),
                Kind::Scatter => call!(vector::store::<N, false>, memory),
                Kind::StridedLoad => call!(vector::load::<N, true>, memory),
                Kind::StridedStore => call!(vector::store::<N, true>, memory),
                Kind::PrivateLoad => call!(vector::load_private, memory),
                Kind::PrivateStore => call!(vector::store_private, memory),
                Kind::Atomic | Kind::LoadReserved | Kind::StoreConditional => {
                    lanes!(warp.atomic(op, memory));
                }

                Kind::ReadCsr => read_csr!(),
                Kind::ChangeCsr => warp.change_csr(op),
                Kind::SetLength => x!(d) = (x!(a) | op.imm).min(warp.csr[Csr::Numt as usize]),
                Kind::Extension => call!(extension::run, code, memory),
                Kind::Fence => fence(Ordering::SeqCst),
                Kind::Nothing => {}

                Kind::AddThenAdd => pair!(add, add),
                Kind::AddThenSetRpc => pair!(add, set_rpc),
                Kind::AddThenStore => pair!(add, store),
                Kind::AddThenBroadcast => pair!(add, broadcast),
                Kind::AddThenJalr => pair!(add, jalr),
                Kind::LoadThenAdd => pair!(load, add),
                Kind::LoadThenLoad => pair!(load, load),
                Kind::StoreThenAdd => pair!(store, add),
                Kind::StoreThenStore => pair!(store, store),
                Kind::ReadCsrThenLoad => pair!(read_csr, load),
                Kind::ReadCsrThenReadCsr => pair!(read_csr, read_csr),
                Kind::StoreThenLoad => pair!(store, load),

                Kind::Illegal => fault!(Cause::IllegalInstruction),
                Kind::Outside => fault!(Cause::BadJump(code.address(last))),
            }
            break;
        }
        if STEP {
            break Stop::Paused;
        }
    };
    warp.pc = pc;
    Turn {
        stop,
        count: (i64::from(fuel) + pc as i64 - horizon) as u64,
        last,
    }
}

/// Defers one side of a branch and returns where the other starts. Each is a target and its lanes.
#[inline(always)]
fn split<const N: usize>(
    warp: &mut Warp<N>,
    code: &Code,
    taken: (usize, u32),
    fallen: (usize, u32),
) -> usize {
    let fewer_taken = taken.1.count_ones() <= fallen.1.count_ones();
    let (now, (target, lanes)) = if fewer_taken {
        (taken, fallen)
    } else {
        (fallen, taken)
    };
    let rpc = warp.csr[Csr::Rpc as usize];
    warp.stack.push(Deferred {
        rpc,
        target: code.index(rpc),
        lanes: warp.mask.bits,
    });
    warp.stack.push(Deferred { rpc, target, lanes });
    warp.mask = Mask::new(now.1);
    now.0
}
