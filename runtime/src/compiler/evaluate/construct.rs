//! Building structs and variants.

use std::rc::Rc;

use device_elt_ir as ir;

use super::{Evaluator, Flow};
use crate::compiler::library;
use crate::compiler::template::Declaration;
use crate::compiler::twin::Finding;
use crate::compiler::type_name::TypeName;
use crate::compiler::value::{Name, Record, Role, Value, position_name};

/// The declarations of the standard enums, which are built without a site.
pub(super) fn standard_declarations() -> [(Name, Declaration); 3] {
    let declare = |ty: TypeName, variants: &[(Name, i128, &[Name])]| {
        let variants =
            variants.iter().map(|&(name, discriminant, fields)| (name, discriminant, fields.to_vec()));
        (ty.0, Declaration { fields: Vec::new(), variants: variants.collect() })
    };
    [
        declare(TypeName::OPTION, &[("None", 0, &[]), ("Some", 1, &["0"])]),
        declare(TypeName::RESULT, &[("Ok", 0, &["0"]), ("Err", 1, &["0"])]),
        declare(TypeName::ORDERING, &[("Less", -1, &[]), ("Equal", 0, &[]), ("Greater", 1, &[])]),
    ]
}

impl Evaluator {
    pub(super) fn declaration(&self, ty: TypeName) -> Flow<Rc<Declaration>> {
        match self.declarations.get(ty.path()) {
            Some(declaration) => Ok(declaration.clone()),
            None => self.fail(format!(
                "derive `DeviceElt` for {ty}, so that the order of its fields or variants is known"
            )),
        }
    }

    /// The variant's stored fields, if the enum's declaration is known.
    pub(super) fn check_variant(&self, ty: TypeName, name: Name) -> Flow<Option<Vec<Name>>> {
        let Some(declaration) = self.declarations.get(ty.path()) else { return Ok(None) };
        match declaration.variants.iter().find(|(known, ..)| *known == name) {
            Some((.., fields)) => Ok(Some(fields.clone())),
            None => self.fail(format!(
                "{ty} has no variant `{name}`: use a variant under its own name, and give a constant a name in capitals"
            )),
        }
    }

    pub(super) fn construct(&mut self, construct: &'static ir::Construct) -> Flow<Value> {
        let mut fields = Vec::new();
        for (name, value) in &construct.fields {
            fields.push((name.as_str(), self.value(value)?));
        }
        if let Some(base) = &construct.base {
            let base = self.value(base)?;
            let Value::Record(base) = base else { return self.unexpected(&base, "a struct") };
            let is_missing =
                |(name, _): &&(Name, Value)| construct.fields.iter().all(|(given, _)| given != name);
            fields.extend(base.fields.iter().filter(is_missing).cloned());
        }
        self.built(&construct.name, fields)
    }

    pub(super) fn built(
        &mut self,
        constructor: &'static ir::Constructor,
        fields: Vec<(Name, Value)>,
    ) -> Flow<Value> {
        let name = constructor.name.as_str();
        let parent = constructor.parent.as_deref().unwrap_or_default();
        let ty = match constructor.site.map(|site| self.finding(site)).transpose()? {
            Some(Finding::Element { ty, needs_drop }) => {
                self.template(ty);
                self.refuse_drop(ty.name, needs_drop)?
            }
            Some(Finding::Type { name, needs_drop }) => self.refuse_drop(name, needs_drop)?,
            Some(_) => return self.malformed("a constructor has no type"),
            None if matches!(name, "None" | "Some") => TypeName::OPTION,
            None if matches!(name, "Ok" | "Err") => TypeName::RESULT,
            None if parent == "Ordering" => TypeName::ORDERING,
            None if name == "Self" => self.context().self_type,
            None => library::type_called(name),
        };
        if ty.scalar().is_some() || ty.0.starts_with(['(', '[', '&']) {
            return self.misnamed_constant(name);
        }

        let is_named_by_type = name == "Self" || (name == ty.ident() && parent != name);
        let is_variant = match self.declarations.get(ty.path()) {
            Some(declaration) => !declaration.variants.is_empty(),
            None => {
                !is_named_by_type
                    && parent.starts_with(char::is_uppercase)
                    && !matches!(name, "Output" | "Item")
            }
        };
        if is_variant {
            let declared = self.check_variant(ty, name)?;
            return Ok(Value::variant(ty, name, self.in_declared_order(name, fields, declared.as_deref())?));
        }
        let declaration = self.declarations.get(ty.path()).cloned();
        let fields =
            self.in_declared_order(name, fields, declaration.as_ref().map(|declared| &declared.fields[..]))?;
        let is_known = is_named_by_type
            || declaration.is_some()
            || !ty.is_users()
            || parent.starts_with(char::is_uppercase);
        Ok(Value::Record(Rc::new(Record {
            ty,
            role: if is_known { Role::Data } else { Role::Aliased(name) },
            fields,
        })))
    }

    fn in_declared_order(
        &self,
        built: Name,
        mut fields: Vec<(Name, Value)>,
        declared: Option<&[Name]>,
    ) -> Flow<Vec<(Name, Value)>> {
        let Some(declared) = declared else { return Ok(fields) };
        if let Some((skipped, _)) = fields.iter().find(|(name, _)| !declared.contains(name)) {
            return self
                .fail(format!("the field `{skipped}` of `{built}` is skipped, and so is not on the device"));
        }
        if fields.len() < declared.len() {
            return self.misnamed_constant(built);
        }
        fields.sort_by_key(|(name, _)| declared.iter().position(|known| known == name));
        Ok(fields)
    }

    pub(super) fn refuse_drop(&self, ty: TypeName, needs_drop: bool) -> Flow<TypeName> {
        if needs_drop && ty.is_users() {
            return self
                .fail(format!("{ty} has a `Drop`, or a field with one, which device code does not run"));
        }
        Ok(ty)
    }

    /// Calls a tuple struct or variant that was named as a function, as in `.map(Wrapper)`. `function` is the
    /// constructor's own type, whose name is the path of what it builds.
    pub(super) fn call_constructor(&mut self, function: TypeName, arguments: Vec<Value>) -> Value {
        let function = TypeName(function.path().trim_end_matches("::{{constructor}}"));
        let fields = (0..).map(position_name).zip(arguments).collect();
        let owner = function.path().rsplit_once("::").map(|(owner, _)| TypeName(owner));
        match owner.filter(|owner| owner.ident().starts_with(char::is_uppercase)) {
            Some(choice) => Value::variant(choice, function.ident(), fields),
            None => Value::record(function, fields),
        }
    }
}
