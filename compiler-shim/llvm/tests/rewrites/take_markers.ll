@table = addrspace(1) global i32 0
@__rosehip_name_0 = addrspace(1) global ptr @kernel
@__rosehip_name_1 = addrspace(1) global ptr addrspacecast (ptr addrspace(1) @table to ptr)
define spir_kernel void @kernel() { ret void }
; after
@table = addrspace(1) externally_initialized global i32 0
@__rosehip_name_1 = addrspace(1) global ptr addrspacecast (ptr addrspace(1) @table to ptr)
define spir_kernel void @kernel() { ret void }
