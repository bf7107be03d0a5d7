/* The form is a row for each rank, of numbers with seven bits to a byte:
 *
 *   row     the numbers of row_fields, a part with the ledger's own fields, a part for each table
 *   part    its index among the parts of that table; if it is new, also a count and its elements
 *   element for each field a text or an integer
 *   text    0 for NULL, or 1 + its index among all texts; if it is new, also a length and its bytes
 *   integer a Base, and the distance from it
 */
#include "common/model/ledger_pack.h"

#include "common/base/scoped.h"
#include "common/base/text.h"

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
    int64_t bases[N_BASES];
    int64_t progress, cpu_us;
} Row;

static const RkField row_fields[] = {
    RK_FIELD(Row, bases[BASE_RANK], I64),
    RK_FIELD(Row, bases[BASE_TID], I64),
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

static uint64_t load(RkFieldType type, const char *at)
{
    switch (type) {
    case RK_FIELD_BOOL:
        return *(const bool *)at;
    case RK_FIELD_I32:
        return (uint64_t)(int64_t) * (const int32_t *)at;
    case RK_FIELD_U32:
    case RK_FIELD_ENUM:
        return *(const uint32_t *)at;
    default:
        g_assert(type == RK_FIELD_I64 || type == RK_FIELD_ADDRESS);
        return *(const uint64_t *)at;
    }
}

static void store(RkFieldType type, char *at, uint64_t value)
{
    if (type == RK_FIELD_BOOL) {
        *(bool *)at = value;
    } else if (type == RK_FIELD_I64 || type == RK_FIELD_ADDRESS) {
        *(uint64_t *)at = value;
    } else {
        *(uint32_t *)at = (uint32_t)value;
    }
}

typedef struct {
    GByteArray *out;
    GHashTable *texts; // From an interned text to 1 + its index.
    GHashTable *parts; // From a part's bytes, after its table's number, to its index.
    guint *n_parts;    // By table, after the count for the ledgers' own fields.
    Row row, last_row;
} Packer;

// Small numbers of either sign take few bytes.
static void put(GByteArray *out, uint64_t value)
{
    guint8 bytes[10];
    guint length = 0;
    uint64_t rest = value << 1 ^ -(value >> 63);
    for (; rest >= 0x80; rest >>= 7) {
        bytes[length++] = (rest & 0x7f) | 0x80;
    }
    bytes[length++] = rest;
    g_byte_array_append(out, bytes, length);
}

// @key gets the same, but without the bytes of a text that is new.
static void put_text(const Packer *packer, GByteArray *out, GByteArray *key, const char *text)
{
    guint number = text ? GPOINTER_TO_UINT(g_hash_table_lookup(packer->texts, text)) : 0;
    bool is_new = text && !number;
    if (is_new) {
        number = g_hash_table_size(packer->texts) + 1;
        g_hash_table_insert(packer->texts, (gpointer)text, GUINT_TO_POINTER(number));
    }
    put(key, number);
    put(out, number);
    if (is_new) {
        put(out, strlen(text));
        g_byte_array_append(out, (const guint8 *)text, strlen(text));
    }
}

// Returns the base from which the rank before has its value @last at the same distance.
static Base choose_base(const Packer *packer, uint64_t value, uint64_t last)
{
    for (Base base = 0; base < N_BASES; base++) {
        if (value - packer->row.bases[base] == last - packer->last_row.bases[base]) {
            return base;
        }
    }
    return BASE_ZERO;
}

static void put_element(const Packer *packer, GByteArray *out, GByteArray *key,
                        const RkField *fields, const char *element, const char *last)
{
    for (const RkField *field = fields; field->key; field++) {
        if (field->type == RK_FIELD_TEXT) {
            put_text(packer, out, key, *(const char *const *)(element + field->offset));
            continue;
        }
        uint64_t value = load(field->type, element + field->offset);
        // Ranks and thread ids have 32 bits. Other numbers follow them only by chance.
        Base base = last && (field->type == RK_FIELD_I32 || field->type == RK_FIELD_U32)
                        ? choose_base(packer, value, load(field->type, last + field->offset))
                        : BASE_ZERO;
        guint start = out->len;
        put(out, base);
        put(out, value - packer->row.bases[base]);
        g_byte_array_append(key, out->data + start, out->len - start);
    }
}

// @last is the same table of the rank before.
static void put_part(Packer *packer, size_t slot, const RkLedgerTable *table, GArray elements,
                     GArray last)
{
    g_autoptr(GByteArray) body = g_byte_array_new();
    GByteArray *key = g_byte_array_new();
    put(key, slot);
    put(body, elements.len);
    for (size_t i = 0; i < elements.len; i++) {
        size_t offset = i * table->element_bytes;
        put_element(packer, body, key, table->fields, elements.data + offset,
                    i < last.len ? last.data + offset : NULL);
    }
    g_autoptr(GBytes) bytes = g_byte_array_free_to_bytes(key);
    gpointer index = NULL;
    if (g_hash_table_lookup_extended(packer->parts, bytes, NULL, &index)) {
        put(packer->out, GPOINTER_TO_UINT(index));
        return;
    }
    put(packer->out, packer->n_parts[slot]);
    g_byte_array_append(packer->out, body->data, body->len);
    g_hash_table_insert(packer->parts, g_steal_pointer(&bytes),
                        GUINT_TO_POINTER(packer->n_parts[slot]++));
}

static void put_row(Packer *packer, const RkRankState *state, bool explains)
{
    const RkRankLedger *ledger = state->ledger, *last = packer->row.state.ledger;
    int32_t tid = ledger->callers->len ? g_array_index(ledger->callers, RkCaller, 0).tid : 0;
    packer->last_row = packer->row;
    packer->row = (Row){*state, {0, ledger->rank, tid}, ledger->progress, ledger->cpu_us};
    for (const RkField *field = row_fields; field->key; field++) {
        put(packer->out, load(field->type, (char *)&packer->row + field->offset) -
                             load(field->type, (char *)&packer->last_row + field->offset));
    }
    RkRankLedger own = *ledger;
    own.rank = own.progress = own.cpu_us = 0;
    put_part(packer, 0, &rk_ledger_own_fields, (GArray){(char *)&own, 1}, (GArray){0});
    for (size_t i = 0; i < rk_n_ledger_tables; i++) {
        const RkLedgerTable *table = &rk_ledger_tables[i];
        put_part(packer, i + 1, table,
                 explains || !table->explains ? *TABLE(ledger, table) : (GArray){0},
                 last ? *TABLE(last, table) : (GArray){0});
    }
}

GBytes *rk_ledgers_pack(const GArray *states, bool explains)
{
    g_autoptr(GHashTable) texts = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) parts =
        g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL);
    g_autofree guint *n_parts = g_new0(guint, rk_n_ledger_tables + 1);
    Packer packer = {g_byte_array_new(), texts, parts, n_parts};
    put(packer.out, states->len);
    RK_FOREACH_VALUE (const RkRankState, state, states) {
        put_row(&packer, state, explains);
    }
    return g_byte_array_free_to_bytes(packer.out);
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
    const guint8 *next, *end;
    bool is_damaged;
    GPtrArray *texts;
    GPtrArray *parts; // For each table, after the ledgers' own fields, a GArray of Part.
    Row row;
} Unpacker;

static uint64_t get(Unpacker *unpacker)
{
    uint64_t rest = 0;
    for (unsigned shift = 0; shift < 64 && unpacker->next < unpacker->end; shift += 7) {
        guint8 byte = *unpacker->next++;
        rest |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80) {
            return rest >> 1 ^ -(rest & 1);
        }
    }
    unpacker->is_damaged = true;
    return 0;
}

static uint64_t get_at_most(Unpacker *unpacker, uint64_t limit)
{
    uint64_t value = get(unpacker);
    unpacker->is_damaged |= value > limit;
    return unpacker->is_damaged ? 0 : value;
}

// Each thing that is counted takes a byte at least.
static size_t get_count(Unpacker *unpacker)
{
    uint64_t count = get(unpacker);
    unpacker->is_damaged |= count > (uint64_t)(unpacker->end - unpacker->next);
    return unpacker->is_damaged ? 0 : count;
}

static const char *get_text(Unpacker *unpacker)
{
    size_t number = get_at_most(unpacker, unpacker->texts->len + 1);
    if (number > unpacker->texts->len) {
        size_t length = get_count(unpacker);
        g_autofree char *text = g_strndup((const char *)unpacker->next, length);
        unpacker->next += length;
        g_ptr_array_add(unpacker->texts, (gpointer)rk_text_intern(text));
    }
    return number ? unpacker->texts->pdata[number - 1] : NULL;
}

static void get_field(Unpacker *unpacker, Part *part, const RkField *field, size_t offset)
{
    char *at = part->elements->data + offset;
    if (field->type == RK_FIELD_TEXT) {
        *(const char **)at = get_text(unpacker);
        unpacker->is_damaged |= field->required && !*(const char **)at;
        return;
    }
    bool may_be_relative = field->type == RK_FIELD_I32 || field->type == RK_FIELD_U32;
    Relative relative = {offset, get_at_most(unpacker, may_be_relative ? N_BASES - 1 : BASE_ZERO)};
    uint64_t value = get(unpacker);
    store(field->type, at, value);
    if (field->type == RK_FIELD_ENUM) {
        unpacker->is_damaged |= value >= g_strv_length((char **)field->enumeration->values);
    }
    if (relative.base != BASE_ZERO) {
        part->relatives =
            part->relatives ? part->relatives : g_array_new(false, false, sizeof relative);
        g_array_append_val(part->relatives, relative);
    }
}

static const Part *get_part(Unpacker *unpacker, size_t slot, const RkLedgerTable *table)
{
    GArray *parts = unpacker->parts->pdata[slot];
    size_t index = get_at_most(unpacker, parts->len);
    if (index == parts->len) {
        size_t count = get_count(unpacker);
        Part part = {g_array_sized_new(false, true, table->element_bytes, count)};
        for (size_t i = 0; i < count && !unpacker->is_damaged; i++) {
            g_array_set_size(part.elements, i + 1);
            for (const RkField *field = table->fields; field->key; field++) {
                get_field(unpacker, &part, field, i * table->element_bytes + field->offset);
            }
        }
        g_array_append_val(parts, part);
    }
    return &g_array_index(parts, Part, index);
}

static GArray *get_table(Unpacker *unpacker, size_t slot, const RkLedgerTable *table)
{
    const Part *part = get_part(unpacker, slot, table);
    if (!part->relatives) {
        return g_array_ref(part->elements);
    }
    GArray *elements = g_array_sized_new(false, false, table->element_bytes, part->elements->len);
    g_array_append_vals(elements, part->elements->data, part->elements->len);
    RK_FOREACH_VALUE (const Relative, relative, part->relatives) {
        *(uint32_t *)(elements->data + relative->offset) += unpacker->row.bases[relative->base];
    }
    return elements;
}

static RkRankState get_row(Unpacker *unpacker)
{
    Row *row = &unpacker->row;
    for (const RkField *field = row_fields; field->key; field++) {
        char *at = (char *)row + field->offset;
        store(field->type, at, load(field->type, at) + get(unpacker));
    }
    const GArray *own = get_part(unpacker, 0, &rk_ledger_own_fields)->elements;
    unpacker->is_damaged |= own->len != 1;
    RkRankLedger *ledger =
        own->len ? g_memdup2(own->data, sizeof *ledger) : g_new0(RkRankLedger, 1);
    ledger->rank = row->bases[BASE_RANK];
    ledger->progress = row->progress;
    ledger->cpu_us = row->cpu_us;
    for (size_t i = 0; i < rk_n_ledger_tables; i++) {
        TABLE(ledger, &rk_ledger_tables[i]) = get_table(unpacker, i + 1, &rk_ledger_tables[i]);
    }
    unpacker->is_damaged |= !ledger->size || !rk_rank_ledger_is_valid(ledger);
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
    size_t size = 0;
    const guint8 *start = g_bytes_get_data(bytes, &size);
    if (size == 0) {
        return NULL;
    }
    g_autoptr(GPtrArray) texts = g_ptr_array_new();
    g_autoptr(GPtrArray) parts = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    while (parts->len <= rk_n_ledger_tables) {
        g_ptr_array_add(parts, g_array_new(false, false, sizeof(Part)));
        g_array_set_clear_func(parts->pdata[parts->len - 1], part_clear);
    }
    Unpacker unpacker = {start, start + size, false, texts, parts};
    size_t count = get_count(&unpacker);
    g_autoptr(GArray) states = g_array_sized_new(false, false, sizeof(RkRankState), count);
    g_array_set_clear_func(states, state_clear);
    while (states->len < count && !unpacker.is_damaged) {
        RkRankState state = get_row(&unpacker);
        g_array_append_val(states, state);
    }
    return unpacker.is_damaged || unpacker.next != unpacker.end ? NULL : g_steal_pointer(&states);
}
