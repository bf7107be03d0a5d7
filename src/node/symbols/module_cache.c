#include "node/symbols/module_cache.h"

#include "common/base/hung_files.h"
#include "common/base/text.h"

// The path counts too, since Btrfs gives the files of different subvolumes the same numbers.
typedef struct {
    uint64_t device, inode;
    const char *path;
} FileId;

struct RkModuleCache {
    GPtrArray *extra_paths;
    GHashTable *by_build;  // From a build id and a name to a module, which it owns.
    GHashTable *by_file;   // From a FileId to a module. Spares reading the build id of live files.
    GPtrArray *outdated;   // Modules that are no longer given out. Others may still point to them.
    uint32_t n_recoveries; // Of file systems, at the last review.
};

static guint file_id_hash(gconstpointer id)
{
    return (guint)((const FileId *)id)->inode;
}

static gboolean file_id_equal(gconstpointer a, gconstpointer b)
{
    const FileId *x = a, *y = b;
    return x->device == y->device && x->inode == y->inode && g_str_equal(x->path, y->path);
}

RkModuleCache *rk_module_cache_new(const char *program)
{
    RkModuleCache *cache = g_new(RkModuleCache, 1);
    *cache = (RkModuleCache){
        .extra_paths = g_ptr_array_new_with_free_func(g_free),
        .by_build =
            g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)rk_module_free),
        .by_file = g_hash_table_new_full(file_id_hash, file_id_equal, g_free, NULL),
        .outdated = g_ptr_array_new_with_free_func((GDestroyNotify)rk_module_free),
    };
    if (program) {
        g_ptr_array_add(cache->extra_paths, g_strdup(program));
    }
    return cache;
}

void rk_module_cache_free(RkModuleCache *cache)
{
    if (cache) {
        g_hash_table_unref(cache->by_file);
        g_hash_table_unref(cache->by_build);
        g_ptr_array_unref(cache->outdated);
        g_ptr_array_unref(cache->extra_paths);
        g_free(cache);
    }
}

void rk_module_cache_review(RkModuleCache *cache)
{
    uint32_t before = cache->n_recoveries;
    cache->n_recoveries = rk_hung_files_count_recoveries();
    GHashTableIter modules;
    g_hash_table_iter_init(&modules, cache->by_build);
    for (gpointer key, module; g_hash_table_iter_next(&modules, &key, &module);) {
        if (rk_module_is_outdated(module, cache->n_recoveries != before)) {
            g_hash_table_iter_steal(&modules);
            g_free(key);
            g_ptr_array_add(cache->outdated, module);
            g_hash_table_remove_all(cache->by_file);
        }
    }
}

static RkModule *find_by_build(RkModuleCache *cache, const RkSnapshot *snapshot,
                               const RkMapping *mapping)
{
    const RkMapping *header = rk_maps_find_header(snapshot->maps, mapping);
    if (!header) {
        return NULL;
    }
    g_autofree char *build_id = rk_image_read_build_id(snapshot, header);
    g_autofree char *key = build_id
                               ? g_strdup_printf("%s %s", build_id, rk_text_basename(header->path))
                               : g_strdup_printf("%" G_GUINT64_FORMAT ":%" G_GUINT64_FORMAT " %s",
                                                 header->device, header->inode, header->path);
    RkModule *module = g_hash_table_lookup(cache->by_build, key);
    if (module) {
        return module;
    }
    RkImage image = rk_image_open(snapshot, header, cache->extra_paths);
    if (!image.elf && !image.problem) {
        g_free(image.bytes);
        return NULL; // Not remembered: this process may have ended, while others have the file.
    }
    module = rk_module_new(image, snapshot, header);
    g_hash_table_insert(cache->by_build, g_steal_pointer(&key), module);
    return module;
}

RkModule *rk_module_cache_locate(RkModuleCache *cache, const RkSnapshot *snapshot, uint64_t pc,
                                 uint64_t *address)
{
    const RkMapping *mapping = rk_maps_find(snapshot->maps, pc);
    if (!mapping || !mapping->executable || !rk_text_matches(mapping->path, "/* [vdso]")) {
        return NULL;
    }
    FileId id = {mapping->device, mapping->inode, mapping->path};
    RkModule *module = id.inode ? g_hash_table_lookup(cache->by_file, &id) : NULL;
    if (!module && (module = find_by_build(cache, snapshot, mapping)) && id.inode) {
        id.path = g_intern_string(id.path);
        g_hash_table_insert(cache->by_file, g_memdup2(&id, sizeof id), module);
    }
    if (module) {
        *address = rk_module_address(module, pc - mapping->start + mapping->offset);
    }
    return module;
}
