//! Asks rustc what a macro cannot see.
//!
//! A twin holds a copy of the body as unreachable code, which rustc types but does not borrow-check or compile. A
//! *slot* is a variable of type `fn(T) -> (T,)`, and *tying* `x` to it writes `slot(x).0`, which makes `T` the type of
//! `x`. A *site* is an expression over slots, placed after the body, whose type tells the runtime one thing: a type's
//! name, or where a callee's twin is. Simplified, with `value(slot)` for a value of the slot's `T`:
//!
//! ```text
//! source   ball.scale(2.0)
//! copy     slot2(slot1(ball).0.scale(slot0(2.0).0)).0
//! site 0   slot0                                                         the literal's type
//! site 1   value(slot1).__twin_of_scale((value(slot0),), value(slot2))   where the twin of `scale` is
//! site 2   slot2                                                         the call's type
//! ```

use std::collections::{BTreeSet, HashMap};
use std::mem;

use device_elt_ir as ir;
use proc_macro2::{Delimiter, Group, Literal, Span, TokenStream, TokenTree};
use quote::{ToTokens, quote, quote_spanned};
use syn::{Expr, Ident};

use super::Lowering;
use super::names::{TwinForm, twin_name};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Slot(usize);

impl Slot {
    /// The slot's name, placed so that rustc shows errors about it at `span`.
    pub(super) fn at(self, span: Span) -> Ident {
        Ident::new(&format!("__slot{}", self.0), Span::call_site().located_at(span))
    }
}

/// How an expression is tied.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Tie {
    Value,
    /// The expression still learns which type is expected of it, which a borrow needs in order to be coerced.
    KeepsExpectedType,
    /// The expression still learns which bounds it must meet, from which a closure takes its parameters' types.
    Closure,
    /// The expression stays a place, so it is not moved and need not be `Sized`.
    Place,
}

#[derive(Default)]
pub(crate) struct Sites {
    slot_count: usize,
    /// The slots of variables and their fields, which are tied only once.
    known_slots: HashMap<String, Slot>,
    sites: Vec<TokenStream>,
    known_sites: HashMap<String, ir::Site>,
    type_slots: HashMap<ir::Site, Slot>,
    constants: Vec<TokenStream>,
    /// The items of the blocks around the present expression, outermost first.
    pub(super) block_items: Vec<TokenStream>,
    twin_names: BTreeSet<String>,
}

impl Sites {
    pub(super) fn new_slot(&mut self) -> Slot {
        self.slot_count += 1;
        Slot(self.slot_count - 1)
    }

    pub(crate) fn add(&mut self, site: TokenStream) -> ir::Site {
        self.sites.push(site);
        self.sites.len() - 1
    }

    /// Adds a site that names items or needs traits, and so must see the items of the blocks around this point.
    pub(super) fn add_in_scope(&mut self, site: TokenStream) -> ir::Site {
        self.add(self.in_scope(site))
    }

    fn in_scope(&self, tokens: TokenStream) -> TokenStream {
        self.block_items.iter().rev().fold(tokens, |inner, items| quote!({ #items #inner }))
    }

    /// Adds a site, or reuses the one that was added under the same `key`.
    pub(super) fn add_once(&mut self, key: String, site: impl FnOnce() -> TokenStream) -> ir::Site {
        if let Some(&known) = self.known_sites.get(&key) {
            return known;
        }
        let added = self.add(site());
        self.known_sites.insert(key, added);
        added
    }

    /// A site that has the slot's type.
    pub(super) fn type_of(&mut self, slot: Slot) -> ir::Site {
        let site = self.add_once(slot.0.to_string(), || slot.at(Span::call_site()).into_token_stream());
        self.type_slots.insert(site, slot);
        site
    }

    /// A site that has the twin of an operator, which must exist.
    pub(super) fn operator(&mut self, method: &str, left: Slot, right: Option<Slot>, span: Span) -> ir::Site {
        let key = format!("{method} {} {:?}", left.0, right.map(|slot| slot.0));
        self.add_once(key, || {
            let number = Literal::u64_unsuffixed(ir::name_number(method));
            let left = left.at(span);
            match right.map(|slot| slot.at(span)) {
                Some(right) => quote_spanned!(span=> __binary::<#number, _, _>(#left, #right)),
                None => quote_spanned!(span=> __unary::<#number, _>(#left)),
            }
        })
    }

    /// A site that has both types, and the user's twin of a standard trait's `method` if there is one.
    pub(super) fn probe(&mut self, method: &str, this: Slot, other: Slot, span: Span) -> ir::Site {
        self.add_once(format!("{method} {} {}", this.0, other.0), || {
            let number = Literal::u64_unsuffixed(ir::name_number(method));
            let slots = [this.at(span), other.at(span)];
            quote_spanned!(span=> (&&&__probe::<#number, _, _>(#(#slots),*)).__found())
        })
    }

    /// The name to call a twin by. It is remembered for the trait `__Missing`, which gives a missing twin our
    /// own error.
    pub(super) fn twin_name(&mut self, function: &str, form: TwinForm, span: Span) -> Ident {
        let name = twin_name(function, form, span);
        self.twin_names.insert(name.to_string());
        name
    }

    /// Makes the host evaluate `value`. Gives the constant's index, and the name of a reference to the constant.
    pub(super) fn constant(&mut self, value: &impl ToTokens, span: Span) -> (usize, Ident) {
        let index = self.constants.len();
        let name = Ident::new(&format!("__constant{index}"), Span::call_site().located_at(span));
        let reference = self.in_scope(quote!(&#value));
        let encode = Ident::new("__encode", span);
        self.constants.push(quote!(let #name = #reference; __twin.constant(#encode(#name));));
        (index, name)
    }

    /// A block that evaluates to the runtime's `Twin`. `head` starts the closure that holds the body,
    /// and `prologue` is its first statements.
    pub(crate) fn into_twin(
        self,
        runtime: &TokenStream,
        function: &ir::Function,
        head: TokenStream,
        prologue: TokenStream,
        body: &Expr,
    ) -> TokenStream {
        // Parsing text is much quicker than building tokens one by one.
        let parse = |text: String| text.parse::<TokenStream>().expect("the text is Rust");
        let slots = parse((0..self.slot_count).map(|slot| format!("let __slot{slot}: __Slot<_>;")).collect());
        let missing = (!self.twin_names.is_empty()).then(|| {
            // With `&self`, rustc would not give our message for a receiver that is a reference.
            let functions: String =
                self.twin_names.iter().map(|name| format!("fn {name}(&mut self) {{}}")).collect();
            parse(format!(
                "trait __Missing {{ {functions} }} impl<T: ?::core::marker::Sized + __InFamily<()>> __Missing for T {{}}"
            ))
        });
        let code = Literal::byte_string(&function.encode());
        let constants = self.constants;
        let sites = nested_tuple(self.sites);
        quote!({
            use #runtime::__private::twin::*;
            #missing
            let mut __twin = __Twin::new(#code, ::core::file!(), ::core::cfg!(debug_assertions));
            let __sites = __SiteList::new();
            #(#constants)*
            let _ = #head {
                __stop();
                #prologue
                #slots
                return #body;
                __sites.are(#sites)
            };
            __sites.complete(__twin)
        })
    }
}

/// Nests the sites in tuples of up to eight, the longest for which the runtime implements `Sites`.
fn nested_tuple(items: Vec<TokenStream>) -> TokenStream {
    if items.len() <= 8 {
        return quote!((#(#items,)*));
    }
    nested_tuple(items.chunks(8).map(|chunk| quote!((#(#chunk,)*))).collect())
}

impl Lowering {
    /// A slot with the type of `expr`, which has been lowered to `lowered`.
    pub(super) fn slot_of(&mut self, expr: &mut Expr, lowered: &ir::Expr, tie: Tie) -> Slot {
        if let ir::Kind::Literal(_, ir::LiteralType::Known(ir::TypeSource::Site(site)))
        | ir::Kind::Call(ir::Callee::Resolved { result: site, .. }, _)
        | ir::Kind::MethodCall(ir::Callee::Resolved { result: site, .. }, ..) = &*lowered.kind
        {
            return self.sites.type_slots[site];
        }
        let key = place_key(lowered);
        if let Some(&known) = key.as_ref().and_then(|key| self.sites.known_slots.get(key)) {
            return known;
        }
        let slot = self.tie(expr, tie);
        self.sites.known_slots.extend(key.map(|key| (key, slot)));
        slot
    }

    /// Like [`slot_of`](Self::slot_of), for an operand that Rust may borrow without being told to.
    pub(super) fn slot_of_borrowed(&mut self, expr: &mut Expr, lowered: &ir::Expr) -> Slot {
        // A move inside a closure would change which `Fn` traits that closure has.
        let is_place = match &*lowered.kind {
            ir::Kind::Index { .. } | ir::Kind::Deref(..) => true,
            ir::Kind::Variable(_) | ir::Kind::Field(..) => self.scope.is_in_closure(),
            _ => false,
        };
        self.slot_of(expr, lowered, if is_place { Tie::Place } else { Tie::Value })
    }

    pub(super) fn tie(&mut self, expr: &mut Expr, tie: Tie) -> Slot {
        let slot = self.sites.new_slot();
        if !self.is_typed() {
            return slot;
        }
        let name = slot.at(Span::call_site());
        let tokens = mem::replace(expr, Expr::PLACEHOLDER).into_token_stream();
        *expr = Expr::Verbatim(match tie {
            Tie::Value => spanning(tokens, |tokens| (name.into_token_stream(), tokens)),
            Tie::KeepsExpectedType => quote!(__expectant(#name, #tokens)),
            Tie::Closure => quote!('__tied: { if false { break '__tied __value(#name); } #tokens }),
            Tie::Place => quote!((*__place(#name, &(#tokens)))),
        });
        slot
    }
}

/// Writes `(callee)(argument).0` over the very span of `tokens`. A type error in the copy then equals
/// the one in the original, and rustc prints it once.
pub(super) fn spanning(
    tokens: TokenStream,
    parts: impl FnOnce(TokenStream) -> (TokenStream, TokenStream),
) -> TokenStream {
    let mut spans = tokens.clone().into_iter().map(|token| token.span());
    let first = spans.next().unwrap_or_else(Span::call_site);
    let last = spans.last().unwrap_or(first);
    let parenthesized = |tokens| {
        let mut group = Group::new(Delimiter::Parenthesis, tokens);
        group.set_span(first);
        TokenTree::from(group)
    };
    let (callee, argument) = parts(tokens);
    let mut output: TokenStream = [parenthesized(callee), parenthesized(argument)].into_iter().collect();
    output.extend(quote_spanned!(last=> .));
    let mut field = Literal::usize_unsuffixed(0);
    field.set_span(last);
    output.extend([TokenTree::from(field)]);
    output
}

/// A key that is the same for each use of one variable, or of one field of a variable.
fn place_key(expr: &ir::Expr) -> Option<String> {
    match &*expr.kind {
        ir::Kind::Variable(variable) => Some(variable.to_string()),
        ir::Kind::Field(base, name) => Some(format!("{}.{name}", place_key(base)?)),
        _ => None,
    }
}
