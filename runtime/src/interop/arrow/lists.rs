//! Arrow's lists and strings. Their items are converted in the same way as the rows of a record batch.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{
    Array, ArrayRef, LargeListArray, LargeStringArray, OffsetSizeTrait, RecordBatch, RecordBatchOptions,
    StructArray, UInt8Array,
};
use arrow_buffer::{Buffer, OffsetBuffer, ScalarBuffer};
use arrow_schema::{DataType, Field, Schema};

use super::mapping::{Table, VALUE};
use crate::array::DeviceArray;
use crate::element::{DeviceElt, Layout};
use crate::error::{Error, Result};
use crate::iter::{Ragged, in_list, not_utf8};
use crate::memory::Stream;

/// Uploads the lists of `chunks`, end to end, such as one column of several record batches.
///
/// A chunk is a `List`, `LargeList` or `FixedSizeList`, whose items are read as
/// [`from_record_batches`](DeviceArray::from_record_batches) reads a row. For a `Ragged<u8>` it may also be any kind
/// of string or binary array. A null list is an error that names its row, counted over all chunks.
///
/// ```
/// use arrow_array::StringArray;
/// use device_elt::{Device, Ragged, arrow60};
///
/// let device = Device::new()?;
/// let names: Ragged<u8> = arrow60::upload_lists(&device, &[&StringArray::from(vec!["tin", "iron"])])?;
/// assert_eq!(arrow60::download_strings(&names)?.value(1), "iron");
/// assert_eq!(arrow60::download_lists(&names)?.value_offsets(), [0, 3, 7]);
/// # Ok::<(), device_elt::Error>(())
/// ```
pub fn upload_lists<T: DeviceElt>(stream: &Stream, chunks: &[&dyn Array]) -> Result<Ragged<T>> {
    let is_struct = Table::new(Layout::of::<T>()).is_struct;
    let mut offsets = vec![0];
    let mut batches = Vec::new();
    for chunk in chunks {
        let first_list = offsets.len() - 1;
        if let Some(row) = first_null(*chunk) {
            return Err(null_at(first_list + row, "it is null, but a list cannot be"));
        }
        let items = append_lists(*chunk, &mut offsets)?;
        batches.push(
            as_batch(items, is_struct).map_err(|error| in_list(error, first_list, &offsets[first_list..]))?,
        );
    }
    let values =
        DeviceArray::from_record_batches(stream, &batches).map_err(|error| in_list(error, 0, &offsets))?;
    Ok(Ragged::from_parts(DeviceArray::from_slice(stream, &offsets)?, values)?)
}

/// Downloads all lists. An item is a `Struct` of the columns of [`Layout::arrow_schema`], or the column `value`
/// itself if the element has no fields of its own.
pub fn download_lists<T: DeviceElt>(lists: &Ragged<T>) -> Result<LargeListArray> {
    let offsets = lists.offsets().to_vec()?;
    let batch = lists.values().to_record_batch().map_err(|error| in_list(error, 0, &offsets))?;
    let (items, is_nullable): (ArrayRef, _) = match Table::new(Layout::of::<T>()).is_struct {
        true if batch.num_columns() == 0 => {
            (Arc::new(StructArray::new_empty_fields(batch.num_rows(), None)), false)
        }
        true => (Arc::new(StructArray::from(batch)), false),
        false => (batch.column(0).clone(), batch.schema_ref().field(0).is_nullable()),
    };
    let field = Field::new_list_field(items.data_type().clone(), is_nullable);
    Ok(LargeListArray::new(Arc::new(field), signed(offsets)?, items, None))
}

/// Downloads all lists as strings. If some are not UTF-8, the error names the first.
pub fn download_strings(strings: &Ragged<u8>) -> Result<LargeStringArray> {
    let offsets = signed(strings.offsets().to_vec()?)?;
    let bytes = Buffer::from_vec(strings.values().to_vec()?);
    LargeStringArray::try_new(offsets.clone(), bytes.clone(), None).map_err(|error| {
        let check = |(row, bounds): (usize, &[i64])| {
            str::from_utf8(&bytes[bounds[0] as usize..bounds[1] as usize])
                .err()
                .map(|error| not_utf8(row, error))
        };
        offsets.windows(2).enumerate().find_map(check).unwrap_or_else(|| Error::invalid(error.to_string()))
    })
}

/// Appends the end of each list of `chunk` to `offsets`, and gives the lists' items.
fn append_lists(chunk: &dyn Array, offsets: &mut Vec<usize>) -> Result<ArrayRef> {
    fn from_offsets<O: OffsetSizeTrait>(
        own: &[O],
        items: &dyn Array,
        offsets: &mut Vec<usize>,
    ) -> Result<ArrayRef> {
        let count = append_lens(own.windows(2).map(|bounds| (bounds[1] - bounds[0]).as_usize()), offsets)?;
        Ok(items.slice(own[0].as_usize(), count))
    }
    fn from_views<'a>(
        lists: impl Iterator<Item = &'a [u8]> + Clone,
        offsets: &mut Vec<usize>,
    ) -> Result<ArrayRef> {
        append_lens(lists.clone().map(<[u8]>::len), offsets)?;
        Ok(Arc::new(UInt8Array::from(lists.collect::<Vec<_>>().concat())))
    }
    let bytes = |buffer: &Buffer| UInt8Array::new(ScalarBuffer::from(buffer.clone()), None);
    macro_rules! cut {
        ($lists:expr, $items:expr) => {
            from_offsets($lists.value_offsets(), &$items($lists.values()), offsets)
        };
    }
    let rows = 0..chunk.len();
    match chunk.data_type() {
        DataType::List(_) => cut!(chunk.as_list::<i32>(), ArrayRef::clone),
        DataType::LargeList(_) => cut!(chunk.as_list::<i64>(), ArrayRef::clone),
        DataType::Utf8 => cut!(chunk.as_string::<i32>(), bytes),
        DataType::LargeUtf8 => cut!(chunk.as_string::<i64>(), bytes),
        DataType::Binary => cut!(chunk.as_binary::<i32>(), bytes),
        DataType::LargeBinary => cut!(chunk.as_binary::<i64>(), bytes),
        DataType::Utf8View => {
            from_views(rows.map(|row| chunk.as_string_view().value(row).as_bytes()), offsets)
        }
        DataType::BinaryView => from_views(rows.map(|row| chunk.as_binary_view().value(row)), offsets),
        DataType::FixedSizeBinary(_) => {
            from_views(rows.map(|row| chunk.as_fixed_size_binary().value(row)), offsets)
        }
        DataType::FixedSizeList(_, size) => {
            let count = append_lens(rows.map(|_| *size as usize), offsets)?;
            Ok(chunk.as_fixed_size_list().values().slice(0, count))
        }
        other => Err(Error::invalid(format!("an array of {other} holds neither lists nor strings"))),
    }
}

/// Appends to `offsets` the ends of lists of the lengths `lens`, and gives the number of their items.
fn append_lens(lens: impl Iterator<Item = usize>, offsets: &mut Vec<usize>) -> Result<usize> {
    let start = offsets[offsets.len() - 1];
    let mut end = start;
    for len in lens {
        let overflows =
            || Error::invalid(format!("the number of items overflows at list {}", offsets.len() - 1));
        end = end.checked_add(len).ok_or_else(overflows)?;
        offsets.push(end);
    }
    Ok(end - start)
}

fn as_batch(items: ArrayRef, is_struct: bool) -> Result<RecordBatch> {
    let options = RecordBatchOptions::new().with_row_count(Some(items.len()));
    let (schema, columns) = match items.as_struct_opt() {
        Some(fields) if is_struct => match first_null(fields) {
            Some(row) => return Err(null_at(row, "it is null, but the element is not an Option")),
            None => (Schema::new(fields.fields().clone()), fields.columns().to_vec()),
        },
        _ => (Schema::new(vec![Field::new(VALUE, items.data_type().clone(), true)]), vec![items]),
    };
    RecordBatch::try_new_with_options(Arc::new(schema), columns, &options)
        .map_err(|error| Error::invalid(error.to_string()))
}

fn first_null(array: &dyn Array) -> Option<usize> {
    array.nulls().filter(|nulls| nulls.null_count() > 0)?.iter().position(|is_valid| !is_valid)
}

fn null_at(row: usize, reason: &str) -> Error {
    Error::InvalidValue { row, path: String::new(), reason: reason.into() }
}

fn signed(offsets: Vec<usize>) -> Result<OffsetBuffer<i64>> {
    let too_many = |offset| Error::invalid(format!("{offset} items are more than Arrow's offsets can count"));
    let offsets = offsets.into_iter().map(|offset| i64::try_from(offset).map_err(|_| too_many(offset)));
    Ok(OffsetBuffer::new(offsets.collect::<Result<Vec<_>>>()?.into()))
}
