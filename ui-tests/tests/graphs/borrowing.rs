//! Graphs that borrow, as the threads of `std::thread::scope` do.

use std::collections::HashMap;
use std::fmt::{Debug, Display};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use ddq_core::{Borrows, Builder, Error, Graph, ddq, ddq_op};
use ddq_ops::{collect, each};

/// With exactly the parameters, so that the arguments decide their types.
#[track_caller]
fn run<A: Clone, R: PartialEq + Debug, S>(graph: &Graph<A, R, S>, arguments: A) -> R {
    crate::run(graph, arguments)
}

struct Directory {
    names: HashMap<u32, String>,
}

impl Directory {
    fn lengths(&self, ids: &[u32]) -> Result<Vec<usize>, Error> {
        let graph = ddq! {
            [all] < newop < [ids]
            [all] < collect < [n] < { |id: &u32| self.names[id].len() } < [id] < each < [ids]
        };
        graph.run(ids)
    }

    fn name(&self) -> Graph<u32, &str, Borrows<'_>> {
        ddq! { [name] < newop < [id]  [name] < { |id| self.names[&id].as_str() } < [id] }
    }
}

#[test]
fn a_closure_borrows_self_and_a_graph_that_borrows_is_an_operator() {
    let names = HashMap::from([(1, "Ada".to_owned()), (2, "Grace".to_owned())]);
    let directory = Directory { names };
    assert_eq!(directory.lengths(&[2, 1, 2]).unwrap(), [5, 3, 5]);

    let name = directory.name();
    let graph = ddq! {
        [expanded called] < newop < [ids]
        call := { &name }
        [expanded] < collect < [a] < { &name } < [id] < each < [ids]
        [called] < collect < [b] < call < [id]
    };
    let names = vec!["Ada", "Grace"];
    assert_eq!(run(&graph, 1..3), (names.clone(), names));
}

#[ddq_op(pure)]
fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split_whitespace()
}

#[ddq_op(pure)]
fn stem<'a>(word: &'a str, ending: &str) -> &'a str {
    word.trim_end_matches(ending)
}

#[ddq_op(fold, combine = |all, more| more.into_iter().for_each(|(word, n)| *all.entry(word).or_default() += n))]
fn tally<'a>(word: &'a str, #[state] counts: &mut HashMap<&'a str, u32>) {
    *counts.entry(word).or_default() += 1;
}

#[ddq_op(inputs(text))]
fn stems<'a>() -> Graph<&'a str, &'a str> {
    ddq! { [y] < newop < [text]  [y] < stem < [word "s"]  [word] < words < [text] }
}

#[test]
fn slices_of_the_input_pass_through_and_outlive_the_graph() {
    let graph = ddq! { [counts] < newop < [text]  [counts] < tally < [word] < stems < [text] };
    let text = "cats cat dogs".to_owned();
    let counts = run(&graph, text.as_str());
    drop(graph);
    assert_eq!(counts, HashMap::from([("cat", 2), ("dog", 1)]));

    let of_literal = ddq! { [all] < newop  [all] < collect < [word] < words < ["a b"] };
    assert_eq!(run(&of_literal, ()), ["a", "b"]);
}

#[test]
fn a_reference_port_reads_an_owner_or_a_reference() {
    use ddq_ops::str::len;
    macro_rules! lengths {
        ($items:expr) => {{
            let graph = ddq! {
                [of_function of_closure] < newop < [items]
                [of_function] < collect < [a] < len < [x] < each < [items]
                [of_closure] < collect < [b] < { |x: &str| x.len() } < [x]
            };
            assert_eq!(run(&graph, $items), (vec![1, 3], vec![1, 3]));
        }};
    }
    let owned = vec!["a".to_owned(), "abc".to_owned()];
    lengths!(&owned);
    lengths!(owned.iter().map(String::as_str));
    lengths!(&["a", "abc"]);
    lengths!(owned.clone());

    let never_run = ddq! { [n] < newop < [text]  [n] < len < [text] };
    never_run.check().unwrap();
}

#[test]
fn a_closure_passes_on_a_slice_of_a_reference() {
    let lines = vec![" a b ".to_owned(), "c".to_owned()];
    let graph = ddq! {
        [all] < newop < [lines]
        [trimmed] < { |line: &str| line.trim() } < [line] < each < [lines]
        [all] < collect < [word] < { #[flat_map] |line: &str| line.split(' ') } < [trimmed]
    };
    assert_eq!(run(&graph, &lines), ["a", "b", "c"]);
}

#[ddq_op]
fn shouted(line: &str) -> impl Iterator<Item = String> {
    line.split(' ').map(str::to_uppercase)
}

#[test]
fn a_generator_borrows_an_owned_input_while_it_runs() {
    let graph = ddq! {
        [all] < newop < [lines]
        [all] < collect < [y] < ddq_ops::take < [word 3]
        [word] < shouted < [line] < each < [lines]
    };
    let lines = vec!["a b".to_owned(), "c d e".to_owned()];
    assert_eq!(run(&graph, lines), ["A", "B", "C"]);
}

#[ddq_op]
fn describe(path: &Path, what: &(dyn Display + Sync), sizes: &[u8]) -> String {
    format!("{} {what} {sizes:?}", path.display())
}

#[ddq_op]
fn reverse<'a>(data: &'a mut [u8]) -> &'a [u8] {
    data.reverse();
    data
}

#[test]
fn parameters_are_paths_trait_objects_and_mutable_slices() {
    let graph = ddq! {
        [text] < newop < [path what data]
        [text] < describe < [path what reversed]
        [reversed] < reverse < [data]
    };
    let (path, what, mut data) = (PathBuf::from("a"), 7, vec![1, 2]);
    assert_eq!(
        graph.run((path.as_path(), &what, &mut data)).unwrap(),
        "a 7 [2, 1]"
    );
    assert_eq!(data, [2, 1]);
}

#[test]
fn values_in_braces_and_a_builder_borrow() {
    let (table, seen) = (vec![10, 20, 30], Mutex::new(Vec::new()));
    let graph = ddq! {
        [y] < newop < [i]
        [y] < { |i: usize, table: &[i32]| table[i] } < [i { &table }]
    };
    assert_eq!(run(&graph, 2), 30);

    let mut b = Builder::new();
    let items = b.object::<&[i32]>();
    let x = b.add(each::op(), items);
    b.connect(|x: &i32| seen.lock().unwrap().push(*x), x, ());
    b.finish(items, ()).run(&table).unwrap();
    assert_eq!(*seen.lock().unwrap(), table);
}

#[ddq_op]
fn copies<T: Clone + Sync>(items: &[T]) -> impl Iterator<Item = T> {
    items.iter().cloned()
}

#[ddq_op(fold)]
fn references<'a, T>(items: std::slice::Iter<'a, T>, #[state] all: &mut Vec<&'a T>) {
    all.extend(items);
}

#[ddq_op]
fn longest<'a>(words: &[&'a str]) -> Option<&'a str> {
    words.iter().copied().max_by_key(|word| word.len())
}

#[test]
fn lifetimes_lie_inside_generic_types() {
    let text = "a bcd ef".to_owned();
    let graph = ddq! {
        [word lengths] < newop < [text items]
        [word] < longest < [again] < collect < [copy] < copies < [all] < collect < [one] < words < [text]
        [lengths] < { |all: &[&u8]| all.len() } < [some] < references < [items]
    };
    assert_eq!(
        run(&graph, (text.as_str(), text.as_bytes().iter())),
        ("bcd", 8)
    );
}
