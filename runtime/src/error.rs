//! The crate's one error type.

use std::{fmt, io};

/// A result whose error is this crate's.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed.
///
/// An error in the arguments changes nothing. A failure midway leaves the source intact and the
/// destination perhaps partly written.
///
/// ```
/// use device_elt::{Device, DeviceArray, Error};
///
/// let device = Device::auto()?;
/// let array = DeviceArray::<f32>::zeroed(&device, 3)?;
/// assert!(matches!(array.get(5), Err(Error::IndexOutOfBounds { index: 5, len: 3, .. })));
/// # Ok::<(), device_elt::Error>(())
/// ```
#[derive(thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message shows what its fields hold")]
pub enum Error {
    /// A driver, GPU, library or compiler is missing.
    #[error("{what} is not available: {reason}")]
    #[non_exhaustive]
    Unavailable { what: String, reason: String },

    /// The device or its memory limit has no room, even after eviction.
    #[error(
        "out of device memory: {requested} bytes were asked for, with {in_use} in use{}",
        if *.allowed == usize::MAX { String::new() } else { format!(" and {} allowed", .allowed) }
    )]
    #[non_exhaustive]
    OutOfMemory { requested: usize, in_use: usize, allowed: usize },

    /// The host has no room for pinned memory or a result.
    #[error("out of host memory: {requested} bytes were asked for")]
    #[non_exhaustive]
    OutOfHostMemory { requested: usize },

    /// A byte count overflows.
    #[error("{rows} rows of {row_bytes} bytes are too large: the byte count overflows")]
    #[non_exhaustive]
    TooLarge { rows: usize, row_bytes: usize },

    /// An index is past the end.
    #[error("index {index} is out of bounds for length {len}")]
    #[non_exhaustive]
    IndexOutOfBounds { index: u64, len: usize },

    /// A range is past the end, or backwards.
    #[error("range {start}..{end} is out of bounds for length {len}")]
    #[non_exhaustive]
    RangeOutOfBounds { start: u128, end: u128, len: usize },

    /// Two things that must be equally long are not.
    #[error("lengths differ: {expected} rows were expected, but there are {found}")]
    #[non_exhaustive]
    LengthMismatch { expected: usize, found: usize },

    /// An array has another shape than the call needs.
    #[error("shapes differ: {expected:?} was expected, but it is {found:?}")]
    #[non_exhaustive]
    ShapeMismatch { expected: Vec<usize>, found: Vec<usize> },

    /// An array, stream or event was used with another device than its own.
    #[error("{what} belongs to another device")]
    #[non_exhaustive]
    WrongDevice { what: String },

    /// The columns hold something that is no value of the Rust type.
    #[error("row {row}{}: {reason}", in_field(.path))]
    #[non_exhaustive]
    InvalidValue { row: usize, path: String, reason: String },

    /// A key names no bin. `row` is the first row with such a key.
    #[error("row {row}: the key {key} is out of range for {bins} bins")]
    #[non_exhaustive]
    KeyOutOfRange { row: usize, key: i128, bins: usize },

    /// The offsets of some lists do not rise from 0 to the number of items. `row` is the first offset that is wrong.
    #[error("row {row} of the offsets: {reason}")]
    #[non_exhaustive]
    InvalidOffset { row: usize, reason: String },

    /// A column is missing, or cannot be used as asked.
    #[error("column {path:?}: {reason}")]
    #[non_exhaustive]
    Column { path: String, reason: String },

    /// An argument is wrong in some other way, which the message gives.
    #[error("{reason}")]
    #[non_exhaustive]
    InvalidArgument { reason: String },

    /// The C++ does not compile. The log counts the lines of the source as it was given.
    #[error("the kernel source does not compile:\n{log}")]
    #[non_exhaustive]
    Compile { log: String },

    /// The driver refuses compiled code.
    #[error("the code cannot be loaded: {message} (code {code})\n{log}")]
    #[non_exhaustive]
    Load { code: i32, message: String, log: String },

    /// A kernel or constant is missing, or differs from its Rust declaration.
    #[error("{kind} {name:?} {reason}")]
    #[non_exhaustive]
    Signature { kind: &'static str, name: String, reason: String },

    /// A launch is past one of the device's limits.
    #[error("kernel {kernel:?} cannot be launched: {reason}")]
    #[non_exhaustive]
    Launch { kernel: String, reason: String },

    /// In checked mode, a kernel indexed past the end of a view. The device stays usable.
    #[error("kernel {kernel:?}, parameter {parameter}{}: index {index} is out of bounds for length {len}", in_field(.path))]
    #[non_exhaustive]
    KernelOutOfBounds { kernel: String, parameter: usize, path: String, index: u64, len: usize },

    /// Device code has panicked. At the latest, this comes out of the first wait that ends after the kernel. The
    /// device stays usable. `row` is the lowest that panicked, or `None` while items were being combined.
    #[error("device code panicked at {file}:{line}{}: {message}", in_row(*.row))]
    #[non_exhaustive]
    Panic { message: String, file: &'static str, line: u32, row: Option<usize> },

    /// Rust code does something that a device cannot, and rustc could not tell.
    #[error("{file}:{line} cannot run on a device: {reason}")]
    #[non_exhaustive]
    Untranslatable { reason: String, file: &'static str, line: u32 },

    /// A kernel has faulted. Every later call that needs the device gives this error.
    #[error("the device's context is lost, after a fault: {cause}")]
    #[non_exhaustive]
    ContextLost { cause: String },

    /// Another process in the same call has failed, with this message.
    #[error("rank {rank} failed: {cause}")]
    #[non_exhaustive]
    RankFailed { rank: i32, cause: String },

    /// A call into the driver or one of its libraries failed.
    #[error("{call} failed: {message} (code {code})")]
    #[non_exhaustive]
    Backend { call: &'static str, code: i32, message: String },

    /// The operating system refused something.
    #[error("{action} failed: {cause}")]
    #[non_exhaustive]
    Io {
        action: &'static str,
        #[source]
        cause: io::Error,
    },
}

/// Prints the message, since `Debug` is what `unwrap` and a failing `main` print.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl Error {
    pub(crate) fn invalid(reason: impl Into<String>) -> Self {
        Self::InvalidArgument { reason: reason.into() }
    }

    pub(crate) fn column(path: &str, reason: impl Into<String>) -> Self {
        Self::Column { path: path.into(), reason: reason.into() }
    }

    pub(crate) fn io(action: &'static str) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::Io { action, cause }
    }
}

/// An error from a call that takes its argument by value, with that value given back. `?` turns it
/// into its [`Error`].
#[derive(thiserror::Error)]
#[error("{error}")]
#[non_exhaustive]
pub struct Refused<V> {
    /// Why the call failed.
    pub error: Error,
    /// The value, as it was.
    pub value: Box<V>,
}

impl<V> Refused<V> {
    pub(crate) fn new(error: Error, value: V) -> Self {
        Self { error, value: Box::new(value) }
    }
}

impl<V> fmt::Debug for Refused<V> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.error.fmt(f)
    }
}

impl<V> From<Refused<V>> for Error {
    fn from(refused: Refused<V>) -> Self {
        refused.error
    }
}

fn in_field(path: &str) -> String {
    if path.is_empty() { String::new() } else { format!(", field {path:?}") }
}

fn in_row(row: Option<usize>) -> String {
    row.map_or_else(String::new, |row| format!(", row {row}"))
}

pub(crate) fn same_len(expected: usize, found: usize) -> Result<()> {
    if expected == found { Ok(()) } else { Err(Error::LengthMismatch { expected, found }) }
}

pub(crate) fn same_shape(expected: &[usize], found: &[usize]) -> Result<()> {
    if expected == found {
        Ok(())
    } else {
        Err(Error::ShapeMismatch { expected: expected.into(), found: found.into() })
    }
}

pub(crate) fn in_bounds(index: usize, len: usize) -> Result<()> {
    if index < len { Ok(()) } else { Err(Error::IndexOutOfBounds { index: index as u64, len }) }
}
