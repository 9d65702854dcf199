//! What a source gets of the standard library. NVRTC has none of its headers, and the system's would clash
//! with what the host backend declares.

const INTEGERS: &str = include_str!("integers.h");
const FLOATS: &str = include_str!("floats.h");
const FUNCTIONS: &str = include_str!("functions.h");
const MATHS: &str = concat!(include_str!("floats.h"), include_str!("functions.h"));
const FLOAT_ATOMICS: &str = include_str!("float_atomics.cuh");

/// Which names a source finds declared. Sources disagree about them: CUDA's headers make `int64_t` a
/// `long long`, others a `long`, and some have an `Array` or an `INT_MAX` of their own. So a source gets the
/// first dialect in which it compiles.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Dialect {
    /// The common types and constants, with `int64_t` as the `long long` that an `i64` field is.
    Usual,
    /// Only the few names in `header/base.cuh`, with `int64_t` as a `long`. The host
    /// backend takes the system's headers.
    Long,
    /// Nothing that the source has not included itself. Our header's names stay in their namespace.
    Bare,
}

impl Dialect {
    pub(crate) const ALL: [Self; 3] = [Self::Usual, Self::Long, Self::Bare];

    /// The macro that tells C++ which dialect it is compiled in.
    pub(super) fn marker(self) -> &'static str {
        match self {
            Self::Usual => "DEVICE_ELT_DIALECT_USUAL",
            Self::Long => "DEVICE_ELT_DIALECT_LONG",
            Self::Bare => "DEVICE_ELT_DIALECT_BARE",
        }
    }

    /// The declarations that this dialect puts before our header.
    pub(super) fn names(self) -> String {
        if self == Self::Usual { [INTEGERS, FLOATS, FLOAT_ATOMICS].concat() } else { String::new() }
    }
}

/// Each header's name and text. They are empty, since both compilers already have what they would declare.
pub(super) const EMPTY_HEADERS: [(&str, &str); 3] =
    [("assert.h", ""), ("cassert", ""), ("cuda_runtime.h", "")];

pub(super) const C_HEADERS: [(&str, &str); 20] = [
    ("stdint.h", INTEGERS),
    ("cstdint", INTEGERS),
    ("inttypes.h", INTEGERS),
    ("cinttypes", INTEGERS),
    ("limits.h", INTEGERS),
    ("climits", INTEGERS),
    ("float.h", FLOATS),
    ("cfloat", FLOATS),
    ("math.h", MATHS),
    ("cmath", MATHS),
    ("stddef.h", FUNCTIONS),
    ("cstddef", FUNCTIONS),
    ("stdio.h", FUNCTIONS),
    ("cstdio", FUNCTIONS),
    ("stdlib.h", FUNCTIONS),
    ("cstdlib", FUNCTIONS),
    ("string.h", FUNCTIONS),
    ("cstring", FUNCTIONS),
    ("stdbool.h", ""),
    ("memory.h", FUNCTIONS),
];

macro_rules! from_libcudacxx {
    ($($name:literal),*) => {
        [$(($name, concat!("#include <cuda/std/", $name, ">\nnamespace std { using namespace ::cuda::std; }\n"))),*]
    };
}

/// C++ headers for NVRTC, which forward to libcu++. The host backend takes the system's.
pub(super) const CPP_HEADERS: [(&str, &str); 6] =
    from_libcudacxx!("type_traits", "limits", "utility", "array", "tuple", "functional");

/// The part of `<algorithm>` that kernels use. libcu++ has none before CUDA 13.
pub(super) const ALGORITHM: (&str, &str) = ("algorithm", include_str!("algorithm.h"));

/// Whether this name starts as the toolkit's headers do. A user's own header may too.
pub(super) fn is_cuda_header(name: &str) -> bool {
    const STARTS: [&str; 14] = [
        "cuda",
        "cub/",
        "cublas",
        "cuComplex",
        "cufft",
        "curand",
        "cusparse",
        "cooperative_groups",
        "device_",
        "math_constants.h",
        "mma.h",
        "nv/",
        "thrust/",
        "vector_",
    ];
    STARTS.iter().any(|start| name.starts_with(start))
}

/// Whether a dialect defines a constant of this name, as a macro.
pub(crate) fn is_constant(name: &str) -> bool {
    let definition = format!("#define {name} ");
    !name.starts_with("DEVICE_ELT") && [INTEGERS, FLOATS].iter().any(|text| text.contains(&definition))
}

/// A hash of these headers' texts, so that cached code is not reused after one of them changes.
pub(crate) fn identity() -> String {
    let texts = [INTEGERS, MATHS, FLOAT_ATOMICS, ALGORITHM.1, CPP_HEADERS[0].1];
    blake3::hash(texts.concat().as_bytes()).to_string()
}
