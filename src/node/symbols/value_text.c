#include "node/symbols/value_text.h"

#include "common/base/text.h"
#include "common/model/frame.h"
#include "node/symbols/scalar_text.h"
#include "node/symbols/secrets.h"

#include <dwarf.h>
#include <inttypes.h>
#include <string.h>

enum {
    MAX_CHARACTERS = 48,
    MAX_SUMMED_BYTES = 1 << 20,
    MAX_DIMENSIONS = 15,
    MAX_REFERENCES = 4,
};

typedef struct {
    RkFrameState *state;
    const char *name;
    GString *text;
    bool is_fortran;
} Writer;

static RkValueOutcome put(const Writer *writer, RkValueOutcome outcome, const char *text)
{
    g_string_assign(writer->text, text);
    return outcome;
}

static RkValueOutcome put_lost(const Writer *writer, const RkObject *object)
{
    g_string_printf(writer->text,
                    object->is_in_memory ? "<cannot read 0x%" PRIx64 ">" : "<optimized out>",
                    object->address);
    return RK_VALUE_LOST;
}

// What the pause has not copied is read late: another pause for each long string would cost the job
// more than a string that has just changed costs the user. Returns whether any byte from @n_shown
// on is more than a blank.
static bool append_checksum(GString *text, RkMemory *memory, const RkObject *object,
                            uint64_t length, bool ends_at_zero, size_t n_shown)
{
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_MD5);
    bool has_more = false;
    uint64_t done = 0;
    while (object->is_in_memory && done < MIN(length, MAX_SUMMED_BYTES)) {
        char page[RK_PAGE_BYTES];
        uint64_t address = object->address + done;
        size_t size = MIN(length - done, sizeof page - address % sizeof page);
        if (rk_memory_read_constant(memory, address, page, size) != size) {
            break;
        }
        size_t used = ends_at_zero ? strnlen(page, size) : size;
        length = used < size ? done + used : length;
        for (size_t i = 0; i < used && !has_more; i++) {
            has_more = done + i >= n_shown && page[i] != ' ';
        }
        g_checksum_update(checksum, (guchar *)page, (gssize)used);
        done += used;
    }
    rk_frame_append_checksum(text, checksum, done < length);
    return has_more || done < length;
}

// Reads a byte at a time, since the string may end right before a page that is not mapped. It has
// @length bytes, or ends at a zero. Fails for bytes that are no text.
static bool put_string(const Writer *writer, const RkObject *object, uint64_t length,
                       bool ends_at_zero)
{
    char bytes[MAX_CHARACTERS + 2] = {0};
    size_t count = 0;
    for (; count < MIN(length, MAX_CHARACTERS + 1); count++) {
        RkObject rest = rk_object_skip(object, count);
        if (!rk_frame_state_read(writer->state, &rest, &bytes[count], 1)) {
            return false;
        }
        if (!bytes[count]) {
            break;
        }
    }
    bool is_cut =
        count > MAX_CHARACTERS || (!ends_at_zero && !writer->is_fortran && count < length);
    if (count > MAX_CHARACTERS) {
        // The last character may have only some of its bytes.
        *(g_utf8_find_prev_char(bytes, bytes + count) ?: bytes + count) = '\0';
    }
    g_autoptr(GString) checksum = g_string_new(NULL);
    if (is_cut) {
        bool has_more = append_checksum(checksum, writer->state->snapshot->memory, object, length,
                                        ends_at_zero, strlen(bytes));
        is_cut = has_more || !writer->is_fortran;
    }
    // Fortran fills a string up with blanks.
    if (writer->is_fortran) {
        g_strchomp(bytes);
    }
    if (!g_utf8_validate(bytes, -1, NULL)) {
        return false;
    }
    g_autofree char *printable = rk_text_printable(bytes);
    char quote = writer->is_fortran ? '\'' : '"';
    g_string_printf(writer->text, "%c%s%s%c%s", quote, printable, is_cut ? "…" : "", quote,
                    is_cut ? checksum->str : "");
    if (rk_string_may_be_secret(writer->name, writer->text->str)) {
        g_string_assign(writer->text, RK_HIDDEN_TEXT);
    }
    return true;
}

static bool has_characters(Dwarf_Die *type)
{
    Dwarf_Die element;
    return rk_scope_find_type(type, &element) && g_strcmp0(dwarf_diename(&element), "char") == 0;
}

static bool is_unmapped(const RkSnapshot *snapshot, uint64_t address)
{
    // The maps are older than the pause, and a pointer may stand just past its array.
    char byte;
    return address && !snapshot->core_path && !rk_maps_find(snapshot->maps, address) &&
           !rk_maps_find(snapshot->maps, address - 1) &&
           !rk_memory_read_constant(snapshot->memory, address, &byte, 1);
}

static RkValueOutcome put_pointer(const Writer *writer, RkValue *value)
{
    RkObject target = {.is_in_memory = true};
    if (!rk_frame_state_read(writer->state, &value->object, &target.address, sizeof(uint64_t))) {
        return put_lost(writer, &value->object);
    }
    // A string that has to be copied in a second snapshot is not worth losing the pointer for.
    bool had_missed = writer->state->has_missed_memory;
    if (!target.address || !has_characters(&value->type) ||
        !put_string(writer, &target, UINT64_MAX, true) || writer->state->has_missed_memory) {
        writer->state->has_missed_memory = had_missed;
        g_string_printf(writer->text, "0x%" PRIx64 "%s", target.address,
                        is_unmapped(writer->state->snapshot, target.address) ? " <unmapped>" : "");
    }
    return RK_VALUE_SHOWN;
}

static bool find_string_length(RkFrameState *state, Dwarf_Die *type, uint64_t *length)
{
    Dwarf_Attribute attribute;
    Dwarf_Die variable;
    if (!dwarf_attr(type, DW_AT_string_length, &attribute)) {
        return rk_scope_read_constant(type, DW_AT_byte_size, length);
    }
    if (dwarf_formref_die(&attribute, &variable)) {
        return rk_frame_state_compute(state, type, DW_AT_string_length, 0, (int64_t *)length);
    }
    // The attribute locates the length, and a size is that of the length itself.
    uint64_t size = sizeof *length;
    RkObject object;
    *length = 0;
    if (!rk_scope_read_constant(type, DW_AT_string_length_byte_size, &size)) {
        rk_scope_read_constant(type, DW_AT_byte_size, &size);
    }
    return size <= sizeof *length &&
           rk_frame_state_locate_by(state, type, DW_AT_string_length, &object) &&
           rk_frame_state_read(state, &object, length, size);
}

static RkValueOutcome put_fortran_string(const Writer *writer, RkValue *value)
{
    uint64_t length;
    char first;
    if (!find_string_length(writer->state, &value->type, &length)) {
        return put_lost(writer, &(RkObject){0});
    }
    if (length && !rk_frame_state_read(writer->state, &value->object, &first, 1)) {
        return put_lost(writer, &value->object);
    }
    return put_string(writer, &value->object, length, false) ? RK_VALUE_SHOWN : RK_VALUE_NOT_SIMPLE;
}

static void append_bound(const Writer *writer, Dwarf_Die *range, unsigned name, uint64_t descriptor)
{
    int64_t bound;
    if (!dwarf_hasattr(range, name)) {
        g_string_append(writer->text, name == DW_AT_lower_bound ? "1" : "*");
    } else if (rk_frame_state_compute(writer->state, range, name, descriptor, &bound)) {
        g_string_append_printf(writer->text, "%" PRId64, bound);
    } else {
        g_string_append_c(writer->text, '?');
    }
}

static RkValueOutcome put_fortran_array(const Writer *writer, RkValue *value)
{
    uint64_t descriptor = value->object.is_in_memory ? value->object.address : 0;
    bool is_pointer = dwarf_hasattr(&value->type, DW_AT_associated);
    unsigned status = is_pointer ? DW_AT_associated : DW_AT_allocated;
    int64_t exists = 1;
    if (dwarf_hasattr(&value->type, status) &&
        !rk_frame_state_compute(writer->state, &value->type, status, descriptor, &exists)) {
        return put_lost(writer, &value->object);
    }
    if (!exists) {
        return put(writer, RK_VALUE_SHOWN, is_pointer ? "<not associated>" : "<not allocated>");
    }
    Dwarf_Die range;
    size_t count = 0;
    for (int more = dwarf_child(&value->type, &range);
         more == 0 && dwarf_tag(&range) == DW_TAG_subrange_type && count < MAX_DIMENSIONS;
         more = dwarf_siblingof(&range, &range)) {
        g_string_append(writer->text, count++ ? "," : "<array(");
        append_bound(writer, &range, DW_AT_lower_bound, descriptor);
        g_string_append_c(writer->text, ':');
        append_bound(writer, &range, DW_AT_upper_bound, descriptor);
    }
    g_string_append(writer->text, ")>");
    return strpbrk(writer->text->str, "0123456789") ? RK_VALUE_EXTENT : RK_VALUE_NOT_SIMPLE;
}

static RkValueOutcome put_c_array(const Writer *writer, RkValue *value)
{
    Dwarf_Die range;
    uint64_t size;
    if (!has_characters(&value->type) || dwarf_child(&value->type, &range) != 0) {
        return RK_VALUE_NOT_SIMPLE;
    }
    bool has_bound = rk_scope_read_constant(&range, DW_AT_upper_bound, &size);
    bool is_string = (has_bound || rk_scope_read_constant(&range, DW_AT_count, &size)) &&
                     dwarf_siblingof(&range, &range) != 0;
    return is_string && put_string(writer, &value->object, size + has_bound, true)
               ? RK_VALUE_SHOWN
               : RK_VALUE_NOT_SIMPLE;
}

// Reads the word in the member @inner of the member @outer of @value.
static bool read_member(RkFrameState *state, RkValue *value, const char *outer, const char *inner,
                        uint64_t *word)
{
    return (!outer || rk_value_select_member(state, value, outer)) &&
           rk_value_select_member(state, value, inner) &&
           rk_frame_state_read(state, &value->object, word, sizeof *word);
}

// Knows libstdc++'s string and vector by their members.
static RkValueOutcome put_container(const Writer *writer, const RkValue *value)
{
    RkFrameState *state = writer->state;
    RkValue first = *value, second = *value;
    const char *name = dwarf_diename(&first.type);
    uint64_t start, end;
    Dwarf_Die element;
    Dwarf_Word size;
    if (rk_text_matches(name, "basic_string<char,*") &&
        read_member(state, &first, "_M_dataplus", "_M_p", &start) &&
        read_member(state, &second, NULL, "_M_string_length", &end) &&
        put_string(writer, &(RkObject){true, start}, end, false)) {
        return RK_VALUE_SHOWN;
    }
    if (rk_text_matches(name, "vector<*") &&
        read_member(state, &first, "_M_impl", "_M_start", &start) &&
        read_member(state, &second, "_M_impl", "_M_finish", &end) &&
        rk_type_is_pointer(&first.type) && rk_scope_find_type(&first.type, &element) &&
        dwarf_aggregate_size(&element, &size) == 0 && size && start <= end &&
        (end - start) % size == 0) {
        g_string_printf(writer->text, "<size %" PRIu64 ">", (end - start) / size);
        return RK_VALUE_EXTENT;
    }
    return RK_VALUE_NOT_SIMPLE;
}

static RkValueOutcome put_plain(const Writer *writer, RkValue *value)
{
    uint8_t bytes[RK_MAX_SCALAR_BYTES];
    size_t size = rk_scalar_size(&value->type);
    if (size && !rk_frame_state_read(writer->state, &value->object, bytes, size)) {
        return put_lost(writer, &value->object);
    }
    if (size) {
        rk_scalar_append(writer->text, &value->type, bytes, writer->is_fortran);
        return RK_VALUE_SHOWN;
    }
    switch (dwarf_tag(&value->type)) {
    case DW_TAG_pointer_type:
        return put_pointer(writer, value);
    case DW_TAG_string_type:
        return put_fortran_string(writer, value);
    case DW_TAG_array_type:
        return (writer->is_fortran ? put_fortran_array : put_c_array)(writer, value);
    case DW_TAG_class_type:
    case DW_TAG_structure_type:
        return put_container(writer, value);
    default:
        return RK_VALUE_NOT_SIMPLE;
    }
}

// A reference, and a pointer in Fortran, stand for their targets.
static RkValueOutcome put_value(const Writer *writer, RkValue *value)
{
    if (value->is_absent) {
        return put(writer, RK_VALUE_SHOWN, "<absent>");
    }
    for (int depth = 0; depth < MAX_REFERENCES && rk_type_is_pointer(&value->type) &&
                        (writer->is_fortran || dwarf_tag(&value->type) != DW_TAG_pointer_type);
         depth++) {
        uint64_t address;
        if (!rk_frame_state_read(writer->state, &value->object, &address, sizeof address)) {
            return put_lost(writer, &value->object);
        }
        if (!address) {
            return put(writer, RK_VALUE_SHOWN, writer->is_fortran ? "null()" : "<null reference>");
        }
        if (!rk_value_dereference(writer->state, value)) {
            break;
        }
    }
    return put_plain(writer, value);
}

RkValueOutcome rk_value_format(RkFrameState *state, RkValue value, const char *name, GString *text)
{
    Writer writer = {state, name, g_string_truncate(text, 0),
                     rk_scope_is_fortran(&state->function)};
    RkValueOutcome outcome = put_value(&writer, &value);
    return outcome != RK_VALUE_NOT_SIMPLE && state->has_missed_memory
               ? put(&writer, RK_VALUE_LOST, "<not read in time>")
               : outcome;
}
