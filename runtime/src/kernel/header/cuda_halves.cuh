// CUDA's own 16-bit floats are laid out as ours. This follows the source, which may have included them.
namespace device_elt {
#ifdef __CUDA_FP16_TYPES_EXIST__
DEVICE_ELT_SPELL(::__half, "f16")
#endif
#ifdef __CUDA_BF16_TYPES_EXIST__
DEVICE_ELT_SPELL(::__nv_bfloat16, "bf16")
#endif
} // namespace device_elt
