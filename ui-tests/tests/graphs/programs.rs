//! Two whole programs.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::sync::atomic::{AtomicUsize, Ordering};

use ddq_core::{Graph, Options, Ref, ddq, ddq_op};
use ddq_ops::{branch, last};
use ui_tests::collect;

#[ddq_op]
fn lines(from: &str, count: usize) -> impl Iterator<Item = String> + use<> {
    let from = from.to_owned();
    (0..count).map(move |line| format!("{from} {line}"))
}

#[ddq_op(at_end = remainder)]
fn batch(line: String, size: usize, #[state] held: &mut Vec<String>) -> Option<Vec<String>> {
    held.push(line);
    (held.len() == size).then(|| std::mem::take(held))
}

fn remainder(held: &mut Vec<String>) -> Option<Vec<String>> {
    (!held.is_empty()).then(|| std::mem::take(held))
}

#[test]
fn two_sources_merge_into_batches() {
    let graph = ddq! {
        [batches] < newop
        [line] < lines < ["left" 130]
        [line] < lines < ["right" 120]
        [batches] < collect < [some] < batch < [line size:100]
    };
    for threads in [1, 2, 8] {
        let batches = graph
            .run_with((), &Options::new().threads(threads))
            .unwrap();
        assert_eq!(Vec::from_iter(batches.iter().map(Vec::len)), [100, 100, 50]);
        for (from, count) in [("left", 130), ("right", 120)] {
            let own = batches
                .concat()
                .into_iter()
                .filter(|line| line.starts_with(from));
            assert!(own.eq(lines(from, count)));
        }
    }
}

/// It cannot be cloned.
struct Vector(Vec<f64>);

#[ddq_op]
fn zeros(like: &Vector) -> Vector {
    Vector(vec![0.0; like.0.len()])
}

#[ddq_op]
fn duplicate(v: &Vector) -> Vector {
    Vector(v.0.clone())
}

/// The second difference, with zeros beyond both ends.
#[ddq_op]
fn laplace(v: &Vector, #[out] product: &mut Vec<f64>) {
    let at = |i: usize| v.0.get(i).copied().unwrap_or(0.0);
    product.clear();
    product.extend((0..v.0.len()).map(|i| 2.0 * at(i) - at(i.wrapping_sub(1)) - at(i + 1)));
}

#[ddq_op]
fn dot(a: &Vector, b: &[f64]) -> f64 {
    a.0.iter().zip(b).map(|(a, b)| a * b).sum()
}

#[ddq_op]
fn norm(v: &Vector) -> f64 {
    dot(v, &v.0)
}

#[ddq_op]
fn advance(x: &mut Vector, by: f64, p: &Vector) {
    x.0.iter_mut().zip(&p.0).for_each(|(x, p)| *x += by * p);
}

#[ddq_op]
fn retreat(r: &mut Vector, by: f64, q: &[f64]) {
    r.0.iter_mut().zip(q).for_each(|(r, q)| *r -= by * q);
}

#[ddq_op]
fn turn(p: &mut Vector, by: f64, r: &Vector) {
    p.0.iter_mut().zip(&r.0).for_each(|(p, r)| *p = r + by * *p);
}

/// Solves `laplace(x) = b`.
fn conjugate_gradients() -> Graph<Ref<Vector>, (Vector, usize)> {
    ddq! {
        [solution turns] < newop < [&b]
        [x] < zeros < [b]  [r] < duplicate < [b]  [p] < duplicate < [b]  [rr] < norm < [b]

        [q] < laplace < [p]
        [alpha] < ddq_ops::real::div < [rr pq]  [pq] < dot < [p q]
        [x1] < advance < [x alpha p]
        [rr1] < norm < [r1] < retreat < [r alpha q]
        [p1] < turn < [p beta r1]  [beta] < ddq_ops::real::div < [rr1 rr]

        [more] < ddq_ops::real::lt < [1e-18 rr1]
        [x solution] < branch < [more x1]
        [r _] < branch < [more r1]
        [p _] < branch < [more p1]
        [rr _] < branch < [more rr1]

        count = 0  count.consumable = TRUE
        [turns] < last < [count] < { |count: usize, _: bool| count + 1 } < [count more]
    }
}

thread_local! {
    static IS_COUNTED: Cell<bool> = const { Cell::new(false) };
}

/// By the threads that have set `IS_COUNTED`, since other tests run beside this one.
static ALLOCATIONS: AtomicUsize = AtomicUsize::new(0);
/// Those of them that have the size of a vector.
static VECTORS: AtomicUsize = AtomicUsize::new(0);

const SIZES: [usize; 2] = [202, 1202];

struct Counting;

// SAFETY: it passes everything on to the system's allocator.
#[allow(unsafe_code)]
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        if IS_COUNTED.get() {
            let is_vector = SIZES
                .map(|size| size * size_of::<f64>())
                .contains(&layout.size());
            ALLOCATIONS.fetch_add(1, Ordering::Relaxed);
            VECTORS.fetch_add(is_vector.into(), Ordering::Relaxed);
        }
        // SAFETY: the contract is the same.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: the contract is the same.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

#[test]
fn conjugate_gradients_update_their_vectors_in_place() {
    let graph = conjugate_gradients();
    graph.check().unwrap();
    for threads in [1, 2, 8] {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads);
        let pool = pool
            .start_handler(|_| IS_COUNTED.set(true))
            .build()
            .unwrap();
        pool.broadcast(|_| ());
        let solve = |size: usize| {
            let b = Vector(vec![1.0; size]);
            ALLOCATIONS.store(0, Ordering::Relaxed);
            VECTORS.store(0, Ordering::Relaxed);
            let options = Options::new().threads(threads);
            let (x, turns) = pool.install(|| graph.run_with(&b, &options)).unwrap();
            let allocations = ALLOCATIONS.load(Ordering::Relaxed);
            assert_eq!(VECTORS.load(Ordering::Relaxed), 4, "x, r, p and q");
            for (i, x) in x.0.iter().enumerate() {
                let exact = ((i + 1) * (size - i)) as f64 / 2.0;
                assert!((x / exact - 1.0).abs() < 1e-9, "x[{i}] is {x}, not {exact}");
            }
            (turns, allocations)
        };
        let [short, long] = SIZES.map(solve);
        assert!(long.0 >= short.0 + 500);
        // With more threads the count varies: rayon boxes a job each time that an idle one is woken.
        if threads == 1 {
            assert!(long.1 <= short.1, "{short:?}, then {long:?}");
        }
    }
}
