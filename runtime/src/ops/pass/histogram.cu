// Counts the items of each bin. If there are few bins, a block counts in shared memory first, since all threads of the
// device would otherwise queue up at the same few words.

namespace device_elt_grid {

// Calls `tally(bin)` for each item of the warp's share of the rows.
template <class Tally>
__device__ __forceinline__ void tally_rows(const Parameters& p, size_t len, size_t share, Tally tally) {
    const size_t start = (size_t(blockIdx.x) * WARPS + warp()) * share;
    const size_t end = start + share < len ? start + share : len;
    for (size_t first = start; first < end; first += WARP_ROWS)
        produce_rows(p, first, rows_from(first, end), [&](const Boxed& item, bool yielded) {
            const size_t bin = device_elt_pass::bin_of(item.item());
            if (yielded && bin < device_elt_pass::bin_count(p)) tally(bin);
        });
}

} // namespace device_elt_grid

extern "C" __global__ void DEVICE_ELT_PASS_BOUNDS
    device_elt_histogram(const DEVICE_ELT_IN_PLACE device_elt_pass::Parameters p, size_t len,
                         device_elt_grid::Note*, size_t share) {
    namespace grid = device_elt_grid;
    constexpr unsigned MAX_SHARED_BINS = 8192;
    __shared__ unsigned block_tallies[MAX_SHARED_BINS];
    const size_t bins = device_elt_pass::bin_count(p);
    grid::Note* const tallies = device_elt_pass::tallies(p);

    if (bins > MAX_SHARED_BINS)
        return grid::tally_rows(p, len, share, [&](size_t bin) { atomicAdd(&tallies[bin], grid::Note(1)); });

    for (unsigned bin = threadIdx.x; bin < bins; bin += grid::THREADS) block_tallies[bin] = 0;
    __syncthreads();
    grid::tally_rows(p, len, share, [&](size_t bin) { atomicAdd(&block_tallies[unsigned(bin)], 1u); });
    __syncthreads();
    for (unsigned bin = threadIdx.x; bin < bins; bin += grid::THREADS)
        if (block_tallies[bin]) atomicAdd(&tallies[bin], grid::Note(block_tallies[bin]));
}
