define void @new(ptr %p) { ret void }
define void @old(ptr addrspace(4) %p) {
  call void @new(ptr addrspace(4) %p)
  call void @new(ptr null)
  ret void
}
; after
define void @new(ptr %p) { ret void }
define void @old(ptr addrspace(4) %p) {
  call void @rosehip.bridge.new(ptr addrspace(4) %p)
  call void @new(ptr null)
  ret void
}
declare void @rosehip.bridge.new(ptr addrspace(4))
