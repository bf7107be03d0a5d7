#include "common/model/packing.h"

#include "common/base/text.h"

#include <string.h>

enum {
    // A number has seven bits to a byte, the lowest first. The eighth says that more follow.
    DIGIT_BITS = 7,
    HAS_MORE = 1 << DIGIT_BITS,
    MAX_DIGITS = 10,
};

// Of a text, that is its address.
static uint64_t field_number(const RkField *field, const void *element)
{
    switch (field->type) {
    case RK_FIELD_TEXT:
        return (uintptr_t)G_STRUCT_MEMBER(const char *, element, field->offset);
    case RK_FIELD_BOOL:
        return G_STRUCT_MEMBER(bool, element, field->offset);
    case RK_FIELD_I32:
        return (uint64_t)(int64_t)G_STRUCT_MEMBER(int32_t, element, field->offset);
    case RK_FIELD_U32:
    case RK_FIELD_ENUM:
        return G_STRUCT_MEMBER(uint32_t, element, field->offset);
    default:
        g_assert(field->type == RK_FIELD_I64 || field->type == RK_FIELD_ADDRESS);
        return G_STRUCT_MEMBER(uint64_t, element, field->offset);
    }
}

RkPacker rk_packer_new(void)
{
    return (RkPacker){g_byte_array_new(), g_hash_table_new(NULL, NULL)};
}

GBytes *rk_packer_finish(RkPacker *packer)
{
    g_hash_table_unref(packer->texts);
    return g_byte_array_free_to_bytes(packer->out);
}

void rk_pack_number(RkPacker *packer, uint64_t value)
{
    guint8 digits[MAX_DIGITS];
    guint length = 0;
    uint64_t rest = value << 1 ^ -(value >> 63); // The sign goes into the lowest bit.
    for (; rest >= HAS_MORE; rest >>= DIGIT_BITS) {
        digits[length++] = (guint8)rest | HAS_MORE;
    }
    digits[length++] = rest;
    g_byte_array_append(packer->out, digits, length);
}

// Only the first use of a text has its bytes.
static void pack_text(RkPacker *packer, const char *text)
{
    guint number = GPOINTER_TO_UINT(g_hash_table_lookup(packer->texts, text));
    if (number || !text) {
        rk_pack_number(packer, number);
        return;
    }
    number = g_hash_table_size(packer->texts) + 1;
    g_hash_table_insert(packer->texts, (gpointer)text, GUINT_TO_POINTER(number));
    rk_pack_number(packer, number);
    rk_pack_number(packer, strlen(text));
    g_byte_array_append(packer->out, (const guint8 *)text, strlen(text));
}

void rk_pack_changes(RkPacker *packer, const RkField *fields, const void *element, const void *last)
{
    uint64_t changed = 0;
    for (unsigned i = 0; fields[i].key; i++) {
        g_assert(i < 64);
        changed |= (uint64_t)(field_number(&fields[i], element) != field_number(&fields[i], last))
                   << i;
    }
    rk_pack_number(packer, changed);
    for (const RkField *field = fields; changed; field++, changed >>= 1) {
        if (changed & 1 && field->type == RK_FIELD_TEXT) {
            pack_text(packer, G_STRUCT_MEMBER(const char *, element, field->offset));
        } else if (changed & 1) {
            rk_pack_number(packer, field_number(field, element) - field_number(field, last));
        }
    }
}

void rk_pack_elements(RkPacker *packer, const RkField *fields, const char *elements, size_t count,
                      size_t bytes)
{
    g_autofree char *zero = count ? g_malloc0(bytes) : NULL;
    rk_pack_number(packer, count);
    for (size_t i = 0; i < count; i++) {
        rk_pack_changes(packer, fields, elements + i * bytes,
                        i ? elements + (i - 1) * bytes : zero);
    }
}

RkUnpacker rk_unpacker_new(GBytes *bytes)
{
    size_t size = 0;
    const guint8 *start = g_bytes_get_data(bytes, &size);
    return (RkUnpacker){start, size ? start + size : start, .texts = g_ptr_array_new()};
}

bool rk_unpacker_finish(RkUnpacker *unpacker)
{
    g_ptr_array_unref(unpacker->texts);
    return !unpacker->is_damaged && unpacker->next == unpacker->end;
}

static uint64_t give_up(RkUnpacker *unpacker)
{
    unpacker->is_damaged = true;
    unpacker->next = unpacker->end;
    return 0;
}

uint64_t rk_unpack_number(RkUnpacker *unpacker)
{
    uint64_t rest = 0;
    for (unsigned i = 0; i < MAX_DIGITS && unpacker->next != unpacker->end; i++) {
        guint8 digit = *unpacker->next++;
        rest |= (uint64_t)(digit & ~HAS_MORE) << (i * DIGIT_BITS);
        if (digit < HAS_MORE) {
            return rest >> 1 ^ -(rest & 1);
        }
    }
    return give_up(unpacker);
}

uint64_t rk_unpack_at_most(RkUnpacker *unpacker, uint64_t limit)
{
    uint64_t value = rk_unpack_number(unpacker);
    return value <= limit ? value : give_up(unpacker);
}

size_t rk_unpack_count(RkUnpacker *unpacker)
{
    uint64_t count = rk_unpack_number(unpacker);
    return count <= (uint64_t)(unpacker->end - unpacker->next) ? count : give_up(unpacker);
}

static const char *unpack_text(RkUnpacker *unpacker)
{
    size_t number = rk_unpack_at_most(unpacker, unpacker->texts->len + 1);
    if (number > unpacker->texts->len) {
        size_t length = rk_unpack_count(unpacker);
        g_autofree char *text = g_strndup((const char *)unpacker->next, length);
        unpacker->next += length;
        g_ptr_array_add(unpacker->texts, (gpointer)rk_text_intern(text));
    }
    return number ? unpacker->texts->pdata[number - 1] : NULL;
}

static void unpack_field(RkUnpacker *unpacker, const RkField *field, void *element)
{
    void *at = G_STRUCT_MEMBER_P(element, field->offset);
    if (field->type == RK_FIELD_TEXT) {
        *(const char **)at = unpack_text(unpacker);
        return;
    }
    uint64_t value = field_number(field, element) + rk_unpack_number(unpacker);
    if (field->type == RK_FIELD_ENUM &&
        value >= g_strv_length((char **)field->enumeration->values)) {
        give_up(unpacker);
    } else if (field->type == RK_FIELD_BOOL) {
        *(bool *)at = value;
    } else if (field->type == RK_FIELD_I64 || field->type == RK_FIELD_ADDRESS) {
        *(uint64_t *)at = value;
    } else {
        *(uint32_t *)at = (uint32_t)value;
    }
}

void rk_unpack_changes(RkUnpacker *unpacker, const RkField *fields, void *element)
{
    uint64_t changed = rk_unpack_number(unpacker);
    for (const RkField *field = fields; field->key; field++, changed >>= 1) {
        if (changed & 1) {
            unpack_field(unpacker, field, element);
        }
        if (field->required && field->type == RK_FIELD_TEXT && !field_number(field, element)) {
            give_up(unpacker);
        }
    }
}

void rk_unpack_elements(RkUnpacker *unpacker, const RkField *fields, GArray *array)
{
    size_t count = rk_unpack_count(unpacker);
    g_autofree char *element = count ? g_malloc0(g_array_get_element_size(array)) : NULL;
    for (size_t i = 0; i < count && !unpacker->is_damaged; i++) {
        rk_unpack_changes(unpacker, fields, element);
        g_array_append_vals(array, element, 1);
    }
}

GBytes *rk_array_pack(const RkField *fields, GArray *array)
{
    RkPacker packer = rk_packer_new();
    rk_pack_elements(&packer, fields, array->data, array->len, g_array_get_element_size(array));
    return rk_packer_finish(&packer);
}

bool rk_array_unpack(const RkField *fields, GBytes *bytes, GArray *array)
{
    RkUnpacker unpacker = rk_unpacker_new(bytes);
    rk_unpack_elements(&unpacker, fields, array);
    return rk_unpacker_finish(&unpacker);
}
