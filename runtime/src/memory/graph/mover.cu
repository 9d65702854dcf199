// A copy or a fill as a kernel. `Move` in mover.rs writes its parameter.

using Word = unsigned long long;

struct alignas(16) TwoWords {
    Word low, high;
};

struct Move {
    // For a fill, `from` is null.
    Word from, from_pitch, to, to_pitch;
    // Each thread moves one unit.
    Word unit_bytes, units_per_row, units;
    Word pattern[2];
};

template <class Unit> __device__ __forceinline__ void move_unit(const Move& move, unsigned index, Unit pattern) {
    const unsigned row = index / unsigned(move.units_per_row), column = index % unsigned(move.units_per_row);
    Unit value = pattern;
    if (move.from != 0) value = reinterpret_cast<const Unit*>(move.from + row * move.from_pitch)[column];
    reinterpret_cast<Unit*>(move.to + row * move.to_pitch)[column] = value;
}

extern "C" __global__ void device_elt_move(const Move move) {
    const unsigned index = blockIdx.x * blockDim.x + threadIdx.x;
    if (index >= move.units) return;
    switch (move.unit_bytes) {
    case 1: return move_unit(move, index, static_cast<unsigned char>(move.pattern[0]));
    case 2: return move_unit(move, index, static_cast<unsigned short>(move.pattern[0]));
    case 4: return move_unit(move, index, static_cast<unsigned>(move.pattern[0]));
    case 8: return move_unit(move, index, move.pattern[0]);
    default: return move_unit(move, index, TwoWords{move.pattern[0], move.pattern[1]});
    }
}
