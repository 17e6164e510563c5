//! Operators that split a mutable slice into pieces, which the workers then change at the same time.

use ddq_core::ddq_op;

use crate::stream::positive;

/// Generates the chunks of `data` that have `size` elements. The last may be shorter.
///
/// ```
/// use ddq_core::ddq;
/// use ddq_ops::chunks_mut;
///
/// let mut data = [3, 1, 2, 9, 7];
/// let graph = ddq! {
///     newop < [data]
///     { #[no_effects] |chunk: &mut [i32]| chunk.sort() } < [chunk] < chunks_mut < [data 3]
/// };
/// graph.run(&mut data)?;
/// assert_eq!(data, [1, 2, 3, 7, 9]);
/// # Ok::<(), ddq_core::Error>(())
/// ```
///
/// # Errors
/// `size` is 0.
#[ddq_op(outputs(chunk), no_effects)]
pub fn chunks_mut<T: Send>(
    data: &mut [T],
    size: usize,
) -> Result<impl Iterator<Item = &mut [T]>, &'static str> {
    Ok(data.chunks_mut(positive(size)?))
}

/// A rectangle of a matrix, from [`tiles_mut()`].
#[derive(Debug)]
pub struct Tile<'a, T> {
    /// The matrix's row where it starts.
    pub row: usize,
    /// The matrix's column where it starts.
    pub column: usize,
    /// Its part of each of its rows.
    pub rows: Vec<&'a mut [T]>,
}

/// Generates the tiles of a matrix that is stored row by row, with `columns` elements in each row.
/// A tile has `height` rows and `width` columns, or fewer at an edge.
///
/// # Errors
/// A size is 0, or `data` is not a whole number of rows.
#[ddq_op(outputs(tile), no_effects)]
pub fn tiles_mut<T: Send>(
    data: &mut [T],
    columns: usize,
    height: usize,
    width: usize,
) -> Result<impl Iterator<Item = Tile<'_, T>>, String> {
    let (height, width) = (positive(height)?, positive(width)?);
    if !data.len().is_multiple_of(positive(columns)?) {
        return Err(format!(
            "{} elements are not whole rows of {columns}",
            data.len()
        ));
    }
    let bands = data.chunks_mut(height.saturating_mul(columns)).enumerate();
    Ok(bands.flat_map(move |(band, data)| {
        let rows = data.chunks_mut(columns).map(|row| row.chunks_mut(width));
        let mut rows: Vec<_> = rows.collect();
        (0..columns).step_by(width).map(move |column| Tile {
            row: band * height,
            column,
            rows: rows.iter_mut().filter_map(Iterator::next).collect(),
        })
    }))
}
