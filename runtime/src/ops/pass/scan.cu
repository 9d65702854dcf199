// Scans and compaction in one pass. A block takes a tile of rows, posts its total, and looks back for
// the total of all earlier tiles.
//
// The totals form a fixed tree. Level 0 has an entry for each tile, and each further level one for
// every 32 entries of the level below, posted by the last tile under them. What precedes a tile is then
// at most 31 siblings on each level. So no tile waits on a long chain of others, and the grouping
// does not depend on which tile ends first.

namespace device_elt_grid {

constexpr unsigned LEVEL_BITS = 5;
// This many warps look back at once: one for each low level, and the last for all further ones.
constexpr unsigned READERS = WARPS < 3 ? WARPS : 3;

// The entry on `level` that this tile falls under.
__device__ __forceinline__ size_t entry_on(const Board& board, unsigned level) {
    size_t entry = board.ticket >> LEVEL_BITS * level;
    for (unsigned below = 0; below < level; ++below) entry += gridDim.x >> LEVEL_BITS * below;
    return entry;
}

__device__ __forceinline__ unsigned earlier_siblings(const Board& board, unsigned level) {
    return (board.ticket >> LEVEL_BITS * level) % 32;
}

// Puts the total of the earlier siblings on `level` before the last lane's `total`.
__device__ DEVICE_ELT_INLINE_NARROW void prepend_siblings(const Parameters& p, const Board& board,
                                                          unsigned level, Total& total) {
    const unsigned siblings = earlier_siblings(board, level);
    if (lane() < siblings) total = board.wait_for(entry_on(board, level) - siblings + lane());
    else if (lane() < 31) total.count = 0;
    scan_lanes(p, total);
}

// All threads of the block call this. In each warp's last lane, `own` is the warp's total. Returns the total of all
// rows before the warp's.
__device__ __forceinline__ Total look_back(const Parameters& p, const Board& board, const Total& own) {
    // The totals that the reading warps find, and those of this block's warps, each in the order of their rows. They
    // are aligned apart, or the compiler would widen a load of one kind over an entry that is still being written.
    alignas(16) alignas(Total) __shared__ Total earlier[READERS];
    alignas(16) alignas(Total) __shared__ Total of_warps[WARPS];
    if (lane() == 31) of_warps[warp()] = own;
    __syncthreads();

    if (warp() == WARPS - 1 && board.ticket + 1 < gridDim.x) {
        Total total = of_warps[0];
        DEVICE_ELT_UNROLL_NARROW
        for (unsigned other = 1; other < WARPS; ++other) extend(p, total, of_warps[other]);
        for (unsigned level = 0;; ++level) {
            if (lane() == 31) board.publish(entry_on(board, level), total);
            if (earlier_siblings(board, level) < 31) break;
            prepend_siblings(p, board, level, total);
        }
    }
    if (warp() < READERS) {
        Total total{};
        for (unsigned level = warp(); size_t(board.ticket) >> LEVEL_BITS * level; ++level) {
            prepend_siblings(p, board, level, total);
            if (warp() < READERS - 1) break;
        }
        if (lane() == 31) earlier[READERS - 1 - warp()] = total;
    }
    __syncthreads();

    Total before = earlier[0];
    DEVICE_ELT_UNROLL_NARROW
    for (unsigned other = 1; other < READERS; ++other) extend(p, before, earlier[other]);
    DEVICE_ELT_UNROLL_NARROW
    for (unsigned other = 0; other + 1 < WARPS; ++other)
        if (other < warp()) extend(p, before, of_warps[other]);
    return before;
}

} // namespace device_elt_grid

extern "C" __global__ void DEVICE_ELT_PASS_BOUNDS
    device_elt_scan(const DEVICE_ELT_IN_PLACE device_elt_pass::Parameters p, size_t len,
                    device_elt_grid::Note* notes) {
    namespace grid = device_elt_grid;
    __shared__ grid::Stage stages[grid::WARPS];
    auto& stage = stages[grid::warp()];
#ifdef DEVICE_ELT_HOST
    const auto board = grid::Board::draw_ticket(notes);
    const unsigned tile = board.ticket;
#else
    // A GPU starts blocks in the order of their indices. So the loads need not wait for the counter, and only the
    // launch's tag is taken from it.
    const grid::Note answer = grid::Board::ask_for_ticket(notes);
    const unsigned tile = blockIdx.x;
#endif
    const size_t first = (size_t(tile) * grid::WARPS + grid::warp()) * grid::WARP_ROWS;
    const unsigned filled = stage.fill(p, first, grid::rows_from(first, len));
#ifndef DEVICE_ELT_HOST
    const grid::Board board{notes, grid::Board::await_ticket(notes, answer).tag, tile};
#endif

#if DEVICE_ELT_PASS_COMBINES
    const grid::Total through_lane = stage.scan_runs(p, filled);
    const grid::Total before = grid::look_back(p, board, through_lane);
    grid::Total running = before;
    grid::extend(p, running, grid::from_earlier_lane(through_lane, 1));
    stage.for_slots<1>(grid::lane() * grid::RUN, filled, [&](unsigned slot) {
        grid::extend(p, running, {stage.get(slot), 1});
        running.count = 1;
        stage.put(slot, running.value);
    });
    __syncwarp();
#else
    const grid::Total before = grid::look_back(p, board, {{}, filled});
#endif

    const size_t start = grid::FILTERS ? before.count : first;
    stage.consume_all(p, start, filled);
#if DEVICE_ELT_PASS_FILTERS
    if (board.ticket == gridDim.x - 1 && threadIdx.x == grid::THREADS - 1)
        device_elt_pass::consume_count(p, start + filled);
#else
    if (len == 0 && threadIdx.x == 0) device_elt_pass::consume_nothing(p);
#endif
}
