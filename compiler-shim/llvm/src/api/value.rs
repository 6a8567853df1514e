//! LLVM's values: instructions, constants, functions and variables.

use std::ffi::c_char;
use std::path::Path;
use std::{iter, slice};

use super::{
    AtomicOp, Attribute, Block, Context, Convention, Entries, IntPredicate, Linkage, Metadata, Module,
    Opcode, Ordering, Type, TypeKind, Use, Value, ValueKind, bytes, take, text,
};

/// The part of a function or a call that an attribute describes.
#[derive(Clone, Copy)]
pub enum Slot {
    Function,
    Parameter(u32),
}

impl Slot {
    const RESULT: u32 = 0;

    fn index(self) -> u32 {
        if let Self::Parameter(number) = self { number + 1 } else { u32::MAX }
    }
}

/// Where in the source an instruction comes from.
#[derive(Clone, PartialEq, Eq)]
pub struct Place {
    pub file: String,
    pub line: u32,
    pub column: u32,
}

// For any value.
methods! { Value:
    pub fn kind() -> ValueKind = LLVMGetValueKind;
    pub fn ty() -> Type = LLVMTypeOf;
    pub fn operand(index: u32) -> Value = LLVMGetOperand;
    pub fn operand_count() -> u32 = LLVMGetNumOperands;
    pub fn set_operand(index: u32, value: Value) = LLVMSetOperand;
    pub fn replace_with(new: Value) = LLVMReplaceAllUsesWith;
    fn first_use() -> Option<Use> = LLVMGetFirstUse;
    fn raw_name(length: *mut usize) -> *const u8 = LLVMGetValueName2;
    fn print() -> *mut c_char = LLVMPrintValueToString;
}

// For a location in the source, its scope, and that one's file.
methods! { Metadata:
    fn line() -> u32 = LLVMDILocationGetLine;
    fn column() -> u32 = LLVMDILocationGetColumn;
    fn inlined_at() -> Option<Metadata> = LLVMDILocationGetInlinedAt;
    fn scope() -> Metadata = LLVMDILocationGetScope;
    fn file() -> Option<Metadata> = LLVMDIScopeGetFile;
    fn folder(length: *mut u32) -> *const u8 = LLVMDIFileGetDirectory;
    fn name(length: *mut u32) -> *const u8 = LLVMDIFileGetFilename;
}

// For functions and variables.
methods! { Value:
    pub fn is_declaration() -> bool = LLVMIsDeclaration;
    pub fn content_type() -> Type = LLVMGlobalGetValueType;
    pub fn linkage() -> Linkage = LLVMGetLinkage;
    pub fn set_linkage(linkage: Linkage) = LLVMSetLinkage;
    pub fn alignment() -> u32 = LLVMGetAlignment;
    pub fn initializer() -> Option<Value> = LLVMGetInitializer;
    pub fn is_read_only() -> bool = LLVMIsGlobalConstant;
    pub fn is_externally_initialized() -> bool = LLVMIsExternallyInitialized;
    pub fn delete_variable() = LLVMDeleteGlobal;
    pub fn delete_function() = LLVMDeleteFunction;
    pub fn convention() -> Convention = LLVMGetFunctionCallConv;
    pub fn set_convention(convention: Convention) = LLVMSetFunctionCallConv;
    pub fn cast_to(ty: Type) -> Value = LLVMConstPointerCast;
    pub(super) fn next_function() -> Option<Value> = LLVMGetNextFunction;
    pub(super) fn next_variable() -> Option<Value> = LLVMGetNextGlobal;
    pub fn set_initializer(value: Value) = LLVMSetInitializer;
    fn module() -> Module = LLVMGetGlobalParent;
    fn set_name(name: *const u8, length: usize) = LLVMSetValueName2;
    pub fn set_externally_initialized(is: bool) = LLVMSetExternallyInitialized;
    pub(super) fn set_alignment(align: u32) = LLVMSetAlignment;
    fn comdat() -> *const () = LLVMGetComdat;
    fn append_block(block: Block) = LLVMAppendExistingBasicBlock;
    fn subprogram() -> Option<Metadata> = LLVMGetSubprogram;
    fn set_subprogram(subprogram: Option<Metadata>) = LLVMSetSubprogram;
    fn attribute_count(index: u32) -> u32 = LLVMGetAttributeCountAtIndex;
    fn get_attributes(index: u32, all: *mut Option<Attribute>) = LLVMGetAttributesAtIndex;
    fn remove_attribute_at(index: u32, kind: u32) = LLVMRemoveEnumAttributeAtIndex;
    fn set_comdat(comdat: *const ()) = LLVMSetComdat;
    fn first_block() -> Option<Block> = LLVMGetFirstBasicBlock;
    fn parameter_count() -> u32 = LLVMCountParams;
    fn parameter(index: u32) -> Value = LLVMGetParam;
    fn attribute_at(index: u32, kind: u32) -> Option<Attribute> = LLVMGetEnumAttributeAtIndex;
    fn string_at(index: u32, key: *const u8, length: u32) -> Option<Attribute> = LLVMGetStringAttributeAtIndex;
    fn add_attribute(index: u32, attribute: Attribute) = LLVMAddAttributeAtIndex;
    fn all_metadata(count: *mut usize) -> Option<Entries> = LLVMGlobalCopyAllMetadata;
}

// For instructions.
methods! { Value:
    pub fn block() -> Block = LLVMGetInstructionParent;
    pub fn next() -> Option<Value> = LLVMGetNextInstruction;
    pub fn erase() = LLVMInstructionEraseFromParent;
    pub fn successor(index: u32) -> Block = LLVMGetSuccessor;
    pub fn successor_count() -> u32 = LLVMGetNumSuccessors;
    pub fn case_value(successor: u32) -> Value = LLVMGetSwitchCaseValue;
    pub fn incoming_block(index: u32) -> Block = LLVMGetIncomingBlock;
    pub fn callee() -> Value = LLVMGetCalledValue;
    pub fn call_type() -> Type = LLVMGetCalledFunctionType;
    pub fn call_convention() -> Convention = LLVMGetInstructionCallConv;
    pub fn set_call_convention(convention: Convention) = LLVMSetInstructionCallConv;
    pub fn int_predicate() -> IntPredicate = LLVMGetICmpPredicate;
    pub fn float_predicate() -> u32 = LLVMGetFCmpPredicate;
    pub fn has_no_signed_wrap() -> bool = LLVMGetNSW;
    pub fn is_not_negative() -> bool = LLVMGetNNeg;
    pub fn is_disjoint() -> bool = LLVMGetIsDisjoint;
    pub fn can_have_fast_math() -> bool = LLVMCanValueUseFastMathFlags;
    pub fn fast_math() -> u32 = LLVMGetFastMathFlags;
    pub fn allocated_type() -> Type = LLVMGetAllocatedType;
    pub fn indexed_type() -> Type = LLVMGetGEPSourceElementType;
    pub fn is_volatile() -> bool = LLVMGetVolatile;
    pub fn is_atomic() -> bool = LLVMIsAtomic;
    pub fn ordering() -> Ordering = LLVMGetOrdering;
    pub fn success_ordering() -> Ordering = LLVMGetCmpXchgSuccessOrdering;
    pub fn failure_ordering() -> Ordering = LLVMGetCmpXchgFailureOrdering;
    pub fn atomic_op() -> AtomicOp = LLVMGetAtomicRMWBinOp;
    pub fn scope() -> u32 = LLVMGetAtomicSyncScopeID;
    pub fn set_scope(scope: u32) = LLVMSetAtomicSyncScopeID;
    fn instruction_opcode() -> Opcode = LLVMGetInstructionOpcode;
    fn argument_count() -> u32 = LLVMGetNumArgOperands;
    fn call_attribute_at(index: u32, kind: u32) -> Option<Attribute> = LLVMGetCallSiteEnumAttribute;
    fn call_attribute_count(index: u32) -> u32 = LLVMGetCallSiteAttributeCount;
    fn get_call_attributes(index: u32, all: *mut Option<Attribute>) = LLVMGetCallSiteAttributes;
    fn add_call_attribute(index: u32, attribute: Attribute) = LLVMAddCallSiteAttribute;
    fn remove_call_attribute_at(index: u32, kind: u32) = LLVMRemoveCallSiteEnumAttribute;
    fn index_count() -> u32 = LLVMGetNumIndices;
    fn raw_indices() -> *const u32 = LLVMGetIndices;
    fn metadata_of(kind: u32) -> Option<Value> = LLVMGetMetadata;
    fn line() -> u32 = LLVMGetDebugLocLine;
    fn column() -> u32 = LLVMGetDebugLocColumn;
    fn raw_file(length: *mut u32) -> *const u8 = LLVMGetDebugLocFilename;
    fn location() -> Option<Metadata> = LLVMInstructionGetDebugLoc;
}

// For constants, assembly and metadata.
methods! { Value:
    pub fn member(index: u32) -> Value = LLVMGetAggregateElement;
    pub fn is_zero() -> bool = LLVMIsNull;
    fn expression_opcode() -> Opcode = LLVMGetConstOpcode;
    fn zero_extended() -> u64 = LLVMConstIntGetZExtValue;
    fn sign_extended() -> i64 = LLVMConstIntGetSExtValue;
    fn reinterpret(ty: Type) -> Value = LLVMConstBitCast;
    fn raw_data(length: *mut usize) -> *const u8 = LLVMGetRawDataValues;
    fn raw_template(length: *mut usize) -> *const u8 = LLVMGetInlineAsmAsmString;
    fn raw_constraints(length: *mut usize) -> *const u8 = LLVMGetInlineAsmConstraintString;
    fn raw_string(length: *mut u32) -> *const u8 = LLVMGetMDString;
}

methods! { Use:
    fn next() -> Option<Use> = LLVMGetNextUse;
    fn user() -> Value = LLVMGetUser;
}

methods! { Attribute:
    fn number() -> u64 = LLVMGetEnumAttributeValue;
    fn ty() -> Type = LLVMGetTypeAttributeValue;
    fn raw_value(length: *mut u32) -> *const u8 = LLVMGetStringAttributeValue;
}

methods! { Entries:
    fn kind(index: u32) -> u32 = LLVMValueMetadataEntriesGetKind;
    fn metadata(index: u32) -> Metadata = LLVMValueMetadataEntriesGetMetadata;
    fn dispose() = LLVMDisposeValueMetadataEntries;
}

fn attribute_kind(name: &str) -> u32 {
    call!(LLVMGetEnumAttributeKindForName(name.as_ptr() => *const u8, name.len() => usize) -> u32)
}

impl Value {
    pub(super) fn context(self) -> Context {
        self.ty().context()
    }

    pub fn name(self) -> String {
        text(|length| self.raw_name(length))
    }

    pub fn rename(self, name: &str) {
        self.set_name(name.as_ptr(), name.len());
    }

    pub fn text(self) -> String {
        take(self.print())
    }

    pub fn operands(self) -> impl Iterator<Item = Value> {
        (0..self.operand_count()).map(move |index| self.operand(index))
    }

    pub fn users(self) -> Vec<Value> {
        iter::successors(self.first_use(), |one| one.next()).map(Use::user).collect()
    }

    /// Of an instruction or a constant expression.
    pub fn opcode(self) -> Option<Opcode> {
        match self.kind() {
            ValueKind::Instruction => Some(self.instruction_opcode()),
            ValueKind::Expression => Some(self.expression_opcode()),
            _ => None,
        }
    }

    pub fn is(self, opcode: Opcode) -> bool {
        self.opcode() == Some(opcode)
    }

    /// The direct calls of a function.
    pub fn calls(self) -> Vec<Value> {
        self.users().into_iter().filter(|user| user.is(Opcode::Call) && user.callee() == self).collect()
    }

    pub fn arguments(self) -> Vec<Value> {
        self.operands().take(self.argument_count() as usize).collect()
    }

    pub fn parameters(self) -> impl Iterator<Item = Value> {
        (0..self.parameter_count()).map(move |index| self.parameter(index))
    }

    pub fn blocks(self) -> impl Iterator<Item = Block> {
        iter::successors(self.first_block(), |block| block.next())
    }

    pub fn is_kernel(self) -> bool {
        self.convention() == Convention::SpirKernel
    }

    pub fn is_local(self) -> bool {
        matches!(self.linkage(), Linkage::Internal | Linkage::Private)
    }

    /// Whether a variable is in shared memory.
    pub fn is_shared(self) -> bool {
        self.ty().address_space() == 3
    }

    /// Gives a definition this linkage, apart from any group that it was in.
    pub fn relink(self, linkage: Linkage) {
        self.set_comdat(std::ptr::null());
        self.set_linkage(linkage);
    }

    /// Replaces a variable that the host writes with one of type `ty`, which still lacks its initialiser.
    pub fn retype(self, ty: Type) -> Value {
        let (name, new) =
            (self.name(), self.module().add_variable(ty, c"".as_ptr(), self.ty().address_space()));
        new.set_linkage(self.linkage());
        new.set_externally_initialized(true);
        self.replace_with(new);
        self.delete_variable();
        new.rename(&name);
        new
    }

    /// The path of an `extractvalue` or `insertvalue`.
    pub fn indices(self) -> Vec<u32> {
        // SAFETY: the instruction has that many, and at least one.
        unsafe { slice::from_raw_parts(self.raw_indices(), self.index_count() as usize) }.to_vec()
    }

    pub fn place(self) -> Option<Place> {
        let line = Some(self.line()).filter(|&line| line != 0)?;
        Some(Place { file: text(|length| self.raw_file(length)), line, column: self.column() })
    }

    /// An instruction's place with a full path, and then those of the calls from which it was inlined.
    pub fn inlined_places(self) -> impl Iterator<Item = Place> {
        iter::successors(self.location(), |location| location.inlined_at()).filter_map(|location| {
            let (file, line) = (location.scope().file()?, Some(location.line()).filter(|&line| line != 0)?);
            let path = Path::new(&text(|length| file.folder(length))).join(text(|length| file.name(length)));
            Some(Place { file: path.to_string_lossy().into(), line, column: location.column() })
        })
    }

    /// Of a function or a call.
    fn attribute(self, slot: Slot, name: &str) -> Option<Attribute> {
        match self.kind() {
            ValueKind::Function => self.attribute_at(slot.index(), attribute_kind(name)),
            _ => self.call_attribute_at(slot.index(), attribute_kind(name)),
        }
    }

    pub fn remove_attribute(self, slot: Slot, name: &str) {
        match self.kind() {
            ValueKind::Function => self.remove_attribute_at(slot.index(), attribute_kind(name)),
            _ => self.remove_call_attribute_at(slot.index(), attribute_kind(name)),
        }
    }

    /// Gives a function an attribute that has no value.
    pub fn add_flag(self, slot: Slot, name: &str) {
        self.add_attribute(slot.index(), self.context().flag_attribute(attribute_kind(name), 0));
    }

    /// From a function to a function, or from a call to a call.
    pub fn copy_attributes(self, from: Slot, other: Value, to: Slot) {
        let (from, to) = (from.index(), to.index());
        if self.kind() == ValueKind::Function {
            let mut all = vec![None; self.attribute_count(from) as usize];
            self.get_attributes(from, all.as_mut_ptr());
            all.into_iter().flatten().for_each(|attribute| other.add_attribute(to, attribute));
        } else {
            let mut all = vec![None; self.call_attribute_count(from) as usize];
            self.get_call_attributes(from, all.as_mut_ptr());
            all.into_iter().flatten().for_each(|attribute| other.add_call_attribute(to, attribute));
        }
    }

    /// Deletes a function, whose name, linkage, body and uses go to `new`.
    pub fn move_function_to(self, new: Value) {
        new.set_linkage(self.linkage());
        new.set_comdat(self.comdat());
        new.set_subprogram(self.subprogram());
        for block in self.blocks().collect::<Vec<_>>() {
            block.detach();
            new.append_block(block);
        }
        let name = self.name();
        self.replace_with(new);
        self.delete_function();
        new.rename(&name);
    }

    pub fn has_attribute(self, slot: Slot, name: &str) -> bool {
        self.attribute(slot, name).is_some()
    }

    pub fn stated_alignment(self, parameter: u32) -> Option<u32> {
        self.attribute(Slot::Parameter(parameter), "align").map(|attribute| attribute.number() as u32)
    }

    /// What a parameter points to, if the function gets its own copy of that.
    pub fn copied_type(self, parameter: u32) -> Option<Type> {
        self.attribute(Slot::Parameter(parameter), "byval").map(Attribute::ty)
    }

    /// The value of one of a function's string attributes.
    pub fn setting(self, key: &str) -> Option<String> {
        let attribute = self.string_at(Slot::Function.index(), key.as_ptr(), key.len() as u32)?;
        Some(text(|length| attribute.raw_value(length)))
    }

    pub fn set(self, key: &str, value: &str) {
        let attribute = self.context().string_attribute(
            key.as_ptr(),
            key.len() as u32,
            value.as_ptr(),
            value.len() as u32,
        );
        self.add_attribute(Slot::Function.index(), attribute);
    }

    /// Promises that a function's 32-bit result is at least `least` and less than `end`.
    pub fn set_result_range(self, least: u64, end: u64) {
        let attribute =
            self.context().range_attribute(attribute_kind("range"), 32, &raw const least, &raw const end);
        self.add_attribute(Slot::RESULT, attribute);
    }

    /// The node that is attached to a function or an instruction under `name`.
    pub fn metadata(self, name: &str) -> Option<Value> {
        let kind = self.context().metadata_kind(name.as_ptr(), name.len() as u32);
        if self.kind() == ValueKind::Instruction {
            return self.metadata_of(kind);
        }
        let mut count = 0;
        let entries = self.all_metadata(&raw mut count)?;
        let found = (0..count as u32).find(|&index| entries.kind(index) == kind);
        let node = found.map(|index| self.context().as_value(entries.metadata(index)));
        entries.dispose();
        node
    }

    /// The text of a metadata string, or nothing for another value.
    pub fn string(self) -> String {
        text(|length| self.raw_string(length))
    }

    /// The bits of a scalar constant of up to 128.
    pub fn bits(self) -> Option<u128> {
        let bits = match (self.kind(), self.ty().kind()) {
            (ValueKind::Integer, TypeKind::Integer) => self.ty().int_bits(),
            (ValueKind::Float, TypeKind::Half | TypeKind::BFloat) => return self.as_integer(16),
            (ValueKind::Float, TypeKind::Float) => return self.as_integer(32),
            (ValueKind::Float, TypeKind::Double) => return self.as_integer(64),
            (ValueKind::Float, TypeKind::X87) => return self.as_integer(80),
            _ => return None,
        };
        match bits {
            ..=64 => Some(self.zero_extended().into()),
            // The C interface gives a wider one only as text.
            65..=128 => {
                Some(self.text().split_once(' ')?.1.parse::<i128>().ok()? as u128 & u128::MAX >> (128 - bits))
            }
            _ => None,
        }
    }

    fn as_integer(self, bits: u32) -> Option<u128> {
        self.reinterpret(self.context().int(bits)).bits()
    }

    /// The value of an integer constant of up to 64 bits.
    pub fn signed(self) -> Option<i64> {
        let is_integer = self.kind() == ValueKind::Integer && self.ty().kind() == TypeKind::Integer;
        (is_integer && self.ty().int_bits() <= 64).then(|| self.sign_extended())
    }

    /// The bytes of a constant array or vector of plain numbers.
    pub fn data(self) -> Vec<u8> {
        bytes(|length| self.raw_data(length))
    }

    /// The template and the constraints of a call's inline assembly.
    pub fn assembly(self) -> Option<(String, String)> {
        let callee = Some(self.callee()).filter(|callee| callee.kind() == ValueKind::Assembly)?;
        Some((text(|length| callee.raw_template(length)), text(|length| callee.raw_constraints(length))))
    }
}
