@table = addrspace(1) externally_initialized global i64 undef
declare i64 @llvm.nvvm.texsurf.handle.internal.p1(ptr addrspace(1))
define i64 @copy() {
  %handle = call i64 @llvm.nvvm.texsurf.handle.internal.p1(ptr addrspace(1) @table)
  ret i64 %handle
}
!nvvm.annotations = !{!0}
!0 = !{ptr addrspace(1) @table, !"texture", i32 1}
; after
@table = addrspace(1) externally_initialized global [11 x i64] [
  i64 ptrtoint (ptr addrspace(1) @table to i64), i64 0, i64 0, i64 0, i64 0, i64 0, i64 0, i64 0, i64 0, i64 0, i64 0
]
define i64 @copy() {
  ret i64 ptrtoint (ptr addrspace(1) @table to i64)
}
!nvvm.annotations = !{!0}
!0 = !{ptr addrspace(1) @table, !"texture", i32 1}
