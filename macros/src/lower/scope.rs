//! Resolves variables and labels, and finds what closures capture.

use device_elt_ir as ir;
use syn::{Ident, Lifetime, Type};

use super::names::{primitive_name, text_of};

/// What syntax alone shows of a type. Operators on primitives need no site, which spares rustc work.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum SyntacticType {
    Primitive,
    /// An array or slice, perhaps behind references.
    Sequence {
        of_primitives: bool,
    },
    #[default]
    Unknown,
}

impl SyntacticType {
    pub(super) fn of(ty: &Type) -> Self {
        let sequence = |item| Self::Sequence { of_primitives: primitive_name(item).is_some() };
        match ty {
            Type::Array(array) => sequence(&array.elem),
            Type::Slice(slice) => sequence(&slice.elem),
            Type::Reference(reference) if primitive_name(&reference.elem).is_none() => {
                Self::of(&reference.elem)
            }
            _ if primitive_name(ty).is_some() => Self::Primitive,
            _ => Self::Unknown,
        }
    }
}

pub(super) struct Declaration {
    pub(super) mutable: bool,
    pub(super) evident: SyntacticType,
    /// How many closures are around the declaration.
    depth: usize,
}

struct OpenLabel {
    name: Option<Ident>,
    is_loop: bool,
    label: ir::Label,
}

#[derive(Default)]
pub(super) struct Scope {
    pub(super) variables: Vec<Declaration>,
    /// The variables in scope, innermost last.
    visible: Vec<(String, Ident, ir::Variable)>,
    /// For each closure that is being lowered, the outer variables that it uses.
    closures: Vec<Vec<ir::Variable>>,
    labels: Vec<OpenLabel>,
    label_count: usize,
}

impl Scope {
    /// A variable that no name refers to yet.
    pub(super) fn fresh(&mut self, mutable: bool) -> ir::Variable {
        self.variables.push(Declaration {
            mutable,
            evident: SyntacticType::Unknown,
            depth: self.closures.len(),
        });
        self.variables.len() - 1
    }

    /// A variable of the outermost function, whichever closure is being lowered.
    pub(super) fn fresh_outermost(&mut self) -> ir::Variable {
        let variable = self.fresh(false);
        self.variables[variable].depth = 0;
        variable
    }

    pub(super) fn reveal(&mut self, name: &Ident, variable: ir::Variable) {
        self.visible.push((text_of(name), name.clone(), variable));
    }

    /// Starts a block, and gives the mark to pass to [`leave`](Self::leave) at its end.
    pub(super) fn enter(&self) -> usize {
        self.visible.len()
    }

    pub(super) fn leave(&mut self, entered: usize) {
        self.visible.truncate(entered);
    }

    pub(super) fn find(&self, ident: &Ident) -> Option<ir::Variable> {
        let name = text_of(ident);
        let candidates: Vec<_> = self.visible.iter().rev().filter(|(known, ..)| *known == name).collect();
        // `macro_rules!` can make two variables of one name that do not shadow each other.
        let same_hygiene = match candidates.len() {
            0 | 1 => None,
            _ => candidates.iter().find(|(_, declared, _)| hygiene(declared) == hygiene(ident)),
        };
        same_hygiene.or(candidates.first()).map(|(.., variable)| *variable)
    }

    /// Makes each closure between the variable's declaration and this use capture the variable.
    pub(super) fn note_use(&mut self, variable: ir::Variable) {
        for captures in &mut self.closures[self.variables[variable].depth..] {
            if !captures.contains(&variable) {
                captures.push(variable);
            }
        }
    }

    pub(super) fn is_in_closure(&self) -> bool {
        !self.closures.is_empty()
    }

    pub(super) fn open_closure(&mut self) {
        self.closures.push(Vec::new());
    }

    /// A variable that cannot change is always copied, so the closure may outlive it.
    pub(super) fn close_closure(&mut self, is_move: bool) -> Vec<ir::Capture> {
        let captured = self.closures.pop().unwrap_or_default().into_iter();
        let capture = |variable: usize| ir::Capture {
            variable,
            by_reference: !is_move && self.variables[variable].mutable,
        };
        captured.map(capture).collect()
    }

    pub(super) fn open_label(&mut self, name: Option<&syn::Label>, is_loop: bool) -> ir::Label {
        let label = self.label_count;
        self.label_count += 1;
        self.labels.push(OpenLabel { name: name.map(|name| name.name.ident.clone()), is_loop, label });
        label
    }

    pub(super) fn close_label(&mut self) {
        self.labels.pop();
    }

    /// The target of a `break` or `continue`. rustc reports a missing target, so any number will do then.
    pub(super) fn find_label(&self, name: Option<&Lifetime>) -> ir::Label {
        let is_meant = |open: &&OpenLabel| match name {
            Some(name) => open.name.as_ref() == Some(&name.ident),
            None => open.is_loop,
        };
        self.labels.iter().rfind(is_meant).map_or(0, |open| open.label)
    }
}

/// The identifier's hygiene context. A span prints as `#context bytes(..)`, and stable Rust has no other way
/// to compare contexts.
fn hygiene(ident: &Ident) -> Option<String> {
    format!("{:?}", ident.span()).split(' ').next().map(String::from)
}
