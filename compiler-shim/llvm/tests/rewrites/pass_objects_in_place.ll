declare void @take(ptr byval(i64) align 8)
define spir_kernel void @kernel(ptr byval(i64) %object) {
  call void @take(ptr byval(i64) align 8 %object)
  ret void
}
; after
declare void @take(ptr align 8)
define spir_kernel void @kernel(ptr byval(i64) %object) {
  call void @take(ptr align 8 %object)
  ret void
}
