//! The device's side of [`crate::log`]: `printf`, failed assertions and faults, written in the IR.

use crate::Hidden;
use crate::ir::{
    Allocation, AtomicOp, Builder, Function, Geometry, Object, Op, POINTER, Scope, Terminator, Type, Value,
    Values,
};
use crate::log::{CAPACITY_OFFSET, Channel, FAULT_OFFSET, Fault, HEADER_SIZE, USED_OFFSET};

/// Records `fault`, unless there is one already, and ends the thread.
pub fn fault(b: &Builder, fault: Fault) {
    let word = b.offset(b.address(Object::Hidden(Hidden::Log)), FAULT_OFFSET);
    b.atomic(AtomicOp::CompareExchange, Scope::Device, word, &[Value::i32(0), Value::i32(fault as i64)]);
    b.leave(Terminator::Exit);
}

/// Calls [`print`], which is the program's function number `print`. Returns the array of the arguments.
pub fn call_print(b: &Builder, print: usize, channel: Channel, format: Value, arguments: &[Value]) -> Value {
    // The spare element is read, and not used, when the format asks for more arguments than there are.
    let array = b.private(Allocation { size: 8 * (arguments.len() as u64 + 1), align: 8 });
    for (index, &argument) in (0..).zip(arguments.iter().chain(&[Value::i64(0)])) {
        b.store(b.offset(array, 8 * index), b.cast(argument, Type::I64));
    }
    b.effect(
        Op::Call(print),
        &[Value::i64(channel as i64), format, array, Value::i64(arguments.len() as i64)],
    );
    array
}

/// `assert_fail(expression, file, line, function)`. Its format is at the start of the module's variables.
pub fn assert_fail(print: usize) -> Function {
    let b = Builder::start();
    let [expression, file, line, function] =
        [POINTER, POINTER, Type::I32, POINTER].map(|ty| b.parameter(ty).into());
    let (block, thread) = (b.geometry(Geometry::BlockIdx), b.geometry(Geometry::ThreadIdx));
    let arguments = [&[file, line, function][..], &block, &thread, &[expression]].concat();
    call_print(&b, print, Channel::Stderr, b.address(Object::Constants), &arguments);
    fault(&b, Fault::Assert);
    b.finish()
}

/// `print(channel, format, arguments, count)`: appends one record to the log.
///
/// It goes over the text twice: to measure the record, and, once that much is reserved, to fill it.
pub fn print() -> Function {
    let builder = Builder::start();
    let b = &builder;
    let [channel, format, arguments, count] =
        [Type::I64, POINTER, POINTER, Type::I64].map(|ty| Value::from(b.parameter(ty)));
    let log = b.address(Object::Hidden(Hidden::Log));
    let (record, size) = (b.variable(log), b.variable(Value::i64(0)));
    b.do_while(|| {
        let end = b.variable(b.add(b.mul(count, 8), 8));
        for_each_string(b, format, arguments, count, |text, limit| {
            let length = b.variable(Value::i64(0));
            b.do_while(|| {
                let byte = b.variable(Value::Const(Type::I8, 0));
                b.when(b.ult(length, limit), || b.set(byte, b.load(Type::I8, b.offset(text, length))));
                b.when(b.ult(end, size), || b.store(b.offset(record, end), byte));
                b.set(length, b.add(length, 1));
                b.set(end, b.add(end, 1));
                b.ne(byte, 0)
            });
        });

        let reserved = b.variable(Value::FALSE);
        b.when(b.eq(size, 0), || {
            b.set(size, b.and(b.add(end, 7), !7));
            let start = b.atomic(AtomicOp::Add, Scope::Device, b.offset(log, USED_OFFSET), &[size.into()]);
            let capacity = b.load(Type::I64, b.offset(log, CAPACITY_OFFSET));
            b.set(record, b.offset(log, b.add(start, HEADER_SIZE as i64)));
            b.set(reserved, b.ule(b.add(start, size), capacity));
            // The first record that does not fit leaves a size of 0, which ends the log.
            let head = b.or(size, b.or(b.shl(count, 32), b.shl(channel, 48)));
            b.when(b.ule(b.add(start, 8), capacity), || b.store(record.into(), b.select(reserved, head, 0)));
            b.repeat(b.select(reserved, count, 0), |index| {
                let argument = b.load(Type::I64, b.element(arguments, Type::I64, index));
                b.store(b.element(record.into(), Type::I64, b.add(index, 1)), argument);
            });
        });
        reserved.into()
    });
    b.terminate(Terminator::Return(Values::new()));
    builder.finish()
}

/// Runs `visit(text, most_bytes)` for the format and then for each of its `%s` arguments.
fn for_each_string(
    b: &Builder,
    format: Value,
    arguments: Value,
    count: Value,
    visit: impl FnOnce(Value, Value),
) {
    let (text, limit) = (b.variable(format), b.variable(Value::i64(-1)));
    let (cursor, next) = (b.variable(format), b.variable(Value::i64(0)));
    b.do_while(|| {
        visit(text.into(), limit.into());
        let (found, in_conversion, precision) =
            (b.variable(Value::FALSE), b.variable(Value::FALSE), b.variable(Value::i32(-1)));
        b.do_while(|| {
            let byte = b.cast(b.load(Type::I8, cursor.into()), Type::I32);
            let is = |character: u8| b.eq(byte, i64::from(character));
            let argument = b.load(Type::I64, b.element(arguments, Type::I64, next));
            let has_precision = b.not(b.slt(precision, 0));
            let digit = b.sub(byte, i64::from(b'0'));
            b.set_if(b.and(has_precision, b.ult(digit, 10)), precision, b.add(b.mul(precision, 10), digit));
            b.set_if(b.and(has_precision, is(b'*')), precision, b.cast(argument, Type::I32));
            b.set_if(is(b'.'), precision, 0);
            b.set_if(b.not(in_conversion), precision, -1);

            let is_letter = b.ult(b.sub(b.or(byte, 0x20), i64::from(b'a')), 26);
            let is_length = b"hljztLq".iter().fold(Value::FALSE, |any, &letter| b.or(any, is(letter)));
            let converts = b.and(in_conversion, b.and(is_letter, b.not(is_length)));
            let takes_argument = b.or(converts, b.and(in_conversion, is(b'*')));
            b.set_if(b.and(takes_argument, b.ult(next, count)), next, b.add(next, 1));
            b.set(in_conversion, b.and(b.xor(in_conversion, is(b'%')), b.not(converts)));

            b.set(found, b.and(converts, is(b's')));
            b.set(text, b.cast(argument, POINTER));
            b.set(limit, b.select(b.ne(argument, 0), b.cast(precision, Type::I64), 0));
            b.set(cursor, b.offset(cursor, 1));
            b.not(b.or(found, is(0)))
        });
        found.into()
    });
}
