//! `ddq!` graphs with arguments and results.

use ddq_core::{ErrorKind, Graph, ddq, ddq_op};

use crate::launch::{FOUR, TWO, on_ranks, one_thread};

#[ddq_op]
fn words(text: &str) -> impl Iterator<Item = String> + use<> {
    Vec::from_iter(text.split(' ').map(String::from)).into_iter()
}

#[ddq_op(fold)]
fn spell(word: String, gap: &str, #[state] all: &mut String) {
    *all += &word;
    *all += gap;
}

#[ddq_op]
fn half(x: u64) -> Option<u64> {
    x.is_multiple_of(2).then_some(x / 2)
}

#[ddq_op]
fn grow(list: &mut Vec<u64>, item: u64) {
    list.push(item);
}

struct Secret;

#[ddq_op]
fn secret() -> Secret {
    Secret
}

#[test]
fn every_rank_gets_the_results_or_the_error() {
    on_ranks(&[TWO, FOUR], |ranks| {
        let (last, options) = (ranks.count() - 1, one_thread());
        let gap = String::from("-");
        let graph = ddq! {
            [spelt longer] < newop < [&text list n]
            split = load_op(words)  split.rank = {last}
            far = load_op(half)  far.rank = 1
            push = load_op(grow)  push.rank = {last}
            [spelt] < spell < [word dash]  [word] < split < [text]  [dash] < { || gap.clone() } < []
            [longer] < push < [list h]  [h] < far < [n]
        };
        let results = ranks.run_graph(&graph, ("a b c", vec![1], 8), &options);
        assert_eq!(results.unwrap(), ("a-b-c-".to_owned(), vec![1, 4]));

        let error = ranks
            .run_graph(&graph, ("a", vec![1], 7), &options)
            .unwrap_err();
        assert_eq!(error.kind(), ErrorKind::MissingResult);
        assert!(error.to_string().contains("`longer` is missing"), "{error}");

        let graph: Graph<(), Secret> = ddq! { [s] < newop < []  [s] < secret < [] };
        let error = ranks.run_graph(&graph, (), &options).err().unwrap();
        assert_eq!(error.kind(), ErrorKind::Load);
        assert!(
            error.to_string().contains("every rank gets the results"),
            "{error}"
        );
    });
}

#[ddq_op(pure)]
fn indices(list: &[u64]) -> impl Iterator<Item = usize> + use<> {
    0..list.len()
}

#[ddq_op(pure)]
fn item(list: &[u64], index: usize) -> u64 {
    list[index]
}

#[ddq_op(fold)]
fn digits(digit: u64, #[state] number: &mut u64) {
    *number = *number * 10 + digit;
}

#[test]
fn a_call_on_another_rank_reads_the_slice_that_was_lent_there() {
    on_ranks(&[TWO], |ranks| {
        let callee: Graph<_, u64> = ddq! { [y] < newop < [&list i]  [y] < item < [list i] };
        let graph = ddq! {
            [number] < newop < [&list]
            f := { &callee }
            [number] < digits < [y] < f < [list i]  [i] < indices < [list]
        };
        let number = ranks.run_graph(&graph, &[1, 2, 3, 4, 5][..], &one_thread());
        assert_eq!(number.unwrap(), 12345);
    });
}

#[ddq_op(pure, fold, combine = |sum, more| *sum += more)]
fn weighted(index: usize, weight: usize, #[state] sum: &mut usize) {
    *sum += index * weight;
}

#[test]
fn a_fold_of_all_ranks_reads_the_argument_of_its_own() {
    on_ranks(&[TWO], |ranks| {
        let graph = ddq! {
            [sum] < newop < [&list weight]
            for i in 0..2 { f(i) = load_op(indices)  f(i).rank = i  [x] < f(i) < [list] }
            [sum] < weighted < [x weight]
        };
        let weight = [10, 0][ranks.rank()];
        let sum = ranks.run_graph(&graph, (&vec![0; 3], weight), &one_thread());
        assert_eq!(sum.unwrap(), 60);
    });
}

#[test]
fn what_one_rank_refuses_all_report() {
    on_ranks(&[TWO], |ranks| {
        let rank = [1, 7][ranks.rank()];
        let graph = ddq! { [y] < newop < [&list i]  f = load_op(item)  f.rank = {rank}  [y] < f < [list i] };
        let error = ranks
            .run_graph(&graph, (&vec![1], 0), &one_thread())
            .unwrap_err();
        assert!(
            error.to_string().contains("only ranks 0 to 1 (on rank 1)"),
            "{error}"
        );
    });
}
