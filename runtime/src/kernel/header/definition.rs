//! The C++ of one record. Tuples, `Option` and `Result` take the same path, as templates.

use std::fmt::{self, Display, Formatter};

use super::names::{
    derived_name, distinct, is_identifier, member_names, qualified, template_arguments, to_ascii,
};
use crate::backend::standard;
use crate::element::{Kind, Member, Name, Node, Spelling, Variant};
use crate::error::{Error, Result};

pub(super) struct Definition<'a> {
    spelling: &'a Spelling,
    name: String,
    /// The type's full name, in terms of `parameters`.
    this: String,
    parameters: Vec<String>,
    /// Each member's type and name.
    members: Vec<(String, String)>,
    variants: Vec<Constructor>,
    /// The struct that names an enum's tags.
    tags: &'static str,
}

struct Constructor {
    rust_name: String,
    tag: String,
    /// The member that holds its fields, and their types.
    payload: Option<(String, Vec<String>)>,
}

impl<'a> Definition<'a> {
    pub(super) fn new(node: &Node, name: &'a Name, members: &[Member], variants: &[Variant]) -> Result<Self> {
        let spelling = &name.0;
        let name = derived_name(name);
        let names = member_names(members);
        let is_template = matches!(spelling, Spelling::Tuple | Spelling::Option | Spelling::Result);
        let count = if is_template { template_arguments(spelling, members).count() } else { 0 };
        let parameters: Vec<_> = (0..count).map(|index| format!("T{index}")).collect();

        let member_type = |index: usize| match spelling {
            Spelling::Tuple => format!("T{index}"),
            _ if is_template && index > 0 => format!("::device_elt::Tuple<T{}>", index - 1),
            _ => qualified(&members[index].node),
        };
        let field_types = |index: usize| match &members[index].node.kind {
            Kind::Record { members, .. } if !is_template => {
                members.iter().map(|field| qualified(&field.node)).collect()
            }
            _ => vec![format!("T{}", index - 1)],
        };
        let tags = if name == "Tag" { "Tag_" } else { "Tag" };
        let tag_names = distinct(&variants.iter().map(|variant| &*variant.name).collect::<Vec<_>>(), tags);
        if let Some(bad) =
            [&name].into_iter().chain(&names).chain(&tag_names).find(|name| !is_identifier(name))
        {
            return Err(Error::invalid(format!("{bad:?}, in the type {name:?}, is not a C++ identifier")));
        }

        let constructor = |(variant, tag): (&Variant, String)| Constructor {
            rust_name: to_ascii(&variant.name),
            tag,
            payload: variant.payload.map(|index| (names[index].clone(), field_types(index))),
        };
        Ok(Self {
            spelling,
            this: if is_template {
                format!("::device_elt::{name}<{}>", parameters.join(", "))
            } else {
                qualified(node)
            },
            variants: variants.iter().zip(tag_names).map(constructor).collect(),
            members: names
                .iter()
                .enumerate()
                .map(|(index, name)| (member_type(index), name.clone()))
                .collect(),
            name,
            parameters,
            tags,
        })
    }

    /// If it is one of our templates: its name, and a guard for this form of it.
    pub(super) fn template(&self) -> Option<(&'static str, String)> {
        let name = match self.spelling {
            Spelling::Tuple => "Tuple",
            Spelling::Option => "Option",
            Spelling::Result => "Result",
            Spelling::Derived { .. } | Spelling::Payload { .. } => return None,
        };
        Some((name, format!("device_elt_{name}_{}", self.parameters.len())))
    }

    /// `template <..>`, over `first` and then the parameters.
    fn template_head(&self, first: Option<&str>) -> String {
        let parameters = first.into_iter().chain(self.parameters.iter().map(String::as_str));
        format!(
            "template <{}>",
            parameters.map(|name| format!("class {name}")).collect::<Vec<_>>().join(", ")
        )
    }

    fn write_value(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let name = &self.name;
        let namespace = match self.spelling {
            Spelling::Derived { .. } => None,
            Spelling::Payload { of, .. } => Some(format!("device_elt::payload::{}", derived_name(of))),
            _ => Some("device_elt".into()),
        };
        if let Some(namespace) = &namespace {
            writeln!(f, "namespace {namespace} {{")?;
        }
        match self.template() {
            Some(_) => {
                writeln!(f, "{} struct {name}<{}> {{", self.template_head(None), self.parameters.join(", "))?
            }
            None => writeln!(f, "struct {name} {{")?,
        }
        if !self.variants.is_empty() {
            self.write_variants(f)?;
        }
        self.members.iter().try_for_each(|(ty, name)| writeln!(f, "    {ty} {name};"))?;
        writeln!(f, "}};{}", if namespace.is_some() { "\n}" } else { "" })
    }

    fn write_variants(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let this = &self.this;
        let (tag_type, tag) = &self.members[0];
        let tags: Vec<_> = self.variants.iter().map(|variant| &*variant.tag).collect();
        writeln!(f, "    struct {} {{ enum : {tag_type} {{ {} }}; }};", self.tags, tags.join(", "))?;
        for (index, Constructor { rust_name, payload, .. }) in self.variants.iter().enumerate() {
            writeln!(f, "    DEVICE_ELT_FN bool is_{rust_name}() const {{ return {tag} == {index}; }}")?;
            let types = payload.iter().flat_map(|(_, types)| types).enumerate();
            let (parameters, arguments): (Vec<_>, Vec<_>) =
                types.map(|(n, ty)| (format!("{ty} _{n}"), format!("_{n}"))).unzip();
            writeln!(f, "    DEVICE_ELT_FN static {this} make_{rust_name}({}) {{", parameters.join(", "))?;
            writeln!(f, "        {this} made{{}};\n        made.{tag} = {index};")?;
            if let Some((member, _)) = payload {
                writeln!(f, "        made.{member} = {{{}}};", arguments.join(", "))?;
            }
            writeln!(f, "        return made;\n    }}")?;
        }
        Ok(())
    }

    fn write_view(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let this = &self.this;
        let head = self.template_head(Some("DeviceEltKind"));
        if self.members.is_empty() {
            writeln!(f, "{head} struct View<DeviceEltKind, {this}> : Count<DeviceEltKind> {{")?;
        } else {
            writeln!(f, "{head} struct View<DeviceEltKind, {this}> {{")?;
        }
        self.members
            .iter()
            .try_for_each(|(ty, name)| writeln!(f, "    ::device_elt::View<DeviceEltKind, {ty}> {name};"))?;
        writeln!(f, "    DEVICE_ELT_CONVERSIONS({this})\n}};")
    }

    fn write_walk(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "{} struct Members<{}> {{", self.template_head(None), self.this)?;
        writeln!(
            f,
            "    template <class F, class A, class B> DEVICE_ELT_FN static void zip(F& f, A& a, B& b) {{"
        )?;
        if self.members.is_empty() {
            writeln!(f, "        f.count(a, b);")?;
        }
        self.members
            .iter()
            .try_for_each(|(ty, name)| writeln!(f, "        Members<{ty}>::zip(f, a.{name}, b.{name});"))?;
        writeln!(f, "    }}\n}};")
    }
}

impl Display for Definition<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        if self.template().is_none() {
            // A field called `errno` or `NAN` must mean the field.
            let names = self
                .members
                .iter()
                .map(|(_, name)| name)
                .chain(self.variants.iter().map(|variant| &variant.tag));
            for name in names.chain([&self.name]) {
                if name != &self.name && standard::is_constant(name) {
                    // The constant lives on as a variable, which a member of its name does not disturb.
                    writeln!(f, "#if defined({name}) && defined(DEVICE_ELT_DIALECT_USUAL)")?;
                    writeln!(f, "constexpr auto device_elt_was_{name} = {name};\n#undef {name}")?;
                    writeln!(f, "constexpr auto {name} = device_elt_was_{name};\n#endif")?;
                }
                writeln!(f, "#undef {name}")?;
            }
        }
        self.write_value(f)?;
        writeln!(f, "namespace device_elt {{")?;
        self.write_view(f)?;
        self.write_walk(f)?;
        if let Spelling::Derived { .. } = self.spelling {
            writeln!(f, "DEVICE_ELT_SPELL({}, \"{}\")", self.this, self.name)?;
        }
        writeln!(f, "}}")
    }
}
