#include "node/runtimes/torch_world.h"

#include "common/base/scoped.h"
#include "common/base/text.h"

enum {
    WORD = RK_CXX_WORD,
    MAX_NAME = 127,
    MAX_GROUPS = 1024,

    // How far into a c10d::ProcessGroup a member is looked for.
    STORE_WORDS = 6,
    GROUP_WORDS = 64,
};

// A c10d::ProcessGroup.
typedef struct {
    uint64_t address;
    int32_t rank, size;
} Native;

bool rk_torch_world_find(RkTorchWorld *world, RkHeap *heap, uint64_t runtime)
{
    uint64_t interpreter = rk_heap_word(heap, runtime + heap->layout.runtime_interpreters);
    for (size_t i = 0; interpreter && !world->names && i < MAX_GROUPS; i++) {
        uint64_t modules = rk_heap_word(heap, interpreter + heap->layout.interp_modules);
        uint64_t module = rk_heap_dict_get(heap, modules, "torch.distributed.distributed_c10d");
        world->globals = rk_heap_member(heap, module, 0);
        world->members = rk_heap_dict_get(heap, world->globals, "_pg_group_ranks");
        world->names = world->members ? rk_heap_dict_get(heap, world->globals, "_pg_names") : 0;
        interpreter = rk_heap_word(heap, interpreter + heap->layout.interp_next);
    }
    return world->names != 0;
}

// An object of pybind11 points to its C++ object first. There the rank and size follow the store.
static Native read_native(const RkCxxMemory *memory, uint64_t object)
{
    uint64_t address = rk_heap_member(memory->heap, object, 0);
    uint64_t store = rk_cxx_is(memory, address, "N4c10d12ProcessGroupE")
                         ? rk_cxx_find_pointer(memory, address, STORE_WORDS, "N4c10d11PrefixStoreE")
                         : 0;
    Native native = {address, rk_heap_int(memory->heap, store + WORD),
                     rk_heap_int(memory->heap, store + WORD + 4)};
    return store && native.rank >= 0 && native.rank < native.size &&
                   (uint32_t)native.size <= RK_MAX_RANKS
               ? native
               : (Native){0};
}

// Its backends are the values of its first hash map that has any.
static void find_backends(const RkCxxMemory *memory, Native native, RkTorchGroup *group)
{
    for (size_t i = 0; i < GROUP_WORDS && !group->has_gloo && !group->has_nccl; i++) {
        g_autoptr(GArray) pairs = rk_cxx_hash_map(memory->heap, native.address + i * WORD);
        for (guint j = 0; pairs && j < pairs->len; j++) {
            uint64_t backend = rk_heap_word(memory->heap, g_array_index(pairs, uint64_t, j) + WORD);
            if (rk_cxx_is(memory, backend, "N4c10d16ProcessGroupGlooE")) {
                group->has_gloo = true;
                group->gloo = rk_gloo_group_find(memory, backend, native.size);
            }
            group->has_nccl |= rk_cxx_is(memory, backend, "N4c10d16ProcessGroupNCCLE");
        }
    }
}

// @dict is from a global rank to the rank within the group, in the order of the latter.
static GArray *read_members(RkHeap *heap, uint64_t dict, uint32_t size, bool is_default)
{
    GArray *members = g_array_new(false, false, sizeof(uint32_t));
    g_autoptr(GArray) items = rk_heap_dict_items(heap, is_default ? 0 : dict);
    for (uint32_t i = 0; i < size && (is_default || items->len == size); i++) {
        const RkDictItem *item = is_default ? NULL : &g_array_index(items, RkDictItem, i);
        int64_t global = i, within = i;
        if (item && (!rk_heap_integer(heap, item->key, &global) ||
                     !rk_heap_integer(heap, item->value, &within) || within != i || global < 0 ||
                     global >= RK_MAX_RANKS)) {
            return g_array_set_size(members, 0);
        }
        g_array_append_vals(members, &(uint32_t){global}, 1);
    }
    return members;
}

static uint64_t find_value(const GArray *items, uint64_t key)
{
    RK_FOREACH_VALUE (const RkDictItem, item, items) {
        if (item->key == key) {
            return item->value;
        }
    }
    return 0;
}

static void group_clear(gpointer group)
{
    g_array_unref(((RkTorchGroup *)group)->members);
    g_array_unref(((RkTorchGroup *)group)->failed);
}

RkTorchWorld rk_torch_world_new(void)
{
    RkTorchWorld world = {.groups = g_array_new(false, false, sizeof(RkTorchGroup))};
    g_array_set_clear_func(world.groups, group_clear);
    return world;
}

void rk_torch_world_clear(RkTorchWorld *world)
{
    g_clear_pointer(&world->groups, g_array_unref);
}

// Takes the place of an older group of the same name.
static void add_group(RkTorchWorld *world, const RkTorchGroup *group)
{
    for (guint i = world->groups->len; i-- > 0;) {
        const RkTorchGroup *old = &g_array_index(world->groups, RkTorchGroup, i);
        if (old->name == group->name || (old->is_destroyed && world->groups->len >= MAX_GROUPS)) {
            g_array_remove_index(world->groups, i);
        }
    }
    g_array_append_val(world->groups, *group);
}

static void read_groups(RkTorchWorld *world, const RkCxxMemory *memory, const GArray *names,
                        const GArray *members)
{
    RkHeap *heap = memory->heap;
    uint64_t default_group =
        rk_heap_attribute(heap, rk_heap_dict_get(heap, world->globals, "_world"), "_default_pg");
    for (guint i = 0; i < MIN(names->len, MAX_GROUPS); i++) {
        const RkDictItem *item = &g_array_index(names, RkDictItem, i);
        g_autofree char *name = rk_heap_string(heap, item->value, MAX_NAME);
        Native native = read_native(memory, item->key);
        if (!name || !native.size) {
            continue;
        }
        RkTorchGroup group = {rk_text_intern(name), .is_default = item->key == default_group};
        group.members =
            read_members(heap, find_value(members, item->key), native.size, group.is_default);
        group.failed = g_array_new(false, false, sizeof(RkGroupOp));
        find_backends(memory, native, &group);
        add_group(world, &group);
        if (group.is_default) {
            world->rank = native.rank;
            world->size = native.size;
        }
    }
}

bool rk_torch_world_update(RkTorchWorld *world, const RkCxxMemory *memory)
{
    g_autoptr(GArray) names = rk_heap_dict_items(memory->heap, world->names);
    g_autoptr(GArray) members = rk_heap_dict_items(memory->heap, world->members);
    uint64_t hash = members->len;
    RK_FOREACH_VALUE (const RkDictItem, item, names) {
        hash = ((hash * 31 + item->key) * 31 + item->value) * 31 +
               rk_heap_member(memory->heap, item->key, 0);
    }
    // A group is registered in several steps, of which making it the default one is the last.
    bool is_settled = hash == world->hash && (world->size || !names->len);
    for (guint i = 0; is_settled && i < world->groups->len; i++) {
        const RkTorchGroup *group = &g_array_index(world->groups, RkTorchGroup, i);
        RkGlooCounts counts;
        is_settled = group->is_destroyed || !group->gloo.contexts ||
                     rk_gloo_group_count(memory->heap, &group->gloo, &counts);
    }
    if (is_settled) {
        return false;
    }
    world->hash = hash;
    for (guint i = 0; i < world->groups->len; i++) {
        g_array_index(world->groups, RkTorchGroup, i).is_destroyed = true;
    }
    read_groups(world, memory, names, members);
    return true;
}
