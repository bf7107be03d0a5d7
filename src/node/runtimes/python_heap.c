#include "node/runtimes/python_heap.h"

#include "common/base/scoped.h"
#include "common/base/text.h"

#include <string.h>

enum {
    WORD = 8,
    MAX_PAGES = 16384,
    MAX_BYTES = 1 << 22,
    MAX_ITEMS = 1 << 14,
    DIGIT_BITS = 30,

    // Words after the header.
    TYPE_NAME = 1,
    TYPE_BASIC_SIZE = 2,
    TYPE_ITEM_SIZE = 3,
    TYPE_FLAGS = 19,
    TYPE_DICT_OFFSET = 34,
    DICT_KEYS = 2,
    DICT_VALUES = 3,
    SET_MASK = 2,
    SET_TABLE = 3,

    FLAG_INLINE_VALUES = 1 << 2,
    FLAG_MANAGED_DICT = 1 << 4,
    FLAG_DICT_SUBCLASS = 1 << 29,
};

RkHeap *rk_heap_new(RkMemory *memory, const RkInterpreter *interpreter)
{
    RkHeap *heap = g_new(RkHeap, 1);
    *heap = (RkHeap){interpreter->layout, interpreter->module, interpreter->bias, memory,
                     g_hash_table_new_full(NULL, NULL, NULL, g_free)};
    return heap;
}

void rk_heap_free(RkHeap *heap)
{
    if (heap) {
        g_hash_table_unref(heap->pages);
        g_free(heap);
    }
}

static const char *find_page(RkHeap *heap, uint64_t address)
{
    gpointer page = NULL;
    if (!address ||
        g_hash_table_lookup_extended(heap->pages, GSIZE_TO_POINTER(address), NULL, &page) ||
        g_hash_table_size(heap->pages) >= MAX_PAGES) {
        return page;
    }
    page = g_malloc(RK_PAGE_BYTES);
    if (rk_memory_read_constant(heap->memory, address, page, RK_PAGE_BYTES) != RK_PAGE_BYTES) {
        g_clear_pointer(&page, g_free);
    }
    g_hash_table_insert(heap->pages, GSIZE_TO_POINTER(address), page);
    return page;
}

bool rk_heap_read(RkHeap *heap, uint64_t address, void *buffer, size_t size)
{
    for (size_t done = 0; done < size;) {
        size_t skip = (address + done) % RK_PAGE_BYTES;
        size_t part = MIN(size - done, RK_PAGE_BYTES - skip);
        const char *page = find_page(heap, address + done - skip);
        if (!page) {
            return false;
        }
        memcpy((char *)buffer + done, page + skip, part);
        done += part;
    }
    return true;
}

bool rk_heap_read_from_file(RkHeap *heap, uint64_t address, void *buffer, size_t size)
{
    uint64_t in_file;
    const RkModule *module =
        heap->modules ? rk_module_cache_locate(heap->modules, heap->snapshot, address, &in_file)
                      : NULL;
    return module && rk_module_read_constant(module, in_file, buffer, size);
}

uint64_t rk_heap_word(RkHeap *heap, uint64_t address)
{
    uint64_t value = 0;
    return rk_heap_read(heap, address, &value, sizeof value) ? value : 0;
}

int32_t rk_heap_int(RkHeap *heap, uint64_t address)
{
    int32_t value = 0;
    return rk_heap_read(heap, address, &value, sizeof value) ? value : 0;
}

uint8_t rk_heap_byte(RkHeap *heap, uint64_t address)
{
    uint8_t value = 0;
    return rk_heap_read(heap, address, &value, sizeof value) ? value : 0;
}

// From 3.14 on the low bits are tags, and with both set the rest is a number.
uint64_t rk_heap_slot(RkHeap *heap, uint64_t address)
{
    uint64_t bits = rk_heap_word(heap, address);
    return (bits & 3) == 3 ? 0 : bits & ~UINT64_C(3);
}

uint64_t rk_heap_member(RkHeap *heap, uint64_t object, size_t index)
{
    return object ? rk_heap_word(heap, object + heap->layout.header + index * WORD) : 0;
}

uint64_t rk_heap_type(RkHeap *heap, uint64_t object)
{
    return object ? rk_heap_word(heap, object + heap->layout.header - WORD) : 0;
}

RkTypeName rk_heap_type_name(RkHeap *heap, uint64_t type)
{
    uint64_t address = rk_heap_member(heap, type, TYPE_NAME);
    RkTypeName name = {""};
    size_t size = sizeof name.text - 1;
    // The name may end just before a page that is not there, or be a constant, which no core has.
    size_t first = MIN(size, RK_PAGE_BYTES - address % RK_PAGE_BYTES);
    if (!address || rk_module_read(heap->module, address - heap->bias, name.text, size)) {
        return name;
    }
    if (rk_heap_read(heap, address, name.text, first)) {
        rk_heap_read(heap, address + first, name.text + first, size - first);
    } else {
        rk_heap_read_from_file(heap, address, name.text, size);
    }
    return name;
}

bool rk_heap_is(RkHeap *heap, uint64_t object, const char *patterns)
{
    RkTypeName name = rk_heap_type_name(heap, rk_heap_type(heap, object));
    return rk_text_matches(name.text, patterns);
}

gunichar *rk_heap_characters(RkHeap *heap, uint64_t object, size_t count)
{
    const RkPythonLayout *layout = &heap->layout;
    uint32_t state = (uint32_t)rk_heap_member(heap, object, 2) >> layout->str_kind_shift;
    size_t width = state & 7;
    bool is_compact = state >> 3 & 1, is_ascii = state >> 4 & 1;
    if (!is_compact || (width != 1 && width != 2 && width != 4) ||
        !rk_heap_is(heap, object, "str")) {
        return NULL;
    }
    size_t words = layout->minor >= 12 ? (is_ascii ? 3 : 5) : (is_ascii ? 4 : 7);
    g_autofree char *units = g_malloc(count * width + 1);
    if (!rk_heap_read(heap, object + layout->header + words * WORD, units, count * width)) {
        return NULL;
    }
    gunichar *characters = g_new0(gunichar, count + 1);
    for (size_t i = 0; i < count; i++) {
        memcpy(&characters[i], units + i * width, width);
    }
    return characters;
}

char *rk_heap_string(RkHeap *heap, uint64_t object, size_t max_characters)
{
    size_t length = rk_heap_member(heap, object, 0), count = MIN(length, max_characters);
    g_autofree gunichar *characters = rk_heap_characters(heap, object, count);
    if (!characters) {
        return NULL;
    }
    GString *text = g_string_sized_new(count);
    for (size_t i = 0; i < count; i++) {
        gunichar character = characters[i];
        if (character >= 0xdc80 && character <= 0xdcff) {
            // A lone surrogate is how Python holds a byte of a path that is not UTF-8.
            g_string_append_c(text, (char)character);
        } else {
            g_string_append_unichar(text, character && g_unichar_validate(character) ? character
                                                                                     : 0xfffd);
        }
    }
    return g_string_free(g_string_append(text, count < length ? "…" : ""), false);
}

GBytes *rk_heap_bytes(RkHeap *heap, uint64_t object)
{
    size_t size = rk_heap_member(heap, object, 0);
    if (size > MAX_BYTES || !rk_heap_is(heap, object, "bytes")) {
        return NULL;
    }
    g_autofree void *data = g_malloc(size);
    return rk_heap_read(heap, object + heap->layout.header + 2 * WORD, data, size)
               ? g_bytes_new_take(g_steal_pointer(&data), size)
               : NULL;
}

bool rk_heap_integer(RkHeap *heap, uint64_t object, int64_t *value)
{
    uint64_t head = rk_heap_member(heap, object, 0), magnitude = 0;
    bool is_negative = heap->layout.minor >= 12 ? (head & 3) == 2 : (int64_t)head < 0;
    uint64_t n_digits = heap->layout.minor >= 12 ? head >> 3 : is_negative ? -head : head;
    uint32_t digits[3];
    if (n_digits > G_N_ELEMENTS(digits) || !rk_heap_read(heap, object + heap->layout.header + WORD,
                                                         digits, n_digits * sizeof *digits)) {
        return false;
    }
    while (n_digits-- > 0) {
        if (magnitude > INT64_MAX >> DIGIT_BITS) {
            return false;
        }
        magnitude = magnitude << DIGIT_BITS | digits[n_digits];
    }
    *value = is_negative ? -(int64_t)magnitude : (int64_t)magnitude;
    return true;
}

size_t rk_heap_tuple_size(RkHeap *heap, uint64_t tuple)
{
    return rk_heap_is(heap, tuple, "tuple") ? rk_heap_member(heap, tuple, 0) : 0;
}

uint64_t rk_heap_tuple_item(RkHeap *heap, uint64_t tuple, size_t index)
{
    return rk_heap_member(heap, tuple, index + (heap->layout.minor >= 14 ? 2 : 1));
}

// The values are among the @keys, unless instances share those and so have @values of their own.
static GArray *list_items(RkHeap *heap, uint64_t keys, uint64_t values, size_t max)
{
    uint32_t minor = heap->layout.minor;
    uint64_t count, entries, stride = 3 * WORD;
    if (minor >= 11) {
        count = rk_heap_word(heap, keys + 3 * WORD);
        entries = keys + 4 * WORD + (UINT64_C(1) << rk_heap_byte(heap, keys + 9) % 64);
        stride = rk_heap_byte(heap, keys + 10) ? 2 * WORD : stride; // Keys of str need no hash.
    } else {
        uint64_t size = rk_heap_word(heap, keys + WORD);
        count = rk_heap_word(heap, keys + 4 * WORD);
        entries = keys + 5 * WORD + size * (size <= 0xff ? 1 : size <= 0xffff ? 2 : 4);
    }
    // From 3.11 on such values have their number and order in bytes before or after them.
    uint64_t order = 0, order_step = 1;
    if (values && minor >= 13) {
        count = MIN(count, rk_heap_byte(heap, values + 1));
        order = values + (1 + (uint64_t)rk_heap_byte(heap, values)) * WORD;
        values += WORD;
    } else if (values && minor >= 11) {
        count = MIN(count, rk_heap_byte(heap, values - 2));
        order = values - 3;
        order_step = -order_step;
    }
    GArray *items = g_array_new(false, false, sizeof(RkDictItem));
    for (uint64_t position = 0; position < MIN(count, max); position++) {
        uint64_t i = order ? rk_heap_byte(heap, order + position * order_step) : position;
        uint64_t end = entries + (i + 1) * stride;
        RkDictItem item = {rk_heap_word(heap, end - 2 * WORD),
                           rk_heap_word(heap, values ? values + i * WORD : end - WORD)};
        g_array_append_vals(items, &item, item.key && item.value);
    }
    return items;
}

GArray *rk_heap_mapping_items(RkHeap *heap, uint64_t dict, size_t max)
{
    bool is_dict = rk_heap_member(heap, rk_heap_type(heap, dict), TYPE_FLAGS) & FLAG_DICT_SUBCLASS;
    dict = is_dict ? dict : 0;
    return list_items(heap, rk_heap_member(heap, dict, DICT_KEYS),
                      rk_heap_member(heap, dict, DICT_VALUES), max);
}

GArray *rk_heap_dict_items(RkHeap *heap, uint64_t dict)
{
    return rk_heap_mapping_items(heap, rk_heap_is(heap, dict, "dict") ? dict : 0, MAX_ITEMS);
}

GArray *rk_heap_set_items(RkHeap *heap, uint64_t set, size_t max)
{
    GArray *entries = g_array_new(false, false, sizeof(RkDictItem));
    uint64_t mask = rk_heap_member(heap, set, SET_MASK),
             table = rk_heap_member(heap, set, SET_TABLE);
    for (uint64_t i = 0; table && i <= MIN(mask, max); i++) {
        RkDictItem entry = {rk_heap_word(heap, table + 2 * i * WORD)};
        // An entry that was removed keeps a key, and has the hash -1.
        bool is_used = entry.key && rk_heap_word(heap, table + (2 * i + 1) * WORD) != UINT64_MAX;
        g_array_append_vals(entries, &entry, is_used);
    }
    return entries;
}

// Takes @items.
static uint64_t find_value(RkHeap *heap, GArray *items, const char *key)
{
    g_autoptr(GArray) owned = items;
    size_t length = strlen(key);
    RK_FOREACH_VALUE (const RkDictItem, item, owned) {
        g_autofree char *text = rk_heap_member(heap, item->key, 0) == length
                                    ? rk_heap_string(heap, item->key, length)
                                    : NULL;
        if (g_strcmp0(text, key) == 0) {
            return item->value;
        }
    }
    return 0;
}

uint64_t rk_heap_dict_get(RkHeap *heap, uint64_t dict, const char *key)
{
    return find_value(heap, rk_heap_mapping_items(heap, dict, MAX_ITEMS), key);
}

// Returns the dict of an instance whose @type says where that is.
static uint64_t find_placed_dict(RkHeap *heap, uint64_t object, uint64_t type)
{
    uint64_t offset = rk_heap_member(heap, type, TYPE_DICT_OFFSET);
    if ((int64_t)offset < 0) {
        // It counts from the end of an object whose size varies, such as a tuple or an int.
        uint64_t count = rk_heap_member(heap, object, 0);
        count = (int64_t)count < 0 ? -count : count;
        uint64_t size = rk_heap_member(heap, type, TYPE_BASIC_SIZE) +
                        count * rk_heap_member(heap, type, TYPE_ITEM_SIZE);
        offset += (size + WORD - 1) / WORD * WORD;
    }
    return offset ? rk_heap_word(heap, object + offset) : 0;
}

GArray *rk_heap_attributes(RkHeap *heap, uint64_t object)
{
    const RkPythonLayout *layout = &heap->layout;
    uint64_t type = rk_heap_type(heap, object), flags = rk_heap_member(heap, type, TYPE_FLAGS);
    if (layout->minor <= 10 || !(flags & FLAG_MANAGED_DICT)) {
        return rk_heap_mapping_items(heap, find_placed_dict(heap, object, type), MAX_ITEMS);
    }
    // An instance gets a dict only when one is asked for. Its place is before the header.
    bool is_free_threaded = layout->header > 2 * WORD;
    uint64_t dict = rk_heap_word(heap, object - (is_free_threaded ? 1 : 3) * WORD), values = 0;
    if (layout->minor == 11) {
        values = rk_heap_word(heap, object - 4 * WORD);
    } else if (layout->minor == 12) {
        values = dict & 1 ? dict + 1 : 0;
    } else if (!dict && flags & FLAG_INLINE_VALUES) {
        values = object + rk_heap_member(heap, type, TYPE_BASIC_SIZE);
    }
    uint64_t keys = rk_heap_word(heap, type + layout->type_shared_keys);
    return values ? list_items(heap, keys, values, MAX_ITEMS)
                  : rk_heap_mapping_items(heap, dict, MAX_ITEMS);
}

uint64_t rk_heap_attribute(RkHeap *heap, uint64_t object, const char *name)
{
    return find_value(heap, rk_heap_attributes(heap, object), name);
}
