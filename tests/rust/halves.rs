//! `f16` and `bf16`.

use half::{bf16, f16};

use crate::samples::*;
use crate::support::*;

macro_rules! tests {
    ($module:ident: $half:ident) => {
        mod $module {
            use super::*;

            #[test]
            fn every_value_widens_and_is_classified_as_on_the_host() {
                same_as_host!(0..=u16::MAX, |bits| {
                    let x = $half::from_bits(bits);
                    (
                        (x.to_f32(), x.to_f64(), f32::from(x), f64::from(x), (-x).to_bits(), x.signum()),
                        [x.is_nan(), x.is_finite(), x.is_infinite(), x.is_normal()],
                        [x.is_sign_positive(), x.is_sign_negative()],
                        ($half::from(bits as u8), $half::from(bits as i8)),
                    )
                });
            }

            #[test]
            fn wider_floats_round_as_on_the_host_around_ties() {
                let tie =
                    |bits| ($half::from_bits(bits).to_f64() + $half::from_bits(bits + 1).to_f64()) / 2.0;
                let ties = (0..20).chain((20..u16::MAX).step_by(331)).map(tie);
                let nudges = [0, 1, 1 << 28, 1 << 30, 1 << 32, 1 << 33, -1, -1 << 30, -1 << 32];
                let near_ties = ties.flat_map(|tie| {
                    nudges.map(|nudge| f64::from_bits(tie.to_bits().wrapping_add_signed(nudge)))
                });
                let edges = [65519.9, 65520.0, 3.4e38, 1e-300, f64::from_bits(f64::INFINITY.to_bits() + 1)];
                same_as_host!(near_ties.chain(edges).chain(varied::<1>().concat()), |x| {
                    ($half::from_f64(x), $half::from_f32(x as f32))
                });
            }

            #[test]
            fn arithmetic_has_the_hosts_bits() {
                same_as_host!(varied::<3>().into_iter().map(|row| row.map($half::from_f64)), |[a, b, c]| {
                    let mut d = a;
                    d *= b;
                    d += c;
                    (
                        [a + b, a - b, a * b, a / b, a % b, d],
                        [a.min(b), a.max(b), a.copysign(b), a.clamp($half::NEG_ONE, $half::ONE)],
                        [[a, b, c].iter().sum::<$half>(), [a, b, c].into_iter().product()],
                        (a < b, a >= b, a == b, a.partial_cmp(&b), a.total_cmp(&b)),
                    )
                });
            }

            #[test]
            fn clamping_to_crossed_limits_panics() {
                let array = upload(&device(), &[$half::ONE]);
                let clamped = array.iter().map(device_elt::device!(|x| x.clamp(*x, $half::ZERO))).collect();
                assert_error(clamped.and_then(|array| array.to_vec()), &["min = 1.0, max = 0.0"]);
            }
        }
    };
}

tests!(ieee: f16);
tests!(brain: bf16);
