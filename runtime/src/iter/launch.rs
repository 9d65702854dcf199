//! Finds or compiles a chain's kernel, and launches it.

use std::any::TypeId;
use std::marker::PhantomData;
use std::panic::Location;
use std::sync::Arc;

use super::DeviceIter;
use super::chain::Chain;
use super::ending::Ending;
use super::inputs::{Extent, Inputs};
use super::kernel::{Compiled, Description, Kernel, Task, chain_name};
use super::lists::Offsets;
use crate::array::Rows;
use crate::backend::profiler;
use crate::compiler::{Access, Array, Source};
use crate::element::{DeviceElt, Layout};
use crate::error::{Error, Result, same_len};
use crate::memory::{self, Cache, Parameters, Reach, Span, Stream};
use crate::ops::{self, in_blocks};

/// The types of the chain and its end, whether it has fast maths, and the address of the end's `Location`.
type Key = (TypeId, bool, usize);

/// More kernels than any program has chains, so none is evicted in practice.
const MAX_KERNELS: u64 = 1 << 16;

type Kernels = Cache<Key, Arc<Compiled>, MAX_KERNELS>;

/// Where a kernel leaves a result.
#[derive(Clone, Copy)]
pub(super) enum Target<'a, 'r> {
    Rows(&'a Rows<'r>),
    /// One value for the host, laid out as its struct in the header.
    Mailbox(Span<'a>),
    /// The offsets by which a reduction tells lists apart. The kernel only reads them.
    Offsets(&'a Offsets<'r>),
    /// For a result without bytes.
    Nowhere,
}

/// A chain whose kernel is ready, and which gives elements of type `T`.
pub(super) struct Launch<'i, 'a, T> {
    inputs: &'i Inputs<'a>,
    compiled: Arc<Compiled>,
    output: PhantomData<T>,
}

impl<C: Chain> DeviceIter<C> {
    /// `inputs` start empty. The caller holds them, since they are so large that moving them would slow each launch.
    #[inline]
    #[track_caller]
    pub(super) fn prepare<'i, 'a, E: Ending>(
        &'a self,
        end: &'a E,
        inputs: &'i mut Inputs<'a>,
    ) -> Result<Launch<'i, 'a, E::Output>> {
        self.chain.add_to(inputs)?;
        end.add_to(inputs)?;
        let stream = inputs.extent().stream;
        let location = Location::caller();
        let key = (typeid::of::<(C, E)>(), self.has_fast_math, std::ptr::from_ref(location).addr());
        let compile = || {
            let name = chain_name(std::any::type_name::<C>(), location);
            // Loading the C++ compiler takes about as long as a translation. Its errors come again when it is used.
            let load_compiler = || _ = stream.backend().compiler();
            self.describe(end, location)?.translate(load_compiler)?.compile(stream, name, self.has_fast_math)
        };
        let compiled = find_or_compile(stream, key, &compile)?;
        Ok(Launch { inputs, compiled, output: PhantomData })
    }

    pub(super) fn describe<'a, E: Ending>(
        &'a self,
        end: &'a E,
        location: &'static Location<'static>,
    ) -> Result<Description<'a>> {
        let mut inputs = Inputs::describing();
        self.chain.add_to(&mut inputs)?;
        let end = end.add_to(&mut inputs)?.ok_or_else(changed_inputs)?;
        Ok(Description { inputs, end, output: Layout::of::<E::Output>(), may_skip: C::MAY_SKIP, location })
    }
}

fn find_or_compile(
    stream: &Stream,
    key: Key,
    compile: &dyn Fn() -> Result<Compiled>,
) -> Result<Arc<Compiled>> {
    stream.device_state::<Kernels>().get_or_make(&key, || compile().map(Arc::new))
}

impl<'a, T: DeviceElt> Launch<'_, 'a, T> {
    pub(super) fn extent(&self) -> Extent<'a> {
        self.inputs.extent()
    }

    /// Queues the kernel. `numbers` are the `usize`s that its [`Task`] needs.
    #[inline]
    pub(super) fn run(&self, output: Target<'_, '_>, numbers: Target<'_, '_>) -> Result<()> {
        self.compiled.launch(self.inputs, output, numbers)
    }

    /// Runs an end that gives one value, and waits for it.
    pub(super) fn receive(&self) -> Result<T> {
        let stream = self.extent().stream;
        let run = |mailbox: Span<'_>| self.run(Target::Mailbox(mailbox), Target::Nowhere);
        let is_one_store = matches!(
            Layout::of::<T>().leaves(),
            [leaf] if leaf.ty.lanes() == 1 && leaf.size() <= size_of::<u64>() && leaf.value_offset == 0
        );
        // Only the end of a kernel shows that none of its threads has panicked.
        if is_one_store && self.compiled.panic_number.is_none() {
            ops::decode(&stream.receive_word(run)?.to_ne_bytes())
        } else {
            stream.receive(run, ops::decode)
        }
    }
}

impl<'a> Target<'a, '_> {
    /// Checks that the target takes `len` rows of `layout`, on `stream`'s device.
    fn check(self, stream: &Stream, layout: &Layout, len: usize) -> Result<()> {
        match self {
            Self::Rows(rows) if std::ptr::eq(rows.layout, layout) => {
                stream.check_device(rows.stream, || "the array for the result".into())?;
                same_len(len, rows.len())
            }
            Self::Mailbox(mailbox) if len == 1 => match layout.root.value_layout().0 {
                bytes if bytes <= mailbox.bytes() => Ok(()),
                bytes => Err(Error::invalid(format!(
                    "a result of {bytes} bytes cannot be returned to the host: the limit is {}",
                    mailbox.bytes()
                ))),
            },
            Self::Nowhere if layout.leaves().is_empty() => Ok(()),
            _ => Err(changed_inputs()),
        }
    }

    /// Checks that the target suits `task` as its numbers, and gives their address and length.
    fn as_numbers(self, task: Task, extent: Extent<'_>, reach: &mut Reach<'a>) -> Result<[u64; 2]> {
        let len = match (task, self) {
            (Task::Reduce | Task::Scan, _) => return Ok([0, 0]),
            (Task::ReduceLists, Self::Offsets(Offsets { rows, item_count })) if *item_count == extent.len => {
                extent.stream.check_device(rows.stream, || "the offsets".into())?;
                let address = reach.address_that_may_overlap(rows.span(0), memory::Access::Read);
                return Ok([address, rows.len() as u64]);
            }
            (Task::CloseGaps, _) => 1,
            (Task::Histogram, Self::Rows(tallies)) => tallies.len(),
            _ => return Err(changed_inputs()),
        };
        self.check(extent.stream, Layout::of::<usize>(), len)?;
        Ok([self.address(Layout::of::<usize>(), 0, reach), len as u64])
    }

    /// Lets the kernel write a leaf of the results, and gives its address.
    #[inline(always)]
    fn address(self, layout: &Layout, leaf: usize, reach: &mut Reach<'a>) -> u64 {
        match self {
            Self::Rows(rows) => reach.address(rows.span(leaf), memory::Access::Write),
            Self::Mailbox(mailbox) => {
                let leaf = &layout.leaves()[leaf];
                let place = mailbox.part(leaf.value_offset, leaf.size());
                reach.address_that_may_overlap(place, memory::Access::Write)
            }
            Self::Offsets(_) | Self::Nowhere => 0,
        }
    }
}

impl Compiled {
    fn launch(&self, inputs: &Inputs<'_>, output: Target<'_, '_>, numbers: Target<'_, '_>) -> Result<()> {
        let _range = profiler::range(|| self.name.clone());
        let Extent { stream, len, .. } = inputs.extent();
        let output_layout = self.arrays[self.arrays.len() - 1].layout;
        let results = match (&self.kernel, numbers) {
            (Kernel::Pass(_, Task::Reduce), _) => 1,
            (_, Target::Offsets(offsets)) => offsets.list_count(),
            _ => len,
        };
        output.check(stream, output_layout, results)?;
        self.check_arrays(inputs)?;

        let mut parameters = Parameters::default();
        parameters.words.extend(std::iter::repeat_n(0, self.parameters.bytes / 8));
        parameters.words[0] = len as u64;
        if let Some(number) = self.panic_number {
            stream.panic_log()?.write_channel(number, &mut parameters, 1);
        }
        if let Target::Mailbox(mailbox) = output {
            // The host waits for the mailbox's writer, even if the result has no leaves.
            parameters.reach.address_that_may_overlap(mailbox, memory::Access::Write);
        }
        self.write_sources(inputs, output, &mut parameters.words, &mut parameters.reach)?;
        if let Kernel::Pass(_, task) = self.kernel {
            let words = numbers.as_numbers(task, inputs.extent(), &mut parameters.reach)?;
            parameters.words.extend(words);
        }
        // Overlaps are rare, so only then is it worth asking whether they are of an allowed kind.
        if parameters.reach.take_overlaps() {
            self.check_overlaps(inputs, output, numbers)?;
        }

        // For both launches: the kernel is this device's, and the words are its `Parameters`. The flat form
        // was checked for arrays of these layouts and accesses. Those with a row for each thread are `len`
        // long, the output has a row for each result, and no written column overlaps another.
        match &self.kernel {
            Kernel::EachRow { kernel, rows_per_thread } => {
                // SAFETY: the parameters and arrays suit the kernel, as the comment above the match explains.
                unsafe { kernel.launch(stream, in_blocks(len, *rows_per_thread), &mut parameters, &[0]) }
            }
            Kernel::Pass(pass, task) => {
                let steps = if *task == Task::ReduceLists { len + results } else { len };
                // SAFETY: see the comment above the match. `as_numbers` has checked the numbers. A reduction by list
                // may produce a row twice, but only this crate's own chains are reduced so, and those write nothing.
                unsafe { pass.run(stream, parameters, steps) }
            }
        }
    }

    /// Fills in the addresses, lengths and captured values that the code uses.
    fn write_sources<'a, 'i: 'a, 'o: 'a>(
        &self,
        inputs: &Inputs<'i>,
        output: Target<'o, '_>,
        words: &mut [u64],
        reach: &mut Reach<'a>,
    ) -> Result<()> {
        let arrays = &inputs.arrays[..];
        let output_layout = self.arrays[arrays.len()].layout;
        for &(at, source) in &self.parameters.sources {
            match source {
                Source::Column { array, leaf } => {
                    words[at / 8] = match arrays.get(array) {
                        Some((rows, access)) => {
                            let access =
                                if access.writes() { memory::Access::Write } else { memory::Access::Read };
                            reach.address(rows.span(leaf), access)
                        }
                        None => output.address(output_layout, leaf, reach),
                    };
                }
                Source::Length { array } => {
                    let (rows, _) = arrays.get(array).ok_or_else(changed_inputs)?;
                    words[at / 8] = rows.len() as u64;
                }
                Source::Captured { offset, size } => {
                    let value = inputs.values.get(offset..offset + size).ok_or_else(changed_inputs)?;
                    bytemuck::cast_slice_mut(words)[at..at + size].copy_from_slice(value);
                }
            }
        }
        Ok(())
    }

    /// Checks that the arrays are those that the code was compiled for.
    fn check_arrays(&self, inputs: &Inputs<'_>) -> Result<()> {
        let mut pairs = self.arrays.iter().zip(&inputs.arrays);
        let is_as_compiled = self.arrays.len() == inputs.arrays.len() + 1
            && pairs.all(|(array, (rows, access))| {
                std::ptr::eq(array.layout, rows.layout) && array.access == *access
            });
        if is_as_compiled { Ok(()) } else { Err(changed_inputs()) }
    }

    /// The borrow checker rules out harmful overlaps, unless a hand-written `DeviceElt` gives one column twice.
    #[cold]
    fn check_overlaps(
        &self,
        inputs: &Inputs<'_>,
        output: Target<'_, '_>,
        numbers: Target<'_, '_>,
    ) -> Result<()> {
        let mut columns = Vec::new();
        for &(_, source) in &self.parameters.sources {
            let Source::Column { array, leaf } = source else { continue };
            let span = match (inputs.arrays.get(array), output) {
                (Some((rows, _)), _) => rows.span(leaf),
                (None, Target::Rows(rows)) => rows.span(leaf),
                _ => continue,
            };
            let Array { layout, access } = self.arrays[array];
            if span.bytes() > 0 {
                columns.push(Column {
                    span,
                    size: layout.leaves()[leaf].size(),
                    access,
                    source: Some(source),
                });
            }
        }
        if let Target::Rows(rows) = numbers {
            columns.extend(rows.spans().map(|span| Column {
                span,
                size: 8,
                access: Access::Output,
                source: None,
            }));
        }
        columns.sort_unstable_by(|a, b| a.span.cmp_start(b.span));
        for (index, column) in columns.iter().enumerate() {
            let mut overlapping =
                columns[index + 1..].iter().take_while(|later| later.span.overlaps(column.span));
            if overlapping.any(|later| !column.may_overlap(later)) {
                return Err(Error::invalid(
                    "a chain would write a column that it also reaches in another way",
                ));
            }
        }
        Ok(())
    }
}

/// The bytes of one column.
struct Column<'a> {
    span: Span<'a>,
    size: usize,
    access: Access,
    /// `None` for a pass's numbers.
    source: Option<Source>,
}

impl Column<'_> {
    fn may_overlap(&self, other: &Self) -> bool {
        match (self.access, other.access) {
            (first, second) if !first.writes() && !second.writes() => true,
            (Access::Atomic, Access::Atomic) => self.size == other.size,
            _ => self.source == other.source,
        }
    }
}

fn changed_inputs() -> Error {
    Error::invalid("a hand-written impl gives a chain other arrays or values than it describes")
}
