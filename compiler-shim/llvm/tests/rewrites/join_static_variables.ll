@count = external addrspace(1) global i32
@count.static.1f = addrspace(1) global i32 7
define i32 @read() {
  %value = load i32, ptr addrspace(1) @count
  ret i32 %value
}
; after
@count.static.1f = addrspace(1) global i32 7
define i32 @read() {
  %value = load i32, ptr addrspace(1) @count.static.1f
  ret i32 %value
}
