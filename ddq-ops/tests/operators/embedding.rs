//! Graphs inside a Rust program: iterators, channels and futures.

use std::pin::pin;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, mpsc};
use std::task::{Context, Poll, Wake, Waker};
use std::time::Duration;

use ddq_core::{Cancel, ErrorKind, Graph, Options, Stream, ddq};
use ddq_ops::{Items, each, long, receive, take};

use crate::common::settings;

/// Only a hang takes this long.
const FOREVER: Duration = Duration::from_secs(60);

fn from_items<T: Send + 'static>() -> Graph<Items<T>, T> {
    ddq! { [x] < newop < [items]  [x] < each < [items] }
}

fn from_channel() -> Graph<mpsc::Receiver<i64>, i64> {
    ddq! { [y] < newop < [channel]  [y] < long::div < [60 x]  [x] < receive < [channel] }
}

struct Doorbell(mpsc::Sender<()>);

impl Wake for Doorbell {
    fn wake(self: Arc<Self>) {
        let _ = self.0.send(());
    }
}

fn block_on<F: Future>(future: F) -> F::Output {
    let (bell, rung) = mpsc::channel();
    let (mut future, waker) = (pin!(future), Waker::from(Arc::new(Doorbell(bell))));
    loop {
        match future.as_mut().poll(&mut Context::from_waker(&waker)) {
            Poll::Ready(output) => return output,
            Poll::Pending => rung.recv_timeout(FOREVER).unwrap(),
        }
    }
}

#[test]
fn every_value_comes_out_in_order() {
    let words = |n| (0..n).map(|i: i32| i.to_string());
    for options in settings() {
        for (n, capacity) in [(0, 8), (1, 0), (100, 2), (3000, 64)] {
            let values = from_items().values_with(Items::new(words(n)), capacity, &options);
            assert!(values.map(Result::unwrap).eq(words(n)), "{options:?}");
        }
    }
}

#[test]
fn a_slow_reader_holds_the_run_back_and_dropping_it_drops_everything() {
    for options in settings() {
        let made = Arc::new(AtomicUsize::new(0));
        let counter = made.clone();
        let endless = std::iter::repeat_with(move || {
            counter.fetch_add(1, SeqCst);
            counter.clone()
        });
        let mut values = from_items().values_with(Items::new(endless), 8, &options);
        values
            .by_ref()
            .take(100)
            .for_each(|value| drop(value.unwrap()));
        std::thread::sleep(Duration::from_millis(20));
        drop(values);
        assert!((100..600).contains(&made.load(SeqCst)), "{made:?}");
        assert_eq!(Arc::strong_count(&made), 1);
    }
}

#[test]
fn each_message_is_answered_before_the_next_and_a_failure_comes_last() {
    for options in settings() {
        let (sender, channel) = mpsc::channel();
        let mut values = from_channel().values_with(channel, 64, &options.timeout(FOREVER));
        for x in 1..20 {
            (0..x % 3).for_each(|_| sender.send(x).unwrap());
            (0..x % 3).for_each(|_| assert_eq!(values.next().unwrap().unwrap(), 60 / x));
        }
        sender.send(0).unwrap();
        let error = values.next().unwrap().unwrap_err();
        assert!(error.to_string().contains("division by zero in 60 / 0"));
        assert!(values.next().is_none() && sender.send(1).is_err());
    }
}

#[test]
fn a_silent_channel_does_not_keep_a_run_from_ending() {
    let (_sender, channel) = mpsc::channel();
    let brief = Options::new().timeout(Duration::from_millis(30));
    let error = from_channel().run_with(channel, &brief).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::TimedOut);

    let ((sender, channel), cancel) = (mpsc::channel(), Cancel::new());
    let mut values = from_channel().values_with(channel, 2, &Options::new().cancel_with(&cancel));
    sender.send(6).unwrap();
    assert_eq!(values.next().unwrap().unwrap(), 10);
    cancel.cancel();
    assert_eq!(
        values.next().unwrap().unwrap_err().kind(),
        ErrorKind::Cancelled
    );

    let first = ddq! { [y] < newop < [channel]  [y] < take < [x 1]  [x] < receive < [channel] };
    let (sender, channel) = mpsc::channel::<i64>();
    sender.send(7).unwrap();
    assert_eq!(
        first
            .run_with(channel, &Options::new().timeout(FOREVER))
            .unwrap(),
        7
    );
}

#[test]
fn a_timeout_ends_a_run_that_waits_for_its_reader() {
    let (alive, ended) = mpsc::channel::<()>();
    let endless = (0..).inspect(move |_: &i64| _ = &alive);
    let brief = Options::new().timeout(Duration::from_millis(30));
    let values = from_items().values_with(Items::new(endless), 2, &brief);
    assert_eq!(
        ended.recv_timeout(FOREVER),
        Err(mpsc::RecvTimeoutError::Disconnected)
    );
    assert_eq!(
        values.last().unwrap().unwrap_err().kind(),
        ErrorKind::TimedOut
    );
}

#[test]
fn values_needs_one_result() {
    let pair = ddq! { [a b] < newop  [a] < long::copy < [1]  [b] < long::copy < [2] };
    let all: Vec<_> = pair.values(()).collect();
    assert!(matches!(&all[..], [Err(error)] if error.to_string().contains("has 2")));
    let one = ddq! { [c] < newop < [a b]  [c] < long::sub < [a b] };
    assert!(one.values((5, 3)).map(Result::unwrap).eq([2]));
}

#[test]
fn a_future_is_pending_and_then_wakes_its_latest_waker() {
    let (sender, channel) = mpsc::channel();
    let mut running = pin!(from_channel().start(channel));
    assert!(
        (running
            .as_mut()
            .poll(&mut Context::from_waker(Waker::noop())))
        .is_pending()
    );
    std::thread::spawn(move || sender.send(4));
    assert_eq!(block_on(running).unwrap(), 15);
    let error = block_on(from_items::<u8>().start(Items::new([]))).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::MissingResult);
}

#[test]
fn dropping_a_future_cancels_its_run_alone() {
    let (alive, ended) = mpsc::channel::<()>();
    let endless = (0..).inspect(move |_: &i64| _ = &alive);
    let shared = Cancel::new();
    drop(from_items().start_with(Items::new(endless), &Options::new().cancel_with(&shared)));
    assert_eq!(
        ended.recv_timeout(FOREVER),
        Err(mpsc::RecvTimeoutError::Disconnected)
    );
    assert!(!shared.is_cancelled());
}

#[test]
fn only_a_few_values_that_take_long_to_make_wait_for_a_slow_reader() {
    let made = Arc::new(AtomicUsize::new(0));
    let counter = made.clone();
    let slow = std::iter::repeat_with(move || {
        std::thread::sleep(Duration::from_millis(1));
        vec![counter.fetch_add(1, SeqCst)]
    });
    let mut values = from_items().values(Items::new(slow));
    values.next().unwrap().unwrap();
    std::thread::sleep(Duration::from_millis(200));
    assert!(made.load(SeqCst) < 32, "{made:?}");
}

fn next<S: Stream + Unpin>(stream: &mut S) -> Option<S::Item> {
    block_on(std::future::poll_fn(|task| {
        std::pin::Pin::new(&mut *stream).poll_next(task)
    }))
}

#[test]
fn a_stream_gives_every_value_and_then_the_error() {
    for options in settings() {
        let mut stream = from_items().stream_with(Items::new(0..3000), &options);
        assert!(
            std::iter::from_fn(|| next(&mut stream))
                .map(Result::unwrap)
                .eq(0..3000)
        );

        let (sender, channel) = mpsc::channel();
        let mut stream = from_channel().stream_with(channel, &options);
        sender.send(6).unwrap();
        assert_eq!(next(&mut stream).unwrap().unwrap(), 10);
        sender.send(0).unwrap();
        assert_eq!(
            next(&mut stream).unwrap().unwrap_err().kind(),
            ErrorKind::Operator
        );
        assert!(next(&mut stream).is_none());
    }
}

#[test]
fn a_stream_that_is_not_polled_holds_its_run_back() {
    let made = Arc::new(AtomicUsize::new(0));
    let counter = made.clone();
    let endless = std::iter::repeat_with(move || counter.fetch_add(1, SeqCst));
    let mut stream = from_items().stream(Items::new(endless));
    assert_eq!(next(&mut stream).unwrap().unwrap(), 0);
    std::thread::sleep(Duration::from_millis(200));
    assert!(made.load(SeqCst) < 100_000, "{made:?}");
}

#[test]
fn async_firings_are_polled_by_the_task_that_awaits_and_dropped_with_its_future() {
    let (shared, here) = (Arc::new(AtomicUsize::new(0)), std::thread::current().id());
    let graph = ddq! {
        newop < [items]
        f < [x] < each < [items]  f.capacity = 500
        f = { async |begun: Arc<AtomicUsize>| {
            assert_eq!(std::thread::current().id(), here);
            begun.fetch_add(1, SeqCst);
            std::future::pending::<()>().await;
        } }
    };
    let mut running = graph.start(vec![shared.clone(); 500]);
    block_on(std::future::poll_fn(|task| {
        assert!(std::pin::Pin::new(&mut running).poll(task).is_pending());
        if shared.load(SeqCst) < 500 {
            Poll::Pending
        } else {
            Poll::Ready(())
        }
    }));
    drop(running);
    assert_eq!(Arc::strong_count(&shared), 1);
}

#[test]
fn results_that_are_not_ordered_come_as_they_finish() {
    let (release, released) = mpsc::channel::<()>();
    let released = std::sync::Mutex::new(released);
    let graph = ddq! {
        [y] < newop < [items]
        [y] < f < [x] < each < [items]  f.capacity = 2  f.ordered = FALSE
        f = { #[blocking] |x: u8| { if x == 0 { released.lock().unwrap().recv_timeout(FOREVER).unwrap() } x } }
    };
    let mut values = graph.values(0..4_u8).map(Result::unwrap);
    assert!(values.by_ref().take(3).eq(1..4));
    release.send(()).unwrap();
    assert!(values.eq([0]));
}
