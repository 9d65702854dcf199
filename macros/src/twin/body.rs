//! The body twin of a function.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::visit_mut::VisitMut;
use syn::{
    Block, Error, Expr, ExprBlock, FnArg, Ident, Pat, PatType, PathArguments, ReturnType, Safety, Stmt, Type,
    TypeParamBound, parse_quote,
};

use super::Emitter;
use super::signature::Function;
use crate::lower::{Lowering, Mode, Refusals, SELF, mentions};

/// A function's parameters, written as a closure's. `types` includes the receiver's type.
pub(super) fn closure_parameters<'a>(inputs: impl Iterator<Item = &'a FnArg>, types: &[Type]) -> Vec<Pat> {
    let parameter = |(input, ty): (&FnArg, &Type)| {
        let pat = match input {
            FnArg::Typed(typed) => (*typed.pat).clone(),
            FnArg::Receiver(receiver) => {
                let mutability = receiver.mutability;
                let name = Ident::new(SELF, receiver.self_token.span);
                parse_quote!(#mutability #name)
            }
        };
        annotated(pat, ty.clone())
    };
    inputs.zip(types).map(parameter).collect()
}

pub(super) fn block_expr(block: Block) -> Expr {
    Expr::Block(ExprBlock { attrs: Vec::new(), label: None, block })
}

/// A twin's body is a closure, which cannot declare that it returns `impl Fn(A)`. So this writes `A` on the
/// parameter of the closure that the body returns.
fn annotate_returned_closure(output: &ReturnType, block: &mut Block) -> Option<()> {
    let ReturnType::Type(_, ty) = output else { return None };
    let Type::ImplTrait(anonymous) = &**ty else { return None };
    let Stmt::Expr(Expr::Closure(closure), None) = block.stmts.last_mut()? else { return None };
    let declared = anonymous.bounds.iter().find_map(|bound| {
        let TypeParamBound::Trait(bound) = bound else { return None };
        let PathArguments::Parenthesized(signature) = &bound.path.segments.last()?.arguments else {
            return None;
        };
        Some(&signature.inputs)
    })?;
    for (input, ty) in
        closure.inputs.iter_mut().zip(declared).filter(|(input, _)| !matches!(input, Pat::Type(_)))
    {
        *input = annotated(input.clone(), parse_quote!(#ty));
    }
    Some(())
}

fn annotated(pattern: Pat, ty: Type) -> Pat {
    Pat::Type(PatType {
        attrs: Vec::new(),
        pat: Box::new(pattern),
        colon_token: Default::default(),
        ty: Box::new(ty),
    })
}

impl Emitter {
    /// An expression that gives the runtime's `Twin`.
    pub(super) fn body_twin(
        &mut self,
        function: &Function,
        mut block: Block,
        mut lowering: Lowering,
    ) -> TokenStream {
        let signature = &function.original;
        if let Safety::Unsafe(keyword) = signature.safety {
            lowering.mistakes.push(Error::new_spanned(keyword, "device code cannot be `unsafe`"));
        }
        if let Some(keyword) = signature.asyncness {
            lowering.mistakes.push(Error::new_spanned(keyword, "device code cannot be `async`"));
        }
        let mut parameters = closure_parameters(signature.inputs.iter(), &function.parameter_types);
        let mut output = signature.output.clone();
        annotate_returned_closure(&output, &mut block);
        let mut body = block_expr(block);
        let mut refusals = Refusals::default();
        parameters.iter_mut().for_each(|parameter| refusals.visit_pat_mut(parameter));
        refusals.visit_return_type_mut(&mut output);
        refusals.visit_expr_mut(&mut body);
        refusals.add_to(&mut lowering);

        let lowered =
            lowering.function(function.name.clone(), function.receiver, parameters.iter_mut(), &mut body);
        if !lowering.mistakes.is_empty() {
            self.mistakes.append(&mut lowering.mistakes);
            return quote!(::core::unreachable!());
        }
        let output = match output {
            ReturnType::Default => quote!(-> ()),
            ReturnType::Type(_, ty) if mentions(&ty.to_token_stream(), &|word| word == "impl") => quote!(),
            named => named.into_token_stream(),
        };
        let twin = lowering.sites.into_twin(
            &self.runtime,
            &lowered,
            quote!(|#(#parameters),*| #output),
            quote!(),
            &body,
        );
        match function.receiver {
            Some(_) => quote!((#twin).of::<Self>()),
            None => twin,
        }
    }
}

pub(super) fn typed_lowering(own_names: Vec<String>) -> Lowering {
    let mut lowering = Lowering::new(Mode::Typed);
    lowering.own_names = own_names;
    lowering
}
