// The instructions that CUDA's headers would supply. A board may have NVRTC without them.

typedef unsigned short Half;

__device__ inline Half narrow(float value) {
    Half half;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(half) : "f"(value));
    return half;
}

__device__ inline float widen(Half half) {
    float value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(half));
    return value;
}

// 16 x 16 matrices, spread over a warp's registers. Every thread of the warp makes the calls below alike.
struct Operand { unsigned of[8]; };
struct Product { float of[8]; };

#define EIGHT(constraint, matrix) \
    constraint(matrix.of[0]), constraint(matrix.of[1]), constraint(matrix.of[2]), constraint(matrix.of[3]), \
    constraint(matrix.of[4]), constraint(matrix.of[5]), constraint(matrix.of[6]), constraint(matrix.of[7])

// Memory is shared memory, and each of its rows starts at a multiple of 32 bytes. Pitches count elements.
__device__ inline void load_rows(Operand& a, const Half* memory, int pitch) {
    asm volatile("wmma.load.a.sync.aligned.row.m16n16k16.shared.f16 {%0,%1,%2,%3,%4,%5,%6,%7}, [%8], %9;"
                 : EIGHT("=r", a) : "l"(__cvta_generic_to_shared(memory)), "r"(pitch) : "memory");
}

__device__ inline void load_columns(Operand& b, const Half* memory, int pitch) {
    asm volatile("wmma.load.b.sync.aligned.col.m16n16k16.shared.f16 {%0,%1,%2,%3,%4,%5,%6,%7}, [%8], %9;"
                 : EIGHT("=r", b) : "l"(__cvta_generic_to_shared(memory)), "r"(pitch) : "memory");
}

__device__ inline void multiply_add(Product& sum, const Operand& a, const Operand& b) {
    asm volatile("wmma.mma.sync.aligned.row.col.m16n16k16.f32.f32 {%0,%1,%2,%3,%4,%5,%6,%7}, "
                 "{%8,%9,%10,%11,%12,%13,%14,%15}, {%16,%17,%18,%19,%20,%21,%22,%23}, {%0,%1,%2,%3,%4,%5,%6,%7};"
                 : EIGHT("+f", sum) : EIGHT("r", a), EIGHT("r", b));
}

__device__ inline void store_rows(float* memory, const Product& sum, int pitch) {
    asm volatile("wmma.store.d.sync.aligned.row.m16n16k16.shared.f32 [%8], {%0,%1,%2,%3,%4,%5,%6,%7}, %9;"
                 : : EIGHT("f", sum), "l"(__cvta_generic_to_shared(memory)), "r"(pitch) : "memory");
}
