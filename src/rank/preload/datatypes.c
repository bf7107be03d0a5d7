#include "rank/preload/datatypes.h"

#include "rank/preload/families.h"
#include "rank/preload/slots.h"

#include <string.h>

enum {
    MAX_DATATYPES = 16384,
    ROOM_FOR_PREDEFINED = 256,
    MAX_OBJECT_NAME = 128, // The largest MPI_MAX_OBJECT_NAME of the interfaces.
};

static RkSlots slots = RK_SLOTS(MAX_DATATYPES);
static RkDatatype datatypes[MAX_DATATYPES];
static uint16_t n_names = 1;

// Returns 0 if @name is empty or finds no room. Needs the lock.
static uint16_t intern(const char *name)
{
    char(*names)[RK_LEDGER_NAME_BYTES] = rk_recorder.page->datatype_names;
    for (uint16_t i = 0; i < n_names; i++) {
        if (strncmp(names[i], name, RK_LEDGER_NAME_BYTES - 1) == 0) {
            return i;
        }
    }
    if (n_names == RK_LEDGER_DATATYPES) {
        return 0;
    }
    memcpy(names[n_names], name, strnlen(name, RK_LEDGER_NAME_BYTES - 1));
    return n_names++;
}

// Remembers what MPI says of @handle if it @is_valid, and otherwise that nothing is known.
static RkDatatype learn(RkWord handle, bool is_valid, uint32_t capacity)
{
    const RkAbi *abi = &rk_recorder.abi;
    RkDatatype datatype = {RK_ABSENT};
    char name[MAX_OBJECT_NAME] = "";
    if (is_valid) {
        abi->type_size_x(handle, &datatype.bytes);
    }
    if (is_valid && abi->type_get_name) {
        abi->type_get_name(handle, name, &(int){0});
    }
    rk_lock();
    datatype.name = intern(name);
    int slot = rk_slots_find(&slots, handle);
    slot = slot >= 0 || slots.taken >= capacity ? slot : rk_slots_take(&slots, handle);
    if (slot >= 0) {
        datatypes[slot] = datatype;
    }
    rk_unlock();
    return datatype;
}

RkDatatype rk_datatypes_find(RkWord handle)
{
    rk_lock();
    int slot = rk_slots_find(&slots, handle);
    RkDatatype datatype = slot >= 0 ? datatypes[slot] : (RkDatatype){RK_ABSENT};
    rk_unlock();
    if (slot >= 0) {
        return datatype;
    }
    bool is_predefined = rk_abi_is_predefined_datatype(&rk_recorder.abi, handle);
    return learn(handle, is_predefined, MAX_DATATYPES - (is_predefined ? 0 : ROOM_FOR_PREDEFINED));
}

static RkWord handle_arg(const RkCallContext *context)
{
    RkWord argument = context->args[context->call->datatype];
    return context->call->by_value ? argument & rk_recorder.abi.handle_mask
           : argument              ? rk_abi_handle_at(&rk_recorder.abi, argument, 0)
                                   : 0;
}

static void drop_caches(void)
{
    __atomic_add_fetch(&rk_recorder.datatypes_version, 1, __ATOMIC_RELAXED);
    __atomic_store_n(&rk_last_message.peers, 0, __ATOMIC_RELAXED);
}

static void leave_type_ready(RkCallContext *context, bool succeeded)
{
    if (succeeded) {
        learn(handle_arg(context), true, MAX_DATATYPES - ROOM_FOR_PREDEFINED);
        drop_caches();
    }
}

void rk_enter_type_ready(RkCallContext *context)
{
    context->leave = leave_type_ready;
}

// MPI may reuse the handle for another type.
void rk_enter_type_free(RkCallContext *context)
{
    rk_lock();
    int slot = rk_slots_find(&slots, handle_arg(context));
    if (slot >= 0) {
        rk_slots_unlink(&slots, slot);
        rk_slots_release(&slots, slot);
    }
    rk_unlock();
    drop_caches();
}
