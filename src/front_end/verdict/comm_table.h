/* comm_table.h: a hash table whose keys are a communicator and up to three numbers. */
#pragma once

#include <glib.h>
#include <stdint.h>

typedef struct {
    uint64_t comm;
    int64_t a, b, c;
} RkCommKey;

/** Returns a table that owns its keys and values. */
GHashTable *rk_comm_table_new(void);

/** Returns the value under @key, or NULL. */
void *rk_comm_table_find(GHashTable *table, RkCommKey key);

/** Returns the value under @key, which is @bytes of zeros if it is new. */
void *rk_comm_table_obtain(GHashTable *table, RkCommKey key, size_t bytes);
