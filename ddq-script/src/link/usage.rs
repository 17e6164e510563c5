//! How each object is used, as far as an operator that reuses its outputs must know.

use ddq_syntax::Spanned;
use ddq_syntax::flat::{Expr, Flat};

use super::{Bound, Target};
use crate::code::Usage;

/// For each graph, the usage of each object.
pub(super) fn survey(flat: &Flat, bound: &[Vec<Bound>]) -> Vec<Vec<Usage>> {
    let mut all: Vec<Vec<Usage>> = Vec::new();
    for (graph, bound) in flat.graphs.iter().zip(bound) {
        let queued = |depth: &Spanned<Expr>| depth.value.to_int() != Some(1);
        let mut usages: Vec<_> = (graph.objects.iter())
            .map(|object| Usage {
                writers: 0,
                is_moved: object.depth.as_ref().is_some_and(queued),
            })
            .collect();
        for port in bound.iter().flat_map(|bound| &bound.ports[1]) {
            usages[port.object.index()].writers += 1;
        }
        all.push(usages);
    }
    // A call takes an argument if its callee needs to own it, and graphs may call one another.
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for (index, bound) in bound.iter().enumerate().rev() {
            for Bound { target, ports, .. } in bound {
                for (input, port) in ports[0].iter().enumerate() {
                    let takes = match *target {
                        Target::Code(ref code) => code.takes(input),
                        Target::Call(callee) => {
                            let parameter = flat[callee].parameters[input].object;
                            all[callee.index()][parameter.index()].is_moved
                        }
                    };
                    let is_moved = &mut all[index][port.object.index()].is_moved;
                    if takes && !*is_moved {
                        (*is_moved, changed) = (true, flat.graphs.len() > 1);
                    }
                }
            }
        }
    }
    all
}
