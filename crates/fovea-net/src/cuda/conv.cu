// A convolution as a product of matrices, on the tensor cores: cells by window, times window by outputs.
//
// Each of a block's 8 warps multiplies 32 cells by 32 outputs, 32 numbers of the window at a time. DOWN warps take
// different cells and ACROSS different outputs. DEEP warps take different parts of the window, so that a layer with
// few cells still occupies the GPU.
template <int DOWN, int ACROSS, int DEEP>
struct Convolution {
    static constexpr int CELLS = 32 * DOWN, OUTPUTS = 32 * ACROSS;
    // The octets of the window in one step. A staged row has two more, to spread rows over the memory's banks.
    static constexpr int STEP = 4 * DEEP, PITCH = STEP + 2;
    // Each thread fetches one octet from every SPACING-th row.
    static constexpr int SPACING = THREADS / STEP, CELL_ROWS = CELLS / SPACING, OUTPUT_ROWS = OUTPUTS / SPACING;

    union alignas(32) Shared {
        Octet staged[CELLS + OUTPUTS][PITCH];
        float partial[DEEP][CELLS][OUTPUTS];
    };

    const Layer& layer;
    Shared& shared;
    int first_cell = blockIdx.x * CELLS, first_output = blockIdx.y * OUTPUTS;
    int window = layer.side * layer.side * layer.from.octets();
    int row = threadIdx.x / STEP, column = threadIdx.x % STEP;
    int down = threadIdx.x / 32 % DOWN, across = threadIdx.x / 32 / DOWN % ACROSS;
    int deep = threadIdx.x / 32 / (DOWN * ACROSS);
    Cell cells[CELL_ROWS];
    Octet fetched[CELL_ROWS + OUTPUT_ROWS];
    Product sums[2][2] = {};

    __device__ Convolution(const Layer& layer, Shared& shared) : layer(layer), shared(shared) {}

    __device__ void run() {
#pragma unroll
        for (int i = 0; i < CELL_ROWS; i++) cells[i] = cell_at(first_cell + row + i * SPACING, layer.to);
        fetch(column);
        for (int start = 0; start < window; start += STEP) {
#pragma unroll
            for (int i = 0; i < CELL_ROWS + OUTPUT_ROWS; i++) shared.staged[row + i * SPACING][column] = fetched[i];
            __syncthreads();
            // The next step's reads are in flight while this one multiplies.
            fetch(start + STEP + column);
            multiply();
            __syncthreads();
        }
#pragma unroll
        for (int part = 0; part < 4; part++) {
            float* corner = &shared.partial[deep][32 * down + part / 2 * 16][32 * across + part % 2 * 16];
            store_rows(corner, sums[part / 2][part % 2], OUTPUTS);
        }
        __syncthreads();
        for (int index = threadIdx.x; index < CELLS * OUTPUTS / 8; index += THREADS) {
            finish(index / (OUTPUTS / 8), index % (OUTPUTS / 8) * 8);
        }
    }

    // Reads one octet of the window, for this thread's cells and outputs. Past the window's end there are zeros.
    __device__ void fetch(int octet) {
        int tap = octet / layer.from.octets(), channels = octet % layer.from.octets();
        int rings = tap / layer.side - layer.side / 2, wedges = tap % layer.side - layer.side / 2;
#pragma unroll
        for (int i = 0; i < CELL_ROWS; i++) {
            Cell at = cells[i];
            const Octet* found = find(layer, at.glimpse, at.ring * layer.stride + rings, at.wedge * layer.stride + wedges);
            fetched[i] = Octet{};
            if (found && octet < window) fetched[i] = found[channels];
        }
#pragma unroll
        for (int i = 0; i < OUTPUT_ROWS; i++) {
            fetched[CELL_ROWS + i] = Octet{};
            if (octet < window) fetched[CELL_ROWS + i] = layer.weights[(first_output + row + i * SPACING) * window + octet];
        }
    }

    __device__ void multiply() {
#pragma unroll
        for (int half = 0; half < 2; half++) {
            Operand a[2], b[2];
#pragma unroll
            for (int i = 0; i < 2; i++) {
                load_rows(a[i], shared.staged[32 * down + 16 * i][4 * deep + 2 * half].of, 8 * PITCH);
                load_columns(b[i], shared.staged[CELLS + 32 * across + 16 * i][4 * deep + 2 * half].of, 8 * PITCH);
            }
#pragma unroll
            for (int part = 0; part < 4; part++) multiply_add(sums[part / 2][part % 2], a[part / 2], b[part % 2]);
        }
    }

    // Adds the partial sums, the bias and the residual of eight outputs of one cell.
    __device__ void finish(int cell, int output) {
        int octet = (first_output + output) / 8, index = (first_cell + cell) * layer.to.octets() + octet;
        if (first_cell + cell >= layer.glimpses * layer.to.cells() || octet >= layer.to.octets()) return;
        Octet result = {};
        if (layer.residual) result = layer.residual[index];
#pragma unroll
        for (int lane = 0; lane < 8; lane++) {
            float sum = layer.bias[8 * octet + lane] + widen(result.of[lane]);
            for (int part = 0; part < DEEP; part++) sum += shared.partial[part][cell][output + lane];
            result.of[lane] = narrow(layer.relu && sum < 0 ? 0 : sum);
        }
        static_cast<Octet*>(layer.output)[index] = result;
    }
};

#define CONVOLUTION(name, down, across, deep)                                \
    extern "C" __global__ void __launch_bounds__(THREADS) name(Layer layer) { \
        __shared__ Convolution<down, across, deep>::Shared shared;           \
        Convolution<down, across, deep>(layer, shared).run();                \
    }

CONVOLUTION(conv_128x64, 4, 2, 1)
CONVOLUTION(conv_64x64, 2, 2, 2)
CONVOLUTION(conv_32x32, 1, 1, 8)
