$inline = comdat any
define weak_odr spir_kernel void @kernel() { ret void }
define linkonce_odr void @inline() comdat { ret void }
define void @plain() { ret void }
declare void @missing()
; after
define weak_odr spir_kernel void @kernel() { ret void }
define internal void @inline() { ret void }
define internal void @plain() { ret void }
declare void @missing()
