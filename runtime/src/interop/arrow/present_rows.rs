//! Pairs the rows of a chunk with the values of an Arrow array, for both directions.

use std::ops::Range;

/// Few enough that a list's values stay in the cache while each item takes its pass over them.
const TILE_ROWS: usize = 2048;

/// The rows that have a value in some array, in order, each with that value's index. Rows under a
/// null or an inactive variant are not among them, so what lies there is never looked at.
pub(super) enum PresentRows {
    Run { rows: Range<usize>, first: usize, step: usize },
    Listed(Vec<(usize, usize)>),
}

impl PresentRows {
    /// Divides `rows` into tiles. The rows' values lie side by side, from index `first` on.
    pub(super) fn tiles(rows: Range<usize>, first: usize) -> impl Iterator<Item = (Range<usize>, Self)> {
        rows.clone().step_by(TILE_ROWS).map(move |start| {
            let tile = start..rows.end.min(start + TILE_ROWS);
            (tile.clone(), Self::Run { rows: tile, first: first + (start - rows.start), step: 1 })
        })
    }

    fn len(&self) -> usize {
        match self {
            Self::Run { rows, .. } => rows.len(),
            Self::Listed(pairs) => pairs.len(),
        }
    }

    /// Visits each row and index.
    #[inline]
    pub(super) fn for_each(&self, mut visit: impl FnMut(usize, usize)) {
        match self {
            Self::Run { rows, first, step } => {
                rows.clone().for_each(|row| visit(row, first + (row - rows.start) * step));
            }
            Self::Listed(pairs) => pairs.iter().for_each(|&(row, index)| visit(row, index)),
        }
    }

    /// The rows for which `keep(row, index)` is true.
    pub(super) fn filter(&self, mut keep: impl FnMut(usize, usize) -> bool) -> Self {
        let mut pairs = vec![(0, 0); self.len()];
        let mut kept = 0;
        // The loop has no branch, since nulls would make one unpredictable.
        self.for_each(|row, index| {
            pairs[kept] = (row, index);
            kept += usize::from(keep(row, index));
        });
        pairs.truncate(kept);
        match self {
            Self::Run { rows, first, step } if kept == rows.len() => {
                Self::Run { rows: rows.clone(), first: *first, step: *step }
            }
            _ => Self::Listed(pairs),
        }
    }

    /// The same rows, with each index replaced by `new_index(index)`.
    pub(super) fn map(&self, new_index: impl Fn(usize) -> usize) -> Self {
        let mut pairs = Vec::with_capacity(self.len());
        self.for_each(|row, index| pairs.push((row, new_index(index))));
        Self::Listed(pairs)
    }

    /// The same rows, each with the index of item number `item` of its list. Lists start `len` values apart.
    pub(super) fn item(&self, item: usize, len: usize) -> Self {
        match self {
            Self::Run { rows, first, step } => {
                Self::Run { rows: rows.clone(), first: first * len + item, step: step * len }
            }
            Self::Listed(_) => self.map(|index| index * len + item),
        }
    }

    /// Copies a value of `width` bytes for each row. `places(row, index)` gives the value's position in `from` and in
    /// `to`. Both positions must rise with the row or the index.
    pub(super) fn copy(
        &self,
        width: usize,
        from: &[u8],
        to: &mut [u8],
        places: impl Fn(usize, usize) -> (usize, usize),
    ) {
        if let Self::Run { rows, first, step } = self {
            let (len, (source, target)) = (rows.len(), places(rows.start, *first));
            if places(rows.end, first + len * step) == (source + len, target + len) {
                return to[target * width..][..len * width]
                    .copy_from_slice(&from[source * width..][..len * width]);
            }
        }
        match width {
            1 => self.copy_each::<1>(from, to, places),
            2 => self.copy_each::<2>(from, to, places),
            4 => self.copy_each::<4>(from, to, places),
            8 => self.copy_each::<8>(from, to, places),
            16 => self.copy_each::<16>(from, to, places),
            _ => unreachable!("no scalar has {width} bytes"),
        }
    }

    fn copy_each<const WIDTH: usize>(
        &self,
        from: &[u8],
        to: &mut [u8],
        places: impl Fn(usize, usize) -> (usize, usize),
    ) {
        let from = from.as_chunks::<WIDTH>().0;
        let to = to.as_chunks_mut::<WIDTH>().0;
        self.for_each(|row, index| {
            let (source, target) = places(row, index);
            to[target] = from[source];
        });
    }
}
