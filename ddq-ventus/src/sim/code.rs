//! Decodes a program once, into one operation for each word.

use crate::disasm;
use crate::image::Image;
use crate::isa::{
    Action, Atomics, Csr, Field, Func, Imm, Inst, Mma, Shuffle, Special, Style, Test, Width,
    is_word_type, rounding,
};

/// Takes the writes to x0.
pub const SINK: u8 = 255;

/// The cases of the interpreter: the actions, with the most common uses split off.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// x[d] = x[a] + x[b] + imm
    Add,
    /// x[d] = func(x[a], x[b] + imm)
    Scalar,
    /// x[d] = func(x[a], x[b], x[c]), rounded by imm
    Float,
    /// v[d] = x[b] + imm
    Broadcast,
    /// v[d] = v[a] + x[b] + imm
    AddScalar,
    /// v[d] = func(v[a], v[b], v[c])
    Vector,
    /// v[d] = func(v[a], x[b] + imm, v[c])
    VectorScalar,
    LaneId,
    ToScalar,
    Jal,
    Jalr,
    Beq,
    Bne,
    Blt,
    Bltu,
    Bge,
    Bgeu,
    /// Taken where v[a] == v[b], or with c = 1 where not.
    VectorEq,
    VectorLt,
    VectorLtu,
    SetRpc,
    Join,
    Barrier,
    End,
    LoadWord,
    StoreWord,
    Load,
    Store,
    /// At v[a] + x[b] + imm, with the data in v[d].
    Gather,
    Scatter,
    /// At x[a] + lane × (x[b] + imm).
    StridedLoad,
    StridedStore,
    PrivateLoad,
    PrivateStore,
    /// For these three, c = 1 if the registers are vectors.
    Atomic,
    LoadReserved,
    StoreConditional,
    /// x[d] = csr[c]
    ReadCsr,
    /// And csr[c] = func(csr[c], x[a] + imm).
    ChangeCsr,
    /// x[d] = min(x[a] | imm, lanes)
    SetLength,
    /// Runs `extensions[imm]` on the registers d, a and b.
    Extension,
    Fence,
    /// Runs `prefixed[imm]` in place of the next word.
    Prefix,
    Nothing,
    Illegal,
    /// Follows the last word.
    Outside,
    // Pairs that compiled code is full of: this operation and the next, in one dispatch.
    AddThenAdd,
    AddThenSetRpc,
    AddThenStore,
    AddThenBroadcast,
    AddThenJalr,
    LoadThenAdd,
    LoadThenLoad,
    StoreThenAdd,
    StoreThenStore,
    ReadCsrThenLoad,
    ReadCsrThenReadCsr,
    StoreThenLoad,
}

impl Kind {
    fn then(self, next: Self) -> Self {
        match (self, next) {
            (Self::Add, Self::Add) => Self::AddThenAdd,
            (Self::Add, Self::SetRpc) => Self::AddThenSetRpc,
            (Self::Add, Self::StoreWord) => Self::AddThenStore,
            (Self::Add, Self::Broadcast) => Self::AddThenBroadcast,
            (Self::Add, Self::Jalr) => Self::AddThenJalr,
            (Self::LoadWord, Self::Add) => Self::LoadThenAdd,
            (Self::LoadWord, Self::LoadWord) => Self::LoadThenLoad,
            (Self::StoreWord, Self::Add) => Self::StoreThenAdd,
            (Self::StoreWord, Self::StoreWord) => Self::StoreThenStore,
            (Self::ReadCsr, Self::LoadWord) => Self::ReadCsrThenLoad,
            (Self::ReadCsr, Self::ReadCsr) => Self::ReadCsrThenReadCsr,
            (Self::StoreWord, Self::LoadWord) => Self::StoreThenLoad,
            _ => self,
        }
    }
}

#[derive(Clone, Copy, Debug)]
#[repr(align(16))]
pub struct Op {
    pub kind: Kind,
    pub func: Func,
    pub width: Width,
    pub d: u8,
    pub a: u8,
    pub b: u8,
    pub c: u8,
    /// The low bits of its index, by which a memory access remembers its region.
    pub site: u8,
    /// A constant, or for a direct jump the index of its target.
    pub imm: u32,
}

/// What an instruction of [`Kind::Extension`] does, which would not fit in an [`Op`].
pub enum Extension {
    Csr(Csr),
    Logic(u8),
    Merge,
    /// A merge with x[a] plus this.
    MergeScalar(u32),
    Special(Special),
    Shuffle(Shuffle, usize),
    Mma(Mma),
    /// `vsetvl`, with what [`Kind::SetLength`] has in `imm`.
    SetLength(u32),
}

const ILLEGAL: Op = Op {
    kind: Kind::Illegal,
    func: Func::First,
    width: Width::Word,
    d: 0,
    a: 0,
    b: 0,
    c: 0,
    site: 0,
    imm: 0,
};

pub struct Code {
    base: u32,
    words: Vec<u32>,
    atomics: Atomics,
    pub ops: Vec<Op>,
    pub prefixed: Vec<Op>,
    pub extensions: Vec<Extension>,
    /// The vector registers that anything writes, which alone need clearing for a new warp.
    pub written: Vec<u8>,
}

impl Code {
    pub fn new(image: &Image) -> Self {
        let (base, words, atomics) = (image.code.address, image.code.words(), image.atomics());
        let mut code = Self {
            base,
            words,
            atomics,
            ops: vec![],
            prefixed: vec![],
            extensions: vec![],
            written: vec![],
        };
        let mut written = [false; 256];
        for index in 0..code.words.len() {
            let Some((inst, at)) = code.instruction(index) else {
                code.ops.push(ILLEGAL);
                continue;
            };
            if inst.def.destination().is_some_and(|reg| reg.vector) {
                let count = match inst.def.action {
                    Action::Mma(mma) => mma.registers()[2],
                    _ => 1,
                };
                let registers = written.iter_mut().skip(inst.reg(Field::Rd).into());
                registers.take(count).for_each(|written| *written = true);
            }
            let op = Op {
                site: at as u8,
                ..code.lower(&inst, code.address(at))
            };
            if at == index {
                code.ops.push(op);
            } else {
                code.ops.push(Op {
                    kind: Kind::Prefix,
                    imm: code.prefixed.len() as u32,
                    ..ILLEGAL
                });
                code.prefixed.push(op);
            }
        }
        code.ops.push(Op {
            kind: Kind::Outside,
            ..ILLEGAL
        });
        for next in 1..code.ops.len() {
            code.ops[next - 1].kind = code.ops[next - 1].kind.then(code.ops[next].kind);
        }
        code.written = (0..=255).filter(|&n| written[usize::from(n)]).collect();
        code
    }

    #[inline(always)]
    pub fn address(&self, index: usize) -> u32 {
        self.base.wrapping_add((index as u32).rotate_left(2))
    }

    /// The index of an address; a misaligned one comes out far past the end.
    #[inline(always)]
    pub fn index(&self, address: u32) -> usize {
        address.wrapping_sub(self.base).rotate_right(2) as usize
    }

    /// The instruction that starts at an index, and the index of its last word.
    pub fn instruction(&self, index: usize) -> Option<(Inst, usize)> {
        let word = *self.words.get(index)?;
        let inst = Inst::decode(word, self.atomics)?;
        if inst.def.action != Action::Prefix {
            return Some((inst, index));
        }
        Some((
            Inst::decode_prefixed(word, *self.words.get(index + 1)?, self.atomics)?,
            index + 1,
        ))
    }

    pub fn text(&self, index: usize) -> String {
        match (self.instruction(index), self.words.get(index)) {
            (Some((inst, at)), _) => disasm::instruction(Some(&inst), 0, self.address(at)),
            (None, Some(&word)) => {
                // After a prefix, a word that is no instruction is the one to show.
                let is_prefix = Inst::decode(word, self.atomics).is_some();
                let unknown =
                    |next: &&u32| is_prefix && Inst::decode(**next, self.atomics).is_none();
                let word = *self.words.get(index + 1).filter(unknown).unwrap_or(&word);
                disasm::instruction(Inst::decode(word, self.atomics).as_ref(), word, 0)
            }
            (None, None) => "(end of the code)".to_owned(),
        }
    }

    fn lower(&mut self, inst: &Inst, pc: u32) -> Op {
        let def = inst.def;
        let is_vector = |field| def.has(field, true);
        let reg = |field| {
            if is_vector(field) || def.has(field, false) {
                inst.reg(field)
            } else {
                0
            }
        };
        let [rd, rs1, rs2, rs3] = [Field::Rd, Field::Rs1, Field::Rs2, Field::Rs3].map(reg);
        let d = if rd == 0 && !is_vector(Field::Rd) {
            SINK
        } else {
            rd
        };
        let last = def.imms().last();
        let imm = last.map_or(0, |imm| match imm.style {
            Style::Target => self.index(pc.wrapping_add_signed(inst.imm(imm))) as u32,
            _ => inst.imm(imm) as u32,
        });
        let op = |kind| Op {
            kind,
            d,
            a: rs1,
            b: rs2,
            c: rs3,
            imm,
            ..ILLEGAL
        };
        let vector = |func, a, c| {
            let kind = match func {
                _ if is_vector(Field::Rs1) => Kind::Vector,
                Func::Second => Kind::Broadcast,
                Func::Add => Kind::AddScalar,
                _ => Kind::VectorScalar,
            };
            Op {
                func,
                a,
                b: rs1,
                c,
                ..op(kind)
            }
        };
        // The address is in vs1, or else in rs1 and vs2.
        let indexed = |kind, width, data| match is_vector(Field::Rs1) {
            true => Op {
                width,
                d: data,
                b: 0,
                ..op(kind)
            },
            false => Op {
                width,
                a: rs2,
                b: rs1,
                ..op(kind)
            },
        };
        let strided = |kind| Op {
            imm: if def.has(Field::Rs2, false) { 0 } else { 4 },
            ..op(kind)
        };
        let atomic = |kind, func| Op {
            func,
            c: is_vector(Field::Rd).into(),
            ..op(kind)
        };
        let mut extension = |extension| {
            self.extensions.push(extension);
            Op {
                imm: self.extensions.len() as u32 - 1,
                ..op(Kind::Extension)
            }
        };
        // With rs1 = x0 the request is for every lane.
        let length = match def.imms().next() {
            Some(Imm::U5) => inst.imm(Imm::U5) as u32,
            _ if rs1 == 0 => u32::MAX,
            _ => 0,
        };
        match def.action {
            Action::Scalar(func) if last == Some(Imm::ROUNDING) => match imm {
                5..rounding::DYNAMIC => ILLEGAL,
                _ => Op {
                    func,
                    ..op(Kind::Float)
                },
            },
            Action::Scalar(Func::Add | Func::First) => op(Kind::Add),
            Action::Scalar(func) => Op {
                func,
                ..op(Kind::Scalar)
            },
            Action::Lui => Op {
                imm: imm << 12,
                ..op(Kind::Add)
            },
            Action::Auipc => Op {
                imm: pc.wrapping_add(imm << 12),
                ..op(Kind::Add)
            },
            Action::Vector(func) if last == Some(Imm::I) => {
                let imm = func.apply(0, imm, 0);
                Op {
                    imm,
                    ..op(Kind::AddScalar)
                }
            }
            Action::Vector(func) => vector(func, rs2, rd),
            Action::VectorOverwrite(func) => vector(func, rd, rs2),
            Action::Logic(truth) => extension(Extension::Logic(truth)),
            Action::Merge if is_vector(Field::Rs1) => extension(Extension::Merge),
            Action::Merge => extension(Extension::MergeScalar(imm)),
            Action::Special(special) => extension(Extension::Special(special)),
            Action::Shuffle(shuffle) => extension(Extension::Shuffle(shuffle, imm as usize)),
            Action::Mma(mma) => {
                let mut windows = [rs1, rs2, rd].into_iter().zip(mma.registers());
                match windows.all(|(first, count)| usize::from(first) + count <= 256) {
                    true => extension(Extension::Mma(mma)),
                    false => ILLEGAL,
                }
            }
            Action::VectorCsr => {
                Csr::from_number(imm).map_or(ILLEGAL, |csr| extension(Extension::Csr(csr)))
            }
            Action::Jal => op(Kind::Jal),
            Action::Jalr => op(Kind::Jalr),
            Action::Branch(test) => op(match test {
                Test::Eq => Kind::Beq,
                Test::Ne => Kind::Bne,
                Test::Lt => Kind::Blt,
                Test::Ge => Kind::Bge,
                Test::Ltu => Kind::Bltu,
                Test::Geu => Kind::Bgeu,
            }),
            Action::VectorBranch(test) => {
                let kind = match test {
                    Test::Eq | Test::Ne => Kind::VectorEq,
                    Test::Lt | Test::Ge => Kind::VectorLt,
                    Test::Ltu | Test::Geu => Kind::VectorLtu,
                };
                let negated = matches!(test, Test::Ne | Test::Ge | Test::Geu);
                Op {
                    a: rs2,
                    b: rs1,
                    c: negated.into(),
                    ..op(kind)
                }
            }
            Action::SetRpc => op(Kind::SetRpc),
            Action::Join => op(Kind::Join),
            Action::Barrier => op(Kind::Barrier),
            Action::End => op(Kind::End),
            Action::Load(Width::Word) => op(Kind::LoadWord),
            Action::Store(Width::Word) => op(Kind::StoreWord),
            Action::Load(width) => Op {
                width,
                ..op(Kind::Load)
            },
            Action::Store(width) => Op {
                width,
                ..op(Kind::Store)
            },
            Action::Gather(width) => indexed(Kind::Gather, width, rd),
            Action::Scatter(width) => indexed(Kind::Scatter, width, rs2),
            Action::StridedLoad => strided(Kind::StridedLoad),
            Action::StridedStore => strided(Kind::StridedStore),
            Action::PrivateLoad(width) => indexed(Kind::PrivateLoad, width, rd),
            Action::PrivateStore(width) => indexed(Kind::PrivateStore, width, rs2),
            Action::Atomic(func) => atomic(Kind::Atomic, func),
            Action::LoadReserved => atomic(Kind::LoadReserved, Func::First),
            Action::StoreConditional => atomic(Kind::StoreConditional, Func::First),
            Action::Csr(func) => {
                let imm = if last == Some(Imm::U5) { imm } else { 0 };
                let reads_only = func != Func::Second && rs1 == 0 && imm == 0;
                match Csr::from_number(inst.imm(Imm::CSR) as u32).filter(|csr| !csr.is_per_lane()) {
                    Some(csr) if reads_only => Op {
                        c: csr as u8,
                        ..op(Kind::ReadCsr)
                    },
                    Some(csr) if csr.is_writable() => Op {
                        func,
                        c: csr as u8,
                        imm,
                        ..op(Kind::ChangeCsr)
                    },
                    _ => ILLEGAL,
                }
            }
            Action::SetLength if last.is_none() => extension(Extension::SetLength(length)),
            Action::SetLength if is_word_type(imm) => Op {
                imm: length,
                ..op(Kind::SetLength)
            },
            Action::LaneId => op(Kind::LaneId),
            Action::ToScalar => op(Kind::ToScalar),
            Action::Fence => op(Kind::Fence),
            Action::Nothing => op(Kind::Nothing),
            Action::SetLength | Action::Prefix | Action::Trap => ILLEGAL,
        }
    }
}
