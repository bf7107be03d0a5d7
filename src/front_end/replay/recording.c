#include "front_end/replay/recording.h"

#include "common/base/scoped.h"
#include "common/base/text.h"
#include "front_end/render/replay_text.h"
#include "front_end/replay/log_file.h"
#include "front_end/replay/unlogged_input.h"

#include <inttypes.h>

#define LOOK_EVERY_US (2 * G_TIME_SPAN_SECOND)

// The size is shown when it reaches this, and whenever it has doubled.
#define FIRST_SHOWN_BYTES (UINT64_C(1) << 30)

enum {
    MAX_LISTED_LOGS = 8,
};

struct RkRecording {
    const RkRecordOptions *options;
    char *folder;
    void (*say)(const char *sentence);
    GPtrArray *earlier;   // The paths of other runs' logs.
    GHashTable *said;     // From what has been said of ranks, to their RkRankSet.
    GHashTable *opened;   // The paths of the logs whose programs have been looked up.
    GHashTable *unlogged; // From a program to the result of rk_unlogged_input_describe().
    int64_t look_at_us;
    uint64_t shown_bytes;
};

typedef struct {
    char *path;
    RkLogHeader header;
} Log;

RkRecording *rk_recording_new(const RkRecordOptions *options, const char *folder,
                              void (*say)(const char *sentence))
{
    RkRecording recording = {
        options,
        g_strdup(folder),
        say,
        rk_log_file_list(folder),
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)rk_rank_set_free),
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_ptr_array_unref),
        g_get_monotonic_time() + LOOK_EVERY_US,
        FIRST_SHOWN_BYTES / 2};
    return g_memdup2(&recording, sizeof recording);
}

void rk_recording_free(RkRecording *recording)
{
    g_free(recording->folder);
    g_ptr_array_unref(recording->earlier);
    g_hash_table_unref(recording->said);
    g_hash_table_unref(recording->opened);
    g_hash_table_unref(recording->unlogged);
    g_free(recording);
}

// Open MPI passes on only values that need no quoting.
char **rk_recording_announce(const RkRecording *recording, char **environment)
{
    g_autofree char *ranks = rk_rank_set_format(recording->options->ranks);
    g_autofree char *folder = realpath(recording->folder, NULL);
    g_autoptr(GString) value = g_string_new(g_strdelimit(g_strdelimit(ranks, ",", '.'), ":", '-'));
    g_string_append_printf(value, "+%" PRIu64 "+", recording->options->max_size);
    g_string_append_uri_escaped(value, folder ? folder : recording->folder, "/", false);
    g_string_replace(value, "~", "%7E", 0);
    environment = g_environ_unsetenv(environment, RK_RECORD_RANK_VARIABLE);
    return g_environ_setenv(environment, RK_RECORD_VARIABLE, value->str, true);
}

static void log_clear(gpointer log)
{
    g_free(((Log *)log)->path);
}

static GArray *read_logs(const RkRecording *recording)
{
    GArray *logs = g_array_new(false, false, sizeof(Log));
    g_array_set_clear_func(logs, log_clear);
    g_autoptr(GPtrArray) paths = rk_log_file_list(recording->folder);
    RK_FOREACH (const char, path, paths) {
        Log log = {0};
        if (!g_ptr_array_find_with_equal_func(recording->earlier, path, g_str_equal, NULL) &&
            rk_log_file_read_header(path, &log.header)) {
            log.path = g_strdup(path);
            g_array_append_val(logs, log);
        }
    }
    return logs;
}

static G_GNUC_PRINTF(2, 3) void say(const RkRecording *recording, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *sentence = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    recording->say(sentence);
}

static RkRankSet *obtain_ranks(GHashTable *table, const char *key)
{
    if (!g_hash_table_contains(table, key)) {
        g_hash_table_insert(table, g_strdup(key), rk_rank_set_new());
    }
    return g_hash_table_lookup(table, key);
}

// Takes @fact. Adds it to @news unless it has been said of @rank.
static void note(RkRecording *recording, GHashTable *news, GPtrArray *order, uint32_t rank,
                 char *fact)
{
    g_autofree char *owned = fact;
    RkRankSet *said = obtain_ranks(recording->said, owned);
    if (rk_rank_set_contains(said, rank)) {
        return;
    }
    if (!g_hash_table_contains(news, owned)) {
        g_ptr_array_add(order, g_strdup(owned));
    }
    rk_rank_set_add(said, rank);
    rk_rank_set_add(obtain_ranks(news, owned), rank);
}

// Returns the clauses for the program of the log @path, but only once for each log; else NULL.
static const GPtrArray *find_unlogged_input(RkRecording *recording, const char *path)
{
    g_autoptr(RkLogFile) log =
        g_hash_table_contains(recording->opened, path) ? NULL : rk_log_file_open(path, 0, NULL);
    if (!log) {
        return NULL;
    }
    g_hash_table_add(recording->opened, g_strdup(path));
    if (!g_hash_table_contains(recording->unlogged, log->program)) {
        g_hash_table_insert(recording->unlogged, g_strdup(log->program),
                            rk_unlogged_input_describe(log->program));
    }
    return g_hash_table_lookup(recording->unlogged, log->program);
}

static void say_news(RkRecording *recording, const GArray *logs)
{
    g_autoptr(GHashTable) news =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)rk_rank_set_free);
    g_autoptr(GPtrArray) order = g_ptr_array_new_with_free_func(g_free);
    RK_FOREACH_VALUE (const Log, log, logs) {
        const RkLogHeader *header = &log->header;
        for (size_t i = 0; i < RK_LOG_MAX_LIMITS && header->limits[i].kind; i++) {
            note(recording, news, order, header->rank,
                 rk_log_limit_describe(header->limits[i].kind, header->limits[i].name));
        }
        const GPtrArray *unlogged = find_unlogged_input(recording, log->path);
        RK_FOREACH (const char, clause, unlogged) {
            note(recording, news, order, header->rank, rk_text_printable(clause));
        }
        if (rk_log_end_describe(header->end)) {
            note(recording, news, order, header->rank,
                 g_strdup_printf("is no longer recorded: that stopped %s; the job goes on",
                                 rk_log_end_describe(header->end)));
        }
    }
    RK_FOREACH (const char, fact, order) {
        const RkRankSet *ranks = g_hash_table_lookup(news, fact);
        g_autofree char *subject = rk_rank_set_describe(ranks);
        say(recording, "%s%s %s", rk_rank_set_count(ranks) > 1 ? "each of " : "", subject, fact);
    }
}

static uint64_t add_sizes(const GArray *logs)
{
    uint64_t total = 0;
    RK_FOREACH_VALUE (const Log, log, logs) {
        total += log->header.length & RK_LOG_LENGTH_MASK;
    }
    return total;
}

void rk_recording_follow(RkRecording *recording)
{
    if (!recording || g_get_monotonic_time() < recording->look_at_us) {
        return;
    }
    g_autoptr(GArray) logs = read_logs(recording);
    say_news(recording, logs);
    uint64_t total = add_sizes(logs);
    if (total >= 2 * recording->shown_bytes) {
        g_autofree char *size = rk_text_bytes((int64_t)total);
        say(recording, "%s is recorded so far%s", size,
            recording->options->max_size ? "" : "; --max-size sets a limit");
        recording->shown_bytes = total;
    }
    recording->look_at_us = g_get_monotonic_time() + LOOK_EVERY_US;
}

static void say_missing(const RkRecording *recording, const RkRankSet *recorded, uint32_t job_size)
{
    g_autoptr(RkRankSet) missing = rk_rank_set_copy(recording->options->ranks);
    rk_rank_set_remove_all(missing, recorded);
    if (rk_rank_set_is_empty(missing)) {
        return;
    }
    g_autofree char *subject = rk_rank_set_describe(missing);
    if (job_size > 0 && rk_rank_set_next(missing, 0) >= job_size) {
        say(recording, "there is no log of %s, since the job's last rank is %u", subject,
            job_size - 1);
    } else {
        say(recording,
            "there is no log of %s in %s. The job has no such rank; or its container hides that "
            "folder or Rankle's; or its program is static or "
            "does not use glibc; or the disk is full; or its host does not share that folder, and "
            "has the log in its own",
            subject, recording->folder);
    }
}

void rk_recording_conclude(RkRecording *recording)
{
    if (!recording) {
        return;
    }
    g_autoptr(GArray) logs = read_logs(recording);
    say_news(recording, logs);
    g_autoptr(RkRankSet) recorded = rk_rank_set_new();
    uint32_t job_size = 0;
    RK_FOREACH_VALUE (const Log, log, logs) {
        rk_rank_set_add(recorded, log->header.rank);
        job_size = MAX(job_size, log->header.size);
        if (logs->len <= MAX_LISTED_LOGS) {
            g_autofree char *size =
                rk_text_bytes((int64_t)(log->header.length & RK_LOG_LENGTH_MASK));
            say(recording, "the log of rank %u has %s: %s", log->header.rank, size, log->path);
        }
    }
    if (logs->len > MAX_LISTED_LOGS) {
        g_autofree char *size = rk_text_bytes((int64_t)add_sizes(logs));
        say(recording, "%u logs have %s together, in %s", logs->len, size, recording->folder);
    }
    say_missing(recording, recorded, job_size);
    if (logs->len > 0) {
        // With several logs of one rank in the folder, only a path says which is meant.
        const Log *last = &g_array_index(logs, Log, logs->len - 1);
        bool is_plain = recording->earlier->len == 0 && logs->len == rk_rank_set_count(recorded);
        const char *path = is_plain ? recording->folder : last->path;
        g_autofree char *word = g_regex_match_simple("^[\\w./+-]+\\z", path, G_REGEX_RAW, 0)
                                    ? g_strdup(path)
                                    : g_shell_quote(path);
        say(recording, "to replay: rankle replay %s%s", word,
            is_plain && logs->len > 1 ? " --rank R" : "");
    }
}
