#include "front_end/replay/replay_plan.h"

#include "common/base/error.h"
#include "common/base/rank_set.h"
#include "common/base/scoped.h"
#include "common/base/text.h"
#include "front_end/render/replay_text.h"
#include "front_end/replay/confinement.h"
#include "front_end/replay/log_file.h"
#include "front_end/replay/replay_folder.h"
#include "front_end/replay/unlogged_input.h"
#include "node/target/elf_handle.h"

#include <fcntl.h>
#include <sys/stat.h>

// Reading more would delay the start. The replay checks each record as it comes to it.
#define CHECKED_BYTES (UINT64_C(64) << 20)

static char *describe_log(const char *path)
{
    g_autoptr(RkLogFile) log = rk_log_file_open(path, 0, NULL);
    g_autoptr(GDateTime) time = log ? g_date_time_new_from_unix_local(log->start.time_s) : NULL;
    g_autofree char *date = time ? g_date_time_format(time, "%F %T") : NULL;
    return date ? g_strdup_printf("%s (%s, %s)", path, rk_text_basename(log->program), date)
                : g_strdup(path);
}

static char *choose_log(const RkReplayOptions *options, GError **error)
{
    if (!g_file_test(options->path, G_FILE_TEST_IS_DIR)) {
        return g_strdup(options->path);
    }
    g_autoptr(GPtrArray) paths = rk_log_file_list(options->path), fitting = g_ptr_array_new();
    g_autoptr(RkRankSet) ranks = rk_rank_set_new();
    RK_FOREACH (char, path, paths) {
        rk_rank_set_add(ranks, rk_log_file_rank(path));
        if (options->rank == RK_NO_RANK || options->rank == rk_log_file_rank(path)) {
            g_ptr_array_add(fitting, path);
        }
    }
    if (fitting->len == 1) {
        return g_strdup(fitting->pdata[0]);
    }
    g_autofree char *present = rk_rank_set_describe(ranks);
    if (paths->len == 0 && access(options->path, R_OK | X_OK) != 0) {
        rk_fail_errno(error, "cannot read %s", options->path);
    } else if (paths->len == 0) {
        g_set_error(error, RK_ERROR, RK_ERROR_USAGE,
                    "%s has no log such as rank-0.log; `rankle record` makes one", options->path);
    } else if (fitting->len == 0 || (options->rank == RK_NO_RANK && rk_rank_set_count(ranks) > 1)) {
        g_set_error(error, RK_ERROR, RK_ERROR_USAGE, "%s has logs of %s; name one with --rank",
                    options->path, present);
    } else {
        g_autoptr(GString) list = g_string_new(NULL);
        RK_FOREACH (const char, path, fitting) {
            g_autofree char *description = describe_log(path);
            g_string_append_printf(list, "%s%s", list->len ? ", " : "", description);
        }
        g_set_error(error, RK_ERROR, RK_ERROR_USAGE,
                    "that rank was recorded %u times; give one log in place of the folder: %s",
                    fitting->len, list->str);
    }
    return NULL;
}

static bool is_program(const char *path)
{
    return path && g_file_test(path, G_FILE_TEST_IS_REGULAR) && access(path, X_OK) == 0;
}

static char *choose_program(const RkReplayOptions *options, const RkLogFile *log, GError **error)
{
    const char *named = options->program;
    g_autofree char *in_path = named && !is_program(named) ? g_find_program_in_path(named) : NULL;
    const char *path = in_path                    ? in_path
                       : named                    ? named
                       : is_program(log->program) ? log->program
                                                  : rk_text_basename(log->program);
    if (!is_program(path)) {
        g_set_error(error, RK_ERROR, RK_ERROR_USAGE,
                    "there is no program %s; name the recorded program, or a rebuild of it, with "
                    "--program",
                    named ? named : log->program);
        return NULL;
    }
    return g_canonicalize_filename(path, NULL);
}

// Any other kind would run without the library, and so without the log.
static bool check_program(const char *path, const RkLogFile *log, GError **error)
{
    rk_autofd int fd = open(path, O_RDONLY | O_CLOEXEC);
    elf_version(EV_CURRENT);
    g_autoptr(Elf) elf = elf_begin(fd, ELF_C_READ, NULL);
    GElf_Ehdr header;
    if (!gelf_getehdr(elf, &header) || header.e_machine != log->header.machine) {
        return rk_fail(error, RK_ERROR_USAGE,
                       "%s is no program for the processor that the log was recorded on; name the "
                       "executable itself with --program",
                       path);
    }
    bool is_dynamic = false;
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
        is_dynamic |= segment.p_type == PT_INTERP;
    }
    return is_dynamic || rk_fail(error, RK_ERROR_USAGE,
                                 "%s is static, and cannot be replayed; link it dynamically", path);
}

static void append_line(GString *text, char *line)
{
    g_autofree char *owned = line;
    g_autofree char *printable = rk_text_printable(owned);
    g_string_append_printf(text, "%s%s", text->len ? "\n" : "", printable);
}

static char *introduce(const RkLogFile *log, const char *program, const char *files)
{
    const RkLogHeader *header = &log->header;
    GString *text = g_string_new(NULL);
    g_autofree char *size = rk_text_bytes((int64_t)log->length);
    append_line(text, g_strdup_printf("Replaying rank %u of %s, from %s recorded on %s.",
                                      header->rank, program, size, log->host));
    append_line(text,
                rk_confinement_allows_a_folder()
                    ? g_strdup_printf("The files that it writes go to %s/1%s.", files, log->folder)
                    : g_strdup("The files that it writes are not kept, since this kernel "
                               "has no Landlock."));
    for (size_t i = 0; i < RK_LOG_MAX_LIMITS && header->limits[i].kind; i++) {
        g_autofree char *limit =
            rk_log_limit_describe(header->limits[i].kind, header->limits[i].name);
        append_line(text, g_strdup_printf("It %s.", limit));
    }
    g_autoptr(GPtrArray) unlogged = rk_unlogged_input_describe(program);
    RK_FOREACH (const char, clause, unlogged) {
        append_line(text, g_strdup_printf("It %s.", clause));
    }
    if (rk_log_end_describe(header->end)) {
        append_line(text, g_strdup_printf("Recording stopped early, %s.",
                                          rk_log_end_describe(header->end)));
    }
    return g_string_free(text, false);
}

bool rk_replay_plan_make(const RkReplayOptions *options, RkReplayPlan *plan, GError **error)
{
    g_autofree char *path = choose_log(options, error);
    g_autoptr(RkLogFile) log = path ? rk_log_file_open(path, CHECKED_BYTES, error) : NULL;
    if (log && options->rank != RK_NO_RANK && options->rank != log->header.rank) {
        return rk_fail(error, RK_ERROR_USAGE, "%s is the log of rank %u, and not of rank %u", path,
                       log->header.rank, options->rank);
    }
    g_autofree char *program = log ? choose_program(options, log, error) : NULL;
    if (!program || !check_program(program, log, error) || !rk_confinement_check(error) ||
        !(plan->files = rk_replay_folder_new(error))) {
        return false;
    }
    g_autofree char *self = g_file_read_link("/proc/self/exe", NULL), *whole = realpath(path, NULL);
    plan->argv = g_strdupv((char *[]){self, "replay-rank", whole, program, plan->files, NULL});
    plan->rank = log->header.rank;
    plan->introduction = introduce(log, program, plan->files);
    return true;
}
