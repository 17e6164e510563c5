//! Situations in which other schedulers have hurt their users.

use std::sync::atomic::{AtomicBool, AtomicI32, Ordering::SeqCst};
use std::sync::{Arc, Mutex, mpsc};
use std::time::Duration;

use ddq_core::{Builder, Cancel, Context, ErrorKind, Flow, Graph, Options, ddq, ddq_op};
use ddq_ops::int;
use rayon::prelude::*;

use crate::{pause, wait_until};

fn every_way() -> impl Iterator<Item = Options> {
    [(1, false), (1, true), (2, false), (2, true), (8, true)]
        .into_iter()
        .map(|(threads, optimize)| Options::new().threads(threads).optimize(optimize))
}

#[ddq_op]
fn sum(x: i32, #[state] sum: &mut i32) -> i32 {
    *sum += x;
    *sum
}

#[ddq_op]
fn triangle() -> Graph<i32, i32> {
    ddq! {
        [total] < newop < [n]
        [total] < sum < [x] < int::range < [0 n]
    }
}

/// Neither `Clone` nor `Copy`.
struct Big(Box<[u8]>);

#[test]
fn a_value_is_borrowed_by_several_and_moved_to_one() {
    let graph = ddq! {
        [a b c] < newop < [big]
        [a] < { |big: &Big| big.0.as_ptr().addr() } < [big]
        [b] < { |big: &Big| big.0.as_ptr().addr() } < [big]
        [c] < { |big: Big| big } < [big]
    };
    for options in every_way() {
        let big = Big(vec![0; 1 << 20].into());
        let address = big.0.as_ptr().addr();
        let (a, b, c) = graph.run_with(big, &options).unwrap();
        assert_eq!([a, b, c.0.as_ptr().addr()], [address; 3]);
    }
}

#[test]
fn an_operator_runs_another_graph_and_waits_on_a_small_pool() {
    let outer: Graph<(), i32> = ddq! {
        [total] < newop
        [total] < sum < [t] < { |n: i32| triangle().run(n).unwrap() } < [n] < int::range < [1 20]
    };
    for threads in [1, 2] {
        let pool = rayon::ThreadPoolBuilder::new()
            .num_threads(threads)
            .build()
            .unwrap();
        assert_eq!(pool.install(|| outer.run(())).unwrap(), 1140);
    }
}

#[ddq_op]
fn count_down() -> Graph<i32, i32> {
    ddq! {
        [r] < newop < [n]
        again := load_op(count_down)
        [zero] < int::eq < [n 0]
        [r more] < ddq_ops::branch < [zero n]
        [below] < again < [fewer] < int::sub < [more 1]
        [r] < int::add < [below 1]
    }
}

#[test]
fn a_million_nested_calls_finish_and_endless_ones_name_the_limit() {
    let graph = count_down();
    assert_eq!(graph.run(1_000_000).unwrap(), 1_000_000);
    assert_eq!(
        graph
            .run_with(50_000, &Options::new().optimize(false))
            .unwrap(),
        50_000
    );
    let error = graph.run(-1).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Limit);
    assert!(error.to_string().contains("limit of 1048576"), "{error}");
    for options in every_way() {
        let error = graph
            .run_with(-1, &options.call_depth(1000))
            .unwrap_err()
            .to_string();
        assert!(
            error.contains("limit of 1000") && error.contains("(1000 times)"),
            "{error}"
        );
    }
}

#[test]
fn a_chain_of_a_million_needs_no_stack() {
    let mut graph = Builder::new();
    let (first, one) = (graph.object(), graph.constant(1));
    let last = (0..1_000_000).fold(first, |x, _| graph.map(int::add::op(), (x, one)));
    let graph = graph.finish(first, last);
    assert_eq!(graph.run(1).unwrap(), 1_000_001);
    assert_eq!(
        graph
            .run_with(2, &Options::new().optimize(false).threads(1))
            .unwrap(),
        1_000_002
    );
}

#[test]
fn one_graph_runs_from_many_threads() {
    let graph = triangle();
    std::thread::scope(|scope| {
        for n in 1000..1008 {
            let graph = &graph;
            scope.spawn(move || {
                (0..20).for_each(|_| assert_eq!(graph.run(n).unwrap(), n * (n - 1) / 2))
            });
        }
    });
}

#[ddq_op]
fn innermost() -> Graph<i32, i32> {
    ddq! { [y] < newop < [x]  [y] < int::div < [12 x] }
}

#[ddq_op]
fn middle() -> Graph<i32, i32> {
    ddq! { [y] < newop < [x]  inner := load_op(innermost)  [y] < inner < [x] }
}

#[test]
fn an_error_in_a_nested_graph_comes_with_its_call_chain() {
    let graph: Graph<i32, i32> = ddq! {
        [total] < newop < [from]
        outer := load_op(middle)
        [total] < sum < [y] < outer < [x] < int::range < [from 4]
    };
    for options in every_way() {
        let error = graph.run_with(-2, &options).unwrap_err();
        let text = error.to_string();
        let places = [
            "division by zero",
            "in this call of `inner",
            "in this call of `",
        ]
        .map(|part| text.rfind(part));
        assert!(
            places[0].is_some() && places[0] < places[1] && places[1] < places[2],
            "{text}"
        );
        assert!(error.operator_error().unwrap().is::<int::ArithmeticError>());
        assert_eq!(graph.run_with(1, &options).unwrap(), 22);
    }
}

#[derive(Default)]
struct Witness(Option<Arc<()>>);

#[ddq_op(blocking)]
fn doze(alive: &Arc<()>, #[state] witness: &mut Witness, context: &Context, _x: i32) {
    witness.0 = Some(alive.clone());
    context.sleep(Duration::from_secs(3600));
}

#[test]
fn a_handle_or_a_timeout_stops_a_run_and_destructors_run() {
    let graph = ddq! {
        newop < [&alive]
        n = 0  n.consumable = TRUE
        [n] < { |n: u64| n + 1 } < [n]
        [x] < int::range < [0 10]
        doze < [alive x]
    };
    for options in every_way() {
        let (alive, cancel) = (Arc::new(()), Cancel::new());
        let error = graph
            .run_with(&alive, &options.clone().timeout(Duration::from_millis(20)))
            .unwrap_err();
        assert_eq!(
            (error.kind(), Arc::strong_count(&alive)),
            (ErrorKind::TimedOut, 1)
        );
        let error = std::thread::scope(|scope| {
            scope.spawn(|| {
                wait_until(|| Arc::strong_count(&alive) > 1);
                cancel.cancel();
            });
            graph
                .run_with(&alive, &options.cancel_with(&cancel))
                .unwrap_err()
        });
        assert_eq!(
            (error.kind(), Arc::strong_count(&alive)),
            (ErrorKind::Cancelled, 1)
        );
    }
}

#[test]
fn a_join_after_two_loops_fires_once_with_both_last_values() {
    let graph = ddq! {
        newop < [&joined]
        [a] < ddq_ops::last < [i] < sum < [x] < int::range < [0 1000]
        [b] < ddq_ops::last < [j] < sum < [y] < int::range < [0 5]
        { |a: i32, b: i32, joined: &Mutex<Vec<(i32, i32)>>| joined.lock().unwrap().push((a, b)) } < [a b joined]
    };
    for options in every_way() {
        let joined = Mutex::default();
        graph.run_with(&joined, &options).unwrap();
        assert_eq!(joined.into_inner().unwrap(), [(499_500, 10)]);
    }
}

#[test]
fn values_do_not_pile_up_before_a_slow_reader() {
    #[ddq_op(pure)]
    fn make(alive: &Arc<()>, _x: i32) -> Arc<()> {
        alive.clone()
    }
    #[ddq_op]
    fn consume(value: Arc<()>, #[state] most: &mut usize) -> usize {
        pause();
        *most = Arc::strong_count(&value).max(*most);
        *most
    }
    let graph = ddq! {
        [most] < newop < [&alive]
        [x] < int::range < [0 1000]
        [most] < consume < [value] < make < [alive x]
    };
    for options in every_way() {
        let most = graph.run_with(&Arc::new(()), &options).unwrap();
        assert!(most < 200, "{most} values were alive with {options:?}");
    }
}

#[test]
fn a_stalled_feedback_loop_is_reported() {
    let graph: Graph<(), i32> = ddq! {
        [total] < newop
        [x] < int::range < [0 10]
        x.depth = 2
        [top] < ddq_ops::last < [x]
        [total] < int::add < [x top]
    };
    for threads in [1, 2] {
        let error = graph
            .run_with((), &Options::new().threads(threads).optimize(false))
            .unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Deadlock);
        assert!(error.to_string().contains("x.depth"), "{error}");
    }
}

#[test]
fn two_blocking_operators_wait_for_each_other() {
    #[ddq_op(blocking)]
    fn send(channel: &mpsc::SyncSender<i32>, x: i32) -> Result<(), mpsc::SendError<i32>> {
        channel.send(x)
    }
    #[ddq_op(blocking)]
    fn receive(
        channel: &Mutex<mpsc::Receiver<i32>>,
        _x: i32,
    ) -> Result<i32, mpsc::RecvTimeoutError> {
        channel
            .lock()
            .unwrap()
            .recv_timeout(Duration::from_secs(60))
    }
    let graph = ddq! {
        [total] < newop < [&sender &receiver]
        [x] < int::range < [0 200]
        send < [sender x]
        [total] < sum < [y] < receive < [receiver x]
    };
    for options in every_way() {
        let (sender, receiver) = mpsc::sync_channel(0);
        assert_eq!(
            graph
                .run_with((&sender, &Mutex::new(receiver)), &options)
                .unwrap(),
            19_900
        );
    }
}

#[test]
fn no_operator_runs_on_top_of_one_that_waits_in_rayon() {
    thread_local!(static INSIDE: std::cell::Cell<bool> = const { std::cell::Cell::new(false) });
    #[ddq_op(pure)]
    fn spread(stacked: &AtomicBool, x: i32) -> i32 {
        stacked.fetch_or(INSIDE.replace(true), SeqCst);
        (0..4).into_par_iter().for_each(|_| pause());
        INSIDE.set(false);
        x
    }
    let stream = ddq! {
        [total] < newop < [&stacked]
        [x] < int::range < [0 100]
        [y] < spread < [stacked x]
        [total] < sum < [z] < spread < [stacked y]
    };
    let once = ddq! {
        newop < [&stacked]
        for i in 0..100 { [y(i)] < spread < [stacked i]  { |_y: i32| () } < [y(i)] }
    };
    let (pool, stacked) = (
        rayon::ThreadPoolBuilder::new()
            .num_threads(4)
            .build()
            .unwrap(),
        AtomicBool::new(false),
    );
    assert_eq!(pool.install(|| stream.run(&stacked)).unwrap(), 4950);
    pool.install(|| once.run(&stacked)).unwrap();
    assert!(!stacked.into_inner());
}

#[test]
fn a_run_keeps_to_its_callers_pool() {
    #[ddq_op(pure)]
    fn note(strays: &AtomicI32, x: i32) -> i32 {
        pause();
        strays.fetch_add(
            (std::thread::current().name() != Some("mine")).into(),
            SeqCst,
        );
        x
    }
    let graph = ddq! {
        [total] < newop < [&strays]
        [x] < int::range < [0 100]
        [total] < sum < [y] < note < [strays x]
    };
    let pool = rayon::ThreadPoolBuilder::new()
        .num_threads(3)
        .thread_name(|_| "mine".into());
    let strays = AtomicI32::new(0);
    assert_eq!(
        pool.build()
            .unwrap()
            .install(|| graph.run(&strays))
            .unwrap(),
        4950
    );
    assert_eq!(strays.into_inner(), 0);
}

#[test]
fn an_endless_writer_does_not_shut_out_another() {
    #[ddq_op]
    fn endless(x: i32) -> impl Iterator<Item = i32> {
        std::iter::repeat(x)
    }
    #[ddq_op]
    fn until_both(x: i32, #[state] seen: &mut [u32; 2]) -> Flow<()> {
        seen[x as usize] += 1;
        if seen.iter().all(|&times| times >= 500) {
            Flow::Last(())
        } else {
            Flow::Next(())
        }
    }
    let graph = ddq! {
        [x] < endless < [0]
        [x] < endless < [1]
        until_both < [x]
    };
    for options in every_way() {
        graph
            .run_with((), &options.timeout(Duration::from_secs(20)))
            .unwrap();
    }
}

#[test]
fn what_fits_the_callers_stack_fits_a_workers() {
    #[ddq_op]
    fn deep(begun: &AtomicI32, x: u8) -> u8 {
        begun.fetch_add(1, SeqCst);
        wait_until(|| begun.load(SeqCst) == 2);
        std::hint::black_box(&[x; 12 << 20])[0]
    }
    let run = || {
        let graph = ddq! {
            [a b] < newop < [&begun]
            [a] < deep < [begun 1]
            [b] < deep < [begun 2]
        };
        graph.run_with(&AtomicI32::new(0), &Options::new().threads(2))
    };
    let caller = std::thread::Builder::new().stack_size(32 << 20).spawn(run);
    assert_eq!(caller.unwrap().join().unwrap().unwrap(), (1, 2));
}

/// The readers overlap, and go on until the writer has fired.
#[test]
fn steady_readers_of_a_resource_let_a_writer_in() {
    #[ddq_op(blocking, read("table"))]
    fn read(reads: &AtomicI32, _x: i32) -> Flow<()> {
        pause();
        match reads.fetch_add(1, SeqCst) {
            ..0 => Flow::Last(()),
            count => {
                assert!(count < 20_000, "the writer is shut out");
                Flow::Next(())
            }
        }
    }
    #[ddq_op(blocking)]
    fn later(reads: &AtomicI32) -> i32 {
        wait_until(|| reads.load(SeqCst) > 20);
        i32::MIN
    }
    #[ddq_op(write("table"))]
    fn write(reads: &AtomicI32, x: i32) {
        reads.store(x, SeqCst);
    }
    for options in every_way() {
        let mut b = Builder::new();
        let reads = b.object();
        for _ in 0..6 {
            let (first, end) = (b.constant(0), b.constant(i32::MAX));
            let x = b.map(int::range::op(), (first, end));
            b.connect(read::op(), (reads, x), ());
        }
        let x = b.map(later::op(), reads);
        b.connect(write::op(), (reads, x), ());
        let graph = b.finish(reads.borrowed(), ());
        graph.run_with(&AtomicI32::new(0), &options).unwrap();
    }
}

#[test]
fn a_graph_that_an_operator_runs_ends_with_the_outer_run() {
    #[ddq_op]
    fn inner(outer: &Cancel, context: &Context) {
        outer.cancel();
        assert!(!context.sleep(Duration::from_secs(30)));
    }
    #[ddq_op]
    fn nest(outer: &Cancel, seen: &Mutex<Option<ErrorKind>>) {
        let graph = ddq! { newop < [&outer]  inner < [outer] };
        *seen.lock().unwrap() = graph.run(outer).err().map(|error| error.kind());
    }
    let graph = ddq! { newop < [&outer &seen]  nest < [outer seen] };
    let ends_with = |kind, cancel: &Cancel, options: Options| {
        let seen = Mutex::default();
        let error = graph.run_with((cancel, &seen), &options).unwrap_err();
        assert_eq!(error.kind(), kind);
        seen.into_inner().unwrap()
    };
    let cancel = Cancel::new();
    let options = Options::new().cancel_with(&cancel);
    let seen = ends_with(ErrorKind::Cancelled, &cancel, options);
    assert_eq!(seen, Some(ErrorKind::Cancelled));
    // On a busy machine the time can be up before the operator fires.
    let timed_out = [10, 100, 1000, 10_000].into_iter().find_map(|time| {
        let options = Options::new().timeout(Duration::from_millis(time));
        ends_with(ErrorKind::TimedOut, &Cancel::new(), options)
    });
    assert_eq!(timed_out, Some(ErrorKind::TimedOut));
}

#[test]
fn two_changes_of_one_value_must_be_ordered() {
    #[ddq_op]
    fn push(text: &mut String, more: &str) {
        text.push_str(more);
    }
    let unordered: Graph<String, String> = ddq! {
        [z] < newop < [x]
        [_y] < push < [x "a"]
        [z] < push < [x "b"]
    };
    let error = unordered.check().unwrap_err().to_string();
    assert!(error.contains("either could go first"), "{error}");
    let ordered: Graph<String, String> = ddq! {
        [z] < newop < [x]
        later = load_op(push)  later.after = y
        [y] < push < [x "a"]
        [z] < later < [x "b"]
    };
    assert_eq!(ordered.run(String::new()).unwrap(), "ab");
}
