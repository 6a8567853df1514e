// CuPy's complex numbers take these two macros from rocThrust, and every kernel includes them.
#pragma once

#define THRUST_NAMESPACE_BEGIN namespace thrust {
#define THRUST_NAMESPACE_END }
