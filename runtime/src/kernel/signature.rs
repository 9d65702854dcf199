//! What a kernel's parameters are in Rust, and whether its C++ agrees.

use super::header::{leaf_name, spelled};
use super::spelling;
use crate::element::{Kind, Layout, Node};
use crate::error::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Passing {
    Value,
    Array,
    ArrayMut,
    Texture,
    Flat,
    FlatMut,
}

/// One parameter of a Rust signature.
#[derive(Clone, Debug)]
pub struct Parameter {
    pub(crate) passing: Passing,
    pub(crate) layout: &'static Layout,
    /// The parts of the parameter's C++ view, in order: a leaf's column, or `None` for an empty struct or
    /// array, whose view holds only the number of rows.
    pub(super) parts: Vec<Option<usize>>,
    pub(super) value_size: usize,
    /// The size and alignment of the `Pod` type that the parameter is, or points to. `layout` is then that of `u8`.
    pod: Option<(usize, usize)>,
}

impl Parameter {
    pub(crate) fn new(passing: Passing, layout: &'static Layout) -> Self {
        let mut parts = Vec::new();
        if matches!(passing, Passing::Array | Passing::ArrayMut | Passing::Texture) {
            add_parts(&layout.root, &mut parts, &mut 0);
        }
        Self { passing, layout, parts, value_size: layout.root.value_layout().0, pod: None }
    }

    pub(super) fn pod<T>(passing: Passing) -> Self {
        let pod = Some((size_of::<T>(), align_of::<T>()));
        Self { pod, value_size: size_of::<T>(), ..Self::new(passing, Layout::of::<u8>()) }
    }

    /// The type of each C++ parameter that this Rust parameter stands for, as `describe.cuh` spells it.
    fn cpp_types(&self) -> Vec<String> {
        let pod = self.pod.map(|(size, alignment)| spelling::own_struct(size, alignment));
        let element = pod.clone().unwrap_or_else(|| spelled(&self.layout.root));
        let leaves =
            self.layout.leaves().iter().map(|leaf| pod.clone().unwrap_or_else(|| leaf_name(leaf.ty)));
        match self.passing {
            Passing::Value => vec![element],
            Passing::Array | Passing::ArrayMut | Passing::Texture => {
                vec![format!("{:?}<{element}>", self.passing)]
            }
            Passing::Flat => leaves.map(|leaf| format!("const {leaf}*")).collect(),
            Passing::FlatMut => leaves.map(|leaf| format!("{leaf}*")).collect(),
        }
    }

    /// The size and alignment of each C++ parameter that this Rust parameter stands for.
    fn cpp_layouts(&self, checked: bool) -> Vec<(usize, usize)> {
        match self.passing {
            Passing::Value => vec![self.pod.unwrap_or_else(|| self.layout.root.value_layout())],
            Passing::Flat | Passing::FlatMut => vec![(8, 8); self.layout.leaves().len()],
            view => {
                let column_words = 2 + usize::from(view == Passing::Texture) + usize::from(checked);
                vec![(self.parts.iter().map(|part| part.map_or(8, |_| 8 * column_words)).sum(), 8)]
            }
        }
    }
}

fn add_parts(node: &Node, parts: &mut Vec<Option<usize>>, next_leaf: &mut usize) {
    match &node.kind {
        Kind::Leaf(_) => {
            parts.push(Some(*next_leaf));
            *next_leaf += 1;
        }
        Kind::Array { item, len } if *len > 0 => (0..*len).for_each(|_| add_parts(item, parts, next_leaf)),
        Kind::Record { members, .. } if !members.is_empty() => {
            members.iter().for_each(|m| add_parts(&m.node, parts, next_leaf))
        }
        _ => parts.push(None),
    }
}

/// A kernel or constant, for the errors that concern it.
#[derive(Clone, Copy)]
pub(super) struct Subject<'a> {
    pub(super) kind: &'static str,
    pub(super) name: &'a str,
}

impl<'a> Subject<'a> {
    pub(super) fn kernel(name: &'a str) -> Self {
        Self { kind: "kernel", name }
    }

    pub(super) fn constant(name: &'a str) -> Self {
        Self { kind: "constant", name }
    }

    pub(super) fn error(self, reason: impl Into<String>) -> Error {
        Error::Signature { kind: self.kind, name: self.name.into(), reason: reason.into() }
    }

    /// The checks that do not depend on the C++: the parameters fit the device, and textures have formats.
    pub(super) fn check_limits(
        self,
        parameters: &[Parameter],
        checked: bool,
        max_bytes: usize,
    ) -> Result<()> {
        for (index, parameter) in parameters.iter().enumerate().filter(|(_, p)| p.passing == Passing::Texture)
        {
            if let Some(leaf) = parameter.layout.leaves().iter().find(|leaf| leaf.texture.is_none()) {
                let path = leaf.path();
                let ty = leaf.ty;
                return Err(self.error(format!("cannot take parameter {index} as a texture: field {path:?} is a {ty}, which has no texture format")));
            }
        }
        let layouts = parameters.iter().flat_map(|parameter| parameter.cpp_layouts(checked));
        let bytes =
            layouts.fold(0usize, |end, (size, align)| end.next_multiple_of(align).saturating_add(size));
        if bytes > max_bytes {
            return Err(
                self.error(format!("has {bytes} bytes of parameters, but the device allows {max_bytes}"))
            );
        }
        Ok(())
    }

    /// Compares `parameters` with `description`, which the compiler has worked out from the kernel's type.
    pub(super) fn check_types(self, parameters: &[Parameter], description: &str) -> Result<()> {
        let mut actual = description.split(';');
        if actual.next() != Some("kernel") {
            return Err(self.error("is not a __global__ function that returns void"));
        }
        let actual: Vec<_> = actual.collect();
        let declared: Vec<_> = parameters.iter().flat_map(Parameter::cpp_types).collect();
        let same = |actual: &&str, declared: &String| spelling::accepts(actual, declared);
        self.compare(&actual, &declared, same, |ty| ty.to_string(), String::clone)
    }

    /// Compares `parameters` with the sizes that the driver reports.
    pub(super) fn check_sizes(self, parameters: &[Parameter], checked: bool, actual: &[usize]) -> Result<()> {
        let declared = parameters.iter().flat_map(|p| p.cpp_types().into_iter().zip(p.cpp_layouts(checked)));
        let same = |actual: &usize, (_, (size, _)): &(String, (usize, usize))| actual == size;
        self.compare(
            actual,
            &declared.collect::<Vec<_>>(),
            same,
            |size| format!("{size} bytes"),
            |(ty, (size, _))| format!("{ty} ({size} bytes)"),
        )
    }

    fn compare<A, D>(
        self,
        actual: &[A],
        declared: &[D],
        same: impl Fn(&A, &D) -> bool,
        show_actual: impl Fn(&A) -> String,
        show_declared: impl Fn(&D) -> String,
    ) -> Result<()> {
        let differs =
            |&index: &usize| !actual.get(index).zip(declared.get(index)).is_some_and(|(a, d)| same(a, d));
        let Some(index) = (0..actual.len().max(declared.len())).find(differs) else { return Ok(()) };
        let takes = actual.get(index).map_or("nothing".into(), show_actual);
        let given = declared.get(index).map_or("nothing".into(), show_declared);
        let mut reason = format!("takes {takes} as parameter {index}, but was declared with {given}");
        if actual.len() != declared.len() {
            reason +=
                &format!(": it has {} parameters, and the declaration {}", actual.len(), declared.len());
        }
        Err(self.error(reason))
    }
}
