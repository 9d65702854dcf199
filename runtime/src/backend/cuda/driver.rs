//! The primary context, and driver calls with their errors.

use std::collections::BTreeMap;
use std::ffi::CStr;
use std::sync::OnceLock;
use std::{ptr, thread};

use parking_lot::Mutex;

use super::api::{self, Api, Gpu, Raw};
use crate::backend::Nvrtc;
use crate::backend::toolkit::Target;
use crate::error::{Error, Result};

pub(super) const INVALID_VALUE: i32 = 1;
pub(super) const OUT_OF_MEMORY: i32 = 2;
pub(super) const NOT_FOUND: i32 = 500;
pub(super) const NOT_READY: i32 = 600;
/// Uncorrectable hardware errors, and the codes after which the driver's manual says that the process
/// must be restarted.
const STICKY: &[i32] = &[214, 220, 226, 700, 702, 710, 714, 715, 716, 717, 718, 719, 721, 810, 911];

/// Calls the driver with `$context` current, and gives a `Result`.
macro_rules! call {
    ($context:expr, $function:ident($($argument:expr),*)) => {
        $context.call(stringify!($function), || ($context.api.$function)($($argument),*))
    };
}

/// A driver object, which any thread may use.
#[derive(Clone, Copy)]
pub(super) struct Handle<T>(pub(super) T);

// SAFETY: the driver's objects are not tied to a thread, and its calls are thread-safe.
unsafe impl<T> Send for Handle<*mut T> {}
// SAFETY: as for `Send`.
unsafe impl<T> Sync for Handle<*mut T> {}

/// A GPU's primary context, which the runtime API, cust and cudarc share. It is never released, so
/// that nothing depends on the order of destructors at exit.
pub(super) struct Context {
    pub(super) api: &'static Api,
    pub(super) raw: Handle<Raw>,
    pub(super) gpu: Gpu,
    pub(super) target: Target,
    /// Whether this context stays current on a thread that had none, which spares each later call two switches of
    /// context. Only GPU 0's does, since the CUDA runtime would choose GPU 0 for such a thread anyway.
    stays_current: bool,
    /// Held while code is loaded, by us or by cuFFT's planner. The driver runs loads one at a time anyway,
    /// and under compute-sanitizer two at once can deadlock.
    pub(super) loading: Mutex<()>,
    fault: OnceLock<String>,
}

impl Context {
    pub(super) fn primary(ordinal: usize) -> Result<&'static Self> {
        static CONTEXTS: Mutex<BTreeMap<usize, &Context>> = Mutex::new(BTreeMap::new());
        let mut contexts = CONTEXTS.lock();
        if let Some(context) = contexts.get(&ordinal) {
            return Ok(context);
        }

        let unavailable = |reason| Error::Unavailable { what: "the CUDA driver".into(), reason };
        let api = Api::get().map_err(|reason| unavailable(reason.into()))?;
        let check = |code| match code {
            0 => Ok(()),
            _ => Err(unavailable(format!("{} (code {code})", describe(api, code)))),
        };
        let mut count = 0;
        let mut gpu = 0;
        let [mut major, mut minor, mut version] = [0; 3];
        // SAFETY: the pointers are valid.
        unsafe {
            check((api.cuInit)(0))?;
            check((api.cuDeviceGetCount)(&mut count))?;
            let Some(ordinal) = i32::try_from(ordinal).ok().filter(|&ordinal| ordinal < count) else {
                let reason = format!("device {ordinal} was asked for, but the driver has {count}");
                return Err(Error::Unavailable { what: "the GPU".into(), reason });
            };
            check((api.cuDeviceGet)(&mut gpu, ordinal))?;
            let attribute = api.cuDeviceGetAttribute;
            check(attribute(&mut major, api::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, gpu))?;
            check(attribute(&mut minor, api::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, gpu))?;
            check((api.cuDriverGetVersion)(&mut version))?;
        }
        let version = version.unsigned_abs();
        let target = Target {
            capability: (10 * major + minor).unsigned_abs(),
            driver: (version / 1000, version % 1000 / 10),
        };

        let mut raw = ptr::null_mut();
        check(thread::scope(|scope| {
            // Making a context takes far longer than loading NVRTC, which would otherwise delay the first kernel.
            _ = thread::Builder::new().spawn_scoped(scope, || Nvrtc::preload(target));
            // SAFETY: the pointer is valid.
            unsafe { (api.cuDevicePrimaryCtxRetain)(&mut raw, gpu) }
        }))?;
        let context = Box::leak(Box::new(Self {
            api,
            raw: Handle(raw),
            gpu,
            target,
            stays_current: ordinal == 0,
            loading: Mutex::new(()),
            fault: OnceLock::new(),
        }));
        contexts.insert(ordinal, context);
        Ok(context)
    }

    #[inline]
    pub(super) fn status(&self) -> Result<()> {
        self.fault.get().map_or(Ok(()), |cause| Err(Error::ContextLost { cause: cause.clone() }))
    }

    /// Runs `work` with this context current. The thread's previous context is put back afterwards.
    #[inline]
    pub(super) fn enter<R>(&self, work: impl FnOnce() -> R) -> R {
        let mut previous = ptr::null_mut();
        // SAFETY: the pointer is valid, and the context is never released. If either call fails, so does the
        // driver call in `work`.
        unsafe {
            (self.api.cuCtxGetCurrent)(&mut previous);
            if previous != self.raw.0 {
                (self.api.cuCtxSetCurrent)(self.raw.0);
            }
        }
        let result = work();
        if previous != self.raw.0 && !(previous.is_null() && self.stays_current) {
            // SAFETY: `previous` was this thread's context a moment ago.
            unsafe { (self.api.cuCtxSetCurrent)(previous) };
        }
        result
    }

    #[inline]
    pub(super) fn call(&self, name: &'static str, call: impl FnOnce() -> i32) -> Result<()> {
        match self.enter(call) {
            0 => Ok(()),
            code => Err(self.error(name, code)),
        }
    }

    pub(super) fn attribute(&self, which: u32) -> Result<u32> {
        let mut value = 0;
        // SAFETY: the pointer is valid.
        unsafe { call!(self, cuDeviceGetAttribute(&mut value, which, self.gpu))? };
        Ok(value.unsigned_abs())
    }

    #[cold]
    fn error(&self, call: &'static str, code: i32) -> Error {
        if STICKY.contains(&code) {
            self.fault.get_or_init(|| format!("{} (code {code})", describe(self.api, code)));
        }
        self.status().err().unwrap_or_else(|| Error::Backend {
            call,
            code,
            message: describe(self.api, code),
        })
    }
}

/// `Ok(true)` if `result` is a success, and `Ok(false)` if it is the driver's error `code`. Other errors pass through.
pub(super) fn false_on_code(code: i32, result: Result<()>) -> Result<bool> {
    match result {
        Err(Error::Backend { code: actual, .. }) if actual == code => Ok(false),
        other => other.map(|()| true),
    }
}

fn describe(api: &Api, code: i32) -> String {
    let mut text = ptr::null();
    // SAFETY: the pointer is valid. The driver leaves it null or points it at a static string.
    unsafe {
        (api.cuGetErrorString)(code, &mut text);
        match code {
            _ if !text.is_null() => CStr::from_ptr(text).to_string_lossy().into(),
            34 => "the library that was loaded is only a stub".into(),
            _ => "an unknown error".into(),
        }
    }
}
