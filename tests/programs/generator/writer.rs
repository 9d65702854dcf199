//! The state of one program while it is written, and its two functions.

use crate::types::{FLOATS, INTEGERS, Type};

/// Which effects the code that is being written may have.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Effects {
    /// In a guard, which must not change what is matched.
    None,
    /// In a closure, whose `return` would not leave the function.
    Changes,
    Jumps,
}

pub struct Variable {
    pub name: String,
    pub ty: Type,
    pub is_mutable: bool,
}

/// The types of `helper(value, &mut place, trace)`, which gives an `Option` of `result`.
#[derive(Clone)]
pub struct Helper {
    pub name: String,
    pub value: Type,
    pub place: Type,
    pub result: Type,
}

pub struct Writer {
    random: u64,
    /// A program has few number types, so that its expressions often find a variable of theirs.
    numbers: Vec<Type>,
    pub variables: Vec<Variable>,
    name_count: usize,
    pub loop_labels: Vec<String>,
    pub effects: Effects,
    /// The function gives an `Option` of this.
    pub result: Type,
    pub helper: Option<Helper>,
}

/// `program_N(words, trace)` and the helper that it calls.
pub fn program(number: u64) -> String {
    let mut writer = Writer::new(number);
    let [value, place, result] = [(); 3].map(|()| writer.any_type(1));
    let name = format!("helper_{number}");
    writer.result = result.clone();
    writer.variables = vec![
        Variable { name: "value".into(), ty: value.clone(), is_mutable: true },
        Variable { name: "(*place)".into(), ty: place.clone(), is_mutable: true },
    ];
    let helper = format!(
        "fn {name}(mut value: {value}, place: &mut {place}, trace: &mut Trace) -> Option<{result}> {}",
        writer.body(Vec::new(), 2)
    );

    writer.helper = Some(Helper { name, value, place, result });
    writer.result = Type::Integer("u64");
    let inputs = writer.inputs();
    let body = writer.body(inputs, 7);
    format!(
        "#[device_fn(crate = \"renamed\")]\n{helper}\n\n#[device_fn(crate = \"renamed\")]\n\
         fn program_{number}(words: [u64; 4], trace: &mut Trace) -> Option<u64> {body}\n\n"
    )
}

impl Writer {
    fn new(seed: u64) -> Self {
        let mut writer = Self {
            random: seed << 32,
            numbers: Vec::new(),
            variables: Vec::new(),
            name_count: 0,
            loop_labels: Vec::new(),
            effects: Effects::Jumps,
            result: Type::Bool,
            helper: None,
        };
        // Any twelve programs in a row have every type.
        writer.numbers = vec![
            Type::Integer(INTEGERS[seed as usize % INTEGERS.len()]),
            Type::Integer(writer.one_of(INTEGERS)),
            Type::Integer(writer.one_of(INTEGERS)),
            Type::Float(FLOATS[seed as usize % FLOATS.len()]),
        ];
        writer
    }

    /// Declares a variable of each number type, from the program's argument.
    fn inputs(&mut self) -> Vec<String> {
        let numbers = self.numbers.clone();
        let declare = |(index, ty): (usize, Type)| {
            let value = match ty {
                Type::Float(_) => format!("words[{index}] as i64 as {ty} / 7.0"),
                _ => format!("words[{index}] as i64 as {ty}"),
            };
            format!("let mut {} = {value};", self.declare(&ty, true))
        };
        numbers.into_iter().enumerate().map(declare).collect()
    }

    /// Each statement has one line, so the host and the device agree on the line of a panic.
    fn body(&mut self, mut lines: Vec<String>, statement_count: usize) -> String {
        lines.extend((0..statement_count).map(|_| self.statement(3)));
        lines.extend(self.variables.iter().map(|variable| format!("trace.note({});", variable.name)));
        lines.push(format!("Some({})", self.hinted(&self.result.clone(), 2)));
        self.variables.clear();
        format!("{{\n    {}\n}}", lines.join("\n    "))
    }

    /// A number below `end`, by SplitMix64.
    pub fn below(&mut self, end: usize) -> usize {
        self.random = self.random.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.random ^ (self.random >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        ((mixed ^ (mixed >> 31)) % end as u64) as usize
    }

    pub fn once_in(&mut self, times: usize) -> bool {
        self.below(times) == 0
    }

    pub fn one_of<T: Clone>(&mut self, options: &[T]) -> T {
        options[self.below(options.len())].clone()
    }

    /// One of the words of `options`.
    pub fn word(&mut self, options: &'static str) -> &'static str {
        self.one_of(&Vec::from_iter(options.split(' ')))
    }

    pub fn number_type(&mut self) -> Type {
        self.one_of(&self.numbers.clone())
    }

    pub fn integer_type(&mut self) -> Type {
        let integers = self.numbers[..3].to_vec();
        self.one_of(&integers)
    }

    pub fn any_type(&mut self, depth: usize) -> Type {
        let inner = |this: &mut Self| Box::new(this.any_type(depth - 1));
        match self.below(if depth == 0 { 6 } else { 13 }) {
            0..5 => self.number_type(),
            5 => Type::Bool,
            6 | 7 => Type::Option(inner(self)),
            8 => Type::Pair(inner(self), inner(self)),
            // The compiler keeps short arrays in registers, and long ones in memory.
            9 | 10 => Type::Array(inner(self), self.one_of(&[2, 3, 10])),
            11 => Type::Record,
            _ => Type::Shape,
        }
    }

    pub fn fresh_name(&mut self) -> String {
        self.name_count += 1;
        format!("v{}", self.name_count)
    }

    pub fn declare(&mut self, ty: &Type, is_mutable: bool) -> String {
        let name = self.fresh_name();
        self.variables.push(Variable { name: name.clone(), ty: ty.clone(), is_mutable });
        name
    }

    /// The variables that `write` declares end with it.
    pub fn scoped(&mut self, write: impl FnOnce(&mut Self) -> String) -> String {
        let outer_count = self.variables.len();
        let code = write(self);
        self.variables.truncate(outer_count);
        code
    }

    pub fn limited_to(&mut self, effects: Effects, write: impl FnOnce(&mut Self) -> String) -> String {
        let outer = self.effects;
        self.effects = if effects < outer { effects } else { outer };
        let code = self.scoped(write);
        self.effects = outer;
        code
    }
}
