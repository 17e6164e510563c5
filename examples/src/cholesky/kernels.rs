//! The four steps on tiles, each on one thread. LAPACK and BLAS call them potrf, trsm, syrk and gemm.

use ddq_core::ddq_op;
use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::cholesky::llt::factor::{LltError, cholesky_in_place, cholesky_in_place_scratch};
use faer::linalg::matmul::matmul;
use faer::linalg::matmul::triangular::{self, BlockStructure};
use faer::linalg::triangular_solve::solve_lower_triangular_in_place;
use faer::{Accum, Par};

use super::Tile;

/// `A = L`, where `A = L Lᵀ`.
#[ddq_op(pure)]
pub fn factor(a: &mut Tile) -> Result<(), String> {
    let needs = cholesky_in_place_scratch::<f64>(a.values.nrows(), Par::Seq, Default::default());
    let mut scratch = MemBuffer::new(needs);
    let (values, stack) = (a.values.as_mut(), MemStack::new(&mut scratch));
    match cholesky_in_place(
        values,
        Default::default(),
        Par::Seq,
        stack,
        Default::default(),
    ) {
        Ok(_) => Ok(()),
        Err(LltError::NonPositivePivot { index }) => Err(format!(
            "the matrix is not positive definite: the pivot of row {} is not positive",
            a.top + index + 1
        )),
    }
}

/// `A = A L⁻ᵀ`
#[ddq_op(pure)]
pub fn solve(a: &mut Tile, l: &Tile) {
    solve_lower_triangular_in_place(
        l.values.as_ref(),
        a.values.as_mut().transpose_mut(),
        Par::Seq,
    );
}

/// `A -= B Bᵀ`, on and below the diagonal.
#[ddq_op(pure)]
pub fn update_diagonal(a: &mut Tile, b: &Tile) {
    let (lower, full) = (BlockStructure::TriangularLower, BlockStructure::Rectangular);
    let (a, b) = (a.values.as_mut(), b.values.as_ref());
    triangular::matmul(
        a,
        lower,
        Accum::Add,
        b,
        full,
        b.transpose(),
        full,
        -1.0,
        Par::Seq,
    );
}

/// `A -= B Cᵀ`
#[ddq_op(pure)]
pub fn update(a: &mut Tile, b: &Tile, c: &Tile) {
    let (b, c) = (b.values.as_ref(), c.values.transpose());
    matmul(a.values.as_mut(), Accum::Add, b, c, -1.0, Par::Seq);
}
