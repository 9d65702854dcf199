namespace device_elt_map {

struct Parameters {
    A a;
    B b;
    Output output;
    size_t len;
    P p;
};

} // namespace device_elt_map

// All results are computed before any is stored, since the compiler would not move a load past a store.
extern "C" __global__ void device_elt_map_elements(const DEVICE_ELT_IN_PLACE device_elt_map::Parameters all) {
    using device_elt_map::PER_THREAD;
    const size_t first = size_t(blockIdx.x) * blockDim.x * PER_THREAD + threadIdx.x;
    decltype(all.output.load(0)) results[PER_THREAD];
#pragma unroll
    for (size_t n = 0; n < PER_THREAD; ++n)
        if (const size_t i = first + n * blockDim.x; i < all.len)
            results[n] = device_elt_body::apply(all.a.load(i), all.b.load(i), i, device_elt::opaque(all.p));
#pragma unroll
    for (size_t n = 0; n < PER_THREAD; ++n)
        if (const size_t i = first + n * blockDim.x; i < all.len) all.output.store(i, results[n]);
}
