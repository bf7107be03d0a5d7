#include "rank/mpi_check/table.h"

typedef struct RkTableSlot Slot;

static size_t home_of(const RkTable *table, uint64_t key)
{
    return (key * UINT64_C(0x9e3779b97f4a7c15) >> 32) & (table->size - 1);
}

static Slot *find_slot(const RkTable *table, uint64_t key)
{
    size_t index = home_of(table, key);
    while (table->slots[index].value && table->slots[index].key != key) {
        index = (index + 1) & (table->size - 1);
    }
    return &table->slots[index];
}

void *rk_table_get(const RkTable *table, uint64_t key)
{
    return table->size ? find_slot(table, key)->value : NULL;
}

static bool grow(RkTable *table)
{
    size_t size = table->size ? 2 * table->size : 64;
    RkTable larger = {calloc(size, sizeof(Slot)), size, table->count};
    if (!larger.slots) {
        return false;
    }
    for (size_t i = 0; i < table->size; i++) {
        if (table->slots[i].value) {
            *find_slot(&larger, table->slots[i].key) = table->slots[i];
        }
    }
    free(table->slots);
    *table = larger;
    return true;
}

// The keys that had to pass the freed slot are placed anew.
static void remove_slot(RkTable *table, Slot *slot)
{
    slot->value = NULL;
    table->count--;
    size_t mask = table->size - 1;
    for (size_t i = (slot - table->slots + 1) & mask; table->slots[i].value; i = (i + 1) & mask) {
        Slot moved = table->slots[i];
        table->slots[i].value = NULL;
        *find_slot(table, moved.key) = moved;
    }
}

bool rk_table_set(RkTable *table, uint64_t key, void *value)
{
    bool is_known = rk_table_get(table, key);
    if (!value) {
        if (is_known) {
            remove_slot(table, find_slot(table, key));
        }
        return true;
    }
    if (!is_known && 2 * table->count >= table->size && !grow(table)) {
        return false;
    }
    table->count += !is_known;
    *find_slot(table, key) = (Slot){key, value};
    return true;
}

void *rk_shared_hold(void *object)
{
    if (object) {
        ((RkShared *)object)->n_users++;
    }
    return object;
}

void rk_shared_release(void *object)
{
    RkShared *shared = object;
    if (shared && --shared->n_users == 0) {
        free(shared->array);
        free(shared);
    }
}
