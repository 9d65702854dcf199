// Each warp combines a share of the rows, and the block that ends last combines the blocks' totals.
// The grouping depends only on the length and the device.

namespace device_elt_grid {

// Leaves the total of the rows in the last lane.
__device__ __forceinline__ Total reduce_rows(const Parameters& p, size_t first, size_t end) {
    Total total{};
    const auto take = [&](const Boxed& item, bool yielded) {
        if (yielded && total.count) append(p, total.value, item);
        else if (yielded) total = {item, 1};
    };
    if constexpr (COMMUTES) {
        for (; first < end; first += WARP_ROWS) produce_rows(p, first, rows_from(first, end), take);
        scan_lanes(p, total);
    } else if constexpr (DEVICE_ELT_PASS_IS_WIDE) {
        // Passing a wide item from lane to lane costs more than loading it from rows that lie apart. So each lane
        // takes one long run, and the lanes meet only once.
        const size_t run = first < end ? (end - first + 31) / 32 : 0, own = first + lane() * run;
        for (size_t row = own; row < own + run && row < end; ++row) {
            Boxed item{};
            const bool yielded = item.produce(p, row, fetch(p, row));
            take(item, yielded);
        }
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

} // namespace device_elt_grid

// Every block has rows, unless `len` is zero.
extern "C" __global__ void DEVICE_ELT_PASS_BOUNDS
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
        grid::reduce_entries(p, board, 0, gridDim.x, total);
    }
    if (threadIdx.x != 0) return;
    if (total.count) total.value.consume(p, 0);
    else device_elt_pass::consume_nothing(p);
}
