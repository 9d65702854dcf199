//! `Complex`.

use device_elt::Complex;

use crate::samples::*;

macro_rules! tests {
    ($module:ident: $float:ty, $tolerance:expr) => {
        mod $module {
            use super::*;

            fn operands(rows: Vec<[f64; 4]>) -> impl Iterator<Item = [Complex<$float>; 2]> {
                cast!(rows, $float).map(|[a, b, c, d]| [Complex::new(a, b), Complex::new(c, d)])
            }

            #[test]
            fn arithmetic_has_the_hosts_bits() {
                same_as_host!(operands(varied()), |[a, b]| {
                    let real = b.im;
                    let mut c = a;
                    c *= b;
                    c += real;
                    c /= b;
                    c -= a;
                    (
                        [a + b, a - b, a * b, a / b, a % b, -a, c],
                        [a + real, a - real, a * real, a / real, a % real],
                        [real + a, real - a, real * a, real / a, real % a],
                        [a.conj(), a.inv(), a.scale(real), a.unscale(real), Complex::i(), real.into()],
                        [a.powu(0), a.powu(6), a.powi(-3), a.powi(real as i32 % 20), Complex::new(real, 1.0)],
                        [
                            [a, b, c].iter().sum(),
                            [a, b, c].into_iter().product(),
                            Complex { im: real, re: 2.0 },
                        ],
                        [a.norm_sqr(), a.l1_norm()],
                        [
                            a.is_nan(),
                            a.is_finite(),
                            a.is_infinite(),
                            a.is_normal(),
                            a == b,
                            a == Complex::ONE,
                        ],
                    )
                });
            }

            #[test]
            fn functions_agree_inside_and_on_their_branch_cuts() {
                let on_axes = drawn_from(&[0.0, -0.0, 1.0, -1.0, 0.5, -2.0]);
                close_to_host!($tolerance, operands([ordinary(), on_axes].concat()), |[a, b]| (
                    [a.exp(), a.exp2(), a.expf(3.0), a.ln(), a.log(3.0), a.log2(), a.log10()],
                    [a.sqrt(), a.cbrt(), a.powf(b.re), a.powc(b), a.finv(), a.fdiv(b)],
                    [a.sin(), a.cos(), a.tan(), a.sinh(), a.cosh(), a.tanh()],
                    [a.asin(), a.acos(), a.atan(), a.asinh(), a.acosh(), a.atanh()],
                    [Complex::cis(b.re), Complex::from_polar(b.re, b.im)],
                    (a.norm(), a.arg(), a.to_polar()),
                ));
            }

            #[test]
            fn exponentials_and_roots_agree_where_a_part_is_not_finite() {
                let parts = drawn_from(&[0.0, -0.0, 1.0, f64::NAN, f64::INFINITY, f64::NEG_INFINITY]);
                close_to_host!($tolerance, operands(parts), |[a, _]| [a.exp(), a.ln(), a.cbrt()]);
            }
        }
    };
}

tests!(single: f32, 1e-4);
tests!(double: f64, 1e-12);

#[test]
fn a_chain_sums_complex_numbers() {
    let numbers = Vec::from_iter((0..3000).map(|n| Complex::new(n as f32, -0.5)));
    let array = crate::support::upload(&crate::support::device(), &numbers);
    assert_eq!(array.iter().sum().unwrap(), Complex::new(4_498_500.0, -1500.0));
}

mod forwarding {
    use device_elt::device_fn;

    use super::*;

    #[device_fn]
    trait Norm {
        fn norm(self) -> f32;
    }

    #[device_fn]
    impl Norm for Complex<f32> {
        fn norm(self) -> f32 {
            Complex::norm(self)
        }
    }

    #[test]
    fn a_traits_method_forwards_to_the_inherent_one_of_a_generic_type() {
        same_as_host!([Complex::new(0.0f32, 2.0)], |z| Norm::norm(z));
    }
}
