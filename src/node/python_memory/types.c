#include "node/python_memory/types.h"

#include "common/base/text.h"

#include <string.h>

enum {
    MAX_BASES = 256,
    MAX_MODULE_NAME = 200,
};

uint64_t rk_type_base(RkHeap *heap, uint64_t type, size_t index)
{
    uint64_t order = rk_heap_member(heap, type, RK_TYPE_MRO);
    return index < MIN(rk_heap_tuple_size(heap, order), MAX_BASES)
               ? rk_heap_tuple_item(heap, order, index)
               : 0;
}

uint64_t rk_type_find_base(RkHeap *heap, uint64_t type, const char *patterns)
{
    uint64_t base;
    for (size_t i = 0; (base = rk_type_base(heap, type, i)); i++) {
        RkTypeName name = rk_heap_type_name(heap, base);
        if (rk_text_matches(name.text, patterns)) {
            break;
        }
    }
    return base;
}

bool rk_object_is_instance(RkHeap *heap, uint64_t object, const char *patterns)
{
    return rk_type_find_base(heap, rk_heap_type(heap, object), patterns) != 0;
}

static uint64_t find_own(RkHeap *heap, uint64_t type, const char *name)
{
    return rk_heap_dict_get(heap, rk_heap_member(heap, type, RK_TYPE_DICT), name);
}

uint64_t rk_type_look_up(RkHeap *heap, uint64_t type, const char *name, uint64_t *owner)
{
    uint64_t base, found = 0;
    for (size_t i = 0; !found && (base = rk_type_base(heap, type, i)); i++) {
        found = find_own(heap, base, name);
    }
    if (owner) {
        *owner = base;
    }
    return found;
}

bool rk_type_is_fully_known(RkHeap *heap, uint64_t type)
{
    for (size_t i = 0; rk_type_base(heap, type, i + 1); i++) {
        if (!rk_heap_member(heap, rk_type_base(heap, type, i), RK_TYPE_DICT)) {
            return false;
        }
    }
    return rk_type_base(heap, type, 0) != 0;
}

char *rk_type_full_name(RkHeap *heap, uint64_t type)
{
    RkTypeName name = rk_heap_type_name(heap, type);
    g_autofree char *module =
        strchr(name.text, '.')
            ? NULL
            : rk_heap_string(heap, find_own(heap, type, "__module__"), MAX_MODULE_NAME);
    return module && !g_str_equal(module, "builtins") ? g_strconcat(module, ".", name.text, NULL)
                                                      : g_strdup(name.text);
}

bool rk_object_inherits(RkHeap *heap, uint64_t object, const char *method, const char *patterns)
{
    uint64_t base;
    for (size_t i = 0; (base = rk_type_base(heap, rk_heap_type(heap, object), i)); i++) {
        g_autofree char *name = rk_type_full_name(heap, base);
        if (rk_text_matches(name, patterns)) {
            return true;
        }
        if (find_own(heap, base, method)) {
            return false;
        }
    }
    return false;
}

bool rk_object_is_plain(RkHeap *heap, uint64_t object)
{
    uint64_t type = rk_heap_type(heap, object);
    for (size_t i = 0; rk_type_base(heap, type, i + 1); i++) {
        RkTypeName name = rk_heap_type_name(heap, rk_type_base(heap, type, i));
        uint64_t dict = rk_heap_member(heap, rk_type_base(heap, type, i), RK_TYPE_DICT);
        if (!g_str_equal(name.text, "types.SimpleNamespace") &&
            (strchr(name.text, '.') || !rk_heap_dict_get(heap, dict, "__module__"))) {
            return false;
        }
    }
    return true;
}
