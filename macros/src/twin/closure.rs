//! `device!`. The closure is written twice: as it is, for rustc to check and infer its types from, and
//! as a twin. Neither is called.

use proc_macro2::{Span, TokenStream, TokenTree};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::visit_mut::VisitMut;
use syn::{Error, Expr, ExprClosure, Ident, Result};

use super::allow_lints;
use crate::lower::{Lowering, Mode, Refusals};

pub(crate) fn device_closure(input: TokenStream) -> TokenStream {
    let mut tokens = input.into_iter();
    let is_comma = |token: &TokenTree| matches!(token, TokenTree::Punct(punct) if punct.as_char() == ',');
    let runtime: TokenStream = tokens.by_ref().take_while(|token| !is_comma(token)).collect();
    expand(&runtime, tokens.collect()).unwrap_or_else(|mistakes| {
        let mistakes = mistakes.into_compile_error();
        quote!({ #mistakes })
    })
}

fn expand(runtime: &TokenStream, input: TokenStream) -> Result<TokenStream> {
    let mut closure = parse_closure(input)?;
    let mut plain = closure.clone();
    let mut refusals = Refusals::default();
    refusals.visit_expr_closure_mut(&mut closure);

    let mut lowering = closure_lowering(Mode::Typed);
    refusals.add_to(&mut lowering);
    if matches!(closure.output, syn::ReturnType::Default) {
        lowering.note_open_results(&closure.body);
    }
    let lowered = lowering.function("a closure".into(), None, closure.inputs.iter_mut(), &mut closure.body);
    if let Some(mistakes) = std::mem::take(&mut lowering.mistakes).into_iter().reduce(combined) {
        return Err(mistakes);
    }
    closure_lowering(Mode::CapturesOnly).function(
        String::new(),
        None,
        plain.inputs.iter_mut(),
        &mut plain.body,
    );

    // The captures form nested pairs, since there may be any number of them.
    let captures = lowering.captures.take().unwrap_or_default();
    let (mut values, mut names) = (quote!(()), quote!(()));
    for captured in captures.iter().rev() {
        let (place, name) = (&captured.place, &captured.name);
        let span = place.clone().into_iter().last().map_or_else(Span::call_site, |token| token.span());
        let borrow = closure.capture.is_none().then(|| quote_spanned!(span=> &));
        let capture = Ident::new(if borrow.is_some() { "__borrowed" } else { "__moved" }, span);
        values = quote!((#runtime::__private::twin::#capture(#borrow #place), #values));
        names = quote!((#name, #names));
    }
    let see_captures = (!captures.is_empty()).then(|| quote!(let #names = __types.captures();));

    let inputs = plain.inputs.iter();
    let output = &plain.output;
    let body = match &*plain.body {
        Expr::Block(block) if block.label.is_none() => {
            block.block.stmts.iter().map(ToTokens::to_token_stream).collect()
        }
        assignment @ Expr::Assign(_) => assignment.to_token_stream(),
        // The twin has a `return` too, so rustc words a wrong result type alike in both.
        other => quote!(return #other),
    };
    let twin_inputs = closure.inputs.iter().map(|input| match input {
        syn::Pat::Type(typed) => &*typed.pat,
        untyped => untyped,
    });
    let prologue = quote! {
        #see_captures
        let (#(#twin_inputs,)*) = __types.parameters();
    };
    // The twin puts `return` before the body, and rustc cannot parse `return _ = value`.
    let twin_body = match &*closure.body {
        Expr::Assign(assignment) => &Expr::Verbatim(quote!({ #assignment })),
        other => other,
    };
    let head = quote!(*&mut __types.returning() = &||);
    let twin = lowering.sites.into_twin(runtime, &lowered, head, prologue, twin_body);
    let constructor = format_ident!("closure_of_{}", closure.inputs.len());
    let allow_lints = allow_lints();
    // Lowering has written out each field's shorthand, which clippy would blame on the user.
    let closure = quote! {
        #[allow(clippy::redundant_field_names)] &move |#(#inputs),*| #output { #see_captures #body }
    };
    Ok(quote!({
        let (__captures, __types) = #runtime::__private::twin::__ClosureTypes::of(#values);
        __types.#constructor(__captures, #closure, move || {
            #allow_lints
            let __twin = #twin;
            __twin
        })
    }))
}

fn parse_closure(input: TokenStream) -> Result<ExprClosure> {
    let mut expr: Expr = syn::parse::Parser::parse2(
        |input: syn::parse::ParseStream<'_>| {
            let expr = input.parse()?;
            input.parse::<Option<syn::Token![,]>>()?;
            Ok(expr)
        },
        input,
    )?;
    while let Expr::Group(group) = expr {
        expr = *group.expr;
    }
    match expr {
        Expr::Closure(closure) if closure.asyncness.is_some() => {
            Err(Error::new_spanned(closure.asyncness, "device code cannot be `async`"))
        }
        Expr::Closure(closure) if matches!(closure.inputs.len(), 1 | 2) => Ok(closure),
        other => Err(Error::new_spanned(
            other,
            "`device!` takes a closure of one or two parameters, such as `|p| p.mass`",
        )),
    }
}

fn closure_lowering(mode: Mode) -> Lowering {
    let mut lowering = Lowering::new(mode);
    lowering.captures = Some(Vec::new());
    lowering
}

fn combined(mut first: Error, second: Error) -> Error {
    first.combine(second);
    first
}
