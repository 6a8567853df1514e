declare void @__rosehip_warp_sync(i32)
define void @meet() {
  call void @__rosehip_warp_sync(i32 -1)
  call void asm sideeffect "exit;", ""()
  call void asm sideeffect "bar.sync 0;", ""()
  ret void
}
; after
declare void @__rosehip_warp_sync(i32)
define void @meet() {
  fence syncscope("optimizer") seq_cst
  call void @__rosehip_warp_sync(i32 -1)
  fence syncscope("optimizer") seq_cst
  call void asm sideeffect "exit;", ""()
  fence syncscope("optimizer") seq_cst
  call void asm sideeffect "bar.sync 0;", ""()
  fence syncscope("optimizer") seq_cst
  ret void
}
