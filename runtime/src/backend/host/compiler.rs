//! Builds CUDA C++ into a shared library with the system's C++ compiler.

use std::ffi::OsString;
use std::fmt::Write;
use std::process::Command;
use std::sync::{LazyLock, OnceLock};
use std::{env, fs, path};

use regex_lite::Regex;

use crate::backend::{Compiler, Dialect, Image, Nvrtc, Symbol, Unit, standard};
use crate::error::{Error, Result};

pub(super) const DYNAMIC_SHARED_BYTES: usize = 227 << 10;

const PRELUDE: &str = concat!(
    include_str!("prelude/language.cuh"),
    include_str!("prelude/threads.cuh"),
    include_str!("prelude/maths.cuh"),
    include_str!("prelude/special.cuh"),
    include_str!("prelude/intrinsics.cuh"),
    include_str!("prelude/atomics.cuh"),
    include_str!("prelude/warp.cuh"),
);

/// CUDA code puns types and lets integers wrap as a matter of course.
const FLAGS: &[&str] = &[
    "-std=c++17",
    "-O2",
    "-fPIC",
    "-fvisibility=hidden",
    "-fno-exceptions",
    "-fno-strict-aliasing",
    "-fwrapv",
    "-fno-math-errno",
    "-ffp-contract=off",
    "-Wno-attributes",
    "-Wno-unknown-pragmas",
    // These two flags let the prelude define `printf`.
    "-fno-builtin-printf",
    "-U_FORTIFY_SOURCE",
];

pub(super) struct SystemCompiler {
    program: &'static OsString,
    version: &'static str,
    /// Compiles each unit for a GPU as well, so that CI without a GPU finds what would not build.
    cross_check: Option<Nvrtc>,
}

impl SystemCompiler {
    pub(super) fn find() -> Result<Self> {
        static PROGRAM: LazyLock<OsString> = LazyLock::new(|| {
            let program = env::var_os("CXX").unwrap_or("c++".into());
            // The compiler runs in another folder, where a relative path would not lead to it.
            let is_path = program.as_encoded_bytes().contains(&b'/');
            path::absolute(&program).ok().filter(|_| is_path).map_or(program, Into::into)
        });
        static VERSION: OnceLock<String> = OnceLock::new();
        let version = match VERSION.get() {
            Some(version) => version,
            None => {
                let version = run(Command::new(&*PROGRAM).arg("--version"))?
                    + &run(Command::new(&*PROGRAM).arg("-dumpmachine"))?;
                VERSION.get_or_init(|| version)
            }
        };
        let cross_check = env::var("DEVICE_ELT_CHECK_ARCH").ok().map(Nvrtc::for_architecture);
        Ok(Self { program: &PROGRAM, version, cross_check: cross_check.transpose()? })
    }
}

impl Compiler for SystemCompiler {
    fn identity(&self) -> String {
        let cross_check = self.cross_check.as_ref().map(Nvrtc::identity);
        format!("{:?} {} {FLAGS:?} {cross_check:?} {PRELUDE}", self.program, self.version)
    }

    fn compile(&self, unit: &Unit<'_>) -> Result<Image> {
        let names: Vec<_> =
            (0..unit.symbols.len()).map(|index| format!("device_elt_symbol_{index}")).collect();
        let mut text =
            format!("#define DEVICE_ELT_SHARED_BYTES {DYNAMIC_SHARED_BYTES}\n{}", unit.text(PRELUDE));
        for (symbol, exported) in unit.symbols.iter().zip(&names) {
            _ = match symbol {
                Symbol::Kernel(name) => writeln!(text, "DEVICE_ELT_EXPORT_KERNEL({exported}, {name})"),
                Symbol::Variable(name) => writeln!(text, "DEVICE_ELT_EXPORT_VARIABLE({exported}, {name})"),
            };
        }

        let folder = tempfile::tempdir().map_err(Error::io("making a folder to compile in"))?;
        let write = |name: &str, text: &str| {
            fs::write(folder.path().join(name), text).map_err(Error::io("writing kernel source"))
        };
        let compiler = || {
            let mut command = Command::new(self.program);
            command.current_dir(&folder).args(FLAGS).args(unit.host_options);
            // The cache would not notice a change to the headers that these variables bring in.
            command.env_remove("CPATH").env_remove("CPLUS_INCLUDE_PATH");
            command
        };
        // This file is written only so that the compiler can quote the user's lines in its messages.
        write(Unit::SOURCE_NAME, unit.source)?;
        write("unit.cpp", &text)?;
        let c_headers = if unit.dialect == Dialect::Long { &[][..] } else { &standard::C_HEADERS };
        fs::create_dir(folder.path().join("standard")).map_err(Error::io("making a folder to compile in"))?;
        for (name, text) in c_headers.iter().chain(&standard::EMPTY_HEADERS) {
            write(&format!("standard/{name}"), text)?;
        }
        let includes = unit.include_dirs.iter().flat_map(|folder| ["-I".as_ref(), folder.as_os_str()]);
        let preprocessed = run(compiler().args(includes).args(["-isystem", "standard", "-E", "unit.cpp"]));
        write("unit.ii", &place_shared_memory(&preprocessed.map_err(explain_cuda_header)?))?;
        let no_undefined_symbols = cfg!(target_os = "linux").then_some("-Wl,-z,defs");
        run(compiler().args(["-shared", "unit.ii", "-o", "unit.so"]).args(no_undefined_symbols))?;
        let bytes =
            fs::read(folder.path().join("unit.so")).map_err(Error::io("reading a compiled kernel"))?;

        if let Some(nvrtc) = &self.cross_check {
            nvrtc.compile(unit)?;
        }
        Ok(Image { bytes, names })
    }
}

/// A block runs on one thread, so `__shared__` is thread-local. But `extern __shared__ T name[]` must become
/// a pointer to the block's dynamic memory, and no macro can tell the two forms apart.
fn place_shared_memory(preprocessed: &str) -> String {
    static DYNAMIC: LazyLock<Regex> = LazyLock::new(|| {
        let declaration = r"(?:\bextern\b([^;{}]*?)\b__shared__|\b__shared__\s+extern)\b([^;{}]*?)(\w+)\s*\[\s*\]([^;{}]*);";
        Regex::new(declaration).expect("the pattern is valid")
    });
    let pointer = "static thread_local $1 $2 (*const $3) $4 = ::device_elt_host::DynamicShared();";
    DYNAMIC.replace_all(preprocessed, pointer).replace("__shared__", "thread_local")
}

/// If the compiler misses one of CUDA's headers, replaces its log by one line that says why.
fn explain_cuda_header(error: Error) -> Error {
    static MISSING: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(\S+) fatal error: '?([^\s:']+)(?:: No such file|' file not found)")
            .expect("the pattern is valid")
    });
    let Error::Compile { log } = &error else { return error };
    match MISSING.captures(log).map(|found| found.extract()) {
        Some((_, [place, name])) if standard::is_cuda_header(name) => Error::Compile {
            log: format!(
                "{place} error: {name} was not found. If it is one of CUDA's headers, it needs a GPU"
            ),
        },
        _ => error,
    }
}

fn run(command: &mut Command) -> Result<String> {
    let output = command.output().map_err(|error| Error::Unavailable {
        what: "a C++ compiler".into(),
        reason: format!(
            "{:?} could not be run ({error}); install g++ or clang++, or set CXX",
            command.get_program()
        ),
    })?;
    if output.status.success() {
        Ok(String::from_utf8_lossy(&output.stdout).into())
    } else {
        let log = format!(
            "{}({:?}: {})",
            String::from_utf8_lossy(&output.stderr),
            command.get_program(),
            output.status
        );
        Err(Error::Compile { log })
    }
}
