//! Modules: compiled or prebuilt code with any number of kernels and constants.

use std::fmt;
use std::sync::Arc;

use super::arguments::encode;
use super::code::Code;
use super::launch::Entry;
use super::param::Signature;
use super::signature::{Parameter, Passing, Subject};
use super::{Kernel, Program};
use crate::element::{DeviceElt, Layout};
use crate::error::{Error, Result};
use crate::memory::{Device, LoadedCode};

/// Code on a device, from [`Device::compile`] or [`Device::load`]. Its kernels keep it alive, and
/// share its constants. Clones are the same module.
///
/// ```
/// use device_elt::param::ArrayMut;
/// use device_elt::{Device, DeviceArray, Program};
///
/// type Signature = (ArrayMut<u32>,);
/// let source = r#"extern "C" __global__ void number(ArrayMut<unsigned> rows) {
///     if (thread_index() < len(rows)) rows[thread_index()] = thread_index();
/// }"#;
/// let device = Device::auto()?;
/// let module = device.compile(&Program::new(source).kernel::<Signature>("number"))?;
/// let mut rows = DeviceArray::zeroed(&device, 3)?;
/// // SAFETY: each thread checks its index, and writes only its own row.
/// unsafe { module.kernel::<Signature>("number")?.launch(3, (&mut rows,))? };
/// assert_eq!(rows.to_vec()?, [0, 1, 2]);
/// # Ok::<(), device_elt::Error>(())
/// ```
#[derive(Clone)]
pub struct Module {
    code: Arc<Code>,
    device: Device,
}

impl Device {
    /// Compiles `program`, or takes it from the cache, and checks what it declares. None of it runs.
    pub fn compile(&self, program: &Program) -> Result<Module> {
        Ok(Module { code: program.build(self)?, device: self.clone() })
    }

    /// Loads PTX, a cubin or a fatbin. The host backend refuses it.
    ///
    /// Its kernels are found by their symbols, so declare them `extern "C"`. The number and sizes of
    /// their parameters are checked where the driver can tell, from CUDA 12.4 on.
    ///
    /// # Safety
    /// A cubin or fatbin is whole and well formed, since the driver trusts the offsets in it.
    pub unsafe fn load(&self, code: impl AsRef<[u8]>) -> Result<Module> {
        self.backend().status()?;
        if self.backend().info().is_host() {
            return Err(Error::invalid(
                "the host backend cannot load PTX, a cubin or a fatbin: give it the CUDA C++ source",
            ));
        }
        // SAFETY: the caller vouches for the image, and loading it on a GPU runs nothing.
        let library = unsafe { LoadedCode::load(self, code.as_ref())? };
        Ok(Module { code: Code::prebuilt(self, library), device: self.clone() })
    }
}

impl Module {
    /// The kernel `name`, checked against `S`.
    pub fn kernel<S: Signature>(&self, name: &str) -> Result<Kernel<S>> {
        Ok(Kernel::new(
            Entry::new(&self.code, &self.device, name, S::describe())?.into(),
            (*self.device).clone(),
        ))
    }

    /// Sets the `__constant__` variable `name`, whose type is checked. Launches made after this see
    /// the value, and those made before it do not, on whichever stream.
    pub fn set_constant<T: DeviceElt>(&self, name: &str, value: &T) -> Result<()> {
        self.device.backend().status()?;
        let subject = Subject::constant(name);
        let parameter = Parameter::new(Passing::Value, Layout::of::<T>());
        self.code.check_constant(subject, &parameter)?;
        let mut bytes = vec![0; parameter.value_size];
        encode(value, &parameter, &mut bytes);
        self.code.set_constant(self.code.symbol(subject)?, bytes);
        Ok(())
    }
}

impl fmt::Debug for Module {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Module").field("device", &self.device).finish_non_exhaustive()
    }
}
