target triple = "x86_64-unknown-linux-gnu"

@rosehip_needs = constant [7 x i64] [i64 128, i64 1, i64 1, i64 265216, i64 0, i64 1, i64 0]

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
  %v10 = getelementptr [1 x i8], ptr %v1, i64 8
  %v11 = load i32, ptr %v10, align 1, !invariant.load !0
  %v12 = getelementptr [1 x i8], ptr %v1, i64 12
  %v13 = load float, ptr %v12, align 1, !invariant.load !0
  %v14 = load i64, ptr %v1, align 1, !invariant.load !0
  %v15 = getelementptr [1 x i8], ptr %v2, i64 12
  %v16 = load i32, ptr %v15, align 1, !invariant.load !0
  %v17 = getelementptr [1 x i8], ptr %v2, i64 24
  %v18 = load i32, ptr %v17, align 1, !invariant.load !0
  %v19 = add i32 %v16, %v18
  br label %b20
b20:
  %v22 = phi i32 [%v16, %b0], [%v53, %b50]
  %v23 = mul i32 %v22, 128
  br label %b25
b25:
  %v26 = phi i32 [zeroinitializer, %b20], [%v51, %b49]
  %v27 = mul i32 %v26, 32
  %v28 = add i32 %v23, %v27
  %v29 = sext i32 %v28 to i64
  %v30 = mul i64 %v29, 8
  %v31 = add i64 %v14, %v30
  %v32 = inttoptr i64 %v31 to ptr
  %v33 = load <64 x float>, ptr %v32, align 1
  %v34 = shufflevector <64 x float> %v33, <64 x float> zeroinitializer, <32 x i32> <i32 0, i32 2, i32 4, i32 6, i32 8, i32 10, i32 12, i32 14, i32 16, i32 18, i32 20, i32 22, i32 24, i32 26, i32 28, i32 30, i32 32, i32 34, i32 36, i32 38, i32 40, i32 42, i32 44, i32 46, i32 48, i32 50, i32 52, i32 54, i32 56, i32 58, i32 60, i32 62>
  %v35 = shufflevector <64 x float> %v33, <64 x float> zeroinitializer, <32 x i32> <i32 1, i32 3, i32 5, i32 7, i32 9, i32 11, i32 13, i32 15, i32 17, i32 19, i32 21, i32 23, i32 25, i32 27, i32 29, i32 31, i32 33, i32 35, i32 37, i32 39, i32 41, i32 43, i32 45, i32 47, i32 49, i32 51, i32 53, i32 55, i32 57, i32 59, i32 61, i32 63>
  br label %b36
b36:
  %v38 = phi <32 x float> [%v34, %b25], [%v42, %b36]
  %v39 = phi i32 [zeroinitializer, %b25], [%v43, %b36]
  %v40 = insertelement <1 x float> zeroinitializer, float %v13, i32 0
  %v41 = shufflevector <1 x float> %v40, <1 x float> zeroinitializer, <32 x i32> zeroinitializer
  %v42 = call <32 x float> @llvm.fma(<32 x float> %v38, <32 x float> %v41, <32 x float> %v35)
  %v43 = add i32 %v39, 1
  %v44 = icmp slt i32 %v43, %v11
  br i1 %v44, label %b36, label %b37
b37:
  %v45 = call <32 x float> @llvm.sqrt(<32 x float> %v42)
  %v46 = inttoptr i64 %v31 to ptr
  %v47 = shufflevector <32 x float> %v42, <32 x float> %v45, <64 x i32> <i32 0, i32 1, i32 2, i32 3, i32 4, i32 5, i32 6, i32 7, i32 8, i32 9, i32 10, i32 11, i32 12, i32 13, i32 14, i32 15, i32 16, i32 17, i32 18, i32 19, i32 20, i32 21, i32 22, i32 23, i32 24, i32 25, i32 26, i32 27, i32 28, i32 29, i32 30, i32 31, i32 32, i32 33, i32 34, i32 35, i32 36, i32 37, i32 38, i32 39, i32 40, i32 41, i32 42, i32 43, i32 44, i32 45, i32 46, i32 47, i32 48, i32 49, i32 50, i32 51, i32 52, i32 53, i32 54, i32 55, i32 56, i32 57, i32 58, i32 59, i32 60, i32 61, i32 62, i32 63>
  %v48 = shufflevector <64 x float> %v47, <64 x float> zeroinitializer, <64 x i32> <i32 0, i32 32, i32 1, i32 33, i32 2, i32 34, i32 3, i32 35, i32 4, i32 36, i32 5, i32 37, i32 6, i32 38, i32 7, i32 39, i32 8, i32 40, i32 9, i32 41, i32 10, i32 42, i32 11, i32 43, i32 12, i32 44, i32 13, i32 45, i32 14, i32 46, i32 15, i32 47, i32 16, i32 48, i32 17, i32 49, i32 18, i32 50, i32 19, i32 51, i32 20, i32 52, i32 21, i32 53, i32 22, i32 54, i32 23, i32 55, i32 24, i32 56, i32 25, i32 57, i32 26, i32 58, i32 27, i32 59, i32 28, i32 60, i32 29, i32 61, i32 30, i32 62, i32 31, i32 63>
  store <64 x float> %v48, ptr %v46, align 1
  br label %b49
b24:
  br label %b49
b49:
  %v51 = add nuw nsw i32 %v26, 1
  %v52 = icmp ult i32 %v51, 4
  br i1 %v52, label %b25, label %b50
b50:
  %v53 = add i32 %v22, 1
  %v54 = icmp ne i32 %v53, %v19
  br i1 %v54, label %b20, label %b21
b21:
  ret void
}

declare void @rosehip_give_way(ptr, i32)
declare i64 @rosehip_nanoseconds()

attributes #0 = { nounwind null_pointer_is_valid "no-builtins" "prefer-vector-width"="512" "probe-stack"="inline-asm" }
!0 = !{}
!1 = !{!"branch_weights", i32 2000, i32 1}
