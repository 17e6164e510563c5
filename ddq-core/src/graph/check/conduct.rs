//! Sums up the effects of a node as the optimiser needs them. A call's are inferred from its callee.

use super::Checked;
use crate::graph::draft::NodeId;
use crate::operator::effects::{Effect, EffectKind, Speculation, Target};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Conduct {
    /// It declares that it does no more than read its inputs and write its outputs.
    pub(crate) contained: bool,
    pub(crate) speculatable: bool,
    pub(crate) terminates: bool,
    pub(crate) can_fail: bool,
    /// It changes a named resource or closes a state, so it is never abandoned.
    pub(crate) writes_resource: bool,
    /// What it gives has an identity, so one firing cannot stand for two.
    pub(crate) allocates: bool,
    /// It reads memory behind an input, which others may change, so it matters when it fires.
    pub(crate) reads_memory: bool,
}

impl Conduct {
    /// That of a graph with no operators.
    const HARMLESS: Self = Self {
        contained: true,
        speculatable: true,
        terminates: true,
        can_fail: false,
        writes_resource: false,
        allocates: false,
        reads_memory: false,
    };

    /// Whether a firing that was not asked for leaves no trace, once its failure is ignored.
    pub(crate) fn is_pure(self) -> bool {
        self.obstacle().is_none()
    }

    /// Why it is not pure.
    pub(crate) fn obstacle(self) -> Option<&'static str> {
        let obstacles = [
            (
                self.contained,
                "it has effects, or does not declare that it has none",
            ),
            (self.speculatable, "it is not speculatable on these inputs"),
            (self.terminates, "it may not terminate"),
        ];
        obstacles
            .into_iter()
            .find(|(fine, _)| !fine)
            .map(|(_, why)| why)
    }

    fn and(self, other: Self) -> Self {
        Self {
            contained: self.contained && other.contained,
            speculatable: self.speculatable && other.speculatable,
            terminates: self.terminates && other.terminates,
            can_fail: self.can_fail || other.can_fail,
            writes_resource: self.writes_resource || other.writes_resource,
            allocates: self.allocates || other.allocates,
            reads_memory: self.reads_memory || other.reads_memory,
        }
    }
}

/// Graphs may call one another, so this repeats until nothing changes. Each is thought harmless
/// until shown otherwise, but to terminate only once shown to, which a recursion never is.
pub(super) fn infer(graphs: &mut [Checked]) {
    if graphs.len() == 1 {
        return;
    }
    let unproven = Conduct {
        terminates: false,
        ..Conduct::HARMLESS
    };
    let mut whole = vec![unproven; graphs.len()];
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for (index, graph) in graphs.iter_mut().enumerate().rev() {
            graph.called = graph
                .callees
                .iter()
                .map(|callee| callee.map(|callee| whole[callee as usize]))
                .collect();
            let mut conduct = (graph.draft.node_ids())
                .fold(Conduct::HARMLESS, |all, node| all.and(graph.conduct(node)));
            conduct.terminates &= graph.cadence.iter().all(|cadence| cadence.is_once());
            changed |= std::mem::replace(&mut whole[index], conduct) != conduct;
        }
    }
}

impl Checked {
    pub(crate) fn conduct(&self, node: NodeId) -> Conduct {
        if let Some(&Some(callee)) = self
            .called
            .get(self.draft.nodes[node.index()].operator as usize)
        {
            return callee;
        }
        let signature = self.signature(node);
        let effects = &signature.effects;
        let is_contained = |effect: &Effect| match effect.target {
            Target::Input(_) => effect.kind == EffectKind::Read,
            Target::Output(_) => effect.kind != EffectKind::Free,
            Target::Resource { .. } => false,
        };
        let (speculatable, is_safe) = match effects.speculation {
            Speculation::Never => (false, false),
            Speculation::Always => (true, false),
            Speculation::UnlessConstantIn { input, excluded } => {
                let object = self.draft.ports_of(node).inputs.get(input);
                let safe = object
                    .and_then(|&object| {
                        self.literal(object)?.as_integer(self.draft.type_of(object))
                    })
                    .is_some_and(|value| !excluded.contains(&value));
                (safe, safe)
            }
        };
        Conduct {
            contained: effects.declared && effects.list.iter().all(is_contained),
            speculatable,
            terminates: !effects.may_not_terminate,
            can_fail: signature.can_fail && !is_safe,
            writes_resource: effects.writes_resource() || signature.closes,
            allocates: (effects.list.iter()).any(|effect| effect.kind == EffectKind::Allocate),
            reads_memory: (effects.list.iter()).any(|effect| {
                matches!(
                    (effect.kind, effect.target),
                    (EffectKind::Read, Target::Input(_))
                )
            }),
        }
    }
}
