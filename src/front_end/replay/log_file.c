#include "front_end/replay/log_file.h"

#include "common/base/error.h"
#include "common/base/rank_set.h"
#include "common/base/scoped.h"
#include "common/base/shortage.h"
#include "common/base/text.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>

#define REMEDY "copy it again, or record anew"

uint32_t rk_log_file_rank(const char *path)
{
    const char *name = rk_text_basename(path);
    return g_regex_match_simple("^rank-[0-9]{1,9}(\\.[0-9]+)?\\.log\\z", name, G_REGEX_RAW, 0)
               ? (uint32_t)g_ascii_strtoull(name + strlen("rank-"), NULL, 10)
               : RK_NO_RANK;
}

static int compare_paths(gconstpointer first, gconstpointer second)
{
    const char *a = *(char *const *)first, *b = *(char *const *)second;
    // The first log of a rank has no number, and so the shortest name.
    int by_name = strverscmp(a, b);
    return strlen(a) == strlen(b) || rk_log_file_rank(a) != rk_log_file_rank(b) ? by_name
           : strlen(a) < strlen(b)                                              ? -1
                                                                                : 1;
}

GPtrArray *rk_log_file_list(const char *folder)
{
    GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GDir) entries = g_dir_open(folder, 0, NULL);
    for (const char *name; entries && (name = g_dir_read_name(entries));) {
        if (rk_log_file_rank(name) != RK_NO_RANK) {
            g_ptr_array_add(paths, g_build_filename(folder, name, NULL));
        }
    }
    g_ptr_array_sort(paths, compare_paths);
    return paths;
}

static bool is_whole(const RkLogHeader *header)
{
    return header->checksum == rk_log_checksum(0, header, offsetof(RkLogHeader, checksum)) &&
           header->length == rk_log_seal_length(header->length & RK_LOG_LENGTH_MASK);
}

static bool has_whole_limits(const RkLogHeader *header)
{
    for (const RkLogLimit *limit = header->limits; limit < header->limits + RK_LOG_MAX_LIMITS;
         limit++) {
        if (limit->kind &&
            (limit->name[sizeof limit->name - 1] ||
             limit->checksum != rk_log_checksum(limit->kind, limit->name, sizeof limit->name))) {
            return false;
        }
    }
    return true;
}

bool rk_log_file_read_header(const char *path, RkLogHeader *header)
{
    rk_autofd int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    return pread(fd, header, sizeof *header, 0) == sizeof *header && is_whole(header) &&
           has_whole_limits(header);
}

static bool check_header(const char *path, const char *bytes, size_t size, RkLogFile *log,
                         GError **error)
{
    RkLogHeader *header = &log->header;
    if (size == 0 || memcmp(bytes, RK_LOG_MAGIC, MIN(size, sizeof header->magic)) != 0) {
        return rk_fail(error, RK_ERROR_FORMAT, "%s is %s; " REMEDY, path,
                       size ? "no log of `rankle record`, or is damaged" : "empty");
    }
    if (size < RK_LOG_FIRST_RECORD) {
        return rk_fail(error, RK_ERROR_FORMAT, "%s is cut short, at %zu bytes; " REMEDY, path,
                       size);
    }
    memcpy(header, bytes, sizeof *header);
    log->length = header->length & RK_LOG_LENGTH_MASK;
    if (header->version != RK_LOG_VERSION) {
        return rk_fail(error, RK_ERROR_FORMAT,
                       "%s has version %u of the log's format, and this Rankle reads version %d; "
                       "use the Rankle that recorded it",
                       path, header->version, RK_LOG_VERSION);
    }
    if (!is_whole(header) || !has_whole_limits(header) || header->end > RK_LOG_UNCOVERED ||
        header->rank >= RK_MAX_RANKS || header->size > RK_MAX_RANKS) {
        return rk_fail(error, RK_ERROR_FORMAT, "the header of %s is damaged; " REMEDY, path);
    }
    return log->length <= size ||
           rk_fail(error, RK_ERROR_FORMAT,
                   "%s is cut short: it has %zu of %" PRIu64 " bytes; " REMEDY, path, size,
                   log->length);
}

// Returns NULL if there are fewer than @count texts before @end.
static char **take_texts(const char **at, const char *end, uint32_t count)
{
    g_autoptr(GStrvBuilder) texts = g_strv_builder_new();
    for (; count > 0; count--, *at += strlen(*at) + 1) {
        if (!memchr(*at, '\0', end - *at)) {
            return NULL;
        }
        g_strv_builder_add(texts, *at);
    }
    return g_strv_builder_end(texts);
}

static bool read_start(const RkLogRecord *record, RkLogFile *log)
{
    if (record->type != RK_RECORD_START || record->size < sizeof log->start) {
        return false;
    }
    memcpy(&log->start, record + 1, sizeof log->start);
    const char *at = (const char *)(record + 1), *end = at + record->size;
    at += sizeof log->start;
    g_autofree char **names = take_texts(&at, end, 3);
    if (!names) {
        return false;
    }
    log->program = names[0];
    log->folder = names[1];
    log->host = names[2];
    return (log->arguments = take_texts(&at, end, log->start.n_arguments)) &&
           (log->variables = take_texts(&at, end, log->start.n_variables));
}

static bool check_records(const char *path, const char *bytes, uint64_t checked_bytes,
                          RkLogFile *log, GError **error)
{
    uint64_t offset = RK_LOG_FIRST_RECORD;
    if (log->length <= offset) {
        return rk_fail(error, RK_ERROR_FORMAT,
                       "%s has no record, since recording stopped as it began; record anew, with "
                       "more room",
                       path);
    }
    do {
        const RkLogRecord *record = rk_log_record_at(bytes, log->length, offset);
        if (!record || (offset == RK_LOG_FIRST_RECORD && !read_start(record, log))) {
            return rk_fail(error, RK_ERROR_FORMAT,
                           "%s is damaged in the record at byte %" PRIu64 "; " REMEDY, path,
                           offset);
        }
        offset += rk_log_record_span(record->size);
    } while (offset < MIN(log->length, checked_bytes));
    return true;
}

RkLogFile *rk_log_file_open(const char *path, uint64_t checked_bytes, GError **error)
{
    rk_autofd int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0) {
        rk_fail_errno(error, "cannot read %s", path);
        return NULL;
    }
    g_autoptr(GMappedFile) file = rk_map_fd(fd, path, false, NULL);
    const char *bytes = file ? g_mapped_file_get_contents(file) : NULL;
    g_autoptr(RkLogFile) log = g_new0(RkLogFile, 1);
    return check_header(path, bytes, bytes ? g_mapped_file_get_length(file) : 0, log, error) &&
                   check_records(path, bytes, checked_bytes, log, error)
               ? g_steal_pointer(&log)
               : NULL;
}

void rk_log_file_free(RkLogFile *log)
{
    g_free(log->program);
    g_free(log->folder);
    g_free(log->host);
    g_strfreev(log->arguments);
    g_strfreev(log->variables);
    g_free(log);
}
