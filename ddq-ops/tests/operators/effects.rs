//! Declared effects, as the scheduler sees them.

use ddq_core::ddq_op;
use ddq_core::raw::{Effect, EffectKind, Speculation, Target};

#[ddq_op(read(source, full), write(target, stage = 1, full))]
fn abs(source: &[f32], #[out] target: &mut Vec<f32>) {
    target.clear();
    target.extend(source.iter().map(|x| x.abs()));
}

#[ddq_op(read(memory))]
fn load(memory: &[f32], index: usize) -> f32 {
    memory[index]
}

#[ddq_op(write("database", users = 4), may_not_terminate)]
fn store(_row: i32) {}

fn effect(kind: EffectKind, target: Target, stage: u32, full: bool) -> Effect {
    Effect {
        kind,
        target,
        stage,
        full,
    }
}

#[test]
fn a_vector_abs_reads_all_and_then_writes_all() {
    let expected = [
        effect(EffectKind::Read, Target::Input(0), 0, true),
        effect(EffectKind::Write, Target::Output(0), 1, true),
    ];
    assert_eq!(abs::SIGNATURE.effects.list, expected);
}

#[test]
fn an_indexed_load_reads_a_part() {
    let effects = load::SIGNATURE.effects;
    assert_eq!(
        effects.list,
        [effect(EffectKind::Read, Target::Input(0), 0, false)]
    );
    assert!(effects.declared && effects.speculation == Speculation::Never);
}

#[test]
fn a_resource_has_its_users() {
    let effects = store::SIGNATURE.effects;
    assert_eq!(
        effects.list[0].target,
        Target::Resource {
            name: "database",
            users: Some(4)
        }
    );
    assert!(effects.may_not_terminate);
}

#[test]
fn division_is_speculatable_for_safe_constants() {
    let effects = ddq_ops::int::div::SIGNATURE.effects;
    assert_eq!(
        effects.speculation,
        Speculation::UnlessConstantIn {
            input: 1,
            excluded: &[0, -1]
        }
    );
    assert!(effects.is_empty() && !effects.is_pure());
}

/// A graph has the effects of its operators.
fn is_graph(entry: &ddq_core::registry::Entry) -> bool {
    use ddq_core::registry::Code;
    let ty = ddq_core::typed::value_type::<i32>();
    matches!(entry.code(Some(ty)), Ok(Code::Graph(_) | Code::Template(_)))
}

#[test]
fn every_standard_operator_declares_its_effects() {
    let mut standard = ddq_core::registry::entries();
    standard.retain(|entry| entry.module.starts_with("ddq_ops"));
    assert!(standard.len() >= 33);
    for entry in standard {
        assert!(
            (entry.signature.effects.declared || is_graph(entry)) && !entry.doc.is_empty(),
            "{}",
            entry.path()
        );
    }
}
