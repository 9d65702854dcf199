//! Literals, operators, casts and the methods of numbers, on edge values.

use device_elt::device;

use crate::support::*;

#[test]
fn a_literal_has_the_type_that_rust_infers() {
    same_as_host!([0u64, 1 << 40], |flags| {
        let one = 1;
        let half = 0.1;
        let narrowed: f32 = half;
        (
            flags & (one << 40),
            narrowed,
            3_000_000_000 as u64,
            0.1 as f32,
            -1 as i64 as u8,
            !0 as u64,
            16_777_217.000_000_1 as f32,
            -128i8,
            b'a',
        )
    });
}

#[test]
fn a_product_of_widened_numbers_keeps_all_its_bits() {
    let factors = [0, 1, 3, 1 << 16, 1 << 31, u32::MAX];
    same_as_host!(pairs(&factors, &factors), |(a, b): (u32, u32)| {
        let mut power = u64::from(a);
        for _ in 0..b % 5 {
            power = power.wrapping_mul(u64::from(b));
        }
        let of_signed = (a as i32 as u64).wrapping_mul(b as u64);
        (u64::from(a) * u64::from(b), a as u64 * 0xffff_ffff, a as u64 * (1 << 32), of_signed, power)
    });
}

macro_rules! edges {
    ($ty:ty) => {
        [
            <$ty>::MIN,
            <$ty>::MIN + 1,
            <$ty>::MAX,
            <$ty>::MAX - 1,
            <$ty>::MAX / 2 + 1,
            0,
            1,
            2,
            3,
            7,
            100,
            !0,
            !6,
            1 << (<$ty>::BITS / 2),
        ]
    };
}

macro_rules! integer_tests {
    ($($test:ident: $ty:ident, $own:tt;)*) => {$(
        #[test]
        fn $test() {
            same_as_host!(pairs(&edges!($ty), &edges!($ty)), |(a, b): ($ty, $ty)| {
                let count = b as u32 % 200;
                (
                    (a.overflowing_add(b), a.overflowing_sub(b), a.overflowing_mul(b), a.overflowing_neg(), a.overflowing_pow(count)),
                    [a.checked_add(b), a.checked_sub(b), a.checked_mul(b), a.checked_div(b), a.checked_rem(b), a.checked_neg()],
                    [a.checked_shl(count), a.checked_shr(count), a.checked_pow(count), a.checked_div_euclid(b), a.checked_rem_euclid(b)],
                    [a.saturating_add(b), a.saturating_sub(b), a.saturating_mul(b), a.saturating_pow(count), a.midpoint(b)],
                    [a.wrapping_shl(count), a.wrapping_shr(count), a.rotate_left(count), a.rotate_right(count), a & b, a | b, a ^ !b],
                    [a.swap_bytes(), a.reverse_bits(), a.min(b), a.max(b), a.clamp(1, 100), a.wrapping_div(b | 1), a.wrapping_rem(b | 1)],
                    [a.count_ones(), a.count_zeros(), a.leading_zeros(), a.trailing_zeros(), a.leading_ones(), a.trailing_ones()],
                    (a.abs_diff(b), a.checked_ilog2(), a.max(1).ilog10(), a.max(0).isqrt(), a.to_be_bytes(), <$ty>::from_le_bytes(b.to_be_bytes())),
                    (a as i8, a as u16, a as i64, a as u128, a as f32, a as f64, a < b, a.cmp(&b)),
                    (
                        (a.overflowing_div_euclid(b | 1), a.overflowing_rem_euclid(b | 1), a.checked_ilog(b), a.checked_ilog10()),
                        [a.wrapping_div_euclid(b | 1), a.wrapping_rem_euclid(b | 1), a.unbounded_shl(count), a.unbounded_shr(count)],
                        [a.to_be(), a.to_le(), <$ty>::from_be(a), <$ty>::from_le(a)],
                    ),
                    (u8::try_from(a).ok(), i32::try_from(a).ok(), u64::try_from(a).ok(), i128::try_from(a).ok()),
                )
            });
            integer_tests!(@$own $ty);
        }
    )*};
    (@signed $ty:ident) => {
        same_as_host!(edges!($ty), |a: $ty| {
            (a.checked_abs(), a.wrapping_abs(), a.saturating_abs(), a.saturating_neg(), a.unsigned_abs(), a.signum(), a.is_negative(), a.cast_unsigned())
        });
        same_as_host!(pairs(&edges!($ty), &edges!($ty)), |(a, b): ($ty, $ty)| {
            let b = b.cast_unsigned();
            let added = (a.checked_add_unsigned(b), a.saturating_add_unsigned(b), a.wrapping_add_unsigned(b));
            (added, a.checked_sub_unsigned(b), a.saturating_sub_unsigned(b), a.wrapping_sub_unsigned(b), a.checked_isqrt())
        });
    };
    (@unsigned $ty:ident) => {
        same_as_host!(pairs(&edges!($ty), &edges!($ty)), |(a, b): ($ty, $ty)| {
            let signed = b.cast_signed();
            let added = (a.checked_add_signed(signed), a.saturating_add_signed(signed), a.wrapping_add_signed(signed));
            let subtracted = (a.checked_sub_signed(signed), a.saturating_sub_signed(signed), a.wrapping_sub_signed(signed));
            (added, subtracted, a.checked_next_multiple_of(b), a.div_ceil(b | 1), a.is_multiple_of(b), (a / 2).next_multiple_of(7), a.is_power_of_two(), a.checked_next_power_of_two())
        });
    };
}

integer_tests! {
    i8_has_the_hosts_results: i8, signed;
    i32_has_the_hosts_results: i32, signed;
    i64_has_the_hosts_results: i64, signed;
    i128_has_the_hosts_results: i128, signed;
    u16_has_the_hosts_results: u16, unsigned;
    u32_has_the_hosts_results: u32, unsigned;
    usize_has_the_hosts_results: usize, unsigned;
    u128_has_the_hosts_results: u128, unsigned;
}

macro_rules! float_tests {
    ($($exact:ident, $close:ident: $ty:ident;)*) => {$(
        #[test]
        fn $exact() {
            let edges: [$ty; 18] = [
                0.0, -0.0, 0.1, 0.5, -1.5, 2.5, 3.0, 255.9, -129.0, 2147483648.0, -9.3e18, 3e38, 1e-40,
                <$ty>::MIN_POSITIVE / 4.0, <$ty>::MAX, <$ty>::INFINITY, <$ty>::NEG_INFINITY, <$ty>::NAN,
            ];
            same_as_host!(pairs(&edges, &edges), |(a, b): ($ty, $ty)| {
                (
                    [a + b, a - b, a * b, a / b, a % b, -a, a * b + a, a.sqrt(), a.mul_add(b, a), a.recip(), a.abs(), a.copysign(b)],
                    [a.floor(), a.ceil(), a.round(), a.round_ties_even(), a.trunc(), a.fract(), a.signum(), a.clamp(-1.0, 2.0)],
                    [a.min(b) + 0.0, a.max(b) + 0.0, a.rem_euclid(b), a.div_euclid(b), a.to_degrees(), a.to_radians(), a.powi(2)],
                    [a < b, a == b, a != b, a >= b, a.is_nan(), a.is_finite(), a.is_infinite(), a.is_normal(), a.is_subnormal(), a.is_sign_positive()],
                    (a.total_cmp(&b), a.partial_cmp(&b), a.to_bits(), <$ty>::from_bits(a.to_bits() ^ 1)),
                    (a as u8, a as i8, a as i32, a as u32, a as i64, a as usize, a as i128, a as u128, a as f32, a as f64),
                )
            });
        }

        #[test]
        fn $close() {
            #[device_elt::device_fn]
            fn maths(x: $ty) -> [$ty; 27] {
                let (sin, cos) = x.sin_cos();
                [
                    sin, cos, x.tan(), (x / 9.0).asin(), (x / 9.0).acos(), x.atan(), x.atan2(-2.0), x.sinh(), x.cosh(), x.tanh(), x.asinh(),
                    (x + 1.0).acosh(), (x / 9.0).atanh(), x.exp(), x.exp2(), x.exp_m1(), x.ln(), x.ln_1p(), x.log2(), x.log10(), x.log(3.0),
                    x.cbrt(), x.hypot(4.0), x.powf(1.7), x.powi(-3), x.powi(x as i32), x.powi(300).min(9.0),
                ]
            }
            let inputs = [0.01, 0.4, 1.3, 2.0, 7.5];
            let got = upload(&device(), &inputs).iter().map(device!(|x| maths(*x))).collect().unwrap().to_vec().unwrap();
            for (x, got) in inputs.into_iter().zip(got) {
                for (index, (got, expected)) in got.into_iter().zip(maths(x)).enumerate() {
                    assert!((got - expected).abs() <= 16.0 * <$ty>::EPSILON * expected.abs(), "function {index} of {x}: {got}, not {expected}");
                }
            }
        }
    )*};
}

float_tests! {
    f32_arithmetic_has_the_hosts_bits, f32_maths_is_close_to_the_hosts: f32;
    f64_arithmetic_has_the_hosts_bits, f64_maths_is_close_to_the_hosts: f64;
}

#[test]
fn narrow_integers_are_not_promoted() {
    same_as_host!([0xffffu16, 0x8001], |a| (
        a.wrapping_mul(a),
        (a << 1) >> 1,
        !a / 2,
        (a as i16) >> 3,
        (a as u8 as i8) / -3
    ));
}

#[test]
fn bools_and_chars_convert() {
    same_as_host!([0u32, 0x41, 0x7a, 0xd800, 0x10ffff, 0x110000], |code| {
        let letter = char::from_u32(code);
        let flag = code > 0x50;
        let cases = letter.map(|letter| {
            (letter.is_ascii_alphanumeric(), letter.to_ascii_lowercase(), letter.to_ascii_uppercase())
        });
        (
            letter,
            cases,
            u64::from(flag),
            flag as i8,
            flag ^ true,
            !flag & true,
            flag.then_some(1),
            char::from(code as u8),
            f64::from(code),
        )
    });
}

#[test]
fn fast_maths_is_close_and_only_on_request() {
    let inputs: Vec<f32> = (1..2000).map(|n| n as f32 / 7.0).collect();
    let array = upload(&device(), &inputs);
    let curve = device!(|x: &f32| x * x + 0.1 / x.sqrt());
    let exact = array.iter().map(curve).collect().unwrap().to_vec().unwrap();
    let fast = array.iter().map(curve).fast_math().collect().unwrap().to_vec().unwrap();
    assert_same(&inputs, &exact, &inputs.iter().map(|x| x * x + 0.1 / x.sqrt()).collect::<Vec<_>>());
    assert!(fast.iter().zip(&exact).all(|(fast, exact)| (fast / exact - 1.0).abs() < 1e-6));
    assert_eq!(fast != exact, array.device().ordinal().is_some(), "only a GPU has other maths");
}

/// NVIDIA's assembler gets these wrong, unless the negation is hidden from it.
#[test]
fn the_least_i16_stays_negative_when_it_is_negated() {
    same_as_host!([0x8000u64, 0x7fff, 0x1_8000, 0, 1], |bits| {
        let narrow = bits as i16;
        let by_cast = (bits as i32).wrapping_neg() as i16;
        let signs =
            [narrow.wrapping_neg() > 0, narrow.wrapping_abs() > 0, narrow.wrapping_mul(-1) > 0, by_cast > 0];
        (narrow.saturating_neg() as u8, signs, narrow.wrapping_div(-1) > 0)
    });
}
