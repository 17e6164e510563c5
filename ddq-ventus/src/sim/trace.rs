//! One line of an instruction trace.

use std::fmt;

use super::code::Code;
use crate::register::Register;

/// An instruction that a warp has run. It displays as one line, with the values written.
#[non_exhaustive]
pub struct Step<'a> {
    /// The workgroup's coordinates.
    pub workgroup: [u32; 3],
    /// The warp's index in the workgroup.
    pub warp: u32,
    /// The address of the instruction, or of its prefix.
    pub pc: u32,
    /// The lanes that were active, one bit each.
    pub mask: u32,
    /// The register written, and its value now: one word, or one for each lane.
    pub written: Option<(Register, &'a [u32])>,
    pub(super) code: &'a Code,
}

impl fmt::Display for Step<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            workgroup: [x, y, z],
            warp,
            pc,
            mask,
            written,
            code,
        } = self;
        let text = code.text(code.index(*pc));
        write!(f, "({x},{y},{z}) w{warp} {mask:08x} {pc:08x}: ")?;
        let Some((register, values)) = written else {
            return f.write_str(&text);
        };
        write!(f, "{text:<32} {register} =")?;
        values
            .iter()
            .try_for_each(|value| write!(f, " {value:08x}"))
    }
}

impl fmt::Debug for Step<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
