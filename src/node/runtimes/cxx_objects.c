#include "node/runtimes/cxx_objects.h"

#include "common/base/scoped.h"
#include "common/base/text.h"

#include <string.h>

enum {
    WORD = RK_CXX_WORD,
    MAX_CLASS_NAME = 64,
    MAX_STRING = 1 << 16,
    MAX_ELEMENTS = 1 << 14,
    SHORT_STRING = 15,
    DEQUE_BLOCK_BYTES = 512,
    FLOAT_ONE = 0x3f800000,
};

static bool read_constant(const RkCxxMemory *memory, uint64_t address, void *buffer, size_t size)
{
    if (rk_heap_read(memory->heap, address, buffer, size)) {
        return true;
    }
    const RkMapping *mapping = memory->core ? rk_maps_find(memory->core->maps, address) : NULL;
    if (!mapping || !mapping->path) {
        return false;
    }
    RK_FOREACH_VALUE (const RkMapping, code, memory->core->maps->mappings) {
        uint64_t start = 0;
        if (code->executable && g_strcmp0(code->path, mapping->path) == 0) {
            RkModule *module =
                rk_module_cache_locate(memory->modules, memory->core, code->start, &start);
            return module && rk_module_read(module, address - code->start + start, buffer, size);
        }
    }
    return false;
}

// The word before a table of virtual functions points to the std::type_info, which has the name.
bool rk_cxx_is(const RkCxxMemory *memory, uint64_t object, const char *patterns)
{
    uint64_t table = object && object % WORD == 0 ? rk_heap_word(memory->heap, object) : 0;
    uint64_t type = table && table % WORD == 0 ? rk_heap_word(memory->heap, table - WORD) : 0;
    uint64_t address = type ? rk_heap_word(memory->heap, type + WORD) : 0;
    char name[MAX_CLASS_NAME] = "";
    return address && read_constant(memory, address, name, sizeof name - 1) &&
           rk_text_matches(name, patterns);
}

uint64_t rk_cxx_find_pointer(const RkCxxMemory *memory, uint64_t object, size_t n_words,
                             const char *patterns)
{
    for (uint64_t at = object; object && at < object + n_words * WORD; at += WORD) {
        if (rk_cxx_is(memory, rk_heap_word(memory->heap, at), patterns)) {
            return at;
        }
    }
    return 0;
}

// An old string keeps its length, capacity and count of references before its characters.
bool rk_cxx_string(RkHeap *heap, uint64_t address, size_t string_bytes, char *text, size_t size)
{
    bool is_old = string_bytes == RK_CXX_OLD_STRING;
    uint64_t data = rk_heap_word(heap, address);
    uint64_t length = rk_heap_word(heap, is_old ? data - 3 * WORD : address + WORD);
    uint64_t capacity = is_old                       ? rk_heap_word(heap, data - 2 * WORD)
                        : data == address + 2 * WORD ? SHORT_STRING
                                                     : rk_heap_word(heap, address + 2 * WORD);
    size_t kept = MIN(length, size - 1);
    char end = 1;
    if (!data || length > capacity || capacity > MAX_STRING ||
        !rk_heap_read(heap, data, text, kept) || !rk_heap_read(heap, data + length, &end, 1)) {
        return false;
    }
    text[kept] = '\0';
    return end == '\0' && strlen(text) == kept;
}

bool rk_cxx_vector(RkHeap *heap, uint64_t address, size_t element_bytes, RkCxxSpan *span)
{
    uint64_t words[3]; // Its start, its end, and the end of its storage.
    if (!rk_heap_read(heap, address, words, sizeof words)) {
        return false;
    }
    *span = (RkCxxSpan){words[0], (words[1] - words[0]) / element_bytes};
    return words[0] <= words[1] && words[1] <= words[2] && (words[0] || !words[2]) &&
           (words[1] - words[0]) % element_bytes == 0 && (words[2] - words[0]) % element_bytes == 0;
}

static GArray *addresses_new(void)
{
    return g_array_new(false, false, sizeof(uint64_t));
}

GArray *rk_cxx_deque(RkHeap *heap, uint64_t address, size_t element_bytes)
{
    struct {
        uint64_t current, first, last, block;
    } ends[2];
    uint64_t block_bytes = DEQUE_BLOCK_BYTES / element_bytes * element_bytes;
    if (!rk_heap_read(heap, address + 2 * WORD, ends, sizeof ends) ||
        ends[0].last - ends[0].first != block_bytes ||
        ends[1].last - ends[1].first != block_bytes) {
        return NULL;
    }
    GArray *elements = addresses_new();
    uint64_t at = ends[0].current, last = ends[0].last, block = ends[0].block;
    while (at != ends[1].current && elements->len < MAX_ELEMENTS) {
        g_array_append_val(elements, at);
        at += element_bytes;
        if (at == last) {
            block += WORD;
            at = rk_heap_word(heap, block);
            last = at + block_bytes;
        }
    }
    return elements;
}

// A node has its colour, its parent, its two children and its pair. The map holds a node of its
// own, whose parent is the root, and which is the root's parent.
GArray *rk_cxx_map(RkHeap *heap, uint64_t address)
{
    uint64_t header = address + WORD, root = rk_heap_word(heap, header + WORD);
    uint64_t count = rk_heap_word(heap, header + 4 * WORD);
    if (count > MAX_ELEMENTS ||
        rk_heap_word(heap, root ? root + WORD : header + 2 * WORD) != header) {
        return NULL;
    }
    g_autoptr(GArray) pairs = addresses_new();
    g_array_append_vals(pairs, &(uint64_t){root + 4 * WORD}, root != 0);
    for (guint i = 0; i < pairs->len && pairs->len <= count; i++) {
        for (size_t side = 1; side <= 2; side++) {
            uint64_t child = rk_heap_word(heap, g_array_index(pairs, uint64_t, i) - side * WORD);
            g_array_append_vals(pairs, &(uint64_t){child + 4 * WORD}, child != 0);
        }
    }
    return pairs->len == count ? g_steal_pointer(&pairs) : NULL;
}

// Its words are the buckets, their count, the first node, the count of nodes, and the greatest load
// factor, which hardly any program changes.
bool rk_cxx_is_hash_map(RkHeap *heap, uint64_t address)
{
    uint64_t n_buckets = rk_heap_word(heap, address + WORD);
    return rk_heap_int(heap, address + 4 * WORD) == FLOAT_ONE && n_buckets > 0 &&
           n_buckets < UINT32_MAX &&
           (n_buckets > 1) != (rk_heap_word(heap, address) == address + 6 * WORD);
}

GArray *rk_cxx_hash_map(RkHeap *heap, uint64_t address)
{
    uint64_t count = rk_heap_word(heap, address + 3 * WORD);
    if (!rk_cxx_is_hash_map(heap, address) || count > MAX_ELEMENTS) {
        return NULL;
    }
    g_autoptr(GArray) pairs = addresses_new();
    for (uint64_t node = rk_heap_word(heap, address + 2 * WORD); node && pairs->len <= count;
         node = rk_heap_word(heap, node)) {
        g_array_append_vals(pairs, &(uint64_t){node + WORD}, 1);
    }
    return pairs->len == count ? g_steal_pointer(&pairs) : NULL;
}
