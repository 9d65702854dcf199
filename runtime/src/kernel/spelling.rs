//! Whether a C++ type can stand for a Rust one. Both are spelled as `header/describe.cuh` spells them.

/// Pairs of C++ types that are laid out alike and mean the same: the source's type, then the spelling of the Rust type.
const SYNONYMS: [(&str, &str); 4] = [
    ("float2", "Complex<float>"),
    ("double2", "Complex<double>"),
    ("dim3", "uint3"),
    ("dim3", "FixedArray<unsigned int, 3>"),
];

/// A C enum stands for the signed or the unsigned integer of its size.
const ENUMS: [(&str, [&str; 2]); 4] = [
    ("an enum of 8 bits", ["signed char", "unsigned char"]),
    ("an enum of 16 bits", ["short", "unsigned short"]),
    ("an enum of 32 bits", ["int", "unsigned int"]),
    ("an enum of 64 bits", ["long long", "unsigned long long"]),
];

/// The spelling of a struct that only the source knows, and of the `Pod` type that stands for it.
pub(super) fn own_struct(size: usize, alignment: usize) -> String {
    format!("a type of the source's own ({size} bytes, aligned to {alignment})")
}

pub(super) fn accepts(actual: &str, declared: &str) -> bool {
    match (pointee(actual), pointee(declared)) {
        // A kernel may take as `const` what it is allowed to write, but not the other way round.
        (Some((false, _)), Some((true, _))) => false,
        (Some((_, "void")), Some(_)) => true,
        // A column of `u64` may be taken as a column of pointers.
        (Some((_, actual)), Some((_, "unsigned long long"))) if actual.ends_with('*') => true,
        (Some((_, actual)), Some((_, declared))) => accepts(actual, declared),
        _ => {
            actual == declared
                || SYNONYMS.contains(&(actual, declared))
                || ENUMS.iter().any(|(name, integers)| *name == actual && integers.contains(&declared))
        }
    }
}

/// For a pointer type, whether its target is `const`, and the target's type.
fn pointee(ty: &str) -> Option<(bool, &str)> {
    let pointee = ty.strip_suffix('*')?;
    Some(match pointee.strip_suffix(" const") {
        Some(pointer) => (true, pointer),
        None if pointee.ends_with('*') => (false, pointee),
        None => pointee.strip_prefix("const ").map_or((false, pointee), |plain| (true, plain)),
    })
}
