define { i32 } @new() { ret { i32 } zeroinitializer }
define void @old(ptr %result) {
  call void @new(ptr sret({ i32 }) %result)
  %direct = call { i32 } @new()
  ret void
}
; after
define { i32 } @new() { ret { i32 } zeroinitializer }
define void @old(ptr %result) {
  call void @rosehip.bridge.new(ptr sret({ i32 }) %result)
  %direct = call { i32 } @new()
  ret void
}
declare void @rosehip.bridge.new(ptr)
