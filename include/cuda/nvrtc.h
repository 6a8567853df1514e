/* NVRTC: compiles CUDA source at run time. Link with -lnvrtc. */
#pragma once
#define __NVRTC_H__

#include <stdlib.h>

#include "detail/linkage.h"

#include "detail/nvrtc_api.h"

#if defined(__cplusplus) && NVRTC_GET_TYPE_NAME + 0
#include <cxxabi.h>
#include <string>
#include <typeinfo>

/* A type's name as source spells it, for a name expression. */
inline nvrtcResult nvrtcGetTypeName(const std::type_info& type, std::string* result) {
  char* name = abi::__cxa_demangle(type.name(), nullptr, nullptr, nullptr);
  if (!name) return NVRTC_ERROR_INTERNAL_ERROR;
  *result = name;
  free(name);
  return NVRTC_SUCCESS;
}

template <class T> nvrtcResult nvrtcGetTypeName(std::string* result) {
  return nvrtcGetTypeName(typeid(T), result);
}
#endif
