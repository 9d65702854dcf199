//! Calls. The real call stays in the body, so that inference is Rust's own. The call's site repeats it on the
//! callee's signature twin, with values of the same types.

use device_elt_ir as ir;
use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::punctuated::Punctuated;
use syn::{Expr, ExprPath, PathArguments, Token};

use super::names::{
    Case, SELF, TwinForm, case_of, is_associated, last_ident, may_be_library_function, operator_method,
    parent_name, text_of, twin_name, twins_of_trait,
};
use super::sites::{Slot, Tie};
use super::{Lowering, Mode, line_of, node};

const RECURSION: &str = "device code cannot be recursive, since every call is inlined: write a loop";

/// What a call's site passes to the twin.
struct Types {
    /// An expression for a tuple of values with the arguments' types.
    arguments: TokenStream,
    first_argument: Option<Slot>,
    result: Slot,
}

impl Types {
    fn new(arguments: &[Slot], result: Slot, span: Span) -> Self {
        let names = arguments.iter().map(|slot| slot.at(span));
        // Behind the `*`, a value keeps its own type, and is then coerced as the real argument is.
        Self { arguments: quote!((#(*__at(#names),)*)), first_argument: arguments.first().copied(), result }
    }
}

/// How to tie a call's result. In `fold(0, |total, item| total.pow(item))`, the type that is expected of the
/// call settles the closure's parameter types, so the tie must pass that expectation on.
fn result_tie(arguments: &[ir::Expr]) -> Tie {
    let has_closure = arguments.iter().any(|argument| matches!(*argument.kind, ir::Kind::Closure(_)));
    if has_closure && arguments.len() > 1 { Tie::KeepsExpectedType } else { Tie::Value }
}

/// Borrows a receiver like that of `items[1..4].try_into()`, as Rust does, since a subslice has no size.
fn borrowed_if_subslice(receiver: ir::Expr) -> ir::Expr {
    match &*receiver.kind {
        ir::Kind::Index { index, .. } if matches!(*index.kind, ir::Kind::Range { .. }) => {
            node(receiver.line, ir::Kind::Borrow { place: receiver, mutable: false })
        }
        _ => receiver,
    }
}

impl Lowering {
    /// Notes the parts of a closure's `result`, whose types may only be inferred after the closure.
    pub(crate) fn note_open_results(&mut self, result: &Expr) {
        fn tail(block: &syn::Block) -> Option<&Expr> {
            if let Some(syn::Stmt::Expr(tail, None)) = block.stmts.last() { Some(tail) } else { None }
        }
        let parts: Vec<&Expr> = match result {
            Expr::Paren(paren) => vec![&paren.expr],
            Expr::Group(group) => vec![&group.expr],
            Expr::Block(block) => Vec::from_iter(tail(&block.block)),
            Expr::Tuple(tuple) => tuple.elems.iter().collect(),
            Expr::Array(array) => array.elems.iter().collect(),
            Expr::If(branch) => tail(&branch.then_branch)
                .into_iter()
                .chain(branch.else_branch.iter().map(|(_, other)| &**other))
                .collect(),
            Expr::Match(choice) => choice.arms.iter().map(|arm| &*arm.body).collect(),
            Expr::Call(call) if matches!(&*call.func, Expr::Path(path) if path.path.is_ident("Some")) => {
                call.args.iter().collect()
            }
            _ => return self.open_results.push(result),
        };
        parts.into_iter().for_each(|part| self.note_open_results(part));
    }

    pub(super) fn call(&mut self, expr: &mut Expr) -> ir::Kind {
        let Expr::Call(call) = expr else { unreachable!("the caller has matched it") };
        while let Expr::Group(group) = &mut *call.func {
            *call.func = std::mem::replace(&mut group.expr, Expr::PLACEHOLDER);
        }
        let path = match &*call.func {
            Expr::Path(path) if path.path.get_ident().is_none_or(|name| self.scope.find(name).is_none()) => {
                path.clone()
            }
            _ => return ir::Kind::CallValue(self.expr(&mut call.func), self.each(call.args.iter_mut())),
        };
        let span = last_ident(&path.path).span();
        let name = text_of(last_ident(&path.path));
        if case_of(&name) != Case::Lower {
            let fields =
                (0..).map(|index: usize| index.to_string()).zip(self.each(call.args.iter_mut())).collect();
            return ir::Kind::Construct(ir::Construct {
                name: self.constructor(&path.path, expr),
                fields,
                base: None,
            });
        }
        let parent = parent_name(&path.path);
        if self.own_names.contains(&parent.iter().chain([&name]).cloned().collect::<Vec<_>>().join("::")) {
            return self.refuse(path, RECURSION);
        }

        if self.mode == Mode::Library {
            return ir::Kind::Call(self.library_callee(&path), self.each(call.args.iter_mut()));
        }
        if call.args.is_empty() && matches!(&*name, "size_of" | "align_of") && !is_associated(&path) {
            return self.constant(expr);
        }
        // rustc types a closure after the other arguments, but only if it stands there untied.
        if call.args.iter().any(|argument| matches!(argument, Expr::Closure(_))) {
            let arguments = self.each(call.args.iter_mut());
            let item = self.tie(&mut call.func, Tie::Value);
            let function = item.at(span);
            let unknown = arguments.iter().map(|_| quote!(_));
            let tuple = quote_spanned!(span=> __arguments::<_, (#(#unknown,)*), _>(#function));
            let types = Types {
                arguments: tuple,
                first_argument: None,
                result: self.tie(expr, result_tie(&arguments)),
            };
            let item = may_be_library_function(&name).then_some(item);
            return ir::Kind::Call(self.path_callee(path, item, types), arguments);
        }
        let (mut arguments, slots) = self.arguments(&mut call.args);
        let item = (!is_associated(&path) && may_be_library_function(&name))
            .then(|| self.tie(&mut call.func, Tie::Value));
        let result = self.tie(expr, Tie::Value);
        if name == "take" && parent.as_deref() == Some("mem") {
            arguments.push(self.default_value(result, span));
            return ir::Kind::Call(ir::Callee::Library("Mem".into(), "replace".into()), arguments);
        }
        // In an impl of the user's own trait with a `sqrt`, `f32::sqrt(self)` means the inherent method. Called by
        // path, the two twins would be ambiguous; called as a method, the inherent one's twin comes first.
        if is_associated(&path)
            && path.qself.is_none()
            && self.impl_methods.contains(&name)
            && parent.as_ref().is_some_and(|parent| self.self_type_names.contains(parent))
            && let [receiver, others @ ..] = &slots[..]
        {
            let callee = self.method_callee(name, *receiver, None, Types::new(others, result, span), span);
            return ir::Kind::MethodCall(callee, arguments.remove(0), arguments);
        }
        ir::Kind::Call(self.path_callee(path, item, Types::new(&slots, result, span)), arguments)
    }

    /// A function that is named but not called, whose types come from its `Fn` impl.
    pub(super) fn function_value(&mut self, expr: &mut Expr) -> ir::Kind {
        let Expr::Path(path) = expr.clone() else { unreachable!("the caller has matched it") };
        if self.mode == Mode::Library {
            return ir::Kind::Function(self.library_callee(&path));
        }
        let span = last_ident(&path.path).span();
        let item = self.tie(expr, Tie::Value);
        let function = item.at(span);
        let (first, result) = (self.sites.new_slot(), self.sites.new_slot());
        let slots = [first.at(span), result.at(span)];
        self.sites.add(quote_spanned!(span=> __signature(#function, #(#slots),*)));
        let arguments = quote_spanned!(span=> __arguments(#function));
        let item = may_be_library_function(&text_of(last_ident(&path.path))).then_some(item);
        ir::Kind::Function(self.path_callee(
            path,
            item,
            Types { arguments, first_argument: Some(first), result },
        ))
    }

    pub(super) fn method_call(&mut self, expr: &mut Expr) -> ir::Kind {
        let has_open_type = self.open_results.contains(&std::ptr::from_ref(expr));
        let Expr::MethodCall(call) = expr else { unreachable!("the caller has matched it") };
        let name = text_of(&call.method);
        let span = call.method.span();
        let receiver = self.expr(&mut call.receiver);
        let is_on_self = matches!(&*call.receiver, Expr::Path(path) if path.path.is_ident(SELF));
        if is_on_self && self.own_names.contains(&format!("self.{name}")) {
            return self.refuse(&call.method, RECURSION);
        }
        let (mut arguments, slots) = self.arguments(&mut call.args);
        if self.mode == Mode::Library {
            return ir::Kind::MethodCall(ir::Callee::Dynamic(name), receiver, arguments);
        }
        let receiver_slot = self.slot_of_borrowed(&mut call.receiver, &receiver);
        let turbofish = call.turbofish.as_ref().map(ToTokens::to_token_stream);
        let result = self.tie(expr, result_tie(&arguments));
        match &*name {
            // A search for the user's impl would make rustc settle on a generic one before the result's type
            // is known. So this site has only the two types.
            "into" if arguments.is_empty() && has_open_type => {
                let slots = [result.at(span), receiver_slot.at(span)];
                let site = self.sites.add(quote_spanned!(span=> __probe::<0, _, _>(#(#slots),*)));
                ir::Kind::Call(ir::Callee::Convert { site, fallible: false }, vec![receiver])
            }
            "into" | "try_into" if arguments.is_empty() => ir::Kind::Call(
                self.conversion(name == "try_into", receiver_slot, result, span),
                vec![borrowed_if_subslice(receiver)],
            ),
            "unwrap_or_default" if arguments.is_empty() => {
                arguments.push(self.default_value(result, span));
                ir::Kind::MethodCall(ir::Callee::Dynamic("unwrap_or".into()), receiver, arguments)
            }
            _ => {
                let types = Types::new(&slots, result, span);
                ir::Kind::MethodCall(
                    self.method_callee(name, receiver_slot, turbofish, types, span),
                    receiver,
                    arguments,
                )
            }
        }
    }

    fn arguments(&mut self, arguments: &mut Punctuated<Expr, Token![,]>) -> (Vec<ir::Expr>, Vec<Slot>) {
        let lower = |argument: &mut Expr| {
            // A borrow that is the whole argument is not counted, since Rust can still coerce it after a plain tie.
            let before = self.expectant_count + usize::from(matches!(argument, Expr::Reference(_)));
            let lowered = self.expr(argument);
            let tie = if self.expectant_count > before { Tie::KeepsExpectedType } else { Tie::Value };
            let slot = match *lowered.kind {
                // Moving a `&mut` into the slot would make a closure around it `FnOnce`.
                ir::Kind::Variable(_) | ir::Kind::Field(..) => self.slot_of_borrowed(argument, &lowered),
                ir::Kind::Closure(_) => self.tie(argument, Tie::Closure),
                _ => self.slot_of(argument, &lowered, tie),
            };
            (lowered, slot)
        };
        arguments.iter_mut().map(lower).unzip()
    }

    fn method_callee(
        &mut self,
        name: String,
        receiver: Slot,
        turbofish: Option<TokenStream>,
        types: Types,
        span: Span,
    ) -> ir::Callee {
        let form = TwinForm { is_method: true, has_turbofish: turbofish.is_some() };
        let twin = self.sites.twin_name(&name, form, span);
        let receiver = receiver.at(span);
        let result = types.result.at(span);
        let arguments = types.arguments;
        // If the real call does not type-check, its result has the error type, and so has the tuple around
        // the receiver. rustc then reports no second error for the site.
        let site = quote_spanned! {span=>
            (*(#result, __at(#receiver)).1).#twin #turbofish(#arguments, __value(#result))
        };
        ir::Callee::Resolved {
            name,
            site: self.sites.add_in_scope(site),
            result: self.sites.type_of(types.result),
        }
    }

    fn path_callee(&mut self, mut path: ExprPath, item: Option<Slot>, types: Types) -> ir::Callee {
        let associated = is_associated(&path);
        let parent = parent_name(&path.path).unwrap_or_default();
        let name = text_of(last_ident(&path.path));
        let span = last_ident(&path.path).span();
        match (&*name, types.first_argument) {
            ("default", _) if associated => return self.default_callee(types.result, span),
            ("from" | "into" | "try_from" | "try_into", Some(from)) if associated => {
                return self.conversion(name.starts_with("try"), from, types.result, span);
            }
            _ if operator_method(&parent).is_some_and(|method| method == name) => {
                self.refuse(
                    &path,
                    "device code has operators only as symbols: write `a + b`, or `|a, b| a + b`",
                );
                return ir::Callee::Intrinsic(name);
            }
            _ => {}
        }

        let last = path.path.segments.last_mut().expect("a path has a segment");
        let form = TwinForm { is_method: false, has_turbofish: !last.arguments.is_none() };
        let result = types.result.at(span);
        let arguments = types.arguments;
        let site = if associated {
            last.ident = self.sites.twin_name(&name, form, span);
            let callee = match twins_of_trait(&parent, span) {
                Some(twins) => quote!(#twins::#last),
                None => path.to_token_stream(),
            };
            quote_spanned!(span=> #callee(#arguments, __value(#result)))
        } else {
            // `#[device_fn]` makes a type with the function's name. The inner `use` imports that type as
            // `__Callee` if it exists, and otherwise leaves the outer `__Callee`, the fallback, visible.
            let mut turbofish =
                std::mem::replace(&mut last.arguments, PathArguments::None).into_token_stream();
            let mut twin = self.sites.twin_name("call", form, span);
            let fallback = if item.is_some() { quote!(__LibraryFunction) } else { quote!(__NoFunctionTwin) };
            if item.is_some() {
                // The library's functions differ in their number of generic parameters, so the turbofish is dropped.
                turbofish = TokenStream::new();
                twin = twin_name("call", TwinForm { has_turbofish: false, ..form }, span);
            }
            quote_spanned! {span=> {
                type __Callee = #fallback;
                { use #path as __Callee; __twin_found(__Callee::#twin #turbofish(#arguments, __value(#result))) }
            }}
        };
        let site = self.sites.add_in_scope(site);
        let result = self.sites.type_of(types.result);
        match item.filter(|_| !associated) {
            Some(item) => ir::Callee::MaybeLibrary { site, item: self.sites.type_of(item), result },
            None => ir::Callee::Resolved { name, site, result },
        }
    }

    fn conversion(&mut self, fallible: bool, from: Slot, result: Slot, span: Span) -> ir::Callee {
        ir::Callee::Convert { site: self.sites.probe("from", result, from, span), fallible }
    }

    fn default_callee(&mut self, result: Slot, span: Span) -> ir::Callee {
        let result = result.at(span);
        ir::Callee::Default(
            self.sites.add(quote_spanned!(span=> __has_default((&&__type_of(#result)).__default()))),
        )
    }

    fn default_value(&mut self, ty: Slot, span: Span) -> ir::Expr {
        node(line_of(span), ir::Kind::Call(self.default_callee(ty, span), Vec::new()))
    }

    fn library_callee(&mut self, path: &ExprPath) -> ir::Callee {
        let name = text_of(last_ident(&path.path));
        match parent_name(&path.path) {
            Some(parent) if parent == "intrinsic" => ir::Callee::Intrinsic(name),
            Some(family) => ir::Callee::Library(family, name),
            None => {
                self.refuse(path, "this is neither a variable, nor a family's function, nor an intrinsic");
                ir::Callee::Intrinsic(name)
            }
        }
    }
}
