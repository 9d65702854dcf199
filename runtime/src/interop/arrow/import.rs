//! Copies Arrow arrays into the chunks of an upload.

use super::fault::FirstFault;
use super::mapping::{Presence, Slot, Table};
use super::present_rows::PresentRows;
use super::source::{Batches, Integers, Source, Values};
use super::unsigned::{get_unsigned, set_unsigned};
use crate::array::Rows;
use crate::error::Result;

pub(super) fn upload(table: &Table, batches: &Batches<'_>, rows: &Rows<'_>) -> Result<()> {
    let layout = rows.layout;
    rows.upload(&|chunk, columns| {
        let mut import = Import { columns, fault: FirstFault::default() };
        for (filled, sources) in batches.overlapping(&chunk) {
            let start = filled.start.max(chunk.start);
            let end = filled.end.min(chunk.end);
            for (tile, present) in
                PresentRows::tiles(start - chunk.start..end - chunk.start, start - filled.start)
            {
                // Inactive fields are never written, and must be zero.
                if layout.has_payloads() {
                    for (column, leaf) in import.columns.iter_mut().zip(layout.leaves()) {
                        column[tile.start * leaf.size()..tile.end * leaf.size()].fill(0);
                    }
                }
                sources.iter().for_each(|source| import.array(source, &present, &table.slots));
            }
        }
        import.fault.into_result(chunk.start)
    })
}

/// The import of one chunk. In its methods, `slots` is shifted to the current item of each enclosing list.
struct Import<'a, 'b> {
    columns: &'a mut [&'b mut [u8]],
    fault: FirstFault,
}

impl Import<'_, '_> {
    fn array(&mut self, source: &Source<'_>, present: &PresentRows, slots: &[Slot]) {
        let path = &source.mapping.path;
        let presence = source.mapping.presence;
        let active = match presence {
            // The tag comes before the payloads, so it has been written.
            Presence::Payload { tag, variant } => {
                let Slot { leaf, width, .. } = slots[tag];
                &present.filter(|row, _| get_unsigned(self.columns[leaf], width, row) == variant)
            }
            _ => present,
        };
        let needed = match presence {
            Presence::Always => Some("it is null, but the field is not an Option"),
            Presence::Optional { .. } => None,
            Presence::Payload { .. } => Some("it is null, but the tag names this variant"),
        };
        let valid = if source.may_have_nulls() {
            &active.filter(|row, index| {
                let is_valid = source.is_valid(index);
                if let (Some(reason), false) = (needed, is_valid) {
                    self.fault.report(row, path, || reason.into());
                }
                is_valid
            })
        } else {
            active
        };
        if let Presence::Optional { tag } = presence {
            let tags = &mut *self.columns[slots[tag].leaf];
            valid.for_each(|row, _| tags[row] = 1);
        }
        match &source.dictionary {
            Some((keys, _)) => self.values(&source.values, path, &valid.map(|index| keys.get(index)), slots),
            None => self.values(&source.values, path, valid, slots),
        }
    }

    fn values(&mut self, values: &Values<'_>, path: &str, present: &PresentRows, slots: &[Slot]) {
        match values {
            Values::Null => {}
            Values::Bits { slot, bits } => {
                let column = &mut *self.columns[slots[*slot].leaf];
                present.for_each(|row, index| column[row] = bits.value(index).into());
            }
            Values::Bytes { slot, bytes, is_char } => {
                let slot = slots[*slot];
                present
                    .copy(slot.width, bytes, self.columns[slot.leaf], |row, index| (index, slot.index(row)));
                if *is_char {
                    self.fault.check_chars(present, self.columns[slot.leaf], path);
                }
            }
            Values::Names { slot, names } => {
                let Slot { leaf, width, .. } = slots[*slot];
                present.for_each(|row, index| match names.variant(index) {
                    Some(variant) => set_unsigned(self.columns[leaf], width, row, variant as u64),
                    None => self.fault.report(row, path, || names.explain(index)),
                });
            }
            Values::Numbers(parts) => {
                for (slot, numbers) in parts {
                    let slot = slots[*slot];
                    let width = slot.width;
                    let column = &mut *self.columns[slot.leaf];
                    present.for_each(|row, index| match numbers.converted(index) {
                        Some(bits) => {
                            column[slot.index(row) * width..][..width]
                                .copy_from_slice(&bits.to_le_bytes()[..width]);
                        }
                        None => self.fault.report(row, path, || numbers.explain(index)),
                    });
                }
            }
            Values::Binary { slot, len, get } => present.for_each(|row, index| match get(index) {
                bytes if bytes.len() == *len => {
                    for (slot, &byte) in slots[*slot..].iter().zip(bytes) {
                        self.columns[slot.leaf][slot.index(row)] = byte;
                    }
                }
                bytes => {
                    self.fault.report(row, path, || {
                        format!("{len} bytes were expected, but it has {}", bytes.len())
                    });
                }
            }),
            Values::List { offsets, item, len, slots_per_item } => {
                let items = (0..*len).map(|position| (&**item, &slots[position * slots_per_item..]));
                self.lists(offsets.as_ref(), items, path, present);
            }
            Values::ListOfFields { offsets, fields } => {
                self.lists(offsets.as_ref(), fields.iter().map(|field| (field, slots)), path, present);
            }
            Values::Struct(fields) => fields.iter().for_each(|field| self.array(field, present, slots)),
        }
    }

    /// `items` has the source and the slots for each position in a list.
    fn lists<'s, 'arrays: 's>(
        &mut self,
        offsets: Option<&Integers>,
        items: impl ExactSizeIterator<Item = (&'s Source<'arrays>, &'s [Slot])>,
        path: &str,
        present: &PresentRows,
    ) {
        let (lists, spacing) = match offsets {
            Some(offsets) => (&self.list_starts(offsets, items.len(), path, present), 1),
            None => (present, items.len()),
        };
        for (position, (source, slots)) in items.enumerate() {
            self.array(source, &lists.item(position, spacing), slots);
        }
    }

    /// Finds the first item of each list, and reports the lists that do not have `len` items.
    fn list_starts(
        &mut self,
        offsets: &Integers,
        len: usize,
        path: &str,
        present: &PresentRows,
    ) -> PresentRows {
        let whole = present.filter(|row, index| {
            let found = offsets.get(index + 1) - offsets.get(index);
            if found != len {
                let reason = || format!("{len} items were expected, but the list has {found}");
                self.fault.report(row, path, reason);
            }
            found == len
        });
        whole.map(|index| offsets.get(index))
    }
}
