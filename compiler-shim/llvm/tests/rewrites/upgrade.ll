@llvm.used = appending addrspace(1) global [1 x ptr] [ptr @function]
define spir_func void @function() { ret void }
define spir_kernel void @kernel() !max_work_group_size !{i32 64, i32 1, i32 1} {
  call spir_func void @function()
  ret void
}
; after
@llvm.used.format_1 = appending addrspace(1) global [1 x ptr] [ptr @function]
define void @function() { ret void }
define spir_kernel void @kernel() "nvvm.maxntid"="64" !max_work_group_size !{i32 64, i32 1, i32 1} {
  call void @function()
  ret void
}
