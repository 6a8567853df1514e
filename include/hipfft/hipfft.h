/* hipFFT. The declarations are generated into hip/detail/fft_api.h. Link with -lhipfft. */
#pragma once

#include <hip/detail/hide_macros.h>

#include <hip/hip_complex.h>
#include <hip/hip_runtime_api.h>

#define hipfftVersionMajor 1
#define hipfftVersionMinor 0
#define hipfftVersionPatch 21

#define HIPFFT_FORWARD (-1)
#define HIPFFT_BACKWARD 1

typedef struct hipfftHandle_t *hipfftHandle, *hipfftPlan_t;
typedef float hipfftReal;
typedef double hipfftDoubleReal;
typedef hipComplex hipfftComplex;
typedef hipDoubleComplex hipfftDoubleComplex;

#include <hip/detail/fft_api.h>

typedef enum hipfftResult hipfftResult;
typedef enum hipfftType hipfftType;
typedef enum hipfftLibraryPropertyType hipfftLibraryPropertyType;
typedef enum hipfftXtCallbackType hipfftXtCallbackType;

#include <hip/detail/restore_macros.h>
