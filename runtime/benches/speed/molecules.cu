// The fluid of examples/molecules, by hand. It lists neighbours at the start of each round as that does,
// but is spared the atoms that leave and enter.

#include <curand_kernel.h>

constexpr float DENSITY = 0.75f, CUTOFF = 2.5f, SKIN = 0.4f, DT = 0.005f, DAMPING = 0.995f;
constexpr int STEPS_PER_ROUND = 100, WARM_ROUNDS = 4, TIMED_ROUNDS = 9, MAX_NEIGHBOURS = 160, BLOCK = 128;

struct Box {
    int atoms, cells_per_side;
    float side, inverse_side;

    __device__ float3 separation(float4 a, float4 b) const {
        const auto wrap = [&](float direct) { return direct - side * rintf(direct * inverse_side); };
        return {wrap(a.x - b.x), wrap(a.y - b.y), wrap(a.z - b.z)};
    }
    __device__ int3 cell_of(float4 site) const {
        const auto index = [&](float x) {
            const float turns = x * inverse_side;
            return min(int((turns - floorf(turns)) * cells_per_side), cells_per_side - 1);
        };
        return {index(site.x), index(site.y), index(site.z)};
    }
    __device__ int number_of(int x, int y, int z) const {
        const auto wrap = [&](int i) { return i < 0 ? i + cells_per_side : i < cells_per_side ? i : 0; };
        return (wrap(z) * cells_per_side + wrap(y)) * cells_per_side + wrap(x);
    }
};

__device__ float squared(float3 v) { return v.x * v.x + v.y * v.y + v.z * v.z; }
__device__ int thread_row() { return blockIdx.x * BLOCK + threadIdx.x; }

__device__ float4 normals(unsigned time, int row) {
    const uint4 words = curand_Philox4x32_10({0, 0, unsigned(row), 0}, {time, 0});
    const float2 first = _curand_box_muller(words.x, words.y), second = _curand_box_muller(words.z, words.w);
    return {first.x, first.y, second.x, 0};
}

__global__ void make_lattice(Box box, int per_side, float4* sites, float4* velocities) {
    const int row = thread_row(), x = row % per_side, y = row / per_side % per_side, z = row / per_side / per_side;
    if (row >= box.atoms) return;
    const float spacing = box.side / per_side;
    sites[row] = {x * spacing, y * spacing, z * spacing, (x + y + z) % 2 ? 0.44f : 0.5f};
    velocities[row] = normals(~0u, row);
}

__global__ void find_cells(Box box, const float4* sites, unsigned* cells, int* rows) {
    const int row = thread_row();
    if (row >= box.atoms) return;
    const int3 cell = box.cell_of(sites[row]);
    cells[row] = box.number_of(cell.x, cell.y, cell.z);
    rows[row] = row;
}

// It also finds where each cell starts.
__global__ void reorder(Box box, const unsigned* cells, const int* order, const float4* sites,
                        const float4* velocities, float4* new_sites, float4* new_velocities, float4* listed_at,
                        int* starts) {
    const int row = thread_row(), cell_count = box.cells_per_side * box.cells_per_side * box.cells_per_side;
    if (row > box.atoms) return;
    const int own_cell = row < box.atoms ? cells[row] : cell_count;
    for (int cell = row ? cells[row - 1] + 1 : 0; cell <= own_cell; ++cell) starts[cell] = row;
    if (row == box.atoms) return;
    listed_at[row] = new_sites[row] = sites[order[row]];
    new_velocities[row] = velocities[order[row]];
}

__global__ void list_neighbours(Box box, const float4* __restrict__ sites, const int* __restrict__ starts,
                                int* __restrict__ neighbours, int* __restrict__ counts) {
    const int row = thread_row();
    if (row >= box.atoms) return;
    const float4 own = sites[row];
    const int3 cell = box.cell_of(own);
    int count = 0;
    for (int around = 0; around < 27; ++around) {
        const int near = box.number_of(cell.x + around % 3 - 1, cell.y + around / 3 % 3 - 1, cell.z + around / 9 - 1);
        for (int other = starts[near], end = starts[near + 1]; other < end; ++other)
            if (squared(box.separation(own, sites[other])) < (CUTOFF + SKIN) * (CUTOFF + SKIN) && other != row &&
                count < MAX_NEIGHBOURS)
                neighbours[count++ * box.atoms + row] = other;
    }
    counts[row] = count;
}

__global__ void accelerate(Box box, const float4* __restrict__ sites, const int* __restrict__ neighbours,
                           const int* __restrict__ counts, float4* __restrict__ velocities, double* energies) {
    const int row = thread_row();
    float2 energy = {};
    if (row < box.atoms) {
        const float4 own = sites[row], velocity = velocities[row];
        float3 force = {};
#pragma unroll 4
        for (int n = 0, count = counts[row]; n < count; ++n) {
            const float4 other = sites[neighbours[n * box.atoms + row]];
            const float3 apart = box.separation(own, other);
            const float inverse = squared(apart) < CUTOFF * CUTOFF ? __fdividef(1, squared(apart)) : 0;
            const float ratio = (own.w + other.w) * (own.w + other.w) * inverse, sixth = ratio * ratio * ratio;
            const float push = 24 * inverse * sixth * (2 * sixth - 1);
            force = {force.x + apart.x * push, force.y + apart.y * push, force.z + apart.z * push};
            energy.x += 2 * sixth * (sixth - 1);
        }
        energy.y = squared({velocity.x, velocity.y, velocity.z}) / 2;
        velocities[row] = {velocity.x + force.x * DT, velocity.y + force.y * DT, velocity.z + force.z * DT, 0};
    }
    using Reduce = cub::BlockReduce<float2, BLOCK>;
    __shared__ Reduce::TempStorage storage;
    energy = Reduce(storage).Reduce(energy, [](float2 a, float2 b) { return float2{a.x + b.x, a.y + b.y}; });
    if (threadIdx.x == 0) atomicAdd(energies, double(energy.x)), atomicAdd(energies + 1, double(energy.y));
}

// `has_strayed` is in pinned memory.
__global__ void fly(Box box, unsigned time, float4* sites, float4* velocities, const float4* listed_at,
                    int* has_strayed) {
    const int row = thread_row();
    if (row >= box.atoms) return;
    const float4 kick = normals(time, row), old = velocities[row], from = listed_at[row];
    const float strength = sqrtf(1 - DAMPING * DAMPING);
    const float4 velocity = {old.x * DAMPING + kick.x * strength, old.y * DAMPING + kick.y * strength,
                             old.z * DAMPING + kick.z * strength, 0};
    float4 site = sites[row];
    site.x += (old.x + velocity.x) * (DT / 2);
    site.y += (old.y + velocity.y) * (DT / 2);
    site.z += (old.z + velocity.z) * (DT / 2);
    sites[row] = site, velocities[row] = velocity;
    if (squared({site.x - from.x, site.y - from.y, site.z - from.z}) > SKIN * SKIN / 4) *has_strayed = 1;
}

// The program is short, so nothing is freed.
template <class T> T* allocate(size_t count) {
    T* memory;
    check(cudaMalloc(&memory, count * sizeof(T)));
    return memory;
}

void simulate(int per_side) {
    const int atoms = per_side * per_side * per_side, blocks = atoms / BLOCK + 1;
    const float side = per_side / cbrtf(DENSITY);
    const Box box = {atoms, int(side / (CUTOFF + SKIN)), side, 1 / side};
    const int cell_count = box.cells_per_side * box.cells_per_side * box.cells_per_side;
    const int key_bits = 32 - __builtin_clz(cell_count - 1);
    float4 *sites = allocate<float4>(atoms), *velocities = allocate<float4>(atoms);
    float4 *new_sites = allocate<float4>(atoms), *new_velocities = allocate<float4>(atoms);
    float4* listed_at = allocate<float4>(atoms);
    unsigned *cells = allocate<unsigned>(atoms), *sorted_cells = allocate<unsigned>(atoms);
    int *rows = allocate<int>(atoms), *order = allocate<int>(atoms), *starts = allocate<int>(cell_count + 1);
    int *neighbours = allocate<int>(size_t(atoms) * MAX_NEIGHBOURS), *counts = allocate<int>(atoms), *has_strayed;
    double* energies = allocate<double>(2 * STEPS_PER_ROUND);
    check(cudaMallocHost(&has_strayed, sizeof(int)));
    size_t bytes = 0;
    const auto sort = [&](void* scratch) {
        check(cub::DeviceRadixSort::SortPairs(scratch, bytes, cells, sorted_cells, rows, order, atoms, 0, key_bits));
    };
    sort(nullptr);
    void* scratch = allocate<char>(bytes);

    const auto rebuild = [&] {
        find_cells<<<blocks, BLOCK>>>(box, sites, cells, rows);
        sort(scratch);
        reorder<<<blocks, BLOCK>>>(box, sorted_cells, order, sites, velocities, new_sites, new_velocities,
                                   listed_at, starts);
        std::swap(sites, new_sites), std::swap(velocities, new_velocities);
        list_neighbours<<<blocks, BLOCK>>>(box, sites, starts, neighbours, counts);
        *has_strayed = 0;
    };
    make_lattice<<<blocks, BLOCK>>>(box, per_side, sites, velocities);
    std::vector<double> times;
    for (unsigned round = 0, time = 0; round < WARM_ROUNDS + TIMED_ROUNDS; ++round) {
        const auto start = std::chrono::steady_clock::now();
        check(cudaMemsetAsync(energies, 0, 2 * STEPS_PER_ROUND * sizeof(double)));
        rebuild();
        for (int step = 0; step < STEPS_PER_ROUND; ++step) {
            accelerate<<<blocks, BLOCK>>>(box, sites, neighbours, counts, velocities, energies + 2 * step);
            fly<<<blocks, BLOCK>>>(box, time++, sites, velocities, listed_at, has_strayed);
            check(cudaStreamSynchronize(0));
            if (*has_strayed) rebuild();
        }
        check(cudaDeviceSynchronize());
        const std::chrono::duration<double> seconds = std::chrono::steady_clock::now() - start;
        if (round >= WARM_ROUNDS) times.push_back(seconds.count() / STEPS_PER_ROUND);
    }
    std::sort(times.begin(), times.end());
    double history[STEPS_PER_ROUND][2], potential = 0;
    check(cudaMemcpy(history, energies, sizeof history, cudaMemcpyDefault));
    for (const auto& step : history) potential += step[0] / atoms / STEPS_PER_ROUND;
    std::printf("step %d %g\npotential %d %g\n", atoms, times[TIMED_ROUNDS / 2], atoms, potential);
}

int main() {
    for (int per_side : {10, 22, 100}) simulate(per_side);
}
