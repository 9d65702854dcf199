//! Finds or compiles a chain's kernel, and launches it.

use std::any::TypeId;
use std::sync::{Arc, OnceLock};

use parking_lot::{Mutex, RwLock};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::inputs::Inputs;
use crate::compiler::{Access, Array, End, Parameters, Pipeline, Source, Translation};
use crate::error::{Error, Result};
use crate::kernel::{LaunchConfig, RawKernel};
use crate::memory::{self, Stream, Uses};

/// A chain with its end. Its type tells its kernel from all others.
pub(super) trait Job {
    fn has_fast_math(&self) -> bool;

    /// Gives the end, which is only used if the inputs are being described.
    fn add_to<'a>(&'a self, inputs: &mut Inputs<'a>) -> Result<End>;
}

/// A device's kernels. There are only as many as the program has chains.
#[derive(Default)]
struct Kernels(RwLock<FxHashMap<(TypeId, bool), Arc<Entry>>>);

/// One thread compiles it, while the others that need it wait.
#[derive(Default)]
struct Entry {
    compiled: OnceLock<Compiled>,
    compiling: Mutex<()>,
}

struct Compiled {
    kernel: RawKernel,
    /// What the code was checked against.
    arrays: Vec<Array>,
    parameters: Parameters,
    /// Its number in the device's log, if it can panic.
    panic_number: Option<u64>,
}

pub(super) fn run<J: Job>(job: &J) -> Result<()> {
    let mut inputs = Inputs::default();
    job.add_to(&mut inputs)?;
    let entry = entry(inputs.extent().stream, (typeid::of::<J>(), job.has_fast_math()));
    match entry.compiled.get() {
        Some(compiled) => compiled.launch(&inputs),
        None => entry.compile(job)?.launch(&inputs),
    }
}

fn entry(stream: &Stream, key: (TypeId, bool)) -> Arc<Entry> {
    let kernels = stream.device().cache::<Kernels>();
    let known = kernels.0.read().get(&key).cloned();
    known.unwrap_or_else(|| kernels.0.write().entry(key).or_default().clone())
}

/// The translation, with the kernel in its source, and the arrays that it is for.
pub(super) fn translate(job: &dyn Job) -> Result<(Translation, Vec<Array>, &Stream)> {
    let mut inputs = Inputs::describing();
    let end = job.add_to(&mut inputs)?;
    let arrays: Vec<_> =
        inputs.arrays.iter().map(|(rows, access)| Array { layout: rows.layout, access: *access }).collect();
    let steps = inputs.steps.take().unwrap_or_default();
    let mut translation = Pipeline { arrays: arrays.clone(), steps, end }.translate()?;
    translation.source += include_str!("each_row.cu");
    Ok((translation, arrays, inputs.extent().stream))
}

impl Entry {
    #[cold]
    fn compile(&self, job: &dyn Job) -> Result<&Compiled> {
        let _compiling = self.compiling.lock();
        if let Some(compiled) = self.compiled.get() {
            return Ok(compiled);
        }
        let (Translation { source, parameters, panic_sites }, arrays, stream) = translate(job)?;
        if std::env::var_os("DEVICE_ELT_PRINT_SOURCE").is_some_and(|value| value == "1") {
            eprintln!("{source}");
        }
        let allowed = stream.backend().info().max_parameter_bytes;
        if parameters.bytes > allowed {
            return Err(Error::invalid(format!(
                "a chain's columns and captured values take {} bytes of parameters, but the device allows {allowed}: \
                 put large values in an array",
                parameters.bytes
            )));
        }

        // NVRTC fuses products and sums unless it is told not to.
        let options = [if job.has_fast_math() { "--use_fast_math" } else { "--fmad=false" }.to_owned()];
        // SAFETY: generated code has no initialisers, and the option changes only floats' arithmetic.
        let kernel = unsafe { RawKernel::compile(stream, &source, &["each_row"], &options)? }.remove(0);
        let explain = move |site: usize, row, numbers: &[u64]| panic_sites[site].error(row, numbers);
        let log = parameters.can_panic.then(|| stream.panic_log()).transpose()?;
        let panic_number = log.map(|log| log.add_kernel(Box::new(explain)));
        Ok(self.compiled.get_or_init(|| Compiled { kernel, arrays, parameters, panic_number }))
    }
}

impl Compiled {
    fn launch(&self, inputs: &Inputs<'_>) -> Result<()> {
        let extent = inputs.extent();
        self.check_arrays(inputs)?;
        let mut uses = Uses::default();
        for (rows, access) in &inputs.arrays {
            let writes = matches!(access, Access::WriteOwn | Access::Atomic);
            rows.add_to(&mut uses, if writes { memory::Access::Write } else { memory::Access::Read });
        }

        let mut words: SmallVec<[u64; 64]> = smallvec::smallvec![0; self.parameters.bytes / 8];
        words[0] = extent.len as u64;
        if let Some(number) = self.panic_number {
            words[1..6].copy_from_slice(&extent.stream.panic_log()?.channel(number, &mut uses));
        }
        for &(at, source) in &self.parameters.sources {
            match source {
                Source::Column { array, leaf } => words[at / 8] = inputs.arrays[array].0.address(leaf),
                Source::Length { array } => words[at / 8] = inputs.arrays[array].0.len() as u64,
                Source::Captured { offset, size } => {
                    let value = inputs.values.get(offset..offset + size).ok_or_else(changed_inputs)?;
                    bytemuck::cast_slice_mut(&mut words)[at..at + size].copy_from_slice(value);
                }
            }
        }
        // SAFETY: the kernel is this device's, and the words are its `Parameters`. The flat form was checked
        // for arrays of these layouts and accesses, those with a row for each thread are `extent.len` long,
        // no written column overlaps another, and all are among the uses.
        unsafe {
            self.kernel.launch(extent.stream, LaunchConfig::threads(extent.len), &words, &[0], &mut uses)
        }
    }

    /// The borrow checker sees to all this, unless a hand-written `DeviceElt` gives one column twice.
    fn check_arrays(&self, inputs: &Inputs<'_>) -> Result<()> {
        let is_as_compiled = |(array, (rows, access)): (&Array, &(crate::array::Rows<'_>, Access))| {
            std::ptr::eq(array.layout, rows.layout) && array.access == *access
        };
        if self.arrays.len() != inputs.arrays.len()
            || !self.arrays.iter().zip(&inputs.arrays).all(is_as_compiled)
        {
            return Err(changed_inputs());
        }

        let mut spans: SmallVec<[_; 16]> = SmallVec::new();
        for &(_, source) in &self.parameters.sources {
            if let Source::Column { array, leaf } = source
                && inputs.arrays[array].0.len() > 0
            {
                let (rows, access) = &inputs.arrays[array];
                let size = rows.layout.leaves()[leaf].size();
                let start = rows.address(leaf);
                spans.push(Span {
                    start,
                    end: start + (rows.len() * size) as u64,
                    size,
                    access: *access,
                    source,
                });
            }
        }
        spans.sort_unstable_by_key(|span| span.start);
        for (index, span) in spans.iter().enumerate() {
            let mut overlapping = spans[index + 1..].iter().take_while(|later| later.start < span.end);
            if overlapping.any(|later| !span.may_overlap(later)) {
                return Err(Error::invalid(
                    "a chain would write a column that it also reaches in another way",
                ));
            }
        }
        Ok(())
    }
}

/// The bytes of one column.
struct Span {
    start: u64,
    end: u64,
    size: usize,
    access: Access,
    source: Source,
}

impl Span {
    fn may_overlap(&self, other: &Self) -> bool {
        match (self.access, other.access) {
            (Access::ReadOwn | Access::ReadAny, Access::ReadOwn | Access::ReadAny) => true,
            (Access::Atomic, Access::Atomic) => self.size == other.size,
            _ => self.source == other.source,
        }
    }
}

fn changed_inputs() -> Error {
    Error::invalid("a hand-written impl gives a chain other arrays or values than it describes")
}
