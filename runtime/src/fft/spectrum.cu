// Between half and full spectra. `Real`, `MIRRORED` and `HALVED` are defined before this, and `Tiling` in spectrum.rs.

using Value = device_elt::Complex<Real>;

DEVICE_ELT_FN size_t negated(size_t index, size_t extent) { return index == 0 ? 0 : extent - index; }

// A thread's values in a half spectrum. They all lie in one row, so divisions are needed only to find that row.
template <int VALUES_PER_THREAD> struct Share {
    size_t row;
    // The row whose transformed indices are this one's, negated. Its batch index is the same.
    size_t opposite_row;
    size_t first_column, end_column;
    unsigned lanes;

    DEVICE_ELT_FN Share(const Tiling& tiling) : lanes(1u << tiling.lane_bits) {
        const size_t thread = thread_index(), piece = thread >> tiling.lane_bits;
        row = piece / tiling.pieces;
        first_column = (piece - row * tiling.pieces) * lanes * VALUES_PER_THREAD + (thread & (lanes - 1));
        end_column = row < tiling.rows ? tiling.width / 2 + 1 : 0;

        const size_t plane = row / tiling.height, y = row - plane * tiling.height, z = plane % tiling.depth;
        opposite_row = (plane - z + negated(z, tiling.depth)) * tiling.height + negated(y, tiling.height);
    }

    template <class F> DEVICE_ELT_FN void for_each(F visit) const {
#pragma unroll
        for (int slot = 0; slot < VALUES_PER_THREAD; ++slot) {
            const size_t column = first_column + slot * lanes;
            if (column < end_column) visit(slot, column);
        }
    }
};

// Each value of `half` goes to its own place in `full`. Its conjugate goes to the opposite place, unless `half` has a
// value for that place too.
extern "C" __global__ void fft_mirror(Array<Value> half, ArrayMut<Value> full, Tiling tiling, double factor) {
    const Share<MIRRORED> share(tiling);
    const size_t width = tiling.width, half_width = width / 2 + 1;
    Value values[MIRRORED];
    share.for_each([&](int slot, size_t column) { values[slot] = half[share.row * half_width + column]; });
    share.for_each([&](int slot, size_t column) {
        const Value value = values[slot] * Real(factor);
        const size_t opposite = negated(column, width);
        full[share.row * width + column] = value;
        if (opposite >= half_width) full[share.opposite_row * width + opposite] = conj(value);
    });
}

// Takes the first half of each row of `from_width` values. With `hermitian`, a value whose opposite is also in `from`
// becomes the mean of itself and the opposite's conjugate.
extern "C" __global__ void fft_halve(Array<Value> from, size_t from_width, ArrayMut<Value> half,
                                     Tiling tiling, bool hermitian, double factor) {
    const Share<HALVED> share(tiling);
    const size_t half_width = tiling.width / 2 + 1;
    const auto has_opposite = [&](size_t column) {
        return hermitian && negated(column, tiling.width) < from_width;
    };
    Value values[HALVED], others[HALVED];
    share.for_each([&](int slot, size_t column) {
        values[slot] = from[share.row * from_width + column];
        if (has_opposite(column))
            others[slot] = from[share.opposite_row * from_width + negated(column, tiling.width)];
    });
    share.for_each([&](int slot, size_t column) {
        if (!has_opposite(column)) return;
        // A value that is its own opposite is made real outright. The mean would keep a NaN in the imaginary part,
        // which only some FFTs then ignore.
        if (negated(column, tiling.width) == column && share.opposite_row == share.row) {
            values[slot].im = 0;
        } else {
            values[slot] = values[slot] * Real(0.5) + conj(others[slot]) * Real(0.5);
        }
    });
    share.for_each([&](int slot, size_t column) {
        half[share.row * half_width + column] = values[slot] * Real(factor);
    });
}
