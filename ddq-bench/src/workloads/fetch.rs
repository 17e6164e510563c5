//! The fetcher example against its flaky loopback server, beside the same in tokio.

#[path = "../../../examples/fetch/fetcher.rs"]
mod fetcher;
#[path = "../../../examples/fetch/http.rs"]
mod http;

use std::io;
use std::net::SocketAddr;
use std::ops::Range;
use std::time::Duration;

use futures_util::{StreamExt, stream};
use tokio::time::{sleep, timeout};

use super::Family;
use crate::bench::Bench;
use crate::goals::{Goal, ratio};

pub const FAMILY: Family = Family {
    workloads: &["fetch"],
    run,
};

const PAGES: u32 = 4000;

async fn with_tokio(server: SocketAddr, numbers: Range<u32>) -> (Vec<String>, Vec<io::Error>) {
    let fetch = async |number| {
        let mut retries = 0;
        loop {
            let answer = timeout(Duration::from_millis(250), http::get(server, number)).await;
            match answer.unwrap_or_else(|late| Err(late.into())) {
                Err(_) if retries < 3 => sleep(Duration::from_millis(10 << retries)).await,
                last => return last,
            }
            retries += 1;
        }
    };
    let mut answers = stream::iter(numbers).map(fetch).buffer_unordered(200);
    let (mut pages, mut failures) = (Vec::new(), Vec::new());
    while let Some(answer) = answers.next().await {
        match answer {
            Ok(page) => pages.push(page),
            Err(failure) => failures.push(failure),
        }
    }
    (pages, failures)
}

fn run(bench: &mut Bench, workload: &str) {
    for engine in ["tokio", "ddq!"] {
        bench.time_on(workload, engine, 2, PAGES as usize, || {
            let runtime = tokio::runtime::Builder::new_current_thread()
                .enable_all()
                .build();
            let pages = runtime.unwrap().block_on(async {
                let server = http::serve().await.unwrap();
                match engine {
                    "tokio" => with_tokio(server, 0..PAGES).await.0,
                    _ => fetcher::fetch_all(server, 0..PAGES).await.unwrap().0,
                }
            });
            pages
                .iter()
                .flat_map(|page| page.bytes())
                .map(u64::from)
                .sum()
        });
    }
    let [ours, theirs] = ["ddq!", "tokio"].map(|engine| bench.ns(workload, engine, 2));
    bench.goal(
        workload,
        "ddq! / tokio",
        ratio(ours, theirs),
        Goal::AtMost(1.1),
    );
}
