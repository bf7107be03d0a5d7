/* The formats are those of the Linux Standard Base, "Exception Frames", and of DWARF 5, 6.4. */
#include "rank/preload/frame_rules.h"

#include <dwarf.h>
#include <string.h>

// DWARF's numbers for the stack pointer and the frame pointer.
#ifdef __x86_64__
#define SP_REGISTER 7
#define FP_REGISTER 6
#else
#define SP_REGISTER 31
#define FP_REGISTER 29
#endif

enum {
    MAX_REMEMBERED = 8,
    OPERAND_MASK = 0x3f, // Three instructions have their first operand in these bits.
    FORMAT_MASK = 0x0f,  // Of a pointer's encoding.
    UNUSABLE = 1,        // In place of an offset: the register is not simply saved on the stack.
};

// Reading past @end gives zeros.
typedef struct {
    const uint8_t *at, *end;
} Cursor;

// What the functions of one common information entry share.
typedef struct {
    uint64_t code_factor, return_register;
    int64_t data_factor;
    uint8_t pointer_encoding;
    bool has_augmentation;
    Cursor instructions;
} Common;

typedef struct {
    Common common;
    RkFrameRule rule, initial, remembered[MAX_REMEMBERED];
    size_t n_remembered;
    uintptr_t location;
} Machine;

static void skip(Cursor *cursor, uint64_t bytes)
{
    cursor->at = bytes < (uint64_t)(cursor->end - cursor->at) ? cursor->at + bytes : cursor->end;
}

static uint64_t take(Cursor *cursor, size_t bytes)
{
    uint64_t value = 0;
    if (bytes <= (size_t)(cursor->end - cursor->at)) {
        memcpy(&value, cursor->at, bytes);
    }
    skip(cursor, bytes);
    return value;
}

static uint64_t take_leb128(Cursor *cursor, bool is_signed)
{
    uint64_t value = 0, byte = 0x80;
    unsigned shift = 0;
    for (; byte & 0x80 && shift < 63; shift += 7) {
        byte = take(cursor, 1);
        value |= (byte & 0x7f) << shift;
    }
    return is_signed && byte & 0x40 ? value | UINT64_MAX << shift : value;
}

static uint64_t take_pointer(Cursor *cursor, uint8_t encoding)
{
    uintptr_t base = (encoding & 0x70) == DW_EH_PE_pcrel ? (uintptr_t)cursor->at : 0;
    switch (encoding & FORMAT_MASK) {
    case DW_EH_PE_sdata4:
        return base + (int32_t)take(cursor, 4);
    case DW_EH_PE_udata4:
        return base + take(cursor, 4);
    default:
        return base + take(cursor, 8);
    }
}

static Cursor open_entry(const uint8_t *entry)
{
    uint32_t length;
    memcpy(&length, entry, sizeof length);
    entry += sizeof length;
    return (Cursor){entry, entry + (length == UINT32_MAX ? 0 : length)};
}

// Fails for a signal handler's frame, which has the augmentation "S".
static bool read_common(const uint8_t *entry, Common *common)
{
    Cursor cursor = open_entry(entry);
    skip(&cursor, 4);
    uint64_t version = take(&cursor, 1);
    Cursor letters = cursor;
    while (take(&cursor, 1)) {
    }
    common->code_factor = take_leb128(&cursor, false);
    common->data_factor = (int64_t)take_leb128(&cursor, true);
    common->return_register = version == 1 ? take(&cursor, 1) : take_leb128(&cursor, false);
    for (uint64_t letter; (letter = take(&letters, 1));) {
        if (letter == 'z') {
            common->has_augmentation = true;
            take_leb128(&cursor, false);
        } else if (letter == 'R') {
            common->pointer_encoding = take(&cursor, 1);
        } else if (letter == 'P') {
            take_pointer(&cursor, take(&cursor, 1));
        } else if (letter == 'L') {
            skip(&cursor, 1);
        } else {
            return false;
        }
    }
    common->instructions = cursor;
    return version == 1 || version == 3;
}

static void set_saved(Machine *machine, uint64_t number, int64_t offset)
{
    if (number == machine->common.return_register) {
        machine->rule.return_at = (int32_t)offset;
    } else if (number == FP_REGISTER) {
        machine->rule.fp_at = (int32_t)offset;
    }
}

static void restore(Machine *machine, uint64_t number)
{
    set_saved(machine, number,
              number == FP_REGISTER ? machine->initial.fp_at : machine->initial.return_at);
}

static void set_base(Machine *machine, uint64_t number)
{
    machine->rule.base = number == SP_REGISTER   ? RK_BASE_SP
                         : number == FP_REGISTER ? RK_BASE_FP
                                                 : RK_BASE_UNKNOWN;
}

static int64_t take_offset(const Machine *machine, Cursor *cursor, bool is_signed)
{
    return (int64_t)(take_leb128(cursor, is_signed) * (uint64_t)machine->common.data_factor);
}

// Runs an instruction whose first operand is a register.
static bool run_on_register(Machine *machine, uint8_t opcode, Cursor *cursor)
{
    uint64_t number = take_leb128(cursor, false);
    switch (opcode) {
    case DW_CFA_def_cfa:
        machine->rule.size = (int32_t)take_leb128(cursor, false);
        set_base(machine, number);
        return true;
    case DW_CFA_def_cfa_register:
        set_base(machine, number);
        return true;
    case DW_CFA_offset_extended:
    case DW_CFA_offset_extended_sf:
        set_saved(machine, number, take_offset(machine, cursor, opcode != DW_CFA_offset_extended));
        return true;
    case DW_CFA_restore_extended:
        restore(machine, number);
        return true;
    case DW_CFA_expression:
        skip(cursor, take_leb128(cursor, false));
        set_saved(machine, number, UNUSABLE);
        return true;
    case DW_CFA_undefined:
        set_saved(machine, number, UNUSABLE);
        return true;
    default:
        return false;
    }
}

static bool run_instruction(Machine *machine, Cursor *cursor)
{
    uint8_t opcode = take(cursor, 1), operand = opcode & OPERAND_MASK;
    switch (opcode == operand ? opcode : opcode - operand) {
    case DW_CFA_advance_loc:
        machine->location += operand * machine->common.code_factor;
        return true;
    case DW_CFA_advance_loc1:
    case DW_CFA_advance_loc2:
    case DW_CFA_advance_loc4:
        machine->location +=
            take(cursor, 1U << (opcode - DW_CFA_advance_loc1)) * machine->common.code_factor;
        return true;
    case DW_CFA_offset:
        set_saved(machine, operand, take_offset(machine, cursor, false));
        return true;
    case DW_CFA_restore:
        restore(machine, operand);
        return true;
    case DW_CFA_def_cfa_offset:
        machine->rule.size = (int32_t)take_leb128(cursor, false);
        return true;
    case DW_CFA_remember_state:
        machine->remembered[machine->n_remembered % MAX_REMEMBERED] = machine->rule;
        return ++machine->n_remembered <= MAX_REMEMBERED;
    case DW_CFA_restore_state:
        machine->rule = machine->remembered[--machine->n_remembered % MAX_REMEMBERED];
        return machine->n_remembered < MAX_REMEMBERED;
    case DW_CFA_GNU_args_size:
        take_leb128(cursor, false);
        return true;
    case DW_CFA_nop:
    case DW_CFA_GNU_window_save: // On AArch64: the return address is signed from here on.
        return true;
    default:
        return run_on_register(machine, opcode, cursor);
    }
}

static bool run(Machine *machine, Cursor cursor, uintptr_t address)
{
    while (cursor.at < cursor.end && machine->location <= address) {
        if (!run_instruction(machine, &cursor)) {
            return false;
        }
    }
    return true;
}

static RkFrameRule read_rule(const uint8_t *entry, uintptr_t address)
{
    Cursor cursor = open_entry(entry);
    const uint8_t *link = cursor.at;
    uint64_t distance = take(&cursor, 4);
    Machine machine = {0};
    if (!distance || !read_common(link - distance, &machine.common) ||
        !run(&machine, machine.common.instructions, address)) {
        return (RkFrameRule){0};
    }
    machine.initial = machine.rule;
    machine.location = take_pointer(&cursor, machine.common.pointer_encoding);
    uint64_t length = take_pointer(&cursor, machine.common.pointer_encoding & FORMAT_MASK);
    if (machine.common.has_augmentation) {
        skip(&cursor, take_leb128(&cursor, false));
    }
    bool is_usable = address - machine.location < length && run(&machine, cursor, address) &&
                     machine.rule.return_at < 0 && machine.rule.fp_at <= 0;
    return is_usable ? machine.rule : (RkFrameRule){0};
}

// The .eh_frame_hdr that linkers write. Offsets are from its start.
typedef struct {
    uint8_t version, pointer_encoding, count_encoding, table_encoding;
    int32_t eh_frame;
    uint32_t count;
    struct {
        int32_t code, entry;
    } table[];
} Index;

static const uint8_t *find_entry(const Index *index, uintptr_t address)
{
    if (index->version != 1 || (index->pointer_encoding & FORMAT_MASK) != DW_EH_PE_sdata4 ||
        index->count_encoding != DW_EH_PE_udata4 ||
        index->table_encoding != (DW_EH_PE_datarel | DW_EH_PE_sdata4)) {
        return NULL;
    }
    uint32_t low = 0, high = index->count;
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        if ((uintptr_t)index + index->table[middle].code <= address) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low ? (const uint8_t *)index + index->table[low - 1].entry : NULL;
}

typedef struct {
    uintptr_t address;
    const Index *index;
} Search;

static int search_library(struct dl_phdr_info *library, size_t size, void *data)
{
    (void)size;
    Search *search = data;
    const Index *index = NULL;
    bool has_address = false;
    for (size_t i = 0; i < library->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &library->dlpi_phdr[i];
        uintptr_t start = library->dlpi_addr + segment->p_vaddr;
        has_address |= segment->p_type == PT_LOAD && search->address - start < segment->p_memsz;
        index = segment->p_type == PT_GNU_EH_FRAME ? (const Index *)start : index;
    }
    search->index = has_address ? index : NULL;
    return has_address;
}

RkFrameRule rk_frame_rule_find(uintptr_t return_address)
{
    // A call that never returns may be its function's last instruction.
    Search search = {return_address - 1};
    dl_iterate_phdr(search_library, &search);
    const uint8_t *entry = search.index ? find_entry(search.index, search.address) : NULL;
    return entry ? read_rule(entry, search.address) : (RkFrameRule){0};
}
