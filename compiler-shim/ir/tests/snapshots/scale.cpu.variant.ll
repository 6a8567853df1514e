target triple = "x86_64-unknown-linux-gnu"

@rosehip_needs = constant [7 x i64] [i64 128, i64 1, i64 1, i64 265216, i64 0, i64 1, i64 52]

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
  %v10 = getelementptr [1 x i8], ptr %v1, i64 12
  %v11 = load float, ptr %v10, align 1, !invariant.load !0
  %v12 = load i64, ptr %v1, align 1, !invariant.load !0
  %v13 = getelementptr [1 x i8], ptr %v2, i64 12
  %v14 = load i32, ptr %v13, align 1, !invariant.load !0
  %v15 = getelementptr [1 x i8], ptr %v2, i64 24
  %v16 = load i32, ptr %v15, align 1, !invariant.load !0
  %v17 = add i32 %v14, %v16
  br label %b18
b18:
  %v20 = phi i32 [%v14, %b0], [%v46, %b43]
  %v21 = mul i32 %v20, 128
  br label %b23
b23:
  %v24 = phi i32 [zeroinitializer, %b18], [%v44, %b42]
  %v25 = mul i32 %v24, 32
  %v26 = add i32 %v21, %v25
  %v27 = sext i32 %v26 to i64
  %v28 = mul i64 %v27, 8
  %v29 = add i64 %v12, %v28
  %v30 = inttoptr i64 %v29 to ptr
  %v31 = load <64 x float>, ptr %v30, align 1
  %v32 = shufflevector <64 x float> %v31, <64 x float> zeroinitializer, <32 x i32> <i32 0, i32 2, i32 4, i32 6, i32 8, i32 10, i32 12, i32 14, i32 16, i32 18, i32 20, i32 22, i32 24, i32 26, i32 28, i32 30, i32 32, i32 34, i32 36, i32 38, i32 40, i32 42, i32 44, i32 46, i32 48, i32 50, i32 52, i32 54, i32 56, i32 58, i32 60, i32 62>
  %v33 = shufflevector <64 x float> %v31, <64 x float> zeroinitializer, <32 x i32> <i32 1, i32 3, i32 5, i32 7, i32 9, i32 11, i32 13, i32 15, i32 17, i32 19, i32 21, i32 23, i32 25, i32 27, i32 29, i32 31, i32 33, i32 35, i32 37, i32 39, i32 41, i32 43, i32 45, i32 47, i32 49, i32 51, i32 53, i32 55, i32 57, i32 59, i32 61, i32 63>
  %v34 = insertelement <1 x float> zeroinitializer, float %v11, i32 0
  %v35 = shufflevector <1 x float> %v34, <1 x float> zeroinitializer, <32 x i32> zeroinitializer
  %v36 = call <32 x float> @llvm.fma(<32 x float> %v32, <32 x float> %v35, <32 x float> %v33)
  %v37 = call <32 x float> @llvm.fma(<32 x float> %v36, <32 x float> %v35, <32 x float> %v33)
  %v38 = call <32 x float> @llvm.sqrt(<32 x float> %v37)
  %v39 = inttoptr i64 %v29 to ptr
  %v40 = shufflevector <32 x float> %v37, <32 x float> %v38, <64 x i32> <i32 0, i32 1, i32 2, i32 3, i32 4, i32 5, i32 6, i32 7, i32 8, i32 9, i32 10, i32 11, i32 12, i32 13, i32 14, i32 15, i32 16, i32 17, i32 18, i32 19, i32 20, i32 21, i32 22, i32 23, i32 24, i32 25, i32 26, i32 27, i32 28, i32 29, i32 30, i32 31, i32 32, i32 33, i32 34, i32 35, i32 36, i32 37, i32 38, i32 39, i32 40, i32 41, i32 42, i32 43, i32 44, i32 45, i32 46, i32 47, i32 48, i32 49, i32 50, i32 51, i32 52, i32 53, i32 54, i32 55, i32 56, i32 57, i32 58, i32 59, i32 60, i32 61, i32 62, i32 63>
  %v41 = shufflevector <64 x float> %v40, <64 x float> zeroinitializer, <64 x i32> <i32 0, i32 32, i32 1, i32 33, i32 2, i32 34, i32 3, i32 35, i32 4, i32 36, i32 5, i32 37, i32 6, i32 38, i32 7, i32 39, i32 8, i32 40, i32 9, i32 41, i32 10, i32 42, i32 11, i32 43, i32 12, i32 44, i32 13, i32 45, i32 14, i32 46, i32 15, i32 47, i32 16, i32 48, i32 17, i32 49, i32 18, i32 50, i32 19, i32 51, i32 20, i32 52, i32 21, i32 53, i32 22, i32 54, i32 23, i32 55, i32 24, i32 56, i32 25, i32 57, i32 26, i32 58, i32 27, i32 59, i32 28, i32 60, i32 29, i32 61, i32 30, i32 62, i32 31, i32 63>
  store <64 x float> %v41, ptr %v39, align 1
  br label %b42
b22:
  br label %b42
b42:
  %v44 = add nuw nsw i32 %v24, 1
  %v45 = icmp ult i32 %v44, 4
  br i1 %v45, label %b23, label %b43
b43:
  %v46 = add i32 %v20, 1
  %v47 = icmp ne i32 %v46, %v17
  br i1 %v47, label %b18, label %b19
b19:
  ret void
}

declare void @rosehip_give_way(ptr, i32)
declare i64 @rosehip_nanoseconds()

attributes #0 = { nounwind null_pointer_is_valid "no-builtins" "prefer-vector-width"="512" "probe-stack"="inline-asm" }
!0 = !{}
!1 = !{!"branch_weights", i32 2000, i32 1}
