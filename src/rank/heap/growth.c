#include "rank/heap/growth.h"

enum {
    MAX_RECORDS = 4096,
    MAX_PEAKS = 32,
    // Peaks that follow each other more quickly belong to one step.
    LEAST_GAP_US = 200,
    LEAST_LOGGED_BYTES = 1 << 20,
};

typedef struct {
    int64_t time_us, bytes;
} Peak;

typedef struct {
    uint32_t site;
    // Every @stride-th peak is kept. When they are used up, every other one is dropped.
    uint32_t n_kept;
    uint64_t n_peaks, stride;
    Peak kept[MAX_PEAKS], latest, before_latest;
    int64_t n_blocks;        // At the latest.
    int64_t n_gaps, gaps_us; // Between its steps.
    // As MPI or Python began to shut down. The time is 0 if the site has grown since.
    int64_t closing_us, closing_bytes;
} Record;

static Record records[MAX_RECORDS]; // The first is not used.
static size_t last_record;

void rk_heap_growth_reset(void)
{
    for (; last_record > 0; last_record--) {
        RkSiteState *state = &rk_heap_site_states[records[last_record].site];
        state->growth = 0;
        state->peak_bytes = state->live_bytes;
    }
}

bool rk_heap_growth_has_records(void)
{
    for (size_t i = 1; i <= last_record; i++) {
        if (records[i].latest.bytes >= LEAST_LOGGED_BYTES) {
            return true;
        }
    }
    return false;
}

// When there is no room, the smallest record makes way for a site that is twice as large.
static Record *add_record(uint32_t site, int64_t bytes)
{
    Record *record = &records[last_record + 1];
    if (last_record < MAX_RECORDS - 1) {
        last_record++;
    } else {
        record = &records[1];
        for (Record *other = record; other < records + MAX_RECORDS; other++) {
            record = other->latest.bytes < record->latest.bytes ? other : record;
        }
        if (bytes < 2 * record->latest.bytes) {
            rk_heap_site_states[site].peak_bytes = 2 * record->latest.bytes;
            return NULL;
        }
        rk_heap_site_states[record->site].growth = 0;
    }
    rk_heap_site_states[site].growth = record - records;
    *record = (Record){site, .stride = 1};
    return record;
}

void rk_heap_growth_note_peak(uint32_t site, int64_t now_us)
{
    RkSiteState *state = &rk_heap_site_states[site];
    Peak peak = {now_us, state->live_bytes};
    state->peak_bytes = peak.bytes;
    Record *record = state->growth ? &records[state->growth] : add_record(site, peak.bytes);
    if (!record) {
        return;
    }
    if (record->n_peaks && now_us - record->latest.time_us >= LEAST_GAP_US) {
        record->n_gaps++;
        record->gaps_us += now_us - record->latest.time_us;
    }
    if (record->n_peaks++ % record->stride == 0) {
        if (record->n_kept == MAX_PEAKS) {
            for (size_t i = 0; i < MAX_PEAKS / 2; i++) {
                record->kept[i] = record->kept[2 * i];
            }
            record->n_kept /= 2;
            record->stride *= 2;
        }
        record->kept[record->n_kept++] = peak;
    }
    record->before_latest = record->latest;
    record->latest = peak;
    record->n_blocks = state->live_blocks;
    record->closing_us = 0;
}

void rk_heap_growth_note_closing(int64_t now_us)
{
    for (Record *record = records + 1; record <= records + last_record; record++) {
        record->closing_us = now_us;
        record->closing_bytes = rk_heap_site_states[record->site].live_bytes;
    }
}

static void write_peak(RkLogFile *file, const Peak *peak, const char *after)
{
    rk_log_file_put(file, "{\"time_us\":%lld,\"bytes\":%lld}%s", (long long)peak->time_us,
                    (long long)peak->bytes, after);
}

static void write_record(RkLogFile *file, const Record *record, int64_t now_us)
{
    const RkSiteState *state = &rk_heap_site_states[record->site];
    bool is_closed = record->closing_us > 0;
    rk_log_file_put(file,
                    "{\"type\":\"site\",\"final_bytes\":%lld,\"until_us\":%lld,\"bytes\":%lld,"
                    "\"blocks\":%lld,\"n_peaks\":%llu,\"n_gaps\":%lld,\"gaps_us\":%lld,\"peaks\":[",
                    (long long)state->live_bytes,
                    (long long)(is_closed ? record->closing_us : now_us),
                    (long long)(is_closed ? record->closing_bytes : state->live_bytes),
                    (long long)record->n_blocks, (unsigned long long)record->n_peaks,
                    (long long)record->n_gaps, (long long)record->gaps_us);
    for (size_t i = 0; i < record->n_kept && record->kept[i].bytes < record->before_latest.bytes;
         i++) {
        write_peak(file, &record->kept[i], ",");
    }
    if (record->n_peaks > 1) {
        write_peak(file, &record->before_latest, ",");
    }
    write_peak(file, &record->latest, "]");
    rk_log_file_put_site(file, "frames", record->site);
    rk_log_file_put(file, "}\n");
}

// A site with few peaks is of interest only if it is the largest.
void rk_heap_growth_write(RkLogFile *file, int64_t now_us)
{
    const Record *largest = NULL;
    for (const Record *record = records + 1; record <= records + last_record; record++) {
        if (!largest || rk_heap_site_states[record->site].live_bytes >
                            rk_heap_site_states[largest->site].live_bytes) {
            largest = record;
        }
    }
    for (const Record *record = records + 1; record <= records + last_record; record++) {
        if (record->latest.bytes >= LEAST_LOGGED_BYTES &&
            (record->n_peaks >= RK_HEAP_LEAST_PEAKS || record == largest)) {
            write_record(file, record, now_us);
        }
    }
}
