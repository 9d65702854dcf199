//! Expressions: hands each kind to its module, and lowers the kinds that name or build values.

use std::mem;

use device_elt_ir as ir;
use proc_macro2::Span;
use quote::{ToTokens, quote, quote_spanned};
use syn::{Expr, ExprClosure, ExprRange, Ident, Path, RangeLimits, UnOp};

use super::names::{Case, SELF, case_of, last_ident, member_name, parent_name, text_of};
use super::sites::{Tie, spanning};
use super::{Captured, Lowering, Mode, line_of, main_span, node};

impl Lowering {
    pub(super) fn expr(&mut self, expr: &mut Expr) -> ir::Expr {
        if let Some(literal) = self.literal(expr, None) {
            return literal;
        }
        let line = line_of(main_span(expr));
        if let Some(variable) = self.capture(expr) {
            return node(line, ir::Kind::Variable(variable));
        }
        let kind = match expr {
            Expr::Paren(paren) => return self.expr(&mut paren.expr),
            Expr::Group(group) => return self.expr(&mut group.expr),
            Expr::Path(_) => self.path(expr),
            Expr::Const(_) | Expr::Lit(_) => self.constant(expr),
            Expr::Tuple(tuple) => ir::Kind::Tuple(self.each(tuple.elems.iter_mut())),
            Expr::Array(array) => ir::Kind::Array(self.each(array.elems.iter_mut())),
            Expr::Repeat(repeat) => {
                let item = self.expr(&mut repeat.expr);
                let slot = self.tie(expr, Tie::Value);
                ir::Kind::Repeat(item, self.sites.type_of(slot))
            }
            Expr::Struct(literal) => {
                let fields = literal.fields.iter_mut().map(|field| {
                    field.colon_token.get_or_insert_default();
                    (member_name(&field.member), self.expr(&mut field.expr))
                });
                let fields = fields.collect();
                let base = literal.rest.as_mut().map(|base| self.expr(base));
                let path = literal.path.clone();
                ir::Kind::Construct(ir::Construct { name: self.constructor(&path, expr), fields, base })
            }
            Expr::Range(range) => {
                let (start, end, inclusive) = self.range(range, Self::expr);
                ir::Kind::Range { start, end, inclusive }
            }
            Expr::Closure(closure) => self.closure(closure),

            Expr::Field(field) => ir::Kind::Field(self.expr(&mut field.base), member_name(&field.member)),
            Expr::Index(indexing) => self.index(indexing),
            Expr::Reference(reference) => {
                self.expectant_count += 1;
                let mutable = reference.mutability.is_some();
                if mutable {
                    self.refuse_changed_capture(&reference.expr);
                }
                ir::Kind::Borrow { place: self.expr(&mut reference.expr), mutable }
            }
            Expr::Unary(unary) => {
                let operand = self.expr(&mut unary.expr);
                match unary.op {
                    UnOp::Deref(_) => {
                        let slot = self.is_typed().then(|| self.slot_of_borrowed(&mut unary.expr, &operand));
                        ir::Kind::Deref(operand, slot.map(|slot| self.sites.type_of(slot)))
                    }
                    _ => self.unary_operator(unary, operand),
                }
            }
            Expr::Binary(binary) => self.binary(binary),
            Expr::Assign(assign) => self.assign(&mut assign.left, &mut assign.right),
            Expr::Cast(_) => self.cast(expr),
            Expr::Call(_) => self.call(expr),
            Expr::MethodCall(_) => self.method_call(expr),
            Expr::Macro(call) => self.macro_call(&mut call.mac),
            _ => self.control_flow(expr),
        };
        node(line, kind)
    }

    pub(super) fn each<'e>(&mut self, exprs: impl Iterator<Item = &'e mut Expr>) -> Vec<ir::Expr> {
        exprs.map(|expr| self.expr(expr)).collect()
    }

    /// The range's start, its end, and whether it includes the end.
    pub(super) fn range(
        &mut self,
        range: &mut ExprRange,
        lower: fn(&mut Self, &mut Expr) -> ir::Expr,
    ) -> (Option<ir::Expr>, Option<ir::Expr>, bool) {
        let start = range.start.as_mut().map(|start| lower(self, start));
        let end = range.end.as_mut().map(|end| lower(self, end));
        (start, end, matches!(range.limits, RangeLimits::Closed(_)))
    }

    /// The local variable that `expr` names, if it does.
    pub(super) fn variable(&mut self, expr: &mut Expr) -> Option<ir::Variable> {
        let Expr::Path(path) = expr else { return None };
        let mut ident = path.path.get_ident().filter(|_| path.qself.is_none())?.clone();
        if ident == "self" && self.captures.is_none() {
            ident = Ident::new(SELF, ident.span());
            path.path = ident.clone().into();
        }
        let variable = self.scope.find(&ident)?;
        self.scope.note_use(variable);
        Some(variable)
    }

    fn path(&mut self, expr: &mut Expr) -> ir::Kind {
        if let Some(variable) = self.variable(expr) {
            return ir::Kind::Variable(variable);
        }
        let Expr::Path(path) = expr else { unreachable!("the caller has matched it") };
        let name = text_of(last_ident(&path.path));
        match case_of(&name) {
            Case::Upper => self.constant(expr),
            Case::Lower => self.function_value(expr),
            Case::Camel => {
                let path = path.path.clone();
                let constructor = self.constructor(&path, expr);
                if matches!(&*name, "Some" | "Ok" | "Err") && constructor.site.is_none() {
                    return ir::Kind::Function(ir::Callee::Constructor(constructor));
                }
                ir::Kind::Construct(ir::Construct { name: constructor, fields: Vec::new(), base: None })
            }
        }
    }

    pub(super) fn constant(&mut self, expr: &mut Expr) -> ir::Kind {
        if self.mode == Mode::Library {
            return self.refuse(&*expr, "the library has no constants");
        }
        let (index, reference) = self.sites.constant(expr, main_span(expr));
        if self.is_typed() {
            let tokens = expr.to_token_stream();
            *expr = Expr::Verbatim(spanning(tokens, |_| (quote!(__read), quote!(#reference))));
        }
        ir::Kind::Constant(index)
    }

    /// The struct or variant that `expr` builds, whose name is `path`.
    pub(super) fn constructor(&mut self, path: &Path, expr: &mut Expr) -> ir::Constructor {
        let ident = last_ident(path);
        let name = text_of(ident);
        let parent = parent_name(path);
        let is_prelude = parent.is_none() && matches!(&*name, "None" | "Some" | "Ok" | "Err");
        let site = (self.is_typed() && !is_prelude).then(|| {
            let is_plain = matches!(expr, Expr::Path(_) | Expr::Struct(_));
            let slot =
                self.tie(expr, if is_plain { Tie::Value } else { Tie::KeepsExpectedType }).at(ident.span());
            self.sites.add(quote_spanned!(ident.span()=> (&&__type_of(#slot)).__described()))
        });
        ir::Constructor { name, parent, site }
    }

    fn closure(&mut self, closure: &mut ExprClosure) -> ir::Kind {
        if let Some(keyword) = closure.asyncness {
            return self.refuse(keyword, "device code cannot be `async`");
        }
        self.expectant_count += 1;
        let entered = self.scope.enter();
        self.scope.open_closure();
        let parameters = closure.inputs.iter_mut().map(|input| self.irrefutable_pattern(input)).collect();
        let body = self.expr(&mut closure.body);
        let captures = self.scope.close_closure(closure.capture.is_some());
        self.scope.leave(entered);
        if self.is_typed() {
            let body = mem::replace(&mut *closure.body, Expr::PLACEHOLDER);
            *closure.body = Expr::Verbatim(quote!({ __stop(); #body }));
        }
        ir::Kind::Closure(ir::Closure { captures, parameters, body })
    }

    /// The name in `expr`, if that is a variable from outside a `device!` closure.
    pub(super) fn free_variable<'e>(&self, expr: &'e Expr) -> Option<&'e Ident> {
        self.captures.as_ref()?;
        match expr {
            Expr::Group(group) => self.free_variable(&group.expr),
            Expr::Path(path) if path.qself.is_none() => (path.path.get_ident())
                .filter(|ident| case_of(&text_of(ident)) == Case::Lower && self.scope.find(ident).is_none()),
            _ => None,
        }
    }

    /// Captures a free variable, or only the field of it that `expr` names, as Rust's closures do.
    fn capture(&mut self, expr: &mut Expr) -> Option<ir::Variable> {
        self.captures.as_ref()?;
        let mut root = &*expr;
        while let Expr::Field(field) = root {
            root = &field.base;
        }
        let ident = self.free_variable(root)?.clone();
        let keeps_name = std::ptr::eq(root, expr) && ident != "self";
        let place = expr.to_token_stream();
        let text = place.to_string();
        let captures = self.captures.as_mut()?;
        let index = captures.iter().position(|known| known.place.to_string() == text).unwrap_or_else(|| {
            let own_name = Ident::new(&format!("__capture{}", captures.len()), Span::call_site());
            let name = if keeps_name { ident.clone() } else { own_name };
            captures.push(Captured { place, name, variable: self.scope.fresh_outermost() });
            captures.len() - 1
        });
        if !keeps_name {
            let mut name = captures[index].name.clone();
            name.set_span(name.span().located_at(ident.span()));
            *expr = Expr::Verbatim(name.into_token_stream());
        }
        let variable = captures[index].variable;
        self.scope.note_use(variable);
        Some(variable)
    }
}
