// Stands in for the GPU and for crates/fovea-net/src/cuda/hardware.cu, so that the other kernels' source runs on the processor.
//
// A block's threads are coroutines, each run to its next barrier in turn. A missing barrier thus shows as a wrong
// answer, and the order of the turns alternates from block to block so that it cannot hide.

#include <cassert>
#include <cmath>
#include <cstdint>
#include <functional>
#include <ucontext.h>
#include <vector>

#define __device__
#define __global__
#define __shared__ static
#define __launch_bounds__(threads)

static struct { unsigned x, y; } blockIdx, threadIdx;

struct Thread {
    ucontext_t context;
    bool finished;
    alignas(16) char stack[1 << 16];
};

static ucontext_t scheduler;
static Thread threads[1024];
static std::function<void()> kernel;

static void __syncthreads() { swapcontext(&threads[threadIdx.x].context, &scheduler); }

static void run_block(unsigned count) {
    for (unsigned index = 0; index < count; index++) {
        Thread& thread = threads[index];
        getcontext(&thread.context);
        thread.context.uc_stack = {thread.stack, 0, sizeof thread.stack};
        thread.context.uc_link = &scheduler;
        thread.finished = false;
        makecontext(&thread.context, [] { kernel(), threads[threadIdx.x].finished = true; }, 0);
    }
    for (unsigned finished = 0; finished < count;) {
        assert(finished == 0 && "some threads wait at a barrier that others never reach");
        for (unsigned turn = 0; turn < count; turn++) {
            threadIdx.x = (blockIdx.x + blockIdx.y) % 2 ? turn : count - 1 - turn;
            swapcontext(&scheduler, &threads[threadIdx.x].context);
            finished += threads[threadIdx.x].finished;
        }
    }
}

typedef unsigned short Half;

static Half narrow(float value) { return __builtin_bit_cast(Half, _Float16(value)); }
static float widen(Half half) { return __builtin_bit_cast(_Float16, half); }

// A real warp's layout is hidden. Here each thread holds half a row of the product, so a thread that disagreed with
// its warp about an address would spoil the result.
struct Operand { const Half* memory; int pitch; };
struct Product { float of[8]; };

template <typename Element>
static void check_rows(const Element* memory, int pitch) {
    assert(uintptr_t(memory) % 32 == 0 && pitch * sizeof(Element) % 32 == 0);
}

static void load_rows(Operand& a, const Half* memory, int pitch) { check_rows(memory, pitch), a = {memory, pitch}; }
static void load_columns(Operand& b, const Half* memory, int pitch) { load_rows(b, memory, pitch); }

static void multiply_add(Product& sum, const Operand& a, const Operand& b) {
    const Half* row = a.memory + threadIdx.x % 32 / 2 * a.pitch;
    for (int lane = 0; lane < 8; lane++) {
        const Half* column = b.memory + (threadIdx.x % 2 * 8 + lane) * b.pitch;
        for (int k = 0; k < 16; k++) sum.of[lane] += widen(row[k]) * widen(column[k]);
    }
}

static void store_rows(float* memory, const Product& sum, int pitch) {
    check_rows(memory, pitch);
    for (int lane = 0; lane < 8; lane++) memory[threadIdx.x % 32 / 2 * pitch + threadIdx.x % 2 * 8 + lane] = sum.of[lane];
}
