//! Reads assembly text into the items of its two sections.

use std::collections::{HashMap, HashSet};

use super::expr::{self, is_name, is_name_char};
use super::instruction::{self, Parsed};
use crate::file::{self, quote};
use crate::isa::{Action, Atomics};
use crate::{Error, limits};

pub enum Item {
    Label(String),
    Instruction(Parsed),
    /// An expression, stored in this many bytes.
    Value(usize, String),
    Bytes(Vec<u8>),
    Zeros(usize),
    Align(u32),
    Origin(u32),
}

/// Items with their line numbers.
pub type Section = Vec<(usize, Item)>;

#[derive(Default)]
pub struct Source {
    pub text: Section,
    pub data: Section,
    pub constants: HashMap<String, i64>,
    pub globals: HashSet<String>,
    pub atomics: Option<Atomics>,
    /// The named labels.
    pub defined: HashSet<String>,
    /// The words in operands, among them every label that is used.
    pub mentioned: HashSet<String>,
    in_data: bool,
    after_prefix: bool,
    instructions: usize,
    line: usize,
}

impl Source {
    /// Appends a text, which starts in the code section.
    pub fn read(&mut self, text: &str) -> Result<(), Error> {
        (self.in_data, self.after_prefix) = (false, false);
        for (line, text) in file::lines(text) {
            self.line = line;
            let code = text
                .split('#')
                .next()
                .and_then(|text| text.split("//").next());
            for statement in code.unwrap_or_default().split(';') {
                self.statement(statement)
                    .map_err(|message| Error::Assembly { line, message })?;
            }
        }
        Ok(())
    }

    fn section(&mut self) -> &mut Section {
        match self.in_data {
            true => &mut self.data,
            false => &mut self.text,
        }
    }

    fn push(&mut self, item: Item) {
        self.after_prefix = match &item {
            Item::Label(_) => self.after_prefix,
            Item::Instruction(parsed) => parsed.inst.def.action == Action::Prefix,
            _ => false,
        };
        let line = self.line;
        self.section().push((line, item));
    }

    /// Adds to the last item if it can, so that a large table costs little more than its bytes.
    fn bytes(&mut self, bytes: &[u8]) {
        let current = self.line;
        match self.section().last_mut() {
            Some((line, Item::Bytes(earlier))) if *line == current => earlier.extend(bytes),
            _ => self.push(Item::Bytes(bytes.to_vec())),
        }
    }

    fn constant(&self, name: &str) -> Result<i64, String> {
        let value = self.constants.get(name).copied();
        value.ok_or_else(|| format!("{} is not a constant defined above", quote(name)))
    }

    fn evaluate(&self, text: &str) -> Result<i64, String> {
        expr::evaluate(text, &|name| self.constant(name))
    }

    fn define(&mut self, name: &str) -> Result<(), String> {
        if !is_name(name) || name == "." || name.len() > limits::SYMBOL {
            return Err(format!("{} cannot be a name", quote(name)));
        }
        if !self.defined.insert(name.to_owned()) {
            return Err(format!("{} is defined twice", quote(name)));
        }
        Ok(())
    }

    fn statement(&mut self, mut text: &str) -> Result<(), String> {
        while let Some((label, rest)) = text.split_once(':') {
            let label = label.trim();
            if label.is_empty() || !label.chars().all(is_name_char) {
                break;
            }
            if !label.bytes().all(|b| b.is_ascii_digit()) {
                self.define(label)?;
            }
            self.push(Item::Label(label.to_owned()));
            text = rest;
        }
        let (name, operands) = instruction::split(text);
        for word in operands
            .iter()
            .flat_map(|operand| operand.split(|c| !is_name_char(c)))
        {
            if is_name(word) && !self.mentioned.contains(word) {
                self.mentioned.insert(word.to_owned());
            }
        }
        match name.to_ascii_lowercase() {
            name if name.is_empty() => Ok(()),
            name if name.starts_with('.') => self.directive(&name, &operands),
            name => self.instruction(&name, &operands),
        }
    }

    fn instruction(&mut self, name: &str, operands: &[&str]) -> Result<(), String> {
        for parsed in instruction::parse(name, operands, &|name| self.constant(name))? {
            if self.after_prefix && parsed.size() > 4 {
                return Err("this needs a prefix of its own, so it cannot follow one".into());
            }
            if let Some(kind) = parsed.inst.def.atomics()
                && *self.atomics.get_or_insert(kind) != kind
            {
                return Err("scalar and vector atomics share encodings: use one kind".into());
            }
            self.instructions += 1;
            if self.instructions > limits::CODE / 4 {
                return Err(format!(
                    "the code is over the limit of {} MiB",
                    limits::CODE >> 20
                ));
            }
            self.push(Item::Instruction(parsed));
        }
        Ok(())
    }

    fn directive(&mut self, name: &str, operands: &[&str]) -> Result<(), String> {
        match (name, operands) {
            (".text", []) => self.in_data = false,
            (".data" | ".rodata" | ".bss", []) => self.in_data = true,
            (".section", [section, ..]) => {
                self.in_data = !section.trim_matches('"').starts_with(".text");
            }
            (".globl" | ".global", names) => self.globals.extend(names.iter().map(|&n| n.into())),
            (".equ" | ".set", [name, value]) => {
                let value = self.evaluate(value)?;
                self.define(name)?;
                self.constants.insert((*name).to_owned(), value);
            }
            (".byte" | ".half" | ".word", values) => {
                let size = match name {
                    ".byte" => 1,
                    ".half" => 2,
                    _ => 4,
                };
                for &text in values {
                    match self.evaluate(text) {
                        Ok(value) => self.bytes(&expr::bytes(value, size)?),
                        Err(_) => self.push(Item::Value(size, text.to_owned())),
                    }
                }
            }
            (".float", values) => {
                for value in values {
                    let float: f32 = value
                        .parse()
                        .map_err(|_| format!("{} is not a float", quote(value)))?;
                    self.bytes(&float.to_le_bytes());
                }
            }
            (".zero" | ".space", [size]) => {
                let size = usize::try_from(self.evaluate(size)?).map_err(|_| "a negative size")?;
                self.push(Item::Zeros(size));
            }
            (".align" | ".p2align", [power]) => match self.evaluate(power)? {
                power @ 0..=12 => self.push(Item::Align(1 << power)),
                power => return Err(format!("`{name}` takes 0 to 12, not {power}")),
            },
            (".org", [address]) => self.push(Item::Origin(expr::word(self.evaluate(address)?)?)),
            (".type" | ".size" | ".option" | ".file" | ".attribute" | ".ident", _) => {}
            _ => {
                let count = operands.len();
                return Err(format!(
                    "no directive {} takes {count} operands",
                    quote(name)
                ));
            }
        }
        Ok(())
    }
}
