// Splits whole records into columns, or merges them. `Conversion` in convert.rs writes the parameter, and defines
// TILE_BYTES and MAX_RUNS.
//
// A block takes a tile of records through shared memory. The records may lie in pinned memory, across the bus, so
// they are read and written in order, 16 bytes a thread.

using device_elt_panics::PanicChannel;
using Byte = unsigned char;
using Word = unsigned long long;

constexpr unsigned VECTOR = 16;

enum Check : Byte { ANY_BITS, IS_BOOL, IS_CHAR };

// Leaves of one type that are evenly spaced, both in the record and among the columns.
struct Run {
    Word column, column_pitch;
    unsigned offset, offset_pitch;
    unsigned short leaves;
    Byte leaf_bytes;
    // A leaf is moved in units of 1, 2 or 4 bytes. In a packed struct those may be unaligned.
    Byte unit_bytes, is_aligned;
    Check check;
};

struct Conversion {
    // If `invalid.records` is null, an invalid value only raises the flag.
    PanicChannel invalid;
    Byte* records;
    Word rows, record_bytes, tile_rows;
    // The number that errors give to the first row.
    Word first_row;
    Word run_count;
    Run runs[MAX_RUNS];
};

struct Tile {
    // The tile's copy in shared memory. Its address is as far from a multiple of 16 as that of `records`.
    Byte* local;
    Byte* records;
    Word first;
    unsigned rows, bytes;
};

__device__ __forceinline__ Tile find_tile(const Conversion& conversion, uint4* shared) {
    const Word first = blockIdx.x * conversion.tile_rows;
    const unsigned rows = min(conversion.tile_rows, conversion.rows - first);
    Byte* records = conversion.records + first * conversion.record_bytes;
    Byte* local = reinterpret_cast<Byte*>(shared) + reinterpret_cast<Word>(records) % VECTOR;
    return {local, records, first, rows, unsigned(rows * conversion.record_bytes)};
}

// `to` and `from` are equally far from a multiple of 16.
__device__ __forceinline__ void copy_bytes(Byte* __restrict__ to, const Byte* __restrict__ from, unsigned bytes) {
    const unsigned head = min(bytes, unsigned(-reinterpret_cast<Word>(from) % VECTOR));
    const unsigned vectors = (bytes - head) / VECTOR;
#pragma unroll 4
    for (unsigned n = threadIdx.x; n < vectors; n += blockDim.x)
        reinterpret_cast<uint4*>(to + head)[n] = reinterpret_cast<const uint4*>(from + head)[n];
    for (unsigned n = threadIdx.x; n < head; n += blockDim.x) to[n] = from[n];
    for (unsigned n = head + vectors * VECTOR + threadIdx.x; n < bytes; n += blockDim.x) to[n] = from[n];
}

__device__ __forceinline__ bool is_valid(Check check, unsigned value) {
    if (check == IS_BOOL) return value <= 1;
    if (check == IS_CHAR) return value < 0xd800 || (value >= 0xe000 && value <= 0x10ffff);
    return true;
}

__device__ __noinline__ void report_invalid(const Conversion& conversion, Word row, unsigned offset, unsigned value) {
    if (conversion.invalid.records == nullptr) return device_elt_panics::raise_flag(conversion.invalid.flag);
    const Word numbers[] = {value};
    device_elt_panics::report_panic(conversion.invalid, conversion.first_row + row, offset, numbers);
}

template <bool SPLITS, class Unit>
__device__ __forceinline__ void move_run(const Conversion& conversion, const Run run, const Tile& tile) {
    const unsigned units_per_leaf = run.leaf_bytes / sizeof(Unit), units_per_column = tile.rows * units_per_leaf;
#pragma unroll 4
    for (unsigned n = threadIdx.x; n < run.leaves * units_per_column; n += blockDim.x) {
        const unsigned leaf = n / units_per_column, unit = n % units_per_column, row = unit / units_per_leaf;
        const unsigned offset = run.offset + leaf * run.offset_pitch + unit % units_per_leaf * sizeof(Unit);
        Byte* in_record = tile.local + row * unsigned(conversion.record_bytes) + offset;
        Unit* in_column = reinterpret_cast<Unit*>(run.column + leaf * run.column_pitch) + tile.first * units_per_leaf + unit;
        Unit value = 0;
        if (SPLITS) {
            if (run.is_aligned) value = *reinterpret_cast<const Unit*>(in_record);
            else for (unsigned byte = 0; byte < sizeof(Unit); ++byte) value |= Unit(in_record[byte]) << 8 * byte;
            *in_column = value;
        } else {
            value = *in_column;
            if (!is_valid(run.check, value)) report_invalid(conversion, tile.first + row, offset, value);
            else if (run.is_aligned) *reinterpret_cast<Unit*>(in_record) = value;
            else for (unsigned byte = 0; byte < sizeof(Unit); ++byte) in_record[byte] = Byte(value >> 8 * byte);
        }
    }
}

template <bool SPLITS> __device__ __forceinline__ void move_runs(const Conversion& conversion, const Tile& tile) {
    for (unsigned n = 0; n < conversion.run_count; ++n) {
        const Run run = conversion.runs[n];
        if (run.unit_bytes == 4) move_run<SPLITS, unsigned>(conversion, run, tile);
        else if (run.unit_bytes == 2) move_run<SPLITS, unsigned short>(conversion, run, tile);
        else move_run<SPLITS, Byte>(conversion, run, tile);
    }
}

extern "C" __global__ void device_elt_split(const DEVICE_ELT_IN_PLACE Conversion conversion) {
    __shared__ uint4 shared[TILE_BYTES / VECTOR + 1];
    const Tile tile = find_tile(conversion, shared);
    copy_bytes(tile.local, tile.records, tile.bytes);
    __syncthreads();
    move_runs<true>(conversion, tile);
}

// Padding and invalid values become zeros, so every record that it writes is valid.
extern "C" __global__ void device_elt_merge(const DEVICE_ELT_IN_PLACE Conversion conversion) {
    __shared__ uint4 shared[TILE_BYTES / VECTOR + 1];
    const Tile tile = find_tile(conversion, shared);
    for (unsigned n = threadIdx.x; n <= (tile.bytes + VECTOR - 1) / VECTOR; n += blockDim.x) shared[n] = {};
    __syncthreads();
    move_runs<false>(conversion, tile);
    __syncthreads();
    copy_bytes(tile.records, tile.local, tile.bytes);
}
