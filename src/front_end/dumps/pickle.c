#include "front_end/dumps/pickle.h"

#include "common/base/error.h"

enum {
    MAX_STACK = 1 << 24,
    MAX_MEMO = 1 << 25,
    MAX_MARKS = 256,
    NEWEST_PROTOCOL = 5,
};

typedef enum {
    DONE,
    GOES_ON,
    CUT_SHORT,
    DAMAGED,
    TOO_LARGE,
    HAS_CODE,
} Result;

typedef enum {
    DO_UNKNOWN,
    DO_CODE, // Would import, call, or ask the reader for an object.
    DO_PROTOCOL,
    DO_NOTHING,
    DO_STOP,
    DO_NONE,
    DO_FALSE,
    DO_TRUE,
    DO_UNSIGNED,
    DO_SIGNED,
    DO_LONG,
    DO_DECIMAL,
    DO_TEXT,
    DO_ESCAPED_TEXT,
    DO_MARK,
    DO_NEW_LIST,
    DO_NEW_DICT,
    DO_ADD_TO_LIST,
    DO_ADD_TO_DICT,
    DO_POP,
    DO_DUPLICATE,
    DO_PUT,
    DO_MEMOIZE,
    DO_GET,
} Action;

enum {
    LINE = 0xff,   // The argument is a line of text.
    MARKED = 0xff, // The items are all that follow the last mark.
};

typedef struct {
    uint8_t action;
    uint8_t argument; // Bytes of a little-endian number that follows the opcode; or LINE.
    uint8_t n_items;  // Taken from the stack; or MARKED.
} Opcode;

// The comments have the names in Python's pickletools.
static const Opcode opcodes[256] = {
    [0x80] = {DO_PROTOCOL, 1},            // PROTO
    [0x95] = {DO_NOTHING, 8},             // FRAME
    ['.'] = {DO_STOP},                    // STOP
    ['N'] = {DO_NONE},                    // NONE
    ['G'] = {DO_NONE, 8},                 // BINFLOAT
    ['F'] = {DO_NONE, LINE},              // FLOAT
    [0x89] = {DO_FALSE},                  // NEWFALSE
    [0x88] = {DO_TRUE},                   // NEWTRUE
    ['K'] = {DO_UNSIGNED, 1},             // BININT1
    ['M'] = {DO_UNSIGNED, 2},             // BININT2
    ['J'] = {DO_SIGNED, 4},               // BININT
    [0x8a] = {DO_LONG, 1},                // LONG1
    [0x8b] = {DO_LONG, 4},                // LONG4
    ['I'] = {DO_DECIMAL, LINE},           // INT
    ['L'] = {DO_DECIMAL, LINE},           // LONG
    [0x8c] = {DO_TEXT, 1},                // SHORT_BINUNICODE
    ['X'] = {DO_TEXT, 4},                 // BINUNICODE
    [0x8d] = {DO_TEXT, 8},                // BINUNICODE8
    ['U'] = {DO_TEXT, 1},                 // SHORT_BINSTRING
    ['T'] = {DO_TEXT, 4},                 // BINSTRING
    ['C'] = {DO_TEXT, 1},                 // SHORT_BINBYTES
    ['B'] = {DO_TEXT, 4},                 // BINBYTES
    [0x8e] = {DO_TEXT, 8},                // BINBYTES8
    [0x96] = {DO_TEXT, 8},                // BYTEARRAY8
    ['V'] = {DO_ESCAPED_TEXT, LINE},      // UNICODE
    ['('] = {DO_MARK},                    // MARK
    [']'] = {DO_NEW_LIST},                // EMPTY_LIST
    [')'] = {DO_NEW_LIST},                // EMPTY_TUPLE
    [0x8f] = {DO_NEW_LIST},               // EMPTY_SET
    [0x85] = {DO_NEW_LIST, 0, 1},         // TUPLE1
    [0x86] = {DO_NEW_LIST, 0, 2},         // TUPLE2
    [0x87] = {DO_NEW_LIST, 0, 3},         // TUPLE3
    ['t'] = {DO_NEW_LIST, 0, MARKED},     // TUPLE
    ['l'] = {DO_NEW_LIST, 0, MARKED},     // LIST
    [0x91] = {DO_NEW_LIST, 0, MARKED},    // FROZENSET
    ['}'] = {DO_NEW_DICT},                // EMPTY_DICT
    ['d'] = {DO_NEW_DICT, 0, MARKED},     // DICT
    ['a'] = {DO_ADD_TO_LIST, 0, 1},       // APPEND
    ['e'] = {DO_ADD_TO_LIST, 0, MARKED},  // APPENDS
    [0x90] = {DO_ADD_TO_LIST, 0, MARKED}, // ADDITEMS
    ['s'] = {DO_ADD_TO_DICT, 0, 2},       // SETITEM
    ['u'] = {DO_ADD_TO_DICT, 0, MARKED},  // SETITEMS
    ['0'] = {DO_POP, 0, 1},               // POP
    ['1'] = {DO_POP, 0, MARKED},          // POP_MARK
    ['2'] = {DO_DUPLICATE},               // DUP
    ['q'] = {DO_PUT, 1},                  // BINPUT
    ['r'] = {DO_PUT, 4},                  // LONG_BINPUT
    ['p'] = {DO_PUT, LINE},               // PUT
    [0x94] = {DO_MEMOIZE},                // MEMOIZE
    ['h'] = {DO_GET, 1},                  // BINGET
    ['j'] = {DO_GET, 4},                  // LONG_BINGET
    ['g'] = {DO_GET, LINE},               // GET
    ['c'] = {DO_CODE},                    // GLOBAL
    [0x93] = {DO_CODE},                   // STACK_GLOBAL
    ['R'] = {DO_CODE},                    // REDUCE
    ['b'] = {DO_CODE},                    // BUILD
    ['i'] = {DO_CODE},                    // INST
    ['o'] = {DO_CODE},                    // OBJ
    [0x81] = {DO_CODE},                   // NEWOBJ
    [0x92] = {DO_CODE},                   // NEWOBJ_EX
    [0x82] = {DO_CODE},                   // EXT1
    [0x83] = {DO_CODE},                   // EXT2
    [0x84] = {DO_CODE},                   // EXT4
    ['P'] = {DO_CODE},                    // PERSID
    ['Q'] = {DO_CODE},                    // BINPERSID
};

typedef struct {
    const uint8_t *at, *end;
    RkArena *arena;
    RkItems stack, memo;
    uint32_t marks[MAX_MARKS], n_marks;
    uint32_t floor; // The height of the stack at the last mark. Nothing below it can be taken.
} Machine;

static inline Result append(RkItems *items, RkDatum datum, uint32_t limit)
{
    if (G_UNLIKELY(items->count == items->capacity)) {
        if (items->count >= limit) {
            return TOO_LARGE;
        }
        items->capacity = MAX(2 * items->capacity, 1024);
        items->items = g_renew(RkDatum, items->items, items->capacity);
    }
    items->items[items->count++] = datum;
    return GOES_ON;
}

static inline Result push(Machine *machine, RkDatum datum)
{
    return append(&machine->stack, datum, MAX_STACK);
}

static inline Result push_integer(Machine *machine, int64_t integer)
{
    return push(machine, (RkDatum){RK_DATUM_INTEGER, .integer = integer});
}

static inline const RkDatum *top_of(const Machine *machine)
{
    const RkItems *stack = &machine->stack;
    return stack->count > machine->floor ? &stack->items[stack->count - 1] : NULL;
}

static inline uint64_t little_endian(const uint8_t *bytes, size_t count)
{
    uint64_t number = 0;
    while (count-- > 0) {
        number = number << 8 | bytes[count];
    }
    return number;
}

// Returns the number in @line, which may end in "L"; or UINT64_MAX, which is also -1.
static uint64_t parse_decimal(RkDatum line)
{
    line.length -= line.length && line.text[line.length - 1] == 'L';
    return (uint64_t)rk_datum_integer(line, -1);
}

static Result push_counted(Machine *machine, Action action, uint64_t length)
{
    const uint8_t *start = machine->at;
    if (length > (size_t)(machine->end - start)) {
        return CUT_SHORT;
    }
    machine->at += length;
    if (action == DO_TEXT) {
        return push(machine, (RkDatum){RK_DATUM_TEXT, length, .text = (const char *)start});
    }
    if (length > sizeof(int64_t)) {
        return push(machine, (RkDatum){RK_DATUM_NONE});
    }
    bool is_negative = length && length < sizeof(int64_t) && start[length - 1] & 0x80;
    uint64_t sign = is_negative ? UINT64_MAX << 8 * length : 0;
    return push_integer(machine, (int64_t)(little_endian(start, length) | sign));
}

// Protocol 0 has Latin-1, with \uXXXX and \UXXXXXXXX for the rest.
static Result push_escaped(Machine *machine, RkDatum line)
{
    char *text = rk_arena_allocate(machine->arena, 2 * (size_t)line.length);
    uint32_t length = 0;
    for (uint32_t i = 0; text && i < line.length;) {
        gunichar letter = (uint8_t)line.text[i++];
        bool is_escape = letter == '\\' && i < line.length && g_ascii_tolower(line.text[i]) == 'u';
        if (is_escape) {
            uint32_t n_digits = line.text[i++] == 'u' ? 4 : 8;
            for (letter = 0; n_digits-- > 0; i++) {
                if (i == line.length || !g_ascii_isxdigit(line.text[i])) {
                    return DAMAGED;
                }
                letter = letter << 4 | g_ascii_xdigit_value(line.text[i]);
            }
        }
        length += g_unichar_to_utf8(letter, text + length);
    }
    return text ? push(machine, (RkDatum){RK_DATUM_TEXT, length, .text = text}) : TOO_LARGE;
}

static Result set_mark(Machine *machine)
{
    if (machine->n_marks == MAX_MARKS) {
        return DAMAGED;
    }
    machine->marks[machine->n_marks++] = machine->floor;
    machine->floor = machine->stack.count;
    return GOES_ON;
}

// Takes items off the stack, and puts them into a container.
static Result move_items(Machine *machine, Opcode opcode)
{
    RkItems *stack = &machine->stack;
    uint32_t n_free = stack->count - machine->floor;
    uint32_t count = opcode.n_items == MARKED ? n_free : opcode.n_items;
    bool is_dict = opcode.action == DO_NEW_DICT || opcode.action == DO_ADD_TO_DICT;
    if (count > n_free || (opcode.n_items == MARKED && !machine->n_marks) ||
        (is_dict && count % 2)) {
        return DAMAGED;
    }
    machine->floor = opcode.n_items == MARKED ? machine->marks[--machine->n_marks] : machine->floor;
    stack->count -= count;
    const RkDatum *items = count ? stack->items + stack->count : NULL;
    RkDatumKind kind = is_dict ? RK_DATUM_DICT : RK_DATUM_LIST;
    if (opcode.action == DO_NEW_LIST || opcode.action == DO_NEW_DICT) {
        RkDatum made;
        return rk_datum_init_container(&made, kind, machine->arena) &&
                       (!count || rk_datum_append(made, items, count, machine->arena))
                   ? push(machine, made)
                   : TOO_LARGE;
    }
    const RkDatum *top = top_of(machine);
    return opcode.action == DO_POP                               ? GOES_ON
           : !top || top->kind != kind                           ? DAMAGED
           : rk_datum_append(*top, items, count, machine->arena) ? GOES_ON
                                                                 : TOO_LARGE;
}

// Picklers count up from 0 or from 1. pickletools.optimize() of old left gaps.
static Result remember(Machine *machine, uint64_t index)
{
    const RkDatum *top = top_of(machine);
    if (!top || index > machine->memo.count + (size_t)(machine->end - machine->at)) {
        return top ? CUT_SHORT : DAMAGED;
    }
    while (index >= machine->memo.count) {
        if (append(&machine->memo, (RkDatum){RK_DATUM_NONE}, MAX_MEMO) != GOES_ON) {
            return TOO_LARGE;
        }
    }
    machine->memo.items[index] = *top;
    return GOES_ON;
}

static inline Result carry_out(Machine *machine, Opcode opcode, uint64_t number, RkDatum line)
{
    switch ((Action)opcode.action) {
    case DO_GET:
        return number < machine->memo.count ? push(machine, machine->memo.items[number]) : DAMAGED;
    case DO_PUT:
    case DO_MEMOIZE:
        return remember(machine, opcode.action == DO_PUT ? number : machine->memo.count);
    case DO_NONE:
        return push(machine, (RkDatum){RK_DATUM_NONE});
    case DO_FALSE:
    case DO_TRUE:
        return push_integer(machine, opcode.action == DO_TRUE);
    case DO_UNSIGNED:
    case DO_DECIMAL:
        return push_integer(machine, (int64_t)number);
    case DO_SIGNED:
        return push_integer(machine, (int32_t)number);
    case DO_LONG:
    case DO_TEXT:
        return push_counted(machine, opcode.action, number);
    case DO_ESCAPED_TEXT:
        return push_escaped(machine, line);
    case DO_MARK:
        return set_mark(machine);
    case DO_NEW_LIST:
    case DO_NEW_DICT:
    case DO_ADD_TO_LIST:
    case DO_ADD_TO_DICT:
    case DO_POP:
        return move_items(machine, opcode);
    case DO_DUPLICATE:
        return top_of(machine) ? push(machine, *top_of(machine)) : DAMAGED;
    case DO_PROTOCOL:
        return number <= NEWEST_PROTOCOL ? GOES_ON : DAMAGED;
    case DO_NOTHING:
        return GOES_ON;
    case DO_STOP:
        return machine->stack.count == 1 && !machine->n_marks ? DONE : DAMAGED;
    case DO_CODE:
        return HAS_CODE;
    case DO_UNKNOWN:
        break;
    }
    return DAMAGED;
}

static inline Result step(Machine *machine)
{
    if (machine->at == machine->end) {
        return CUT_SHORT;
    }
    Opcode opcode = opcodes[*machine->at++];
    const uint8_t *argument = machine->at;
    size_t left = machine->end - argument;
    RkDatum line = {RK_DATUM_TEXT, .text = (const char *)argument};
    uint64_t number;
    if (G_UNLIKELY(opcode.argument == LINE)) {
        const uint8_t *end = memchr(argument, '\n', left);
        if (!end) {
            return CUT_SHORT;
        }
        line.length = end - argument;
        number = parse_decimal(line);
        machine->at = end + 1;
    } else if (opcode.argument <= left) {
        number = opcode.argument == 1 ? *argument : little_endian(argument, opcode.argument);
        machine->at += opcode.argument;
    } else {
        return CUT_SHORT;
    }
    return carry_out(machine, opcode, number, line);
}

bool rk_pickle_parse(const char *bytes, size_t size, RkArena *arena, RkDatum *datum, GError **error)
{
    const uint8_t *start = (const uint8_t *)bytes;
    Machine machine = {start, start + size, arena};
    Result result = size > INT32_MAX ? TOO_LARGE : GOES_ON;
    while (result == GOES_ON) {
        result = step(&machine);
    }
    *datum = result == DONE ? machine.stack.items[0] : (RkDatum){RK_DATUM_NONE};
    g_free(machine.stack.items);
    g_free(machine.memo.items);
    size_t offset = machine.at - start;
    switch (result) {
    case DONE:
        return true;
    case CUT_SHORT:
        return rk_fail(error, RK_ERROR_FORMAT, "it is cut short");
    case TOO_LARGE:
        return rk_fail(error, RK_ERROR_FORMAT, "it holds too much data");
    case HAS_CODE:
        return rk_fail(error, RK_ERROR_FORMAT,
                       "it would import or call Python code, at byte %zu, which Rankle never does",
                       offset - 1);
    default:
        return rk_fail(error, RK_ERROR_FORMAT, "it is damaged before byte %zu", offset);
    }
}
