// CUDA's maths library, on top of the C library's.

namespace device_elt_host {

template <class T> struct FloatOnly {};
template <> struct FloatOnly<float> { using Type = float; };
// The float overloads are templates, so that they yield to <math.h> if a kernel includes it.
template <class T> using IfFloat = typename FloatOnly<T>::Type;

constexpr double pi = 3.14159265358979323846;

} // namespace device_elt_host

#define DEVICE_ELT_MATHS(name, parameters, arguments)                                                        \
    extern "C" double name parameters(double) noexcept;                                                      \
    extern "C" float name##f parameters(float) noexcept;                                                     \
    template <class T> device_elt_host::IfFloat<T> name parameters(T) { return name##f arguments; }
#define DEVICE_ELT_X(T) (T x)
#define DEVICE_ELT_XY(T) (T x, T y)
#define DEVICE_ELT_XYZ(T) (T x, T y, T z)
#define DEVICE_ELT_XN(T) (T x, int n)
#define DEVICE_ELT_XNP(T) (T x, int* n)
#define DEVICE_ELT_XP(T) (T x, T * whole)
#define DEVICE_ELT_UNARY(name) DEVICE_ELT_MATHS(name, DEVICE_ELT_X, (x))
#define DEVICE_ELT_BINARY(name) DEVICE_ELT_MATHS(name, DEVICE_ELT_XY, (x, y))

// clang-format off
DEVICE_ELT_UNARY(sin) DEVICE_ELT_UNARY(cos) DEVICE_ELT_UNARY(tan)
DEVICE_ELT_UNARY(asin) DEVICE_ELT_UNARY(acos) DEVICE_ELT_UNARY(atan)
DEVICE_ELT_UNARY(sinh) DEVICE_ELT_UNARY(cosh) DEVICE_ELT_UNARY(tanh)
DEVICE_ELT_UNARY(asinh) DEVICE_ELT_UNARY(acosh) DEVICE_ELT_UNARY(atanh)
DEVICE_ELT_UNARY(exp) DEVICE_ELT_UNARY(exp2) DEVICE_ELT_UNARY(expm1)
DEVICE_ELT_UNARY(log) DEVICE_ELT_UNARY(log2) DEVICE_ELT_UNARY(log10) DEVICE_ELT_UNARY(log1p)
DEVICE_ELT_UNARY(logb) DEVICE_ELT_UNARY(sqrt) DEVICE_ELT_UNARY(cbrt) DEVICE_ELT_UNARY(fabs)
DEVICE_ELT_UNARY(floor) DEVICE_ELT_UNARY(ceil) DEVICE_ELT_UNARY(trunc) DEVICE_ELT_UNARY(round)
DEVICE_ELT_UNARY(rint) DEVICE_ELT_UNARY(nearbyint) DEVICE_ELT_UNARY(erf) DEVICE_ELT_UNARY(erfc)
DEVICE_ELT_UNARY(tgamma) DEVICE_ELT_UNARY(lgamma)
DEVICE_ELT_BINARY(pow) DEVICE_ELT_BINARY(atan2) DEVICE_ELT_BINARY(hypot) DEVICE_ELT_BINARY(fmod)
DEVICE_ELT_BINARY(fmin) DEVICE_ELT_BINARY(fmax) DEVICE_ELT_BINARY(fdim) DEVICE_ELT_BINARY(copysign)
DEVICE_ELT_BINARY(remainder) DEVICE_ELT_BINARY(nextafter)
// clang-format on
DEVICE_ELT_MATHS(fma, DEVICE_ELT_XYZ, (x, y, z));
DEVICE_ELT_MATHS(ldexp, DEVICE_ELT_XN, (x, n));
DEVICE_ELT_MATHS(scalbn, DEVICE_ELT_XN, (x, n));
DEVICE_ELT_MATHS(frexp, DEVICE_ELT_XNP, (x, n));
DEVICE_ELT_MATHS(modf, DEVICE_ELT_XP, (x, whole));

#define DEVICE_ELT_TO_INTEGER(T, name)                                                                       \
    extern "C" T name(double) noexcept;                                                                      \
    extern "C" T name##f(float) noexcept
DEVICE_ELT_TO_INTEGER(long, lrint);
DEVICE_ELT_TO_INTEGER(long, lround);
DEVICE_ELT_TO_INTEGER(long long, llrint);
DEVICE_ELT_TO_INTEGER(long long, llround);
DEVICE_ELT_TO_INTEGER(int, ilogb);
extern "C" double nan(const char*) noexcept;
extern "C" float nanf(const char*) noexcept;
extern "C" long labs(long) noexcept;
extern "C" long long llabs(long long) noexcept;

#define DEVICE_ELT_DERIVED(name, result)                                                                     \
    template <class T> auto name(T x)->decltype(x + 0.f) { return result; }                                  \
    template <class = void> float name##f(float x) { return name(x); }
DEVICE_ELT_DERIVED(exp10, pow(10.0, double(x)))
DEVICE_ELT_DERIVED(rsqrt, 1 / sqrt(double(x)))
DEVICE_ELT_DERIVED(rcbrt, 1 / cbrt(double(x)))
DEVICE_ELT_DERIVED(sinpi, sin(device_elt_host::pi* remainder(double(x), 2.0)))
DEVICE_ELT_DERIVED(cospi, cos(device_elt_host::pi* remainder(double(x), 2.0)))
DEVICE_ELT_DERIVED(normcdf, erfc(-x / sqrt(2.0)) / 2)

template <class T> void sincos(device_elt_host::Same<T> x, T* s, T* c) { *s = sin(x), *c = cos(x); }
template <class T> void sincospi(device_elt_host::Same<T> x, T* s, T* c) { *s = sinpi(x), *c = cospi(x); }
template <class = void> void sincosf(float x, float* s, float* c) { sincos(x, s, c); }
template <class = void> void sincospif(float x, float* s, float* c) { sincospi(x, s, c); }
inline double rhypot(double x, double y) { return 1 / hypot(x, y); }
inline double norm3d(double x, double y, double z) { return sqrt(x * x + y * y + z * z); }
inline double rnorm3d(double x, double y, double z) { return 1 / norm3d(x, y, z); }
inline float rhypotf(float x, float y) { return rhypot(x, y); }
inline float norm3df(float x, float y, float z) { return norm3d(x, y, z); }
inline float rnorm3df(float x, float y, float z) { return rnorm3d(x, y, z); }
inline float fdividef(float x, float y) { return x / y; }
inline float __saturatef(float x) { return fminf(fmaxf(x, 0), 1); }

template <class T> bool isnan(T x) { return __builtin_isnan(x); }
template <class T> bool isinf(T x) { return __builtin_isinf(x); }
template <class T> bool isfinite(T x) { return __builtin_isfinite(x); }
template <class T> bool signbit(T x) { return __builtin_signbit(x); }
template <class T> auto abs(T x) -> decltype(+x) { return x <= 0 ? 0 - x : x; }

// Like fmin and fmax, these pass over a NaN.
template <class A, class B> auto min(A a, B b) -> decltype(a * b + 0) {
    const decltype(a * b + 0) x = a, y = b;
    return y < x || x != x ? y : x;
}
template <class A, class B> auto max(A a, B b) -> decltype(a * b + 0) {
    const decltype(a * b + 0) x = a, y = b;
    return y > x || x != x ? y : x;
}

// The fast approximations are exact here.
#define __sincosf sincosf
#define __sinf sinf
#define __cosf cosf
#define __tanf tanf
#define __tanhf tanhf
#define __expf expf
#define __exp10f exp10f
#define __logf logf
#define __log2f log2f
#define __log10f log10f
#define __powf powf
#define __fdividef fdividef
#define __frsqrt_rn rsqrtf
