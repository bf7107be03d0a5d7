#include "common/model/packing.h"

#include "common/base/text.h"

#include <string.h>

enum {
    // A number has seven bits to a byte, the lowest first. The eighth says that more follow.
    DIGIT_BITS = 7,
    HAS_MORE = 1 << DIGIT_BITS,
    MAX_DIGITS = 10,
};

uint64_t rk_field_number(const RkField *field, const void *element)
{
    switch (field->type) {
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

void rk_pack_text(RkPacker *packer, const char *text)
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
    for (const RkField *field = fields; field->key; field++) {
        if (field->type == RK_FIELD_TEXT) {
            rk_pack_text(packer, G_STRUCT_MEMBER(const char *, element, field->offset));
        } else {
            rk_pack_number(packer, rk_field_number(field, element) - rk_field_number(field, last));
        }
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

void rk_unpack_field(RkUnpacker *unpacker, const RkField *field, void *element)
{
    void *at = G_STRUCT_MEMBER_P(element, field->offset);
    if (field->type == RK_FIELD_TEXT) {
        *(const char **)at = unpack_text(unpacker);
        if (field->required && !*(const char **)at) {
            give_up(unpacker);
        }
        return;
    }
    uint64_t value = rk_field_number(field, element) + rk_unpack_number(unpacker);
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

GBytes *rk_array_pack(const RkField *fields, GArray *array)
{
    size_t bytes = g_array_get_element_size(array);
    g_autofree char *zero = g_malloc0(bytes);
    RkPacker packer = rk_packer_new();
    rk_pack_number(&packer, array->len);
    for (size_t i = 0; i < array->len; i++) {
        const char *element = array->data + i * bytes;
        rk_pack_changes(&packer, fields, element, i ? element - bytes : zero);
    }
    return rk_packer_finish(&packer);
}

bool rk_array_unpack(const RkField *fields, GBytes *bytes, GArray *array)
{
    g_autofree char *element = g_malloc0(g_array_get_element_size(array));
    RkUnpacker unpacker = rk_unpacker_new(bytes);
    for (size_t left = rk_unpack_count(&unpacker); left > 0 && !unpacker.is_damaged; left--) {
        for (const RkField *field = fields; field->key; field++) {
            rk_unpack_field(&unpacker, field, element);
        }
        g_array_append_vals(array, element, 1);
    }
    return rk_unpacker_finish(&unpacker);
}
