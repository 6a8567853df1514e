define i32 @add(i32 %x) noinline {
  %sum = call i32 asm sideeffect "add.cc.u32 $0, $1, 1;", "=r,r"(i32 %x)
  ret i32 %sum
}
; after
define i32 @add(i32 %x) alwaysinline {
  %sum = call i32 asm sideeffect "add.cc.u32 $0, $1, 1;", "=r,r"(i32 %x)
  ret i32 %sum
}
