//! The part of LLVM's C interface that we use. All of the crate's unsafe code is here.
//!
//! As in C, a handle is valid until its [`Session`] ends, and a method is for values of the right kind only.

#[macro_use]
mod library;
mod builder;
mod kinds;
mod value;

use std::cell::RefCell;
use std::ffi::{CStr, CString, c_char};
use std::{iter, ptr, slice};

pub use kinds::*;
pub use library::load;
pub use value::{Place, Slot};

handles!(pub Context, pub Module, pub Value, pub Type, pub Block, pub Layout, pub Builder);
handles!(Attribute, Buffer, Diagnostic, Entries, Error, Machine, Metadata, PassOptions, Target, Use);

const TRIPLE: &CStr = c"spirv64";
/// LLVM's usual ones. NVPTX would add one that takes address space 4 for constant, where format 1 has generic pointers.
const ALIAS_ANALYSES: &CStr = c"basic-aa,scoped-noalias-aa,tbaa,globals-aa";
/// The host's sizes and alignments.
const DATA_LAYOUT: &CStr = c"e-i64:64-i128:128-i256:256-v16:16-v32:32-n8:16:32:64";

const NO_NAME: *const c_char = c"".as_ptr();

/// Owns a context and all the modules in it.
pub struct Session {
    pub context: Context,
    builder: Builder,
    errors: Box<RefCell<String>>,
}

impl Session {
    /// [`load`] has succeeded.
    pub fn new() -> Self {
        extern "C" fn record(diagnostic: Diagnostic, errors: *const RefCell<String>) {
            const ERROR: u32 = 0;
            if call!(LLVMGetDiagInfoSeverity(diagnostic => Diagnostic) -> u32) == ERROR {
                let text = take(call!(LLVMGetDiagInfoDescription(diagnostic => Diagnostic) -> *mut c_char));
                // SAFETY: it is the session's field, which outlives the context.
                *unsafe { &*errors }.borrow_mut() += &format!("error: {text}\n");
            }
        }
        let (context, errors) = (call!(LLVMContextCreate() -> Context), Box::<RefCell<String>>::default());
        call!(LLVMContextSetDiagnosticHandler(
            context => Context, record as *const () => *const (), &raw const *errors => *const RefCell<String>
        ));
        Self { context, builder: context.new_builder(), errors }
    }

    /// Reads bitcode or text, and gives it our target.
    pub fn parse(&self, bytes: &[u8]) -> Result<Module, String> {
        let module = self.parse_as_it_is(bytes)?;
        module.set_triple(TRIPLE.as_ptr());
        module.set_layout(DATA_LAYOUT.as_ptr());
        Ok(module)
    }

    pub fn parse_as_it_is(&self, bytes: &[u8]) -> Result<Module, String> {
        let buffer = call!(LLVMCreateMemoryBufferWithMemoryRangeCopy(
            bytes.as_ptr() => *const u8, bytes.len() => usize, c"device code".as_ptr() => *const c_char
        ) -> Buffer);
        let (mut module, mut message) = (None::<Module>, ptr::null_mut());
        let failed = self.context.parse(buffer, &raw mut module, &raw mut message);
        buffer.dispose();
        module.filter(|_| !failed).ok_or_else(|| take(message))
    }

    /// Moves `from` into `into`.
    pub fn link(&self, into: Module, from: Module) -> Result<(), String> {
        if into.link_fails(from) { Err(self.errors.take()) } else { Ok(()) }
    }

    /// `passes` is written as for `opt -passes`. They take their costs and limits from the target `triple`.
    pub fn run(&self, module: Module, triple: &CStr, passes: &str) {
        let target = call!(LLVMGetTargetFromName(triple.as_ptr() => *const c_char) -> Option<Target>);
        let machine = call!(LLVMCreateTargetMachine(
            target.expect("the target was initialised") => Target, triple.as_ptr() => *const c_char,
            NO_NAME => *const c_char, NO_NAME => *const c_char, 2 => u32, 0 => u32, 0 => u32
        ) -> Machine);
        let passes = CString::new(passes).expect("the passes are ours");
        let options = call!(LLVMCreatePassBuilderOptions() -> PassOptions);
        options.set_loop_vectorization(false);
        options.set_slp_vectorization(false);
        options.set_alias_analyses(ALIAS_ANALYSES.as_ptr());
        let error = module.run_passes(passes.as_ptr(), machine, options);
        options.dispose();
        machine.dispose();
        assert!(error.is_none(), "LLVM 22 knows the passes {passes:?}");
    }

    /// A builder that adds instructions before `instruction`.
    pub fn before(&self, instruction: Value) -> Builder {
        self.builder.move_before(instruction);
        self.builder
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        self.builder.dispose();
        self.context.dispose();
    }
}

/// Copies and frees a string that LLVM made for us.
fn take(message: *mut c_char) -> String {
    // SAFETY: such a string ends with a zero.
    let text = unsafe { CStr::from_ptr(message) }.to_string_lossy().into_owned();
    call!(LLVMDisposeMessage(message => *mut c_char));
    text
}

/// Copies the bytes that `get` points to, whose number it stores.
fn bytes<N: Default + TryInto<usize>>(get: impl FnOnce(*mut N) -> *const u8) -> Vec<u8> {
    let mut length = N::default();
    let start = get(&raw mut length);
    match length.try_into() {
        // SAFETY: LLVM has just said that this many bytes are there.
        Ok(length @ 1..) => unsafe { slice::from_raw_parts(start, length) }.to_vec(),
        _ => Vec::new(),
    }
}

fn text<N: Default + TryInto<usize>>(get: impl FnOnce(*mut N) -> *const u8) -> String {
    String::from_utf8_lossy(&bytes(get)).into_owned()
}

methods! { Context:
    pub fn int(bits: u32) -> Type = LLVMIntTypeInContext;
    pub fn void() -> Type = LLVMVoidTypeInContext;
    pub fn pointer(space: u32) -> Type = LLVMPointerTypeInContext;
    fn flag_attribute(kind: u32, value: u64) -> Attribute = LLVMCreateEnumAttribute;
    fn new_builder() -> Builder = LLVMCreateBuilderInContext;
    fn parse(buffer: Buffer, module: *mut Option<Module>, message: *mut *mut c_char) -> bool = LLVMParseIRInContext2;
    fn scope_id(name: *const u8, length: usize) -> u32 = LLVMGetSyncScopeID;
    fn metadata_kind(name: *const u8, length: u32) -> u32 = LLVMGetMDKindIDInContext;
    fn as_value(metadata: Metadata) -> Value = LLVMMetadataAsValue;
    fn range_attribute(kind: u32, bits: u32, least: *const u64, end: *const u64) -> Attribute
        = LLVMCreateConstantRangeAttribute;
    fn string_attribute(key: *const u8, key_length: u32, value: *const u8, length: u32) -> Attribute
        = LLVMCreateStringAttribute;
    fn dispose() = LLVMContextDispose;
}

impl Context {
    /// The number of the synchronisation scope `name`.
    pub fn scope(self, name: &str) -> u32 {
        self.scope_id(name.as_ptr(), name.len())
    }
}

methods! { Module:
    pub fn context() -> Context = LLVMGetModuleContext;
    pub fn layout() -> Layout = LLVMGetModuleDataLayout;
    fn set_triple(triple: *const c_char) = LLVMSetTarget;
    fn set_layout(layout: *const c_char) = LLVMSetDataLayout;
    fn set_source_name(name: *const c_char, length: usize) = LLVMSetSourceFileName;
    fn link_fails(from: Module) -> bool = LLVMLinkModules2;
    fn run_passes(passes: *const c_char, machine: Machine, options: PassOptions) -> Option<Error> = LLVMRunPasses;
    fn first_function() -> Option<Value> = LLVMGetFirstFunction;
    fn first_variable() -> Option<Value> = LLVMGetFirstGlobal;
    fn named_function(name: *const u8, length: usize) -> Option<Value> = LLVMGetNamedFunctionWithLength;
    fn named_variable(name: *const u8, length: usize) -> Option<Value> = LLVMGetNamedGlobalWithLength;
    fn declare_function(name: *const u8, length: usize, ty: Type) -> Value = LLVMGetOrInsertFunction;
    fn new_function(name: *const c_char, ty: Type) -> Value = LLVMAddFunction;
    fn add_variable(ty: Type, name: *const c_char, space: u32) -> Value = LLVMAddGlobalInAddressSpace;
    fn metadata_count(name: *const c_char) -> u32 = LLVMGetNamedMetadataNumOperands;
    fn get_metadata(name: *const c_char, nodes: *mut Option<Value>) = LLVMGetNamedMetadataOperands;
    fn write() -> Buffer = LLVMWriteBitcodeToMemoryBuffer;
    fn print() -> *mut c_char = LLVMPrintModuleToString;
}

impl Module {
    pub fn functions(self) -> Vec<Value> {
        iter::successors(self.first_function(), |function| function.next_function()).collect()
    }

    pub fn variables(self) -> Vec<Value> {
        iter::successors(self.first_variable(), |variable| variable.next_variable()).collect()
    }

    /// The functions, then the variables.
    pub fn symbols(self) -> Vec<Value> {
        [self.functions(), self.variables()].concat()
    }

    pub fn symbol(self, name: &str) -> Option<Value> {
        self.named_function(name.as_ptr(), name.len()).or(self.named_variable(name.as_ptr(), name.len()))
    }

    pub fn instructions(self) -> Vec<Value> {
        self.functions().into_iter().flat_map(Value::blocks).flat_map(Block::instructions).collect()
    }

    /// It has no name yet.
    pub fn add_function(self, ty: Type) -> Value {
        self.new_function(NO_NAME, ty)
    }

    pub fn declare(self, name: &str, ty: Type) -> Value {
        self.declare_function(name.as_ptr(), name.len(), ty)
    }

    pub fn named_metadata(self, name: &CStr) -> Vec<Value> {
        let mut nodes = vec![None; self.metadata_count(name.as_ptr()) as usize];
        self.get_metadata(name.as_ptr(), nodes.as_mut_ptr());
        nodes.into_iter().flatten().collect()
    }

    pub fn forget_source_name(self) {
        self.set_source_name(c"".as_ptr(), 0);
    }

    pub fn bitcode(self) -> Vec<u8> {
        let buffer = self.write();
        // SAFETY: the buffer has that many bytes.
        let bytes = unsafe { slice::from_raw_parts(buffer.start(), buffer.size()) }.to_vec();
        buffer.dispose();
        bytes
    }

    pub fn text(self) -> String {
        take(self.print())
    }
}

methods! { Block:
    pub fn terminator() -> Value = LLVMGetBasicBlockTerminator;
    pub fn function() -> Value = LLVMGetBasicBlockParent;
    fn detach() = LLVMRemoveBasicBlockFromParent;
    fn first() -> Option<Value> = LLVMGetFirstInstruction;
    fn next() -> Option<Block> = LLVMGetNextBasicBlock;
}

impl Block {
    pub fn instructions(self) -> impl Iterator<Item = Value> {
        iter::successors(self.first(), |instruction| instruction.next())
    }

    pub fn successors(self) -> impl DoubleEndedIterator<Item = Block> {
        let terminator = self.terminator();
        (0..terminator.successor_count()).map(move |index| terminator.successor(index))
    }
}

methods! { Type:
    pub fn kind() -> TypeKind = LLVMGetTypeKind;
    pub fn int_bits() -> u32 = LLVMGetIntTypeWidth;
    pub fn address_space() -> u32 = LLVMGetPointerAddressSpace;
    pub fn element() -> Type = LLVMGetElementType;
    pub fn result() -> Type = LLVMGetReturnType;
    pub fn is_variadic() -> bool = LLVMIsFunctionVarArg;
    pub fn constant(value: u64, is_signed: bool) -> Value = LLVMConstInt;
    pub fn array(length: u64) -> Type = LLVMArrayType2;
    fn function_type(parameters: *const Type, count: u32, is_variadic: bool) -> Type = LLVMFunctionType;
    fn constant_array(elements: *const Value, length: u64) -> Value = LLVMConstArray2;
    fn context() -> Context = LLVMGetTypeContext;
    fn array_length() -> u64 = LLVMGetArrayLength2;
    fn vector_length() -> u32 = LLVMGetVectorSize;
    fn field_count() -> u32 = LLVMCountStructElementTypes;
    fn field(index: u32) -> Type = LLVMStructGetTypeAtIndex;
}

impl Type {
    /// The type of a function that returns this one.
    pub fn function(self, parameters: &[Type]) -> Type {
        self.function_type(parameters.as_ptr(), parameters.len() as u32, false)
    }

    pub fn array_of(self, elements: &[Value]) -> Value {
        self.constant_array(elements.as_ptr(), elements.len() as u64)
    }

    pub fn is_aggregate(self) -> bool {
        matches!(self.kind(), TypeKind::Struct | TypeKind::Array)
    }

    /// Of a struct, an array or a vector.
    pub fn member_count(self) -> u64 {
        match self.kind() {
            TypeKind::Struct => self.field_count().into(),
            TypeKind::Array => self.array_length(),
            _ => self.vector_length().into(),
        }
    }

    pub fn member(self, index: u64) -> Type {
        if self.kind() == TypeKind::Struct { self.field(index as u32) } else { self.element() }
    }
}

methods! { Layout:
    pub fn size(ty: Type) -> u64 = LLVMABISizeOfType;
    pub fn bits(ty: Type) -> u64 = LLVMSizeOfTypeInBits;
    pub fn alignment(ty: Type) -> u32 = LLVMABIAlignmentOfType;
    fn field_offset(ty: Type, index: u32) -> u64 = LLVMOffsetOfElement;
}

impl Layout {
    /// Each member's type and offset, of a struct, an array or a vector.
    pub fn members(self, ty: Type) -> impl Iterator<Item = (Type, u64)> {
        (0..ty.member_count()).map(move |index| (ty.member(index), self.offset(ty, index)))
    }

    pub fn offset(self, ty: Type, index: u64) -> u64 {
        match ty.kind() {
            TypeKind::Struct => self.field_offset(ty, index as u32),
            _ => index * self.size(ty.element()),
        }
    }
}

methods! { Buffer:
    fn start() -> *const u8 = LLVMGetBufferStart;
    fn size() -> usize = LLVMGetBufferSize;
    fn dispose() = LLVMDisposeMemoryBuffer;
}

methods! { PassOptions:
    fn set_loop_vectorization(on: bool) = LLVMPassBuilderOptionsSetLoopVectorization;
    fn set_alias_analyses(list: *const c_char) = LLVMPassBuilderOptionsSetAAPipeline;
    fn set_slp_vectorization(on: bool) = LLVMPassBuilderOptionsSetSLPVectorization;
    fn dispose() = LLVMDisposePassBuilderOptions;
}

methods! { Machine:
    fn dispose() = LLVMDisposeTargetMachine;
}
