// The outputs other than programs, and that each is the same every time.
// BUILD: hipcc --genco ${SRC}/parts/module.hip -o module.co
// BUILD: hipcc --genco ${SRC}/parts/module.hip -save-temps
// BUILD: cmp module.co module.hsaco
// BUILD: test -s module.device.spv
// BUILD: hipcc -c -MD -MP ${SRC}/parts/module.hip
// BUILD: mv module.o earlier.o
// BUILD: hipcc -c -MD -MP ${SRC}/parts/module.hip
// BUILD: cmp module.o earlier.o
// BUILD: grep -q "^module.o:" module.d
// BUILD: grep -q "device_only.h:" module.d
// BUILD: hipcc -MM -MT target -MF rule.d ${SRC}/parts/module.hip
// BUILD: grep -q "^target:" rule.d
// BUILD: hipcc -E --cuda-device-only ${SRC}/parts/module.hip -o module.ii
// BUILD: grep -qF "*out = 42" module.ii
// BUILD: hipcc -S ${SRC}/parts/module.hip
// BUILD: grep -q __hipRegisterFatBinary module.s
// A file whose name is not UTF-8, and a header that is precompiled by hand.
// BUILD: sh -c 'name=$(printf "caf\351.hip") && cp "$0/parts/module.hip" $name && hipcc -g -MD -c -I"$0/parts" $name' ${SRC}
// BUILD: hipcc ${SRC}/parts/result.h -o result.pch
// FLAGS: -include-pch result.pch
// DEVICES: once

int main() {
  hipModule_t module;
  hipFunction_t function;
  CHECK_HIP(hipModuleLoad(&module, "module.co"));
  CHECK_HIP(hipModuleGetFunction(&function, module, "answer"));
  int *on_device, answer;
  CHECK_HIP(hipMalloc(&on_device, sizeof answer));
  hipDeviceptr_t more;
  CHECK_HIP(hipModuleGetGlobal(&more, nullptr, module, "more"));
  CHECK_HIP(hipMemsetD32(more, 100, 2));
  void* arguments[] = {&on_device};
  CHECK_HIP(hipModuleLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, nullptr, arguments, nullptr));
  CHECK_HIP(hipMemcpy(&answer, on_device, sizeof answer, hipMemcpyDeviceToHost));
  CHECK_EQ(answer, 142);
}
