//! Matches the ports of each `:=` call with the parameters and results of its callee.

use rustc_hash::FxHashSet;

use crate::check::Hints;
use crate::flat::{Flat, Name, Source, Terminal};
use crate::{Diagnostic, PortList, Report, Severity, arrange_ports};

pub(super) fn match_ports(flat: &mut Flat, report: &mut Report) {
    let mut callees = Vec::new();
    for graph in &flat.graphs {
        let names = |terminals: &[Terminal]| -> Vec<Name> {
            terminals
                .iter()
                .map(|it| it.name.clone().unwrap_or_default())
                .collect()
        };
        callees.push((
            graph.path.clone().unwrap_or_default(),
            [names(&graph.parameters), names(&graph.results)],
        ));
        for parameter in graph.parameters.iter().filter(|_| graph.path.is_some()) {
            if let Some(literal) = &graph[parameter.object].literal {
                let error = Diagnostic::error(
                    "a file that is called with `:=` cannot give its parameter a value",
                );
                report.push(
                    error
                        .label(literal.span, "")
                        .label(parameter.span, "the parameter"),
                );
            }
        }
    }
    for operator in flat
        .graphs
        .iter_mut()
        .flat_map(|graph| &mut graph.operators)
    {
        let Source::Call(id) = operator.source else {
            continue;
        };
        if !report.wants(Severity::Error, operator.span) {
            continue;
        }
        let (path, names) = &callees[id.index()];
        let names = names
            .each_ref()
            .map(|names| names.iter().map(|name| &**name).collect::<Vec<_>>());
        let lists = names.each_ref().map(|names| PortList {
            names,
            optional: &[],
            variadic: false,
        });
        if let Some(ports) = arrange_ports(operator, path, lists, report) {
            [operator.inputs, operator.outputs] =
                ports.map(|ports| ports.into_iter().map(Some).collect());
            if !operator.properties.is_empty() {
                let ports: FxHashSet<&str> = names.iter().flatten().copied().collect();
                (operator.properties).retain(|property| !ports.contains(&*property.name));
            }
        }
    }
}

/// Reports each operator that stands for an object, unless the callee that takes it has been refused.
pub(super) fn report_operators_as_objects(flat: &Flat, hints: &[Hints], report: &mut Report) {
    for (graph, own) in flat.graphs.iter().zip(hints) {
        if own.operators_as_objects.is_empty() {
            continue;
        }
        let mut explained = FxHashSet::default();
        for operator in &graph.operators {
            if let Source::Call(callee) = operator.source {
                let positions = hints[callee.index()].operator_parameters.iter();
                explained
                    .extend(positions.filter_map(|&at| Some((*operator.inputs.get(at)?)?.span)));
            }
        }
        for (span, error) in &own.operators_as_objects {
            if !explained.contains(span) {
                report.push(error.clone());
            }
        }
    }
}
