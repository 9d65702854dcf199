//! Finds or compiles a chain's kernel, and launches it.

use std::any::TypeId;
use std::marker::PhantomData;
use std::panic::Location;
use std::sync::{Arc, OnceLock};

use parking_lot::{Mutex, RwLock};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::DeviceIter;
use super::chain::Chain;
use super::ending::Ending;
use super::inputs::{Extent, Inputs};
use super::kernel::{Compiled, Description, Kernel};
use crate::array::Rows;
use crate::compiler::{Access, Array, Source};
use crate::element::{DeviceElt, Layout};
use crate::error::{Error, Result, same_len};
use crate::memory::{self, Stream, Tracker, Uses};
use crate::ops::{self, in_blocks};

/// The types of the chain and its end, whether it has fast maths, and the address of the end's `Location`.
type Key = (TypeId, bool, usize);

/// A device's kernels. There are only as many as the program has chains.
#[derive(Default)]
struct Kernels(RwLock<FxHashMap<Key, Arc<Entry>>>);

/// One thread compiles it, while the others that need it wait.
#[derive(Default)]
struct Entry {
    compiled: OnceLock<Compiled>,
    compiling: Mutex<()>,
}

/// Where a kernel leaves a result.
#[derive(Clone, Copy)]
pub(super) enum Target<'a, 'r> {
    Rows(&'a Rows<'r>),
    /// One value for the host, laid out as its struct in the header.
    Mailbox(u64, &'a Tracker),
    /// For a result without bytes.
    Nowhere,
}

/// A chain whose kernel is ready, and which gives elements of type `T`.
pub(super) struct Launch<'a, T> {
    inputs: Inputs<'a>,
    entry: Arc<Entry>,
    output: PhantomData<T>,
}

impl<C: Chain> DeviceIter<C> {
    #[inline]
    #[track_caller]
    pub(super) fn prepare<'a, E: Ending>(&'a self, end: &'a E) -> Result<Launch<'a, E::Output>> {
        let mut inputs = Inputs::default();
        self.chain.add_to(&mut inputs)?;
        end.add_to(&mut inputs)?;
        let stream = inputs.extent().stream;
        let location = Location::caller();
        let entry =
            entry(stream, (typeid::of::<(C, E)>(), self.has_fast_math, std::ptr::from_ref(location).addr()));
        if entry.compiled.get().is_none() {
            entry.compile(&|| {
                self.describe(end, location)?.translate()?.compile(stream, self.has_fast_math)
            })?;
        }
        Ok(Launch { inputs, entry, output: PhantomData })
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

fn entry(stream: &Stream, key: Key) -> Arc<Entry> {
    let kernels = stream.device().cache::<Kernels>();
    let known = kernels.0.read().get(&key).cloned();
    known.unwrap_or_else(|| kernels.0.write().entry(key).or_default().clone())
}

impl Entry {
    #[cold]
    fn compile(&self, compile: &dyn Fn() -> Result<Compiled>) -> Result<()> {
        let _compiling = self.compiling.lock();
        if self.compiled.get().is_none() {
            _ = self.compiled.set(compile()?);
        }
        Ok(())
    }
}

impl<'a, T: DeviceElt> Launch<'a, T> {
    pub(super) fn extent(&self) -> Extent<'a> {
        self.inputs.extent()
    }

    /// Queues the kernel. `count` is a `usize`, for an end that closes the gaps between items.
    #[inline]
    pub(super) fn run(&self, output: Target<'_, '_>, count: Target<'_, '_>) -> Result<()> {
        self.entry.compiled.get().ok_or_else(changed_inputs)?.launch(&self.inputs, output, count)
    }

    /// Runs an end that gives one value, and waits for it.
    pub(super) fn receive(&self) -> Result<T> {
        let run = |mailbox, tracker: &Tracker| self.run(Target::Mailbox(mailbox, tracker), Target::Nowhere);
        self.extent().stream.receive(run, ops::decode)
    }
}

impl<'a> Target<'a, '_> {
    /// Checks that it takes `len` rows of this layout on this stream's device, and notes its use.
    fn claim<'u>(self, stream: &Stream, layout: &Layout, len: usize, uses: &mut Uses<'u>) -> Result<()>
    where
        'a: 'u,
    {
        match self {
            Self::Rows(rows) if std::ptr::eq(rows.layout, layout) => {
                stream.check_device(rows.stream, || "the array for the result".into())?;
                same_len(len, rows.len())?;
                rows.add_to(uses, memory::Access::Write);
            }
            Self::Mailbox(_, tracker) if len == 1 => uses.add(tracker, memory::Access::Write),
            Self::Nowhere if layout.leaves().is_empty() => {}
            _ => return Err(changed_inputs()),
        }
        Ok(())
    }

    fn address(self, layout: &Layout, leaf: usize) -> u64 {
        match self {
            Self::Rows(rows) => rows.address(leaf),
            Self::Mailbox(address, _) => address + layout.leaves()[leaf].value_offset as u64,
            Self::Nowhere => 0,
        }
    }
}

impl Compiled {
    fn launch(&self, inputs: &Inputs<'_>, output: Target<'_, '_>, count: Target<'_, '_>) -> Result<()> {
        let Extent { stream, len, .. } = inputs.extent();
        let output_layout = self.arrays[self.arrays.len() - 1].layout;
        let mut uses = Uses::default();
        let reduces = matches!(self.kernel, Kernel::Pass { reduces: true, .. });
        output.claim(stream, output_layout, if reduces { 1 } else { len }, &mut uses)?;
        self.check_arrays(inputs, output)?;
        for (rows, access) in &inputs.arrays {
            let writes = matches!(access, Access::WriteOwn | Access::Atomic);
            rows.add_to(&mut uses, if writes { memory::Access::Write } else { memory::Access::Read });
        }

        let mut words: SmallVec<[u64; 64]> = smallvec::smallvec![0; self.parameters.bytes / 8];
        words[0] = len as u64;
        if let Some(number) = self.panic_number {
            words[1..6].copy_from_slice(&stream.panic_log()?.channel(number, &mut uses));
        }
        for &(at, source) in &self.parameters.sources {
            match source {
                Source::Column { array, leaf } => {
                    let source = inputs.arrays.get(array).map(|(rows, _)| rows.address(leaf));
                    words[at / 8] = source.unwrap_or_else(|| output.address(output_layout, leaf));
                }
                Source::Length { array } => {
                    words[at / 8] = inputs.arrays.get(array).ok_or_else(changed_inputs)?.0.len() as u64;
                }
                Source::Captured { offset, size } => {
                    let value = inputs.values.get(offset..offset + size).ok_or_else(changed_inputs)?;
                    bytemuck::cast_slice_mut(&mut words)[at..at + size].copy_from_slice(value);
                }
            }
        }

        // For both launches: the kernel is this device's, and the words are its `Parameters`. The flat form
        // was checked for arrays of these layouts and accesses. Those with a row for each thread are `len`
        // long, the output has a row for each result, no written column overlaps another, and all are
        // among the uses.
        match &self.kernel {
            Kernel::EachRow { kernel, rows_per_thread } => {
                // SAFETY: see above.
                unsafe { kernel.launch(stream, in_blocks(len, *rows_per_thread), &words, &[0], &mut uses) }
            }
            Kernel::Pass { pass, counts, .. } => {
                if *counts {
                    count.claim(stream, Layout::of::<usize>(), 1, &mut uses)?;
                }
                words.extend([count.address(Layout::of::<usize>(), 0), 0]);
                // SAFETY: see above. The count has its one row if it is written.
                unsafe { pass.run(stream, &words, &uses, len) }
            }
        }
    }

    /// The borrow checker sees to all this, unless a hand-written `DeviceElt` gives one column twice.
    fn check_arrays(&self, inputs: &Inputs<'_>, output: Target<'_, '_>) -> Result<()> {
        let mut pairs = self.arrays.iter().zip(&inputs.arrays);
        let is_as_compiled = self.arrays.len() == inputs.arrays.len() + 1
            && pairs.all(|(array, (rows, access))| {
                std::ptr::eq(array.layout, rows.layout) && array.access == *access
            });
        if !is_as_compiled {
            return Err(changed_inputs());
        }

        let mut spans: SmallVec<[_; 16]> = SmallVec::new();
        for &(_, source) in &self.parameters.sources {
            let Source::Column { array, leaf } = source else { continue };
            let (start, len) = match (inputs.arrays.get(array), output) {
                (Some((rows, _)), _) => (rows.address(leaf), rows.len()),
                (None, Target::Rows(rows)) => (rows.address(leaf), rows.len()),
                _ => continue,
            };
            let Array { layout, access } = self.arrays[array];
            let size = layout.leaves()[leaf].size();
            if len > 0 {
                spans.push(Span { start, end: start + (len * size) as u64, size, access, source });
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
