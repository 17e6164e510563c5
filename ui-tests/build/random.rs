//! Seeded random graphs over the operators of `tests/graphs/fusion.rs`.
//!
//! Only streams of one rate are joined, so no graph can deadlock.

use fastrand::Rng;

/// The number of steps in each graph. The larger ones need several regions.
const SIZES: [usize; 12] = [2, 3, 4, 5, 6, 8, 10, 12, 14, 18, 26, 40];

/// An array of graphs from a length to a digest of every stream that nothing else reads.
pub fn graphs() -> String {
    let graphs = SIZES
        .iter()
        .enumerate()
        .map(|(seed, &size)| graph(seed as u64, size));
    format!("[{}]", String::from_iter(graphs))
}

struct Stream {
    rate: usize,
    is_read: bool,
}

fn graph(seed: u64, size: usize) -> String {
    let mut rng = Rng::with_seed(seed);
    let mut lines = vec!["[digests] < newop < [n]  [s0] < source < [n]".to_owned()];
    let mut streams = vec![Stream {
        rate: 0,
        is_read: false,
    }];
    for new in 1..=size {
        let a = rng.usize(new.saturating_sub(4)..new);
        let peers: Vec<_> = (0..new)
            .filter(|&b| streams[b].rate == streams[a].rate)
            .collect();
        let b = peers[rng.usize(..peers.len())];
        let (y, x, other, k) = (
            format!("s{new}"),
            format!("s{a}"),
            format!("s{b}"),
            rng.u32(..),
        );
        let (line, keeps_rate) = match rng.usize(..11) {
            0 => (format!("[{y}] < mix < [{x} {k}]"), true),
            1 => (format!("[{y}] < mix < [b:{x} a:{other}]"), true),
            2 => (format!("[{y}] < running < [{x}]"), true),
            3 => (
                format!("[{y}] < {{ |x| x.rotate_left(7) ^ {k} }} < [{x}]"),
                true,
            ),
            4 => (
                format!("[{y}] < unbox < [{y}b] < stir < [{y}a] < boxed < [{x}]"),
                true,
            ),
            5 => (
                format!(
                    "[{y}a] < boxed < [{x}]  [{y}] < mix < [{y}b {y}c]  [{y}b] < peek < [{y}a]  [{y}c] < unbox < [{y}a]"
                ),
                true,
            ),
            6 => (
                format!("[{y}] < ddq_ops::filter < [{y}a {x}]  [{y}a] < often < [{x}]"),
                false,
            ),
            7 => (
                format!("[{y} _] < ddq_ops::branch < [{y}a {x}]  [{y}a] < often < [{x}]"),
                false,
            ),
            8 => (
                format!("{y} = {k}  {y}.consumable = TRUE  [{y}] < mix < [{y} {x}]"),
                false,
            ),
            9 => (
                format!("[{y}] < ddq_ops::take < [{x} {}]", rng.u32(500..3000)),
                false,
            ),
            _ => (format!("[{y}] < few < [{x}]"), false),
        };
        lines.push(line);
        streams[a].is_read = true;
        let rate = if keeps_rate { streams[a].rate } else { new };
        streams.push(Stream {
            rate,
            is_read: false,
        });
    }
    let mut digests = String::new();
    for (index, _) in streams
        .iter()
        .enumerate()
        .filter(|(_, stream)| !stream.is_read)
    {
        lines.push(format!("[d{index}] < digest < [s{index}]"));
        digests += &format!(" d{index}");
    }
    lines.push(format!("[digests] < gather < [{digests}]"));
    format!("ddq! {{\n{}\n}},\n", lines.join("\n"))
}
