//! What Rust's types and fields are called in C++.

use crate::element::{Form, Kind, LeafType, Member, Name, Node, Scalar, Spelling};

/// C++'s keywords, and the names that the preprocessor cannot give up.
const KEYWORDS: &str = "alignas alignof and and_eq asm assert auto bitand bitor bool break case catch char char8_t \
    char16_t char32_t class co_await co_return co_yield compl concept const const_cast consteval constexpr constinit \
    continue decltype default defined delete do double dynamic_cast else enum explicit export extern false float for \
    friend goto if inline int long mutable namespace new noexcept not not_eq nullptr operator or or_eq private \
    protected public register reinterpret_cast requires return short signed sizeof static static_assert static_cast \
    struct switch template this thread_local throw true try typedef typeid typename typeof union unsigned using \
    virtual void volatile wchar_t while xor xor_eq";

pub(crate) fn is_identifier(name: &str) -> bool {
    name.starts_with(|c: char| !c.is_ascii_digit())
        && name.chars().all(|c| c == '_' || c.is_ascii_alphanumeric())
}

/// Whether it is a path such as `ops::fill`, perhaps with template arguments. Those hold nothing that could end
/// the expression, or start a string or a comment.
pub(crate) fn is_name(name: &str) -> bool {
    let (path, arguments) = name.split_at(name.find('<').unwrap_or(name.len()));
    let mut depth = 0usize;
    let are_balanced = arguments.char_indices().all(|(at, letter)| {
        match letter {
            '<' => depth += 1,
            '>' => depth = depth.saturating_sub(1),
            _ if letter.is_ascii_alphanumeric() || "_:,*- ".contains(letter) => {}
            _ => return false,
        }
        (depth == 0) == (at + 1 == arguments.len())
    });
    are_balanced && path.split("::").all(is_identifier)
}

/// NVRTC takes only ASCII in names, so `ö` becomes `_u00f6`.
pub(super) fn to_ascii(name: &str) -> String {
    name.chars().map(|c| if c.is_ascii() { c.into() } else { format!("_u{:04x}", u32::from(c)) }).collect()
}

/// A tuple's `0` becomes `_0`, and a keyword gains a trailing `_`.
pub(super) fn escape(name: &str) -> String {
    if name.starts_with(|c: char| c.is_ascii_digit()) {
        format!("_{name}")
    } else if KEYWORDS.split(' ').any(|keyword| keyword == name) {
        format!("{name}_")
    } else {
        to_ascii(name)
    }
}

/// Escapes each name. One that needs no escape keeps it, and the others gain `_` until they are free.
pub(super) fn distinct(names: &[&str], reserved: &str) -> Vec<String> {
    let mut chosen: Vec<String> = Vec::new();
    for &name in names {
        let mut candidate = escape(name);
        while candidate == reserved
            || (candidate != name && (names.contains(&&*candidate) || chosen.contains(&candidate)))
        {
            candidate.push('_');
        }
        chosen.push(candidate);
    }
    chosen
}

pub(super) fn member_names(members: &[Member]) -> Vec<String> {
    distinct(&members.iter().map(|member| &*member.name).collect::<Vec<_>>(), "")
}

/// A leaf's type as `describe.cuh` spells it, where integers of one width and sign are the same.
pub(crate) fn leaf_name(ty: LeafType) -> String {
    let scalar = match ty.scalar {
        Scalar::Isize => Scalar::I64,
        Scalar::Usize => Scalar::U64,
        other => other,
    };
    let name = scalar.cpp_name();
    match ty.form {
        Form::Single => name.into(),
        Form::Complex => format!("Complex<{name}>"),
        Form::Packed(lanes) => {
            format!("{}{lanes}", name.replace("unsigned", "u").replace("signed", "").replace(' ', ""))
        }
    }
}

/// A type as a kernel's author writes it, and as `describe.cuh` spells it.
pub(crate) fn spelled(node: &Node) -> String {
    write_type(node, false)
}

/// A type as the header writes it, so that no member or namespace can hide it.
pub(super) fn qualified(node: &Node) -> String {
    write_type(node, true)
}

fn write_type(node: &Node, qualify: bool) -> String {
    let (global, ours) = if qualify { ("::", "::device_elt::") } else { ("", "") };
    match &node.kind {
        Kind::Leaf(ty) => match (ty.scalar, ty.form) {
            (Scalar::Isize | Scalar::Usize, _) if qualify => format!("::{}", ty.scalar.cpp_name()),
            (Scalar::F16 | Scalar::Bf16, _) | (_, Form::Complex) => format!("{ours}{}", leaf_name(*ty)),
            (_, Form::Packed(_)) => format!("{global}{}", leaf_name(*ty)),
            _ => leaf_name(*ty),
        },
        Kind::Array { item, len } => format!("{ours}FixedArray<{}, {len}>", write_type(item, qualify)),
        Kind::Record { name, members, .. } => match &name.0 {
            Spelling::Derived { .. } => format!("{global}{}", derived_name(name)),
            Spelling::Payload { of, .. } => {
                format!("{ours}payload::{}::{}", derived_name(of), derived_name(name))
            }
            builtin => {
                let arguments: Vec<_> =
                    template_arguments(builtin, members).map(|node| write_type(node, qualify)).collect();
                format!("{ours}{}<{}>", derived_name(name), arguments.join(", "))
            }
        },
    }
}

/// A tuple's items, or the one field of each payload of an `Option` or a `Result`.
pub(super) fn template_arguments<'a>(
    spelling: &Spelling,
    members: &'a [Member],
) -> impl Iterator<Item = &'a Node> {
    let is_tuple = *spelling == Spelling::Tuple;
    members.iter().filter_map(move |member| match &member.node.kind {
        _ if is_tuple => Some(&member.node),
        Kind::Record { members, .. } => members.first().map(|field| &field.node),
        _ => None,
    })
}

/// A record's own name. A generic one carries its arguments: `Pair<f32, 3>` is `Pair_f32_3`.
pub(super) fn derived_name(name: &Name) -> String {
    match &name.0 {
        Spelling::Derived { base, arguments, .. } => {
            let arguments = arguments
                .iter()
                .map(|argument| argument.replace("()", "unit").replace('-', "minus_"))
                .collect::<Vec<_>>()
                .join(",");
            let words = arguments
                .split(|c: char| c != '_' && c.is_ascii() && !c.is_alphanumeric())
                .filter(|word| !word.is_empty());
            escape(&[&**base].into_iter().chain(words).collect::<Vec<_>>().join("_"))
        }
        // With a suffix, no variant's name can be a keyword or another's escape.
        Spelling::Payload { variant, .. } => format!("{}_fields", to_ascii(variant)),
        Spelling::Tuple => "Tuple".into(),
        Spelling::Option => "Option".into(),
        Spelling::Result => "Result".into(),
    }
}
