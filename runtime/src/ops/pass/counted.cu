// Compaction for a caller who knows where each warp's items go. It needs no board.

extern "C" __global__ void DEVICE_ELT_PASS_BOUNDS
    device_elt_compact_counted(const DEVICE_ELT_IN_PLACE device_elt_pass::Parameters p, size_t len,
                               device_elt_grid::Note*) {
    namespace grid = device_elt_grid;
    __shared__ grid::Stage stages[grid::WARPS];
    auto& stage = stages[grid::warp()];
    const size_t first = (size_t(blockIdx.x) * grid::WARPS + grid::warp()) * grid::WARP_ROWS;
    if (first >= len) return;
    const size_t start = device_elt_pass::items_before(p, first);
    stage.consume_all(p, start, stage.fill(p, first, grid::rows_from(first, len)));
}
