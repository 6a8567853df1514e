target triple = "x86_64-unknown-linux-gnu"

@rosehip_needs = constant [7 x i64] [i64 64, i64 1, i64 1, i64 266496, i64 0, i64 1, i64 54]

define void @rosehip_kernel(ptr noalias %v1, ptr noalias %v2, ptr align 4096 %v3) #0 {
b0:
  %v4 = alloca [4 x i8], align 8
  %v5 = alloca [4 x i8], align 8
  %v6 = alloca [4 x i8], align 8
  %v7 = alloca [4 x i8], align 8
  %v8 = alloca [4 x i8], align 8
  store i1 zeroinitializer, ptr %v4, align 1
  store i32 zeroinitializer, ptr %v5, align 1
  store i32 zeroinitializer, ptr %v7, align 1
  store i32 zeroinitializer, ptr %v8, align 1
  %v10 = load i64, ptr %v1, align 1, !invariant.load !0
  %v11 = getelementptr [1 x i8], ptr %v1, i64 8
  %v12 = load i64, ptr %v11, align 1, !invariant.load !0
  %v13 = getelementptr [1 x i8], ptr %v2, i64 12
  %v14 = load i32, ptr %v13, align 1, !invariant.load !0
  %v15 = getelementptr [1 x i8], ptr %v2, i64 24
  %v16 = load i32, ptr %v15, align 1, !invariant.load !0
  %v17 = add i32 %v14, %v16
  br label %b18
b18:
  %v20 = phi i32 [%v14, %b0], [%v91, %b88]
  %v21 = ptrtoint ptr %v3 to i64
  br label %b23
b23:
  %v24 = phi i32 [zeroinitializer, %b18], [%v35, %b33]
  %v25 = mul i32 %v24, 32
  %v26 = zext i32 %v25 to i64
  %v27 = mul i64 %v26, 4
  %v28 = add i64 %v21, %v27
  %v29 = add i64 %v12, %v27
  %v30 = inttoptr i64 %v29 to ptr
  %v31 = load <32 x i32>, ptr %v30, align 1
  %v51 = getelementptr [1 x i8], ptr %v3, i64 266240
  %v52 = zext i32 %v24 to i64
  %v53 = getelementptr [128 x i8], ptr %v51, i64 %v52
  store <32 x i32> %v31, ptr %v53, align 1
  %v32 = inttoptr i64 %v28 to ptr
  store <32 x i32> %v31, ptr %v32, align 1
  br label %b33
b22:
  br label %b33
b33:
  %v35 = add nuw nsw i32 %v24, 1
  %v36 = icmp ult i32 %v35, 2
  br i1 %v36, label %b23, label %b34
b34:
  br label %b38
b38:
  %v39 = phi i32 [zeroinitializer, %b34], [%v89, %b87]
  %v40 = mul i32 %v39, 32
  %v41 = icmp ult i32 %v40, 32
  br i1 %v41, label %b42, label %b43
b42:
  %v45 = zext i32 %v40 to i64
  %v46 = mul i64 %v45, 4
  %v47 = add i64 %v21, %v46
  %v48 = add i64 %v47, 128
  %v49 = inttoptr i64 %v48 to ptr
  %v50 = load <32 x i32>, ptr %v49, align 1
  %v54 = getelementptr [1 x i8], ptr %v3, i64 266240
  %v55 = zext i32 %v39 to i64
  %v56 = getelementptr [128 x i8], ptr %v54, i64 %v55
  %v57 = load <32 x i32>, ptr %v56, align 1
  %v58 = add <32 x i32> %v57, %v50
  %v59 = shufflevector <32 x i32> %v58, <32 x i32> zeroinitializer, <32 x i32> <i32 16, i32 17, i32 18, i32 19, i32 20, i32 21, i32 22, i32 23, i32 24, i32 25, i32 26, i32 27, i32 28, i32 29, i32 30, i32 31, i32 16, i32 17, i32 18, i32 19, i32 20, i32 21, i32 22, i32 23, i32 24, i32 25, i32 26, i32 27, i32 28, i32 29, i32 30, i32 31>
  %v60 = add <32 x i32> %v58, %v59
  fence seq_cst
  %v61 = icmp eq i32 -2, zeroinitializer
  br i1 %v61, label %b62, label %b63
b62:
  %v65 = call i32 @llvm.cttz(i32 -1, i1 -1)
  %v66 = extractelement <32 x i32> %v60, i32 %v65
  %v67 = inttoptr i64 %v10 to ptr
  %v68 = atomicrmw add ptr %v67, i32 %v66 monotonic
  br label %b64
b63:
  %v69 = shufflevector <32 x i32> %v60, <32 x i32> zeroinitializer, <16 x i32> <i32 0, i32 1, i32 2, i32 3, i32 4, i32 5, i32 6, i32 7, i32 8, i32 9, i32 10, i32 11, i32 12, i32 13, i32 14, i32 15>
  %v70 = shufflevector <32 x i32> %v60, <32 x i32> zeroinitializer, <16 x i32> <i32 16, i32 17, i32 18, i32 19, i32 20, i32 21, i32 22, i32 23, i32 24, i32 25, i32 26, i32 27, i32 28, i32 29, i32 30, i32 31>
  %v71 = add <16 x i32> %v69, %v70
  %v72 = shufflevector <16 x i32> %v71, <16 x i32> zeroinitializer, <8 x i32> <i32 0, i32 1, i32 2, i32 3, i32 4, i32 5, i32 6, i32 7>
  %v73 = shufflevector <16 x i32> %v71, <16 x i32> zeroinitializer, <8 x i32> <i32 8, i32 9, i32 10, i32 11, i32 12, i32 13, i32 14, i32 15>
  %v74 = add <8 x i32> %v72, %v73
  %v75 = shufflevector <8 x i32> %v74, <8 x i32> zeroinitializer, <4 x i32> <i32 0, i32 1, i32 2, i32 3>
  %v76 = shufflevector <8 x i32> %v74, <8 x i32> zeroinitializer, <4 x i32> <i32 4, i32 5, i32 6, i32 7>
  %v77 = add <4 x i32> %v75, %v76
  %v78 = shufflevector <4 x i32> %v77, <4 x i32> zeroinitializer, <2 x i32> <i32 0, i32 1>
  %v79 = shufflevector <4 x i32> %v77, <4 x i32> zeroinitializer, <2 x i32> <i32 2, i32 3>
  %v80 = add <2 x i32> %v78, %v79
  %v81 = shufflevector <2 x i32> %v80, <2 x i32> zeroinitializer, <1 x i32> zeroinitializer
  %v82 = shufflevector <2 x i32> %v80, <2 x i32> zeroinitializer, <1 x i32> <i32 1>
  %v83 = add <1 x i32> %v81, %v82
  %v84 = extractelement <1 x i32> %v83, i32 zeroinitializer
  %v85 = inttoptr i64 %v10 to ptr
  %v86 = atomicrmw add ptr %v85, i32 %v84 monotonic
  br label %b64
b64:
  br label %b44
b43:
  br label %b44
b44:
  br label %b87
b37:
  br label %b87
b87:
  %v89 = add nuw nsw i32 %v39, 1
  %v90 = icmp ult i32 %v89, 2
  br i1 %v90, label %b38, label %b88
b88:
  %v91 = add i32 %v20, 1
  %v92 = icmp ne i32 %v91, %v17
  br i1 %v92, label %b18, label %b19
b19:
  ret void
}

declare void @rosehip_give_way(ptr, i32)
declare i64 @rosehip_nanoseconds()

attributes #0 = { nounwind null_pointer_is_valid "no-builtins" "prefer-vector-width"="512" "probe-stack"="inline-asm" }
!0 = !{}
!1 = !{!"branch_weights", i32 2000, i32 1}
