//! Damaged graphs, seeded: each is refused with places that exist, or loads.

use std::path::Path;

use ddq_syntax::{FileId, Input, Loaded, load};

use crate::Files;
use crate::tokens::tokens;

const SEEDS: [&str; 5] = [
    "[ z ] < newop < [ f x ]  [ z ] < f < [ y ] < load_op ( lib ) < [ x 2 ]  y . depth = 2",
    "g := load_op ( lib )  g . once = TRUE  [ a ] < g < [ n : 1 v ]  a ~ b  1 < h = b  h = load_so ( p )  h . after = a",
    "n = 3  x ( 0 ) = 1.5  for i in 0 .. n { [ x ( i + 1 ) ] < load_op ( e ) < [ x ( i ) i ] }  load_op ( e ) < [ x ( 0 .. n ) ]",
    "newtype = load_type ( type )  newtype . new = load_so ( p )  a . type = b . type  b = load_type ( t )",
    "[ s ( n ) ] < newop < [ v n ]  for i in 0 .. n { for j in i .. 2 { [ s ( j ) ] < load_op ( e ) < [ v ] } }",
];

struct Random(u64);

impl Random {
    fn below(&mut self, bound: usize) -> usize {
        self.0 = self
            .0
            .wrapping_mul(6364136223846793005)
            .wrapping_add(1442695040888963407);
        (self.0 >> 33) as usize % bound
    }

    /// Statements from the seeds, with a few words replaced, added or removed.
    fn text(&mut self, seed: usize) -> String {
        let mut words: Vec<&str> = SEEDS[seed].split_whitespace().collect();
        for _ in 0..self.below(3) {
            let statements: Vec<&str> = SEEDS[self.below(SEEDS.len())].split("  ").collect();
            words.extend(statements[self.below(statements.len())].split_whitespace());
        }
        let all: Vec<&str> = SEEDS
            .iter()
            .flat_map(|seed| seed.split_whitespace())
            .collect();
        for _ in 0..self.below(4) {
            let (at, word) = (self.below(words.len()), all[self.below(all.len())]);
            let is_word = |word: &str| word.starts_with(char::is_alphanumeric);
            match self.below(12) {
                0 => words.insert(at, word),
                1 => _ = words.remove(at),
                _ if is_word(word) == is_word(words[at]) => words[at] = word,
                _ => {}
            }
        }
        words.join(" ")
    }
}

fn is_whole(loaded: &Loaded) -> bool {
    let mut spans = loaded
        .diagnostics
        .iter()
        .flat_map(|it| &it.labels)
        .map(|label| label.span);
    let exists = |span: ddq_syntax::Span| match loaded.sources.file(span.file) {
        Some(file) => file
            .text
            .get(span.start as usize..span.end as usize)
            .is_some(),
        None => span.file == FileId::TOKENS,
    };
    spans.all(exists) && (loaded.flat.is_some() || loaded.has_errors())
}

#[test]
fn damaged_graphs_are_refused_or_load() {
    let mut random = Random(1);
    let mut flattened = 0;
    for round in 0..5_000 {
        let (main, library, ty) = (
            random.text(round % SEEDS.len()),
            random.text(4),
            SEEDS[3].replace("( type )", "( t )"),
        );
        let library = if round % 3 == 0 { &library } else { SEEDS[4] };
        let tokens = tokens(&main);
        for input in [
            Input::Tokens(&tokens),
            Input::Script {
                path: Path::new("main"),
                bytes: main.as_bytes(),
                arguments: &[],
            },
        ] {
            let loaded = load(input, &mut Files(&[("lib", library), ("type", &ty)]));
            assert!(is_whole(&loaded), "{main}\n{library}");
            flattened += usize::from(loaded.flat.is_some());
        }
    }
    assert!(flattened > 2_000, "only {flattened} got past the parser");
}
