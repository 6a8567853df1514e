declare i32 @__rosehip_hip_scope()
define void @add(ptr %p, i32 %given) {
  %mark = call i32 @__rosehip_hip_scope()
  %scope = add i32 %given, %mark
  switch i32 %scope, label %system [ i32 3, label %block i32 4, label %device ]
block:
  %a = atomicrmw add ptr %p, i32 1 monotonic
  ret void
device:
  fence seq_cst
  ret void
system:
  fence seq_cst
  ret void
}
; after
define void @add(ptr %p, i32 %given) {
  %scope = add i32 %given, 0
  switch i32 %scope, label %system [ i32 3, label %block i32 4, label %device ]
block:
  %a = atomicrmw add ptr %p, i32 1 syncscope("workgroup") monotonic
  ret void
device:
  fence syncscope("device") seq_cst
  ret void
system:
  fence seq_cst
  ret void
}
