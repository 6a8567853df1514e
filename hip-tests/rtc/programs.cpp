// Name expressions, headers, logs, linking and bad arguments.
// FLAGS: -lhiprtc
// NEEDS: compiler
// DEVICES: once
// INSTALLS: all
#include "rtc.h"

static void names_and_headers() {
  Program program("#include <a/one.h>\n"
                  "namespace n { template <class T> __device__ T value = ONE; }\n"
                  "template <int N> __global__ void add(int* out) { *out = uint(N) + n::value<int> + TWO + "
                  "max(FOUR, 0); }",
                  {"a/one.h", "../two.h"}, {"#include <../two.h>\n#define ONE 1", "#define TWO 2"});
  for (const char* expression : {"add<10>", "&add<20>", "&n::value<int>"})
    CHECK_HIP(hiprtcAddNameExpression(program.handle, expression));
  const char* name;
  CHECK_ERROR(hiprtcGetLoweredName(program.handle, "add<10>", &name),
              HIPRTC_ERROR_NO_LOWERED_NAMES_BEFORE_COMPILATION);
  if (program.compile({"-D FOUR=4", "--gpu-architecture=gfx90a", "-Wall"}))
    CHECK_FAIL("%s", program.log().c_str());
  CHECK(program.log().empty());
  CHECK(program.symbol("&n::value<int>") == "_ZN1n5valueIiEE");
  CHECK_EQ(result_of(program.code().data(), program.symbol("add<10>")), 17);
  CHECK_EQ(result_of(program.code().data(), program.symbol("&add<20>")), 27);
  CHECK_ERROR(hiprtcGetLoweredName(program.handle, "add<30>", &name), HIPRTC_ERROR_NAME_EXPRESSION_NOT_VALID);
  CHECK_ERROR(hiprtcAddNameExpression(program.handle, "add<30>"),
              HIPRTC_ERROR_NO_NAME_EXPRESSIONS_AFTER_COMPILATION);
}

static void logs() {
  Program broken("__global__ void k() {\n  undeclared();\n}");
  CHECK_ERROR(broken.compile(), HIPRTC_ERROR_COMPILATION);
  CHECK_EQ(broken.log().find("my kernel.hip:2:3: error: use of undeclared identifier"), 0);
  CHECK_EQ(broken.log().back(), '\0');
  size_t size;
  CHECK_ERROR(hiprtcGetCodeSize(broken.handle, &size), HIPRTC_ERROR_INVALID_PROGRAM);
}

static void linking() {
  const char* half = "static __device__ int own = 20; __device__ int part() { return ++own; }";
  Program callee(half), caller("static __device__ int own = 1; __device__ int part();\n"
                               "extern \"C\" __global__ void k(int* out) { *out = ++own * part(); }");
  char errors[200] = "";
  hiprtcJIT_option options[] = {HIPRTC_JIT_ERROR_LOG_BUFFER, HIPRTC_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
  void* values[] = {errors, reinterpret_cast<void*>(sizeof errors)};
  hiprtcLinkState state;
  CHECK_HIP(hiprtcLinkCreate(2, options, values, &state));
  void* code;
  size_t size;
  auto link_with = [&](Program& program) {
    CHECK_HIP(program.compile({"-fgpu-rdc"}));
    std::string bitcode = program.bitcode();
    CHECK_HIP(
        hiprtcLinkAddData(state, HIPRTC_JIT_INPUT_LLVM_BITCODE, bitcode.data(), bitcode.size(), "", 0, 0, 0));
    return hiprtcLinkComplete(state, &code, &size);
  };
  CHECK_ERROR(link_with(caller), HIPRTC_ERROR_LINKING);
  CHECK(contains(errors, "`part()` is not defined"));
  CHECK_HIP(link_with(callee));
  CHECK_EQ(result_of(code, "k"), 42);
  CHECK_HIP(hiprtcLinkDestroy(state));
  CHECK_ERROR(hiprtcLinkDestroy(state), HIPRTC_ERROR_INVALID_INPUT);
}

static void bad_arguments() {
  hiprtcProgram program;
  CHECK_ERROR(hiprtcCreateProgram(nullptr, "", "", 0, nullptr, nullptr), HIPRTC_ERROR_INVALID_PROGRAM);
  CHECK_ERROR(hiprtcCreateProgram(&program, nullptr, "", 0, nullptr, nullptr), HIPRTC_ERROR_INVALID_INPUT);
  CHECK_ERROR(hiprtcCreateProgram(&program, "", "", 1, nullptr, nullptr), HIPRTC_ERROR_INVALID_INPUT);
  CHECK_HIP(hiprtcCreateProgram(&program, "", nullptr, 0, nullptr, nullptr));
  CHECK_ERROR(hiprtcCompileProgram(program, -1, nullptr), HIPRTC_ERROR_INVALID_INPUT);
  hiprtcProgram stale = program;
  CHECK_HIP(hiprtcDestroyProgram(&program));
  CHECK_ERROR(hiprtcCompileProgram(stale, 0, nullptr), HIPRTC_ERROR_INVALID_PROGRAM);
  CHECK(std::string(hiprtcGetErrorString(HIPRTC_ERROR_LINKING)) == "HIPRTC_ERROR_LINKING");
}

int main() {
  names_and_headers();
  logs();
  linking();
  bad_arguments();
}
