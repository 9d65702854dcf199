//! The runtime's own twins of std and other crates. See its `compiler/library` for how they are written.

use proc_macro2::{Literal, Span, TokenStream};
use quote::{ToTokens, format_ident, quote};
use syn::ext::IdentExt;
use syn::{FnArg, ImplItemFn, ItemImpl, Path, Result, ReturnType, Visibility, parse_quote};

use super::body::{block_expr, closure_parameters};
use super::impls::functions;
use super::signature::{parameter_names, receiver_of, receiver_tokens};
use crate::lower::{Lowering, Mode, TwinForm, twin_name};

/// Makes a `Family` with the IR of each function. Given a marker, it also makes a trait with the
/// signature twins of the `pub` ones, for the types that have the marker.
pub(crate) fn library_family(marker: TokenStream, item: TokenStream) -> Result<TokenStream> {
    let block: ItemImpl = syn::parse2(item)?;
    let name = block.self_ty.to_token_stream().to_string();
    let entries = functions(&block).map(family_entry).collect::<Result<Vec<_>>>()?;
    let mut output = quote! {
        ::inventory::submit!(crate::compiler::library::Family { name: #name, functions: &[#(#entries),*] });
    };
    if !marker.is_empty() {
        let marker: Path = syn::parse2(marker)?;
        let twins = format_ident!("{name}Twins");
        let public = functions(&block).filter(|function| matches!(function.vis, Visibility::Public(_)));
        let signatures = public.map(signature_twins);
        output.extend(quote! {
            #[allow(missing_docs, clippy::wrong_self_convention)]
            pub trait #twins { #(#signatures)* }
            impl<T: ?Sized + crate::compiler::sites::InFamily<#marker>> #twins for T {}
        });
    }
    Ok(output)
}

fn family_entry(function: &ImplItemFn) -> Result<TokenStream> {
    let name = function.sig.ident.unraw().to_string();
    let types = vec![parse_quote!(_); function.sig.inputs.len()];
    let mut parameters = closure_parameters(function.sig.inputs.iter(), &types);
    let receiver = receiver_of(&function.sig).map(|(receiver, _)| receiver);
    let mut lowering = Lowering::new(Mode::Library);
    let mut lowered = lowering.function(
        name.clone(),
        receiver,
        parameters.iter_mut(),
        &mut block_expr(function.block.clone()),
    );
    lowered.is_variadic = function.attrs.iter().any(|attribute| attribute.path().is_ident("variadic"));
    let code = Literal::byte_string(&lowered.encode());
    lowering.mistakes.pop().map_or(Ok(quote!((#name, #code))), Err)
}

/// A library function's signature twins take any arguments, since rustc has checked the real call. A call by path
/// infers `Self` from the receiver, or else from a result that is declared as `Self`, or like `Option<Self>`.
fn signature_twins(function: &ImplItemFn) -> TokenStream {
    let name = function.sig.ident.unraw().to_string();
    let receiver = receiver_of(&function.sig);
    let any = quote!(impl Sized);
    let others = function.sig.inputs.iter().filter(|input| matches!(input, FnArg::Typed(_))).map(|_| &any);
    let path_parameters = match (&receiver, &function.sig.output) {
        (Some((_, ty)), _) => quote!(_: (#ty, #(#others,)*), _: #any),
        (None, ReturnType::Type(_, ty)) if ty.to_token_stream().to_string() == "Self" => {
            quote!(_: #any, _: Self)
        }
        (None, ReturnType::Type(_, ty)) if ty.to_token_stream().to_string().ends_with("< Self >") => {
            quote!(_: #any, _: #ty)
        }
        (None, _) => quote!(_: #any, _: #any),
    };
    let method_parameters = receiver.as_ref().map(|(receiver, _)| {
        let receiver = receiver_tokens(*receiver);
        quote!(#receiver, _: #any, _: #any)
    });
    let needs_size = receiver.is_none_or(|(receiver, _)| receiver == device_elt_ir::Receiver::Value);
    let where_clause = needs_size.then(|| quote!(where Self: Sized));

    let generics = &function.sig.generics;
    let turbofish_forms = if parameter_names(generics).is_empty() { &[false][..] } else { &[false, true] };
    let mut twins = TokenStream::new();
    for (is_method, parameters) in [(false, Some(path_parameters)), (true, method_parameters)] {
        for &has_turbofish in turbofish_forms.iter().filter(|_| parameters.is_some()) {
            let twin = twin_name(&name, TwinForm { is_method, has_turbofish }, Span::call_site());
            let generics = has_turbofish.then_some(generics);
            twins.extend(quote! {
                fn #twin #generics(#parameters) -> crate::compiler::sites::InLibrary<Self> #where_clause {
                    unreachable!()
                }
            });
        }
    }
    twins
}
