//! The operations that combine elements, each as a pass.

use std::sync::Arc;

use super::source::combination;
use crate::array::{DeviceArray, View, ViewMut};
use crate::element::{DeviceElt, Layout};
use crate::error::Result;
use crate::memory::{Access, Parameters, Stream};
use crate::ops::parameters::decode;
use crate::ops::records::{DROPPED, sorted_order};
use crate::ops::{Algorithm, Pass, Recipe};

/// What tells one operation's pass from another's.
trait Operation: 'static {
    const ALGORITHM: Algorithm;
    /// Whether an item holds a target beside its element, and some are dropped.
    const HAS_TARGETS: bool = false;
    fn definitions() -> String;
}

struct Reduce;
struct Scan<const IS_EXCLUSIVE: bool>;
struct Permute;

impl Operation for Reduce {
    const ALGORITHM: Algorithm = Algorithm::Reduce { commutes: false };

    fn definitions() -> String {
        format!("#define DEVICE_ELT_FOLD_REDUCES 1\n{}", include_str!("fold.cuh"))
    }
}

impl<const IS_EXCLUSIVE: bool> Operation for Scan<IS_EXCLUSIVE> {
    const ALGORITHM: Algorithm = Algorithm::Scan;

    fn definitions() -> String {
        format!("#define DEVICE_ELT_FOLD_IS_EXCLUSIVE {IS_EXCLUSIVE}\n{}", include_str!("fold.cuh"))
    }
}

impl Operation for Permute {
    const ALGORITHM: Algorithm = Algorithm::Scan;
    const HAS_TARGETS: bool = true;

    fn definitions() -> String {
        format!(
            "namespace device_elt_pass {{ constexpr size_t DROP = {DROPPED}ull; }}\n{}",
            include_str!("permute.cuh")
        )
    }
}

fn pass<O: Operation, T: DeviceElt, P: DeviceElt>(stream: &Stream, body: &str) -> Result<Arc<Pass>> {
    stream.loaded::<(O, T, P), _>(body, || {
        let (size, align) = Layout::of::<T>().root.value_layout();
        let recipe = Recipe {
            algorithm: O::ALGORITHM,
            source: &(combination::<T, P>(body)? + &O::definitions()),
            item_bytes: if O::HAS_TARGETS { (size + 8).next_multiple_of(align.max(8)) } else { size },
            filters: O::HAS_TARGETS,
            rows_at_once: usize::MAX,
            cuda_options: &[],
        };
        // SAFETY: a function's body has no initialisers that run before it does.
        unsafe { Pass::compile(stream, &recipe) }
    })
}

/// # Safety
/// As for [`ArrayBase::map`](crate::ArrayBase::map).
pub(super) unsafe fn reduce<T: DeviceElt, P: DeviceElt>(
    input: View<'_, T>,
    identity: &T,
    p: &P,
    body: &str,
) -> Result<T> {
    let stream = input.stream();
    let pass = pass::<Reduce, T, P>(stream, body)?;
    stream.receive(
        |mailbox| {
            let mut parameters = Parameters::default();
            parameters.columns(&input.rows()?, Access::Read);
            parameters.pointer(mailbox, Access::Write);
            parameters.value(identity);
            parameters.value(p);
            // SAFETY: these are the members in `fold.cuh`, the mailbox holds any item that a pass takes,
            // and the caller vouches for the body.
            unsafe { parameters.run(&pass, stream, input.len()) }
        },
        decode,
    )
}

/// # Safety
/// As for [`ArrayBase::map`](crate::ArrayBase::map).
pub(super) unsafe fn scan<const IS_EXCLUSIVE: bool, T: DeviceElt, P: DeviceElt>(
    input: View<'_, T>,
    identity: &T,
    p: &P,
    body: &str,
) -> Result<DeviceArray<T>> {
    let stream = input.stream();
    let pass = pass::<Scan<IS_EXCLUSIVE>, T, P>(stream, body)?;
    let output = DeviceArray::<T>::unwritten(stream, input.shape())?;
    let mut parameters = Parameters::default();
    parameters.columns(&input.rows()?, Access::Read);
    parameters.columns(&output.rows()?, Access::Write);
    parameters.word(input.len() as u64);
    parameters.value(identity);
    parameters.value(p);
    // SAFETY: these are the members in `fold.cuh`, each row of the output is written once, and the
    // caller vouches for the body.
    unsafe { parameters.run(&pass, stream, input.len())? };
    Ok(output)
}

/// # Safety
/// As for [`ArrayBase::map`](crate::ArrayBase::map). All three arrays are on one stream. For each row of `source`,
/// `targets` holds an index into `rows` or `DROPPED`, and nothing else can change `targets`.
pub(super) unsafe fn permute<T: DeviceElt, P: DeviceElt>(
    rows: ViewMut<'_, T>,
    source: View<'_, T>,
    targets: View<'_, u64>,
    p: &P,
    body: &str,
) -> Result<()> {
    let stream = rows.stream();
    // The sort looks at just enough bits for `DROPPED` to still sort after every index.
    let order = sorted_order(targets, usize::BITS - rows.len().leading_zeros())?;
    let pass = pass::<Permute, T, P>(stream, body)?;
    let mut parameters = Parameters::default();
    parameters.columns(&source.rows()?, Access::Read);
    parameters.columns(&rows.rows()?, Access::Write);
    parameters.columns(&targets.rows()?, Access::Read);
    parameters.columns(&order.rows()?, Access::Read);
    parameters.word(source.len() as u64);
    parameters.value(p);
    // SAFETY: these are the members in `permute.cuh`, and the caller vouches for the body. The targets
    // are sorted, so each row has one last arrival, and only its thread touches that row.
    unsafe { parameters.run(&pass, stream, source.len()) }
}
