//! What each type file says of its `newtype`.

use super::{Classes, warn_if_misspelt};
use crate::expand::{Shared, expand};
use crate::flat::Type;
use crate::{Diagnostic, Spanned, limits};

const PROPERTIES: [&str; 5] = ["new", "del", "ser", "deser", "size"];

pub(super) fn types(shared: &mut Shared<'_>) -> Option<Vec<Type>> {
    let (mut types, mut aliases) = (Vec::new(), Vec::new());
    let symbols = &shared.library.symbols;
    for site in &shared.library.types {
        let (mut properties, mut alias) = (Vec::new(), None);
        if let Some(unit) = site.unit {
            let expansion = expand(shared, unit, &[]).ok()?;
            let (nodes, root) = (&expansion.nodes, expansion.root?);
            Classes::new(&expansion, symbols, true, shared.report);
            for edge in nodes.edges(root) {
                if let (Some(name), Some(literal)) = (edge.key.name(), nodes.literal(edge.target)) {
                    if !PROPERTIES.contains(&&*symbols[name]) {
                        warn_if_misspelt(edge, &symbols[name], &PROPERTIES, shared.report);
                        continue;
                    }
                    properties.push((
                        symbols[name].clone(),
                        Spanned {
                            value: literal.value.clone(),
                            span: literal.span,
                        },
                    ));
                }
            }
            alias = expansion
                .types
                .iter()
                .find(|(node, _)| nodes.root(*node) == nodes.root(root))
                .map(|(_, id)| id.value);
        }
        types.push(Type {
            path: symbols[site.path].clone(),
            span: site.span,
            external: site.unit.is_none(),
            properties,
        });
        aliases.push(alias);
    }
    // `newtype = load_type(other)` is the other type, with any properties that the file adds.
    for index in 0..types.len() {
        let chain = std::iter::successors(aliases[index], |alias| aliases[alias.index()]);
        for (depth, alias) in chain.enumerate() {
            let other: Type = types[alias.index()].clone();
            let this = &mut types[index];
            if depth == limits::INCLUSION_DEPTH {
                shared.report.push(
                    Diagnostic::error(format!("the type `{}` is defined by itself", this.path))
                        .label(this.span, ""),
                );
                break;
            }
            if other.external {
                (this.path, this.external) = (other.path, true);
            }
            for property in other.properties {
                if this.properties.iter().all(|own| own.0 != property.0) {
                    this.properties.push(property);
                }
            }
        }
    }
    Some(types)
}
