// A value is (glimpse, ring, wedge, channel) in 16-bit floats, its channels filled with zeros to a multiple of 8.

constexpr int THREADS = 256;

struct alignas(16) Octet { Half of[8]; };

struct Shape {
    int channels, rings, wedges;
    __device__ int octets() const { return (channels + 7) / 8; }
    __device__ int cells() const { return rings * wedges; }
};

// The one argument of every layer's kernel, as in kernels.rs.
struct Layer {
    const Octet* input;
    void* output;
    const Octet* residual;
    // (output, ring, wedge, input), with zeros to fill the outputs to a multiple of 64.
    const Octet* weights;
    const float* bias;
    Shape from, to;
    int glimpses, side, stride, wraps, relu;
};

struct Cell { int glimpse, ring, wedge; };

__device__ inline int thread_index() { return blockIdx.x * THREADS + threadIdx.x; }

__device__ inline Cell cell_at(int index, Shape shape) {
    return {index / shape.cells(), index / shape.wedges % shape.rings, index % shape.wedges};
}

// The input's octets at a cell that may lie past an edge, or null where there is only padding.
__device__ inline const Octet* find(const Layer& layer, int glimpse, int ring, int wedge) {
    Shape from = layer.from;
    if (layer.wraps) wedge += wedge < 0 ? from.wedges : wedge >= from.wedges ? -from.wedges : 0;
    bool inside = glimpse < layer.glimpses && ring >= 0 && ring < from.rings && wedge >= 0 && wedge < from.wedges;
    return inside ? layer.input + ((glimpse * from.rings + ring) * from.wedges + wedge) * from.octets() : nullptr;
}

// Gives each thread one octet of the output. `number` works out a channel of a cell.
template <typename Number>
__device__ inline void fill(const Layer& layer, Number number) {
    int index = thread_index(), first = index % layer.to.octets() * 8;
    Cell cell = cell_at(index / layer.to.octets(), layer.to);
    if (cell.glimpse >= layer.glimpses) return;
    Octet octet = {};
#pragma unroll
    for (int lane = 0; lane < 8; lane++) {
        if (first + lane < layer.to.channels) octet.of[lane] = narrow(number(cell, first + lane));
    }
    static_cast<Octet*>(layer.output)[index] = octet;
}

__device__ inline float channel_of(const Octet* cell, int channel) { return widen(cell[channel / 8].of[channel % 8]); }

extern "C" __global__ void max_pool(Layer layer) {
    int index = thread_index(), octet = index % layer.to.octets();
    Cell cell = cell_at(index / layer.to.octets(), layer.to);
    if (cell.glimpse >= layer.glimpses) return;
    Octet largest = find(layer, cell.glimpse, 2 * cell.ring, 2 * cell.wedge)[octet];
#pragma unroll
    for (int tap = 0; tap < 9; tap++) {
        const Octet* found = find(layer, cell.glimpse, 2 * cell.ring + tap / 3 - 1, 2 * cell.wedge + tap % 3 - 1);
        Octet other = found ? found[octet] : largest;
#pragma unroll
        for (int lane = 0; lane < 8; lane++) {
            if (widen(other.of[lane]) > widen(largest.of[lane])) largest.of[lane] = other.of[lane];
        }
    }
    static_cast<Octet*>(layer.output)[index] = largest;
}

extern "C" __global__ void shuffle(Layer layer) {
    fill(layer, [&](Cell cell, int channel) {
        const Octet* coarse = find(layer, cell.glimpse, cell.ring / 2, cell.wedge / 2);
        return channel_of(coarse, 4 * channel + cell.ring % 2 * 2 + cell.wedge % 2);
    });
}

extern "C" __global__ void mean(Layer layer) {
    fill(layer, [&](Cell cell, int channel) {
        const Octet* first = find(layer, cell.glimpse, 0, 0);
        float sum = 0;
        for (int index = 0; index < layer.from.cells(); index++) {
            sum += channel_of(first + index * layer.from.octets(), channel);
        }
        return sum / layer.from.cells();
    });
}

// Writes the input for the host: 32-bit floats as (glimpse, channel, ring, wedge), one for each thread.
extern "C" __global__ void answer(Layer layer) {
    int index = thread_index(), cells = layer.from.cells(), plane = index / cells;
    int glimpse = plane / layer.from.channels, channel = plane % layer.from.channels;
    if (glimpse >= layer.glimpses) return;
    const Octet* cell = layer.input + (glimpse * cells + index % cells) * layer.from.octets();
    static_cast<float*>(layer.output)[index] = channel_of(cell, channel);
}
