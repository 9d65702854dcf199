//! Narrow records as plain bytes, which a kernel can carry in registers. The C++ side is `record.cuh`.

use crate::element::Layout;

pub(super) const SOURCE: &str = include_str!("record.cuh");

/// The C++ type of a record of `layout`'s leaves.
pub(super) fn cpp_type(layout: &Layout) -> String {
    let leaves = layout
        .leaves()
        .iter()
        .map(|leaf| format!("device_elt_record::Leaf<{}, {}>", leaf.size(), leaf.align));
    format!("device_elt_record::Record<{}>", leaves.collect::<Vec<_>>().join(", "))
}

/// The size of the `cpp_type` of `layout`, if the layout has bytes and that size is at most `max_bytes`.
pub(super) fn size_within(layout: &Layout, max_bytes: usize) -> Option<usize> {
    if !(1..=max_bytes).contains(&layout.row_bytes()) {
        return None;
    }
    // A record is its first leaf, followed by a record of the rest.
    let (size, _) = layout.leaves().iter().rfold((0, 1), |(rest_size, rest_align): (usize, usize), leaf| {
        let align = leaf.align.max(rest_align);
        ((leaf.size().next_multiple_of(rest_align) + rest_size).next_multiple_of(align), align)
    });
    Some(size).filter(|&size| size <= max_bytes)
}
