//! Reads numbers of another type or unit than the field's, each only if it stays exactly what it was.

use std::fmt;

use arrow_array::Array;
use arrow_array::cast::AsArray;
use arrow_array::types::{ArrowPrimitiveType, Float16Type, IntervalDayTimeType, IntervalMonthDayNanoType};
use arrow_buffer::Buffer;
use arrow_schema::{DataType, IntervalUnit, TimeUnit};

use crate::element::{Scalar, Unit};

type Half = <Float16Type as ArrowPrimitiveType>::Native;

const NANOS_PER_SECOND: i128 = 1_000_000_000;
const NANOS_PER_DAY: i128 = 86_400 * NANOS_PER_SECOND;
/// Stands for an interval with months, whose length varies. No real interval has this many nanoseconds.
const HAS_MONTHS: i128 = i128::MAX;

/// What a column's numbers become.
#[derive(Clone, Copy)]
pub(super) enum Target {
    Scalar(Scalar, Option<Unit>),
    /// One of the two fields of a `Duration`.
    WholeSeconds,
    SubsecondNanos,
}

/// A column of numbers, and how to convert them to their field's type.
pub(super) struct Numbers {
    bytes: Buffer,
    stored: Scalar,
    data_type: DataType,
    /// A number is multiplied by `ratio[0]` and divided by `ratio[1]`. At least one of the two is 1.
    ratio: [i128; 2],
    target: Target,
}

#[derive(Clone, Copy)]
enum Number {
    Integer(i128),
    Float(f64),
}

/// The bytes of the values of an array whose type has a fixed `width`, from the array's first value on.
pub(super) fn value_bytes(array: &dyn Array, width: usize) -> Buffer {
    let data = array.to_data();
    data.buffers()[0].slice(data.offset() * width)
}

/// The scalar in which Arrow stores a numeric type.
fn stored_scalar(data_type: &DataType) -> Option<Scalar> {
    use DataType::*;
    Some(match data_type {
        Int8 => Scalar::I8,
        Int16 => Scalar::I16,
        Int32 | Date32 | Time32(_) | Decimal32(..) => Scalar::I32,
        Int64 | Date64 | Time64(_) | Timestamp(..) | Duration(_) | Decimal64(..) => Scalar::I64,
        Decimal128(..) => Scalar::I128,
        UInt8 => Scalar::U8,
        UInt16 => Scalar::U16,
        UInt32 => Scalar::U32,
        UInt64 => Scalar::U64,
        Float16 => Scalar::F16,
        Float32 => Scalar::F32,
        Float64 => Scalar::F64,
        _ => return None,
    })
}

/// Each interval's length in nanoseconds, if `array` holds intervals. DuckDB writes its durations as intervals.
fn interval_nanos(array: &dyn Array) -> Option<Vec<i128>> {
    let total = |days: i32, nanos: i64| i128::from(days) * NANOS_PER_DAY + i128::from(nanos);
    if let Some(intervals) = array.as_primitive_opt::<IntervalDayTimeType>() {
        return Some(
            intervals
                .values()
                .iter()
                .map(|it| total(it.days, i64::from(it.milliseconds) * 1_000_000))
                .collect(),
        );
    }
    let intervals = array.as_primitive_opt::<IntervalMonthDayNanoType>()?.values().iter();
    Some(
        intervals
            .map(|it| if it.months == 0 { total(it.days, it.nanoseconds) } else { HAS_MONTHS })
            .collect(),
    )
}

/// The nanoseconds in one unit of a date, time or duration type. `None` for other types.
pub(super) fn tick(data_type: &DataType) -> Option<i128> {
    use DataType::*;
    Some(match data_type {
        Date32 => NANOS_PER_DAY,
        Date64 => 1_000_000,
        Interval(IntervalUnit::DayTime | IntervalUnit::MonthDayNano) => 1,
        Timestamp(unit, _) | Duration(unit) | Time32(unit) | Time64(unit) => match unit {
            TimeUnit::Second => NANOS_PER_SECOND,
            TimeUnit::Millisecond => 1_000_000,
            TimeUnit::Microsecond => 1000,
            TimeUnit::Nanosecond => 1,
        },
        _ => return None,
    })
}

fn decimal_places(data_type: &DataType) -> i8 {
    match *data_type {
        DataType::Decimal32(_, places) | DataType::Decimal64(_, places) | DataType::Decimal128(_, places) => {
            places
        }
        _ => 0,
    }
}

/// An integer type's least and greatest value, as far as an `i128` goes.
pub(super) fn integer_limits(scalar: Scalar) -> Option<[i128; 2]> {
    use Scalar::*;
    let unused_bits = 128 - 8 * scalar.size();
    match scalar {
        I8 | I16 | I32 | I64 | I128 | Isize => Some([i128::MIN >> unused_bits, i128::MAX >> unused_bits]),
        U8 | U16 | U32 | U64 | Usize => Some([0, (u128::MAX >> unused_bits) as i128]),
        U128 => Some([0, i128::MAX]),
        _ => None,
    }
}

/// The integer at `index` of a buffer of `scalar`s.
pub(super) fn integer_at(bytes: &[u8], scalar: Scalar, index: usize) -> i128 {
    let value = &bytes[index * scalar.size()..][..scalar.size()];
    let is_negative =
        integer_limits(scalar).is_some_and(|[least, _]| least < 0) && value[value.len() - 1] >= 0x80;
    let mut widened = [if is_negative { 0xff } else { 0 }; 16];
    widened[..value.len()].copy_from_slice(value);
    i128::from_le_bytes(widened)
}

impl Numbers {
    /// `None` if the array's type can never be read into `target`.
    pub(super) fn new(array: &dyn Array, target: Target) -> Option<Self> {
        let data_type = array.data_type().clone();
        let (stored, bytes) = match interval_nanos(array) {
            Some(nanos) => (Scalar::I128, Buffer::from_vec(nanos)),
            None => stored_scalar(&data_type).map(|stored| (stored, value_bytes(array, stored.size())))?,
        };
        let [from, to] = match (tick(&data_type), target) {
            (Some(tick), Target::WholeSeconds | Target::SubsecondNanos) => [tick, 1],
            (Some(tick), Target::Scalar(_, Some(Unit::Time { nanoseconds }))) => [tick, nanoseconds.into()],
            (None, Target::Scalar(scalar, unit)) if !matches!(scalar, Scalar::Bool | Scalar::Char) => {
                let wanted = if let Some(Unit::Decimal { places }) = unit { places.into() } else { 0 };
                let more_places: i32 = wanted - i32::from(decimal_places(&data_type));
                let power = 10i128.checked_pow(more_places.unsigned_abs())?;
                if more_places < 0 { [1, power] } else { [power, 1] }
            }
            _ => return None,
        };
        let ratio = if from >= to { [from / to, 1] } else { [1, to / from] };
        Some(Self { bytes, stored, data_type, ratio, target })
    }

    /// Whether the stored bytes are the field's already.
    pub(super) fn need_no_change(&self) -> bool {
        self.ratio == [1, 1]
            && !self.are_intervals()
            && matches!(self.target, Target::Scalar(scalar, _) if scalar == self.stored)
    }

    fn are_intervals(&self) -> bool {
        matches!(self.data_type, DataType::Interval(_))
    }

    fn has_months(&self, index: usize) -> bool {
        self.are_intervals() && self.get(index).whole() == Some(HAS_MONTHS)
    }

    fn get(&self, index: usize) -> Number {
        let bits = integer_at(&self.bytes, self.stored, index);
        match self.stored {
            Scalar::F16 => Number::Float(Half::from_bits(bits as u16).into()),
            Scalar::F32 => Number::Float(f32::from_bits(bits as u32).into()),
            Scalar::F64 => Number::Float(f64::from_bits(bits as u64)),
            _ => Number::Integer(bits),
        }
    }

    /// The bits of the field's value for the number at `index`, or `None` if the field cannot hold it exactly.
    pub(super) fn converted(&self, index: usize) -> Option<u128> {
        if self.has_months(index) {
            return None;
        }
        let number = match self.ratio {
            [1, 1] => self.get(index),
            [factor, divisor] => {
                let product = self.get(index).whole()?.checked_mul(factor)?;
                Number::Integer((product % divisor == 0).then(|| product / divisor)?)
            }
        };
        match self.target {
            Target::Scalar(scalar, _) => number.bits_as(scalar),
            Target::WholeSeconds => {
                Number::Integer(number.whole()?.div_euclid(NANOS_PER_SECOND)).bits_as(Scalar::U64)
            }
            Target::SubsecondNanos => Some(number.whole()?.rem_euclid(NANOS_PER_SECOND) as u128),
        }
    }

    /// Why nothing is [`converted`](Self::converted) at `index`.
    pub(super) fn explain(&self, index: usize) -> String {
        if self.has_months(index) {
            return "the interval has months, whose length varies".into();
        }
        let field = match self.target {
            Target::Scalar(scalar, unit) => {
                let unit = match unit {
                    Some(Unit::Time { nanoseconds }) => format!(" that counts {nanoseconds} ns"),
                    Some(Unit::Decimal { places }) => format!(" with {places} decimals"),
                    None if decimal_places(&self.data_type) > 0 => " without `decimals`".into(),
                    None => String::new(),
                };
                format!("{}{unit}", scalar.rust_name())
            }
            Target::WholeSeconds | Target::SubsecondNanos => "Duration".into(),
        };
        format!("the stored {} of {} has no exact value as {field}", self.get(index), self.data_type)
    }
}

impl Number {
    fn whole(self) -> Option<i128> {
        match self {
            Self::Integer(integer) => Some(integer),
            Self::Float(float) => {
                (float.fract() == 0.0 && float.abs() < i128::MAX as f64).then_some(float as i128)
            }
        }
    }

    fn bits_as(self, scalar: Scalar) -> Option<u128> {
        if let Some([least, greatest]) = integer_limits(scalar) {
            return self
                .whole()
                .filter(|whole| (least..=greatest).contains(whole))
                .map(|whole| whole as u128);
        }
        let float = match self {
            Self::Float(float) => float,
            Self::Integer(integer) => {
                Some(integer as f64).filter(|&float| Self::Float(float).whole() == Some(integer))?
            }
        };
        let (bits, kept): (u64, f64) = match scalar {
            Scalar::F16 => (Half::from_f64(float).to_bits().into(), Half::from_f64(float).into()),
            Scalar::Bf16 => {
                let upper_half = (float as f32).to_bits() >> 16;
                (upper_half.into(), f32::from_bits(upper_half << 16).into())
            }
            Scalar::F32 => ((float as f32).to_bits().into(), (float as f32).into()),
            _ => (float.to_bits(), float),
        };
        (kept == float || float.is_nan()).then_some(bits.into())
    }
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Integer(integer) => integer.fmt(f),
            Self::Float(float) => write!(f, "{float:?}"),
        }
    }
}
