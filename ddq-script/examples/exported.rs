//! A `cdylib` whose operators the stock `ddq-script` can load: `load_so(libexported/words)`.

use ddq_core::ddq_op;

ddq_core::export_operators!();

/// A type that only this library knows.
pub struct Word(String);

/// Each word of a text.
#[ddq_op]
fn words(text: &str) -> impl Iterator<Item = Word> + use<> {
    let words: Vec<_> = text
        .split_whitespace()
        .map(|word| Word(word.into()))
        .collect();
    words.into_iter()
}

/// The number of letters so far.
#[ddq_op]
fn letters(word: Word, #[state] total: &mut i32) -> i32 {
    assert!(
        word.0.chars().all(char::is_alphabetic),
        "{} is no word",
        word.0
    );
    *total += word.0.chars().count() as i32;
    *total
}
