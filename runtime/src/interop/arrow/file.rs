//! Saves an array as a file in Arrow's IPC format, and loads one.

use std::fs::{self, File, Permissions};
use std::io::{self, BufReader, BufWriter};
use std::os::unix::fs::PermissionsExt;
use std::panic::catch_unwind;
use std::path::Path;

use arrow_array::RecordBatch;
use arrow_ipc::reader::FileReader;
use arrow_ipc::writer::FileWriter;
use arrow_schema::{ArrowError, Schema};

use crate::array::{ArrayBase, DeviceArray, Storage};
use crate::element::{DeviceElt, Layout};
use crate::error::{Error, Result};
use crate::memory::Stream;

/// The key in the schema's metadata whose value is the array's extents, with commas between them.
const SHAPE_KEY: &str = "device_elt.shape";
/// Saving holds one batch at a time on the host.
const BATCH_BYTES: usize = 256 << 20;

impl<T: DeviceElt, S: Storage> ArrayBase<T, S> {
    /// Writes the array's elements and shape to a file in Arrow's IPC format, which is also called Feather. If saving
    /// fails, any file that was at `path` stays as it was.
    ///
    /// ```
    /// use device_elt::{Device, DeviceArray};
    ///
    /// # let folder = tempfile::tempdir().unwrap();
    /// # let path = folder.path().join("grid.arrow");
    /// let device = Device::new()?;
    /// DeviceArray::filled(&device, 6, &(1u8, 0.5f32))?.reshape(&[2, 3])?.save(&path)?;
    /// assert_eq!(DeviceArray::<(u8, f32)>::load(&device, &path)?.shape(), [2, 3]);
    /// # Ok::<(), device_elt::Error>(())
    /// ```
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        // If `path` is a symbolic link, the file that it leads to is replaced.
        let path = fs::canonicalize(&path).unwrap_or_else(|_| path.as_ref().into());
        let failed = |error| file_error("saving", &path, error);
        let extents: Vec<_> = self.shape().iter().map(usize::to_string).collect();
        let mut schema = Layout::of::<T>().arrow_schema();
        schema.metadata.insert(SHAPE_KEY.to_owned(), extents.join(","));

        let mut draft = draft_beside(&path).map_err(|error| failed(error.into()))?;
        let mut writer = FileWriter::try_new(BufWriter::new(&mut draft), &schema).map_err(failed)?;
        let batch_rows = match Layout::of::<T>().row_bytes() {
            0 => usize::MAX,
            row_bytes => BATCH_BYTES / row_bytes,
        };
        for start in (0..self.len()).step_by(batch_rows) {
            let rows = self.as_view().view(start..self.len().min(start.saturating_add(batch_rows)))?;
            writer
                .write(&rows.to_record_batch().map_err(|error| offset_error_row(error, start))?)
                .map_err(failed)?;
        }
        writer
            .into_inner()
            .map_err(failed)?
            .into_inner()
            .map_err(|error| failed(error.into_error().into()))?;
        let replaced = draft.as_file().sync_all().and_then(|()| Ok(draft.persist(&path)?));
        replaced.map(drop).map_err(|error| failed(error.into()))
    }
}

impl<T: DeviceElt> DeviceArray<T> {
    /// Reads a file in Arrow's IPC format. A file that [`save`](ArrayBase::save) wrote keeps its shape, and any other
    /// gives rank 1. The columns are read as by [`from_record_batches`](Self::from_record_batches).
    pub fn load(stream: &Stream, path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        // Arrow's reader panics on some damaged files.
        let contents =
            catch_unwind(|| read(path)).unwrap_or(Err(ArrowError::IpcError("it is damaged".into())));
        let (schema, batches) = contents.map_err(|error| file_error("loading", path, error))?;
        let array = Self::from_record_batches(stream, &batches)?;
        let Some(text) = schema.metadata.get(SHAPE_KEY) else { return Ok(array) };
        let shape: Result<Vec<usize>, _> = text.split_terminator(',').map(str::parse).collect();
        let len = array.len();
        let shaped = shape.ok().and_then(|shape| array.reshape(&shape).ok());
        shaped.ok_or_else(|| {
            Error::invalid(format!("{path:?} has {len} rows, which its shape [{text}] does not fit"))
        })
    }
}

/// The result has at least one batch, so that the columns are checked even if the file has no rows.
fn read(path: &Path) -> Result<(Schema, Vec<RecordBatch>), ArrowError> {
    let reader = FileReader::try_new(BufReader::new(File::open(path)?), None)?;
    let schema = reader.schema();
    let mut batches = reader.collect::<Result<Vec<_>, _>>()?;
    batches.push(RecordBatch::new_empty(schema.clone()));
    Ok((Schema::clone(&schema), batches))
}

/// A temporary file that can be renamed to `path`. It has the permissions of the file there, or else of a new file.
fn draft_beside(path: &Path) -> io::Result<tempfile::NamedTempFile> {
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(".".as_ref());
    let draft = tempfile::Builder::new().permissions(Permissions::from_mode(0o666)).tempfile_in(folder)?;
    if let Ok(existing) = fs::metadata(path) {
        draft.as_file().set_permissions(existing.permissions())?;
    }
    Ok(draft)
}

fn file_error(action: &'static str, path: &Path, error: ArrowError) -> Error {
    let (kind, reason) = match error {
        ArrowError::IoError(_, cause) => (cause.kind(), cause.to_string()),
        other => (io::ErrorKind::InvalidData, other.to_string()),
    };
    Error::io(action)(io::Error::new(kind, format!("{}: {reason}", path.display())))
}

/// Counts an invalid value's row from the start of the array, and not of its batch.
fn offset_error_row(mut error: Error, start: usize) -> Error {
    if let Error::InvalidValue { row, .. } = &mut error {
        *row += start;
    }
    error
}
