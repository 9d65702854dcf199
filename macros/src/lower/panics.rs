//! The standard macros that device code has: those that panic, `matches!`, and those that give a constant.

use device_elt_ir::{self as ir, Comparison, Piece, Style};
use quote::{ToTokens, quote};
use syn::parse::ParseStream;
use syn::punctuated::Punctuated;
use syn::{Expr, ExprLit, Ident, Lit, LitStr, Macro, Pat, PatGuard, Token};

use super::control::boolean;
use super::names::{last_ident, text_of};
use super::{Lowering, binding, line_of, node};

/// A panic's message, and the values in it.
#[derive(Default)]
struct Message {
    pieces: Vec<Piece>,
    values: Vec<ir::Expr>,
}

impl Message {
    fn text(&mut self, text: impl Into<String>) {
        self.pieces.push(Piece::Text(text.into()));
    }

    fn value(&mut self, value: ir::Expr, style: Style) {
        self.pieces.push(Piece::Argument(self.values.len(), style));
        self.values.push(value);
    }
}

impl Lowering {
    /// The call stays in the body, with its arguments rewritten.
    pub(super) fn macro_call(&mut self, call: &mut Macro) -> ir::Kind {
        let name = text_of(last_ident(&call.path));
        let line = line_of(call.bang_token.span);
        let lowered = match &*name {
            "matches" => self.matches(call),
            "panic" | "unreachable" | "todo" | "unimplemented" | "assert" | "assert_eq" | "assert_ne"
            | "debug_assert" | "debug_assert_eq" | "debug_assert_ne" => {
                call.parse_body_with(Punctuated::<Expr, Token![,]>::parse_terminated).map(|arguments| {
                    let mut arguments: Vec<_> = arguments.into_iter().collect();
                    let lowered = self.panicking(name.trim_start_matches("debug_"), &mut arguments, line);
                    call.tokens = quote!(#(#arguments),*);
                    lowered
                })
            }
            "cfg" | "column" | "concat" | "file" | "line" | "stringify" => {
                Ok(ir::Kind::Constant(self.sites.constant(call, call.bang_token.span).0))
            }
            "vec" | "format" => Ok(self.refuse(&*call, "device code has no heap: use an array")),
            _ => Ok(self.refuse(
                &call.path,
                "device code cannot look inside this macro: it has only `assert!`, `panic!` and their kin, \
                 and `matches!`",
            )),
        };
        let lowered = lowered.unwrap_or_else(|mistake| {
            self.mistakes.push(mistake);
            ir::Kind::Tuple(Vec::new())
        });
        if !name.starts_with("debug_") {
            return lowered;
        }
        ir::Kind::If {
            condition: node(line, ir::Kind::DebugAssertions),
            then: node(line, lowered),
            otherwise: None,
        }
    }

    fn matches(&mut self, call: &mut Macro) -> syn::Result<ir::Kind> {
        let (mut value, mut pattern) = call.parse_body_with(|input: ParseStream<'_>| {
            let value: Expr = input.parse()?;
            input.parse::<Token![,]>()?;
            let mut pattern = Pat::parse_multi_with_leading_vert(input)?;
            if let Some(if_token) = input.parse()? {
                let guard = input.parse()?;
                pattern = Pat::Guard(PatGuard { attrs: Vec::new(), pat: Box::new(pattern), if_token, guard });
            }
            input.parse::<Option<Token![,]>>()?;
            Ok((value, pattern))
        })?;
        let lowered = self.expr(&mut value);
        let otherwise = ir::Arm { pattern: ir::Pattern::Wild, guard: None, body: boolean(false) };
        let arms = vec![self.arm(&mut pattern, None), otherwise];
        call.tokens = quote!(#value, #pattern);
        Ok(ir::Kind::Match(lowered, arms))
    }

    /// The messages are the standard library's.
    fn panicking(&mut self, name: &str, arguments: &mut [Expr], line: u32) -> ir::Kind {
        let mut message = Message::default();
        match (name, arguments) {
            ("assert", [condition, format @ ..]) => {
                if format.is_empty() {
                    message.text(format!("assertion failed: {}", condition.to_token_stream()));
                }
                let condition = self.expr(condition);
                self.format(format, "", &mut message);
                assertion(condition, message, line)
            }
            ("assert_eq", [left, right, format @ ..]) => {
                self.assert_compare(Comparison::Eq, [left, right], format, line)
            }
            ("assert_ne", [left, right, format @ ..]) => {
                self.assert_compare(Comparison::Ne, [left, right], format, line)
            }
            (_, format) => {
                let lead = match name {
                    "unreachable" => "internal error: entered unreachable code",
                    "todo" => "not yet implemented",
                    "unimplemented" => "not implemented",
                    _ if format.is_empty() => "explicit panic",
                    _ => "",
                };
                message.text(lead);
                self.format(format, if lead.is_empty() { "" } else { ": " }, &mut message);
                ir::Kind::Panic(message.pieces, message.values)
            }
        }
    }

    fn assert_compare(
        &mut self,
        comparison: Comparison,
        [left, right]: [&mut Expr; 2],
        format: &mut [Expr],
        line: u32,
    ) -> ir::Kind {
        let span = super::main_span(left);
        let operands = [self.expr(left), self.expr(right)];
        let site = self.comparison_site(comparison, (left, &operands[0]), (right, &operands[1]), span);
        let variables = [self.scope.fresh(false), self.scope.fresh(false)];
        let operand = |side: usize| node(line, ir::Kind::Variable(variables[side]));
        let statements = operands.into_iter().zip(variables).map(|(place, variable)| ir::Statement::Let {
            pattern: binding(variable),
            value: Some(node(line, ir::Kind::Borrow { place, mutable: false })),
            otherwise: None,
        });

        let mut message = Message::default();
        let symbol = if comparison == Comparison::Eq { "==" } else { "!=" };
        message.text(format!("assertion `left {symbol} right` failed"));
        self.format(format, ": ", &mut message);
        for (side, label) in ["\n  left: ", "\n right: "].into_iter().enumerate() {
            message.text(label);
            message.value(operand(side), Style { debug: true, ..Style::default() });
        }
        let condition = node(line, ir::Kind::Compare(comparison, operand(0), operand(1), site));
        let tail = Some(node(line, assertion(condition, message, line)));
        ir::Kind::Block { label: None, statements: statements.collect(), tail }
    }

    /// Adds `separator` and the formatted text to `message`, unless `format`, a string and its arguments, is empty.
    fn format(&mut self, format: &mut [Expr], separator: &str, message: &mut Message) {
        let [template, arguments @ ..] = format else { return };
        let Some(template) = string_literal(template).cloned() else {
            self.refuse(&*template, "a message in device code starts with a string literal");
            return;
        };
        message.text(separator);
        let first = message.values.len();
        let mut names = Vec::new();
        for argument in arguments {
            let (name, value) = match argument {
                Expr::Assign(named) => (named.left.to_token_stream().to_string(), &mut *named.right),
                positional => (String::new(), positional),
            };
            names.push(name);
            message.values.push(self.expr(value));
        }

        // rustc reports a malformed template, so this loop need only survive one.
        let text = template.value();
        let mut rest = &*text;
        let mut next_position = 0;
        while let Some(brace) = rest.find(['{', '}']) {
            message.text(&rest[..brace]);
            rest = &rest[brace..];
            if rest.starts_with("{{") || rest.starts_with("}}") {
                message.text(&rest[..1]);
                rest = &rest[2..];
                continue;
            }
            let Some((placeholder, after)) = rest[1..].split_once('}') else { break };
            rest = after;
            let (name, specification) = placeholder.split_once(':').unwrap_or((placeholder, ""));
            let name = name.trim();
            let style = style_of(specification);
            // `.*` takes the precision from an argument of its own.
            next_position += usize::from(specification.contains(".*"));
            if name.is_empty() {
                message.pieces.push(Piece::Argument(first + next_position, style));
                next_position += 1;
            } else if let Some(position) = name.parse().ok().or(names.iter().position(|known| known == name))
            {
                message.pieces.push(Piece::Argument(first + position, style));
            } else if let Ok(mut ident) = syn::parse_str::<Ident>(name) {
                ident.set_span(template.span());
                message.value(self.expr(&mut syn::parse_quote!(#ident)), style);
            }
        }
        message.text(rest);
    }
}

fn assertion(condition: ir::Expr, message: Message, line: u32) -> ir::Kind {
    let otherwise = Some(node(line, ir::Kind::Panic(message.pieces, message.values)));
    ir::Kind::If { condition, then: node(line, ir::Kind::Tuple(Vec::new())), otherwise }
}

fn string_literal(expr: &Expr) -> Option<&LitStr> {
    match expr {
        Expr::Lit(ExprLit { lit: Lit::Str(text), .. }) => Some(text),
        Expr::Group(group) => string_literal(&group.expr),
        _ => None,
    }
}

fn style_of(specification: &str) -> Style {
    let precision = specification.split_once('.').map(|(_, after)| after.trim_end_matches(['?', 'e', 'E']));
    Style {
        debug: specification.ends_with('?'),
        hexadecimal: specification.trim_end_matches('?').ends_with('x'),
        alternate: specification.contains('#'),
        precision: precision.and_then(|digits| digits.parse().ok()),
    }
}
