//! Expressions of any type. Each is in brackets where it needs them to be an operand.

use crate::types::Type;
use crate::writer::{Effects, Writer};

impl Writer {
    /// An expression whose type is known without its context.
    pub fn expression(&mut self, ty: &Type, depth: usize) -> String {
        let Some(depth) = depth.checked_sub(1) else { return self.leaf(ty) };
        let may_change = self.effects >= Effects::Changes;
        match self.below(30) {
            0..3 => self.leaf(ty),
            3 | 4 => {
                let condition = self.expression(&Type::Bool, depth);
                format!(
                    "(if {condition} {{ {} }} else {{ {} }})",
                    self.expression(ty, depth),
                    self.hinted(ty, depth)
                )
            }
            5 | 6 => format!("({})", self.choice(depth, &mut |this| this.expression(ty, depth))),
            7 | 8 if may_change => format!("noted({}, trace)", self.expression(ty, depth)),
            9 | 10 if may_change => self
                .scoped(|this| format!("({{ {} {} }})", this.statement(depth), this.expression(ty, depth))),
            11 | 12 => self.unwrapped(ty, depth),
            13 => self.through_closure(ty, depth),
            14 if self.effects == Effects::Jumps => {
                let label = self.fresh_name();
                let condition = self.expression(&Type::Bool, depth);
                let early = self.expression(ty, depth);
                // A cast around the block would give its type to a literal without a suffix at the end.
                let late = self.expression(ty, depth);
                format!("('{label}: {{ if {condition} {{ break '{label} {early}; }} {late} }})")
            }
            _ => self.operation(ty, depth),
        }
    }

    /// An expression for where the type is known, so that it may be a literal without a suffix.
    pub fn hinted(&mut self, ty: &Type, depth: usize) -> String {
        if ty.is_primitive() && self.once_in(4) { self.literal(ty, "") } else { self.expression(ty, depth) }
    }

    fn leaf(&mut self, ty: &Type) -> String {
        if !self.once_in(8)
            && let Some(place) = self.place(ty, false)
        {
            return place;
        }
        match ty {
            Type::Integer(name) | Type::Float(name) => {
                let source = self.number_type();
                match self.place(&source, false).filter(|_| !self.once_in(3)) {
                    Some(place) => format!("({place} as {ty})"),
                    None => self.literal(ty, name),
                }
            }
            Type::Bool => self.comparison(0),
            _ => self.built(ty, 0),
        }
    }

    /// A variable of this type, or a part of one, if there is any.
    pub fn place(&mut self, ty: &Type, is_changed: bool) -> Option<String> {
        let usable = self.variables.iter().filter(|variable| variable.is_mutable || !is_changed);
        let mut open: Vec<_> = usable.map(|variable| (variable.name.clone(), variable.ty.clone())).collect();
        let mut found = Vec::new();
        while let Some((path, part)) = open.pop() {
            open.extend(part.fields().into_iter().map(|(name, field)| (format!("{path}.{name}"), field)));
            if let Type::Array(item, len) = &part {
                open.push((format!("{path}[{}]", self.index(*len)), (**item).clone()));
            }
            if part == *ty {
                found.push(path);
            }
        }
        (!found.is_empty()).then(|| self.one_of(&found))
    }

    /// Now and then it can be out of bounds.
    fn index(&mut self, len: usize) -> String {
        let integers = self.variables.iter().filter(|variable| matches!(variable.ty, Type::Integer(_)));
        let names: Vec<_> = integers.map(|variable| variable.name.clone()).collect();
        if names.is_empty() || self.once_in(4) {
            return self.below(len).to_string();
        }
        let index = format!("{} as usize % {}", self.one_of(&names), len + usize::from(self.once_in(20)));
        if self.effects >= Effects::Changes && self.once_in(4) {
            format!("noted({index}, trace)")
        } else {
            index
        }
    }

    fn operation(&mut self, ty: &Type, depth: usize) -> String {
        match ty {
            Type::Integer(name) => self.integer(name, depth),
            Type::Float(name) => self.float(name, depth),
            Type::Bool => self.condition(depth),
            Type::Option(item) => self.option(item, depth),
            Type::Array(item, _) if self.once_in(3) => {
                let array = self.expression(ty, depth);
                format!("{array}.map({})", self.closure(item, item, depth))
            }
            _ => self.built(ty, depth),
        }
    }

    fn built(&mut self, ty: &Type, depth: usize) -> String {
        match ty {
            Type::Option(item) if self.once_in(4) => format!("None::<{item}>"),
            Type::Option(item) => format!("Some({})", self.expression(item, depth)),
            Type::Pair(first, second) => {
                format!("({}, {})", self.expression(first, depth), self.expression(second, depth))
            }
            Type::Array(item, len) if *len > 3 || self.once_in(3) => {
                format!("[{}; {len}]", self.expression(item, depth))
            }
            Type::Array(item, len) => {
                let first = self.expression(item, depth);
                let others: String = (1..*len).map(|_| format!(", {}", self.hinted(item, depth))).collect();
                format!("[{first}{others}]")
            }
            Type::Record => {
                // Fields are evaluated as they are written, and not as they are declared.
                let mut fields = ty.fields();
                fields.rotate_left(self.below(4));
                let has_base = depth > 0 && self.once_in(2);
                let given = fields.iter().take(if has_base { 2 } else { 4 });
                let given: String =
                    given.map(|(name, ty)| format!("{name}: {}, ", self.hinted(ty, depth))).collect();
                let base = if has_base { format!("..{}", self.leaf(ty)) } else { String::new() };
                format!("(Record {{ {given}{base} }})")
            }
            _ => match self.below(4) {
                0 => "Shape::Empty".into(),
                1 => format!("Shape::Dot({})", self.hinted(&Type::Integer("i16"), depth)),
                _ => {
                    let to = self.hinted(&Type::Float("f64"), depth);
                    format!(
                        "(Shape::Line {{ to: {to}, from: {} }})",
                        self.hinted(&Type::Integer("u32"), depth)
                    )
                }
            },
        }
    }

    fn option(&mut self, item: &Type, depth: usize) -> String {
        let ty = Type::Option(Box::new(item.clone()));
        match (self.below(7), item) {
            (0..3, Type::Integer(name)) => self.checked_integer(name, depth),
            (3, _) => {
                format!("{}.then_some({})", self.expression(&Type::Bool, depth), self.expression(item, depth))
            }
            (4, _) => format!(
                "{}.{}({})",
                self.expression(&ty, depth),
                self.word("or xor and"),
                self.expression(&ty, depth)
            ),
            (5, _) => {
                let source = self.any_type(0);
                let option = self.expression(&Type::Option(Box::new(source.clone())), depth);
                format!("{option}.map({})", self.closure(&source, item, depth))
            }
            _ => self.built(&ty, depth),
        }
    }

    fn unwrapped(&mut self, ty: &Type, depth: usize) -> String {
        let option = self.expression(&Type::Option(Box::new(ty.clone())), depth);
        // The operands of these two are seldom `None`, so that most rows get to the program's end.
        let seldom_none = |this: &mut Self| {
            format!("{option}.or({}.then_some({}))", this.nearly_always(), this.expression(ty, 0))
        };
        match self.below(6) {
            0 | 1 if self.effects == Effects::Jumps => format!("{}?", seldom_none(self)),
            2 => format!("{}.unwrap()", seldom_none(self)),
            _ => format!("{option}.unwrap_or({})", self.hinted(ty, depth)),
        }
    }

    /// A condition that holds for most rows.
    pub fn nearly_always(&mut self) -> String {
        let ty = self.integer_type();
        format!("({} as u8 % 13 != 5)", self.expression(&ty, 1))
    }

    fn closure(&mut self, parameter: &Type, result: &Type, depth: usize) -> String {
        self.limited_to(Effects::Changes, |this| {
            format!("|{}: {parameter}| {}", this.declare(parameter, false), this.expression(result, depth))
        })
    }

    fn through_closure(&mut self, ty: &Type, depth: usize) -> String {
        let item = self.any_type(0);
        let len = self.one_of(&[3, 10]);
        let items = self.expression(&Type::Array(Box::new(item.clone()), len), depth);
        let adapter = self.one_of(&["", ".rev()", ".step_by(2)", ".skip(1)", ".take(2)"]);
        let start = self.expression(ty, 0);
        let step = self.limited_to(Effects::Changes, |this| {
            let total = this.declare(ty, false);
            format!("|{total}, {}| {}", this.declare(&item, false), this.expression(ty, depth))
        });
        format!("{items}.into_iter(){adapter}.fold({start}, {step})")
    }

    /// A `match`, with `body` for each arm.
    pub fn choice(&mut self, depth: usize, body: &mut dyn FnMut(&mut Self) -> String) -> String {
        let ty = self.any_type(1);
        let value = self.expression(&ty, depth);
        let mut arm = |this: &mut Self| {
            let pattern = this.pattern(&ty);
            if !this.once_in(3) {
                return format!("{pattern} => {}, ", body(this));
            }
            let guard = this.limited_to(Effects::None, |this| this.comparison(0));
            format!("{pattern} if {guard} => {}, ", body(this))
        };
        let arms: String = (0..=self.below(2)).map(|_| self.scoped(&mut arm)).collect();
        format!("match {value} {{ {arms}_ => {} }}", body(self))
    }

    /// It declares what it binds.
    pub fn pattern(&mut self, ty: &Type) -> String {
        let part = |this: &mut Self, ty: &Type| {
            if this.once_in(3) { this.pattern(ty) } else { this.declare(ty, false) }
        };
        match ty {
            Type::Integer(name) => match self.below(3) {
                0 => format!("(0 | 1 | {name}::MAX)"),
                1 => format!("{} @ 2..={}", self.declare(ty, false), 2 + self.below(100)),
                _ => format!("{} @ ..{}", self.declare(ty, false), 1 + self.below(9)),
            },
            Type::Float(_) => format!("{} @ -1.5..=2.0", self.declare(ty, false)),
            Type::Bool => self.word("true false").into(),
            Type::Option(_) if self.once_in(4) => "None".into(),
            Type::Option(item) => format!("Some({})", part(self, item)),
            Type::Pair(first, second) => format!("({}, {})", part(self, first), part(self, second)),
            Type::Array(item, _) => format!("[{}, .., {}]", part(self, item), part(self, item)),
            Type::Record => {
                let (name, field) = self.one_of(&ty.fields());
                format!("Record {{ {name}: {}, .. }}", part(self, &field))
            }
            Type::Shape => match self.below(3) {
                0 => "(Shape::Empty | Shape::Dot(0))".into(),
                1 => format!("Shape::Dot({})", part(self, &Type::Integer("i16"))),
                _ => {
                    let from = part(self, &Type::Integer("u32"));
                    format!("Shape::Line {{ from: {from}, to: {} }}", part(self, &Type::Float("f64")))
                }
            },
        }
    }
}
