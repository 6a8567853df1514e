// Inline PTX gives what it gives on a real GPU: arithmetic, conversions, memory and control flow.
#define CASES "ptx_cases.h"
#define LINES_IN_KERNEL 64
#include "parts/recorded.h"
