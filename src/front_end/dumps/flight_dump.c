#include "front_end/dumps/flight_dump.h"

#include "common/base/error.h"
#include "common/base/scoped.h"
#include "common/base/text.h"
#include "front_end/dumps/dump_entries.h"
#include "front_end/dumps/pickle.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

enum {
    MAX_MEGABYTES = 256,
    MAX_GROUPS = 4096,
    MAX_MEMBERS = 1 << 24, // Of all of a dump's groups together.
    MAX_NAME = 256,
};

struct RkDumpReader {
    RkArena *arena;
    RkDumpSites *sites;
    GByteArray *bytes;
};

RkDumpReader *rk_dump_reader_new(void)
{
    RkDumpReader reader = {rk_arena_new(), rk_dump_sites_new(), g_byte_array_new()};
    return g_memdup2(&reader, sizeof reader);
}

void rk_dump_reader_free(RkDumpReader *reader)
{
    if (reader) {
        rk_arena_free(reader->arena);
        rk_dump_sites_free(reader->sites);
        g_byte_array_unref(reader->bytes);
        g_free(reader);
    }
}

void rk_flight_dump_free(RkFlightDump *dump)
{
    if (dump) {
        RK_FOREACH_VALUE (const RkDumpedGroup, group, dump->groups) {
            rk_rank_set_free(group->members);
        }
        g_array_unref(dump->groups);
        rk_rank_ledger_free(dump->record);
        g_free(dump);
    }
}

RkDumpedGroup *rk_flight_dump_find_group(const RkFlightDump *dump, const char *name)
{
    RK_FOREACH_VALUE (RkDumpedGroup, group, dump->groups) {
        if (group->name == name) {
            return group;
        }
    }
    return NULL;
}

// @ranks is the text "[0, 1]", or in version 1 a list. Appends none if it is malformed.
static void read_members(RkDatum ranks, GArray *members)
{
    RkItems list = rk_datum_items(ranks, RK_DATUM_LIST);
    bool is_valid = true;
    for (uint32_t i = 0; i < list.count; i++) {
        int64_t rank = rk_datum_integer(list.items[i], -1);
        is_valid &= rank >= 0 && rank < RK_MAX_DUMPED_RANKS;
        g_array_append_vals(members, &(uint32_t){rank}, 1);
    }
    for (uint32_t i = 0; ranks.kind == RK_DATUM_TEXT && i < ranks.length && is_valid; i++) {
        uint32_t rank = 0, first = i;
        for (; i < ranks.length && g_ascii_isdigit(ranks.text[i]) && is_valid; i++) {
            rank = 10 * rank + (ranks.text[i] - '0');
            is_valid = rank < RK_MAX_DUMPED_RANKS;
        }
        g_array_append_vals(members, &rank, i > first);
    }
    g_array_set_size(members, is_valid ? members->len : 0);
}

// gloo's groups all have the empty name here, so that only the last one is left.
static void read_config(RkFlightDump *dump, RkDatum config, RkFlightRecord *record)
{
    RkItems pairs = rk_datum_items(config, RK_DATUM_DICT);
    g_autoptr(GArray) members = g_array_new(false, false, sizeof(uint32_t));
    size_t n_members = 0;
    for (uint32_t i = 0; i < MIN(pairs.count, 2 * MAX_GROUPS) && n_members < MAX_MEMBERS; i += 2) {
        char text[MAX_NAME];
        const char *name = rk_text_intern(rk_datum_text(pairs.items[i], text, sizeof text));
        RkDatum ranks = pairs.items[i + 1];
        ranks = ranks.kind == RK_DATUM_DICT ? rk_datum_get(ranks, "ranks") : ranks;
        read_members(ranks, g_array_set_size(members, 0));
        n_members += MAX(members->len, ranks.length / 8);
        g_autoptr(RkRankSet) set = rk_rank_set_new();
        RK_FOREACH_VALUE (const uint32_t, member, members) {
            rk_rank_set_add(set, *member);
            dump->least_size = MAX(dump->least_size, *member + 1);
        }
        if (name && *name && !rk_flight_dump_find_group(dump, name)) {
            rk_flight_record_add_members(record, name, (uint32_t *)members->data, members->len);
            RkDumpedGroup group = {name, members->len ? g_steal_pointer(&set) : NULL, -1, -1, -1};
            g_array_append_val(dump->groups, group);
        }
    }
}

static GArray *read_statuses(RkDatum dictionary)
{
    GArray *statuses = g_array_new(false, false, sizeof(RkGroupStatus));
    RkItems pairs = rk_datum_items(dictionary, RK_DATUM_DICT);
    for (uint32_t i = 0; i < MIN(pairs.count, 2 * MAX_GROUPS); i += 2) {
        RkGroupStatus *status =
            rk_group_statuses_obtain(statuses, rk_datum_integer(pairs.items[i], -1));
        RkDatum counters = pairs.items[i + 1];
        status->enqueued = rk_datum_integer(rk_datum_get(counters, "last_enqueued_collective"), -1);
        status->completed =
            rk_datum_integer(rk_datum_get(counters, "last_completed_collective"), -1);
    }
    return statuses;
}

static int compare_ids(gconstpointer a, gconstpointer b)
{
    const RkGroupStatus *x = a, *y = b;
    return (x->pg_id > y->pg_id) - (x->pg_id < y->pg_id);
}

// Orders names that are numbers by their value.
static int compare_names(gconstpointer a, gconstpointer b)
{
    const char *x = ((const RkDumpedGroup *)a)->name, *y = ((const RkDumpedGroup *)b)->name;
    return strlen(x) != strlen(y) ? (strlen(x) > strlen(y) ? 1 : -1) : strcmp(x, y);
}

// The counters go by a group's id, and only an entry says which name goes with that. But names and
// ids both count up as groups are made. So if a dump lists as many of each, they pair off in order.
static void pair_in_order(RkFlightDump *dump, GArray *statuses)
{
    g_array_sort(statuses, compare_ids);
    g_array_sort(dump->groups, compare_names);
    bool fits = statuses->len == dump->groups->len;
    for (guint i = 0; fits && i < statuses->len; i++) {
        const char *name = g_array_index(dump->groups, RkDumpedGroup, i).name;
        const char *known = g_array_index(statuses, RkGroupStatus, i).name;
        fits = (!known || known == name) &&
               g_ascii_string_to_unsigned(name, 10, 0, UINT32_MAX, NULL, NULL);
    }
    for (guint i = 0; fits && i < statuses->len; i++) {
        g_array_index(statuses, RkGroupStatus, i).name =
            g_array_index(dump->groups, RkDumpedGroup, i).name;
    }
}

static void take_statuses(RkFlightDump *dump, GArray *statuses)
{
    pair_in_order(dump, statuses);
    RK_FOREACH_VALUE (const RkGroupStatus, status, statuses) {
        if (status->name && !rk_flight_dump_find_group(dump, status->name)) {
            g_array_append_vals(dump->groups, &(RkDumpedGroup){status->name}, 1);
        }
        RkDumpedGroup *group = rk_flight_dump_find_group(dump, status->name);
        if (group) {
            *group = (RkDumpedGroup){group->name,      group->members,    status->pg_id,
                                     status->enqueued, status->completed, status->has_messages};
        }
    }
}

// Without entries, the counters can still show that nothing is pending.
static bool shows_rest(const GArray *statuses)
{
    RK_FOREACH_VALUE (const RkGroupStatus, status, statuses) {
        if (status->enqueued > status->completed) {
            return false;
        }
    }
    return statuses->len > 0;
}

// The first dumps were a bare list of entries.
static bool read_root(const RkDumpReader *reader, RkDatum root, RkFlightDump *dump, GError **error)
{
    RkDatum list = root.kind == RK_DATUM_LIST ? root : rk_datum_get(root, "entries");
    RkDatum config = rk_datum_get(root, "pg_config");
    if (list.kind != RK_DATUM_LIST && (list.kind || config.kind != RK_DATUM_DICT)) {
        return rk_fail(error, RK_ERROR_FORMAT, "it has no list of entries");
    }
    RkFlightRecord *record = rk_flight_record_new(dump->record);
    read_config(dump, config, record);
    g_autoptr(GArray) statuses = read_statuses(rk_datum_get(root, "pg_status"));
    RkItems entries = rk_datum_items(list, RK_DATUM_LIST);
    RkEntrySummary summary = {0};
    rk_dump_sites_begin(reader->sites, dump->record->sites);
    if (!rk_dump_entries_read(entries, record, reader->sites, statuses, &summary, error)) {
        return false;
    }
    take_statuses(dump, statuses);
    dump->is_whole = summary.is_whole || (!entries.count && !statuses->len);
    dump->is_empty = !entries.count && !shows_rest(statuses);
    dump->lacks_names = summary.lacks_names;
    dump->last_us = summary.last_us;
    // A copy of the file is newer. One that seems older has a wrong time.
    dump->written_us = dump->written_us + G_TIME_SPAN_SECOND > dump->last_us ? dump->written_us : 0;
    RK_FOREACH_VALUE (RkGroup, group, dump->record->groups) {
        bool is_mixed = rk_flight_dump_find_group(dump, group->name)->has_messages;
        group->gaps |= summary.shares_numbers && is_mixed ? RK_GROUP_GAP_COUNT : 0;
    }
    return true;
}

static bool is_json(const char *bytes, size_t size)
{
    size_t at = 0;
    while (at < size && g_ascii_isspace(bytes[at])) {
        at++;
    }
    return at < size && (bytes[at] == '{' || bytes[at] == '[');
}

static bool parse(const RkDumpReader *reader, RkDatum text, RkDatum *root, json_t **json,
                  GError **error)
{
    if (!is_json(text.text, text.length)) {
        return rk_pickle_parse(text.text, text.length, reader->arena, root, error);
    }
    json_error_t problem;
    *json = json_loadb(text.text, text.length, JSON_ALLOW_NUL, &problem);
    if (!*json) {
        return json_error_code(&problem) == json_error_premature_end_of_input
                   ? rk_fail(error, RK_ERROR_FORMAT, "it is cut short")
                   : rk_fail(error, RK_ERROR_FORMAT, "it is damaged before byte %d",
                             problem.position);
    }
    return rk_datum_from_json(root, *json, reader->arena) ||
           rk_fail(error, RK_ERROR_FORMAT, "it holds too much data");
}

static bool load(const RkDumpReader *reader, RkFlightDump *dump, const char *path, GError **error)
{
    rk_autofd int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) < 0) {
        return rk_fail(error, RK_ERROR_SYSTEM, "%s", g_strerror(errno));
    }
    if (!S_ISREG(status.st_mode) || status.st_size == 0) {
        return rk_fail(error, RK_ERROR_FORMAT, "it is %s",
                       S_ISREG(status.st_mode) ? "empty" : "not a plain file");
    }
    if (status.st_size > (off_t)MAX_MEGABYTES << 20) {
        return rk_fail(error, RK_ERROR_FORMAT,
                       "it is larger than %d MiB, which a lower TORCH_FR_BUFFER_SIZE avoids",
                       MAX_MEGABYTES);
    }
    dump->written_us = CLAMP(status.st_mtim.tv_sec, 0, INT64_C(1) << 36) * G_USEC_PER_SEC +
                       status.st_mtim.tv_nsec / 1000;
    g_byte_array_set_size(reader->bytes, status.st_size);
    ssize_t count = 1;
    size_t size = 0;
    for (; size < reader->bytes->len && count > 0; size += MAX(count, 0)) {
        count = read(fd, reader->bytes->data + size, reader->bytes->len - size);
    }
    g_byte_array_set_size(reader->bytes, size);
    return count >= 0 || rk_fail(error, RK_ERROR_SYSTEM, "%s", g_strerror(errno));
}

static bool read_dump(const RkDumpReader *reader, RkFlightDump *dump, const char *path,
                      GError **error)
{
    rk_arena_reset(reader->arena);
    if (!load(reader, dump, path, error)) {
        return false;
    }
    RkDatum root = {RK_DATUM_TEXT, reader->bytes->len, .text = (const char *)reader->bytes->data};
    g_autoptr(json_t) json = NULL;
    // PyTorch's functions return bytes, and a script may have pickled those once more.
    for (size_t i = 0; i < 2 && root.kind == RK_DATUM_TEXT && !json; i++) {
        if (!parse(reader, root, &root, &json, error)) {
            return false;
        }
    }
    return read_root(reader, root, dump, error);
}

RkFlightDump *rk_dump_reader_read(RkDumpReader *reader, const char *path, uint32_t rank,
                                  GError **error)
{
    g_autoptr(RkFlightDump) dump = g_new(RkFlightDump, 1);
    *dump = (RkFlightDump){rk_text_intern(path), rk_rank_ledger_new(),
                           g_array_new(false, false, sizeof(RkDumpedGroup)), rank + 1};
    dump->record->rank = rank;
    dump->record->size = RK_MAX_DUMPED_RANKS;
    dump->record->whole = true;
    g_autoptr(GError) problem = NULL;
    if (!read_dump(reader, dump, path, &problem)) {
        g_set_error(error, RK_ERROR, problem->code,
                    "%s cannot be read as a flight recorder's dump: %s. Copy it again, or move it "
                    "away to judge the job without rank %u",
                    path, problem->message, rank);
        return NULL;
    }
    return g_steal_pointer(&dump);
}
