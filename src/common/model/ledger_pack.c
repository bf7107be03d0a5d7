/* The form is a count of ranks, and a row for each:
 *
 *   row      the changes in row_fields, a part with the ledger's own fields, a part for each table
 *   part     its index among the parts of that table; if it is new, also a count and its elements
 *   element  its fields. One that could hold a rank or a thread's id has a Base before it, and is
 *            the distance from that.
 */
#include "common/model/ledger_pack.h"

#include "common/base/scoped.h"
#include "common/model/packing.h"

#include <string.h>

typedef enum {
    BASE_ZERO,
    BASE_RANK,
    BASE_TID,
    N_BASES,
} Base;

// What differs from rank to rank.
typedef struct {
    RkRankState state;
    uint32_t bases[N_BASES];
    int64_t progress, cpu_us;
} Row;

static const RkField row_fields[] = {
    RK_FIELD(Row, bases[BASE_RANK], U32),
    RK_FIELD(Row, bases[BASE_TID], U32),
    RK_FIELD(Row, progress, I64),
    RK_FIELD(Row, cpu_us, I64),
    RK_FIELD(Row, state.still, BOOL),
    RK_FIELD(Row, state.polling, BOOL),
    RK_FIELD(Row, state.busy, BOOL),
    RK_FIELD(Row, state.settled, BOOL),
    RK_FIELD(Row, state.still_us, I64),
    RK_FIELD(Row, state.ran_us, I64),
    {NULL},
};

#define TABLE(ledger, table) G_STRUCT_MEMBER(GArray *, ledger, (table)->offset)

static bool has_base(const RkField *field)
{
    return field->type == RK_FIELD_I32 || field->type == RK_FIELD_U32;
}

// The parts that have been written of one table.
typedef struct {
    GHashTable *indices; // By a part's bytes.
    guint last_index;
    bool is_last_relative;
} WrittenParts;

typedef struct {
    RkPacker packer;
    WrittenParts *parts; // For the ledgers' own fields, and then for each table.
    Row row, last_row;
} Writer;

// Returns the base from which the rank before has its value @last at the same distance.
static Base choose_base(const Writer *writer, uint32_t value, uint32_t last)
{
    for (Base base = 0; base < N_BASES; base++) {
        if (value - writer->row.bases[base] == last - writer->last_row.bases[base]) {
            return base;
        }
    }
    return BASE_ZERO;
}

// @last is the same element of the rank before, or NULL. Returns whether a number is relative.
static bool write_element(const Writer *writer, RkPacker *packer, const RkField *fields,
                          const char *element, const char *last)
{
    bool is_relative = false;
    for (const RkField *field = fields; field->key; field++) {
        if (field->type == RK_FIELD_TEXT) {
            rk_pack_text(packer, G_STRUCT_MEMBER(const char *, element, field->offset));
        } else if (has_base(field)) {
            uint32_t value = rk_field_number(field, element);
            Base base = last ? choose_base(writer, value, rk_field_number(field, last)) : BASE_ZERO;
            rk_pack_number(packer, base);
            rk_pack_number(packer, (int32_t)(value - writer->row.bases[base]));
            is_relative |= base != BASE_ZERO;
        } else {
            rk_pack_number(packer, rk_field_number(field, element));
        }
    }
    return is_relative;
}

// @last is the same table of the rank before.
static void write_part(Writer *writer, WrittenParts *parts, const RkLedgerTable *table,
                       GArray elements, GArray last)
{
    if (elements.len && elements.len == last.len && !parts->is_last_relative &&
        memcmp(elements.data, last.data, elements.len * table->element_bytes) == 0) {
        rk_pack_number(&writer->packer, parts->last_index);
        return;
    }
    RkPacker body = {g_byte_array_new(), writer->packer.texts};
    rk_pack_number(&body, elements.len);
    parts->is_last_relative = false;
    for (size_t i = 0; i < elements.len; i++) {
        size_t offset = i * table->element_bytes;
        parts->is_last_relative |=
            write_element(writer, &body, table->fields, elements.data + offset,
                          i < last.len ? last.data + offset : NULL);
    }
    g_autoptr(GBytes) bytes = g_byte_array_free_to_bytes(body.out);
    gpointer index = NULL;
    bool is_known = g_hash_table_lookup_extended(parts->indices, bytes, NULL, &index);
    index = is_known ? index : GUINT_TO_POINTER(g_hash_table_size(parts->indices));
    rk_pack_number(&writer->packer, parts->last_index = GPOINTER_TO_UINT(index));
    if (!is_known) {
        g_byte_array_append(writer->packer.out, g_bytes_get_data(bytes, NULL),
                            g_bytes_get_size(bytes));
        g_hash_table_insert(parts->indices, g_steal_pointer(&bytes), index);
    }
}

static void write_row(Writer *writer, const RkRankState *state, bool explains)
{
    const RkRankLedger *ledger = state->ledger, *last = writer->row.state.ledger;
    int32_t tid = ledger->callers->len ? g_array_index(ledger->callers, RkCaller, 0).tid : 0;
    writer->last_row = writer->row;
    writer->row = (Row){*state, {0, ledger->rank, tid}, ledger->progress, ledger->cpu_us};
    rk_pack_changes(&writer->packer, row_fields, &writer->row, &writer->last_row);
    RkRankLedger own = *ledger;
    own.rank = own.progress = own.cpu_us = 0;
    write_part(writer, writer->parts, &rk_ledger_own_fields, (GArray){(char *)&own, 1},
               (GArray){0});
    for (size_t i = 0; i < rk_n_ledger_tables; i++) {
        const RkLedgerTable *table = &rk_ledger_tables[i];
        write_part(writer, &writer->parts[i + 1], table,
                   explains || !table->explains ? *TABLE(ledger, table) : (GArray){0},
                   last ? *TABLE(last, table) : (GArray){0});
    }
}

GBytes *rk_ledgers_pack(const GArray *states, bool explains)
{
    g_autofree WrittenParts *parts = g_new0(WrittenParts, rk_n_ledger_tables + 1);
    for (size_t i = 0; i <= rk_n_ledger_tables; i++) {
        parts[i].indices =
            g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL);
    }
    Writer writer = {rk_packer_new(), parts};
    rk_pack_number(&writer.packer, states->len);
    RK_FOREACH_VALUE (const RkRankState, state, states) {
        write_row(&writer, state, explains);
    }
    for (size_t i = 0; i <= rk_n_ledger_tables; i++) {
        g_hash_table_unref(parts[i].indices);
    }
    return rk_packer_finish(&writer.packer);
}

// A number in a part to which each rank adds its own base.
typedef struct {
    size_t offset;
    Base base;
} Relative;

typedef struct {
    GArray *elements;
    GArray *relatives; // Or NULL.
} Part;

typedef struct {
    RkUnpacker unpacker;
    GPtrArray *parts; // For the ledgers' own fields, and then for each table, a GArray of Part.
    Row row;
} Reader;

static void read_element(RkUnpacker *unpacker, Part *part, const RkLedgerTable *table)
{
    size_t offset = part->elements->len * table->element_bytes;
    g_array_set_size(part->elements, part->elements->len + 1);
    for (const RkField *field = table->fields; field->key; field++) {
        Base base = has_base(field) ? rk_unpack_at_most(unpacker, N_BASES - 1) : BASE_ZERO;
        rk_unpack_field(unpacker, field, part->elements->data + offset);
        if (base != BASE_ZERO) {
            part->relatives =
                part->relatives ? part->relatives : g_array_new(false, false, sizeof(Relative));
            g_array_append_vals(part->relatives, &(Relative){offset + field->offset, base}, 1);
        }
    }
}

static const Part *read_part(Reader *reader, size_t slot, const RkLedgerTable *table)
{
    GArray *parts = reader->parts->pdata[slot];
    size_t index = rk_unpack_at_most(&reader->unpacker, parts->len);
    if (index == parts->len) {
        size_t count = rk_unpack_count(&reader->unpacker);
        Part part = {g_array_sized_new(false, true, table->element_bytes, count)};
        while (part.elements->len < count && !reader->unpacker.is_damaged) {
            read_element(&reader->unpacker, &part, table);
        }
        g_array_append_val(parts, part);
    }
    return &g_array_index(parts, Part, index);
}

static GArray *read_table(Reader *reader, size_t slot, const RkLedgerTable *table)
{
    const Part *part = read_part(reader, slot, table);
    if (!part->relatives) {
        return g_array_ref(part->elements);
    }
    GArray *elements = g_array_sized_new(false, false, table->element_bytes, part->elements->len);
    g_array_append_vals(elements, part->elements->data, part->elements->len);
    RK_FOREACH_VALUE (const Relative, relative, part->relatives) {
        G_STRUCT_MEMBER(uint32_t, elements->data, relative->offset) +=
            reader->row.bases[relative->base];
    }
    return elements;
}

static RkRankState read_row(Reader *reader)
{
    Row *row = &reader->row;
    for (const RkField *field = row_fields; field->key; field++) {
        rk_unpack_field(&reader->unpacker, field, row);
    }
    const GArray *own = read_part(reader, 0, &rk_ledger_own_fields)->elements;
    RkRankLedger *ledger =
        own->len ? g_memdup2(own->data, sizeof *ledger) : g_new0(RkRankLedger, 1);
    ledger->rank = row->bases[BASE_RANK];
    ledger->progress = row->progress;
    ledger->cpu_us = row->cpu_us;
    for (size_t i = 0; i < rk_n_ledger_tables; i++) {
        TABLE(ledger, &rk_ledger_tables[i]) = read_table(reader, i + 1, &rk_ledger_tables[i]);
    }
    reader->unpacker.is_damaged |= !ledger->size || !rk_rank_ledger_is_valid(ledger);
    row->state.ledger = ledger;
    return row->state;
}

static void part_clear(gpointer data)
{
    Part *part = data;
    g_array_unref(part->elements);
    g_clear_pointer(&part->relatives, g_array_unref);
}

static void state_clear(gpointer state)
{
    rk_rank_ledger_free((RkRankLedger *)((RkRankState *)state)->ledger);
}

GArray *rk_ledgers_unpack(GBytes *bytes)
{
    g_autoptr(GPtrArray) parts = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    while (parts->len <= rk_n_ledger_tables) {
        g_ptr_array_add(parts, g_array_new(false, false, sizeof(Part)));
        g_array_set_clear_func(parts->pdata[parts->len - 1], part_clear);
    }
    Reader reader = {rk_unpacker_new(bytes), parts};
    size_t count = rk_unpack_count(&reader.unpacker);
    g_autoptr(GArray) states = g_array_sized_new(false, false, sizeof(RkRankState), count);
    g_array_set_clear_func(states, state_clear);
    while (states->len < count && !reader.unpacker.is_damaged) {
        RkRankState state = read_row(&reader);
        g_array_append_val(states, state);
    }
    return rk_unpacker_finish(&reader.unpacker) ? g_steal_pointer(&states) : NULL;
}
