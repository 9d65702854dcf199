//! Patterns.

use device_elt_ir as ir;
use quote::{ToTokens, quote};
use syn::punctuated::Punctuated;
use syn::{Expr, ExprPath, Ident, Pat, PatIdent, PatType, Token, Type};

use super::names::{Case, case_of, last_ident, member_name, mentions, text_of};
use super::scope::SyntacticType;
use super::{Lowering, line_of, main_span, node};

/// What one pattern binds. The alternatives of `a | b` bind the same variables.
struct Bindings {
    /// In a pattern that can fail, a capitalised name is a constant or a variant.
    is_refutable: bool,
    variables: Vec<(Ident, ir::Variable)>,
}

/// How many references a declared type starts with. `None` if the type behind them could be a reference too.
pub(super) fn declared_references(ty: &Type) -> Option<usize> {
    match ty {
        Type::Reference(reference) => Some(1 + declared_references(&reference.elem)?),
        Type::Paren(paren) => declared_references(&paren.elem),
        Type::Group(group) => declared_references(&group.elem),
        Type::Array(_) | Type::Slice(_) | Type::Tuple(_) => Some(0),
        // Any other name could be a generic parameter or an alias.
        _ => (SyntacticType::of(ty) == SyntacticType::Primitive).then_some(0),
    }
}

/// Whether the declared type is a reference without a `_` in it, so that a site can repeat the type.
fn is_named_reference(typed: &PatType) -> bool {
    let is_inferred = mentions(&typed.ty.to_token_stream(), &|word| word == "_");
    matches!(*typed.ty, Type::Reference(_)) && !is_inferred
}

impl Lowering {
    pub(super) fn irrefutable_pattern(&mut self, pattern: &mut Pat) -> ir::Pattern {
        self.whole_pattern(pattern, false)
    }

    pub(super) fn refutable_pattern(&mut self, pattern: &mut Pat) -> ir::Pattern {
        self.whole_pattern(pattern, true)
    }

    fn whole_pattern(&mut self, pattern: &Pat, is_refutable: bool) -> ir::Pattern {
        let mut bindings = Bindings { is_refutable, variables: Vec::new() };
        let lowered = self.pattern(pattern, &mut bindings);
        bindings.variables.iter().for_each(|(name, variable)| self.scope.reveal(name, *variable));
        lowered
    }

    /// Notes what is known of the value that a plain name is bound to.
    pub(super) fn note_evident(&mut self, pattern: &ir::Pattern, evident: SyntacticType) {
        if let ir::Pattern::Bind { variable, by_reference: false, .. } = pattern {
            self.scope.variables[*variable].evident = evident;
        }
    }

    fn pattern(&mut self, pattern: &Pat, bindings: &mut Bindings) -> ir::Pattern {
        match pattern {
            Pat::Wild(_) | Pat::Rest(_) => ir::Pattern::Wild,
            Pat::Paren(paren) => self.pattern(&paren.pat, bindings),
            Pat::Type(typed) => {
                let inner = self.pattern(&typed.pat, bindings);
                self.note_evident(&inner, SyntacticType::of(&typed.ty));
                match declared_references(&typed.ty) {
                    Some(references @ 1..) => ir::Pattern::Coerce(Box::new(inner), references),
                    None if self.is_typed() && is_named_reference(typed) => {
                        let ty = &typed.ty;
                        ir::Pattern::CoerceTo(
                            Box::new(inner),
                            self.sites.add_in_scope(quote!(__slot_of::<#ty>())),
                        )
                    }
                    _ => inner,
                }
            }
            Pat::Ident(name) => self.name_pattern(name, bindings),
            Pat::Path(path) => self.path_pattern(path),
            Pat::Lit(literal) => ir::Pattern::Equal(self.pattern_value(&mut Expr::Lit(literal.clone()))),
            Pat::Range(range) => {
                let (start, end, inclusive) = self.range(&mut range.clone(), Self::pattern_value);
                ir::Pattern::Range { start, end, inclusive }
            }
            Pat::Reference(reference) => {
                ir::Pattern::Reference(Box::new(self.pattern(&reference.pat, bindings)))
            }
            Pat::Or(either) => {
                ir::Pattern::Either(either.cases.iter().map(|case| self.pattern(case, bindings)).collect())
            }
            Pat::Tuple(tuple) => ir::Pattern::Fields(None, self.positional(&tuple.elems, bindings)),
            Pat::TupleStruct(tuple) => ir::Pattern::Fields(
                Some(text_of(last_ident(&tuple.path))),
                self.positional(&tuple.elems, bindings),
            ),
            Pat::Struct(record) => {
                let fields = record.fields.iter().map(|field| {
                    (ir::Position::Named(member_name(&field.member)), self.pattern(&field.pat, bindings))
                });
                ir::Pattern::Fields(Some(text_of(last_ident(&record.path))), fields.collect())
            }
            Pat::Slice(slice) => {
                let mut before: Vec<_> =
                    slice.elems.iter().map(|item| self.pattern(item, bindings)).collect();
                let mut from_rest =
                    before.split_off(slice.elems.iter().take_while(|item| !is_rest(item)).count());
                let rest = (!from_rest.is_empty()).then(|| Box::new(from_rest.remove(0)));
                ir::Pattern::Slice { before, rest, after: from_rest }
            }
            other => {
                self.refuse(other, "device code does not have this kind of pattern");
                ir::Pattern::Wild
            }
        }
    }

    fn name_pattern(&mut self, name: &PatIdent, bindings: &mut Bindings) -> ir::Pattern {
        let is_plain = name.by_ref.is_none() && name.mutability.is_none() && name.subpat.is_none();
        if is_plain && bindings.is_refutable && case_of(&text_of(&name.ident)) != Case::Lower {
            return self.path_pattern(&ExprPath {
                attrs: Vec::new(),
                qself: None,
                path: name.ident.clone().into(),
            });
        }
        let by_reference = name.by_ref.is_some();
        let mutable = name.mutability.is_some() && !by_reference;
        let earlier = bindings.variables.iter().find(|(known, _)| *known == name.ident);
        let variable = earlier.map(|(_, variable)| *variable).unwrap_or_else(|| {
            let variable = self.scope.fresh(mutable);
            bindings.variables.push((name.ident.clone(), variable));
            variable
        });
        let inner = name.subpat.as_ref().map(|(_, inner)| Box::new(self.pattern(inner, bindings)));
        ir::Pattern::Bind { variable, mutable, by_reference, inner }
    }

    fn path_pattern(&mut self, path: &ExprPath) -> ir::Pattern {
        let name = text_of(last_ident(&path.path));
        match case_of(&name) {
            Case::Camel => ir::Pattern::Unit(name),
            _ => ir::Pattern::Equal(self.pattern_value(&mut Expr::Path(path.clone()))),
        }
    }

    /// Lowers a literal or a constant in a pattern. A pattern must not be rewritten, so callers pass a copy.
    fn pattern_value(&mut self, value: &mut Expr) -> ir::Expr {
        let line = line_of(main_span(value));
        self.literal(value, Some(ir::LiteralType::OfContext))
            .unwrap_or_else(|| node(line, self.constant(value)))
    }

    fn positional(
        &mut self,
        items: &Punctuated<Pat, Token![,]>,
        bindings: &mut Bindings,
    ) -> Vec<(ir::Position, ir::Pattern)> {
        let rest = items.iter().position(is_rest).unwrap_or(items.len());
        let field = |(index, item): (usize, &Pat)| {
            let position = match index < rest {
                true => ir::Position::Named(index.to_string()),
                false => ir::Position::FromEnd(items.len() - index),
            };
            (position, self.pattern(item, bindings))
        };
        items.iter().enumerate().filter(|(index, _)| *index != rest).map(field).collect()
    }
}

/// `..` or `name @ ..`.
fn is_rest(pattern: &Pat) -> bool {
    match pattern {
        Pat::Ident(name) => name.subpat.as_ref().is_some_and(|(_, inner)| is_rest(inner)),
        other => matches!(other, Pat::Rest(_)),
    }
}
