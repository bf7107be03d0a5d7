#include "front_end/dumps/dump_entries.h"

#include "common/base/error.h"
#include "common/base/scoped.h"
#include "common/base/text.h"

enum {
    KEPT_OPS = 256, // Of a group's collectives that are over, as of a live rank.
    MAX_ENTRIES = 1 << 20,
    MAX_GROUPS = 4096,
    MAX_SIZES = 1 << 26, // In all the entries that are kept.
    MAX_DIMENSIONS = 64,
    MAX_NAME = 256,
    // A group with so many open messages before its last completed one sends them in batches.
    MANY_MESSAGES = 16,
};

// What decides whether an entry is needed, and whether it is over.
typedef struct {
    guint group; // In Reading.statuses.
    int64_t number;
    bool is_p2p, closes_batch, retired, is_completed;
    bool is_needed;
} Outline;

typedef struct {
    size_t n_collectives, n_overtaken;
    bool has_batches;
    int64_t last_number[2], closed[2]; // Of collectives and of messages.
} Tally;

typedef struct {
    RkItems entries;
    GArray *statuses;
    RkEntrySummary *summary;
    Outline *outlines;
    bool has_holes; // Completed entries were left out.
    GArray *numbers[2][2];
    size_t n_sizes;
} Reading;

RkGroupStatus *rk_group_statuses_obtain(GArray *statuses, int64_t pg_id)
{
    RK_FOREACH_VALUE (RkGroupStatus, status, statuses) {
        if (status->pg_id == pg_id) {
            return status;
        }
    }
    if (statuses->len == MAX_GROUPS) {
        return NULL;
    }
    g_array_append_vals(statuses, &(RkGroupStatus){pg_id, -1, -1}, 1);
    return &g_array_index(statuses, RkGroupStatus, statuses->len - 1);
}

static int64_t integer_of(RkDatum entry, const char *key, int64_t otherwise)
{
    return rk_datum_integer(rk_datum_get(entry, key), otherwise);
}

static RkDatum item_of(RkDatum list, size_t index)
{
    RkItems items = rk_datum_items(list, RK_DATUM_LIST);
    return index < items.count ? items.items[index] : (RkDatum){RK_DATUM_NONE};
}

// "process_group" is a name and a description; in version 1 only a name, or at first not there.
static const char *name_group(RkDatum entry, int64_t pg_id, RkEntrySummary *summary)
{
    char text[MAX_NAME];
    RkDatum group = rk_datum_get(entry, "process_group");
    RkDatum name = group.kind == RK_DATUM_LIST ? item_of(group, 0) : group;
    if (name.kind == RK_DATUM_TEXT && name.length) {
        return rk_text_intern(rk_datum_text(name, text, sizeof text));
    }
    summary->lacks_names = true;
    return rk_text_intern_printf("%" G_GINT64_FORMAT, pg_id);
}

static bool read_outline(const Reading *reading, RkDatum entry, Outline *outline)
{
    char text[MAX_NAME];
    const char *name = rk_datum_text(rk_datum_get(entry, "profiling_name"), text, sizeof text);
    int64_t pg_id = integer_of(entry, "pg_id", 0);
    RkGroupStatus *status = rk_group_statuses_obtain(reading->statuses, pg_id);
    if (!name || !status) {
        return false;
    }
    const char *title = strchr(name, ':') ? strchr(name, ':') + 1 : name;
    status->name = status->name ? status->name : name_group(entry, pg_id, reading->summary);
    int64_t messages = integer_of(entry, "p2p_seq_id", -1);
    *outline = (Outline){status - (RkGroupStatus *)reading->statuses->data,
                         .is_p2p = integer_of(entry, "is_p2p", 0) || !strncmp(title, "send", 4) ||
                                   !strncmp(title, "recv", 4),
                         .closes_batch = strcmp(title, "coalesced") == 0,
                         .retired = integer_of(entry, "retired", 0),
                         .is_completed = rk_datum_is(rk_datum_get(entry, "state"), "completed")};
    outline->number = messages < 0      ? integer_of(entry, "seq_id", -1)
                      : outline->is_p2p ? messages
                                        : integer_of(entry, "collective_seq_id", -1);
    status->has_messages |= outline->is_p2p || messages > 0;
    reading->summary->shares_numbers |= outline->is_p2p && messages < 0;
    return outline->number >= 0;
}

static bool read_outlines(Reading *reading, GError **error)
{
    RkItems entries = reading->entries;
    for (uint32_t i = 0; i < entries.count; i++) {
        if (!read_outline(reading, entries.items[i], &reading->outlines[i])) {
            return rk_fail(error, RK_ERROR_FORMAT,
                           "its entry %u has no operation or no sequence number", i);
        }
    }
    if (entries.count) {
        RkDatum first = entries.items[0], last = entries.items[entries.count - 1];
        uint64_t ids[] = {integer_of(first, "record_id", -1), integer_of(last, "record_id", -1)};
        bool has_over = false;
        for (uint32_t i = 0; i < entries.count; i++) {
            has_over |= reading->outlines[i].is_completed;
        }
        reading->has_holes = !has_over && (ids[0] != 0 || ids[1] != entries.count - 1);
        reading->summary->is_whole = ids[0] == 0 && ids[1] == entries.count - 1;
        reading->summary->last_us = MAX(integer_of(last, "time_created_ns", 0), 0) / 1000;
    }
    return true;
}

static void count_batches(const Reading *reading, Tally *tallies)
{
    for (uint32_t i = 0; i < reading->entries.count; i++) {
        const Outline *outline = &reading->outlines[i];
        const RkGroupStatus *status =
            &g_array_index(reading->statuses, RkGroupStatus, outline->group);
        Tally *tally = &tallies[outline->group];
        tally->n_overtaken += outline->is_p2p && outline->number < status->completed;
        tally->has_batches |=
            outline->is_p2p && (outline->closes_batch || tally->n_overtaken > MANY_MESSAGES ||
                                outline->number == tally->last_number[true]);
        tally->last_number[outline->is_p2p] = outline->number;
    }
}

// NCCL marks only the entry that closes a batch. A dump of the active entries leaves that one out
// once it has completed, and keeps the others. The group's counter shows that they are over.
static bool has_lost_its_end(const Outline *outline, const Tally *tally,
                             const RkGroupStatus *status)
{
    return !outline->retired && !outline->closes_batch && outline->number <= status->completed &&
           outline->number != tally->closed[outline->is_p2p] &&
           (outline->is_p2p ? tally->has_batches : !status->has_messages);
}

static void choose_entries(const Reading *reading, RkDatum newest)
{
    char text[MAX_NAME];
    const char *name = rk_datum_text(rk_datum_get(newest, "profiling_name"), text, sizeof text);
    bool is_gloo = g_str_has_prefix(name, "gloo:");
    g_autofree Tally *tallies = g_new0(Tally, reading->statuses->len);
    count_batches(reading, tallies);
    for (uint32_t i = reading->entries.count; i-- > 0;) {
        Outline *outline = &reading->outlines[i];
        Tally *tally = &tallies[outline->group];
        if (outline->closes_batch) {
            tally->closed[outline->is_p2p] = outline->number;
        }
        outline->is_completed |=
            reading->has_holes && !is_gloo &&
            has_lost_its_end(outline, tally,
                             &g_array_index(reading->statuses, RkGroupStatus, outline->group));
        bool is_over = outline->is_completed || (is_gloo && outline->retired);
        outline->is_needed = outline->is_p2p || outline->closes_batch || !is_over ||
                             tally->n_collectives++ < KEPT_OPS;
    }
}

// Returns no shapes if @list is not a list of lists of sizes.
static RkFlightShapes read_shapes(Reading *reading, RkDatum list, GArray *const numbers[2])
{
    GArray *dimensions = g_array_set_size(numbers[0], 0), *sizes = g_array_set_size(numbers[1], 0);
    RkItems tensors = rk_datum_items(list, RK_DATUM_LIST);
    for (uint32_t i = 0; i < tensors.count; i++) {
        RkItems shape = rk_datum_items(tensors.items[i], RK_DATUM_LIST);
        reading->n_sizes += shape.count + 1;
        if (tensors.items[i].kind != RK_DATUM_LIST || shape.count > MAX_DIMENSIONS ||
            reading->n_sizes > MAX_SIZES) {
            return (RkFlightShapes){0};
        }
        g_array_append_vals(dimensions, &(int64_t){shape.count}, 1);
        for (uint32_t j = 0; j < shape.count; j++) {
            g_array_append_vals(sizes, &(int64_t){rk_datum_integer(shape.items[j], -1)}, 1);
        }
    }
    return (RkFlightShapes){tensors.count, (int64_t *)dimensions->data, (int64_t *)sizes->data};
}

static void add_entry(Reading *reading, uint32_t index, RkFlightRecord *record, RkDumpSites *sites)
{
    char name[MAX_NAME], description[MAX_NAME], dtype[MAX_NAME], thread[MAX_NAME];
    RkDatum datum = reading->entries.items[index];
    const Outline *outline = &reading->outlines[index];
    const RkGroupStatus *status = &g_array_index(reading->statuses, RkGroupStatus, outline->group);
    RkDatum first_type = item_of(rk_datum_get(datum, "input_dtypes"), 0);
    RkFlightEntry entry = {
        .pg_id = status->pg_id,
        .pg_name = status->name,
        .pg_description =
            rk_datum_text(item_of(rk_datum_get(datum, "process_group"), 1), description, MAX_NAME),
        .profiling_name = rk_datum_text(rk_datum_get(datum, "profiling_name"), name, MAX_NAME),
        .collective_seq_id = outline->number,
        .p2p_seq_id = outline->number,
        .is_p2p = outline->is_p2p,
        .retired = outline->retired,
        .is_completed = outline->is_completed,
        .inputs = read_shapes(reading, rk_datum_get(datum, "input_sizes"), reading->numbers[0]),
        .outputs = read_shapes(reading, rk_datum_get(datum, "output_sizes"), reading->numbers[1]),
        .dtype = rk_datum_text(first_type.kind ? first_type
                                               : item_of(rk_datum_get(datum, "output_dtypes"), 0),
                               dtype, MAX_NAME),
        .time_created_ns = MAX(integer_of(datum, "time_created_ns", 0), 0),
        .time_discovered_completed_ns = integer_of(datum, "time_discovered_completed_ns", 0),
        .timeout_ms = integer_of(datum, "timeout_ms", 0),
        .thread_name = rk_datum_text(rk_datum_get(datum, "thread_name"), thread, MAX_NAME),
    };
    entry.site =
        rk_dump_sites_add(sites, rk_datum_get(datum, "frames"), entry.time_created_ns / 1000);
    rk_flight_record_add_entry(record, &entry);
}

static bool add_entries(Reading *reading, RkFlightRecord *record, RkDumpSites *sites,
                        GError **error)
{
    RkItems entries = reading->entries;
    if (entries.count > MAX_ENTRIES) {
        return rk_fail(error, RK_ERROR_FORMAT, "it has more than %d entries", MAX_ENTRIES);
    }
    g_autofree Outline *outlines = reading->outlines = g_new(Outline, entries.count);
    if (!read_outlines(reading, error)) {
        return false;
    }
    if (entries.count) {
        choose_entries(reading, entries.items[entries.count - 1]);
    }
    for (uint32_t i = 0; i < entries.count; i++) {
        if (outlines[i].is_needed) {
            add_entry(reading, i, record, sites);
        }
    }
    return true;
}

bool rk_dump_entries_read(RkItems entries, RkFlightRecord *record, RkDumpSites *sites,
                          GArray *statuses, RkEntrySummary *summary, GError **error)
{
    Reading reading = {entries, statuses, summary};
    for (size_t i = 0; i < 4; i++) {
        reading.numbers[i / 2][i % 2] = g_array_new(false, false, sizeof(int64_t));
    }
    bool ok = add_entries(&reading, record, sites, error);
    rk_flight_record_finish(record, !summary->is_whole, KEPT_OPS);
    for (size_t i = 0; i < 4; i++) {
        g_array_unref(reading.numbers[i / 2][i % 2]);
    }
    return ok;
}
