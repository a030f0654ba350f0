// A libcuda that runs our kernels on the processor, with just the calls that we make. It poses as an Orin.
//
// It tests the host's code and the kernels' logic. It cannot test hardware.cu, a real driver's behaviour or speed.

#include <cstdio>
#include <cstring>
#include <map>
#include <string>
#include <sys/mman.h>

#include "hardware.h"

#include "../../crates/fovea-net/src/cuda/layers.cu"

#include "../../crates/fovea-net/src/cuda/conv.cu"
#include "../../crates/fovea-core/src/retina/kernel/sample.cu"

using Call = std::function<void()>;
using Graph = std::vector<Call>;
// Binds a kernel to a copy of its argument.
using Function = std::function<Call(void*)>;

enum Status { SUCCESS = 0, INVALID_VALUE = 1, INVALID_IMAGE = 200, NOT_FOUND = 500, CAPTURING = 900 };
enum Attribute { MULTIPROCESSORS = 16, MAJOR = 75, MINOR = 76 };

constexpr size_t PAGE = 1 << 16, ALIGNMENT = 16;

template <typename Argument>
static Function bind(void (*kernel)(Argument)) {
    return [=](void* argument) { return [=, copy = *static_cast<Argument*>(argument)] { kernel(copy); }; };
}

#define KERNEL(name) {#name, bind(name)}
static std::map<std::string, Function> functions = {
    KERNEL(sample), KERNEL(max_pool),    KERNEL(shuffle),    KERNEL(mean),
    KERNEL(answer), KERNEL(conv_128x64), KERNEL(conv_64x64), KERNEL(conv_32x32),
};

static Graph* capture;
static std::map<char*, size_t> allocations;
static thread_local void* current;
static int handle;

static bool allocated(char* start, size_t bytes) {
    auto after = allocations.upper_bound(start);
    return after != allocations.begin() && start + bytes <= std::prev(after)->first + std::prev(after)->second;
}

static Status copy(void* to, const void* from, size_t bytes, char* on_device) {
    if (capture) return CAPTURING;
    if (!allocated(on_device, bytes)) return INVALID_VALUE;
    return memcpy(to, from, bytes), SUCCESS;
}

extern "C" {

Status cuInit(unsigned) { return SUCCESS; }
Status cuDriverGetVersion(int* version) { return *version = 12060, SUCCESS; }
Status cuGetErrorString(Status, const char** text) { return *text = "refused by the emulator", SUCCESS; }
Status cuDeviceGet(int* device, int ordinal) { return *device = ordinal, SUCCESS; }
Status cuDeviceGetName(char* name, int length, int) { return snprintf(name, length, "emulator"), SUCCESS; }
Status cuDevicePrimaryCtxRetain(void** context, int) { return *context = &handle, SUCCESS; }
Status cuDevicePrimaryCtxRelease_v2(int) { return SUCCESS; }
Status cuCtxGetCurrent(void** context) { return *context = current, SUCCESS; }
Status cuCtxSetCurrent(void* context) { return current = context, SUCCESS; }
Status cuStreamCreate(void** stream, unsigned) { return *stream = &handle, SUCCESS; }
Status cuStreamDestroy_v2(void*) { return SUCCESS; }
Status cuStreamSynchronize(void*) { return capture ? CAPTURING : SUCCESS; }
Status cuModuleUnload(void*) { return SUCCESS; }

Status cuDeviceGetAttribute(int* value, Attribute attribute, int) {
    *value = attribute == MULTIPROCESSORS || attribute == MAJOR ? 8 : attribute == MINOR ? 7 : 0;
    return SUCCESS;
}

Status cuModuleLoadData(void** module, const char* image) {
    return *module = &handle, memcmp(image, "\177ELF", 4) ? INVALID_IMAGE : SUCCESS;
}

Status cuModuleGetFunction(Function** function, void*, const char* name) {
    return functions.count(name) ? (*function = &functions[name], SUCCESS) : NOT_FOUND;
}

// New memory holds NaNs and ends at a page that faults, so that stray reads and writes show.
Status cuMemAlloc_v2(char** start, size_t bytes) {
    if (capture) return CAPTURING;
    if (!bytes) return INVALID_VALUE;
    size_t usable = (bytes + PAGE - 1) / PAGE * PAGE;
    auto pages = static_cast<char*>(mmap(nullptr, usable + 2 * PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    mprotect(pages + PAGE, usable, PROT_READ | PROT_WRITE);
    memset(pages + PAGE, 0xFF, usable);
    *start = pages + PAGE + (usable - bytes) / ALIGNMENT * ALIGNMENT;
    return allocations[*start] = bytes, SUCCESS;
}

// Freed memory faults for good.
Status cuMemFree_v2(char* start) {
    if (!allocations.count(start)) return INVALID_VALUE;
    size_t usable = (allocations[start] + PAGE - 1) / PAGE * PAGE;
    char* pages = start - (usable - allocations[start]) / ALIGNMENT * ALIGNMENT;
    mmap(pages, usable, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
    return allocations.erase(start), SUCCESS;
}

Status cuMemcpyHtoDAsync_v2(char* to, const void* from, size_t bytes, void*) { return copy(to, from, bytes, to); }
Status cuMemcpyDtoHAsync_v2(void* to, char* from, size_t bytes, void*) { return copy(to, from, bytes, from); }

Status cuStreamBeginCapture_v2(void*, int) { return capture = new Graph, SUCCESS; }
Status cuStreamEndCapture(void*, Graph** graph) { return *graph = capture, capture = nullptr, SUCCESS; }
Status cuGraphInstantiateWithFlags(Graph** copy, Graph* graph, uint64_t) { return *copy = new Graph(*graph), SUCCESS; }
Status cuGraphDestroy(Graph* graph) { return delete graph, SUCCESS; }
Status cuGraphExecDestroy(Graph* graph) { return delete graph, SUCCESS; }

Status cuGraphLaunch(Graph* graph, void*) {
    for (Call& launch : *graph) launch();
    return SUCCESS;
}

Status cuLaunchKernel(Function* function, unsigned across, unsigned down, unsigned deep, unsigned count, unsigned high,
                      unsigned thick, unsigned, void*, void** arguments, void**) {
    if (!capture || !across || !down || down > 65535 || deep * high * thick != 1 || count != THREADS) return INVALID_VALUE;
    capture->push_back([=, call = (*function)(arguments[0])] {
        kernel = call;
        for (blockIdx.y = 0; blockIdx.y < down; blockIdx.y++) {
            for (blockIdx.x = 0; blockIdx.x < across; blockIdx.x++) run_block(count);
        }
    });
    return SUCCESS;
}
}
