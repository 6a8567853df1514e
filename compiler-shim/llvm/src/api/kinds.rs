//! The enumerations of LLVM's C interface.

enumeration!(Opcode:
    Ret = 1, Br = 2, Switch = 3, Unreachable = 7, Add = 8, FAdd = 9, Sub = 10, FSub = 11, Mul = 12, FMul = 13,
    UDiv = 14, SDiv = 15, FDiv = 16, URem = 17, SRem = 18, FRem = 19, Shl = 20, LShr = 21, AShr = 22, And = 23,
    Or = 24, Xor = 25, Alloca = 26, Load = 27, Store = 28, GetElementPtr = 29, Trunc = 30, ZExt = 31, SExt = 32,
    FPToUI = 33, FPToSI = 34, UIToFP = 35, SIToFP = 36, FPTrunc = 37, FPExt = 38, PtrToInt = 39, IntToPtr = 40,
    BitCast = 41, ICmp = 42, FCmp = 43, Phi = 44, Call = 45, Select = 46, ExtractElement = 50, InsertElement = 51,
    ExtractValue = 53, InsertValue = 54, Fence = 55, CmpXchg = 56, AtomicRmw = 57, AddrSpaceCast = 60, FNeg = 66,
    Freeze = 68, PtrToAddr = 69,
);

enumeration!(TypeKind:
    Void = 0, Half = 1, Float = 2, Double = 3, X87 = 4, Integer = 8, Struct = 10, Array = 11, Pointer = 12,
    Vector = 13, BFloat = 18,
);

enumeration!(ValueKind:
    Argument = 0, Function = 5, Alias = 6, Variable = 8, Expression = 10, Array = 11, Struct = 12, Vector = 13,
    Undef = 14, Zero = 15, DataArray = 16, DataVector = 17, Integer = 18, Float = 19, Null = 20, Assembly = 23,
    Instruction = 24, Poison = 25,
);

enumeration!(Linkage: External = 0, AvailableExternally = 1, LinkOnce = 2, Internal = 8, Private = 9);

enumeration!(Convention: C = 0, PtxKernel = 71, SpirFunction = 75, SpirKernel = 76);

enumeration!(IntPredicate:
    Eq = 32, Ne = 33, Ugt = 34, Uge = 35, Ult = 36, Ule = 37, Sgt = 38, Sge = 39, Slt = 40, Sle = 41,
);

enumeration!(Ordering:
    NotAtomic = 0, Acquire = 4, Release = 5, AcquireRelease = 6, SequentiallyConsistent = 7,
);

enumeration!(AtomicOp:
    Xchg = 0, Add = 1, Sub = 2, And = 3, Or = 5, Xor = 6, Max = 7, Min = 8, UMax = 9, UMin = 10, FAdd = 11,
    FSub = 12, FMax = 13, FMin = 14,
);
