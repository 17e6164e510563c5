//! Values from the command line.

use rustc_hash::FxHashSet;

use super::Expander;
use crate::ast::Key;
use crate::flat::{Literal, Side};
use crate::nodes::{Edge, Value};
use crate::{Diagnostic, Spanned, near_miss};

impl Expander<'_, '_> {
    /// Gives the root's parameters their values. An argument replaces a value that the file gives.
    pub(super) fn bind(&mut self, arguments: &[(String, String)]) {
        if arguments.is_empty() {
            return;
        }
        let parameters = self.named_parameters();
        let symbols = &self.shared.library.symbols;
        let name_of = |edge: &Edge| edge.key.name().map_or("", |name| &*symbols[name]);
        for (name, text) in arguments {
            if let Some(edge) = parameters.iter().find(|edge| name_of(edge) == name) {
                let default = self.out.nodes.literal(edge.target);
                self.out
                    .defaults
                    .extend(default.map(|it| (edge.target, it.value.clone())));
                let value = Value::Literal(Literal::Argument(text.as_str().into()));
                self.out.nodes.replace_value(
                    edge.target,
                    Spanned {
                        value,
                        span: edge.span,
                    },
                );
                continue;
            }
            let names: Vec<&str> = parameters.iter().map(name_of).collect();
            let error = Diagnostic::error(format!("the script has no parameter `{name}`"));
            self.shared.report.push(match names[..] {
                [] => error.remedy(format!("declare it with `newop < [{name}]`")),
                _ => error
                    .note(format!("its parameters: {}", names.join(", ")))
                    .suggest(near_miss(name, names.iter().copied())),
            });
        }
    }

    fn named_parameters(&mut self) -> Vec<Edge> {
        let nodes = &mut self.out.nodes;
        let mut edges: Vec<Edge> = self
            .out
            .root
            .iter()
            .flat_map(|&root| nodes.edges(root))
            .copied()
            .collect();
        let is_input = |edge: &&Edge| {
            edge.side == Some(Side::Input) || matches!(edge.key, Key::Port(Side::Input, _))
        };
        let inputs: FxHashSet<_> = edges
            .iter()
            .filter(is_input)
            .map(|edge| nodes.find(edge.target))
            .collect();
        edges.retain(|edge| edge.key.name().is_some() && inputs.contains(&nodes.find(edge.target)));
        edges.sort_by_key(|edge| edge.span);
        edges
    }
}
