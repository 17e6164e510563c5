//! Async operators and streams.

use std::future::{pending, poll_fn};
use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::task::{Poll, Waker};
use std::time::Duration;

use ddq_core::{Context, ErrorKind, Options, Stream, ddq, ddq_op};
use ddq_ops::{collect, each, each_async};

use crate::run;

async fn yield_once() {
    let mut is_first = true;
    poll_fn(|task| {
        task.waker().wake_by_ref();
        match std::mem::take(&mut is_first) {
            true => Poll::Pending,
            false => Poll::Ready(()),
        }
    })
    .await;
}

/// An iterator that is pending before each item.
#[derive(Clone)]
struct Slow<I>(I, bool);

impl<I: Iterator + Unpin> Stream for Slow<I> {
    type Item = I::Item;

    fn poll_next(mut self: Pin<&mut Self>, task: &mut std::task::Context) -> Poll<Option<I::Item>> {
        self.1 = !self.1;
        if self.1 {
            task.waker().wake_by_ref();
            return Poll::Pending;
        }
        Poll::Ready(self.0.next())
    }
}

#[ddq_op]
async fn label<T: ToString>(
    x: T,
    unit: &str,
    #[state] count: &mut u32,
    context: &Context,
) -> Result<Option<String>, String> {
    let x = x.to_string();
    yield_once().await;
    *count += 1;
    match &*x {
        "0" => Err("zero".to_owned()),
        _ => Ok((!context.is_ending() && *count != 2).then(|| format!("{count}: {x} {unit}"))),
    }
}

#[test]
fn an_async_function_takes_borrows_skips_fails_and_keeps_state() {
    let graph = ddq! {
        [all] < newop < [items]
        [all] < collect < [y] < label < [x "m"]  [x] < each < [items]
    };
    assert_eq!(run(&graph, [5, 6, 7]), ["1: 5 m", "3: 7 m"]);
    let error = graph.run([1, 0, 2]).unwrap_err();
    assert!(error.to_string().starts_with("`label` failed: zero"));
}

#[ddq_op]
async fn words(line: &str) -> Result<impl Stream<Item = String>, String> {
    yield_once().await;
    Ok(Slow(line.split(' ').map(str::to_owned), false))
}

#[test]
fn streams_go_in_and_generators_give_them() {
    let graph = ddq! {
        [all] < newop < [lines]
        [all] < collect < [word] < words < [line] < each_async < [lines]
    };
    let lines = Slow(["a b", "c"].map(String::from).into_iter(), false);
    assert_eq!(run(&graph, lines), ["a", "b", "c"]);
}

#[test]
fn capacity_is_how_many_are_under_way() {
    const COUNT: usize = 1000;
    let waiting = &Mutex::new((0, Vec::<Waker>::new()));
    let graph = ddq! {
        [all] < newop < [items]
        [all] < collect < [y] < f < [x] < each < [items]
        f.capacity = { COUNT }
        f = { async |x: usize| -> Result<usize, std::num::TryFromIntError> {
            waiting.lock().unwrap().0 += 1;
            poll_fn(|task| {
                let (begun, wakers) = &mut *waiting.lock().unwrap();
                if *begun < COUNT {
                    wakers.push(task.waker().clone());
                    return Poll::Pending;
                }
                wakers.drain(..).for_each(Waker::wake);
                Poll::Ready(())
            })
            .await;
            Ok(u32::try_from(x)? as usize)
        } }
    };
    assert_eq!(graph.run(0..COUNT).unwrap(), Vec::from_iter(0..COUNT));
}

#[test]
fn a_run_that_ends_drops_its_futures() {
    let graph = ddq! {
        newop < [items]
        f < [x] < each < [items]  f.capacity = 3
        f = { async |x: Arc<()>| { pending::<()>().await; drop(x) } }
    };
    let (shared, options) = (
        Arc::new(()),
        Options::new().timeout(Duration::from_millis(20)),
    );
    let error = graph
        .run_with(vec![shared.clone(); 9], &options)
        .unwrap_err();
    assert_eq!(error.kind(), ErrorKind::TimedOut);
    assert_eq!(Arc::strong_count(&shared), 1);
}
