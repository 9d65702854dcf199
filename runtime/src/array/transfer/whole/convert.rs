//! Launches the kernels of `convert.cu`.

use std::sync::Arc;

use bytemuck::{Pod, Zeroable};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use crate::array::Rows;
use crate::element::{Layout, Scalar, not_a};
use crate::error::{Error, Result};
use crate::loader::{IN_PLACE, LaunchConfig, RawKernel};
use crate::memory::{Access, CHANNEL_WORDS, Command, PanicLog, Parameters, Span, Stream, panics_source};

/// The bytes that a block holds in shared memory, and so the greatest size of a record.
const TILE_BYTES: usize = 32 << 10;
/// As many runs as fit the 4 KiB of parameters that every GPU takes.
const MAX_RUNS: usize = 120;
const BLOCK_THREADS: u32 = 256;

// `Check` in `convert.cu`.
const ANY_BITS: u8 = 0;
const IS_BOOL: u8 = 1;
const IS_CHAR: u8 = 2;

/// `Run` in `convert.cu`.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
struct Run {
    column: u64,
    column_pitch: u64,
    offset: u32,
    offset_pitch: u32,
    leaves: u16,
    leaf_bytes: u8,
    unit_bytes: u8,
    is_aligned: u8,
    check: u8,
    padding: u16,
}

/// The size of a [`Report::Flag`].
pub(super) const FLAG_BYTES: usize = 4;

/// Where a merge tells of an invalid `bool` or `char`.
pub(super) enum Report<'a> {
    /// The merge sets these four bytes to 1.
    Flag(Span<'a>),
    /// The next wait fails. Its error numbers the merged rows from `first_row`.
    AtNextWait { first_row: usize },
}

/// Splits and merges the records of one array.
pub(in crate::array) struct Converter {
    /// `None` where the records are the same bytes as their one column, and so are only copied.
    kernels: Option<Arc<Vec<RawKernel>>>,
    pub(super) record_bytes: usize,
}

impl Converter {
    /// `None` unless the records are plain and within the kernels' limits, and there is a compiler.
    pub(in crate::array) fn new(rows: &Rows<'_>) -> Result<Option<Self>> {
        let Some(record) = &rows.layout.plain_record else { return Ok(None) };
        if rows.has_no_bytes()
            || record.bytes > TILE_BYTES
            || find_runs(rows, &mut Parameters::default(), Access::Read).len() > MAX_RUNS
        {
            return Ok(None);
        }
        if let [leaf] = rows.layout.leaves()
            && leaf.size() == record.bytes
            && check(leaf.ty.scalar) == ANY_BITS
        {
            return Ok(Some(Self { kernels: None, record_bytes: record.bytes }));
        }
        match rows.stream.loaded::<Self, _>("", || compile(rows.stream)) {
            Ok(kernels) => Ok(Some(Self { kernels: Some(kernels), record_bytes: record.bytes })),
            Err(Error::Unavailable { .. }) => Ok(None),
            Err(error) => Err(error),
        }
    }

    pub(super) fn only_copies(&self) -> bool {
        self.kernels.is_none()
    }

    /// Overwrites `rows`, which are some of the array's, with the same number of `records`.
    pub(super) fn split(&self, records: Span<'_>, rows: &Rows<'_>) -> Result<()> {
        let Some(kernels) = &self.kernels else {
            return rows.stream.submit(&[Command::copy(records, rows.span(0))?]);
        };
        let mut parameters = Parameters::default();
        parameters.words.resize(CHANNEL_WORDS, 0);
        parameters.pointer(records, Access::Read);
        self.launch(&kernels[0], parameters, records, rows, Access::Write, 0)
    }

    /// Overwrites `records` with the same number of `rows`, which are some of the array's. Every record is then valid.
    pub(super) fn merge(&self, rows: &Rows<'_>, records: Span<'_>, report: Report<'_>) -> Result<()> {
        let Some(kernels) = &self.kernels else {
            return rows.stream.submit(&[Command::copy(rows.span(0), records)?]);
        };
        let mut parameters = Parameters::default();
        parameters.words.resize(CHANNEL_WORDS, 0);
        let mut first_row_in_errors = 0;
        match report {
            Report::Flag(flag) => parameters.words[1] = parameters.reach.address(flag, Access::Write),
            Report::AtNextWait { first_row }
                if rows.layout.leaves().iter().any(|leaf| check(leaf.ty.scalar) != ANY_BITS) =>
            {
                let log = rows.stream.panic_log()?;
                log.write_channel(number_in_log(rows, log), &mut parameters, 0);
                first_row_in_errors = first_row;
            }
            Report::AtNextWait { .. } => {}
        }
        parameters.pointer(records, Access::Write);
        self.launch(&kernels[1], parameters, records, rows, Access::Read, first_row_in_errors)
    }

    /// `parameters` already hold the members of `Conversion`, up to and including the address of `records`.
    fn launch<'a, 'r: 'a>(
        &self,
        kernel: &RawKernel,
        mut parameters: Parameters<'a>,
        records: Span<'_>,
        rows: &Rows<'r>,
        column_access: Access,
        first_row: usize,
    ) -> Result<()> {
        let mut runs = find_runs(rows, &mut parameters, column_access);
        assert!(records.bytes() == rows.len() * self.record_bytes && runs.len() <= MAX_RUNS);
        // If a tile's rows are a power of two, each column's part of a tile is whole sectors of memory.
        let tile_rows = 1 << (TILE_BYTES / self.record_bytes).ilog2();
        let counts = [rows.len(), self.record_bytes, tile_rows, first_row, runs.len()];
        parameters.words.extend(counts.map(|count| count as u64));
        runs.resize(MAX_RUNS, Run::default());
        parameters.words.extend_from_slice(bytemuck::cast_slice(&runs));

        // With too many blocks, the launch itself gives the error.
        let blocks = u32::try_from(rows.len().div_ceil(tile_rows)).unwrap_or(u32::MAX);
        // On the host, a block's threads would only take turns.
        let threads = if rows.stream.backend().info().is_host() { 1 } else { BLOCK_THREADS };
        // SAFETY: the words are a `Conversion`. Each block keeps to its own rows of the records and of the columns,
        // a tile fits its shared memory, and every leaf lies inside its record.
        unsafe {
            kernel.launch(
                rows.stream,
                LaunchConfig::grid([blocks, 1, 1], [threads, 1, 1]),
                &mut parameters,
                &[0],
            )
        }
    }
}

fn compile(stream: &Stream) -> Result<Vec<RawKernel>> {
    let limits = format!("#define TILE_BYTES {TILE_BYTES}\n#define MAX_RUNS {MAX_RUNS}\n");
    let source = [&limits, IN_PLACE, &panics_source(), include_str!("convert.cu")].concat();
    // SAFETY: the source has no initialisers.
    unsafe { RawKernel::compile(stream, &source, &["device_elt_split", "device_elt_merge"], &[]) }
}

fn check(scalar: Scalar) -> u8 {
    match scalar {
        Scalar::Bool => IS_BOOL,
        Scalar::Char => IS_CHAR,
        _ => ANY_BITS,
    }
}

/// Groups the leaves of plain `rows` into runs, and lets `parameters` reach their columns. Any range of an array's rows
/// has as many runs as the whole array, since all columns of one leaf size shift by the same distance.
fn find_runs<'a, 'r: 'a>(rows: &Rows<'r>, parameters: &mut Parameters<'a>, access: Access) -> Vec<Run> {
    let record = rows.layout.plain_record.as_ref().expect("only plain records are converted");
    let mut runs = Vec::<Run>::new();
    for &index in &rows.layout.memory_order {
        let leaf = &rows.layout.leaves()[index];
        let unit_bytes = leaf.align.min(4);
        let next = Run {
            column: parameters.reach.address(rows.span(index), access),
            offset: record.offsets[index] as u32,
            leaves: 1,
            leaf_bytes: leaf.size() as u8,
            unit_bytes: unit_bytes as u8,
            is_aligned: (record.align | record.offsets[index]).is_multiple_of(unit_bytes).into(),
            check: check(leaf.ty.scalar),
            ..Run::default()
        };
        if !runs.last_mut().is_some_and(|run| run.try_to_add(&next)) {
            runs.push(next);
        }
    }
    runs
}

impl Run {
    /// Adds the one leaf of `next` to this run, if it is of the same kind and keeps the run's spacing. A pitch may be
    /// negative, and then wraps around.
    fn try_to_add(&mut self, next: &Self) -> bool {
        let kind = |run: &Self| (run.leaf_bytes, run.unit_bytes, run.is_aligned, run.check);
        let column_distance = next.column.wrapping_sub(self.column);
        let offset_distance = next.offset.wrapping_sub(self.offset);
        if self.leaves == 1 {
            self.column_pitch = column_distance;
            self.offset_pitch = offset_distance;
        }
        let continues = kind(self) == kind(next)
            && column_distance == self.column_pitch.wrapping_mul(self.leaves.into())
            && offset_distance == self.offset_pitch.wrapping_mul(self.leaves.into());
        self.leaves += u16::from(continues);
        continues
    }
}

/// The number by which the merge of these records names itself in the device's `log`.
fn number_in_log(rows: &Rows<'_>, log: &PanicLog) -> u64 {
    /// Each layout's number in the log, by the address of the layout.
    #[derive(Default)]
    struct Numbers(Mutex<FxHashMap<usize, u64>>);

    let layout = rows.layout;
    let explain =
        move |offset, row, numbers: &[u64]| invalid_value(layout, offset, row as usize, numbers[0] as u32);
    let numbers = rows.stream.device_state::<Numbers>();
    let mut numbers = numbers.0.lock();
    *numbers.entry(std::ptr::from_ref(layout).addr()).or_insert_with(|| log.add_kernel(Box::new(explain)))
}

fn invalid_value(layout: &Layout, offset: usize, row: usize, value: u32) -> Error {
    let offsets = layout.plain_record.iter().flat_map(|record| &record.offsets);
    let (leaf, _) =
        layout.leaves().iter().zip(offsets).find(|(_, at)| **at == offset).expect("a leaf starts there");
    Error::InvalidValue { row, path: leaf.path().into(), reason: not_a(leaf.ty.scalar.rust_name(), value) }
}
