// Each warp combines a share of the rows, and the block that ends last combines the blocks' totals.
// The grouping depends only on the length and the device.

namespace device_elt_grid {

// Leaves the total of the rows in the last lane.
__device__ __forceinline__ Total reduce_rows(const Parameters& p, size_t first, size_t end) {
    Total total{};
    if constexpr (COMMUTES) {
        for (; first < end; first += WARP_ROWS)
            produce_rows(p, first, rows_from(first, end), [&](const Boxed& item, bool yielded) {
                if (yielded && total.count) append(p, total.value, item);
                else if (yielded) total = {item, 1};
            });
        scan_lanes(p, total);
    } else {
        __shared__ Stage stages[WARPS];
        Stage& stage = stages[warp()];
        for (; first < end; first += WARP_ROWS) {
            extend(p, total, stage.scan_runs(p, stage.fill(p, first, rows_from(first, end))));
            __syncwarp();
        }
    }
    return total;
}

// From the total in each warp's last lane to the block's in its first thread.
__device__ __forceinline__ void reduce_warps(const Parameters& p, Total& total) {
    __shared__ Total totals[WARPS];
    if (lane() == 31) totals[warp()] = total;
    __syncthreads();
    if (threadIdx.x != 0) return;
    total = totals[0];
    DEVICE_ELT_UNROLL_NARROW
    for (unsigned other = 1; other < WARPS; ++other) extend(p, total, totals[other]);
}

} // namespace device_elt_grid

// Every block has rows, unless there are none.
extern "C" __global__ void __launch_bounds__(device_elt_grid::THREADS)
    device_elt_reduce(const DEVICE_ELT_IN_PLACE device_elt_pass::Parameters p, size_t len,
                      device_elt_grid::Note* notes, size_t share) {
    namespace grid = device_elt_grid;
    const size_t first = (size_t(blockIdx.x) * grid::WARPS + grid::warp()) * share;
    auto total = grid::reduce_rows(p, first, first + share < len ? first + share : len);
    grid::reduce_warps(p, total);

    if (gridDim.x > 1) {
        const auto board = grid::Board::draw_ticket(notes);
        if (threadIdx.x == 0) board.publish(blockIdx.x, total);
        if (board.ticket != gridDim.x - 1) return;
        __syncthreads();
        const unsigned each = (gridDim.x + grid::THREADS - 1) / grid::THREADS, own = threadIdx.x * each;
        total.count = 0;
        for (unsigned block = own; block < own + each && block < gridDim.x; ++block)
            grid::extend(p, total, board.wait_for(block));
        grid::scan_lanes(p, total);
        grid::reduce_warps(p, total);
    }
    if (threadIdx.x != 0) return;
    if (total.count) total.value.consume(p, 0);
    else device_elt_pass::consume_nothing(p);
}
