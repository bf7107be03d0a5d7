#include "node/symbols/device_lines.h"

#include "common/base/text.h"
#include "node/symbols/names.h"

#include <dwarf.h>
#include <string.h>

enum {
    INLINED_CALL = 0x90, // Its operands: the caller's row in this sequence, from 1; the callee.
    MAX_INLINED = 256,
};

typedef struct {
    uint64_t address, end;
    const char *file, *inlined;
    uint32_t line;
    uint32_t caller; // One more than the index of an earlier row, or 0.
} Row;

struct RkDeviceLines {
    GArray *rows;
};

// Past its end it reads zeros.
typedef struct {
    const uint8_t *at, *end;
} Cursor;

typedef struct {
    Cursor code, strings;
    uint8_t instruction_bytes, line_range, first_special;
    int8_t line_base;
    Cursor operand_counts;
    GPtrArray *files; // Interned.
    GArray *rows;
    size_t sequence; // Its first row.
    Row row;
} Program;

static uint64_t take(Cursor *cursor, size_t bytes)
{
    uint64_t value = 0;
    for (size_t i = 0; i < bytes && cursor->at < cursor->end; i++) {
        value |= (uint64_t)*cursor->at++ << 8 * i;
    }
    return value;
}

static uint64_t take_leb(Cursor *cursor, bool is_signed)
{
    uint64_t value = 0, byte = 0x80;
    unsigned shift = 0;
    for (; byte & 0x80 && shift < 64; shift += 7) {
        byte = take(cursor, 1);
        value |= (byte & 0x7f) << shift;
    }
    return is_signed && shift < 64 && byte & 0x40 ? value | UINT64_MAX << shift : value;
}

static Cursor take_part(Cursor *cursor, uint64_t bytes)
{
    Cursor part = {cursor->at, cursor->at + MIN(bytes, (uint64_t)(cursor->end - cursor->at))};
    cursor->at = part.end;
    return part;
}

static const char *take_text(Cursor *cursor)
{
    Cursor part = take_part(cursor, strnlen((const char *)cursor->at, cursor->end - cursor->at));
    g_autofree char *text = g_strndup((const char *)part.at, part.end - part.at);
    take(cursor, 1);
    return rk_text_intern(text);
}

static void read_files(Cursor *header, GPtrArray *files)
{
    g_autoptr(GPtrArray) folders = g_ptr_array_new();
    for (const char *folder; *(folder = take_text(header));) {
        g_ptr_array_add(folders, (gpointer)folder);
    }
    for (const char *name; *(name = take_text(header));) {
        uint64_t folder = take_leb(header, false) - 1;
        take_leb(header, false); // Its time.
        take_leb(header, false); // Its size.
        g_autofree char *path = folder < folders->len && !g_path_is_absolute(name)
                                    ? g_build_filename(folders->pdata[folder], name, NULL)
                                    : g_strdup(name);
        g_ptr_array_add(files, (gpointer)rk_text_intern(path));
    }
}

static void choose_file(Program *program, uint64_t number)
{
    program->row.file = number - 1 < program->files->len ? program->files->pdata[number - 1] : NULL;
}

static void end_row(const Program *program)
{
    if (program->rows->len > program->sequence) {
        g_array_index(program->rows, Row, program->rows->len - 1).end = program->row.address;
    }
}

static void add_row(const Program *program)
{
    end_row(program);
    g_array_append_val(program->rows, program->row);
}

static void begin_sequence(Program *program)
{
    program->sequence = program->rows->len;
    program->row = (Row){.line = 1};
    choose_file(program, 1);
}

static void run_extended(Program *program)
{
    Cursor operands = take_part(&program->code, take_leb(&program->code, false));
    uint64_t opcode = take(&operands, 1);
    if (opcode == DW_LNE_end_sequence) {
        end_row(program);
        begin_sequence(program);
    } else if (opcode == DW_LNE_set_address) {
        program->row.address = take(&operands, sizeof(uint64_t));
    } else if (opcode == INLINED_CALL) {
        uint64_t caller = take_leb(&operands, false);
        Cursor name = program->strings;
        take_part(&name, take_leb(&operands, false));
        bool is_inlined = caller - 1 < program->rows->len - program->sequence;
        program->row.caller = is_inlined ? program->sequence + caller : 0;
        program->row.inlined = is_inlined ? take_text(&name) : NULL;
    }
}

static void run_opcode(Program *program, unsigned opcode)
{
    Row *row = &program->row;
    Cursor *code = &program->code, counts = program->operand_counts;
    if (opcode >= program->first_special) {
        unsigned special = opcode - program->first_special;
        row->address += (uint64_t)(special / program->line_range) * program->instruction_bytes;
        row->line += program->line_base + special % program->line_range;
        add_row(program);
        return;
    }
    switch (opcode) {
    case 0:
        run_extended(program);
        break;
    case DW_LNS_copy:
        add_row(program);
        break;
    case DW_LNS_advance_pc:
        row->address += take_leb(code, false) * program->instruction_bytes;
        break;
    case DW_LNS_advance_line:
        row->line += take_leb(code, true);
        break;
    case DW_LNS_set_file:
        choose_file(program, take_leb(code, false));
        break;
    case DW_LNS_const_add_pc:
        row->address += (uint64_t)((UINT8_MAX - program->first_special) / program->line_range) *
                        program->instruction_bytes;
        break;
    case DW_LNS_fixed_advance_pc:
        row->address += take(code, sizeof(uint16_t));
        break;
    default:
        take_part(&counts, opcode - 1);
        for (uint64_t count = take(&counts, 1); count > 0; count--) {
            take_leb(code, false);
        }
    }
}

// ptxas writes DWARF 2.
static void run_program(Cursor code, Cursor strings, GArray *rows)
{
    uint64_t version = take(&code, sizeof(uint16_t));
    Cursor header = take_part(&code, take(&code, sizeof(uint32_t)));
    g_autoptr(GPtrArray) files = g_ptr_array_new();
    Program program = {code, strings, take(&header, 1), .files = files, .rows = rows};
    take(&header, version < 4 ? 1 : 2);
    program.line_base = (int8_t)take(&header, 1);
    program.line_range = take(&header, 1);
    program.first_special = take(&header, 1);
    if (version > 4 || program.line_range == 0 || program.first_special == 0) {
        return;
    }
    program.operand_counts = take_part(&header, program.first_special - 1);
    read_files(&header, files);
    take_part(&program.strings, take(&header, sizeof(uint32_t))); // Where its own strings begin.
    begin_sequence(&program);
    while (program.code.at < program.code.end) {
        run_opcode(&program, take(&program.code, 1));
    }
}

static Cursor open_bytes(GBytes *bytes)
{
    gsize size = 0;
    const uint8_t *data = g_bytes_get_data(bytes, &size);
    data = data ? data : (const uint8_t *)"";
    return (Cursor){data, data + size};
}

RkDeviceLines *rk_device_lines_new(GBytes *programs, GBytes *strings)
{
    RkDeviceLines lines = {g_array_new(false, false, sizeof(Row))};
    for (Cursor all = open_bytes(programs); all.at < all.end;) {
        run_program(take_part(&all, take(&all, sizeof(uint32_t))), open_bytes(strings), lines.rows);
    }
    return g_memdup2(&lines, sizeof lines);
}

void rk_device_lines_free(RkDeviceLines *lines)
{
    if (lines) {
        g_array_unref(lines->rows);
        g_free(lines);
    }
}

void rk_device_lines_describe(const RkDeviceLines *lines, uint64_t address, RkFrame base,
                              GArray *frames)
{
    const Row *rows = (const Row *)lines->rows->data, *row = NULL;
    for (size_t i = 0; i < lines->rows->len && !row; i++) {
        row = address >= rows[i].address && address < rows[i].end ? &rows[i] : NULL;
    }
    size_t first = frames->len;
    for (; row && row->caller && frames->len - first < MAX_INLINED; row = &rows[row->caller - 1]) {
        const char *language = NULL;
        RkFrame inlined = {
            *row->inlined ? rk_name_from_symbol(row->inlined, false, &language) : NULL, row->file,
            .language = base.language, .line = row->file ? row->line : 0, .inlined = true};
        g_array_insert_val(frames, first, inlined);
    }
    if (row && row->file) {
        base.file = row->file;
        base.line = row->line;
    }
    g_array_insert_val(frames, first, base);
}
