/* The form is a count of ranks, and a row for each:
 *
 *   row       the changes in row_fields, a bit for each table whose part is not the last row's, and
 *             those parts. The ledger's own fields count as the first table.
 *   part      its index among the parts of that table; if it is new, also its elements and
 * relatives relative  a number in the elements that is a distance from a Base: its element, field
 * and base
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
    int64_t progress;
} Row;

static const RkField row_fields[] = {
    RK_FIELD(Row, bases[BASE_RANK], U32),
    RK_FIELD(Row, bases[BASE_TID], U32),
    RK_FIELD(Row, progress, I64),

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

// The elements of a table.
typedef struct {
    const char *data;
    size_t count;
} Span;

static Span span_of(const RkRankLedger *ledger, const RkLedgerTable *table)
{
    return ledger ? (Span){TABLE(ledger, table)->data, TABLE(ledger, table)->len} : (Span){0};
}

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

// Packs @elements as a part. @last is the same table of the rank before.
static GBytes *make_part(const Writer *writer, const RkLedgerTable *table, Span elements, Span last,
                         bool *is_relative)
{
    g_autofree char *copy = g_memdup2(elements.data, elements.count * table->element_bytes);
    g_autoptr(GArray) relatives = g_array_new(false, false, sizeof(uint32_t[3]));
    for (uint32_t i = 0; i < MIN(elements.count, last.count); i++) {
        for (uint32_t k = 0; table->fields[k].key; k++) {
            size_t offset = i * table->element_bytes + table->fields[k].offset;
            Base base = has_base(&table->fields[k])
                            ? choose_base(writer, G_STRUCT_MEMBER(uint32_t, copy, offset),
                                          G_STRUCT_MEMBER(uint32_t, last.data, offset))
                            : BASE_ZERO;
            if (base != BASE_ZERO) {
                G_STRUCT_MEMBER(uint32_t, copy, offset) -= writer->row.bases[base];
                g_array_append_vals(relatives, (uint32_t[]){i, k, base}, 1);
            }
        }
    }
    RkPacker part = {g_byte_array_new(), writer->packer.texts};
    rk_pack_elements(&part, table->fields, copy, elements.count, table->element_bytes);
    rk_pack_number(&part, relatives->len);
    for (size_t i = 0; i < (size_t)relatives->len * 3; i++) {
        rk_pack_number(&part, g_array_index(relatives, uint32_t, i));
    }
    *is_relative = relatives->len > 0;
    return g_byte_array_free_to_bytes(part.out);
}

// Writes the part with @elements to @out, unless the last row has the same. Returns whether it did.
static bool write_part(const Writer *writer, RkPacker *out, WrittenParts *parts,
                       const RkLedgerTable *table, Span elements, Span last)
{
    guint n_parts = g_hash_table_size(parts->indices);
    if (n_parts > 0 && elements.count == last.count && !parts->is_last_relative &&
        (!last.count || memcmp(elements.data, last.data, last.count * table->element_bytes) == 0)) {
        return false;
    }
    g_autoptr(GBytes) bytes = make_part(writer, table, elements, last, &parts->is_last_relative);
    gpointer found = NULL;
    bool is_known = g_hash_table_lookup_extended(parts->indices, bytes, NULL, &found);
    guint index = is_known ? GPOINTER_TO_UINT(found) : n_parts;
    if (is_known && index == parts->last_index) {
        return false;
    }
    rk_pack_number(out, parts->last_index = index);
    if (!is_known) {
        g_byte_array_append(out->out, g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));
        g_hash_table_insert(parts->indices, g_steal_pointer(&bytes), GUINT_TO_POINTER(index));
    }
    return true;
}

static void write_row(Writer *writer, const RkRankState *state, bool explains)
{
    const RkRankLedger *ledger = state->ledger, *last = writer->row.state.ledger;
    int32_t tid = ledger->callers->len ? g_array_index(ledger->callers, RkCaller, 0).tid : 0;
    writer->last_row = writer->row;
    writer->row = (Row){*state, {0, ledger->rank, tid}, ledger->progress};
    rk_pack_changes(&writer->packer, row_fields, &writer->row, &writer->last_row);
    RkRankLedger own = *ledger;
    own.rank = own.progress = own.cpu_us = 0;
    g_autoptr(GByteArray) bytes = g_byte_array_new();
    RkPacker parts = {bytes};
    uint64_t changed = write_part(writer, &parts, writer->parts, &rk_ledger_own_fields,
                                  (Span){(char *)&own, 1}, (Span){0});
    for (size_t i = 0; i < rk_n_ledger_tables; i++) {
        const RkLedgerTable *table = &rk_ledger_tables[i];
        bool is_sent = explains || !table->explains;
        changed |= (uint64_t)write_part(writer, &parts, &writer->parts[i + 1], table,
                                        span_of(is_sent ? ledger : NULL, table),
                                        span_of(is_sent ? last : NULL, table))
                   << (i + 1);
    }
    rk_pack_number(&writer->packer, changed);
    g_byte_array_append(writer->packer.out, bytes->data, bytes->len);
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

// The parts that have been read of one table.
typedef struct {
    GArray *parts; // Part
    size_t last_index;
} ReadParts;

typedef struct {
    RkUnpacker unpacker;
    ReadParts *tables; // For the ledgers' own fields, and then for each table.
    GArray *no_operations;
    Row row;
} Reader;

static const RkLedgerTable *table_at(size_t slot)
{
    return slot ? &rk_ledger_tables[slot - 1] : &rk_ledger_own_fields;
}

static void read_relative(RkUnpacker *unpacker, const RkLedgerTable *table, Part *part)
{
    size_t n_fields = 0;
    while (table->fields[n_fields].key) {
        n_fields++;
    }
    size_t index = rk_unpack_at_most(unpacker, part->elements->len);
    const RkField *field = &table->fields[rk_unpack_at_most(unpacker, n_fields - 1)];
    Relative relative = {index * table->element_bytes + field->offset,
                         rk_unpack_at_most(unpacker, N_BASES - 1)};
    unpacker->is_damaged |= index == part->elements->len || !has_base(field);
    part->relatives =
        part->relatives ? part->relatives : g_array_new(false, false, sizeof relative);
    g_array_append_vals(part->relatives, &relative, !unpacker->is_damaged);
}

static const Part *read_part(Reader *reader, size_t slot, bool has_changed)
{
    ReadParts *read = &reader->tables[slot];
    RkUnpacker *unpacker = &reader->unpacker;
    if (has_changed) {
        read->last_index = rk_unpack_at_most(unpacker, read->parts->len);
    }
    if (read->last_index == read->parts->len) {
        const RkLedgerTable *table = table_at(slot);
        Part part = {g_array_new(false, true, table->element_bytes)};
        rk_unpack_elements(unpacker, table->fields, part.elements);
        for (size_t left = rk_unpack_count(unpacker); left > 0; left--) {
            read_relative(unpacker, table, &part);
        }
        g_array_append_val(read->parts, part);
    }
    return &g_array_index(read->parts, Part, read->last_index);
}

static GArray *make_table(const Part *part, const RkLedgerTable *table, const Row *row)
{
    if (!part->relatives) {
        return g_array_ref(part->elements);
    }
    GArray *elements = g_array_sized_new(false, false, table->element_bytes, part->elements->len);
    g_array_append_vals(elements, part->elements->data, part->elements->len);
    RK_FOREACH_VALUE (const Relative, relative, part->relatives) {
        G_STRUCT_MEMBER(uint32_t, elements->data, relative->offset) += row->bases[relative->base];
    }
    return elements;
}

// The long histories that @ledger shares with the one before it, @last, have been checked.
static bool is_valid(const Reader *reader, const RkRankLedger *ledger, const RkRankLedger *last)
{
    RkRankLedger unchecked = *ledger;
    if (last && last->size == ledger->size) {
        unchecked.recent = ledger->recent == last->recent ? reader->no_operations : ledger->recent;
        unchecked.tallies =
            ledger->tallies == last->tallies ? reader->no_operations : ledger->tallies;
    }
    return ledger->size && rk_rank_ledger_is_valid(&unchecked);
}

static RkRankState read_row(Reader *reader)
{
    Row *row = &reader->row;
    rk_unpack_changes(&reader->unpacker, row_fields, row);
    uint64_t changed = rk_unpack_number(&reader->unpacker);
    const GArray *own = read_part(reader, 0, changed & 1)->elements;
    RkRankLedger *ledger =
        own->len ? g_memdup2(own->data, sizeof *ledger) : g_new0(RkRankLedger, 1);
    ledger->rank = row->bases[BASE_RANK];
    ledger->progress = row->progress;
    for (size_t slot = 1; slot <= rk_n_ledger_tables; slot++) {
        const RkLedgerTable *table = table_at(slot);
        TABLE(ledger, table) = make_table(read_part(reader, slot, changed >> slot & 1), table, row);
    }
    reader->unpacker.is_damaged |= !is_valid(reader, ledger, row->state.ledger);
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
    g_autofree ReadParts *tables = g_new(ReadParts, rk_n_ledger_tables + 1);
    for (size_t slot = 0; slot <= rk_n_ledger_tables; slot++) {
        tables[slot] = (ReadParts){g_array_new(false, false, sizeof(Part))};
        g_array_set_clear_func(tables[slot].parts, part_clear);
    }
    g_autoptr(GArray) no_operations = g_array_new(false, false, sizeof(RkMpiOperation));
    Reader reader = {rk_unpacker_new(bytes), tables, no_operations};
    size_t count = rk_unpack_count(&reader.unpacker);
    g_autoptr(GArray) states = g_array_sized_new(false, false, sizeof(RkRankState), count);
    g_array_set_clear_func(states, state_clear);
    while (states->len < count && !reader.unpacker.is_damaged) {
        RkRankState state = read_row(&reader);
        g_array_append_val(states, state);
    }
    for (size_t slot = 0; slot <= rk_n_ledger_tables; slot++) {
        g_array_unref(tables[slot].parts);
    }
    return rk_unpacker_finish(&reader.unpacker) ? g_steal_pointer(&states) : NULL;
}
