%union = type { i32, { i8, i32 } }
define void @use(ptr %to) {
  %result = call %union @make(ptr nonnull %to) memory(read)
  %number = extractvalue %union %result, 0
  store i32 %number, ptr %to
  %padded = extractvalue %union %result, 1
  store { i8, i32 } %padded, ptr %to, align 4
  ret void
}
define internal %union @make(ptr nonnull %from) memory(read) {
  %whole = load %union, ptr %from, align 4
  ret %union %whole
}
; after
%union = type { i32, { i8, i32 } }
define void @use(ptr %to) {
  %1 = alloca %union, align 8
  call void @make(ptr %1, ptr nonnull %to)
  %2 = load i32, ptr %1, align 8
  store i32 %2, ptr %to
  %3 = getelementptr inbounds i8, ptr %1, i64 4
  call void @llvm.memcpy.p0.p0.i64(ptr align 4 %to, ptr align 4 %3, i64 8, i1 false)
  ret void
}
declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)
define internal void @make(ptr noalias %0, ptr nonnull %1) {
  call void @llvm.memcpy.p0.p0.i64(ptr align 4 %0, ptr align 4 %1, i64 12, i1 false)
  ret void
}
