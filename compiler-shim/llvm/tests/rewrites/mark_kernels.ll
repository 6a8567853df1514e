define ptx_kernel void @kernel() { ret void }
define void @function() { ret void }
; after
define spir_kernel void @kernel() "rosehip-architecture"="906" { ret void }
define void @function() { ret void }
