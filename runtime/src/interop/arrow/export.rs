//! Copies the chunks of a download into Arrow's buffers, and makes arrays of those.

use std::mem;
use std::sync::Arc;

use arrow_array::types::{
    ArrowDictionaryKeyType, Decimal128Type, DecimalType, Int8Type, Int16Type, Int32Type,
};
use arrow_array::{
    ArrayRef, BooleanArray, DictionaryArray, FixedSizeBinaryArray, FixedSizeListArray, LargeListArray,
    PrimitiveArray, RecordBatch, RecordBatchOptions, StringArray, StructArray, downcast_primitive,
};
use arrow_buffer::{BooleanBuffer, Buffer, NullBuffer, OffsetBuffer};
use arrow_schema::DataType;
use parking_lot::Mutex;

use super::fault::FirstFault;
use super::mapping::{Form, Mapping, Presence, Slot, Table, fields, key_type};
use super::numbers::integer_at;
use super::present_rows::PresentRows;
use super::unsigned::{get_unsigned, set_unsigned};
use crate::array::{Chunks, ColumnSource, Rows, ask_for_huge_pages};
use crate::element::{Scalar, Unit, not_a, unknown_tag};
use crate::error::{Error, Result};

/// A `B` for each of the two buffers of an Arrow array.
#[derive(Default)]
struct Buffers<B> {
    values: B,
    validity: B,
}

/// An Arrow buffer that is being filled. It starts as zeros, and the value of a null stays zero.
#[derive(Default)]
struct Output {
    /// Aligned for any value.
    words: Vec<i128>,
    bytes: usize,
    bits_per_row: usize,
}

pub(super) fn download(rows: &Rows<'_>) -> Result<RecordBatch> {
    let table = Table::new(rows.layout);
    let len = rows.len();
    let mut outputs: Vec<_> = (0..table.arrays).map(|_| Buffers::default()).collect();
    table.columns.iter().try_for_each(|column| allocate(column, len, 1, &mut outputs))?;
    if !rows.has_no_bytes() {
        fill(&table, rows, &mut outputs)?;
    }
    let arrays =
        table.columns.iter().map(|column| finish(column, len, &mut outputs)).collect::<Result<_>>()?;
    let options = RecordBatchOptions::new().with_row_count(Some(len));
    let batch = RecordBatch::try_new_with_options(Arc::new(table.schema()), arrays, &options);
    Ok(batch.expect("the arrays and the schema come from one mapping"))
}

/// Makes the buffers of an array that has `per_row` values in each of `rows`, and those of its child arrays.
fn allocate(mapping: &Mapping, rows: usize, per_row: usize, outputs: &mut [Buffers<Output>]) -> Result<()> {
    let bits = match &mapping.form {
        Form::Scalar { scalar: Scalar::Bool, .. } => 1,
        Form::Scalar { unit: Some(Unit::Decimal { .. }), .. } => 128,
        Form::Scalar { scalar, .. } => 8 * scalar.size(),
        Form::Tag { variants, .. } => 8 * key_type(variants).1,
        Form::List { item, len, .. } => allocate(item, rows, per_row * len, outputs).map(|()| 0)?,
        Form::Struct(fields) => {
            fields.iter().try_for_each(|field| allocate(field, rows, per_row, outputs)).map(|()| 0)?
        }
    };
    let validity_bits = usize::from(mapping.presence != Presence::Always);
    outputs[mapping.id] = Buffers {
        values: Output::new(rows, per_row * bits)?,
        validity: Output::new(rows, per_row * validity_bits)?,
    };
    Ok(())
}

impl Output {
    fn new(rows: usize, bits_per_row: usize) -> Result<Self> {
        let bytes = rows.saturating_mul(bits_per_row).div_ceil(8);
        // Unlike Arrow's own zeroed buffers, this leaves the page faults to the threads that fill it.
        let mut words = bytemuck::try_zeroed_vec(bytes.div_ceil(size_of::<i128>()))
            .map_err(|()| Error::OutOfHostMemory { requested: bytes })?;
        ask_for_huge_pages(&mut words);
        Ok(Self { words, bytes, bits_per_row })
    }

    /// Each chunk's part of the buffer. The iterator never ends, and the parts are empty if the buffer is unused.
    fn parts(&mut self, chunks: &Chunks) -> impl Iterator<Item = &mut [u8]> {
        assert!(chunks.count() == 1 || chunks.rows.is_multiple_of(8), "no two chunks share a byte of bits");
        let part_bytes = (chunks.rows * self.bits_per_row).div_ceil(8).max(1);
        let parts = bytemuck::cast_slice_mut(&mut self.words).chunks_mut(part_bytes);
        parts.chain(std::iter::repeat_with(Default::default))
    }

    fn into_buffer(self) -> Buffer {
        Buffer::from_vec(self.words).slice_with_length(0, self.bytes)
    }
}

fn fill(table: &Table, rows: &Rows<'_>, outputs: &mut [Buffers<Output>]) -> Result<()> {
    let chunks = rows.chunks();
    let mut parts: Vec<Mutex<Vec<_>>> = (0..chunks.count()).map(|_| Mutex::default()).collect();
    for Buffers { values, validity } in outputs {
        for (part, (values, validity)) in
            parts.iter_mut().zip(values.parts(&chunks).zip(validity.parts(&chunks)))
        {
            part.get_mut().push(Buffers { values, validity });
        }
    }
    rows.read(&chunks, &|chunk, columns| {
        let parts = &mut parts[chunks.index_of(&chunk)].lock();
        let mut export = Export { columns, parts, fault: FirstFault::default() };
        for (_, present) in PresentRows::tiles(0..chunk.len(), 0) {
            table.columns.iter().for_each(|column| export.array(column, &present, &table.slots));
        }
        export.fault.into_result(chunk.start)
    })
}

/// The export of one chunk. In its methods, `slots` is shifted to the current item of each enclosing list.
struct Export<'a, 'b> {
    columns: &'a [&'a [u8]],
    /// The chunk's part of each array, by id.
    parts: &'a mut [Buffers<&'b mut [u8]>],
    fault: FirstFault,
}

impl Export<'_, '_> {
    fn array(&mut self, mapping: &Mapping, present: &PresentRows, slots: &[Slot]) {
        let (tag, wanted) = match mapping.presence {
            Presence::Always => return self.values(mapping, present, slots),
            Presence::Optional { tag } => (slots[tag], 1),
            Presence::Payload { tag, variant } => (slots[tag], variant),
        };
        let tags = self.columns[tag.leaf];
        let is_option = matches!(mapping.presence, Presence::Optional { .. });
        let valid = present.filter(|row, _| {
            let found = get_unsigned(tags, tag.width, row);
            // An enum's tag has an array of its own, which checks it.
            if is_option && found > 1 {
                self.fault.report(row, &mapping.path, || unknown_tag(found, "Option", 2));
            }
            found == wanted
        });
        let validity = &mut *self.parts[mapping.id].validity;
        valid.for_each(|_, index| validity[index / 8] |= 1 << (index % 8));
        self.values(mapping, &valid, slots);
    }

    fn values(&mut self, mapping: &Mapping, present: &PresentRows, slots: &[Slot]) {
        let values = &mut *self.parts[mapping.id].values;
        let path = &mapping.path;
        match &mapping.form {
            Form::Scalar { slot, scalar: Scalar::Bool, .. } => {
                let column = self.columns[slots[*slot].leaf];
                present.for_each(|row, index| match column[row] {
                    bit @ (0 | 1) => values[index / 8] |= bit << (index % 8),
                    byte => self.fault.report(row, path, || not_a("bool", byte.into())),
                });
            }
            Form::Scalar { slot, scalar, unit: Some(Unit::Decimal { .. }) } => {
                let slot = slots[*slot];
                let decimals = values.as_chunks_mut().0;
                present.for_each(|row, index| {
                    let decimal = integer_at(self.columns[slot.leaf], *scalar, slot.index(row));
                    decimals[index] = decimal.to_le_bytes();
                    let has_wrapped = decimal < 0 && *scalar == Scalar::U128;
                    if has_wrapped
                        || !Decimal128Type::is_valid_decimal_precision(decimal, Decimal128Type::MAX_PRECISION)
                    {
                        self.fault.report(row, path, || "it has more than a decimal's 38 digits".into());
                    }
                });
            }
            Form::Scalar { slot, scalar, .. } => {
                let slot = slots[*slot];
                present
                    .copy(slot.width, self.columns[slot.leaf], values, |row, index| (slot.index(row), index));
                if *scalar == Scalar::Char {
                    self.fault.check_chars(present, self.columns[slot.leaf], path);
                }
            }
            Form::Tag { slot, enum_name, variants } => {
                let (Slot { leaf, width, .. }, (_, key_width)) = (slots[*slot], key_type(variants));
                present.for_each(|row, index| match get_unsigned(self.columns[leaf], width, row) {
                    tag if tag < variants.len() as u64 => set_unsigned(values, key_width, index, tag),
                    tag => self.fault.report(row, path, || unknown_tag(tag, enum_name, variants.len())),
                });
            }
            Form::List { item: mapping, len, slots_per_item } => {
                for item in 0..*len {
                    self.array(mapping, &present.item(item, *len), &slots[item * slots_per_item..]);
                }
            }
            Form::Struct(fields) => fields.iter().for_each(|field| self.array(field, present, slots)),
        }
    }
}

/// Hands the filled buffers to an array of `len` values.
fn finish(mapping: &Mapping, len: usize, outputs: &mut [Buffers<Output>]) -> Result<ArrayRef> {
    let Buffers { values, validity } = mem::take(&mut outputs[mapping.id]);
    let nulls = (mapping.presence != Presence::Always)
        .then(|| NullBuffer::new(BooleanBuffer::new(validity.into_buffer(), 0, len)));
    let values = values.into_buffer();
    macro_rules! primitive {
        ($ty:ty) => {
            Arc::new(PrimitiveArray::<$ty>::new(values.into(), nulls).with_data_type(mapping.data_type()))
        };
    }
    Ok(match &mapping.form {
        Form::Scalar { scalar, .. } => downcast_primitive! {
            mapping.data_type() => (primitive),
            DataType::Boolean => Arc::new(BooleanArray::new(BooleanBuffer::new(values, 0, len), nulls)),
            _ => Arc::new(FixedSizeBinaryArray::new(scalar.size() as i32, values, nulls)),
        },
        Form::Tag { variants, .. } => match key_type(variants).0 {
            DataType::Int8 => dictionary::<Int8Type>(values, nulls, variants),
            DataType::Int16 => dictionary::<Int16Type>(values, nulls, variants),
            _ => dictionary::<Int32Type>(values, nulls, variants),
        },
        Form::List { item, len: size, .. } => {
            let field = Arc::new(item.field());
            let items = finish(item, len * size, outputs)?;
            match mapping.data_type() {
                DataType::FixedSizeList(_, size) => {
                    Arc::new(FixedSizeListArray::new(field, size, items, nulls))
                }
                _ => Arc::new(LargeListArray::new(field, even_offsets(len, *size)?, items, nulls)),
            }
        }
        Form::Struct(members) => {
            let arrays = members.iter().map(|member| finish(member, len, outputs)).collect::<Result<_>>()?;
            Arc::new(StructArray::new(fields(members), arrays, nulls))
        }
    })
}

/// The offsets of `lists` lists of `size` items. Null lists have that many too, so that each chunk knows where its
/// items go without waiting for the other chunks.
fn even_offsets(lists: usize, size: usize) -> Result<OffsetBuffer<i64>> {
    let mut output = Output::new(lists + 1, i64::BITS as usize)?;
    for (list, offset) in bytemuck::cast_slice_mut(&mut output.words).iter_mut().enumerate() {
        *offset = (list * size) as i64;
    }
    Ok(OffsetBuffer::new(output.into_buffer().into()))
}

fn dictionary<K: ArrowDictionaryKeyType>(
    keys: Buffer,
    nulls: Option<NullBuffer>,
    names: &[String],
) -> ArrayRef {
    let keys = PrimitiveArray::<K>::new(keys.into(), nulls);
    Arc::new(DictionaryArray::new(keys, Arc::new(StringArray::from_iter_values(names))))
}
