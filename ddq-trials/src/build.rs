//! Makes a graph of a [`Spec`] with the builder.

use ddq_core::raw::Problem;
use ddq_core::{Builder, Object, called};

use crate::TrialGraph;
use crate::operators::{self as ops, Owned};
use crate::spec::{Kind, Spec, Type};

pub fn build(spec: &Spec) -> TrialGraph {
    let mut graph = Builder::new();
    let t = graph.object();
    let (mut numbers, mut flags, mut owned) = (Vec::new(), Vec::new(), Vec::new());
    for (index, object) in spec.objects.iter().enumerate() {
        // Each index has an object of each type, and only the right one is connected.
        numbers.push(match object.value {
            Some(value) if object.consumable => graph.initial(value),
            Some(value) => graph.constant(value),
            None => graph.object::<u64>(),
        });
        flags.push(graph.object::<bool>());
        owned.push(graph.object::<Owned>());
        if object.ty == Type::Number {
            graph.depth(numbers[index], object.depth);
            graph.name(numbers[index], format!("o{index}"));
        }
    }
    for &(a, b) in &spec.shares {
        graph.share(owned[a], owned[b]);
    }
    for (index, node) in spec.nodes.iter().enumerate() {
        let (id, limit): (Object<u64>, _) = (
            graph.constant(index as u64),
            graph.constant(if let Kind::Take(count) = node.kind {
                count
            } else {
                0
            }),
        );
        let (first, last) = (node.inputs[0], node.inputs[node.inputs.len() - 1]);
        let output = node.outputs.first().copied().unwrap_or(0);
        let (x, other, y) = (numbers[first], numbers[last], numbers[output]);
        let instance = match node.kind {
            Kind::Count => graph.connect(ops::count::op(), (t, id, x), y),
            Kind::Burst => graph.connect(ops::burst::op(), (t, id, x), y),
            Kind::Spread => graph.connect(ops::spread::op(), (t, id, x), y),
            Kind::Scatter => graph.connect(ops::scatter::op(), (t, id, x), owned[output]),
            Kind::Split => graph.connect(ops::split::op(), (t, id, owned[first]), y),
            Kind::Start => graph.connect(ops::start::op(), (t, id, x), y),
            Kind::Plain => graph.connect(ops::plain::op(), x, y),
            Kind::Scramble => graph.connect(ops::scramble::op(), (t, id, x), y),
            Kind::Join => graph.connect(ops::join::op(), (t, id, x, other), y),
            Kind::Risky => graph.connect(ops::risky::op(), (t, id, x), y),
            Kind::Noted => graph.connect(ops::noted::op(), (t, id, x), y),
            Kind::Slow => graph.connect(ops::slow::op(), (t, id, x), y),
            Kind::Sink => graph.connect(ops::sink::op(), (t, id, x), ()),
            Kind::Total => graph.connect(ops::total::op(), (t, id, x), y),
            Kind::Test => graph.connect(ops::test::op(), (t, id, x), flags[output]),
            Kind::Below => graph.connect(ops::below::op(), (x, other), flags[output]),
            Kind::Next => graph.connect(ops::next::op(), x, y),
            Kind::Batch => graph.connect(ops::batch::op(), (t, id, x), y),
            Kind::Gather => graph.connect(ops::gather::op(), (t, id, x), y),
            Kind::Wrap => graph.connect(ops::wrap::op(), (t, id, x), owned[output]),
            Kind::Refill => graph.connect(ops::refill::op(), (t, id, x), owned[output]),
            Kind::Peek => graph.connect(ops::peek::op(), (t, id, owned[first]), y),
            Kind::Unwrap => graph.connect(ops::unwrap::op(), (t, id, owned[first]), y),
            Kind::Bump => graph.connect(ops::bump::op(), (t, id, owned[first]), owned[output]),
            Kind::Polish => graph.connect(ops::polish::op(), (t, id, owned[first]), owned[output]),
            Kind::Sieve => graph.connect(ops::sieve::op(), (t, id, owned[first]), owned[output]),
            Kind::Triangle => graph.connect(called(ops::triangle::op()), x, y),
            Kind::Halve => graph.connect(called(ops::halve::op()), x, y),
            Kind::Fork => graph.connect(called(ops::fork::op()), (t, id, x), y),
            Kind::Take(_) => graph.connect(ddq_ops::take::op(), (x, limit), y),
            Kind::Last => graph.connect(ddq_ops::last::op(), x, y),
            Kind::Filter => graph.connect(ddq_ops::filter::op(), (flags[first], other), y),
            Kind::Branch => graph.connect(
                ddq_ops::branch::op(),
                (flags[first], other),
                (y, numbers[node.outputs[1]]),
            ),
        };
        let instance = instance.capacity(node.capacity);
        if let Some(after) = node.after {
            instance.after(numbers[after]);
        }
    }
    let graph = (graph.finish((t.borrowed(), numbers[0]), numbers[spec.result])).lenient();
    let notes = graph.program().map_or(&[][..], |it| it.optimizer_notes());
    let is_broken = |note: &&Problem| note.message.starts_with("a pass was left out");
    assert_eq!(notes.iter().find(is_broken).map(|note| &note.message), None);
    graph
}
