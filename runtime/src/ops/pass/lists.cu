// Reduces each list. The rows and the ends of the lists form one sequence of steps, of which each warp takes an equal
// share. So neither one long list nor many empty ones leave other warps idle.
//
// A lane, a warp and a block each finish the lists that lie wholly in their steps. The total of the
// rows before their first end is their head, and that of the rows after their last end is their tail.
// The level above joins the heads and the tails.

namespace device_elt_grid {

using device_elt_pass::list_count;
using device_elt_pass::list_start;

// A bit for each step of a lane's run, set where a list ends.
#ifdef DEVICE_ELT_HOST
using Ends = unsigned long long;
#else
using Ends = unsigned;
#endif
static_assert(RUN < 8 * sizeof(Ends), "a run has more steps than there are bits");

// The step at which `list` ends. For a list past the last one, the result is past all steps.
__device__ __forceinline__ size_t step_that_ends(const Parameters& p, size_t list) {
    return list < list_count(p) ? list_start(p, list + 1) + list : ~size_t(0);
}

// The list that `step` belongs to. The warp's lanes search together, and so narrow it down 32-fold in a round.
__device__ __forceinline__ size_t list_at(const Parameters& p, size_t step) {
    size_t low = 0, high = list_count(p);
    while (low < high) {
        const size_t gap = (high - low + 31) / 32;
        const unsigned ended = __popc(__ballot_sync(~0u, step_that_ends(p, low + lane() * gap) < step));
        if (ended == 0) break;
        if (low + ended * gap < high) high = low + ended * gap;
        low += (ended - 1) * gap + 1;
    }
    return low;
}

__device__ DEVICE_ELT_INLINE_NARROW void finish(const Parameters& p, size_t list, const Total& total) {
    if (total.count) total.value.consume(p, list);
    else device_elt_pass::consume_empty(p, list);
}

// A warp's working memory, and the results that it leaves for its block.
struct Share {
    Stage stage;
    Ends ends[32];
    Total head, tail;
    // The lists of its first step, and of the step after its last.
    size_t first_list, next_list;

    // Marks the ends among the `steps` steps from `first` on, and returns their number. Step `first` is in `list`.
    // `lanes_end` is the step that ends the list `list + lane()`.
    __device__ __forceinline__ unsigned mark_ends(const Parameters& p, size_t list, size_t lanes_end, size_t first,
                                                  unsigned steps) {
        ends[lane()] = 0;
        __syncwarp();
        for (unsigned count = 0;; lanes_end = step_that_ends(p, list + count + lane())) {
            const bool is_inside = lanes_end - first < steps;
            const unsigned place = unsigned(lanes_end - first);
            if (is_inside) atomicOr(&ends[place / RUN], Ends(1) << place % RUN);
            const unsigned found = __popc(__ballot_sync(~0u, is_inside));
            count += found;
            if (found == 32) continue;
            __syncwarp();
            return count;
        }
    }

    // Works through `steps` steps, whose rows are on the stage and whose ends are marked. The first is in `list`.
    __device__ __forceinline__ void walk(const Parameters& p, size_t list, unsigned steps) {
        const Ends own_ends = ends[lane()];
        unsigned earlier_ends = __popcll(own_ends);
        for (unsigned distance = 1; distance < 32; distance *= 2) {
            const unsigned more = __shfl_up_sync(~0u, earlier_ends, distance);
            if (lane() >= distance) earlier_ends += more;
        }
        earlier_ends -= __popcll(own_ends);
        list += earlier_ends;

        Total own_head{}, total{};
        if (lane() == 0) total = tail;
        unsigned slot = lane() * RUN - earlier_ends, ended = 0;
        const unsigned own_steps = lane() * RUN < steps ? min(RUN, steps - lane() * RUN) : 0;
        for (unsigned step = 0; step < own_steps; ++step) {
            if (!(own_ends >> step & 1)) {
                extend(p, total, {stage.get(slot++), 1});
                continue;
            }
            if (ended == 0) own_head = total;
            else finish(p, list + ended, total);
            ++ended;
            total.count = 0;
        }

        // Each lane's tail takes in the tails of the lanes before it, back to the nearest lane that has an end.
        const unsigned lanes_with_ends = __ballot_sync(~0u, ended > 0) << (31 - lane());
        DEVICE_ELT_UNROLL_NARROW
        for (unsigned distance = 1; distance < 32; distance *= 2) {
            Total earlier = from_earlier_lane(total, distance);
            if (distance > unsigned(__clz(lanes_with_ends))) continue;
            extend(p, earlier, total);
            total = earlier;
        }
        Total before = from_earlier_lane(total, 1);
        __syncwarp();
        if (lane() == 31) tail = total;
        if (ended == 0) return;
        extend(p, before, own_head);
        if (list == first_list) head = before;
        else finish(p, list, before);
    }

    __device__ __forceinline__ void reduce(const Parameters& p, size_t first, size_t end, size_t row_count) {
        size_t list = list_at(p, first);
        if (lane() == 0) first_list = list, tail.count = 0;
        for (; first < end; first += WARP_ROWS) {
            const unsigned steps = rows_from(first, end);
            const size_t lanes_end = step_that_ends(p, list + lane());
            // Stages as many rows as there are steps, so that these loads need not wait for the loads of the ends.
            stage.fill(p, first - list, rows_from(first - list, row_count));
            const unsigned ended = mark_ends(p, list, lanes_end, first, steps);
            walk(p, list, steps);
            list += ended;
            __syncwarp();
        }
        if (lane() == 0) next_list = list;
    }
};

} // namespace device_elt_grid

extern "C" __global__ void DEVICE_ELT_PASS_BOUNDS
    device_elt_reduce_lists(const DEVICE_ELT_IN_PLACE device_elt_pass::Parameters p, size_t steps,
                            device_elt_grid::Note* notes, size_t share) {
    namespace grid = device_elt_grid;
    __shared__ grid::Share shares[grid::WARPS];
    const auto board = grid::Board::draw_ticket(notes);
    const size_t first = (size_t(board.ticket) * grid::WARPS + grid::warp()) * share;
    const size_t end = first + share < steps ? first + share : steps;
    shares[grid::warp()].reduce(p, first, end, steps - grid::list_count(p));
    __syncthreads();

    const size_t first_list = shares[0].first_list;
    grid::Total head{};
    if (threadIdx.x == 0) {
        grid::Total tail{};
#pragma unroll 1
        for (const grid::Share& warp : shares) {
            if (warp.next_list != warp.first_list) {
                grid::extend(p, tail, warp.head);
                if (warp.first_list == first_list) head = tail;
                else grid::finish(p, warp.first_list, tail);
                tail.count = 0;
            }
            grid::extend(p, tail, warp.tail);
        }
        if (board.ticket + 1 < gridDim.x) board.publish(board.ticket, tail);
    }
    if (shares[grid::WARPS - 1].next_list == first_list) return;

    // The block's first list ends in this block. Its earlier rows are in the tails of the blocks since it started.
    const unsigned first_block = unsigned((grid::list_start(p, first_list) + first_list) / (share * grid::WARPS));
    grid::Total total{};
    if (first_block < board.ticket) grid::reduce_entries(p, board, first_block, board.ticket, total);
    if (threadIdx.x != 0) return;
    grid::extend(p, total, head);
    grid::finish(p, first_list, total);
}
