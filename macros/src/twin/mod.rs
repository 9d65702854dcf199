//! Writes the twins: the hidden items that stand beside the user's code.
//!
//! A function `f` gets two things. Its *body twin* returns its IR and sites. Its *signature twins*, such as
//! `__twin_of_f`, are never called: a call's site names one, rustc resolves that name as it resolves the real
//! call, and the return type says where the body twin is. Simplified, with `N` for a hash of the name:
//!
//! ```text
//! function         impl Ball { fn area(&self) -> f32 { .. } }
//! signature twin   impl Ball { fn __twin_of_area(&self, arguments, result) -> Key<Self, N, ()> { .. } }
//! body twin        impl HasTwin<N, ()> for Ball { fn __twin() -> Twin { .. } }
//! ```

mod body;
mod bounds;
mod closure;
mod impls;
mod library;
mod signature;
#[cfg(test)]
mod tests;
mod traits;

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::parse::Parser;
use syn::{Attribute, Error, Item, LitStr, Path};

pub(crate) use self::closure::device_closure;
pub(crate) use self::library::library_family;

struct Emitter {
    /// The path of the `device-elt` crate.
    runtime: TokenStream,
    mistakes: Vec<Error>,
}

/// The item is kept even after a mistake, so that its uses raise no further errors.
pub(crate) fn device_fn(options: TokenStream, item: TokenStream) -> TokenStream {
    let mut emitter = Emitter { runtime: quote!(::device_elt), mistakes: Vec::new() };
    let parse_option = syn::meta::parser(|meta| {
        if !meta.path.is_ident("crate") {
            return Err(meta.error("unknown option: `#[device_fn]` takes only `crate`"));
        }
        emitter.runtime = meta.value()?.parse::<LitStr>()?.parse::<Path>()?.into_token_stream();
        Ok(())
    });
    let parsed = parse_option.parse2(options);
    emitter.mistakes.extend(parsed.err());

    let mut output = match syn::parse2(item.clone()) {
        Ok(Item::Fn(function)) => {
            let twins = emitter.free_function(function);
            quote!(#item #twins)
        }
        Ok(Item::Impl(block)) => emitter.impl_block(block, item),
        Ok(Item::Trait(declaration)) => emitter.trait_declaration(declaration),
        Ok(_) => {
            let message = "`#[device_fn]` goes on a `fn`, an `impl` or a `trait`";
            emitter.mistakes.push(Error::new(proc_macro2::Span::call_site(), message));
            item
        }
        // rustc reports the syntax error.
        Err(_) => item,
    };
    output.extend(emitter.mistakes.iter().map(Error::to_compile_error));
    output
}

impl Emitter {
    /// The runtime's module of items for twins.
    fn support(&self) -> TokenStream {
        let runtime = &self.runtime;
        quote!(#runtime::__private::twin)
    }
}

/// Silences the lints on a twin, which would repeat the original's warnings and add its own.
fn allow_lints() -> TokenStream {
    quote! {
        #[allow(
            warnings, unused, nonstandard_style, overflowing_literals, private_interfaces, private_bounds,
            clippy::all, clippy::pedantic, clippy::nursery, clippy::restriction
        )]
    }
}

/// The `#[cfg]`s of a function, which its twins must have too.
fn conditions(attributes: &[Attribute]) -> TokenStream {
    let conditions = attributes.iter().filter(|attribute| attribute.path().is_ident("cfg"));
    quote!(#(#conditions)*)
}
