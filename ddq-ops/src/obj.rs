//! `std/obj`

use std::io;

use ddq_core::ddq_op;

use crate::mem::Mem;

/// A copy of `x`.
#[ddq_op(path = "std/obj/copy", outputs(mem), read("files"))]
pub fn copy(x: &Mem) -> io::Result<Mem> {
    Ok(Mem::from(&*x.contents()?))
}
