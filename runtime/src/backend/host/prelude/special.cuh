// The rarer part of CUDA's maths. Most functions are templates, so that a source's own function of the same name wins.

namespace device_elt_host {

// exp(x * x) * erfc(x). Where erfc would underflow, it takes the continued fraction.
inline double scaled_erfc(double x) {
    if (x < 10) return exp(x * x) * erfc(x);
    double fraction = x;
    for (int term = 20; term > 0; --term) fraction = x + term / 2.0 / fraction;
    return 1 / (sqrt(pi) * fraction);
}

// Newton's method on the logarithm of erfc, which is concave, so that it converges from any start.
inline double inverse_erfc(double y) {
    if (y > 1) return -inverse_erfc(2 - y);
    if (!(y > 0)) return y == 0 ? __builtin_inf() : __builtin_nan("");
    double x = sqrt(-log(y));
    for (int step = 0; step < 8; ++step)
        x += (log(scaled_erfc(x)) - x * x - log(y)) * scaled_erfc(x) * sqrt(pi) / 2;
    return x;
}

// Near zero, 1 - y has lost the digits that these two steps bring back.
inline double inverse_erf(double y) {
    double x = copysign(inverse_erfc(1 - fabs(y)), y);
    for (int step = 0; step < 2 && fabs(y) < 0.5; ++step) x -= (erf(x) - y) * exp(x * x) * sqrt(pi) / 2;
    return x;
}

// The power series of the modified Bessel function of order 0 or 1. No term cancels another.
inline double bessel_i(int order, double x) {
    double term = order ? x / 2 : 1, sum = term;
    for (int k = 1; fabs(term) > fabs(sum) * 1e-17; ++k) sum += term *= x * x / 4 / (double(k) * (k + order));
    return sum;
}

} // namespace device_elt_host

DEVICE_ELT_DERIVED(erfcx, device_elt_host::scaled_erfc(x))
DEVICE_ELT_DERIVED(erfinv, device_elt_host::inverse_erf(x))
DEVICE_ELT_DERIVED(erfcinv, device_elt_host::inverse_erfc(x))
DEVICE_ELT_DERIVED(normcdfinv, -sqrt(2.0) * device_elt_host::inverse_erfc(2.0 * x))
DEVICE_ELT_DERIVED(cyl_bessel_i0, device_elt_host::bessel_i(0, x))
DEVICE_ELT_DERIVED(cyl_bessel_i1, device_elt_host::bessel_i(1, x))

template <class T> T norm(int count, const T* items) {
    double length = 0;
    for (int n = 0; n < count; ++n) length = hypot(length, double(items[n]));
    return length;
}
template <class T> T rnorm(int count, const T* items) { return 1 / norm(count, items); }
template <class = void> float normf(int count, const float* items) { return norm(count, items); }
template <class = void> float rnormf(int count, const float* items) { return rnorm(count, items); }
template <class = void> double norm4d(double x, double y, double z, double w) { return hypot(hypot(x, y), hypot(z, w)); }
template <class = void> double rnorm4d(double x, double y, double z, double w) { return 1 / norm4d(x, y, z, w); }
template <class = void> float norm4df(float x, float y, float z, float w) { return norm4d(x, y, z, w); }
template <class = void> float rnorm4df(float x, float y, float z, float w) { return rnorm4d(x, y, z, w); }

// The C library has the Bessel functions, such as j0 and y1. A source in the long dialect may use their short
// names for its own ends.
#ifndef DEVICE_ELT_DIALECT_LONG
#define DEVICE_ELT_BESSEL(kind)                                                                              \
    extern "C" double kind##0(double) noexcept, kind##1(double) noexcept, kind##n(int, double) noexcept;     \
    inline float kind##0f(float x) { return kind##0(x); }                                                    \
    inline float kind##1f(float x) { return kind##1(x); }                                                    \
    inline float kind##nf(int order, float x) { return kind##n(order, x); }
DEVICE_ELT_BESSEL(j)
DEVICE_ELT_BESSEL(y)
#endif
extern "C" double remquo(double, double, int*) noexcept, scalbln(double, long) noexcept;
extern "C" float remquof(float, float, int*) noexcept, scalblnf(float, long) noexcept;
