//! The assembler: parse, add what is missing from the library, lay out, and encode.

mod alias;
mod expr;
mod instruction;
mod parse;

use std::collections::HashMap;

pub use expr::is_name;
use parse::{Item, Section, Source};

use crate::file::quote;
use crate::image::{ENTRY, Image, PAGE, PROGRAM_BASE, Segment, Symbol};
use crate::isa::Atomics;
use crate::{Error, limits};

pub fn assemble(text: &str) -> Result<Image, Error> {
    let mut source = link(text)?;
    let mut layout = Layout::default();
    let text = std::mem::take(&mut source.text);
    let code_end = layout.place(text, PROGRAM_BASE, limits::CODE)?;
    let data_items = layout.items.len();
    let data_base = code_end.next_multiple_of(PAGE);
    let room = limits::IMAGE - (data_base - PROGRAM_BASE) as usize;
    // An `.org` may bring the data nearer than the next page.
    let data_base = match source.data.first() {
        Some(&(_, Item::Origin(address))) => address.clamp(code_end, data_base),
        _ => data_base,
    };
    let data_end = layout.place(std::mem::take(&mut source.data), data_base, room)?;

    let segment = |address: u32, end: u32, writable| Segment {
        address,
        bytes: vec![0; (end - address) as usize],
        writable,
    };
    let mut code = segment(PROGRAM_BASE, code_end, false);
    let mut data = segment(data_base, data_end, true);
    let (mut symbols, mut entry) = (Vec::new(), (1, 0));
    for (index, (line, address, item)) in std::mem::take(&mut layout.items).into_iter().enumerate()
    {
        if let Item::Label(name) = &item
            && is_name(name)
            && !name.starts_with('.')
        {
            let global = source.globals.contains(name);
            symbols.push(Symbol {
                name: name.clone(),
                address,
                global,
            });
            if name == ENTRY {
                entry = (line, address);
            }
        }
        let lookup = |name: &str| match source.constants.get(name) {
            Some(&value) => Ok(value),
            None if name == "." => Ok(address.into()),
            None => layout.label(name, index).map(i64::from),
        };
        let bytes = encode(item, address, index < data_items, &lookup)
            .map_err(|message| Error::Assembly { line, message })?;
        let segment = if index < data_items {
            &mut code
        } else {
            &mut data
        };
        segment.bytes[(address - segment.address) as usize..][..bytes.len()]
            .copy_from_slice(&bytes);
    }

    let (line, entry) = entry;
    if !code.has_word_at(entry) {
        return Err(Error::Assembly {
            line,
            message: format!("`{ENTRY}` is not at an instruction"),
        });
    }
    let data = if data.bytes.is_empty() {
        Vec::new()
    } else {
        vec![data]
    };
    let mut image = Image {
        entry,
        code,
        data,
        symbols,
    };
    if source.atomics == Some(Atomics::Scalar) {
        image.use_scalar_atomics();
    }
    Ok(image)
}

/// Parses a text, with the start-up code before it and the functions that it lacks after it.
fn link(text: &str) -> Result<Source, Error> {
    if text.len() > limits::SOURCE {
        let limit = limits::SOURCE >> 20;
        return Err(Error::Invalid(format!(
            "the assembly text is over the limit of {limit} MiB"
        )));
    }
    let mut source = Source::default();
    source.read(text)?;
    for function in include_str!("library.s")
        .replace('\r', "")
        .split("\n\n")
        .skip(1)
    {
        let name = function.split(':').next().unwrap_or_default();
        if source.mentioned.contains(name) && !source.defined.contains(name) {
            source.read(&format!(".align 2\n{function}"))?;
        }
    }
    if !source.defined.contains(ENTRY) {
        let own = std::mem::take(&mut source.text);
        source.read(include_str!("start.s"))?;
        source.text.extend(own);
    }
    Ok(source)
}

#[derive(Default)]
struct Layout {
    /// Each item with its line and address.
    items: Vec<(usize, u32, Item)>,
    /// Each definition of a label: its index in `items`, and its address.
    labels: HashMap<String, Vec<(usize, u32)>>,
}

impl Layout {
    /// Gives addresses to a section's items, and returns its end.
    fn place(&mut self, section: Section, base: u32, room: usize) -> Result<u32, Error> {
        let mut address = base;
        for (line, item) in section {
            let fail = |message: String| Err(Error::Assembly { line, message });
            let size = match &item {
                Item::Label(name) => {
                    self.labels
                        .entry(name.clone())
                        .or_default()
                        .push((self.items.len(), address));
                    0
                }
                Item::Instruction(_) if !address.is_multiple_of(4) => {
                    return fail("this instruction is not aligned: put `.align 2` above".into());
                }
                Item::Instruction(parsed) => parsed.size(),
                Item::Value(size, _) | Item::Zeros(size) => *size,
                Item::Bytes(bytes) => bytes.len(),
                Item::Align(to) => (address.next_multiple_of(*to) - address) as usize,
                Item::Origin(to) if *to < address => {
                    return fail(format!(
                        "`.org` cannot go back from {address:#x} to {to:#x}"
                    ));
                }
                Item::Origin(to) => (to - address) as usize,
            };
            if size > room - (address - base) as usize {
                return fail(format!("the section is over its limit of {room} bytes"));
            }
            self.items.push((line, address, item));
            address += size as u32;
        }
        Ok(address)
    }

    /// The address of a label, as the item at `index` sees it.
    fn label(&self, name: &str, index: usize) -> Result<u32, String> {
        let find = || {
            if !expr::is_numbered(name) {
                return self.labels.get(name)?.first();
            }
            let all = self.labels.get(&name[..name.len() - 1])?;
            let (before, after) = all.split_at(all.partition_point(|label| label.0 < index));
            if name.ends_with('b') {
                before.last()
            } else {
                after.first()
            }
        };
        find()
            .map(|label| label.1)
            .ok_or_else(|| format!("{} is not defined", quote(name)))
    }
}

fn encode(
    item: Item,
    address: u32,
    in_code: bool,
    lookup: expr::Lookup,
) -> Result<Vec<u8>, String> {
    const NOP: u32 = 0x13;
    Ok(match item {
        Item::Instruction(parsed) => parsed
            .words(address, lookup)?
            .flat_map(u32::to_le_bytes)
            .collect(),
        Item::Value(size, text) => expr::bytes(expr::evaluate(&text, lookup)?, size)?,
        Item::Bytes(bytes) => bytes,
        // Execution may run through the padding.
        Item::Align(to) if in_code && address.is_multiple_of(4) => NOP
            .to_le_bytes()
            .repeat((address.next_multiple_of(to) - address) as usize / 4),
        Item::Label(_) | Item::Zeros(_) | Item::Align(_) | Item::Origin(_) => Vec::new(),
    })
}
