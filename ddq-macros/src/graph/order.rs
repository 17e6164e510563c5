//! Dataflow order, in which types are inferred and fused operators take their turns.

use ddq_syntax::flat::{Graph, ObjectId, Operator, Side};

/// The graph's operators, each after a writer of each of its inputs, as far as loops allow.
/// A reader follows its writer closely, so that neighbours fall into one fused region.
pub fn dataflow(graph: &Graph) -> Vec<&Operator> {
    // A family counts as one object, since which members meet is not known yet.
    let node = |id: ObjectId| match &graph[id].member {
        Some(member) => graph.objects.len() + member.family.index(),
        None => id.index(),
    };
    let nodes = graph.objects.len() + graph.families.len();
    let mut filled = vec![false; nodes];
    for (index, object) in graph.objects.iter().enumerate() {
        filled[node(ObjectId(index as u32))] |= object.literal.is_some();
    }
    for parameter in &graph.parameters {
        filled[node(parameter.object)] = true;
    }

    let mut readers = vec![Vec::new(); nodes];
    let mut missing = vec![0; graph.operators.len()];
    for (index, operator) in graph.operators.iter().enumerate() {
        for object in objects(operator, Side::Input).filter(|&id| !filled[node(id)]) {
            readers[node(object)].push(index);
            missing[index] += 1;
        }
    }

    let all = 0..graph.operators.len();
    let sources = all.clone().rev().filter(|&index| missing[index] == 0);
    // Below the sources lie all operators, for those that nothing ever makes ready.
    let mut stack: Vec<_> = all.rev().chain(sources).collect();
    let mut placed = vec![false; graph.operators.len()];
    let mut order = Vec::new();
    while let Some(index) = stack.pop() {
        if std::mem::replace(&mut placed[index], true) {
            continue;
        }
        let operator = &graph.operators[index];
        order.push(operator);
        for object in objects(operator, Side::Output) {
            for reader in std::mem::take(&mut readers[node(object)]).into_iter().rev() {
                missing[reader] -= 1;
                if missing[reader] == 0 {
                    stack.push(reader);
                }
            }
        }
    }
    order
}

/// The objects on one side of an operator. Only a signature can place `f.name = x`, so it counts
/// as an output, which holds nobody back.
fn objects(operator: &Operator, side: Side) -> impl Iterator<Item = ObjectId> {
    let (ports, waits) = match side {
        Side::Input => (&operator.inputs, &operator.after[..]),
        Side::Output => (&operator.outputs, &[][..]),
    };
    let named = (operator.properties.iter())
        .filter(move |property| property.side.unwrap_or(Side::Output) == side);
    (ports.iter().flatten().chain(waits))
        .map(|port| port.object)
        .chain(named.map(|property| property.object))
}
