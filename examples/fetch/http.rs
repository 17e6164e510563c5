//! Just enough HTTP for a client, and a flaky server on the loopback interface.

use std::collections::HashSet;
use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpSocket, TcpStream};

/// The page of this number.
pub async fn get(server: SocketAddr, number: u32) -> io::Result<String> {
    let (mut connection, mut answer) = (TcpStream::connect(server).await?, String::new());
    let request = format!("GET /{number} HTTP/1.0\r\n\r\n");
    connection.write_all(request.as_bytes()).await?;
    connection.read_to_string(&mut answer).await?;
    match answer.split_once("\r\n\r\n") {
        Some((head, body)) if head.starts_with("HTTP/1.0 200") => Ok(body.to_owned()),
        _ => Err(io::Error::other(answer.trim())),
    }
}

/// Starts a server that takes 5 ms for a page. It refuses the first request for every third page
/// and ignores that for every fiftieth. It never gives the last page of a hundred.
pub async fn serve() -> io::Result<SocketAddr> {
    let socket = TcpSocket::new_v4()?;
    socket.bind((Ipv4Addr::LOCALHOST, 0).into())?;
    let listener = socket.listen(1024)?;
    let (address, asked) = (listener.local_addr()?, Arc::default());
    tokio::spawn(async move {
        while let Ok((connection, _)) = listener.accept().await {
            tokio::spawn(answer(connection, Arc::clone(&asked)));
        }
    });
    Ok(address)
}

async fn answer(mut connection: TcpStream, asked: Arc<Mutex<HashSet<u32>>>) -> io::Result<()> {
    let mut request = Vec::new();
    while !request.ends_with(b"\r\n\r\n") && connection.read_buf(&mut request).await? > 0 {}
    let request = String::from_utf8_lossy(&request);
    let number = request.split(['/', ' ']).nth(2).unwrap_or_default();
    let number: u32 = number.parse().map_err(io::Error::other)?;
    let is_first = asked.lock().unwrap().insert(number);
    if is_first && number % 50 == 1 {
        return connection.read_u8().await.map(drop);
    }
    tokio::time::sleep(Duration::from_millis(5)).await;
    let answer = match (is_first && number.is_multiple_of(3)) || number % 100 == 99 {
        true => "HTTP/1.0 503 Service Unavailable\r\n\r\n".to_owned(),
        false => format!("HTTP/1.0 200 OK\r\n\r\npage {number:04}"),
    };
    connection.write_all(answer.as_bytes()).await
}
