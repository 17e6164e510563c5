//! Turns words back into text that assembles to the same words.

use std::collections::{BTreeMap, HashSet};
use std::fmt;

use crate::asm::is_name;
use crate::image::{ENTRY, Image, PROGRAM_BASE, Segment};
use crate::isa::{Csr, Imm, Inst, Operand, Reg, Style, is_word_type, missing, rounding};
use crate::register::Register;

/// Names of addresses, each with whether it is global.
type Labels = BTreeMap<u32, Vec<(String, bool)>>;

pub fn register(inst: &Inst, reg: Reg) -> Register {
    let number = inst.reg(reg.field);
    if reg.vector {
        Register::v(number)
    } else {
        Register::x(number)
    }
}

/// One instruction, whose own word (not its prefix) is at `pc`.
pub fn instruction(inst: Option<&Inst>, word: u32, pc: u32) -> String {
    if let Some(inst) = inst {
        return text(inst, pc, &Labels::new());
    }
    match missing::name(word) {
        Some(name) => format!(".word {word:#010x} # {name}"),
        None => format!(".word {word:#010x}"),
    }
}

fn text(inst: &Inst, pc: u32, labels: &Labels) -> String {
    let operand = |operand: &Operand| match *operand {
        Operand::Reg(reg) => Some(register(inst, reg).to_string()),
        Operand::Imm(imm) => immediate(imm, inst.imm(imm), pc, labels),
        Operand::Mask => Some("v0".into()),
        Operand::Memory(offset, base) => {
            let offset = offset.map_or(String::new(), |imm| inst.imm(imm).to_string());
            Some(format!("{offset}({})", register(inst, base)))
        }
    };
    let operands: Vec<_> = inst.def.operands.iter().filter_map(operand).collect();
    format!("{} {}", inst.def.name, operands.join(", "))
        .trim_end()
        .to_owned()
}

fn immediate(imm: Imm, value: i32, pc: u32, labels: &Labels) -> Option<String> {
    Some(match imm.style {
        Style::Target => {
            let target = pc.wrapping_add_signed(value);
            labels
                .get(&target)
                .map_or_else(|| format!("{target:#x}"), |names| names[0].0.clone())
        }
        Style::Csr => match Csr::from_number(value as u32) {
            Some(csr) => csr.name().to_owned(),
            None => format!("{value:#x}"),
        },
        Style::Rounding if value as u32 == rounding::DYNAMIC => return None,
        Style::Rounding => rounding::NAMES[value as usize].to_owned(),
        Style::VectorType if is_word_type(value as u32) => {
            let policy = |bit: i32| if value & bit == 0 { 'u' } else { 'a' };
            format!("e32, m1, t{}, m{}", policy(0x40), policy(0x80))
        }
        Style::FenceSet if value != 0 => "iorw"
            .chars()
            .zip([8, 4, 2, 1])
            .filter(|c| value & c.1 != 0)
            .map(|c| c.0)
            .collect(),
        Style::Hex | Style::VectorType => format!("{value:#x}"),
        Style::Decimal | Style::FenceSet => value.to_string(),
    })
}

/// A whole program, with each line's address and words in a comment.
pub struct Listing<'a>(pub &'a Image);

impl Listing<'_> {
    /// The symbols that can be written as labels, and a made-up label for other branch targets.
    fn labels(&self, words: &[u32]) -> Labels {
        let Image {
            code,
            entry,
            symbols,
            ..
        } = self.0;
        let mut labels = Labels::from([(*entry, vec![(ENTRY.to_owned(), true)])]);
        let mut taken = HashSet::from([ENTRY]);
        for symbol in symbols {
            if code.has_word_at(symbol.address)
                && is_name(&symbol.name)
                && taken.insert(&symbol.name)
            {
                let label = (symbol.name.clone(), symbol.global);
                labels.entry(symbol.address).or_default().push(label);
            }
        }
        let atomics = self.0.atomics();
        for (pc, &word) in (code.address..).step_by(4).zip(words) {
            let Some(inst) = Inst::decode(word, atomics) else {
                continue;
            };
            let targets = inst.def.imms().filter(|imm| imm.style == Style::Target);
            for target in targets.map(|imm| pc.wrapping_add_signed(inst.imm(imm))) {
                if code.has_word_at(target) {
                    labels
                        .entry(target)
                        .or_insert_with(|| vec![(format!(".L{target:x}"), false)]);
                }
            }
        }
        labels
    }
}

impl fmt::Display for Listing<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (code, atomics) = (&self.0.code, self.0.atomics());
        let words = code.words();
        let labels = self.labels(&words);
        writeln!(f, "    .text")?;
        if code.address != PROGRAM_BASE {
            writeln!(f, "    .org {:#x}", code.address)?;
        }
        let mut index = 0;
        while let Some(&word) = words.get(index) {
            let pc = code.address + 4 * index as u32;
            for (name, global) in labels.get(&pc).into_iter().flatten() {
                if *global {
                    writeln!(f, "\n    .globl {name}")?;
                }
                writeln!(f, "{name}:")?;
            }
            // A prefix keeps a line of its own unless the assembler would choose the same one.
            let next = words
                .get(index + 1)
                .filter(|_| !labels.contains_key(&(pc + 4)));
            let pair = next.and_then(|&next| Inst::decode_prefixed(word, next, atomics));
            if let Some(inst) = pair.filter(|inst| inst.encode().0 == Some(word)) {
                let text = text(&inst, pc + 4, &labels);
                writeln!(
                    f,
                    "    {text:<40} # {pc:08x}: {word:08x} {:08x}",
                    words[index + 1]
                )?;
                index += 2;
                continue;
            }
            let text = match Inst::decode(word, atomics) {
                Some(inst) => text(&inst, pc, &labels),
                None => instruction(None, word, pc),
            };
            writeln!(f, "    {text:<40} # {pc:08x}: {word:08x}")?;
            index += 1;
        }
        bytes(f, &code.bytes[4 * words.len()..])?;
        self.0.data.iter().try_for_each(|segment| data(f, segment))
    }
}

fn data(f: &mut fmt::Formatter<'_>, segment: &Segment) -> fmt::Result {
    writeln!(f, "\n    .data\n    .org {:#x}", segment.address)?;
    let used = segment
        .bytes
        .iter()
        .rposition(|&byte| byte != 0)
        .map_or(0, |last| last + 1);
    bytes(f, &segment.bytes[..used])?;
    match segment.bytes.len() - used {
        0 => Ok(()),
        zeros => writeln!(f, "    .zero {zeros}"),
    }
}

fn bytes(f: &mut fmt::Formatter<'_>, bytes: &[u8]) -> fmt::Result {
    bytes.chunks(16).try_for_each(|row| {
        let row: Vec<_> = row.iter().map(|byte| format!("{byte:#04x}")).collect();
        writeln!(f, "    .byte {}", row.join(", "))
    })
}
