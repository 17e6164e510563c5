//! Each pass of the optimiser does its work, and leaves alone what it must.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use ddq_core::{Graph, Options, Ref, ddq, ddq_op};

type Counting = Graph<Ref<AtomicU32>, i32>;

/// It counts, which a pure operator should not, so that the tests can see whether it fired.
#[ddq_op(pure)]
fn double(firings: &AtomicU32, x: i32) -> i32 {
    firings.fetch_add(1, Relaxed);
    2 * x
}

#[ddq_op]
fn undeclared(firings: &AtomicU32, x: i32) -> i32 {
    double(firings, x)
}

#[ddq_op]
fn sum(x: i32, #[state] sum: &mut i32) -> i32 {
    *sum += x;
    *sum
}

/// The firings as written and optimised. The result must be the same.
fn firings(graph: &Counting) -> [u32; 2] {
    let [as_written, optimized] = [false, true].map(|optimize| {
        let firings = AtomicU32::new(0);
        let result = graph.run_with(&firings, &Options::new().threads(1).optimize(optimize));
        (result.unwrap(), firings.into_inner())
    });
    assert_eq!(as_written.0, optimized.0);
    [as_written.1, optimized.1]
}

#[track_caller]
fn assert_note<A, R>(graph: &Graph<A, R>, expected: &str) {
    let notes = graph.program().unwrap().optimizer_notes();
    assert!(
        notes.iter().any(|note| note.message.contains(expected)),
        "{notes:#?}"
    );
}

#[test]
fn a_dead_pure_operator_is_removed() {
    let graph: Counting = ddq! {
        [total] < newop < [&n]
        [total] < sum < [x] < ddq_ops::int::range < [0 10]
        [y] < double < [n x]
        [_] < double < [n y]
    };
    assert_eq!(firings(&graph), [20, 0]);
    assert_note(&graph, "was removed");
}

#[test]
fn an_operator_that_declares_nothing_stays() {
    let graph: Counting = ddq! {
        [total] < newop < [&n]
        [total] < sum < [x] < ddq_ops::int::range < [0 10]
        [_] < undeclared < [n x]
        [_] < undeclared < [n x]
    };
    assert_eq!(firings(&graph), [20, 20]);
    assert_note(&graph, "was not removed: it has effects");
    assert_note(&graph, "was not merged: it has effects");
}

#[test]
fn a_dead_operator_stays_if_it_keeps_effects_coming() {
    let graph: Counting = ddq! {
        [first] < newop < [&n]
        [x] < ddq_ops::int::range < [0 10]
        [y] < undeclared < [n x]
        [first] < ddq_ops::take < [y 1]
        [_] < double < [n y]
    };
    assert_eq!(firings(&graph), [20, 20]);
    assert_note(&graph, "could fire a different number of times");
}

#[test]
fn a_dead_failure_is_not_hidden() {
    let graph: Graph<i32, ()> = ddq! {
        newop < [x]
        [_] < ddq_ops::int::div < [x 2]
        [_] < ddq_ops::int::div < [x 0]
    };
    assert!(
        graph
            .run(1)
            .unwrap_err()
            .to_string()
            .contains("division by zero")
    );
    assert_note(&graph, "was removed");
    assert_note(&graph, "was not removed: it is not speculatable");
}

#[test]
fn equal_operators_are_merged() {
    let graph: Counting = ddq! {
        [total] < newop < [&n]
        [x] < ddq_ops::int::range < [0 10]
        [a] < double < [n x]  [b] < double < [n x]
        [c] < double < [n a]  [d] < double < [n b]
        [total] < sum < [y] < ddq_ops::int::add < [c d]
    };
    assert_eq!(firings(&graph), [40, 20]);
    assert_note(&graph, "was merged");
}

#[test]
fn operators_on_literals_are_folded() {
    static FIRINGS: AtomicU32 = AtomicU32::new(0);
    #[ddq_op(pure, foldable)]
    fn quick(x: i32) -> i32 {
        double(&FIRINGS, x)
    }
    let graph: Graph<i32, i32> = ddq! {
        [y] < newop < [x]
        [k] < quick < [j] < ddq_ops::int::add < [3 4]
        [y] < ddq_ops::int::mul < [x k]
    };
    assert_eq!([1, 2, 3].map(|x| graph.run(x).unwrap()), [14, 28, 42]);
    assert_eq!(FIRINGS.load(Relaxed), 1);
    assert_note(&graph, "was folded");
}

#[test]
fn a_fold_that_fails_is_left_to_the_run() {
    let graph: Graph<(), i32> = ddq! {
        [y] < newop
        [y] < ddq_ops::int::div < [1 0]
    };
    assert!(graph.check().is_ok());
    assert!(
        graph
            .run(())
            .unwrap_err()
            .to_string()
            .contains("division by zero")
    );
    assert_note(&graph, "was not folded: it fails");
}

#[ddq_op]
fn scaled() -> Graph<(Ref<AtomicU32>, i32, i32), i32> {
    ddq! {
        [y] < newop < [&n k x]
        [j] < double < [n k]
        [factor] < double < [n j]
        [y] < ddq_ops::int::mul < [x factor]
    }
}

#[test]
fn invariant_work_is_hoisted_out_of_calls() {
    let graph: Counting = ddq! {
        [total] < newop < [&n]
        f := load_op(scaled)
        [x] < ddq_ops::int::range < [0 10]
        [total] < sum < [y] < f < [n 3 x]
    };
    assert_eq!(firings(&graph), [20, 2]);
    assert_note(&graph, "was hoisted");
}

#[ddq_op(write(cell))]
fn store(cell: &AtomicU32, x: i32) -> i32 {
    cell.store(x as u32, Relaxed);
    x
}

#[ddq_op(read(cell), speculatable)]
fn load(cell: &AtomicU32) -> i32 {
    cell.load(Relaxed) as i32
}

#[test]
fn a_read_of_memory_stays_behind_the_write_that_its_call_waits_for() {
    #[ddq_op]
    fn added() -> Graph<(Ref<AtomicU32>, i32), i32> {
        ddq! {
            [y] < newop < [&cell x]
            [seen] < load < [cell]
            [y] < ddq_ops::int::add < [x seen]
        }
    }
    let graph: Counting = ddq! {
        [y] < newop < [&cell]
        f := load_op(added)
        [x] < ddq_ops::int::range < [7 8]
        [stored] < store < [cell x]
        [y] < f < [cell stored]
    };
    assert_eq!(graph.run(&AtomicU32::new(0)).unwrap(), 14);
    assert_note(&graph, "was not hoisted: it reads memory");
}

#[test]
fn a_dead_operator_stays_if_it_deadlocks() {
    let graph = ddq! {
        newop < [end]
        [x] < ddq_ops::int::range < [0 end]
        [is_rare] < { #[pure] |x: i32| x % 10 == 9 } < [x]
        [rare] < ddq_ops::filter < [is_rare x]
        [_unused] < { #[pure] |x: i32, rare: i32| x + rare } < [x rare]
        { |_: i32| {} } < [x]
        { |_: i32| {} } < [rare]
    };
    let graph = graph.lenient();
    for optimize in [false, true] {
        let error = graph.run_with(20, &Options::new().optimize(optimize));
        assert_eq!(error.unwrap_err().kind(), ddq_core::ErrorKind::Deadlock);
    }
}

#[test]
fn streams_move_out_of_a_long_list_of_steps() {
    #[ddq_op]
    fn append(text: &mut String) {
        text.push('a');
    }
    #[ddq_op]
    fn last_of_first() -> Graph<(String, i32), String> {
        ddq! {
            [out] < newop < [text n]
            [last] < ddq_ops::last < [x] < ddq_ops::int::range < [0 n]
            [out] < { |text: String, last: i32| format!("{text}{last}") } < [text last]
        }
    }
    let mut graph = ddq_core::Builder::new();
    let (text, n) = (graph.object(), graph.object());
    let before = (0..200).fold(text, |text, _| graph.map(append::op(), text));
    let middle = graph.map(last_of_first::op(), (before, n));
    let after = (0..200).fold(middle, |text, _| graph.map(append::op(), text));
    let graph: Graph<(String, i32), String> = graph.finish((text, n), after);
    assert_note(&graph, "run as a call");
    for optimize in [false, true] {
        let shake = std::sync::Arc::<ddq_core::raw::Shake>::default();
        let options = Options::new().optimize(optimize).shake(shake.clone());
        let text = graph.run_with(("b".to_owned(), 8), &options).unwrap();
        assert_eq!(text, format!("b{0}7{0}", "a".repeat(200)));
        assert_eq!(shake.lists.load(Relaxed), u64::from(optimize));
        let error = graph.run_with((String::new(), 0), &options).unwrap_err();
        assert_eq!(error.kind(), ddq_core::ErrorKind::MissingResult);
    }
}

#[test]
fn a_generator_gives_blocks_only_if_all_its_items_are_wanted() {
    #[ddq_op(split = digits)]
    fn numbers(context: &ddq_core::Context) -> impl Iterator<Item = i32> + use<> {
        match context.wants_blocks() {
            true => vec![321, 54].into_iter(),
            false => vec![1, 2, 3, 4, 5].into_iter(),
        }
    }
    #[ddq_op(pure)]
    fn digits(block: i32) -> impl Iterator<Item = i32> {
        std::iter::successors(Some(block), |&rest| (rest > 9).then_some(rest / 10))
            .map(|it| it % 10)
    }
    let all = ddq! { [all] < newop  [all] < ddq_ops::collect < [x] < numbers < [] };
    assert_note(&all, "gives blocks");
    for optimize in [false, true] {
        let options = Options::new().optimize(optimize);
        assert_eq!(all.run_with((), &options).unwrap(), [1, 2, 3, 4, 5]);
    }
    let some = ddq! { [y] < newop  [y] < ddq_ops::take < [x 2]  [x] < numbers < [] };
    assert!(some.program().unwrap().optimizer_notes().is_empty());
    assert_eq!(some.run(()).unwrap(), 2);
}

#[test]
fn a_stream_goes_in_chunks_to_a_total_that_is_only_passed_on() {
    let graph = ddq! {
        [text] < newop
        [count] < ddq_ops::count < [x] < ddq_ops::int::range < [0 10000]
        [text] < { |twice: i64| twice.to_string() } < [twice] < { |n: i64| 2 * n } < [count]
    };
    let shake = std::sync::Arc::<ddq_core::raw::Shake>::default();
    let text = graph.run_with((), &Options::new().shake(shake.clone()));
    assert_eq!(text.unwrap(), "20000");
    assert!(shake.batches.load(Relaxed) > 0, "{shake:?}");
}
