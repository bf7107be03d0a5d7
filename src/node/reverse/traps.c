#include "node/reverse/traps.h"

#include "common/base/scoped.h"

#include <string.h>
#include <sys/ptrace.h>

enum {
    DEBUG_STATUS = 6,
    DEBUG_CONTROL = 7,
    ONE_BYTE_LENGTHS = 0x3333ffff, // A mask for the control register.
};

typedef struct {
    uint64_t address;
    uint8_t byte;
} SavedCode;

RkTraps rk_traps_new(void)
{
    return (RkTraps){g_array_new(false, false, sizeof(uint64_t))};
}

RkTraps rk_traps_copy(const RkTraps *traps)
{
    RkTraps copy = *traps;
    copy.breakpoints = g_array_copy(traps->breakpoints);
    return copy;
}

void rk_traps_clear(RkTraps *traps)
{
    g_clear_pointer(&traps->breakpoints, g_array_unref);
}

bool rk_traps_has_breakpoint(const RkTraps *traps, uint64_t address)
{
    RK_FOREACH_VALUE (const uint64_t, breakpoint, traps->breakpoints) {
        if (*breakpoint == address) {
            return true;
        }
    }
    return false;
}

void rk_traps_remove_breakpoint(RkTraps *traps, uint64_t address)
{
    for (size_t i = traps->breakpoints->len; i-- > 0;) {
        if (g_array_index(traps->breakpoints, uint64_t, i) == address) {
            g_array_remove_index_fast(traps->breakpoints, i);
        }
    }
}

// Returns the longest word with which the range begins.
static RkWatchedWord first_word(uint64_t address, uint64_t size, bool is_for_access)
{
    uint8_t length = sizeof(uint64_t);
    while (length > size || address % length) {
        length /= 2;
    }
    return (RkWatchedWord){address, length, is_for_access};
}

bool rk_traps_add_watch(RkTraps *traps, uint64_t address, uint64_t size, bool is_for_access)
{
    size_t count = traps->n_watches;
    for (uint64_t done = 0; done < size; done += traps->watches[count++].size) {
        if (count == RK_MAX_USER_WATCHES) {
            return false;
        }
        traps->watches[count] = first_word(address + done, size - done, is_for_access);
    }
    traps->n_watches = count;
    return true;
}

void rk_traps_remove_watch(RkTraps *traps, uint64_t address, uint64_t size, bool is_for_access)
{
    for (uint64_t done = 0; done < size && done < RK_N_DEBUG_REGISTERS * sizeof(uint64_t);) {
        RkWatchedWord word = first_word(address + done, size - done, is_for_access);
        done += word.size;
        for (size_t i = 0; i < traps->n_watches; i++) {
            const RkWatchedWord *own = &traps->watches[i];
            if (own->address == word.address && own->size == word.size &&
                own->is_for_access == is_for_access) {
                traps->watches[i] = traps->watches[--traps->n_watches];
                break;
            }
        }
    }
}

static bool has_other_code(const RkCopy *copy, const RkCopy *reference, uint64_t address)
{
    uint64_t own, wanted;
    return reference && rk_copy_read(reference, address, &wanted, sizeof wanted) &&
           rk_copy_read(copy, address, &own, sizeof own) && own != wanted;
}

GArray *rk_traps_write_code(const RkTraps *traps, const RkCopy *copy)
{
    GArray *saved = g_array_new(false, false, sizeof(SavedCode));
    RK_FOREACH_VALUE (const uint64_t, address, traps->breakpoints) {
        SavedCode code = {*address};
        if (rk_copy_read(copy, *address, &code.byte, 1) &&
            !has_other_code(copy, traps->reference, *address)) {
            g_array_append_val(saved, code);
        }
    }
    RK_FOREACH_VALUE (const SavedCode, code, saved) {
        rk_copy_write(copy, code->address, "\xcc", 1);
    }
    return saved;
}

void rk_traps_restore_code(GArray *saved, const RkCopy *copy)
{
    RK_FOREACH_VALUE (const SavedCode, code, saved) {
        rk_copy_write(copy, code->address, &code->byte, 1);
    }
    g_array_unref(saved);
}

static size_t find_offset(size_t number)
{
    return offsetof(struct user, u_debugreg) + number * sizeof(uint64_t);
}

static bool poke(pid_t tid, size_t number, uint64_t value)
{
    return ptrace(PTRACE_POKEUSER, tid, find_offset(number), value) == 0;
}

bool rk_traps_set_debug_registers(const RkTraps *traps, pid_t tid, uint64_t *watched,
                                  uint64_t *control)
{
    static const uint64_t lengths[] = {[1] = 0, [2] = 1, [4] = 3, [8] = 2};
    uint64_t wanted = 0;
    bool is_same = true;
    for (size_t i = 0; i < traps->n_watches; i++) {
        const RkWatchedWord *word = &traps->watches[i];
        wanted |= UINT64_C(1) << 2 * i | ((word->is_for_access ? 3 : 1) | lengths[word->size] << 2)
                                             << (16 + 4 * i);
        is_same &= watched[i] == word->address;
    }
    if (is_same && wanted == *control) {
        return true;
    }
    // The kernel checks each address against the length that its register has had.
    bool ok = !*control || (poke(tid, DEBUG_CONTROL, *control & ONE_BYTE_LENGTHS) &&
                            poke(tid, DEBUG_CONTROL, 0));
    for (size_t i = 0; i < traps->n_watches; i++) {
        ok &= poke(tid, i, watched[i] = traps->watches[i].address);
    }
    ok = ok && poke(tid, DEBUG_CONTROL, wanted);
    *control = ok ? wanted : 0;
    return ok;
}

unsigned rk_traps_read_hits(pid_t tid)
{
    return ptrace(PTRACE_PEEKUSER, tid, find_offset(DEBUG_STATUS), NULL) & 0xf;
}

unsigned rk_traps_read_values(const RkTraps *traps, const RkCopy *copy, uint64_t *values)
{
    unsigned changed = 0;
    for (size_t i = 0; i < traps->n_watches; i++) {
        uint64_t value = 0;
        rk_copy_read(copy, traps->watches[i].address, &value, traps->watches[i].size);
        changed |= (unsigned)(value != values[i]) << i;
        values[i] = value;
    }
    return changed;
}
