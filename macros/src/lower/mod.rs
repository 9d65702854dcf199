//! Turns a body into the IR, and at the same time rewrites it into a copy from which rustc can tell
//! what syntax cannot: see `sites`.

mod call;
mod control;
mod expr;
mod literal;
mod names;
mod operator;
mod panics;
mod pattern;
mod refuse;
mod scope;
mod sites;

use device_elt_ir as ir;
use proc_macro2::{Span, TokenStream};
use quote::ToTokens;
use syn::spanned::Spanned;
use syn::{Error, Expr, Ident, Pat};

pub(crate) use self::names::{SELF, TwinForm, mentions, operator_method, twin_name};
pub(crate) use self::refuse::Refusals;
use self::scope::Scope;
pub(crate) use self::sites::Sites;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Mode {
    /// The body is rewritten so that rustc fills in its sites.
    Typed,
    /// Only the body's captures are rewritten. This gives the copy of a closure that rustc checks as usual.
    CapturesOnly,
    /// The runtime's own twins, which have no sites. Their methods are found by the receiver's value.
    Library,
}

/// A variable, or a field of one, that `device!` takes from around the closure.
pub(crate) struct Captured {
    pub(crate) place: TokenStream,
    /// The name by which the rewritten body refers to `place`.
    pub(crate) name: Ident,
    variable: ir::Variable,
}

pub(crate) struct Lowering {
    mode: Mode,
    scope: Scope,
    pub(crate) sites: Sites,
    /// `Some` in a `device!` closure.
    pub(crate) captures: Option<Vec<Captured>>,
    /// The ways in which the function could name itself, such as `Self::step`, to refuse recursion.
    pub(crate) own_names: Vec<String>,
    /// Inside an impl of a user's trait: the impl's methods, and the names by which its type goes.
    pub(crate) impl_methods: Vec<String>,
    pub(crate) self_type_names: Vec<String>,
    /// How many closures and borrows have been lowered. They need to know the type that is expected of them,
    /// so an argument that raises this count gets an expectant tie.
    expectant_count: usize,
    /// See [`note_open_results`](Self::note_open_results). The pointers are only compared, never followed.
    open_results: Vec<*const Expr>,
    pub(crate) mistakes: Vec<Error>,
}

impl Lowering {
    pub(crate) fn new(mode: Mode) -> Self {
        Self {
            mode,
            scope: Scope::default(),
            sites: Sites::default(),
            captures: None,
            own_names: Vec::new(),
            impl_methods: Vec::new(),
            self_type_names: Vec::new(),
            expectant_count: 0,
            open_results: Vec::new(),
            mistakes: Vec::new(),
        }
    }

    /// A closure's captures become its last parameters.
    pub(crate) fn function<'p>(
        &mut self,
        name: String,
        receiver: Option<ir::Receiver>,
        parameters: impl Iterator<Item = &'p mut Pat>,
        body: &mut Expr,
    ) -> ir::Function {
        let mut parameters: Vec<_> = parameters.map(|pattern| self.irrefutable_pattern(pattern)).collect();
        let body = self.expr(body);
        parameters.extend(self.captures.iter().flatten().map(|captured| binding(captured.variable)));
        ir::Function { name, receiver, parameters, is_variadic: false, body }
    }

    /// Notes a mistake, and gives a placeholder so that lowering can carry on.
    fn refuse(&mut self, tokens: impl ToTokens, message: impl std::fmt::Display) -> ir::Kind {
        self.mistakes.push(Error::new_spanned(tokens, message));
        ir::Kind::Tuple(Vec::new())
    }

    fn is_typed(&self) -> bool {
        self.mode == Mode::Typed
    }
}

fn node(line: u32, kind: ir::Kind) -> ir::Expr {
    ir::Expr { line, kind: Box::new(kind) }
}

fn binding(variable: ir::Variable) -> ir::Pattern {
    ir::Pattern::Bind { variable, mutable: false, by_reference: false, inner: None }
}

/// Zero outside a compiler, as in this crate's own tests.
fn line_of(span: Span) -> u32 {
    if proc_macro::is_available() { span.unwrap().line() as u32 } else { 0 }
}

/// The span of the token that stands for `expr` in an error. `Spanned::span` would print the whole expression.
fn main_span(expr: &Expr) -> Span {
    match expr {
        Expr::Array(array) => array.bracket_token.span.open(),
        Expr::Assign(assign) => assign.eq_token.span,
        Expr::Binary(binary) => binary.op.span(),
        Expr::Block(block) => block.block.brace_token.span.open(),
        Expr::Call(call) => call.paren_token.span.open(),
        Expr::Cast(cast) => cast.as_token.span,
        Expr::Closure(closure) => closure.inputs_begin.span,
        Expr::Field(field) => field.dot_token.span,
        Expr::ForLoop(for_loop) => for_loop.for_token.span,
        Expr::If(branch) => branch.if_token.span,
        Expr::Index(index) => index.bracket_token.span.open(),
        Expr::Let(test) => test.let_token.span,
        Expr::Lit(literal) => literal.lit.span(),
        Expr::Loop(endless) => endless.loop_token.span,
        Expr::Match(choice) => choice.match_token.span,
        Expr::MethodCall(call) => call.method.span(),
        Expr::Paren(paren) => paren.paren_token.span.open(),
        Expr::Path(path) => names::last_ident(&path.path).span(),
        Expr::Reference(reference) => reference.and_token.span,
        Expr::Struct(literal) => literal.brace_token.span.open(),
        Expr::Try(attempt) => attempt.question_token.span,
        Expr::Tuple(tuple) => tuple.paren_token.span.open(),
        Expr::Unary(unary) => unary.op.span(),
        Expr::While(repeat) => repeat.while_token.span,
        other => other.span(),
    }
}
