declare i32 @printf(ptr, ...)
define i32 @print(ptr %format) {
  %result = call i32 (ptr, ...) @printf(ptr %format, i32 7, double 0.5)
  ret i32 %result
}
; after
declare i32 @printf(ptr, ...)
define i32 @print(ptr %format) {
  %result = call i32 (ptr, ...) @printf(ptr %format, i32 7, double 0.5)
  ret i32 2
}
