//! Fetches pages from a flaky server, many at a time, with retries and timeouts.
//!
//! ```text
//! cargo run --release --example fetch
//! ```

mod fetcher;
mod http;

use std::error::Error;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn Error>> {
    let server = http::serve().await?;
    let (pages, failures) = fetcher::fetch_all(server, 0..1000).await?;
    failures.iter().for_each(|failure| eprintln!("{failure}"));
    println!("{} pages, {} failures", pages.len(), failures.len());
    Ok(())
}

#[tokio::test]
async fn only_the_pages_that_never_come_are_failures() {
    let server = http::serve().await.unwrap();
    let (mut pages, failures) = fetcher::fetch_all(server, 0..100).await.unwrap();
    pages.sort();
    assert_eq!(
        pages,
        Vec::from_iter((0..99).map(|page| format!("page {page:04}")))
    );
    let [failure] = &failures[..] else {
        panic!("{failures:?}")
    };
    assert!(failure.to_string().contains("4 times on 99: "), "{failure}");
}
