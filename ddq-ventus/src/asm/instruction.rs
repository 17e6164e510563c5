//! Turns one written instruction into words.

use super::alias;
use super::expr::{self, Lookup};
use crate::file::quote;
use crate::isa::{self, Action, Csr, Def, Imm, Inst, Operand, Reg, Style, rounding};
use crate::register::Register;

/// An instruction that may still wait for the address of a label.
pub struct Parsed {
    pub inst: Inst,
    late: Option<(Imm, String)>,
}

/// Splits `name a, b` into its name and operands.
pub fn split(statement: &str) -> (&str, Vec<&str>) {
    let statement = statement.trim();
    match statement.split_once(char::is_whitespace) {
        Some((name, rest)) => (name, rest.split(',').map(str::trim).collect()),
        None => (statement, Vec::new()),
    }
}

/// Parses a statement, which aliases and tuples can make several instructions.
pub fn parse(name: &str, operands: &[&str], constants: Lookup) -> Result<Vec<Parsed>, String> {
    if let ("li", &[rd, value]) = (name, operands) {
        if let Ok(value) = expr::evaluate(value, constants) {
            let value = expr::word(value)? as i32;
            if Imm::I.range().contains(&value) {
                return real("addi", &[rd, "zero", &value.to_string()], constants);
            }
        } else if let Some(float) = value.parse::<f32>().ok().filter(|_| value.contains('.')) {
            return parse(name, &[rd, &float.to_bits().to_string()], constants);
        }
    }
    let Some(expansion) = alias::expand(name, operands) else {
        return real(name, operands, constants);
    };
    let mut all = Vec::new();
    for (name, operands) in expansion.split(';').map(split) {
        all.extend(real(name, &operands, constants)?);
    }
    Ok(all)
}

fn real(name: &str, operands: &[&str], constants: Lookup) -> Result<Vec<Parsed>, String> {
    let vector = operands
        .first()
        .is_some_and(|operand| operand.starts_with('v'));
    let def = match isa::named(name) {
        [] if alias::exists(name) => {
            return Err(format!(
                "`{name}` does not take {} operands",
                operands.len()
            ));
        }
        [] => return Err(format!("unknown instruction {}", quote(name))),
        [_, scalar] if !vector => *scalar,
        [def, ..] => *def,
    };
    let vector_type = operands.get(2..).unwrap_or_default().join(",");
    let mut operands = operands.to_vec();
    match def.operands.last() {
        Some(&Operand::Imm(Imm::ROUNDING)) if operands.len() + 1 == def.operands.len() => {
            operands.push("dyn");
        }
        Some(Operand::Imm(imm)) if imm.style == Style::VectorType && operands.len() > 3 => {
            operands.splice(2.., [&*vector_type]);
        }
        _ => {}
    }
    if operands.len() != def.operands.len() {
        let (wanted, given) = (def.operands.len(), operands.len());
        return Err(format!("`{name}` takes {wanted} operands, not {given}"));
    }

    let (mut registers, mut immediates) = (Vec::new(), Vec::new());
    for (operand, &text) in def.operands.iter().zip(&operands) {
        match *operand {
            Operand::Reg(reg) => registers.push((reg, register(reg, text)?)),
            Operand::Imm(imm) => immediates.push((imm, text)),
            Operand::Mask if text == "v0" => {}
            Operand::Mask => return Err(format!("`{name}` selects by `v0`, not {}", quote(text))),
            Operand::Memory(imm, reg) => {
                let (offset, base) = (text.strip_suffix(')').and_then(|t| t.rsplit_once('(')))
                    .ok_or_else(|| format!("expected `offset(base)`, not {}", quote(text)))?;
                registers.push((reg, register(reg, base.trim())?));
                match (imm, offset.trim()) {
                    (Some(imm), "") => immediates.push((imm, "0")),
                    (Some(imm), offset) => immediates.push((imm, offset)),
                    (None, "" | "0") => {}
                    (None, _) => return Err(format!("`{name}` takes no offset")),
                }
            }
        }
    }
    (0..tuple_length(def, &registers)?)
        .map(|element| {
            let mut parsed = Parsed {
                inst: Inst::new(def),
                late: None,
            };
            for &(reg, register) in &registers {
                parsed
                    .inst
                    .set_reg(reg.field, element_of(register, element));
            }
            for &(imm, text) in &immediates {
                if element > 0 && moves_words(def) {
                    parsed.immediate(imm, &format!("({text}) + {}", 4 * element), constants)?;
                } else {
                    parsed.immediate(imm, text, constants)?;
                }
            }
            Ok(parsed)
        })
        .collect()
}

fn register(reg: Reg, text: &str) -> Result<Register, String> {
    let register: Register = text
        .parse()
        .map_err(|error: crate::Error| error.to_string())?;
    if register.is_vector() != reg.vector {
        let kind = if reg.vector { "vector" } else { "scalar" };
        return Err(format!("expected a {kind} register, not `{text}`"));
    }
    Ok(register)
}

/// Whether it is a vector load or store of a word at `offset(base)`.
fn moves_words(def: &Def) -> bool {
    use Action::{Gather, PrivateLoad, PrivateStore, Scatter};
    matches!(def.action, Gather(w) | Scatter(w) | PrivateLoad(w) | PrivateStore(w) if w.bytes() == 4)
        && def.imms().count() == 1
}

fn element_of(register: Register, element: u8) -> u8 {
    register.number()
        + if register.numbers().len() > 1 {
            element
        } else {
            0
        }
}

/// How many instructions it becomes: one for each register of its tuples.
fn tuple_length(def: &Def, registers: &[(Reg, Register)]) -> Result<u8, String> {
    let lengths = || {
        registers
            .iter()
            .map(|(_, register)| register.numbers().len() as u8)
    };
    let length = lengths().max().unwrap_or(1);
    if length == 1 {
        return Ok(1);
    }
    let arithmetic = matches!(
        def.action,
        Action::Vector(_) | Action::VectorOverwrite(_) | Action::Logic(_) | Action::Special(_)
    );
    if !arithmetic && !moves_words(def) {
        return Err(format!("`{}` takes no tuples", def.name));
    }
    let (first, sources) = (registers[0].1, &registers[1..]);
    if lengths().next() != Some(length)
        || lengths()
            .skip(1)
            .any(|n| n > 1 && (n != length || !arithmetic))
    {
        return Err(
            "tuples must match the first operand's length, and cannot be an address".into(),
        );
    }
    for &(_, source) in sources
        .iter()
        .filter(|(reg, _)| reg.vector && def.destination().is_some())
    {
        let written = |element| first.number()..element_of(first, element);
        if (1..length).any(|element| written(element).contains(&element_of(source, element))) {
            return Err(format!(
                "`{first}` would overwrite `{source}` before it is read"
            ));
        }
    }
    Ok(length)
}

impl Parsed {
    fn immediate(&mut self, imm: Imm, text: &str, constants: Lookup) -> Result<(), String> {
        if imm.style == Style::Target {
            self.late = Some((imm, text.to_owned()));
            return Ok(());
        }
        match keyword(imm.style, text).map_or_else(|| expr::evaluate(text, constants), Ok) {
            Ok(value) => self.set(imm, value),
            Err(_) if [Imm::I, Imm::S, Imm::U].contains(&imm) => {
                self.late = Some((imm, text.to_owned()));
                Ok(())
            }
            Err(message) => Err(message),
        }
    }

    fn set(&mut self, imm: Imm, value: i64) -> Result<(), String> {
        let range = imm.extended().range();
        let value = i32::try_from(value)
            .ok()
            .filter(|value| range.contains(value))
            .ok_or_else(|| {
                let what = if imm.style == Style::Target {
                    "the distance "
                } else {
                    ""
                };
                let (name, low, high) = (&self.inst.def.name, range.start(), range.end());
                format!("{what}{value} is out of range: `{name}` takes {low} to {high}")
            })?;
        self.inst.set_imm(imm, value);
        Ok(())
    }

    pub fn size(&self) -> usize {
        if self.inst.encode().0.is_some() { 8 } else { 4 }
    }

    /// Its words, if they start at `address`.
    pub fn words(
        mut self,
        address: u32,
        symbols: Lookup,
    ) -> Result<impl Iterator<Item = u32> + use<>, String> {
        if let Some((imm, text)) = self.late.take() {
            let mut value = expr::evaluate(&text, symbols)?;
            if imm.style == Style::Target {
                let pc = address + self.size() as u32 - 4;
                value = i64::from(expr::word(value)?.wrapping_sub(pc) as i32);
                if value % 2 != 0 {
                    return Err(format!("the target {} is at an odd address", quote(&text)));
                }
            }
            self.set(imm, value)?;
        }
        if let Some(other) = self.inst.shadowed_by() {
            let (name, other) = (&self.inst.def.name, &other.name);
            return Err(format!(
                "with these operands `{name}` has the encoding of `{other}`"
            ));
        }
        let (prefix, word) = self.inst.encode();
        Ok(prefix.into_iter().chain([word]))
    }
}

/// The value of an immediate that is written as a word.
fn keyword(style: Style, text: &str) -> Option<i64> {
    match style {
        Style::Csr => Csr::from_name(text).map(|csr| csr.number().into()),
        Style::Rounding => rounding::NAMES
            .iter()
            .position(|&n| n == text)
            .map(|mode| mode as i64),
        Style::FenceSet if !text.is_empty() => text
            .chars()
            .try_fold(0, |set, c| Some(set | 8 >> "iorw".find(c)?)),
        Style::VectorType => text.split(',').try_fold(0, |bits, word| match word {
            "e32" => Some(bits | 0x10),
            "ta" => Some(bits | 0x40),
            "ma" => Some(bits | 0x80),
            "m1" | "tu" | "mu" => Some(bits),
            _ => None,
        }),
        _ => None,
    }
}
