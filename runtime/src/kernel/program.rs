//! Source text with what is needed to compile it.

use std::fmt::Write;
use std::path::{self, PathBuf};
use std::sync::Arc;

use super::code::Code;
use super::header;
use super::param::Signature;
use super::signature::{Parameter, Passing, Subject};
use crate::backend::{Dialect, Symbol, Unit};
use crate::element::{DeviceElt, Layout};
use crate::error::{Error, Result};
use crate::loader;
use crate::memory::Stream;

/// The file name under which the compiler cites a declared name, followed by its index.
const DECLARATIONS: &str = "device_elt_declared";

/// CUDA C++ source with its kernels, constants and options, for [`Device::compile`](crate::Device::compile).
///
/// ```
/// use device_elt::param::ArrayMut;
/// use device_elt::{Device, DeviceArray, Program};
///
/// const SOURCE: &str = r#"
/// __constant__ Tuple<float, float> line;
/// extern "C" __global__ void ramp(ArrayMut<float> y) {
///     size_t i = thread_index();
///     if (i < len(y)) y[i] = line._0 * i * STEP + line._1;
/// }"#;
/// type Ramp = (ArrayMut<f32>,);
///
/// let device = Device::new()?;
/// let program = Program::new(SOURCE).kernel::<Ramp>("ramp").constant::<(f32, f32)>("line").define("STEP", 2);
/// let module = device.compile(&program)?;
/// module.set_constant("line", &(0.5f32, 10.0f32))?;
///
/// let mut y = DeviceArray::zeroed(&device, 3)?;
/// // SAFETY: each thread writes only its own row.
/// unsafe { module.kernel::<Ramp>("ramp")?.launch(3, (&mut y,))? };
/// assert_eq!(y.to_vec()?, [10.0, 11.0, 12.0]);
/// # Ok::<(), device_elt::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Program {
    source: String,
    kernels: Vec<(String, Vec<Parameter>)>,
    constants: Vec<(String, Parameter)>,
    types: Vec<&'static Layout>,
    defines: Vec<(String, String)>,
    include_dirs: Vec<PathBuf>,
    cuda_options: Vec<String>,
    host_options: Vec<String>,
    checked: Option<bool>,
}

impl Program {
    /// A program of `source`. Nothing is checked until the program is compiled.
    pub fn new(source: impl Into<String>) -> Self {
        // An editor may have saved the file with a byte order mark, which is no C++ once our header precedes it.
        Self { source: source.into().trim_start_matches('\u{feff}').into(), ..Self::default() }
    }

    /// Declares a kernel, and adds its signature's types to the header. A template's name has its arguments, as in
    /// `fill<double, 4>`.
    pub fn kernel<S: Signature>(mut self, name: &str) -> Self {
        self.kernels.push((name.into(), S::describe()));
        self
    }

    /// Declares a `__constant__` variable of the source, and adds its type to the header. A C array
    /// matches a Rust array.
    pub fn constant<T: DeviceElt>(mut self, name: &str) -> Self {
        self.constants.push((name.into(), Parameter::new(Passing::Value, Layout::of::<T>())));
        self
    }

    /// Adds a type that no signature mentions to the header.
    pub fn with_type<T: DeviceElt>(mut self) -> Self {
        self.types.push(Layout::of::<T>());
        self
    }

    /// Defines a macro between the header and the source. The value is one line.
    pub fn define(mut self, name: &str, value: impl ToString) -> Self {
        self.defines.push((name.into(), value.to_string()));
        self
    }

    /// Adds a folder for `#include` to search.
    pub fn include_dir(mut self, folder: impl Into<PathBuf>) -> Self {
        self.include_dirs.push(folder.into());
        self
    }

    /// Turns checked mode on or off, whatever `DEVICE_ELT_CHECKED` says. In checked mode, an index past the
    /// end of a view touches no array, and the launch waits for the kernel and returns an error.
    pub fn checked(mut self, checked: bool) -> Self {
        self.checked = Some(checked);
        self
    }

    /// Passes an option such as `--use_fast_math` to NVRTC. The host backend leaves it out.
    /// An architecture, such as `--gpu-architecture=sm_90a`, replaces the GPU's own.
    ///
    /// # Safety
    /// The option changes neither the layout of types nor how they are passed.
    pub unsafe fn cuda_option(mut self, option: impl Into<String>) -> Self {
        self.cuda_options.push(option.into());
        self
    }

    /// Passes an option such as `-g` to the host backend's compiler. A GPU leaves it out.
    ///
    /// # Safety
    /// As for [`cuda_option`](Self::cuda_option); and whatever the option makes the compiler load or run is sound.
    pub unsafe fn host_option(mut self, option: impl Into<String>) -> Self {
        self.host_options.push(option.into());
        self
    }

    /// The C++ header of the program's types, with include guards, for nvcc or an editor. Making it needs no device.
    ///
    /// ```
    /// #[derive(device_elt::DeviceElt)]
    /// struct Ray { length: f32 }
    ///
    /// let header = device_elt::Program::default().with_type::<Ray>().header()?;
    /// assert!(header.contains("struct Ray"));
    /// # Ok::<(), device_elt::Error>(())
    /// ```
    pub fn header(&self) -> Result<String> {
        let parameters = self
            .kernels
            .iter()
            .flat_map(|(_, parameters)| parameters)
            .chain(self.constants.iter().map(|(_, value)| value));
        header::generate(parameters.map(|parameter| parameter.layout).chain(self.types.iter().copied()))
    }

    fn subjects(&self) -> impl Iterator<Item = Subject<'_>> {
        let kernels = self.kernels.iter().map(|(name, _)| Subject::kernel(name));
        kernels.chain(self.constants.iter().map(|(name, _)| Subject::constant(name)))
    }

    pub(super) fn build(&self, stream: &Stream) -> Result<Arc<Code>> {
        let backend = stream.backend();
        backend.status()?;
        let checked = self
            .checked
            .unwrap_or_else(|| std::env::var_os("DEVICE_ELT_CHECKED").is_some_and(|value| value == "1"));
        for (name, parameters) in &self.kernels {
            Subject::kernel(name).check_limits(parameters, checked, backend.info().max_parameter_bytes)?;
        }

        let kernels = self.kernels.iter().map(|(name, _)| Symbol::Kernel(name.clone()));
        let symbols: Vec<_> =
            kernels.chain(self.constants.iter().map(|(name, _)| Symbol::Variable(name.clone()))).collect();
        let include_dirs = self.include_dirs.iter().map(path::absolute).collect::<Result<Vec<_>, _>>();
        let unit = Unit {
            dialect: Dialect::Usual,
            header: &self.preamble(checked)?,
            source: &self.source,
            trailer: &self.trailer()?,
            symbols: &symbols,
            include_dirs: &include_dirs.map_err(Error::io("resolving an include folder"))?,
            cuda_options: &self.cuda_options,
            host_options: &self.host_options,
        };
        let image = loader::compile(&*backend.compiler()?, &unit).map_err(|error| self.explain(error))?;

        let declared = self.subjects().enumerate().map(|(index, subject)| {
            let description = header::find_description(&image.bytes, index)
                .ok_or_else(|| subject.error("was left out by the compiler"))?;
            Ok((subject.name.into(), description))
        });
        let code = Code::compiled(stream, image.clone(), declared.collect::<Result<_>>()?, checked);
        self.kernels
            .iter()
            .try_for_each(|(name, parameters)| code.check_kernel(Subject::kernel(name), parameters))?;
        self.constants
            .iter()
            .try_for_each(|(name, value)| code.check_constant(Subject::constant(name), value))?;
        Ok(code)
    }

    /// The defines follow the header, so that they cannot change it.
    fn preamble(&self, checked: bool) -> Result<String> {
        let mut text =
            format!("{}{}", if checked { "#define DEVICE_ELT_CHECKED 1\n" } else { "" }, self.header()?);
        for (name, value) in &self.defines {
            if !header::is_identifier(name) {
                return Err(Error::invalid(format!("the macro name {name:?} is not a C++ identifier")));
            }
            if value.contains(['\n', '\r']) || value.contains("/*") || value.trim_end().ends_with('\\') {
                return Err(Error::invalid(format!(
                    "the value of macro {name} must end with its line, but is {value:?}"
                )));
            }
            _ = writeln!(text, "#define {name} {value}");
        }
        Ok(text)
    }

    /// Makes the compiler write the type of each declared name into the image.
    fn trailer(&self) -> Result<String> {
        let mut text = String::from(include_str!("header/cuda_halves.cuh"));
        for (index, subject) in self.subjects().enumerate() {
            if !header::is_name(subject.name) {
                return Err(subject.error("is not a C++ identifier, with or without template arguments"));
            }
            _ = writeln!(
                text,
                "#line 1 \"{DECLARATIONS}_{index}.cu\"\nDEVICE_ELT_DESCRIBE({index}, ::{})",
                subject.name
            );
        }
        Ok(text)
    }

    /// Explains compiler errors that point into our header or trailer, and not into the user's source.
    fn explain(&self, error: Error) -> Error {
        let Error::Compile { log } = &error else { return error };
        let Some(first_error) = log.lines().find(|line| line.contains("error")) else { return error };
        let is_unbalanced = self.source.matches('{').count() != self.source.matches('}').count();
        let missing = self
            .subjects()
            .enumerate()
            .find(|(index, _)| first_error.starts_with(&format!("{DECLARATIONS}_{index}.cu")));
        match missing {
            Some((_, subject)) if !is_unbalanced => subject.error(format!(
                "is not in the source, or is overloaded, or is a template that lacks its arguments \
                     ({first_error})"
            )),
            _ if first_error.starts_with(Unit::HEADER_NAME) && !log.contains(Unit::SOURCE_NAME) => {
                Error::Compile {
                    log: format!(
                        "{log}\nIf a type's name is taken in C++, rename it with #[device_elt(name = \"..\")]."
                    ),
                }
            }
            _ => error,
        }
    }
}
