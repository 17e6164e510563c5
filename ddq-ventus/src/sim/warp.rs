//! The state of one warp, and the rarer instructions that work on it.

use super::access::{Private, Trap};
use super::code::{Code, Kind, Op};
use super::lanes::{Lanes, Mask};
use super::memory::Memory;
use crate::isa::{Csr, rounding};
use crate::{Cause, register};

/// Where some lanes go on when the warp next reaches the `join` at `rpc`.
#[derive(Clone, Copy)]
pub struct Deferred {
    pub rpc: u32,
    pub target: usize,
    pub lanes: u32,
}

/// A warp of up to `N` lanes. Both register files have room for any `u8`, to spare bounds checks.
#[repr(C)]
pub struct Warp<const N: usize> {
    pub x: [u32; 256],
    pub v: Box<[Lanes<N>; 256]>,
    pub mask: Mask<N>,
    pub csr: [u32; Csr::SCALARS],
    /// The index of the next operation.
    pub pc: usize,
    /// Each divergence leaves fewer lanes active, so this stays under 2 × N entries.
    pub stack: Vec<Deferred>,
    pub private: Private,
    /// The address and value of each lane's last `lr.w`; empty until there is one.
    reserved: Vec<Option<(u32, u32)>>,
}

impl<const N: usize> Warp<N> {
    pub fn new() -> Box<Self> {
        let v = vec![Lanes([0; N]); 256].try_into();
        Box::new(Self {
            x: [0; _],
            v: v.unwrap_or_else(|_| unreachable!("the length is 256")),
            mask: Mask::new(1),
            csr: [0; _],
            pc: 0,
            stack: Vec::new(),
            private: Private::default(),
            reserved: Vec::new(),
        })
    }

    /// Clears the registers that the last warp in this place could have changed.
    #[inline(always)]
    pub fn clear(&mut self, code: &Code) {
        self.x[..register::SCALARS.into()].fill(0);
        for &register in &code.written {
            self.v[usize::from(register)] = Lanes([0; N]);
        }
        self.reserved.clear();
    }

    /// The lowest lane that waits on the stack, if the warp has diverged.
    pub fn absent_lane(&self) -> Option<usize> {
        self.stack
            .first()
            .map(|all| (all.lanes & !self.mask.bits).trailing_zeros() as usize)
    }

    #[inline(never)]
    pub fn change_csr(&mut self, op: &Op) {
        let [flags, mode, both] = [Csr::Fflags, Csr::Frm, Csr::Fcsr].map(|csr| csr as usize);
        let (csr, index) = (&mut self.csr, usize::from(op.c));
        let old = csr[index];
        csr[index] = op.func.apply(old, self.x[usize::from(op.a)] + op.imm, 0);
        if index == both {
            (csr[flags], csr[mode]) = (csr[both], csr[both] >> 5);
        }
        (csr[flags], csr[mode]) = (csr[flags] & 31, csr[mode] & 7);
        csr[both] = csr[mode] << 5 | csr[flags];
        self.x[usize::from(op.d)] = old;
    }

    /// Vector arithmetic while `frm` holds another mode than the usual one.
    #[cold]
    pub fn round_lanes(&mut self, op: &Op) -> Result<(), Trap> {
        let mode = self.csr[Csr::Frm as usize];
        for lane in self.mask.lanes() {
            let v = |register: u8| self.v[usize::from(register)].0[lane];
            let b = match op.kind {
                Kind::Vector => v(op.b),
                _ => self.x[usize::from(op.b)].wrapping_add(op.imm),
            };
            let value = rounding::apply(op.func, mode, v(op.a), b, v(op.c));
            self.v[usize::from(op.d)].0[lane] = value.ok_or((Cause::IllegalInstruction, lane))?;
        }
        Ok(())
    }

    /// Runs an atomic instruction once, or for each active lane in order.
    #[inline(never)]
    pub fn atomic(&mut self, op: &Op, memory: &mut Memory) -> Result<(), Trap> {
        let [d, a, b] = [op.d, op.a, op.b].map(usize::from);
        if op.c == 0 {
            let result = self.atomic_once(op, memory, 0, self.x[a], self.x[b]);
            self.x[d] = result.map_err(|cause| (cause, self.mask.first()))?;
            return Ok(());
        }
        for lane in self.mask.lanes() {
            let (address, value) = (self.v[a].0[lane], self.v[b].0[lane]);
            let result = self.atomic_once(op, memory, lane, address, value);
            self.v[d].0[lane] = result.map_err(|cause| (cause, lane))?;
        }
        Ok(())
    }

    fn atomic_once(
        &mut self,
        op: &Op,
        memory: &mut Memory,
        lane: usize,
        address: u32,
        value: u32,
    ) -> Result<u32, Cause> {
        if op.kind == Kind::Atomic {
            return memory.update(op.site, address, |old| Some(op.func.apply(old, value, 0)));
        }
        self.reserved.resize(N, None);
        if op.kind == Kind::LoadReserved {
            let old = memory
                .update(op.site, address, |_| None)
                .map_err(|cause| match cause {
                    Cause::StoreOutOfBounds(at) => Cause::LoadOutOfBounds(at),
                    cause => cause,
                })?;
            self.reserved[lane] = Some((address, old));
            return Ok(old);
        }
        let reserved = self.reserved[lane].take();
        let holds = |old| reserved == Some((address, old));
        let old = memory.update(op.site, address, |old| holds(old).then_some(value))?;
        Ok((!holds(old)).into())
    }
}
