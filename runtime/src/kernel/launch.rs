//! Kernels and their launches.

use std::fmt;
use std::marker::PhantomData;
use std::sync::{Arc, OnceLock};

use super::Program;
use super::arguments::Arguments;
use super::checked::Report;
use super::code::Code;
use super::param::{Args, Signature};
use super::signature::{Parameter, Subject};
use crate::error::{Error, Result};
use crate::loader::LaunchConfig;
use crate::memory::{Command, Device, LoadedKernel, Reach, Stream};

/// A compiled kernel whose C++ parameters have been checked against the signature `S`.
///
/// ```
/// use device_elt::param::ArrayMut;
/// use device_elt::{Device, DeviceArray, DeviceElt};
///
/// #[derive(DeviceElt)]
/// struct Ball { height: f32, speed: f32 }
///
/// const SOURCE: &str = r#"
/// extern "C" __global__ void rise(ArrayMut<Ball> balls, float dt) {
///     size_t i = thread_index();
///     if (i < len(balls)) balls.height[i] += balls.speed[i] * dt;
/// }"#;
///
/// let device = Device::new()?;
/// let mut balls = DeviceArray::from_slice(&device, &[Ball { height: 1.0, speed: 4.0 }])?;
/// let rise = device.kernel::<(ArrayMut<Ball>, f32)>("rise", SOURCE)?;
/// // SAFETY: each thread touches only its own row.
/// unsafe { rise.launch(balls.len(), (&mut balls, 0.5))? };
/// assert_eq!(balls.get(0)?.height, 3.0);
/// # Ok::<(), device_elt::Error>(())
/// ```
pub struct Kernel<S> {
    entry: Arc<Entry>,
    stream: Stream,
    signature: PhantomData<fn() -> S>,
}

impl Device {
    /// Compiles `source` behind the generated header, and checks the kernel `name` against `S`.
    /// None of the code runs yet. [`Program`] offers more: several kernels, constants and options.
    pub fn kernel<S: Signature>(&self, name: &str, source: &str) -> Result<Kernel<S>> {
        self.compile(&Program::new(source).kernel::<S>(name))?.kernel(name)
    }
}

impl<S> Kernel<S> {
    pub(super) fn new(entry: Arc<Entry>, stream: Stream) -> Self {
        Self { entry, stream, signature: PhantomData }
    }

    /// The same kernel, launching on `stream` instead of the default one.
    #[must_use]
    pub fn on(&self, stream: &Stream) -> Self {
        Self { entry: self.entry.clone(), stream: stream.clone(), signature: PhantomData }
    }

    /// Queues the kernel, after the work that conflicts with its arrays. In checked mode it also waits for
    /// the kernel, to report an index out of bounds.
    ///
    /// # Safety
    /// The C++ has no undefined behaviour with these arguments and threads, the surplus ones
    /// included: it stays within its arrays, has no data race, and writes only through what is
    /// mutable. That covers its static initialisers, which the first launch runs on the host backend.
    /// It may store values that are invalid in Rust, since reading them back is an error.
    pub unsafe fn launch(&self, threads: impl Into<LaunchConfig>, args: impl Args<S>) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.launch_reaching(Reach::default(), threads, args) }
    }

    /// # Safety
    /// As for [`launch`](Self::launch). Any address among the values in `args` was given by `reach`.
    #[inline(always)]
    pub(crate) unsafe fn launch_reaching(
        &self,
        reach: Reach<'_>,
        threads: impl Into<LaunchConfig>,
        args: impl Args<S>,
    ) -> Result<()> {
        let Self { entry, stream, .. } = self;
        let report = entry.code.checked.then(|| Report::new(stream, &entry.parameters)).transpose()?;
        let mut arguments = Arguments::new(stream, &entry.parameters, report.as_ref(), reach);
        args.add_to(&mut arguments)?;
        // SAFETY: the caller's promise, and `Args<S>` gives the arguments of these parameters.
        unsafe { entry.submit(stream, threads.into(), &mut arguments, report.as_ref()) }
    }
}

impl<S> Clone for Kernel<S> {
    fn clone(&self) -> Self {
        self.on(&self.stream)
    }
}

impl<S> fmt::Debug for Kernel<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Kernel").field(&self.entry.name).finish()
    }
}

/// A checked kernel without its Rust type. It does not keep the device alive, so the device's caches may hold it.
pub(super) struct Entry {
    name: String,
    parameters: Vec<Parameter>,
    loaded: OnceLock<Arc<LoadedKernel>>,
    code: Arc<Code>,
}

impl Entry {
    pub(super) fn new(
        code: &Arc<Code>,
        stream: &Stream,
        name: &str,
        parameters: Vec<Parameter>,
    ) -> Result<Self> {
        let subject = Subject::kernel(name);
        let info = stream.backend().info();
        stream.backend().status()?;
        subject.check_limits(&parameters, code.checked, info.max_parameter_bytes)?;
        code.check_kernel(subject, &parameters)?;
        let entry = Self { name: name.into(), parameters, loaded: OnceLock::new(), code: code.clone() };
        // On a GPU, loading runs none of the code, so it is done here to give its errors early.
        if !info.is_host() {
            // SAFETY: the image is NVRTC's, or was loaded by a caller who vouched for it.
            unsafe { entry.loaded(stream)? };
        }
        Ok(entry)
    }

    /// # Safety
    /// As for [`Code::library`].
    #[inline]
    unsafe fn loaded(&self, stream: &Stream) -> Result<&Arc<LoadedKernel>> {
        if let Some(kernel) = self.loaded.get() {
            return Ok(kernel);
        }
        let subject = Subject::kernel(&self.name);
        // SAFETY: the caller's promise.
        let kernel = unsafe { self.code.library(stream)? }.kernel(self.code.symbol(subject)?)?;
        let kernel = kernel.ok_or_else(|| subject.error("is not in the module"))?;
        if let Some(sizes) = kernel.function.parameter_sizes()? {
            subject.check_sizes(&self.parameters, self.code.checked, &sizes)?;
        }
        Ok(self.loaded.get_or_init(|| kernel))
    }

    /// # Safety
    /// As for [`Kernel::launch`]; and `arguments` match this kernel's parameters.
    unsafe fn submit<'a>(
        &'a self,
        stream: &Stream,
        config: LaunchConfig,
        arguments: &mut Arguments<'a>,
        report: Option<&'a Report>,
    ) -> Result<()> {
        if !self.code.is_on_device_of(stream) {
            return Err(Error::WrongDevice { what: "the stream".into() });
        }
        // SAFETY: the caller vouches for the initialisers.
        let (kernel, library) = unsafe { (self.loaded(stream)?, self.code.library(stream)?) };
        let refused = |reason| Error::Launch { kernel: self.name.clone(), reason };
        let geometry = config.resolve(stream.backend().info(), &*kernel.function).map_err(refused)?;
        if geometry.grid.contains(&0) {
            return stream.backend().status();
        }

        self.code.upload_constants(stream, library)?;
        // SAFETY: the parameters and limits were checked, and the caller vouches for the code.
        let launch =
            unsafe { Command::launch(kernel, geometry, &mut arguments.encoded, &arguments.offsets)? };
        stream.submit(&[launch])?;
        report.map_or(Ok(()), |report| report.check(&self.name, &self.parameters))
    }
}
