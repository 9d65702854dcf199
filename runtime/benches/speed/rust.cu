// The kernels of rust.rs, as an expert would write them in C++: no bounds checks, and 32-bit indices.

extern "C" __global__ void all_pairs(const float* __restrict__ x, const float* __restrict__ y,
                                     const float* __restrict__ z, const float* __restrict__ mass, float* out,
                                     int count) {
    const int own = blockIdx.x * blockDim.x + threadIdx.x;
    if (own >= count) return;
    float sum = 0;
    for (int other = 0; other < count; ++other) {
        const float dx = x[other] - x[own], dy = y[other] - y[own], dz = z[other] - z[own];
        sum += mass[other] * (1 / sqrtf(dx * dx + dy * dy + dz * dz + 1));
    }
    out[own] = sum;
}

__device__ Vec3 operator+(Vec3 a, Vec3 b) { return {a.x + b.x, a.y + b.y, a.z + b.z}; }
__device__ Vec3 operator-(Vec3 a, Vec3 b) { return {a.x - b.x, a.y - b.y, a.z - b.z}; }
__device__ Vec3 operator*(Vec3 a, Vec3 b) { return {a.x * b.x, a.y * b.y, a.z * b.z}; }
__device__ Vec3 operator*(Vec3 a, float s) { return {a.x * s, a.y * s, a.z * s}; }
__device__ float dot(Vec3 a, Vec3 b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
__device__ Vec3 normalized(Vec3 a) { return a * (1 / sqrtf(dot(a, a))); }
__device__ Vec3 reflected(Vec3 ray, Vec3 normal) { return ray - normal * (2 * dot(ray, normal)); }

// The numbers of `Random::new(1, stream)`.
struct Philox {
    unsigned stream, block = 0, word_count = 0;
    uint4 words;

    __device__ float uniform() {
        if (word_count == 0) {
            words = {block++, 0, stream, 0};
            for (unsigned round = 0; round < 10; ++round)
                words = {__umulhi(words.z, 0xcd9e8d57) ^ words.y ^ (1 + round * 0x9e3779b9), words.z * 0xcd9e8d57,
                         __umulhi(words.x, 0xd2511f53) ^ words.w ^ round * 0xbb67ae85, words.x * 0xd2511f53};
            word_count = 4;
        }
        const unsigned next = words.x;
        words = {words.y, words.z, words.w, 0};
        --word_count;
        return (next >> 8) / 16777216.f;
    }
    __device__ Vec3 direction() {
        const float z = 2 * uniform() - 1, angle = 6.2831855f * uniform(), ring = sqrtf(1 - z * z);
        return {ring * cosf(angle), ring * sinf(angle), z};
    }
};

__device__ Vec3 through_glass(Vec3 ray, Vec3 normal, float index, Philox& random) {
    const bool is_entering = dot(ray, normal) < 0;
    if (!is_entering) normal = normal * -1.f;
    const float ratio = is_entering ? 1 / index : index, cos_in = -dot(ray, normal);
    const float cos_out_squared = 1 - ratio * ratio * (1 - cos_in * cos_in);
    const float contrast = (1 - index) / (1 + index), head_on = contrast * contrast;
    const float grazing = 1 - cos_in, squared = grazing * grazing;
    if (cos_out_squared < 0 || random.uniform() < head_on + (1 - head_on) * (grazing * (squared * squared)))
        return reflected(ray, normal);
    return ray * ratio + normal * (ratio * cos_in - sqrtf(cos_out_squared));
}

__device__ Vec3 follow(Array<Sphere> spheres, Vec3 ray, Philox& random) {
    Vec3 origin = {0, 0, 0}, tint = {1, 1, 1};
    for (int bounce = 0; bounce < 10; ++bounce) {
        float nearest = INFINITY;
        int hit = -1;
        for (int s = 0; s < int(len(spheres)); ++s) {
            const Vec3 offset = load(spheres.centre, s) - origin;
            const float along = dot(offset, ray);
            const float squared = along * along - dot(offset, offset) + spheres.radius[s] * spheres.radius[s];
            if (squared < 0) continue;
            const float half_chord = sqrtf(squared);
            const float distance = along - half_chord > 1e-2f ? along - half_chord : along + half_chord;
            if (distance > 1e-2f && distance < nearest) nearest = distance, hit = s;
        }
        if (hit < 0) return tint * (Vec3{0.9f, 0.8f, 0.7f} + Vec3{-0.7f, -0.4f, 0.2f} * fmaxf(ray.y, 0));

        origin = origin + ray * nearest;
        const Vec3 normal = normalized(origin - load(spheres.centre, hit));
        const auto& material = spheres.material;
        switch (material.tag[hit]) {
        case Material::Tag::Matte:
            tint = tint * load(material.Matte.albedo, hit);
            ray = normal + random.direction();
            break;
        case Material::Tag::Metal:
            tint = tint * load(material.Metal.albedo, hit);
            ray = reflected(ray, normal) + random.direction() * material.Metal.roughness[hit];
            break;
        case Material::Tag::Glass:
            ray = through_glass(ray, normal, material.Glass.index[hit], random);
            break;
        case Material::Tag::Lamp:
            return tint * load(material.Lamp._0, hit);
        }
        ray = normalized(ray);
    }
    return {0, 0, 0};
}

extern "C" __global__ void trace(Array<Sphere> spheres, ArrayMut<FixedArray<uint8_t, 3>> image, unsigned width,
                                 unsigned height, unsigned samples) {
    const unsigned pixel = blockIdx.x * blockDim.x + threadIdx.x;
    if (pixel >= width * height) return;
    Philox random{pixel};
    Vec3 sum = {0, 0, 0};
    for (unsigned n = 0; n < samples; ++n) {
        const float x = pixel % width + random.uniform() - width / 2.f;
        const float y = height / 2.f - pixel / width - random.uniform();
        sum = sum + follow(spheres, normalized({x, y, -1.3f * height}), random);
    }
    const auto level = [=](float total) { return uint8_t(255 * sqrtf(fminf(total / samples, 1))); };
    store(image, pixel, {{level(sum.x), level(sum.y), level(sum.z)}});
}
