//! Conversions for version 60 of arrow-rs. A later version will have a module of its own beside this one.
//!
//! Values go from column to column, and are never records on the way.

mod export;
mod fault;
mod file;
mod import;
mod lists;
mod mapping;
mod names;
mod numbers;
mod present_rows;
mod source;
mod unsigned;
mod variants;

use arrow_array::RecordBatch;
use arrow_schema::Schema;

pub use self::lists::{download_lists, download_strings, upload_lists};
use self::mapping::Table;
use self::source::Batches;
use crate::array::{ArrayBase, DeviceArray, Storage};
use crate::element::{DeviceElt, Layout};
use crate::error::Result;
use crate::memory::Stream;

/// [`Layout::arrow_schema`], by a name that says which arrow-rs it is for.
pub fn schema<T: DeviceElt>() -> Schema {
    Layout::of::<T>().arrow_schema()
}

/// [`DeviceArray::from_record_batches`], by a name that says which arrow-rs it is for.
pub fn upload<T: DeviceElt>(stream: &Stream, batches: &[RecordBatch]) -> Result<DeviceArray<T>> {
    DeviceArray::from_record_batches(stream, batches)
}

/// [`ArrayBase::to_record_batch`], by a name that says which arrow-rs it is for.
pub fn download<T: DeviceElt>(array: &ArrayBase<T, impl Storage>) -> Result<RecordBatch> {
    array.to_record_batch()
}

impl Layout {
    /// The schema of [`to_record_batch`](ArrayBase::to_record_batch): a column for each field, or one
    /// called `value` if the element has no fields of its own.
    ///
    /// Structs and tuples are `Struct`s, and an `Option` is nullable. An enum is its variant's name,
    /// beside a nullable `Struct` for each variant that has fields. An array is a `FixedSizeList`, but
    /// a `LargeList` inside an `Option` or a variant.
    ///
    /// ```
    /// use arrow_schema::{DataType, Field};
    /// use device_elt::{DeviceElt, Layout};
    ///
    /// #[derive(DeviceElt)]
    /// struct Trip { metres: u32, tip: Option<f32> }
    ///
    /// let schema = Layout::of::<Trip>().arrow_schema();
    /// assert_eq!(schema.field(1), &Field::new("tip", DataType::Float32, true));
    /// ```
    pub fn arrow_schema(&self) -> Schema {
        Table::new(self).schema()
    }
}

impl<T: DeviceElt> DeviceArray<T> {
    /// Uploads the rows of `batches`, end to end.
    ///
    /// Columns are matched by name with those of [`Layout::arrow_schema`], and others are ignored. Numbers of another
    /// type or unit are converted, if they stay exact. A missing column, or one whose type cannot be converted, is an
    /// [`Error::Column`](crate::Error::Column). A null outside an `Option`, or a value that the field cannot hold, is
    /// an [`Error::InvalidValue`](crate::Error::InvalidValue) with the first such row, counted over all batches.
    ///
    /// ```
    /// use arrow_array::record_batch;
    /// use device_elt::{Device, DeviceArray, DeviceElt};
    ///
    /// #[derive(DeviceElt, Debug, PartialEq)]
    /// struct Trip { metres: u32, tip: Option<f32> }
    ///
    /// let batch = record_batch!(("tip", Float32, [Some(1.5), None]), ("metres", UInt32, [900, 40]))?;
    /// let device = Device::new()?;
    /// let trips = DeviceArray::<Trip>::from_record_batches(&device, &[batch])?;
    /// assert_eq!(trips.get(1)?, Trip { metres: 40, tip: None });
    /// assert_eq!(trips.to_record_batch()?["tip"].null_count(), 1);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn from_record_batches(stream: &Stream, batches: &[RecordBatch]) -> Result<Self> {
        let table = Table::new(Layout::of::<T>());
        let batches = Batches::new(&table, batches)?;
        let array = Self::unwritten(stream, &[batches.len])?;
        import::upload(&table, &batches, &array.rows()?)?;
        Ok(array)
    }
}

impl<T: DeviceElt, S: Storage> ArrayBase<T, S> {
    /// Downloads all elements as one batch, whose schema is [`Layout::arrow_schema`]. The shape is not
    /// kept. If a `bool`, `char` or tag is invalid, the error names the first.
    pub fn to_record_batch(&self) -> Result<RecordBatch> {
        export::download(&self.rows()?)
    }
}
