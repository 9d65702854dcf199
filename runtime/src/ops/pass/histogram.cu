// Counts the items of each bin. Where there are few, a block counts in shared memory first, since all
// threads of the device would otherwise queue up at the same few words.

extern "C" __global__ void __launch_bounds__(device_elt_grid::THREADS)
    device_elt_histogram(const DEVICE_ELT_IN_PLACE device_elt_pass::Parameters p, size_t len,
                         device_elt_grid::Note*, size_t share) {
    namespace grid = device_elt_grid;
    constexpr unsigned MAX_SHARED_BINS = 8192;
    __shared__ unsigned block_tallies[MAX_SHARED_BINS];
    const size_t bins = device_elt_pass::bin_count(p);
    grid::Note* const tallies = device_elt_pass::tallies(p);

    const auto for_each_item = [&](auto tally) {
        const size_t start = (size_t(blockIdx.x) * grid::WARPS + grid::warp()) * share;
        const size_t end = start + share < len ? start + share : len;
        for (size_t first = start; first < end; first += grid::WARP_ROWS)
            grid::produce_rows(p, first, grid::rows_from(first, end), [&](const grid::Boxed& item, bool yielded) {
                const size_t bin = device_elt_pass::bin_of(item.item());
                if (yielded && bin < bins) tally(bin);
            });
    };
    if (bins > MAX_SHARED_BINS) return for_each_item([&](size_t bin) { atomicAdd(&tallies[bin], grid::Note(1)); });

    for (unsigned bin = threadIdx.x; bin < bins; bin += grid::THREADS) block_tallies[bin] = 0;
    __syncthreads();
    for_each_item([&](size_t bin) { atomicAdd(&block_tallies[unsigned(bin)], 1u); });
    __syncthreads();
    for (unsigned bin = threadIdx.x; bin < bins; bin += grid::THREADS)
        if (block_tallies[bin]) atomicAdd(&tallies[bin], grid::Note(block_tallies[bin]));
}
