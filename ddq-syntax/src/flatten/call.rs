//! Matches the ports of each `:=` call with the parameters and results of its callee.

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
            variadic: false,
        });
        if let Some(ports) = arrange_ports(operator, path, lists, report) {
            [operator.inputs, operator.outputs] =
                ports.map(|ports| ports.into_iter().map(Some).collect());
            operator
                .properties
                .retain(|property| !names.iter().flatten().any(|name| **name == *property.name));
        }
    }
}
