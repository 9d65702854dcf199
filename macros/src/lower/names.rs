//! What a name means, going by Rust's conventions for case, and what twins are called.

use proc_macro2::{Span, TokenStream, TokenTree};
use syn::ext::IdentExt;
use syn::{ExprPath, Ident, Member, Path, Type};

/// Stands for `self` in a twin's body, which is a closure.
pub(crate) const SELF: &str = "__self";

const PRIMITIVES: &[&str] = &[
    "bool", "char", "f32", "f64", "i8", "i16", "i32", "i64", "i128", "isize", "u8", "u16", "u32", "u64",
    "u128", "usize",
];

/// How a call is written. A function has a twin for each way in which it can be called.
#[derive(Clone, Copy)]
pub(crate) struct TwinForm {
    pub(crate) is_method: bool,
    pub(crate) has_turbofish: bool,
}

pub(crate) fn twin_name(function: &str, form: TwinForm, span: Span) -> Ident {
    let generic = if form.has_turbofish { "generic_" } else { "" };
    let path = if form.is_method { "" } else { "path_" };
    Ident::new(&format!("__{generic}{path}twin_of_{function}"), span)
}

#[derive(PartialEq)]
pub(super) enum Case {
    /// A variable or a function.
    Lower,
    /// A struct or a variant.
    Camel,
    /// A constant; or a type or variant whose name has no small letter.
    Upper,
}

pub(super) fn case_of(name: &str) -> Case {
    if !name.trim_start_matches('_').starts_with(char::is_uppercase) {
        Case::Lower
    } else if name.contains(char::is_lowercase) {
        Case::Camel
    } else {
        Case::Upper
    }
}

pub(super) fn text_of(ident: &Ident) -> String {
    ident.unraw().to_string()
}

pub(super) fn member_name(member: &Member) -> String {
    match member {
        Member::Named(ident) => text_of(ident),
        Member::Unnamed(index) => index.index.to_string(),
    }
}

pub(super) fn last_ident(path: &Path) -> &Ident {
    &path.segments.last().expect("a path has a segment").ident
}

/// The segment before the last.
pub(super) fn parent_name(path: &Path) -> Option<String> {
    path.segments.iter().nth_back(1).map(|segment| text_of(&segment.ident))
}

/// Whether `path` names an item of a type or trait, and not of a module.
pub(super) fn is_associated(path: &ExprPath) -> bool {
    let is_type = |parent: String| case_of(&parent) != Case::Lower || is_scalar_name(&parent);
    path.qself.is_some() || parent_name(&path.path).is_some_and(is_type)
}

fn is_scalar_name(name: &str) -> bool {
    PRIMITIVES.contains(&name) || matches!(name, "f16" | "bf16")
}

/// The primitive that a type is spelled as, if it is.
pub(super) fn primitive_name(ty: &Type) -> Option<String> {
    match ty {
        Type::Path(path) if path.qself.is_none() => {
            Some(path.path.get_ident()?.to_string()).filter(|name| PRIMITIVES.contains(&&**name))
        }
        Type::Group(group) => primitive_name(&group.elem),
        _ => None,
    }
}

/// Whether the runtime's library may have a free function of this name. The runtime checks the real path.
pub(super) fn may_be_library_function(name: &str) -> bool {
    const STANDARD: &[&str] = &[
        "drop",
        "empty",
        "from_fn",
        "identity",
        "max",
        "min",
        "once",
        "repeat",
        "repeat_n",
        "repeat_with",
        "replace",
        "successors",
        "swap",
        "zip",
    ];
    const GLAM: &[&str] = &["vec2", "vec3", "vec3a", "vec4", "quat", "mat2", "mat3", "mat3a", "mat4"];
    const OTHERS: &[&str] = &["c32", "c64", "center", "distance", "distance_squared"];
    STANDARD.contains(&name) || OTHERS.contains(&name) || GLAM.iter().any(|ending| name.ends_with(ending))
}

pub(crate) fn mentions(tokens: &TokenStream, is_wanted: &dyn Fn(&Ident) -> bool) -> bool {
    tokens.clone().into_iter().any(|token| match token {
        TokenTree::Ident(word) => is_wanted(&word),
        TokenTree::Group(group) => mentions(&group.stream(), is_wanted),
        _ => false,
    })
}

/// The runtime's trait with the twins of a standard trait's methods, since they cannot be added to std's trait.
pub(super) fn twins_of_trait(name: &str, span: Span) -> Option<Ident> {
    const TRAITS: &[&str] = &["Clone", "IntoIterator", "Iterator", "Ord", "PartialEq", "PartialOrd"];
    TRAITS.contains(&name).then(|| Ident::new(&format!("__{name}Twins"), span))
}

/// The method of an operator's trait, such as `add_assign` for `AddAssign`.
pub(crate) fn operator_method(trait_name: &str) -> Option<String> {
    const OPERATORS: &[&str] =
        &["Add", "Sub", "Mul", "Div", "Rem", "BitAnd", "BitOr", "BitXor", "Shl", "Shr", "Neg", "Not"];
    let (plain, suffix) =
        trait_name.strip_suffix("Assign").map_or((trait_name, ""), |plain| (plain, "_assign"));
    OPERATORS.contains(&plain).then(|| plain.to_lowercase() + suffix)
}
