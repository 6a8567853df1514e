// Kernels read and write OpenGL's buffers and textures, through CUDA's calls and HIP's.
// DEVICES: intel level-zero
// NEEDS: compiler
// NEEDS: opengl
// FLAGS: -lGL -lX11
#define GL_GLEXT_PROTOTYPES
#include <cuda_gl_interop.h>
#include <hip/hip_gl_interop.h>

#include <GL/glext.h>
#include <GL/glx.h>
#include <signal.h>
#include <string>
#include <sys/prctl.h>
#include <unistd.h>
#include <vector>

#include "check.h"

__global__ void add_index(int* numbers) { numbers[threadIdx.x] += threadIdx.x; }

__global__ void brighten(cudaSurfaceObject_t surface) {
  uchar4 texel = surf2Dread<uchar4>(surface, threadIdx.x * 4, threadIdx.y);
  texel.x += 100;
  surf2Dwrite(texel, surface, threadIdx.x * 4, threadIdx.y);
}

// Starts an X server that ends with this process, and returns its display's name.
static std::string start_server() {
  int ends[2];
  CHECK(!pipe(ends));
  const std::string descriptor = std::to_string(ends[1]);
  if (!fork()) {
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    CHECK(freopen("/dev/null", "w", stdout) && freopen("/dev/null", "w", stderr));
    execlp("Xvfb", "Xvfb", "-displayfd", descriptor.c_str(), "-nolisten", "tcp", "-screen", "0", "64x64x24",
           nullptr);
    _exit(1);
  }
  close(ends[1]);
  int number;
  CHECK(fscanf(fdopen(ends[0], "r"), "%d", &number) == 1);
  return ":" + std::to_string(number);
}

static void open_window(const std::string& name) {
  Display* display = XOpenDisplay(name.c_str());
  CHECK(display);
  int wanted[] = {GLX_RGBA, GLX_DOUBLEBUFFER, None};
  XVisualInfo* visual = glXChooseVisual(display, 0, wanted);
  CHECK(visual);
  XSetWindowAttributes attributes = {};
  attributes.colormap = XCreateColormap(display, DefaultRootWindow(display), visual->visual, AllocNone);
  const Window window = XCreateWindow(display, DefaultRootWindow(display), 0, 0, 8, 8, 0, visual->depth,
                                      InputOutput, visual->visual, CWColormap | CWBorderPixel, &attributes);
  CHECK(glXMakeCurrent(display, window, glXCreateContext(display, visual, nullptr, True)));
}

static void buffers() {
  int values[] = {10, 10, 10, 10}, *numbers;
  GLuint buffer;
  glGenBuffers(1, &buffer);
  glBindBuffer(GL_ARRAY_BUFFER, buffer);
  glBufferData(GL_ARRAY_BUFFER, 8, values, GL_DYNAMIC_DRAW);
  cudaGraphicsResource* resource;
  size_t size;
  CHECK_ERROR(cudaGraphicsGLRegisterBuffer(&resource, buffer + 9, 0), cudaErrorInvalidValue);
  CHECK_HIP(cudaGraphicsGLRegisterBuffer(&resource, buffer, cudaGraphicsRegisterFlagsNone));
  CHECK_ERROR(cudaGraphicsResourceGetMappedPointer((void**)&numbers, &size, resource), cudaErrorNotMapped);

  const auto last_after_kernel = [&](int count) {
    CHECK_HIP(cudaGraphicsMapResources(1, &resource));
    CHECK_ERROR(cudaGraphicsMapResources(1, &resource), cudaErrorAlreadyMapped);
    CHECK_HIP(cudaGraphicsResourceGetMappedPointer((void**)&numbers, &size, resource));
    CHECK_EQ(size, count * sizeof(int));
    add_index<<<1, count>>>(numbers);
    CHECK_HIP(cudaGraphicsUnmapResources(1, &resource));
    int last;
    glGetBufferSubData(GL_ARRAY_BUFFER, size - sizeof last, sizeof last, &last);
    return last;
  };
  CHECK_EQ(last_after_kernel(2), 11);
  CHECK_EQ(last_after_kernel(2), 12);
  glBufferStorage(GL_ARRAY_BUFFER, sizeof values, values, 0);
  CHECK_EQ(last_after_kernel(4), 13);
  CHECK_HIP(cudaGraphicsResourceSetMapFlags(resource, cudaGraphicsMapFlagsReadOnly));
  CHECK_EQ(last_after_kernel(4), 13);
  CHECK_HIP(cudaGraphicsUnregisterResource(resource));
  CHECK_ERROR(cudaGraphicsMapResources(1, &resource), cudaErrorInvalidResourceHandle);

  hipGraphicsResource* same;
  CHECK_HIP(hipGraphicsGLRegisterBuffer(&same, buffer, hipGraphicsRegisterFlagsReadOnly));
  CHECK_HIP(hipGraphicsMapResources(1, &same));
  CHECK_HIP(hipGraphicsResourceGetMappedPointer((void**)&numbers, &size, same));
  CHECK_HIP(hipMemcpy(values, numbers, size, hipMemcpyDefault));
  CHECK_EQ(values[2], 12);
  CHECK_HIP(hipGraphicsUnmapResources(1, &same));
  CHECK_HIP(hipGraphicsUnregisterResource(same));
}

static GLuint new_texture(GLenum target) {
  GLuint texture;
  glGenTextures(1, &texture);
  glBindTexture(target, texture);
  return texture;
}

static void picture() {
  unsigned char texels[2][3][4] = {{{1}, {2}, {3}}, {{4}, {5}, {6, 7}}};
  const GLuint texture = new_texture(GL_TEXTURE_2D);
  glTexImage2D(GL_TEXTURE_2D, 0, GL_RGBA8, 3, 2, 0, GL_RGBA, GL_UNSIGNED_BYTE, texels);
  const GLuint other = new_texture(GL_TEXTURE_2D);
  glPixelStorei(GL_UNPACK_ROW_LENGTH, 17);

  cudaGraphicsResource* resource;
  cudaResourceDesc array = {cudaResourceTypeArray};
  cudaSurfaceObject_t surface = 0;
  CHECK_HIP(cudaGraphicsGLRegisterImage(&resource, texture, GL_TEXTURE_2D,
                                        cudaGraphicsRegisterFlagsSurfaceLoadStore));
  for (int frame = 0; frame < 2; frame++) {
    CHECK_HIP(cudaGraphicsMapResources(1, &resource));
    // Programs ask for the array once, and keep their surface.
    if (!surface) CHECK_HIP(cudaGraphicsSubResourceGetMappedArray(&array.res.array.array, resource, 0, 0));
    if (!surface) CHECK_HIP(cudaCreateSurfaceObject(&surface, &array));
    brighten<<<1, dim3(3, 2)>>>(surface);
    CHECK_HIP(cudaGraphicsUnmapResources(1, &resource));
  }
  GLint bound, row_length;
  glGetIntegerv(GL_TEXTURE_BINDING_2D, &bound);
  glGetIntegerv(GL_UNPACK_ROW_LENGTH, &row_length);
  CHECK(bound == GLint(other) && row_length == 17);
  glPixelStorei(GL_UNPACK_ROW_LENGTH, 0);
  glBindTexture(GL_TEXTURE_2D, texture);
  glGetTexImage(GL_TEXTURE_2D, 0, GL_RGBA, GL_UNSIGNED_BYTE, texels);
  CHECK(texels[0][0][0] == 201 && texels[1][2][0] == 206 && texels[1][2][1] == 7);
  CHECK_HIP(cudaGraphicsUnregisterResource(resource));
}

// A volume is one array, and each layer of an array of textures is one.
static void slices(GLenum target, unsigned index, size_t z) {
  float texels[] = {1, 2, 3, 4}, fresh[] = {-1, -2};
  const GLuint texture = new_texture(target);
  glTexImage3D(target, 0, GL_R32F, 2, 1, 2, 0, GL_RED, GL_FLOAT, texels);
  hipGraphicsResource* resource;
  hipMemcpy3DParms copy = {};
  CHECK_HIP(hipGraphicsGLRegisterImage(&resource, texture, target, 0));
  CHECK_HIP(hipGraphicsMapResources(1, &resource));
  CHECK_ERROR(hipGraphicsSubResourceGetMappedArray(&copy.dstArray, resource, 2, 0), hipErrorInvalidValue);
  CHECK_HIP(hipGraphicsSubResourceGetMappedArray(&copy.dstArray, resource, index, 0));
  copy.srcPtr = make_hipPitchedPtr(fresh, 8, 8, 1);
  copy.dstPos.z = z;
  copy.extent = make_hipExtent(1, 1, 1);
  copy.kind = hipMemcpyHostToDevice;
  CHECK_HIP(hipMemcpy3D(&copy));
  CHECK_HIP(hipGraphicsUnmapResources(1, &resource));
  glGetTexImage(target, 0, GL_RED, GL_FLOAT, texels);
  CHECK(texels[0] == 1 && texels[1] == 2 && texels[2] == -1 && texels[3] == 4);
}

int main() {
  const std::string display = start_server();
  unsigned count;
  int device;
  CHECK_ERROR(hipGLGetDevices(&count, &device, 1, hipGLDeviceListAll), hipErrorInvalidGraphicsContext);
  open_window(display);
  CHECK_HIP(cudaGLGetDevices(&count, &device, 1, cudaGLDeviceListAll));
  CHECK(count > 0 && device == 0);
  buffers();
  picture();
  slices(GL_TEXTURE_3D, 0, 1);
  slices(GL_TEXTURE_2D_ARRAY, 1, 0);
  CHECK_EQ(glGetError(), GL_NO_ERROR);
}
