//! Parallel gzip. Blocks are deflated side by side and joined into one gzip member (RFC 1952).

use std::error::Error;
use std::io::{self, Read, Write};

use ddq_core::{Graph, ddq, ddq_op};
use flate2::{Compress, Compression, Crc, FlushCompress, Status};

/// The bytes of input in a block.
pub const BLOCK: usize = 128 << 10;
/// How far back deflate can refer.
const WINDOW: usize = 32 << 10;

/// Compresses a reader into a writer, at a level from 0 to 9, and gives the writer back.
pub fn gzip<R, W>() -> Graph<(R, W, u32), W>
where
    R: Read + Send + 'static,
    W: Write + Send + 'static,
{
    ddq! {
        [output] < newop < [input output level]
        [block] < blocks < [input]
        [piece] < deflate < [block level]
        [bytes] < frame < [piece]
        [output] < write < [output bytes]
    }
}

/// A stretch of the input, after the bytes that it may refer back to.
pub struct Block {
    bytes: Vec<u8>,
    history: usize,
    is_last: bool,
}

/// A deflated block. It ends on a byte boundary, so the next can simply follow.
pub struct Piece {
    bytes: Vec<u8>,
    crc: Crc,
    is_last: bool,
}

/// Cuts the input into blocks. The last is short, and may be empty, so there is always one.
#[ddq_op(blocking)]
pub fn blocks<R: Read + Send + 'static>(mut input: R) -> impl Iterator<Item = io::Result<Block>> {
    let room = || Vec::with_capacity(WINDOW + BLOCK);
    let mut next = Some(room());
    std::iter::from_fn(move || {
        let mut bytes = next.take()?;
        let history = bytes.len();
        let read = (&mut input).take(BLOCK as u64).read_to_end(&mut bytes);
        if let Ok(BLOCK) = read {
            next.insert(room()).extend(&bytes[bytes.len() - WINDOW..]);
        }
        let is_last = next.is_none();
        Some(read.map(|_| Block {
            bytes,
            history,
            is_last,
        }))
    })
}

/// Deflates one block. It is pure and has no state, so the scheduler runs as many at once as it has threads.
#[ddq_op(pure)]
pub fn deflate(
    block: Block,
    level: u32,
    #[scratch] room: &mut Vec<u8>,
) -> Result<Piece, Box<dyn Error + Send + Sync>> {
    if level > 9 {
        return Err(format!("the level is {level}, and must be from 0 to 9").into());
    }
    // Not scratch: `reset` leaves old bytes in the window, which sway the choice of matches.
    let mut deflater = Compress::new(Compression::new(level), false);
    let (history, data) = block.bytes.split_at(block.history);
    deflater.set_dictionary(history)?;

    let is_last = block.is_last;
    let flush = if is_last {
        FlushCompress::Finish
    } else {
        FlushCompress::Sync
    };
    let start = deflater.total_in();
    room.clear();
    loop {
        room.reserve(BLOCK + BLOCK / 4);
        let rest = &data[(deflater.total_in() - start) as usize..];
        let status = deflater.compress_vec(rest, room, flush)?;
        // A flush is complete once it leaves room.
        if status == Status::StreamEnd || room.len() < room.capacity() {
            break;
        }
    }
    let mut crc = Crc::new();
    crc.update(data);
    Ok(Piece {
        bytes: room.clone(),
        crc,
        is_last,
    })
}

/// Puts the header before the first piece, and the checksum and length after the last.
#[ddq_op]
pub fn frame(piece: Piece, #[state] total: &mut Option<Crc>) -> Vec<u8> {
    // Deflate; no name, time or hint of the level; an unknown system.
    const HEADER: [u8; 10] = [0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 255];
    let mut bytes = piece.bytes;
    if total.is_none() {
        bytes.splice(..0, HEADER);
    }
    let total = total.get_or_insert_default();
    total.combine(&piece.crc);
    if piece.is_last {
        bytes.extend(
            [total.sum(), total.amount()]
                .map(u32::to_le_bytes)
                .as_flattened(),
        );
    }
    bytes
}

/// Appends the bytes to the output.
#[ddq_op(blocking)]
pub fn write<W: Write + Send + 'static>(output: &mut W, bytes: Vec<u8>) -> io::Result<()> {
    output.write_all(&bytes)?;
    output.flush()
}

/// `length` bytes of made-up text, in which a few words are common and most are rare.
pub fn sample(length: usize) -> Vec<u8> {
    let mut rng = fastrand::Rng::with_seed(1);
    let mut word = |_| Vec::from_iter((0..rng.usize(2..10)).map(|_| rng.lowercase() as u8));
    let words: Vec<Vec<u8>> = (0..4096).map(&mut word).collect();
    let mut text = Vec::with_capacity(length + 16);
    while text.len() < length {
        let rank = (words.len() as f64).powf(rng.f64()) as usize;
        text.extend(&words[rank - 1]);
        text.push(if rng.u8(..12) == 0 { b'\n' } else { b' ' });
    }
    text.truncate(length);
    text
}
