#include "node/recovery/in_gdb/saved_code.h"

#include "node/recovery/handler.h"
#include "node/target/maps.h"

static bool is_code(RkTracedProcess *process, uint64_t address)
{
    if (address >= process->code_start && address < process->code_end) {
        return true;
    }
    g_autoptr(RkMaps) maps = rk_maps_read(process->pid);
    const RkMapping *mapping = rk_maps_find(maps, address);
    if (!mapping || !mapping->executable) {
        return false;
    }
    process->code_start = mapping->start;
    process->code_end = mapping->end;
    return true;
}

static void remember(RkTracedProcess *process, const RkSavedCode *saved)
{
    g_hash_table_insert(process->saved_code, GSIZE_TO_POINTER(saved->address),
                        g_memdup2(saved, sizeof *saved));
}

static void append(RkTracedProcess *process, const RkSavedCode *saved)
{
    const RkArea *area = &process->area;
    if (area->address && process->n_saved_code < RK_MAX_SAVED_CODE &&
        rk_area_write(area, RK_AREA_ELEMENT(area, saved_code, process->n_saved_code), saved,
                      sizeof *saved)) {
        process->n_saved_code++;
        rk_area_write(area, RK_AREA_AT(area, n_saved_code), &process->n_saved_code,
                      sizeof process->n_saved_code);
    }
}

void rk_saved_code_add(RkTracedProcess *process, uint64_t address)
{
    RkSavedCode saved = {address, rk_area_read_word(&process->area, address - address % 8)};
    const RkSavedCode *known = g_hash_table_lookup(process->saved_code, GSIZE_TO_POINTER(address));
    if (known && rk_handler_is_same_code(known->word, saved.word)) {
        return;
    }
    if (is_code(process, address) && (uint8_t)(saved.word >> address % 8 * 8) != RK_INT3) {
        remember(process, &saved);
        append(process, &saved);
    }
}

bool rk_saved_code_restore(const RkTracedProcess *process, uint64_t address)
{
    const RkSavedCode *saved = g_hash_table_lookup(process->saved_code, GSIZE_TO_POINTER(address));
    return !saved ||
           rk_area_write(&process->area, address, (const uint8_t *)&saved->word + address % 8, 1);
}

// A record holds only while the rest of its word is unchanged, so those in the same words are
// written again, as they will be.
void rk_saved_code_overwrite(RkTracedProcess *process, uint64_t address, const uint8_t *bytes,
                             size_t size)
{
    for (uint64_t at = address - address % 8; size > 0 && at < (address + size + 7) / 8 * 8; at++) {
        const RkSavedCode *known = g_hash_table_lookup(process->saved_code, GSIZE_TO_POINTER(at));
        if (!known || at - address < size) {
            continue;
        }
        RkSavedCode saved = *known;
        for (uint64_t byte = at - at % 8; byte < at - at % 8 + 8; byte++) {
            if (byte - address < size) {
                ((uint8_t *)&saved.word)[byte % 8] = bytes[byte - address];
            }
        }
        remember(process, &saved);
        append(process, &saved);
    }
    rk_area_write(&process->area, address, bytes, size);
}

bool rk_saved_code_contains(const RkTracedProcess *process, uint64_t address)
{
    return g_hash_table_contains(process->saved_code, GSIZE_TO_POINTER(address));
}

uint8_t rk_saved_code_original(const RkTracedProcess *process, uint64_t address)
{
    const RkSavedCode *saved = g_hash_table_lookup(process->saved_code, GSIZE_TO_POINTER(address));
    return saved ? saved->word >> address % 8 * 8 : RK_INT3;
}

void rk_saved_code_load(RkTracedProcess *process)
{
    const RkArea *area = &process->area;
    size_t count = MIN(rk_area_read_word(area, RK_AREA_AT(area, n_saved_code)), RK_MAX_SAVED_CODE);
    g_autofree RkSavedCode *records = g_new0(RkSavedCode, count + 1);
    rk_area_read(area, RK_AREA_AT(area, saved_code), records, count * sizeof *records);
    for (size_t i = 0; i < count; i++) {
        remember(process, &records[i]);
    }
    process->n_saved_code = count;
}

void rk_saved_code_store(RkTracedProcess *process)
{
    GHashTableIter records;
    g_hash_table_iter_init(&records, process->saved_code);
    for (gpointer saved; g_hash_table_iter_next(&records, NULL, &saved);) {
        append(process, saved);
    }
}
