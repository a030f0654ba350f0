// The sampler on a GPU, one thread a sample. It follows scalar.rs; cuda.rs lays out its arguments.

constexpr int TAPS = 8;

struct Tap { float x[3], y[3]; };
struct UnitRow { Tap middle, taps[TAPS]; float footprint; };
struct Fixation { float x, y, radius, warp[2][2]; };

// Finds one channel of pixel (x, y) in the camera's bytes.
struct Address { unsigned offset, stride, step, x_shift, y_shift; };

// The batch's fixations follow it in memory.
struct Scene {
    const unsigned char* pixels;
    float width, height;
    Address channels[3];
    float terms[3][5], range[3][2];
    float smooth_from;
    unsigned disc;
};

struct Sampling {
    const Scene* scene;
    // Each wedge's u, each wedge's v, then a UnitRow for each ring.
    const float* table;
    // (glimpse, ring, wedge), with red, green, blue and five zeros in each.
    Octet* output;
    int glimpses, rings, wedges;
};

// The weighted sums of the three stored channels, and the weight that fell inside the picture.
struct Sums { float of[4]; };

__device__ inline void add_pixel(Sums& sums, const Scene& scene, float x, float y, float weight) {
    if (!(x >= 0 && x < scene.width && y >= 0 && y < scene.height)) return;
    for (int channel = 0; channel < 3; channel++) {
        const Address& at = scene.channels[channel];
        unsigned byte = at.offset + (unsigned(y) >> at.y_shift) * at.stride + (unsigned(x) >> at.x_shift) * at.step;
        sums.of[channel] += weight * scene.pixels[byte];
    }
    sums.of[3] += weight;
}

// A read's x (axis 0) or y (axis 1) in the picture.
__device__ inline float place(const Fixation& fixation, const Tap& unit, int axis, float u, float v) {
    float terms[3];
    for (int k = 0; k < 3; k++) {
        terms[k] = fixation.radius * (fixation.warp[axis][0] * unit.x[k] + fixation.warp[axis][1] * unit.y[k]);
    }
    return ((axis ? fixation.y : fixation.x) + terms[0]) + terms[1] * u + terms[2] * v;
}

__device__ inline Sums footprint(const Scene& scene, const Fixation& fixation, const UnitRow& row, float u, float v) {
    Sums sums = {};
    if (row.footprint * fixation.radius < scene.smooth_from) {
        float x = place(fixation, row.middle, 0, u, v) - 0.5f, y = place(fixation, row.middle, 1, u, v) - 0.5f;
        float left = floorf(x), top = floorf(y), across = x - left, down = y - top;
        add_pixel(sums, scene, left, top, (1 - across) * (1 - down));
        add_pixel(sums, scene, left + 1, top, across * (1 - down));
        add_pixel(sums, scene, left, top + 1, (1 - across) * down);
        add_pixel(sums, scene, left + 1, top + 1, across * down);
    } else {
        for (const Tap& tap : row.taps) {
            add_pixel(sums, scene, place(fixation, tap, 0, u, v), place(fixation, tap, 1, u, v), 1.0f / TAPS);
        }
    }
    return sums;
}

extern "C" __global__ void sample(Sampling job) {
    int index = thread_index(), wedge = index % job.wedges, ring = index / job.wedges % job.rings;
    int glimpse = index / (job.wedges * job.rings);
    if (glimpse >= job.glimpses) return;
    const Scene& scene = *job.scene;
    const Fixation& fixation = reinterpret_cast<const Fixation*>(job.scene + 1)[glimpse];
    const UnitRow& row = reinterpret_cast<const UnitRow*>(job.table + 2 * job.wedges)[ring];
    float u = job.table[wedge], v = job.table[job.wedges + wedge];
    bool masked = scene.disc && job.table[ring] * job.table[ring] + u * u > 1;
    Sums sums = masked ? Sums{} : footprint(scene, fixation, row, u, v);
    Octet colours = {};
    for (int channel = 0; channel < 3; channel++) {
        float value = scene.terms[channel][4];
        for (int sum = 0; sum < 4; sum++) value += sums.of[sum] * scene.terms[channel][sum];
        colours.of[channel] = narrow(fminf(fmaxf(value, scene.range[channel][0]), scene.range[channel][1]));
    }
    job.output[index] = colours;
}
