//! Index expressions.

use super::{Parsed, Parser, fail};
use crate::ast::{Size, Subscript};
use crate::flat::{Arithmetic, Literal};
use crate::lex::Kind;
use crate::symbol::Symbol;
use crate::{Diagnostic, Spanned, limits};

/// The infix operations, loosest first.
const LEVELS: [&[(&str, Arithmetic)]; 2] = [
    &[("+", Arithmetic::Add), ("-", Arithmetic::Sub)],
    &[
        ("*", Arithmetic::Mul),
        ("/", Arithmetic::Div),
        ("%", Arithmetic::Rem),
    ],
];

impl Parser<'_> {
    /// `(i + 1, 0..n)`
    pub(super) fn subscripts(&mut self) -> Parsed<Vec<Subscript>> {
        self.expect("(")?;
        let mut subscripts = Vec::new();
        loop {
            let start = self.size()?;
            subscripts.push(if self.eat("..") {
                self.file.repeats = true;
                Subscript::Range(start, self.size()?)
            } else {
                Subscript::At(start)
            });
            if !self.eat(",") {
                self.expect(")")?;
                return Ok(subscripts);
            }
        }
    }

    pub(super) fn size(&mut self) -> Parsed<Size> {
        self.operands = 0;
        self.infix(0)
    }

    fn infix(&mut self, level: usize) -> Parsed<Size> {
        let Some(operations) = LEVELS.get(level) else {
            return self.operand();
        };
        let first = self.span();
        let mut left = self.infix(level + 1)?;
        while let Some(&(_, operation)) = operations.iter().find(|(mark, _)| self.eat(mark)) {
            let right = self.infix(level + 1)?;
            left = Size::Binary(operation, Box::new([left, right]), self.since(first));
        }
        Ok(left)
    }

    fn operand(&mut self) -> Parsed<Size> {
        let span = self.span();
        self.operands += 1;
        if self.operands > limits::EXPRESSION_SIZE {
            return fail(
                Diagnostic::error(format!(
                    "this index has more than {} parts",
                    limits::EXPRESSION_SIZE
                ))
                .label(span, ""),
            );
        }
        if self.eat("(") {
            let inner = self.infix(0)?;
            return self.expect(")").map(|()| inner);
        }
        if self.eat("-") {
            let operands = Box::new([Size::Int(0), self.operand()?]);
            return Ok(Size::Binary(Arithmetic::Sub, operands, self.since(span)));
        }
        match self.peek(0) {
            Kind::Number(_) => match self.number()? {
                Literal::Int(int) if let Ok(int) = i64::try_from(int) => Ok(Size::Int(int)),
                _ => fail(
                    Diagnostic::error("an index must be an integer of 64 bits").label(span, ""),
                ),
            },
            Kind::RustBrace(id) => Ok(Size::Rust(self.fragment(id))),
            Kind::Name(name @ (Symbol::MIN | Symbol::MAX)) if self.sees(1, "(") => {
                self.at += 2;
                let first = self.infix(0)?;
                self.expect(",")?;
                let operands = Box::new([first, self.infix(0)?]);
                self.expect(")")?;
                let operation = if name == Symbol::MIN {
                    Arithmetic::Min
                } else {
                    Arithmetic::Max
                };
                Ok(Size::Binary(operation, operands, self.since(span)))
            }
            Kind::Name(name) => {
                self.at += 1;
                Ok(self.counter(name).map(Size::Counter).unwrap_or_else(|| {
                    let name = Spanned { value: name, span };
                    self.uses.entry(name.value).or_default().all += 1;
                    self.sizes.push(name);
                    Size::Name(name)
                }))
            }
            _ => fail(self.expected("an index")),
        }
    }
}
