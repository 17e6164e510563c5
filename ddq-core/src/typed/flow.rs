//! How an operator reports done.

/// The return type of an operator that can report done, which retires it.
///
/// `T` gives the outputs as any return type does, so `Flow<Option<T>>` can also skip.
///
/// ```
/// use ddq_core::{Flow, ddq_op};
///
/// #[ddq_op]
/// fn until_blank(line: String) -> Flow<String> {
///     if line.is_empty() { Flow::Done } else { Flow::Next(line) }
/// }
///
/// assert_eq!(until_blank(String::new()), Flow::Done);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flow<T> {
    /// Publishes this and goes on.
    Next(T),
    /// Publishes this and is done.
    Last(T),
    /// Publishes nothing and is done.
    Done,
}
