#include "front_end/verdict/comm_table.h"

#include <string.h>

static guint hash_key(gconstpointer data)
{
    const RkCommKey *key = data;
    const uint64_t odd = UINT64_C(0x9e3779b97f4a7c15);
    return (((key->comm + key->a) * odd + key->b) * odd + key->c) * odd >> 32;
}

static gboolean keys_equal(gconstpointer a, gconstpointer b)
{
    return memcmp(a, b, sizeof(RkCommKey)) == 0;
}

GHashTable *rk_comm_table_new(void)
{
    // Each value is stored right after its key, in one allocation.
    return g_hash_table_new_full(hash_key, keys_equal, g_free, NULL);
}

void *rk_comm_table_find(GHashTable *table, RkCommKey key)
{
    return g_hash_table_lookup(table, &key);
}

void *rk_comm_table_obtain(GHashTable *table, RkCommKey key, size_t bytes)
{
    void *value = rk_comm_table_find(table, key);
    if (!value) {
        RkCommKey *block = g_malloc0(sizeof key + bytes);
        *block = key;
        value = block + 1;
        g_hash_table_insert(table, block, value);
    }
    return value;
}
