//! Long arrays of bytes, such as fixed strings, go to their columns in transposed blocks of 16 by 16. One at
//! a time, each byte would cost as much as a whole field.

use std::ops::Range;

const BLOCK: usize = 16;

type Line = [u8; BLOCK];

/// Whether an array is a run of bytes that is long enough to be moved in such blocks.
#[inline(always)]
pub(super) fn is_byte_run(item_bytes: usize, len: usize) -> bool {
    item_bytes == 1 && len >= BLOCK
}

/// Splits `wide` into `rows` of `columns`. Each row of `wide` holds one byte for each column.
pub(super) fn split_bytes(wide: &[u8], columns: &mut [&mut [u8]], rows: Range<usize>) {
    let width = columns.len();
    let blocks = rows.len() / BLOCK;
    for x in starts(width) {
        let group: &mut [_; BLOCK] = columns[x..].first_chunk_mut().expect("the block fits");
        let mut lines = group.each_mut().map(|column| &mut column[rows.start..].as_chunks_mut().0[..blocks]);
        for (block, values) in (0..blocks).zip(wide.chunks_exact(BLOCK * width)) {
            let mut by_row = [[0; BLOCK]; BLOCK];
            for (line, value) in by_row.iter_mut().zip(values.chunks_exact(width)) {
                line.copy_from_slice(&value[x..][..BLOCK]);
            }
            lines.iter_mut().zip(transpose(by_row)).for_each(|(lines, line)| lines[block] = line);
        }
    }
    for index in blocks * BLOCK * width..rows.len() * width {
        columns[index % width][rows.start + index / width] = wide[index];
    }
}

/// The converse of [`split_bytes`].
pub(super) fn join_bytes(wide: &mut [u8], columns: &[&[u8]], rows: Range<usize>) {
    let width = columns.len();
    let blocks = rows.len() / BLOCK;
    for x in starts(width) {
        let group: &[_; BLOCK] = columns[x..].first_chunk().expect("the block fits");
        let lines = group.map(|column| &column[rows.start..].as_chunks().0[..blocks]);
        for (block, values) in (0..blocks).zip(wide.chunks_exact_mut(BLOCK * width)) {
            let mut by_column = [[0; BLOCK]; BLOCK];
            by_column.iter_mut().zip(&lines).for_each(|(line, lines)| *line = lines[block]);
            for (line, value) in transpose(by_column).iter().zip(values.chunks_exact_mut(width)) {
                value[x..][..BLOCK].copy_from_slice(line);
            }
        }
    }
    for index in blocks * BLOCK * width..rows.len() * width {
        wide[index] = columns[index % width][rows.start + index / width];
    }
}

/// The starts of the blocks that cover `width`. The last block may overlap the one before it.
fn starts(width: usize) -> impl Iterator<Item = usize> {
    (0..width).step_by(BLOCK).map(move |start| start.min(width - BLOCK))
}

#[inline(always)]
fn transpose(lines: [Line; BLOCK]) -> [Line; BLOCK] {
    riffle(riffle(riffle(riffle(lines))))
}

/// A perfect shuffle of all the bytes. It rotates each byte's 8-bit index by one bit, so four shuffles swap
/// the bits of the line's number with those of the column's.
#[inline(always)]
fn riffle(lines: [Line; BLOCK]) -> [Line; BLOCK] {
    let mut riffled = lines;
    for index in 0..BLOCK / 2 {
        [riffled[2 * index], riffled[2 * index + 1]] = interleave(lines[index], lines[index + BLOCK / 2]);
    }
    riffled
}

#[inline(always)]
fn interleave(even: Line, odd: Line) -> [Line; 2] {
    cfg_select! {
        target_arch = "x86_64" => {
            use std::arch::x86_64::{_mm_unpackhi_epi8, _mm_unpacklo_epi8};
            let (even, odd) = (bytemuck::cast(even), bytemuck::cast(odd));
            // SAFETY: every x86-64 processor has these SSE2 instructions.
            bytemuck::cast(unsafe { [_mm_unpacklo_epi8(even, odd), _mm_unpackhi_epi8(even, odd)] })
        }
        _ => bytemuck::cast::<[[u8; 2]; BLOCK], _>(std::array::from_fn(|index| [even[index], odd[index]])),
    }
}
