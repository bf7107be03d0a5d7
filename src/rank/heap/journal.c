#include "rank/heap/journal.h"

#include "rank/heap/log_file.h"
#include "rank/heap/sites.h"
#include "rank/heap/system.h"

#include <errno.h>

enum {
    MAX_ENTRIES = 4096,
};

typedef struct {
    RkHeapError error;
    RkHeapBlock block;
    uint64_t count, n_logged;
} Entry;

static Entry entries[MAX_ENTRIES];
static size_t n_entries;
static bool has_overflowed;
static RkLogFile file;

static void write_entry(Entry *entry)
{
    static const char *const kinds[] = {RK_HEAP_ERROR_KINDS};
    static const char *const sightings[] = {RK_HEAP_SIGHTINGS};
    static const char *const allocators[] = {RK_HEAP_FAMILIES};
    static const char *const deallocators[] = {"free", "delete", "delete[]"};
    const RkHeapError *error = &entry->error;
    const RkHeapBlock *block = &entry->block;
    rk_log_file_open_errors(&file);
    rk_log_file_put(&file, "{\"type\":\"error\",\"facts\":{\"kind\":\"%s\",\"sighting\":\"%s\"",
                    kinds[error->kind], sightings[error->sighting]);
    if (error->sighting == RK_HEAP_SEEN_IN_CALL) {
        rk_log_file_put(&file, ",\"deallocator\":\"%s\"", deallocators[error->family]);
    }
    if (block->address) {
        rk_log_file_put(&file,
                        ",\"allocator\":\"%s\",\"size\":%llu,\"offset\":%lld,\"is_freed\":%s",
                        allocators[block->family], (unsigned long long)block->size,
                        (long long)error->offset, block->is_freed ? "true" : "false");
    }
    rk_log_file_put(&file, "},\"count\":%llu",
                    (unsigned long long)(entry->count - entry->n_logged));
    rk_log_file_put_site(&file, "frames", error->site);
    rk_log_file_put_site(&file, "allocated", block->allocated);
    rk_log_file_put_site(&file, "freed", block->freed);
    rk_log_file_put(&file, "}\n");
    rk_log_file_close(&file);
    entry->n_logged = entry->count;
}

// Damage that is found afterwards has no line. It counts as a repeat of any such error in a block
// of the same site, since only some of a site's blocks may have had guard pages.
static bool is_repeat(const RkHeapError *error, const Entry *entry)
{
    bool has_line = error->sighting < RK_HEAP_SEEN_AT_FREE;
    return error->kind == entry->error.kind &&
           (has_line ? error->site == entry->error.site
                     : error->block->allocated == entry->block.allocated);
}

static void note_overflow(void)
{
    if (!has_overflowed) {
        has_overflowed = true;
        rk_log_file_open_errors(&file);
        rk_log_file_put(&file, "{\"type\":\"overflow\"}\n");
        rk_log_file_close(&file);
    }
}

void rk_heap_journal_add(const RkHeapError *error)
{
    if (!rk_log_files_are_wanted()) {
        if (error->kind == RK_HEAP_DOUBLE_FREE || error->kind == RK_HEAP_BAD_FREE) {
            abort();
        }
        return;
    }
    int saved_errno = errno;
    if (error->block) {
        rk_heap_site_states[error->block->allocated].is_suspect = true;
    }
    rk_heap_lock(RK_LOCK_JOURNAL);
    Entry *entry = entries;
    while (entry < entries + n_entries && !is_repeat(error, entry)) {
        entry++;
    }
    if (entry == entries + MAX_ENTRIES) {
        note_overflow();
    } else {
        if (entry == entries + n_entries) {
            *entry = (Entry){*error, error->block ? *error->block : (RkHeapBlock){0}};
            n_entries++;
        }
        // So a process that is killed has logged at least half of the count.
        if (++entry->count >= 2 * entry->n_logged) {
            write_entry(entry);
        }
    }
    rk_heap_unlock(RK_LOCK_JOURNAL);
    errno = saved_errno;
}

void rk_heap_journal_flush(void)
{
    rk_heap_lock(RK_LOCK_JOURNAL);
    for (Entry *entry = entries; entry < entries + n_entries; entry++) {
        if (entry->count > entry->n_logged) {
            write_entry(entry);
        }
    }
    rk_heap_unlock(RK_LOCK_JOURNAL);
}

void rk_heap_journal_reset(void)
{
    n_entries = 0;
    has_overflowed = false;
}
