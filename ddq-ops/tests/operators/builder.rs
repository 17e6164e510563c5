//! The builder, closures, literals and what `run` takes.

use std::sync::{Arc, Mutex};

use ddq_core::typed::literal::{FromLiteral, Literal};
use ddq_core::{Builder, ErrorKind, Fallible, Graph, Object, called};
use ddq_ops::{int, noop, take};

use crate::common::{all_of, assert_fails, assert_gives, range, settings};

#[test]
fn a_long_chain_is_built_and_run() {
    let mut b = Builder::with_capacity(100_000);
    let (start, one) = (b.object(), b.constant(1));
    let end = (0..100_000).fold(start, |x, _| b.add(int::add::op(), (x, one)));
    assert_eq!(b.finish(start, end).run(5).unwrap(), 100_005);
}

#[test]
fn a_loop_starts_from_its_initial_value_in_every_run() {
    let mut b = Builder::new();
    let (n, two, five) = (b.initial(1), b.constant(2), b.constant(5));
    b.connect(int::add::op(), (n, two), n);
    let first = b.add(take::op(), (n, five));
    assert_gives(&all_of(b, first), (), vec![1, 3, 5, 7, 9]);
}

#[test]
fn closures_take_borrow_view_and_fail() {
    let mut b = Builder::new();
    let (data, scale) = (b.object::<Vec<u8>>(), b.object::<usize>());
    let offset = 1;
    let length = b.map(
        move |data: &[u8], scale: usize| data.len() * scale + offset,
        (data, scale),
    );
    let (text, odd) = b.add(|n: &usize| (n.to_string(), n % 2 == 1), length);
    let byte = b.map(Fallible(|text: String| text.parse::<u8>()), text);
    let graph = b.finish((scale, data.borrowed()), (byte, odd));
    assert_gives(&graph, (10, &vec![1, 2, 3]), (31, true));
    assert_gives(&graph, (3, &[1, 2, 3][..1]), (4, false));
    assert_fails(&graph, (100, &[0; 3]), "too large");
}

#[test]
fn a_slice_is_refused_where_its_owner_is_read() {
    let mut b = Builder::new();
    let text = b.object::<String>();
    let room = b.map(|text: &String| text.capacity(), text);
    let graph = b.finish(text.borrowed(), room);
    assert_gives(&graph, &String::new(), 0);
    assert_eq!(
        assert_fails(&graph, "text", "was given a slice").kind(),
        ErrorKind::Load
    );
}

#[test]
fn a_tuple_can_be_one_parameter_or_several() {
    let mut b = Builder::new();
    let pair = b.object::<(u8, u64)>();
    let swapped = b.map(|(a, b): (u8, u64)| (b, a), pair);
    assert_gives(&b.finish(pair, swapped), (1, 2), (2, 1));

    let mut b = Builder::new();
    let (x, y) = (b.object::<u8>(), b.object::<u64>());
    let swapped: (Object<_>, Object<_>) = b.add(|a: u8, b: u64| (b, a), (x, y));
    assert_gives(&b.finish((x, y), swapped), (1, 2), (2, 1));
}

/// `0 + 1 + … + (n - 1)`, by a loop.
fn sum_below() -> Graph<i32, i32> {
    let mut b = Builder::new();
    let (n, zero, sum) = (b.object(), b.constant(0), b.initial(0));
    let x = b.add(int::range::op(), (zero, n));
    b.connect(int::add::op(), (sum, x), sum);
    b.finish(n, sum)
}

#[test]
fn a_called_graph_starts_afresh_for_each_firing() {
    let mut b = Builder::new();
    let n = range(&mut b, 2, 6);
    let sum = b.map(called(&sum_below()), n);
    assert_gives(&all_of(b, sum), (), vec![1, 3, 6, 10]);
}

#[test]
fn an_expanded_graph_keeps_its_objects() {
    let mut b = Builder::new();
    let n = range(&mut b, 2, 5);
    let sum = b.map(sum_below(), n);
    assert_gives(&b.finish((), sum), (), 1 + 3 + 6);
}

#[test]
fn an_expanded_graph_has_no_properties() {
    let mut b = Builder::new();
    let (n, sum) = (b.object::<i32>(), b.object::<i32>());
    b.connect(sum_below(), n, sum).once();
    assert_fails(&b.finish(n, sum), 1, "an expanded graph has no `once`");
}

#[test]
fn once_and_repeat_override_the_default() {
    let mut b = Builder::new();
    let (x, y) = (range(&mut b, 4, 9), b.object());
    b.connect(int::copy::op(), x, y).once();
    assert_gives(&all_of(b, y), (), vec![4]);

    let mut b = Builder::new();
    let (x, y, three) = (b.constant(7), b.object(), b.constant(3));
    b.connect(int::copy::op(), x, y).repeat();
    let first = b.add(take::op(), (y, three));
    assert_gives(&all_of(b, first), (), vec![7; 3]);
}

#[test]
fn after_orders_operators_that_share_no_port() {
    let order = Arc::new(Mutex::new(Vec::new()));
    let note = |name| {
        let order = order.clone();
        move || order.lock().unwrap().push(name)
    };
    let mut b = Builder::new();
    let finished = b.object::<()>();
    b.connect(note("second"), (), ()).after(finished);
    b.connect(note("first"), (), finished);
    let graph = b.finish((), ());
    for options in settings() {
        graph.run_with((), &options).unwrap();
        assert_eq!(
            std::mem::take(&mut *order.lock().unwrap()),
            ["first", "second"]
        );
    }
}

#[test]
fn depth_queues_what_would_deadlock() {
    let build = |depth| {
        let mut b = Builder::new();
        let x = range(&mut b, 0, 4);
        b.name(x, "stream");
        b.depth(x, depth);
        let top = b.add(ddq_ops::last::op(), x);
        let y = b.add(int::sub::op(), (top, x));
        all_of(b, y)
    };
    assert_gives(&build(4), (), vec![3, 2, 1, 0]);
    assert_eq!(build(1).check().unwrap_err().kind(), ErrorKind::Load);
    let error = build(2)
        .run_with((), &ddq_core::Options::new().optimize(false))
        .unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Deadlock);
    assert!(error.to_string().contains("stream"), "{error}");
}

#[test]
fn noop_publishes_shared_storage() {
    let mut b = Builder::new();
    let (twenty, one, published) = (b.constant(20), b.constant(1), b.object());
    let first = b.add(int::init::op(), twenty);
    let second = b.add(int::add::op(), (first, one));
    b.share(first, second);
    b.share(second, published);
    b.connect(noop::op(), [second], [published]);
    assert_gives(&all_of(b, published), (), vec![21]);
}

#[test]
fn a_lent_value_need_not_be_clone() {
    let mut b = Builder::new();
    let counter = b.lend(Mutex::new(0));
    let bump = |counter: &Mutex<i32>| {
        *counter.lock().unwrap() += 1;
        *counter.lock().unwrap()
    };
    let count = b.map(bump, counter);
    let graph = b.finish((), count);
    assert_eq!(
        [graph.run(()).unwrap(), graph.clone().run(()).unwrap()],
        [1, 2]
    );
}

#[test]
fn two_readers_take_a_value_only_if_it_is_known_to_be_copy() {
    let build = |declare| {
        let mut b = Builder::new();
        let pair = b.constant([1, 2]);
        if declare {
            b.copyable(pair);
        }
        let results = (
            b.map(|p: [i32; 2]| p[0], pair),
            b.map(|p: [i32; 2]| p[1], pair),
        );
        b.finish((), results)
    };
    assert_gives(&build(true), (), (1, 2));
    assert_fails(&build(false), (), "taken by value more than once");
}

#[test]
fn an_object_of_another_builder_is_a_load_error() {
    let foreign = Builder::new().constant(1);
    let mut b = Builder::new();
    b.constant("at the same index".to_owned());
    let y = b.add(int::copy::op(), foreign);
    let line = line!() - 1;
    let error = assert_fails(&b.finish((), y), (), "from another builder");
    assert!(
        error.to_string().contains(&format!("{}:{line}:", file!())),
        "{error}"
    );
}

#[test]
fn a_graph_runs_from_many_threads_at_once() {
    let graph = &sum_below();
    std::thread::scope(|scope| {
        for n in 100..108 {
            scope.spawn(move || assert_eq!(graph.run(n).unwrap(), n * (n - 1) / 2));
        }
    });
}

#[test]
fn a_literal_converts_only_if_nothing_is_lost() {
    use Literal::{Argument, Bool, Int, Real, Str};
    assert_eq!(
        [
            Int(255),
            Int(256),
            Int(-1),
            Real(2.0),
            Real(2.5),
            Bool(true),
            Str("1"),
            Argument("7")
        ]
        .map(u8::from_literal),
        [Some(255), None, None, Some(2), None, Some(1), None, Some(7)]
    );
    assert_eq!(
        [
            Int(1 << 53),
            Int((1 << 53) + 1),
            Int(i128::MAX),
            Argument("1e3")
        ]
        .map(f64::from_literal),
        [Some(9_007_199_254_740_992.0), None, None, Some(1000.0)]
    );
    assert_eq!(
        [
            Real(0.1),
            Real(0.123_456_789_012),
            Real(1e300),
            Int((1 << 24) + 1)
        ]
        .map(f32::from_literal),
        [Some(0.1), None, None, None]
    );
    assert_eq!(
        [Int(0), Int(1), Int(2), Argument("true")].map(bool::from_literal),
        [Some(false), Some(true), None, Some(true)]
    );
    assert_eq!(
        [Str("é"), Str("ab")].map(char::from_literal),
        [Some('é'), None]
    );
    let refusal = Real(2.5)
        .value_as(&ddq_core::typed::value_type::<i32>())
        .err();
    assert_eq!(refusal.unwrap(), "`2.5` is not a value of type `i32`");
}

#[test]
fn graphs_nest_deeply_without_being_copied_at_each_level() {
    let wrap = |inner: &ddq_core::Graph<i32, i32>, waits: bool| {
        let mut b = Builder::new();
        let (x, y, one) = (b.object(), b.object(), b.constant(1));
        let instance = b.connect(inner, x, y);
        if waits {
            instance.after(one);
        }
        let z = b.add(int::add::op(), (y, one));
        b.finish(x, z)
    };
    let mut b = Builder::new();
    let x = b.object();
    let y = b.add(int::copy::op(), x);
    let mut graph = b.finish(x, y);
    // Copying at each level would take 200 million steps.
    for level in 0..20_000 {
        graph = wrap(&graph, level == 100);
    }
    assert_eq!(graph.run(1).unwrap(), 20_001);
    let mut b = Builder::new();
    let x = b.object();
    let y = b.add(ddq_core::called(&wrap(&graph, false)), x);
    assert_eq!(b.finish(x, y).run(1).unwrap(), 20_002);
}
