
// Complex numbers and 16-bit floats. CUDA's own need headers that NVRTC does not come with.

namespace device_elt {

template <class T> struct alignas(2 * sizeof(T)) Complex {
    T re, im;

    DEVICE_ELT_FN friend Complex operator+(Complex a, Complex b) { return {a.re + b.re, a.im + b.im}; }
    DEVICE_ELT_FN friend Complex operator-(Complex a, Complex b) { return {a.re - b.re, a.im - b.im}; }
    DEVICE_ELT_FN friend Complex operator*(Complex a, T b) { return {a.re * b, a.im * b}; }
    DEVICE_ELT_FN friend Complex operator*(T a, Complex b) { return b * a; }
    DEVICE_ELT_FN friend Complex operator*(Complex a, Complex b) {
        return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
    }
    DEVICE_ELT_FN friend Complex conj(Complex a) { return {a.re, -a.im}; }
};

// Both convert from and to float, rounding to the nearest, and to even on a tie.
struct f16 {
    unsigned short bits;

    f16() = default;
#ifdef __CUDA_ARCH__
    DEVICE_ELT_FN f16(float value) { asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value)); }
    DEVICE_ELT_FN operator float() const {
        float value;
        asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
        return value;
    }
#else
    DEVICE_ELT_FN f16(float value) : bits(::device_elt_half::narrowed(value)) {}
    DEVICE_ELT_FN operator float() const { return ::device_elt_half::widened(bits); }
#endif
};

struct bf16 {
    unsigned short bits;

    bf16() = default;
    DEVICE_ELT_FN bf16(float value) {
        const unsigned whole = __float_as_uint(value);
        bits = value != value ? 0x7fff : (whole + 0x7fff + (whole >> 16 & 1)) >> 16;
    }
    DEVICE_ELT_FN operator float() const { return __uint_as_float(unsigned(bits) << 16); }
};

} // namespace device_elt
