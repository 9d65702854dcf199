//! Named ranges on a profiler's timeline, through NVTX.

use std::env;
use std::ffi::{CString, c_char};
use std::marker::PhantomData;
use std::sync::LazyLock;

use super::toolkit::{Search, functions};

functions!(Api {
    nvtxRangePushA(*const c_char);
    nvtxRangePop();
});

/// A profiler names itself to NVTX in this variable. Without a profiler, NVTX is not even looked for.
static API: LazyLock<Option<Api>> = LazyLock::new(|| {
    env::var_os("NVTX_INJECTION64_PATH")?;
    // The second file is the library's name before CUDA 12.9.
    let files = ["libnvtx3interop.so.1", "libnvToolsExt.so.1"].map(String::from);
    Api::load(Search::new("DEVICE_ELT_NVTX", &files).next()?.0).ok()
});

/// Ends its range when it is dropped. Ranges nest within a thread, so a `Range` is not `Send`.
pub(crate) struct Range(&'static Api, PhantomData<*const ()>);

/// Starts a range if a profiler is attached. Only then is `name` called.
#[inline]
#[must_use]
pub(crate) fn range(name: impl FnOnce() -> String) -> Option<Range> {
    API.as_ref().map(|api| start(api, name()))
}

#[cold]
fn start(api: &'static Api, name: String) -> Range {
    let name = CString::new(name).unwrap_or_default();
    // SAFETY: the string is terminated, and NVTX copies it.
    unsafe { (api.nvtxRangePushA)(name.as_ptr()) };
    Range(api, PhantomData)
}

impl Drop for Range {
    fn drop(&mut self) {
        // SAFETY: the call takes no argument, and ends the range that this thread started.
        unsafe { (self.0.nvtxRangePop)() };
    }
}
