//! The scheduler against the reference interpreter, against faults, and against the pitfalls of its peers.

mod faults;
mod random;
