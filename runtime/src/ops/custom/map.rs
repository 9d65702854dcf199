//! The one kernel of `generate`, `map` and `zip_with`.

use super::source::{columns, function};
use crate::array::{DeviceArray, View};
use crate::element::DeviceElt;
use crate::error::Result;
use crate::kernel::{Program, cpp_type};
use crate::loader::RawKernel;
use crate::memory::{Access, Parameters, Stream};
use crate::ops::records::DROPPED;
use crate::ops::{GRID, in_blocks};

/// A new array of `shape`, of what `body` returns. An input that is `None` is of the type `()`.
///
/// # Safety
/// As for [`ArrayBase::map`](crate::ArrayBase::map); and the inputs have `shape`, and are on `stream`.
pub(super) unsafe fn map<A: DeviceElt, B: DeviceElt, U: DeviceElt, P: DeviceElt>(
    stream: &Stream,
    shape: &[usize],
    (a, b): (Option<View<'_, A>>, Option<View<'_, B>>),
    p: &P,
    body: &str,
) -> Result<DeviceArray<U>> {
    // With one narrow element for each thread, too few bytes would be in flight to fill the memory bus.
    let per_thread = (32 / U::ROW_BYTES.max(8)).max(1);
    let kernel = stream.loaded::<(A, B, U, P), _>(body, || {
        let source = source::<A, B, U, P>(body, per_thread)?;
        // SAFETY: a function's body has no initialisers that run before it does.
        Ok(Map(unsafe { RawKernel::compile(stream, &source, &["device_elt_map_elements"], &[])? }.remove(0)))
    })?;

    let output = DeviceArray::<U>::unwritten(stream, shape)?;
    let mut parameters = Parameters::default();
    parameters.optional_columns(a.as_ref().map(View::rows).transpose()?.as_ref());
    parameters.optional_columns(b.as_ref().map(View::rows).transpose()?.as_ref());
    parameters.columns(&output.rows()?, Access::Write);
    parameters.word(output.len() as u64);
    parameters.value(p);
    // SAFETY: these are the members of the kernel's parameter. The caller vouches for the body, and each
    // thread writes only its own rows.
    unsafe { parameters.launch(&kernel.0, stream, in_blocks(output.len(), per_thread))? };
    Ok(output)
}

struct Map(RawKernel);

fn source<A: DeviceElt, B: DeviceElt, U: DeviceElt, P: DeviceElt>(
    body: &str,
    per_thread: usize,
) -> Result<String> {
    let types = Program::default().with_type::<A>().with_type::<B>().with_type::<P>();
    let p = cpp_type::<P>();
    let parameters =
        format!("const {}& a, const {}& b, size_t i, const {p}& p", cpp_type::<A>(), cpp_type::<B>());
    Ok(format!(
        "{}namespace device_elt_map {{
        using A = {}; using B = {}; using Output = {}; using P = {p};
        constexpr size_t PER_THREAD = {per_thread};
        }}\n{GRID}{}",
        function::<U>(types, &format!("constexpr size_t DROP = {DROPPED}ull;"), &parameters, body)?,
        columns::<A>(),
        columns::<B>(),
        columns::<U>(),
        include_str!("map.cu"),
    ))
}
