//! Turns a chain into a kernel: one that takes each row alone, or a pass.

use std::fmt::Write;
use std::panic::Location;

use super::inputs::Inputs;
use crate::compiler::{Access, Array, Combination, End, Parameters, Pipeline, Translation};
use crate::element::Layout;
use crate::error::{Error, Result};
use crate::loader::RawKernel;
use crate::memory::Stream;
use crate::ops::{Algorithm, MAX_BLOCK_THREADS, Pass, Recipe};

/// A thread of `each_row` takes rows until it loads this much, which keeps the bus busy.
const BYTES_PER_THREAD: usize = 16;
const MAX_ROWS_PER_THREAD: usize = 4;
/// What a pass adds to a chain's parameters.
const PASS_PARAMETER_BYTES: usize = 48;

/// A chain and its end, after a walk that has described them.
pub(super) struct Description<'a> {
    pub(super) inputs: Inputs<'a>,
    pub(super) end: End,
    pub(super) output: &'static Layout,
    pub(super) may_skip: bool,
    pub(super) location: &'static Location<'static>,
}

/// A chain as C++.
pub(super) struct Translated {
    /// The translation, whose source holds the whole kernel, or the definitions that the pass needs.
    pub(super) translation: Translation,
    /// The chain's arrays, with the output last.
    arrays: Vec<Array>,
    /// `None` for `each_row`.
    algorithm: Option<Algorithm>,
    filters: bool,
}

pub(super) enum Kernel {
    EachRow { kernel: RawKernel, rows_per_thread: usize },
    Pass(Pass, Task),
}

/// What a pass does with its output, and with its "numbers": a second array, of `usize`s.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Task {
    /// Writes one row of output. It has no numbers.
    Reduce,
    /// Writes a row of output for each row of input. It has no numbers.
    Scan,
    /// Writes a row of output for each item that is kept. The only number receives their count.
    CloseGaps,
    /// Writes a row of output for each list. The numbers are the lists' offsets.
    ReduceLists,
    /// Has no output. The numbers are the bins' tallies, to which it adds.
    Histogram,
}

pub(super) struct Compiled {
    pub(super) kernel: Kernel,
    /// The name that a profiler shows.
    pub(super) name: String,
    /// The arrays that the code was checked against, with the output last.
    pub(super) arrays: Vec<Array>,
    pub(super) parameters: Parameters,
    /// The kernel's number in the device's panic log, if it can panic.
    pub(super) panic_number: Option<u64>,
}

impl Description<'_> {
    /// This thread calls `meanwhile`, while another one translates.
    pub(super) fn translate(mut self, meanwhile: impl FnOnce()) -> Result<Translated> {
        let end = self.end;
        let algorithm = match end {
            End::Store => None,
            End::Compact => Some(Algorithm::Compact),
            End::Scan(_) => Some(Algorithm::Scan),
            End::Reduce(..) | End::Extreme { .. } => Some(Algorithm::Reduce { commutes: false }),
            End::ReduceLists(..) => Some(Algorithm::ReduceLists),
            End::Histogram(_) => Some(Algorithm::Histogram),
        };
        // A skipped row can count as the zero of a sum, so the pass need not count items. That does not hold for a
        // user's closure, whose `identity` may not be a true identity.
        let skips_as_identity =
            matches!(end, End::Reduce(Combination::Operator(..) | Combination::CheckedSum, _));
        let definitions = [
            ("CHAIN_COMBINES", !matches!(end, End::Compact | End::Histogram(_))),
            ("CHAIN_TALLIES", matches!(end, End::Histogram(_))),
            ("CHAIN_REDUCES", matches!(algorithm, Some(Algorithm::Reduce { .. }))),
            ("CHAIN_HAS_IDENTITY", matches!(end, End::Reduce(..) | End::ReduceLists(..))),
            ("CHAIN_SKIPS_AS_IDENTITY", skips_as_identity),
        ];

        let sources =
            self.inputs.arrays.iter().map(|(rows, access)| Array { layout: rows.layout, access: *access });
        let access = if algorithm.is_some() { Access::Output } else { Access::WriteOwn };
        let arrays: Vec<_> = sources.chain([Array { layout: self.output, access }]).collect();
        let steps = self.inputs.steps.take().unwrap_or_default();
        let location = (self.location.file(), self.location.line());
        let mut translation =
            Pipeline { arrays: arrays.clone(), steps, end, location }.translate(meanwhile)?;

        let rows = rows_per_thread(&translation);
        let source = &mut translation.printed.source;
        if algorithm.is_some() {
            definitions.iter().for_each(|(name, value)| _ = writeln!(source, "#define {name} {value}"));
            *source += include_str!("pass.cuh");
        } else {
            _ = writeln!(
                source,
                "constexpr unsigned ROWS_PER_THREAD = {rows}, MAX_BLOCK_THREADS = {MAX_BLOCK_THREADS};"
            );
            *source += crate::loader::IN_PLACE;
            *source += include_str!("each_row.cu");
        }
        let algorithm = algorithm.map(|algorithm| match algorithm {
            Algorithm::Reduce { .. } => Algorithm::Reduce { commutes: translation.commutes },
            other => other,
        });
        Ok(Translated { translation, arrays, algorithm, filters: self.may_skip && !skips_as_identity })
    }
}

fn rows_per_thread(translation: &Translation) -> usize {
    let wanted = BYTES_PER_THREAD.div_ceil(translation.printed.input_bytes.max(1));
    wanted.min(translation.printed.rows_at_once).min(MAX_ROWS_PER_THREAD)
}

impl Translated {
    pub(super) fn compile(self, stream: &Stream, name: String, has_fast_math: bool) -> Result<Compiled> {
        let rows_per_thread = rows_per_thread(&self.translation);
        let Translation { printed, panic_sites, .. } = self.translation;
        if std::env::var_os("DEVICE_ELT_PRINT_SOURCE").is_some_and(|value| value == "1") {
            eprintln!("{}", printed.source);
        }
        let allowed = stream.backend().info().max_parameter_bytes - PASS_PARAMETER_BYTES;
        if printed.parameters.bytes > allowed {
            return Err(Error::invalid(format!(
                "a chain's columns and captured values take {} bytes of parameters, but the device allows \
                 {allowed}: put large values in an array",
                printed.parameters.bytes
            )));
        }

        // NVRTC fuses products and sums unless it is told not to.
        let cuda_options = &[if has_fast_math { "--use_fast_math" } else { "--fmad=false" }.to_owned()];
        let source = &printed.source;
        let kernel = match self.algorithm {
            None => {
                // SAFETY: generated code has no initialisers, and the option changes only floats' arithmetic.
                let kernel =
                    unsafe { RawKernel::compile(stream, source, &["each_row"], cuda_options)? }.remove(0);
                Kernel::EachRow { kernel, rows_per_thread }
            }
            Some(algorithm) => {
                let recipe = Recipe {
                    algorithm,
                    source,
                    item_bytes: printed.item_bytes,
                    filters: self.filters,
                    rows_at_once: printed.rows_at_once,
                    cuda_options,
                };
                let task = match algorithm {
                    Algorithm::Reduce { .. } => Task::Reduce,
                    Algorithm::Scan if !self.filters => Task::Scan,
                    Algorithm::Scan | Algorithm::Compact | Algorithm::CompactCounted => Task::CloseGaps,
                    Algorithm::ReduceLists => Task::ReduceLists,
                    Algorithm::Histogram => Task::Histogram,
                };
                // SAFETY: generated code has no initialisers, and the option changes only floats' arithmetic.
                Kernel::Pass(unsafe { Pass::compile(stream, &recipe)? }, task)
            }
        };
        let explain = move |site: usize, row, numbers: &[u64]| panic_sites[site].error(row, numbers);
        let log = printed.parameters.can_panic.then(|| stream.panic_log()).transpose()?;
        let panic_number = log.map(|log| log.add_kernel(Box::new(explain)));
        Ok(Compiled { kernel, name, arrays: self.arrays, parameters: printed.parameters, panic_number })
    }
}

/// A chain's name, such as `galaxy::step (src/galaxy.rs:79)`: the function that holds its last closure, if it has one,
/// and the place of its end. `chain_type` is the name of the chain's type.
pub(super) fn chain_name(chain_type: &str, end: &Location<'_>) -> String {
    let mut paths = chain_type.rsplit([' ', '<', '(']);
    let function = paths.find_map(|path| path.split_once("::{{closure}}")).map_or("chain", |(path, _)| path);
    format!("{function} ({}:{})", end.file(), end.line())
}
