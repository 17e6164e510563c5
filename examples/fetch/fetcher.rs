//! The fetcher. It runs under any runtime, and its requests are polled by the task that awaits it.

use std::io;
use std::net::SocketAddr;
use std::ops::Range;

use ddq::ops::{collect, each};
use ddq::{Error, ddq};

use super::http;

/// The pages in the order in which they came, and why the others did not.
pub async fn fetch_all(
    server: SocketAddr,
    numbers: Range<u32>,
) -> Result<(Vec<String>, Vec<Error>), Error> {
    let graph = ddq! {
        [pages failures] < newop < [numbers]
        [pages] < collect < [page] < get < [number] < each < [numbers]
        [failures] < collect < [failure]
        get = { async |number: u32| -> io::Result<_> { http::get(server, number).await } }
        get.capacity = 200  get.ordered = FALSE
        get.timeout = 0.25  get.retry = 3  get.backoff = 0.01  get.error = failure
    };
    graph.start(numbers).await
}
