//! Loops, indexed names and their sizes.

use std::ops::Range;

use super::{Expander, Stop};
use crate::ast::{For, Key, Member, Size, Sized, Subscript};
use crate::flat::{Expr, Index, Literal, Loop, LoopId};
use crate::nodes::{NodeId, Scope, Value};
use crate::symbol::Symbol;
use crate::{Diagnostic, FileId, Severity, Span, Spanned};

/// What cannot be expanded until some sizes have values, which another file may give.
#[derive(Clone, Copy)]
pub(super) enum Waiting<'a> {
    Loop(&'a Sized),
    /// A member, and the node that stands in for it meanwhile.
    Member(&'a Member, NodeId, Span),
}

impl<'a> Expander<'a, '_> {
    /// Expands the statements whose sizes have become known, and says whether there were any.
    pub(super) fn resume_sized(&mut self) -> Result<bool, Stop> {
        let waiting = std::mem::take(&mut self.waiting);
        let mut unknown = Vec::new();
        for &(instance, work) in &waiting {
            self.enter(instance);
            let (Waiting::Loop(Sized { sizes, .. }) | Waiting::Member(Member { sizes, .. }, ..)) =
                work;
            match (
                sizes.iter().find(|&&size| self.value_of(size).is_none()),
                work,
            ) {
                (Some(size), _) => {
                    self.spend(sizes.len() as u64, size.span)?;
                    unknown.push(size);
                    self.waiting.push((instance, work));
                }
                (None, Waiting::Loop(sized)) => self.statement(&sized.statement)?,
                (None, Waiting::Member(member, stand_in, span)) => {
                    let node = self.member(member, span)?;
                    self.out.nodes.unify(stand_in, node, span);
                }
            }
        }
        if waiting.is_empty() || unknown.len() < waiting.len() {
            return Ok(!waiting.is_empty());
        }
        for size in unknown {
            let name = &self.shared.library.symbols[size.value];
            let remedy = match size.span.file {
                FileId::TOKENS => {
                    format!("write `{{ {name} }}` for a Rust value, or set `{name} = 8`")
                }
                _ => format!(
                    "set `{name} = 8`, or make it a parameter, `newop < [{name}]`, and give `{name}=8` on the command line"
                ),
            };
            self.shared.report.push(
                Diagnostic::error(format!("the size `{name}` has no value"))
                    .label(size.span, "")
                    .note("a size is fixed before the graph runs, so neither an operator nor a `:=` call can supply it")
                    .remedy(remedy),
            );
        }
        Err(Stop)
    }

    fn value_of(&mut self, size: Spanned<Symbol>) -> Option<Spanned<&Literal>> {
        let node = self.name(size.value, size.span);
        let root = self.out.nodes.find(node);
        self.out.nodes.literal(root)
    }

    pub(super) fn for_loop(&mut self, for_loop: &'a For) -> Result<(), Stop> {
        let outer = self.scope;
        let (start, end) = (
            self.evaluate(&for_loop.start)?,
            self.evaluate(&for_loop.end)?,
        );
        self.spend(1, for_loop.span)?;
        let turns = start
            .to_int()
            .zip(end.to_int())
            .map(|(start, end)| length(&(start..end)));
        if turns.is_none_or(|turns| turns > 1) {
            self.refuse_shared(for_loop);
        }
        // In a script every size is a number, except in a rehearsal.
        if let (&Expr::Int(start), &Expr::Int(end)) = (&start, &end)
            && (self.shared.unroll || (self.rehearsal.is_some() && start >= end))
        {
            self.spend(length(&(start..end)), for_loop.span)?;
            return (start..end).try_for_each(|turn| self.turn(for_loop, Expr::Int(turn)));
        }
        let name = self.shared.library.symbols[for_loop.variable.value].clone();
        let id = LoopId(self.out.loops.len() as u32);
        self.out.loops.push(Loop {
            variable: Spanned {
                value: name,
                span: for_loop.variable.span,
            },
            start,
            end,
            parent: outer.id,
        });
        if let Some(rehearsal) = &mut self.rehearsal {
            rehearsal.add_loop(outer, id, for_loop.span);
        }
        self.scope = Scope {
            depth: outer.depth + 1,
            id: Some(id),
        };
        self.out.scopes.push(self.scope);
        self.turn(for_loop, Expr::Counter(id))?;
        self.scope = outer;
        Ok(())
    }

    /// Each turn's reader of such an object would get the values of all turns.
    fn refuse_shared(&mut self, for_loop: &For) {
        let (symbols, families) = (
            &self.shared.library.symbols,
            &self.current.unit.file.families,
        );
        for object in &for_loop.shared {
            // A family's bare name passes all of it to a composite, which picks the members.
            let is_family = !object.is_member && families.contains(&object.name);
            if is_family || !self.shared.report.wants(Severity::Error, object.written) {
                continue;
            }
            let (name, variable) = (&symbols[object.name], &symbols[for_loop.variable.value]);
            let (what, others) = if object.is_member {
                ("this member of ", ", …")
            } else {
                ("", "")
            };
            let error = Diagnostic::error(format!(
                "{what}`{name}` is one object, but each turn of the loop writes and reads it"
            ));
            self.shared.report.push(
                error
                    .label(object.written, "every turn writes it")
                    .label(object.read, "and would read the values of all turns")
                    .remedy(format!(
                        "give each turn its own: `{name}({variable}{others})`"
                    )),
            );
        }
    }

    fn turn(&mut self, for_loop: &'a For, counter: Expr) -> Result<(), Stop> {
        self.counters.push(counter);
        for_loop
            .body
            .iter()
            .try_for_each(|statement| self.statement(statement))?;
        self.counters.pop();
        Ok(())
    }

    fn evaluate(&mut self, size: &Size) -> Result<Expr, Stop> {
        Ok(match size {
            Size::Int(int) => Expr::Int(*int),
            Size::Counter(depth) => self.counters[*depth].clone(),
            Size::Rust(id) => Expr::Rust(*id),
            Size::Name(name) => {
                let Some(literal) = self.value_of(*name) else {
                    unreachable!("a statement waits for its sizes")
                };
                match to_expr(literal.value) {
                    Some(expr) => expr,
                    None => {
                        let (text, given) =
                            (format!("it is {}", literal.value.quoted()), literal.span);
                        let message = format!(
                            "the size `{}` must be an integer",
                            self.shared.library.symbols[name.value]
                        );
                        return Err(self.stop(
                            Diagnostic::error(message)
                                .label(name.span, "")
                                .label(given, text),
                        ));
                    }
                }
            }
            Size::Binary(operation, operands, span) => {
                match (self.evaluate(&operands[0])?, self.evaluate(&operands[1])?) {
                    (Expr::Int(a), Expr::Int(b)) => {
                        Expr::Int(operation.apply(a, b).ok_or_else(|| {
                            let fault = if b == 0 {
                                "divides by zero"
                            } else {
                                "overflows"
                            };
                            self.stop(
                                Diagnostic::error(format!("this index {fault}"))
                                    .label(*span, format!("its operands are {a} and {b}")),
                            )
                        })?)
                    }
                    (a, b) => Expr::Binary(*operation, Box::new([a, b])),
                }
            }
        })
    }

    pub(super) fn member(&mut self, member: &Member, span: Span) -> Result<NodeId, Stop> {
        let (family, subscripts) = (self.name(member.family, span), &member.subscripts);
        let mut indices = Vec::with_capacity(subscripts.len());
        for subscript in subscripts {
            indices.push(match subscript {
                Subscript::At(at) => Index::At(self.evaluate(at)?),
                Subscript::Range(start, end) => {
                    Index::Range(self.evaluate(start)?, self.evaluate(end)?)
                }
            });
        }
        let is_run = indices
            .iter()
            .any(|index| matches!(index, Index::Range(..)));
        if is_run && let Some(rehearsal) = &mut self.rehearsal {
            rehearsal.add_run(self.scope, indices.clone(), member.weight(), span);
        }
        if !self.shared.unroll || !is_run {
            return Ok(self.member_at(family, indices, span));
        }

        // The first value and the number of values in each dimension.
        let int = |expr: &Expr| expr.to_int().unwrap_or_default();
        let extent = |index: &Index| match index {
            Index::At(at) => (int(at), 1),
            Index::Range(start, end) => (int(start), length(&(int(start)..int(end)))),
        };
        let extents: Vec<(i64, u64)> = indices.iter().map(extent).collect();
        let count = extents
            .iter()
            .fold(1, |count: u64, extent| count.saturating_mul(extent.1));
        self.spend(count.saturating_mul(member.weight()), span)?;
        let mut members = Vec::new();
        for mut rest in 0..count {
            for (index, &(first, values)) in indices.iter_mut().zip(&extents).rev() {
                *index = Index::At(Expr::Int(first + (rest % values) as i64));
                rest /= values;
            }
            members.push(self.member_at(family, indices.clone(), span));
        }
        let run = self.fresh(span, Some(Value::Run(members[..].into())));
        self.heirs
            .extend(members.into_iter().map(|member| (member, run)));
        Ok(run)
    }

    fn member_at(&mut self, family: NodeId, indices: Vec<Index>, span: Span) -> NodeId {
        let family = self.out.nodes.find(family);
        let scope = self
            .out
            .scope_of(&indices)
            .max(self.out.nodes.scope(family));
        let table = &mut self.out.indices;
        let key = *self
            .index_keys
            .entry(indices)
            .or_insert_with_key(|indices| {
                table.push(indices.clone());
                table.len() as u32 - 1
            });
        let before = self.out.nodes.len();
        let member = self
            .out
            .nodes
            .property(family, Key::Member(key), span, scope);
        if self.out.nodes.len() > before {
            self.heirs.push((member, family));
        }
        member
    }
}

impl super::Expansion {
    /// The innermost loop whose variable the indices mention.
    pub fn scope_of(&self, indices: &[Index]) -> Scope {
        let of_index = |index: &Index| match index {
            Index::At(at) => self.scope_of_expr(at),
            Index::Range(start, end) => self.scope_of_expr(start).max(self.scope_of_expr(end)),
        };
        indices.iter().map(of_index).max().unwrap_or_default()
    }

    fn scope_of_expr(&self, expr: &Expr) -> Scope {
        match expr {
            Expr::Counter(id) => self.scopes[id.index()],
            Expr::Binary(_, operands) => self
                .scope_of_expr(&operands[0])
                .max(self.scope_of_expr(&operands[1])),
            Expr::Int(_) | Expr::Rust(_) => Scope::default(),
        }
    }
}

/// A literal as a size or a count.
pub(crate) fn to_expr(literal: &Literal) -> Option<Expr> {
    match literal {
        Literal::Rust(id) => Some(Expr::Rust(*id)),
        Literal::Counter(id) => Some(Expr::Counter(*id)),
        _ => literal.to_int()?.try_into().ok().map(Expr::Int),
    }
}

pub(super) fn length(range: &Range<i64>) -> u64 {
    if range.is_empty() {
        0
    } else {
        range.end.abs_diff(range.start)
    }
}
