//! A Python module whose particles NumPy, PyTorch and CuPy read and write in place. `docs/dlpack.md`
//! says how to build it.
//!
//! Calls that may block let go of the GIL, since another thread may need it to run a deleter.

mod capsule;

use device_elt::dlpack::{self, Consumer, Shared};
use device_elt::param::ArrayMut;
use device_elt::{Device, DeviceArray, DeviceElt, Error, Kernel, Packed};
use pyo3::exceptions::{PyBufferError, PyRuntimeError};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyCapsule, PyDict};

#[derive(DeviceElt, Default, IntoPyObject)]
struct Vec2 {
    x: f64,
    y: f64,
}

#[derive(DeviceElt, Default, IntoPyObject)]
struct Particle {
    pos: Vec2,
    vel: Vec2,
    #[device_elt(stored_as = Packed<f32, 3>)]
    colour: [f32; 3],
    alive: bool,
}

struct Engine {
    device: Device,
    drift: Kernel<(ArrayMut<Particle>, f64, u32)>,
}

fn engine(py: Python<'_>) -> PyResult<&'static Engine> {
    static ENGINE: PyOnceLock<Engine> = PyOnceLock::new();
    let open = || {
        let device = Device::new()?;
        Ok(Engine { drift: device.kernel("drift", include_str!("drift.cu"))?, device })
    };
    ENGINE.get_or_try_init(py, || py.detach(open).map_err(to_python))
}

fn to_python(error: Error) -> PyErr {
    match error {
        Error::Column { .. } | Error::InvalidArgument { .. } => PyBufferError::new_err(error.to_string()),
        _ => PyRuntimeError::new_err(error.to_string()),
    }
}

/// Particles on the device. A method that would race with a live tensor raises `BufferError`.
#[pyclass]
struct Particles(Shared<Particle>);

#[pymethods]
impl Particles {
    /// `count` live particles at the origin, of which number `i` has the velocity `(i, 1)`.
    #[new]
    fn new(py: Python<'_>, count: u32) -> PyResult<Self> {
        let particle =
            |i: u32| Particle { vel: Vec2 { x: i.into(), y: 1.0 }, alive: true, ..Default::default() };
        let device = &engine(py)?.device;
        let records = Vec::from_iter((0..count).map(particle));
        let array = py.detach(|| DeviceArray::from_slice(device, &records)).map_err(to_python)?;
        Ok(Self(Shared::new(array)))
    }

    /// Particles in the memory of `columns`, a tensor for each path. Call `synchronize`, and wait for
    /// the tensors' own library, when you change from one side to the other.
    #[staticmethod]
    fn from_dlpack(columns: &Bound<'_, PyDict>) -> PyResult<Self> {
        let device = &engine(columns.py())?.device;
        let mut tensors = Vec::new();
        for (path, producer) in columns.copy()? {
            tensors.push((path.extract::<String>()?, capsule::take(&producer, device)?));
        }
        // SAFETY: each producer has made the stream wait. Later work is the Python caller's to order, as
        // it is between any two libraries that share a tensor.
        let array = unsafe { DeviceArray::from_dlpack(device, tensors) };
        Ok(Self(Shared::new(array.map_err(to_python)?)))
    }

    /// One column, to pass to a library's `from_dlpack`.
    #[pyo3(signature = (path, *, read_only = false))]
    fn column(particles: Py<Self>, path: String, read_only: bool) -> Column {
        Column { particles, path, read_only }
    }

    /// Where a column starts.
    fn address(&self, py: Python<'_>, path: &str) -> PyResult<usize> {
        py.detach(|| self.0.array()?.lend(|loan| loan.column(path).map(|pointer| pointer.addr()))?)
            .map_err(to_python)
    }

    /// Queues `steps` steps of the live particles' motion.
    #[pyo3(signature = (dt, steps = 1))]
    fn drift(&mut self, py: Python<'_>, dt: f64, steps: u32) -> PyResult<()> {
        let drift = &engine(py)?.drift;
        let array = self.0.array_mut().map_err(to_python)?;
        // SAFETY: each thread touches its own row, if there is one.
        py.detach(|| unsafe { drift.launch(array.len(), (array, dt, steps)) }).map_err(to_python)
    }

    /// Downloads the particles, as dictionaries.
    fn tolist(&self, py: Python<'_>) -> PyResult<Vec<Particle>> {
        py.detach(|| self.0.array()?.to_vec()).map_err(to_python)
    }
}

/// A producer of DLPack tensors.
#[pyclass(frozen)]
struct Column {
    particles: Py<Particles>,
    path: String,
    read_only: bool,
}

#[pymethods]
impl Column {
    fn __dlpack_device__(&self, py: Python<'_>) -> PyResult<(u32, i32)> {
        Ok(dlpack::device_of(&engine(py)?.device))
    }

    #[pyo3(signature = (*, stream = None, max_version = None, dl_device = None, copy = None))]
    fn __dlpack__<'py>(
        &self,
        py: Python<'py>,
        stream: Option<isize>,
        max_version: Option<(u32, u32)>,
        dl_device: Option<(u32, i32)>,
        copy: Option<bool>,
    ) -> PyResult<Bound<'py, PyCapsule>> {
        if max_version.is_none_or(|(major, _)| major < 1) {
            return Err(PyBufferError::new_err("a column needs a consumer of DLPack 1.0 or later"));
        }
        let own_device = self.__dlpack_device__(py)?;
        if copy == Some(true) || dl_device.is_some_and(|device| device != own_device) {
            return Err(PyBufferError::new_err("a column is exported in place, and never as a copy"));
        }
        // SAFETY: by the protocol, the consumer passes a live stream, or -1 if it orders its own work.
        let consumer = unsafe { Consumer::on_stream(stream) };
        let shared = &mut self.particles.try_borrow_mut(py)?.0;
        let tensor = py.detach(|| match self.read_only {
            true => shared.export(&self.path, consumer),
            false => shared.export_mut(&self.path, consumer),
        });
        capsule::wrap(py, tensor.map_err(to_python)?)
    }
}

/// Waits for the module's work, and releases the tensors of particles that are gone.
#[pyfunction]
fn synchronize(py: Python<'_>) -> PyResult<()> {
    let device = &engine(py)?.device;
    py.detach(|| device.synchronize()).map_err(to_python)
}

/// The device memory that the module has allocated and not freed.
#[pyfunction]
fn live_bytes(py: Python<'_>) -> PyResult<usize> {
    Ok(engine(py)?.device.memory_stats().live_bytes)
}

#[pymodule]
mod particles {
    #[pymodule_export]
    use super::{Column, Particles, live_bytes, synchronize};
}
