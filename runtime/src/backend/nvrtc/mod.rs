//! Compiles for a GPU. NVRTC needs neither a driver nor cust, so the host backend can use it too,
//! to check that its kernels would build.

mod choice;
mod program;

use self::choice::Choice;
use self::program::{Program, c_string};
use super::toolkit::{self, Target};
use super::{Compiler, Dialect, Image, Symbol, Unit, standard};
use crate::error::{Error, Result};

/// The newest driver that a check without a GPU assumes.
const NEWEST_DRIVER: toolkit::Version = (13, u32::MAX);

pub(crate) struct Nvrtc {
    choice: &'static Choice,
    /// Such as `sm_90`.
    architecture: String,
    /// Whether `architecture` is older than the GPU, so that the driver must translate the PTX.
    gives_ptx: bool,
}

impl Nvrtc {
    pub(super) fn find(target: Target) -> Result<Self> {
        let choice = Choice::for_target(target)?;
        let architecture = format!("sm_{}", choice.capability);
        Ok(Self { choice, architecture, gives_ptx: choice.capability < target.capability })
    }

    /// Loads the library that [`find`](Self::find) will try first, if there is one. It makes no choice, since a
    /// program may still set the environment's variables before its first kernel.
    pub(super) fn preload(target: Target) {
        choice::candidates(target).next();
    }

    /// For a GPU that need not be there. `architecture` is like `sm_90`.
    pub(super) fn for_architecture(architecture: String) -> Result<Self> {
        let target = Target { capability: choice::capability_of(&architecture)?, driver: NEWEST_DRIVER };
        Ok(Self { choice: Choice::for_target(target)?, architecture, gives_ptx: false })
    }

    /// Says how to get the toolkit's headers, if the log shows that one of them is missing.
    fn explain(&self, error: Error) -> Error {
        let Error::Compile { log } = &error else { return error };
        let missing = log.split_once("open source file \"").and_then(|(_, rest)| rest.split('"').next());
        let Some(name) = missing.filter(|name| standard::is_cuda_header(name) || name.starts_with("crt/"))
        else {
            return error;
        };
        let major = self.choice.api.version().0;
        let (conda, pip) = match (name.starts_with("curand"), major) {
            (true, _) => ("libcurand-dev", "curand"),
            (false, 12) => ("cuda-cudart-dev cuda-cccl", "cudart,cccl,nvcc"),
            (false, _) => ("cuda-cudart-dev cuda-cccl", "cudart,cccl,crt"),
        };
        let advice = toolkit::install_advice(major, conda, pip);
        Error::Compile { log: format!("{log}\nIf {name} is CUDA's own header, {advice}.") }
    }
}

impl Compiler for Nvrtc {
    fn identity(&self) -> String {
        let Self { choice, architecture, gives_ptx } = self;
        format!("NVRTC {:?} {architecture} {gives_ptx} {:?}", choice.api.version(), choice.headers)
    }

    fn compile(&self, unit: &Unit<'_>) -> Result<Image> {
        // An architecture among the options, such as `sm_90a`, replaces ours: NVRTC does not take two.
        let is_given = (unit.cuda_options.iter())
            .any(|option| option.starts_with("--gpu-architecture") || option.starts_with("-arch"));
        let mut options =
            Vec::from_iter((!is_given).then(|| format!("--gpu-architecture={}", self.architecture)));
        options.extend(["--std=c++17", "--device-int128"].map(String::from));
        if unit.dialect == Dialect::Bare {
            // NVRTC refuses a function without `__device__` even if nothing calls it, as in `cuda.h`.
            options.push("--device-as-default-execution-space".into());
        }
        let include = |folder: &std::path::PathBuf| format!("--include-path={}", folder.display());
        options.extend(unit.include_dirs.iter().map(include));
        options.extend_from_slice(unit.cuda_options);
        options.extend(self.choice.headers.iter().flat_map(|(_, folders)| folders).map(include));
        let options = options.into_iter().map(c_string).collect::<Result<Vec<_>>>()?;
        let expressions = unit.symbols.iter().map(|symbol| match symbol {
            Symbol::Kernel(name) | Symbol::Variable(name) => c_string(format!("&{name}")),
        });
        let expressions = expressions.collect::<Result<Vec<_>>>()?;

        let program = Program::new(self.choice.api, &c_string(unit.text(""))?, &standard_headers(unit))?;
        program.compile(&expressions, &options).map_err(|error| self.explain(error))?;
        let mut bytes = program.cubin()?;
        if bytes.is_empty() {
            return Err(Error::invalid(
                "NVRTC made no machine code: the architecture must be a real one, like sm_90",
            ));
        }
        if self.gives_ptx {
            // The PTX goes first, and the driver reads only up to its NUL. The cubin stays behind it so that
            // the strings that describe types can be found, since PTX spells them as numbers.
            bytes.splice(..0, program.ptx()?);
        }
        Ok(Image {
            bytes,
            names: expressions.iter().map(|e| program.lowered_name(e)).collect::<Result<_>>()?,
        })
    }
}

/// Our standard headers, except those that the user's include folders also have.
fn standard_headers(unit: &Unit<'_>) -> Vec<(&'static str, &'static str)> {
    let raw_folders = unit.cuda_options.iter().filter_map(|option| {
        let folder = option.strip_prefix("-I").or_else(|| option.strip_prefix("--include-path"))?;
        Some(folder.trim_start_matches(['=', ' ']).into())
    });
    let folders: Vec<_> = unit.include_dirs.iter().cloned().chain(raw_folders).collect();
    let ours =
        [&standard::EMPTY_HEADERS[..], &standard::C_HEADERS, &standard::CPP_HEADERS, &[standard::ALGORITHM]];
    let mut headers = ours.concat();
    headers.retain(|(name, _)| !folders.iter().any(|folder| folder.join(name).is_file()));
    headers
}
