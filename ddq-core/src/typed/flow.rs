//! How an operator reports done.

/// The return type of an operator that can report done, which retires it.
///
/// `T` gives the outputs as any return type does, so `Flow<Option<T>>` can also skip.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flow<T> {
    /// Publishes this and goes on.
    Next(T),
    /// Publishes this and is done.
    Last(T),
    /// Publishes nothing and is done.
    Done,
}
