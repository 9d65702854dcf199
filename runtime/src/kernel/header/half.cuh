
// Converts 16-bit floats where there is no instruction for it, rounding to even on a tie.

namespace device_elt_half {

__device__ inline unsigned short narrowed(float value) {
    const unsigned sign = __float_as_uint(value) >> 16 & 0x8000;
    const unsigned magnitude = __float_as_uint(value) & 0x7fffffff;
    if (magnitude > 0x7f800000) return 0x7fff;
    if (magnitude >= 0x477ff000) return sign | 0x7c00;
    if (magnitude < 0x38800000) return sign | unsigned(rintf(fabsf(value) * 0x1p24f));
    return sign | (magnitude - 0x38000000 + 0xfff + (magnitude >> 13 & 1)) >> 13;
}

__device__ inline float widened(unsigned short bits) {
    const unsigned sign = unsigned(bits & 0x8000) << 16, magnitude = unsigned(bits & 0x7fff) << 13;
    if (magnitude >= 0x0f800000) return __uint_as_float(sign | 0x7f800000 | magnitude);
    return __uint_as_float(sign | magnitude) * 0x1p112f;
}

} // namespace device_elt_half
