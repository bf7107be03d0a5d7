#include "node/runtimes/python_checksum.h"

#include "common/base/text.h"
#include "common/model/frame.h"

enum {
    MAX_DEPTH = 8,
    MAX_ITEMS = 20000, // Of one value, so that it leaves room for others.
    CHARACTERS_PER_ITEM = 64,
    MAX_PAGES = 4096, // The heap keeps only so many more, and the frames need theirs.
};

typedef struct {
    RkHeap *heap;
    GChecksum *checksum;
    size_t room;
    bool is_partial;
    uint64_t type; // Of the last object. A list's items are mostly of one type.
    RkTypeName type_name;
} Sum;

static void add_word(Sum *sum, char kind, uint64_t word)
{
    g_checksum_update(sum->checksum, (guchar *)&kind, sizeof kind);
    g_checksum_update(sum->checksum, (guchar *)&word, sizeof word);
}

static void add_string(Sum *sum, uint64_t object)
{
    uint64_t length = rk_heap_member(sum->heap, object, 0);
    size_t count = MIN(length, (sum->room + 1) * CHARACTERS_PER_ITEM - 1);
    g_autofree gunichar *characters = rk_heap_characters(sum->heap, object, count);
    add_word(sum, 's', length);
    if (characters) {
        g_checksum_update(sum->checksum, (guchar *)characters, (gssize)(count * sizeof(gunichar)));
    }
    sum->room -= count / CHARACTERS_PER_ITEM;
    sum->is_partial |= !characters || count < length;
}

static void add_object(Sum *sum, uint64_t object, int depth);

static void add_sequence(Sum *sum, uint64_t object, bool is_tuple, int depth)
{
    RkHeap *heap = sum->heap;
    uint64_t size = rk_heap_member(heap, object, 0), items = rk_heap_member(heap, object, 1), i = 0;
    add_word(sum, is_tuple ? 't' : 'l', size);
    for (; i < size && sum->room > 0 && depth < MAX_DEPTH &&
           g_hash_table_size(heap->pages) < MAX_PAGES;
         i++) {
        sum->room--;
        add_object(sum,
                   is_tuple ? rk_heap_tuple_item(heap, object, i)
                            : rk_heap_word(heap, items + i * sizeof items),
                   depth + 1);
    }
    sum->is_partial |= i < size;
}

static void add_object(Sum *sum, uint64_t object, int depth)
{
    uint64_t type = rk_heap_type(sum->heap, object);
    if (type != sum->type) {
        sum->type = type;
        sum->type_name = rk_heap_type_name(sum->heap, type);
    }
    const char *name = sum->type_name.text;
    int64_t integer;
    if (rk_text_matches(name, "int bool") && rk_heap_integer(sum->heap, object, &integer)) {
        add_word(sum, *name, integer);
    } else if (rk_text_matches(name, "float numpy.float64 numpy.int64")) {
        add_word(sum, 'f', rk_heap_member(sum->heap, object, 0));
    } else if (g_str_equal(name, "str")) {
        add_string(sum, object);
    } else if (rk_text_matches(name, "list tuple")) {
        add_sequence(sum, object, *name == 't', depth);
    } else {
        g_checksum_update(sum->checksum, (const guchar *)name, -1);
        sum->is_partial |= !g_str_equal(name, "NoneType");
    }
}

void rk_python_checksum_append(GString *value, RkHeap *heap, uint64_t object, size_t *room)
{
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_MD5);
    size_t granted = MIN(*room, MAX_ITEMS);
    Sum sum = {heap, checksum, granted};
    add_object(&sum, object, 0);
    *room -= granted - sum.room;
    rk_frame_append_checksum(value, checksum, sum.is_partial);
}
