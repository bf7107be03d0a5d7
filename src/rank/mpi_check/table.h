/* table.h: a hash table from a handle to a pointer, and the counted objects that such tables hold.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/** All zero is an empty one. */
typedef struct {
    struct RkTableSlot {
        uint64_t key;
        void *value; /* NULL in a free slot. */
    } * slots;
    size_t size, count;
} RkTable;

void *rk_table_get(const RkTable *table, uint64_t key);

/** A @value of NULL removes the key. Returns false if there is no memory. */
bool rk_table_set(RkTable *table, uint64_t key, void *value);

/** Adds @value to a hash. Small numbers must not cancel out, since ids are made of such. */
static inline uint64_t rk_mix(uint64_t sum, uint64_t value)
{
    sum = (sum + UINT64_C(0x632be59bd9b4e019)) * UINT64_C(0xbf58476d1ce4e5b9);
    sum = (sum ^ sum >> 31 ^ value) * UINT64_C(0x9e3779b97f4a7c15);
    return sum ^ sum >> 29;
}

/** The first member of what a request may still need after the program has freed its handle. */
typedef struct {
    size_t n_users;
    void *array; /* It is freed with the object. */
} RkShared;

/** These take NULL too. */
void *rk_shared_hold(void *object);
void rk_shared_release(void *object);
