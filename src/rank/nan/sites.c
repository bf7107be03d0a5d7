#include "rank/nan/sites.h"

#include "rank/nan/journal.h"

enum {
    N_SLOTS = 1 << 14,
    // Recursion can make any number of paths. Beyond this many, only their ends tell them apart.
    MAX_WHOLE_PATHS = N_SLOTS / 4,
    SHORT_DEPTH = 4,
    MAX_SITES = N_SLOTS / 2,
    // A count is logged whenever it has grown by this part.
    LOGGED_PART = 64,
};

typedef struct {
    uint64_t key, count, logged;
} Site;

static struct {
    uint64_t n_sites;
    Site slots[N_SLOTS];
} * table;

bool rk_nan_sites_open(void)
{
    table = mmap(NULL, sizeof *table, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    return table != MAP_FAILED;
}

// Adds a site for @key if it has none, and the table has fewer than @limit. Else returns NULL.
static Site *find_site(uint64_t key, size_t limit, bool *is_new)
{
    for (size_t i = key;; i++) {
        Site *site = &table->slots[i % N_SLOTS];
        uint64_t owner = __atomic_load_n(&site->key, __ATOMIC_RELAXED);
        if (!owner && __atomic_load_n(&table->n_sites, __ATOMIC_RELAXED) >= limit) {
            return NULL;
        }
        *is_new = !owner && __atomic_compare_exchange_n(&site->key, &owner, key, false,
                                                        __ATOMIC_RELAXED, __ATOMIC_RELAXED);
        if (*is_new) {
            __atomic_add_fetch(&table->n_sites, 1, __ATOMIC_RELAXED);
        }
        if (*is_new || owner == key) {
            return site;
        }
    }
}

static void log_count(Site *site, uint64_t count)
{
    __atomic_store_n(&site->logged, count, __ATOMIC_RELAXED);
    rk_nan_journal_add_count(site->key, count);
}

void rk_nan_sites_add(const RkFloatFault *fault, const RkFaultyLane *lane, const RkCallPath *path,
                      int64_t time_us, bool may_be_unused)
{
    bool is_new = false;
    uint64_t seed = 2 * lane->exception + may_be_unused;
    Site *site = find_site(rk_call_path_hash(path, SIZE_MAX, seed), MAX_WHOLE_PATHS, &is_new);
    site = site ? site : find_site(rk_call_path_hash(path, SHORT_DEPTH, seed), MAX_SITES, &is_new);
    if (!site) {
        rk_nan_journal_add_gap(RK_NAN_GAP_FULL);
        return;
    }
    if (is_new) {
        rk_nan_journal_add_site(site->key, fault, lane, path, time_us, may_be_unused);
    }
    uint64_t count = __atomic_add_fetch(&site->count, 1, __ATOMIC_RELAXED),
             logged = __atomic_load_n(&site->logged, __ATOMIC_RELAXED);
    if (count > 1 && count > logged + logged / LOGGED_PART) {
        log_count(site, count);
    }
}

void rk_nan_sites_flush(void)
{
    for (size_t i = 0; table->n_sites && i < N_SLOTS; i++) {
        Site *site = &table->slots[i];
        uint64_t count = __atomic_load_n(&site->count, __ATOMIC_RELAXED);
        if (count > 1 && count > __atomic_load_n(&site->logged, __ATOMIC_RELAXED)) {
            log_count(site, count);
        }
    }
}
