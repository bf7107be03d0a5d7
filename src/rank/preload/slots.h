/* slots.h: hands out the entries of one of the ledger's tables, and finds them by a key. It never
 * allocates, and its arrays start as zeros, so that they cost only the pages that get used. */
#pragma once

#include <stdint.h>

enum {
    RK_NO_SLOT = -1,
};

/** Links hold a slot's number plus 1, and 0 at the end of a chain. */
typedef struct {
    uint64_t key;
    uint32_t next;
} RkSlot;

typedef struct {
    RkSlot *slots;
    uint32_t *buckets;
    uint32_t capacity; /* Of both arrays. A power of two. */
    uint32_t touched;  /* Slots from this one on were never taken. */
    uint32_t taken;
    uint32_t vacant; /* The chain of slots that were given back. */
} RkSlots;

/** Initialises a set at file scope, where the literals are static. */
#define RK_SLOTS(n)                                                                                \
    {                                                                                              \
        .slots = (RkSlot[n]){{0}}, .buckets = (uint32_t[n]){0}, .capacity = (n)                    \
    }

static inline uint32_t *rk_slots_bucket(const RkSlots *set, uint64_t key)
{
    uint64_t spread = (key ^ key >> 29) * UINT64_C(0x9e3779b97f4a7c15);
    return &set->buckets[(spread >> 44) & (set->capacity - 1)];
}

/** Returns the slot last linked under @key, or RK_NO_SLOT. */
static inline int rk_slots_find(const RkSlots *set, uint64_t key)
{
    uint32_t link = *rk_slots_bucket(set, key);
    while (link && set->slots[link - 1].key != key) {
        link = set->slots[link - 1].next;
    }
    return (int)link - 1;
}

/** Makes a slot that is taken, and not linked, findable by its key. */
static inline void rk_slots_link(RkSlots *set, int slot)
{
    uint32_t *bucket = rk_slots_bucket(set, set->slots[slot].key);
    set->slots[slot].next = *bucket;
    *bucket = slot + 1;
}

/** Hides a linked slot, which stays taken. */
static inline void rk_slots_unlink(RkSlots *set, int slot)
{
    uint32_t *link = rk_slots_bucket(set, set->slots[slot].key);
    while (*link && *link != (uint32_t)slot + 1) {
        link = &set->slots[*link - 1].next;
    }
    *link = *link ? set->slots[slot].next : 0;
}

/** Returns a new slot linked under @key, or RK_NO_SLOT if all are taken. */
static inline int rk_slots_take(RkSlots *set, uint64_t key)
{
    if (set->taken == set->capacity) {
        return RK_NO_SLOT;
    }
    int slot = set->vacant ? (int)set->vacant - 1 : (int)set->touched++;
    set->vacant = set->vacant ? set->slots[slot].next : 0;
    set->taken++;
    set->slots[slot].key = key;
    rk_slots_link(set, slot);
    return slot;
}

/** Gives back a slot that is not linked. */
static inline void rk_slots_release(RkSlots *set, int slot)
{
    set->slots[slot].next = set->vacant;
    set->vacant = slot + 1;
    set->taken--;
}
