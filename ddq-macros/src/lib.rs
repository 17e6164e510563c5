//! The `ddq!` and `#[ddq_op]` macros. Use them through `ddq-core`, which re-exports them.
