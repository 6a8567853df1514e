@_ZL7weights = internal addrspace(4) constant [2 x float] zeroinitializer
@_ZL5table = internal addrspace(4) constant [2 x i32] [i32 1, i32 2]
@_ZL5count = internal addrspace(1) global i32 7
; after
@weights = dso_local addrspace(4) externally_initialized constant [2 x float] zeroinitializer
@_ZL5table = internal addrspace(4) constant [2 x i32] [i32 1, i32 2]
@count = dso_local addrspace(1) externally_initialized global i32 7
