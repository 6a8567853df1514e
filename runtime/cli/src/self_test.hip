// The program behind `rosehip doctor --test`. It is built when the tree is installed.
//
// With no argument it prints the name of each feature. Otherwise it tests the features that are named, in
// turn, and prints a line for each: `ok`, or `absent` if the device does not claim it. At a fault it says why
// and exits.
#include <hip/hip_cooperative_groups.h>
#include <hip/hip_fp16.h>
#include <hip/hip_runtime.h>

#include <assert.h>
#include <atomic>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <string>
#include <unistd.h>
#include <vector>

[[noreturn]] static void fail(const std::string& why) {
  fprintf(stderr, "%s\n", why.c_str());
  _exit(1);
}

#define HIP(call)                                                                                            \
  if (const hipError_t error = (call)) fail(#call " returned " + std::string(hipGetErrorName(error)))
#define EXPECT(condition)                                                                                    \
  if (!(condition)) fail(#condition " is false")

static hipDeviceProp_t device;
static bool is_absent;

template <class T> struct Array {
  explicit Array(const std::vector<T>& values) : count(values.size()) {
    HIP(hipMalloc(&data, count * sizeof(T)));
    HIP(hipMemcpy(data, values.data(), count * sizeof(T), hipMemcpyHostToDevice));
  }
  explicit Array(size_t size) : Array(std::vector<T>(size)) {}
  Array(const Array&) = delete;
  ~Array() { HIP(hipFree(data)); }

  template <class Expected> void expect(Expected expected) const {
    HIP(hipGetLastError());
    std::vector<T> values(count);
    HIP(hipMemcpy(values.data(), data, count * sizeof(T), hipMemcpyDeviceToHost));
    for (size_t i = 0; i < count; i++) {
      const T wanted = expected(i);
      if (values[i] != wanted)
        fail("result " + std::to_string(i) + " is " + std::to_string(values[i]) + ", not " +
             std::to_string(wanted));
    }
  }

  T* data;
  size_t count;
};

template <class T> static std::vector<T> counting(size_t count) {
  std::vector<T> values(count);
  for (size_t i = 0; i < count; i++) values[i] = T(i);
  return values;
}

// Standard output or error, while `work` runs.
template <class Work> static std::string captured(int descriptor, Work work) {
  FILE* file = tmpfile();
  EXPECT(file);
  const int saved = dup(descriptor);
  dup2(fileno(file), descriptor);
  const hipError_t status = work();
  fflush(nullptr);
  dup2(saved, descriptor);
  close(saved);
  HIP(status);
  char text[1024] = {};
  EXPECT(pread(fileno(file), text, sizeof text - 1, 0) >= 0);
  fclose(file);
  return text;
}

__global__ void add(int* values, int amount) { values[blockIdx.x * blockDim.x + threadIdx.x] += amount; }

static void copies() {
  for (size_t count : {1, 1000, 3 << 20}) {
    Array<int> from(counting<int>(count)), to(count);
    HIP(hipMemcpy(to.data, from.data, count * sizeof(int), hipMemcpyDeviceToDevice));
    to.expect([](size_t i) { return i; });
  }
  Array<char> rows(64 * 8);
  const std::vector<char> ones(5 * 8, 1);
  HIP(hipMemcpy2D(rows.data + 3, 64, ones.data(), 5, 5, 8, hipMemcpyHostToDevice));
  rows.expect([](size_t i) { return i % 64 >= 3 && i % 64 < 8; });
}

static void fills() {
  Array<short> words(1024);
  HIP(hipMemset(words.data, 1, 2048));
  HIP(hipMemsetD16(words.data + 1, 0x1234, 333));
  HIP(hipMemset2D(words.data + 512, 256, 2, 10, 4));
  words.expect([](size_t i) { return i >= 1 && i < 334 ? 0x1234 : i >= 512 && i % 128 < 5 ? 0x202 : 0x101; });
}

__global__ void number(int* out) {
  const int block = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
  const int thread = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
  const int index = block * blockDim.x * blockDim.y * blockDim.z + thread;
  out[index] = index;
}

static void launches() {
  Array<int> out(24 * 105);
  number<<<dim3(2, 3, 4), dim3(7, 5, 3)>>>(out.data);
  out.expect([](size_t i) { return i; });
}

__global__ void reverse(int* values) {
  extern __shared__ int tile[];
  const int last = blockDim.x - 1;
  tile[threadIdx.x] = values[threadIdx.x];
  if (threadIdx.x == 0) tile[blockDim.x] = 1;
  __syncthreads();
  values[threadIdx.x] = tile[last - threadIdx.x] + tile[blockDim.x];
}

static void largest_blocks() {
  const int threads = device.maxThreadsPerBlock;
  Array<int> values(counting<int>(threads));
  reverse<<<1, threads, device.sharedMemPerBlock>>>(values.data);
  values.expect([=](size_t i) { return threads - i; });
}

struct Table {
  int entries[900];
};

__global__ void look_up(char small, Table table, int* out) {
  out[threadIdx.x] = table.entries[threadIdx.x * 14] + small;
}

static void large_arguments() {
  Table table;
  for (int i = 0; i < 900; i++) table.entries[i] = i;
  Array<int> out(64);
  look_up<<<1, 64>>>(3, table, out.data);
  out.expect([](size_t i) { return i * 14 + 3; });
}

__global__ void add_from_one(int* values) { values[threadIdx.x + 100] += 1; }

static void shifted_pointers() {
  Array<int> values(4 << 20);
  for (int round = 0; round < 20; round++) add_from_one<<<1, 64>>>(values.data - 100);
  values.expect([](size_t i) { return i < 64 ? 20 : 0; });
}

// Which memory `choices` points into is known only at run time.
__global__ void follow(int** global, int* out) {
  __shared__ int shared[64];
  int own[2] = {5, 6};
  shared[threadIdx.x] = 7;
  int* choices[] = {*global, own, &shared[threadIdx.x]};
  out[threadIdx.x] = choices[(threadIdx.x + out[threadIdx.x]) % 3][0];
}

static void pointers_in_memory() {
  Array<int> target(std::vector<int>(4 << 20, 4)), out(64);
  Array<int*> pointer({target.data});
  follow<<<1, 64>>>(pointer.data, out.data);
  out.expect([](size_t i) { return i % 3 == 0 ? 4 : i % 3 == 1 ? 5 : 7; });
}

__global__ void tally(int* count, unsigned long long* wide, float* sum) {
  __shared__ int in_block;
  if (threadIdx.x == 0) in_block = 0;
  __syncthreads();
  atomicAdd(&in_block, 1);
  atomicMax(wide, (unsigned long long)threadIdx.x << 40);
  atomicAdd(sum, 0.5f);
  __syncthreads();
  if (threadIdx.x == 0) atomicAdd(count, in_block);
}

static void atomics() {
  Array<int> count(1);
  Array<unsigned long long> wide(1);
  Array<float> sum(1);
  tally<<<40, 100>>>(count.data, wide.data, sum.data);
  count.expect([](size_t) { return 4000; });
  wide.expect([](size_t) { return 99ull << 40; });
  sum.expect([](size_t) { return 2000; });
}

// The block has two dimensions, and its last warp is short.
__global__ void exchange(int* out) {
  const int thread = threadIdx.y * blockDim.x + threadIdx.x, lane = thread % warpSize;
  int value = __shfl_xor(thread, 1) + 1000 * __popcll(__ballot(lane < 5));
  if (lane % 2) value += 100000 * __popcll(__ballot(lane < 6));
  out[thread] = value;
}

static void warps() {
  Array<int> out(12 * 7);
  exchange<<<1, dim3(12, 7)>>>(out.data);
  out.expect([](size_t i) { return (i ^ 1) + 5000 + i % 2 * 300000; });
}

// Each block waits for the one that took the ticket before its own.
__global__ void relay(int* tickets, volatile int* sums) {
  if (threadIdx.x != 0) return;
  const int ticket = atomicInc(reinterpret_cast<unsigned*>(tickets), ~0u);
  int before = 0;
  while (ticket > 0 && (before = sums[ticket - 1]) == 0) {
  }
  sums[ticket] = before + 1;
}

static void waiting_between_blocks() {
  Array<int> tickets(1), sums(64);
  relay<<<64, 32>>>(tickets.data, sums.data);
  sums.expect([](size_t i) { return i + 1; });
}

template <class T> __global__ void calculate(T* values) {
  const T x = values[threadIdx.x];
  values[threadIdx.x] = fma(sqrt(x + 1), T(3), x / 7);
}

template <class T> __global__ void round_trip(T* values, T tolerance) {
  const T x = values[threadIdx.x] / 64 + 1;
  values[threadIdx.x] = fabs(log(exp(x)) - x) < tolerance && fabs(hypot(sin(x), cos(x)) - 1) < tolerance;
}

template <class T> static void arithmetic() {
  Array<T> exact(counting<T>(64)), close(counting<T>(64));
  calculate<<<1, 64>>>(exact.data);
  exact.expect([](size_t i) { return std::fma(std::sqrt(T(i) + 1), T(3), T(i) / 7); });
  round_trip<<<1, 64>>>(close.data, T(sizeof(T) == 4 ? 1e-5 : 1e-14));
  close.expect([](size_t) { return 1; });
}

__global__ void halve(float* values) {
  values[threadIdx.x] = __half2float(__hfma(__float2half(values[threadIdx.x]), __half(0.5f), __half(1.0f)));
}

static void halves() {
  Array<float> values(counting<float>(64));
  halve<<<1, 64>>>(values.data);
  values.expect([](size_t i) { return i * 0.5f + 1; });
}

__device__ int variable;
__constant__ int constants[2] = {10, 20};

__device__ int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }

__global__ void use_variables(int* out) {
  int* own = static_cast<int*>(malloc(sizeof(int)));
  *own = fibonacci(variable);
  out[threadIdx.x] = *own + constants[threadIdx.x % 2];
  free(own);
}

static void variables_heap_and_recursion() {
  const int ten = 10;
  Array<int> out(32);
  HIP(hipMemcpyToSymbol(variable, &ten, sizeof ten));
  use_variables<<<1, 32>>>(out.data);
  out.expect([](size_t i) { return 65 + i % 2 * 10; });
}

__global__ void fetch(hipTextureObject_t texture, float* out) {
  out[threadIdx.x] = tex1Dfetch<float>(texture, 63 - int(threadIdx.x));
}

static void textures() {
  Array<float> texels(counting<float>(64)), out(64);
  hipResourceDesc resource = {};
  resource.resType = hipResourceTypeLinear;
  resource.res.linear = {texels.data, hipCreateChannelDesc<float>(), 64 * sizeof(float)};
  const hipTextureDesc sampling = {};
  hipTextureObject_t texture;
  HIP(hipCreateTextureObject(&texture, &resource, &sampling, nullptr));
  fetch<<<1, 64>>>(texture, out.data);
  out.expect([](size_t i) { return 63 - i; });
  HIP(hipDestroyTextureObject(texture));
}

static void pinned_memory() {
  int* values;
  HIP(hipHostMalloc(&values, 64 * sizeof(int)));
  for (int i = 0; i < 64; i++) values[i] = i;
  add<<<1, 64>>>(values, 5);
  HIP(hipDeviceSynchronize());
  for (int i = 0; i < 64; i++) EXPECT(values[i] == i + 5);
  HIP(hipHostFree(values));
}

__global__ void count_threads(unsigned* count) { atomicInc(count, ~0u); }

static void managed_memory() {
  unsigned* count;
  HIP(hipMallocManaged(&count, sizeof *count));
  for (unsigned start : {7, 1000}) {
    *count = start;
    count_threads<<<4, 64>>>(count);
    HIP(hipDeviceSynchronize());
    EXPECT(*count == start + 256);
  }
  HIP(hipFree(count));
}

static void streams_and_events() {
  Array<int> values(64), copy(64);
  hipStream_t first, second;
  hipEvent_t start, end;
  HIP(hipStreamCreate(&first));
  HIP(hipStreamCreate(&second));
  HIP(hipEventCreate(&start));
  HIP(hipEventCreate(&end));
  HIP(hipEventRecord(start, first));
  for (int round = 0; round < 100; round++) add<<<1, 64, 0, first>>>(values.data, 1);
  usleep(20000);
  HIP(hipEventRecord(end, first));
  HIP(hipStreamWaitEvent(second, end));
  HIP(hipMemcpyAsync(copy.data, values.data, 64 * sizeof(int), hipMemcpyDeviceToDevice, second));
  copy.expect([](size_t) { return 100; });
  float milliseconds;
  HIP(hipEventElapsedTime(&milliseconds, start, end));
  EXPECT(milliseconds > 0 && milliseconds < 60000);
}

static void host_functions() {
  static std::atomic<int> calls;
  Array<int> values(64);
  hipStream_t stream;
  hipEvent_t event;
  HIP(hipStreamCreate(&stream));
  HIP(hipEventCreate(&event));
  for (int round = 1; round <= 5; round++) {
    HIP(hipLaunchHostFunc(stream, [](void*) { usleep(20000), calls++; }, nullptr));
    add<<<1, 64, 0, stream>>>(values.data, 1);
    HIP(hipEventRecord(event, stream));
    HIP(round % 2 ? hipEventSynchronize(event) : hipStreamSynchronize(stream));
    EXPECT(calls == round);
  }
  values.expect([](size_t) { return 5; });
}

static void graphs() {
  Array<int> values(64);
  hipStream_t stream;
  hipGraph_t graph;
  hipGraphExec_t executable;
  HIP(hipStreamCreate(&stream));
  HIP(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));
  for (int node = 1; node <= 6; node++) add<<<1, 64, 0, stream>>>(values.data, node);
  HIP(hipStreamEndCapture(stream, &graph));
  HIP(hipGraphInstantiate(&executable, graph, nullptr, nullptr, 0));
  for (int round = 0; round < 10; round++) HIP(hipGraphLaunch(executable, stream));
  values.expect([](size_t) { return 210; });
}

__global__ void read_neighbour(int* values, int* out) {
  const int index = blockIdx.x * blockDim.x + threadIdx.x;
  values[index] = index;
  cooperative_groups::this_grid().sync();
  out[index] = values[gridDim.x * blockDim.x - 1 - index];
}

static void cooperative_launches() {
  if ((is_absent = !device.cooperativeLaunch)) return;
  int blocks;
  HIP(hipOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, read_neighbour, 128, 0));
  blocks *= device.multiProcessorCount;
  Array<int> values(blocks * 128), out(blocks * 128);
  void* arguments[] = {&values.data, &out.data};
  HIP(hipLaunchCooperativeKernel((const void*)read_neighbour, blocks, 128, arguments, 0, nullptr));
  out.expect([=](size_t i) { return blocks * 128 - 1 - i; });
}

__global__ void greet(float number) {
  if (threadIdx.x == 3) printf("%s %d %.2f\n", "thread", int(threadIdx.x), number);
}

static void printing() {
  const std::string text = captured(STDOUT_FILENO, [] {
    greet<<<1, 64>>>(2.5f);
    return hipDeviceSynchronize();
  });
  EXPECT(text == "thread 3 2.50\n");
}

__global__ void insist(unsigned failing) { assert(threadIdx.x != failing); }

// A failed assertion ends all work on the device, so this comes last.
static void assertions() {
  hipError_t status;
  const std::string text = captured(STDERR_FILENO, [&] {
    insist<<<1, 64>>>(5);
    status = hipDeviceSynchronize();
    return hipSuccess;
  });
  EXPECT(status == hipErrorAssert);
  EXPECT(text.find("threadIdx.x != failing") != text.npos);
}

static const struct {
  const char* name;
  void (*test)();
} features[] = {
    {"copies", copies},
    {"fills", fills},
    {"launches", launches},
    {"largest blocks", largest_blocks},
    {"large arguments", large_arguments},
    {"shifted pointers", shifted_pointers},
    {"pointers in memory", pointers_in_memory},
    {"atomics", atomics},
    {"warps", warps},
    {"waiting between blocks", waiting_between_blocks},
    {"float", arithmetic<float>},
    {"double", arithmetic<double>},
    {"half", halves},
    {"variables, heap and recursion", variables_heap_and_recursion},
    {"textures", textures},
    {"pinned memory", pinned_memory},
    {"managed memory", managed_memory},
    {"streams and events", streams_and_events},
    {"host functions", host_functions},
    {"graphs", graphs},
    {"cooperative launches", cooperative_launches},
    {"printf", printing},
    {"assert", assertions},
};

int main(int count, char** names) {
  if (count > 1) HIP(hipGetDeviceProperties(&device, 0));
  for (const auto& feature : features) {
    if (count == 1) puts(feature.name);
    for (int index = 1; index < count; index++) {
      if (strcmp(names[index], feature.name) != 0) continue;
      is_absent = false;
      feature.test();
      puts(is_absent ? "absent" : "ok");
      fflush(stdout);
    }
  }
}
