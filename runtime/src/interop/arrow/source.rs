//! Finds each mapping's array in the batches, and checks its type, before anything is allocated.

use std::ops::Range;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, GenericListArray, OffsetSizeTrait, RecordBatch};
use arrow_buffer::{BooleanBuffer, Buffer, NullBuffer};
use arrow_schema::{DataType, Fields};

use super::mapping::{Form, Mapping, Presence, Table, scalar_type};
use super::names::{self, Mismatch};
use super::numbers::{Numbers, Target, tick, value_bytes};
use super::unsigned::get_unsigned;
use super::variants::VariantNames;
use crate::element::{Scalar, Unit};
use crate::error::{Error, Result};

pub(super) struct Batches<'a> {
    /// In order, each with the rows that it fills.
    batches: Vec<(Range<usize>, Vec<Source<'a>>)>,
    pub(super) len: usize,
}

/// An array that suits its mapping.
pub(super) struct Source<'a> {
    pub(super) mapping: &'a Mapping,
    /// `None` if it has no nulls, or is [`Values::Null`].
    pub(super) nulls: Option<NullBuffer>,
    /// If it is a dictionary: its keys, and the nulls among its entries. `values` are then the entries.
    pub(super) dictionary: Option<(Integers, Option<NullBuffer>)>,
    pub(super) values: Values<'a>,
}

pub(super) enum Values<'a> {
    /// The type that writers infer for a column of nothing but nulls.
    Null,
    Bits {
        slot: usize,
        bits: &'a BooleanBuffer,
    },
    Bytes {
        slot: usize,
        bytes: Buffer,
        is_char: bool,
    },
    Names {
        slot: usize,
        names: VariantNames<'a>,
    },
    /// Numbers to convert, each with the slot that they fill. A `Duration` fills two slots.
    Numbers(Vec<(usize, Numbers)>),
    /// Byte strings, for a field that is an array of `len` bytes. Its first byte is in `slot`.
    Binary {
        slot: usize,
        len: usize,
        get: Box<dyn Fn(usize) -> &'a [u8] + Sync + 'a>,
    },
    /// Lists for a struct of scalars, with an item for each of `fields`.
    ListOfFields {
        offsets: Option<Integers>,
        fields: Vec<Source<'a>>,
    },
    /// Without `offsets`, every list has `len` items.
    List {
        offsets: Option<Integers>,
        item: Box<Source<'a>>,
        len: usize,
        slots_per_item: usize,
    },
    Struct(Vec<Source<'a>>),
}

/// Keys or offsets of any integer type. They are read as unsigned, since those of valid values are not negative.
pub(super) struct Integers {
    bytes: Buffer,
    width: usize,
}

impl<'a> Batches<'a> {
    pub(super) fn new(table: &'a Table, batches: &'a [RecordBatch]) -> Result<Self> {
        let mut all = Self { batches: Vec::with_capacity(batches.len()), len: 0 };
        for (index, batch) in batches.iter().enumerate() {
            let sources = find_all(&table.columns, batch.schema_ref().fields(), batch.columns(), index)?;
            let Some(end) = all.len.checked_add(batch.num_rows()) else {
                return Err(Error::invalid(format!("the row count overflows at batch {index}")));
            };
            all.batches.push((all.len..end, sources));
            all.len = end;
        }
        Ok(all)
    }

    /// The batches that fill any of `rows`.
    pub(super) fn overlapping(&self, rows: &Range<usize>) -> &[(Range<usize>, Vec<Source<'a>>)] {
        let rest = &self.batches[self.batches.partition_point(|(filled, _)| filled.end <= rows.start)..];
        &rest[..rest.partition_point(|(filled, _)| filled.start < rows.end)]
    }
}

fn find_all<'a>(
    mappings: &'a [Mapping],
    fields: &Fields,
    arrays: &'a [ArrayRef],
    batch: usize,
) -> Result<Vec<Source<'a>>> {
    let names = fields.iter().map(|field| field.name().as_str());
    let is_free = |name: &str| mappings.iter().all(|mapping| mapping.name != name);
    let mut takers: Vec<Option<&Mapping>> = vec![None; fields.len()];
    let find = |mapping: &'a Mapping| {
        let reason = match names::find(&mapping.name, names.clone(), is_free) {
            Ok(index) => match takers[index].replace(mapping) {
                None => return Source::new(mapping, &arrays[index], batch),
                Some(other) => {
                    format!(
                        "{:?} of batch {batch} may be meant for it or for {:?}",
                        fields[index].name(),
                        other.path
                    )
                }
            },
            Err(Mismatch::Ambiguous(first, second)) => {
                let [first, second] = [first, second].map(|index| fields[index].name());
                format!("batch {batch} has more than one of this name: {first:?} and {second:?}")
            }
            Err(Mismatch::Missing) => {
                format!(
                    "it is missing from batch {batch}, which has only {:?} there",
                    Vec::from_iter(names.clone())
                )
            }
        };
        Err(Error::column(&mapping.path, reason))
    };
    mappings.iter().map(find).collect()
}

impl<'a> Source<'a> {
    fn new(mapping: &'a Mapping, array: &'a dyn Array, batch: usize) -> Result<Self> {
        let nulls_of = |array: &dyn Array| array.nulls().filter(|nulls| nulls.null_count() > 0).cloned();
        let keyed = array.as_any_dictionary_opt();
        let plain = keyed.map_or(array, |dictionary| dictionary.values());
        // A dictionary without entries has only null keys, whatever type its writer has guessed.
        if plain.data_type().is_null() || (keyed.is_some() && plain.is_empty() && !array.is_empty()) {
            return Ok(Self { mapping, nulls: None, dictionary: None, values: Values::Null });
        }
        let mut values =
            Values::new(mapping, plain, batch)?.ok_or_else(|| wrong_type(mapping, array, batch))?;
        if let (Values::Names { names, .. }, true) =
            (&mut values, keyed.is_some() && plain.len() <= array.len())
        {
            names.look_up_ahead(plain.len());
        }
        let dictionary = keyed.and_then(|dictionary| {
            let width = dictionary.keys().data_type().primitive_width()?;
            Some((Integers { bytes: value_bytes(dictionary.keys(), width), width }, nulls_of(plain)))
        });
        Ok(Self { mapping, nulls: nulls_of(array), dictionary, values })
    }

    pub(super) fn may_have_nulls(&self) -> bool {
        self.nulls.is_some()
            || matches!(self.dictionary, Some((_, Some(_))))
            || matches!(self.values, Values::Null)
    }

    #[inline]
    pub(super) fn is_valid(&self, index: usize) -> bool {
        let has_valid_entry = || match &self.dictionary {
            Some((keys, Some(nulls))) => nulls.is_valid(keys.get(index)),
            _ => !matches!(self.values, Values::Null),
        };
        self.nulls.as_ref().is_none_or(|nulls| nulls.is_valid(index)) && has_valid_entry()
    }
}

fn wrong_type(mapping: &Mapping, array: &dyn Array, batch: usize) -> Error {
    let expected = match mapping.form {
        Form::List { len, .. } => format!("a list of {len} items"),
        _ => mapping.data_type().to_string(),
    };
    let advice = match &mapping.form {
        Form::Scalar { .. } if tick(array.data_type()).is_some() => {
            ": say what an integer field counts, as in #[device_elt(unit = \"ms\")]"
        }
        Form::Struct(members) if members.len() == 1 => {
            ": a newtype is its inner column with #[device_elt(transparent)]"
        }
        _ => "",
    };
    let found = array.data_type();
    Error::column(
        &mapping.path,
        format!("{expected} was expected, but in batch {batch} it is {found}{advice}"),
    )
}

impl<'a> Values<'a> {
    /// `None` if `array` itself has the wrong type, and an error if one of its child arrays has.
    fn new(mapping: &'a Mapping, array: &'a dyn Array, batch: usize) -> Result<Option<Self>> {
        Ok(match mapping.form {
            Form::Scalar { slot, scalar: Scalar::Bool, .. } => {
                array.as_boolean_opt().map(|array| Self::Bits { slot, bits: array.values() })
            }
            Form::Scalar { slot, scalar, unit } => Self::scalars(array, slot, scalar, unit),
            Form::Tag { slot, ref enum_name, ref variants } => {
                VariantNames::new(array, enum_name, variants).map(|names| Self::Names { slot, names })
            }
            Form::List { ref item, len, slots_per_item } => match list_parts(array, len) {
                Some((offsets, items)) => {
                    let item = Box::new(Source::new(item, items, batch)?);
                    Some(Self::List { offsets, item, len, slots_per_item })
                }
                None => Self::binary(array, item, len),
            },
            Form::Struct(ref members) => match (array.as_struct_opt(), list_parts(array, members.len())) {
                (Some(array), _) => {
                    Some(Self::Struct(find_all(members, array.fields(), array.columns(), batch)?))
                }
                _ if mapping.is_duration => Self::durations(array, members),
                (_, Some((offsets, items))) if members.iter().all(|member| plain_slot(member).is_some()) => {
                    let fields = members.iter().map(|member| Source::new(member, items, batch));
                    Some(Self::ListOfFields { offsets, fields: fields.collect::<Result<_>>()? })
                }
                _ => None,
            },
        })
    }

    fn scalars(array: &dyn Array, slot: usize, scalar: Scalar, unit: Option<Unit>) -> Option<Self> {
        let is_as_stored =
            *array.data_type() == scalar_type(scalar) && !matches!(unit, Some(Unit::Decimal { .. }));
        if !is_as_stored {
            let numbers = Numbers::new(array, Target::Scalar(scalar, unit))?;
            if !numbers.need_no_change() {
                return Some(Self::Numbers(vec![(slot, numbers)]));
            }
        }
        Some(Self::Bytes { slot, bytes: value_bytes(array, scalar.size()), is_char: scalar == Scalar::Char })
    }

    fn durations(array: &dyn Array, members: &[Mapping]) -> Option<Self> {
        let parts = members.iter().zip([Target::WholeSeconds, Target::SubsecondNanos]);
        let parts = parts.map(|(member, target)| Some((plain_slot(member)?.0, Numbers::new(array, target)?)));
        parts.collect::<Option<_>>().map(Self::Numbers)
    }

    fn binary(array: &'a dyn Array, item: &Mapping, len: usize) -> Option<Self> {
        let (slot, Scalar::U8) = plain_slot(item)? else { return None };
        macro_rules! getter {
            ($typed:expr) => {{
                let typed = $typed;
                Box::new(move |index| typed.value(index))
            }};
        }
        let get: Box<dyn Fn(usize) -> &'a [u8] + Sync> = match array.data_type() {
            DataType::Binary => getter!(array.as_binary::<i32>()),
            DataType::LargeBinary => getter!(array.as_binary::<i64>()),
            DataType::BinaryView => getter!(array.as_binary_view()),
            DataType::FixedSizeBinary(_) => getter!(array.as_fixed_size_binary()),
            _ => return None,
        };
        Some(Self::Binary { slot, len, get })
    }
}

/// The slot and type of `mapping`, if it is a scalar that is not nullable.
fn plain_slot(mapping: &Mapping) -> Option<(usize, Scalar)> {
    match (&mapping.form, mapping.presence) {
        (Form::Scalar { slot, scalar, .. }, Presence::Always) => Some((*slot, *scalar)),
        _ => None,
    }
}

/// The offsets, if it has any, and the items of an array of lists. Lists of any length are accepted for a fixed `len`,
/// since Parquet has no others, and so many writers' files give them.
fn list_parts(array: &dyn Array, len: usize) -> Option<(Option<Integers>, &dyn Array)> {
    fn with_offsets<O: OffsetSizeTrait>(list: &GenericListArray<O>) -> (Option<Integers>, &dyn Array) {
        let bytes = list.offsets().inner().inner().clone();
        (Some(Integers { bytes, width: size_of::<O>() }), list.values())
    }
    match array.data_type() {
        DataType::FixedSizeList(_, size) if *size as usize == len => {
            Some((None, array.as_fixed_size_list_opt()?.values()))
        }
        DataType::LargeList(_) => array.as_list_opt::<i64>().map(with_offsets),
        _ => array.as_list_opt::<i32>().map(with_offsets),
    }
}

impl Integers {
    #[inline]
    pub(super) fn get(&self, index: usize) -> usize {
        get_unsigned(&self.bytes, self.width, index) as usize
    }
}
