//! Integers whose width is known only at run time.

/// Reads the integer at `index` of `values`: tags, keys or offsets of `width` bytes each.
#[inline]
pub(super) fn get_unsigned(values: &[u8], width: usize, index: usize) -> u64 {
    match width {
        1 => values[index].into(),
        2 => u16::from_ne_bytes(values.as_chunks().0[index]).into(),
        4 => u32::from_ne_bytes(values.as_chunks().0[index]).into(),
        _ => u64::from_ne_bytes(values.as_chunks().0[index]),
    }
}

/// The counterpart of [`get_unsigned`], for a `value` that fits.
#[inline]
pub(super) fn set_unsigned(values: &mut [u8], width: usize, index: usize, value: u64) {
    match width {
        1 => values[index] = value as u8,
        2 => values.as_chunks_mut().0[index] = (value as u16).to_ne_bytes(),
        4 => values.as_chunks_mut().0[index] = (value as u32).to_ne_bytes(),
        _ => values.as_chunks_mut().0[index] = value.to_ne_bytes(),
    }
}
