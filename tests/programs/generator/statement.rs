//! Statements. Every loop ends after a few rounds.

use crate::types::Type;
use crate::writer::{Effects, Writer};

impl Writer {
    pub fn statement(&mut self, depth: usize) -> String {
        let inner = depth.saturating_sub(1);
        let may_jump = self.effects == Effects::Jumps;
        let written = match self.below(if depth == 0 { 11 } else { 22 }) {
            0..3 => None,
            3..5 => self.assignment(depth),
            5..8 => self.compound_assignment(depth),
            8 => self.change_by_reference(depth),
            9 if may_jump => Some(self.jump(inner)),
            10 => self.helper_call(inner),
            11 | 12 => {
                let condition = self.expression(&Type::Bool, inner);
                Some(format!("if {condition} {} else {}", self.block(inner), self.block(inner)))
            }
            13 => Some(self.choice(inner, &mut |this| this.block(inner))),
            14 => Some(self.scoped(|this| {
                let ty = this.any_type(1);
                let value = this.expression(&ty, inner);
                format!("if let {} = {value} {}", this.pattern(&ty), this.block(inner))
            })),
            15..19 if may_jump => Some(self.scoped(|this| this.repetition(inner))),
            19 => {
                let condition = self.nearly_always();
                let ty = self.integer_type();
                Some(format!("assert!({condition}, \"it is {{}}\", {});", self.expression(&ty, 0)))
            }
            _ => None,
        };
        written.unwrap_or_else(|| self.declaration(depth))
    }

    fn declaration(&mut self, depth: usize) -> String {
        let ty = self.any_type(2);
        let value = self.hinted(&ty, depth);
        let is_mutable = !self.once_in(4);
        format!(
            "let {}{}: {ty} = {value};",
            if is_mutable { "mut " } else { "" },
            self.declare(&ty, is_mutable)
        )
    }

    fn block(&mut self, depth: usize) -> String {
        self.scoped(|this| {
            let outer_count = this.variables.len();
            let mut statements: Vec<_> = (0..=this.below(2)).map(|_| this.statement(depth)).collect();
            let declared = this.variables[outer_count..].iter();
            statements.extend(declared.map(|variable| format!("trace.note({});", variable.name)));
            format!("{{ {} }}", statements.join(" "))
        })
    }

    /// A place that can be changed, and its type.
    fn target(&mut self) -> Option<(String, Type)> {
        (0..8).find_map(|_| {
            let ty = self.any_type(1);
            Some((self.place(&ty, true)?, ty))
        })
    }

    fn assignment(&mut self, depth: usize) -> Option<String> {
        let (place, ty) = self.target()?;
        if self.once_in(4) {
            let other = self.place(&ty, true)?;
            return Some(format!("({place}, {other}) = ({other}, {place});"));
        }
        Some(format!("{place} = {};", self.hinted(&ty, depth)))
    }

    fn compound_assignment(&mut self, depth: usize) -> Option<String> {
        let ty = self.number_type();
        let place = self.place(&ty, true)?;
        let (operator, value) = match ty {
            Type::Integer(name) if self.once_in(4) => (self.word("<< >>"), self.shift_count(name, depth)),
            Type::Integer(_) if !self.once_in(8) => (self.word("^ ^ | &"), self.hinted(&ty, depth)),
            _ => (self.word("+ - * /"), self.hinted(&ty, depth)),
        };
        Some(format!("{place} {operator}= {value};"))
    }

    /// Through a `&mut` whose target is only known at run time.
    fn change_by_reference(&mut self, depth: usize) -> Option<String> {
        let (first, ty) = self.target()?;
        let second = self.place(&ty, true)?;
        let value = self.hinted(&ty, depth);
        let condition = self.comparison(0);
        Some(format!(
            "{{ let new: {ty} = {value}; let chosen = if {condition} {{ &mut {first} }} else {{ &mut {second} }}; \
             trace.note(std::mem::replace(chosen, new)); }}"
        ))
    }

    fn helper_call(&mut self, depth: usize) -> Option<String> {
        let helper = self.helper.clone()?;
        let value = self.hinted(&helper.value, depth);
        let (declaration, place) = match self.place(&helper.place, true) {
            Some(place) => (String::new(), place),
            None => {
                let start = self.expression(&helper.place, depth);
                let name = self.declare(&helper.place, true);
                (format!("let mut {name} = {start}; "), name)
            }
        };
        let result = self.declare(&Type::Option(Box::new(helper.result)), true);
        Some(format!("{declaration}let mut {result} = {}({value}, &mut {place}, trace);", helper.name))
    }

    fn jump(&mut self, depth: usize) -> String {
        if self.loop_labels.is_empty() || self.once_in(5) {
            let condition = self.nearly_always();
            return format!(
                "if !{condition} {{ return Some({}); }}",
                self.hinted(&self.result.clone(), depth)
            );
        }
        let label = self.one_of(&self.loop_labels.clone());
        format!("if {} {{ {} '{label}; }}", self.expression(&Type::Bool, depth), self.word("break continue"))
    }

    fn repetition(&mut self, depth: usize) -> String {
        let label = self.fresh_name();
        let ty = self.integer_type();
        let rounds =
            if self.once_in(3) { "3u8".into() } else { format!("{} as u8 % 5", self.expression(&ty, depth)) };
        let counter = self.declare(&Type::Integer("u8"), false);
        self.loop_labels.push(label.clone());
        let body = format!("{} {} {}", self.block(depth), self.jump(0), self.block(0));
        self.loop_labels.pop();
        match self.below(4) {
            0 => format!("'{label}: for {counter} in 0..{rounds} {{ {body} }}"),
            1 => format!("'{label}: for {counter} in (1..={rounds}).rev() {{ {body} }}"),
            2 => format!(
                "let mut {counter} = {rounds}; '{label}: while {counter} > 0 {{ {counter} -= 1; {body} }}"
            ),
            _ => format!(
                "let mut {counter} = {rounds}; \
                 '{label}: loop {{ let Some(fewer) = {counter}.checked_sub(1) else {{ break }}; {counter} = fewer; {body} }}"
            ),
        }
    }
}
