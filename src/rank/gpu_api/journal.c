#include "rank/gpu_api/journal.h"

#include "common/rank_interface/check_link.h"
#include "rank/gpu_api/lock.h"

#include <fcntl.h>
#include <limits.h>
#include <search.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct {
    RkMistake mistake;
    unsigned long count;
    char text[1024];
} Entry;

static void *entries; // A tree of search.h.
static char log_start[PATH_MAX];
static _Atomic bool has_begun;

bool rk_journal_prepare(void)
{
    const char *start = *log_start ? NULL : getenv(RK_CHECK_LOG_VARIABLE);
    if (start) {
        snprintf(log_start, sizeof log_start, "%s", start);
    }
    return *log_start;
}

// The log is opened for each entry, since the program may close descriptors or fork. An entry is
// one write, so that those of two threads do not mix.
__attribute__((format(printf, 1, 2))) static void append(const char *format, ...)
{
    char path[PATH_MAX + 16], *text;
    snprintf(path, sizeof path, "%s.%d", log_start, getpid());
    va_list args;
    va_start(args, format);
    int length = *log_start ? vasprintf(&text, format, args) : -1;
    va_end(args);
    if (length >= 0) {
        int fd = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
        (void)!write(fd, text, length);
        close(fd);
        free(text);
    }
}

void rk_journal_begin(void)
{
    if (!has_begun) {
        has_begun = true;
        append("==%d==INFO: GpuApi: the runtime's calls are seen\n", getpid());
    }
}

void rk_journal_add_gap(const char *reason)
{
    append("==%d==WARNING: GpuApi: not checked: %s\n", getpid(), reason);
}

static void write_site(FILE *out, const char *label, const RkSite *site)
{
    if (site) {
        (void)fputs(label, out);
        rk_site_write(site, out);
    }
}

static void write_entry(const Entry *entry, unsigned long count)
{
    const RkMistake *mistake = &entry->mistake;
    char *stacks = NULL;
    size_t length;
    FILE *out = open_memstream(&stacks, &length);
    if (!out) {
        return;
    }
    write_site(out, "", mistake->site);
    write_site(out, "The block was freed at:\n", mistake->freed);
    write_site(out, "The block was allocated at:\n", mistake->allocated);
    if (fclose(out) == 0) {
        append("==%d==%s: GpuApi: %s (%lu): %s\n%sSUMMARY: GpuApi: %s\n", getpid(),
               mistake->is_undecided ? "INFO" : "ERROR", mistake->kind, count, entry->text, stacks,
               mistake->kind);
    }
    free(stacks);
}

static int compare_entries(const void *a, const void *b)
{
    const RkMistake *x = a, *y = b;
    return x->site != y->site           ? (x->site < y->site ? -1 : 1)
           : x->function != y->function ? (x->function < y->function ? -1 : 1)
                                        : strcmp(x->kind, y->kind);
}

void rk_journal_add(RkMistake mistake, const char *format, ...)
{
    Entry made = {mistake};
    va_list args;
    va_start(args, format);
    vsnprintf(made.text, sizeof made.text, format, args);
    va_end(args);
    rk_gpu_lock();
    Entry **found = tfind(&made, &entries, compare_entries),
          *copy = found ? NULL : malloc(sizeof made);
    found = copy ? tsearch(memcpy(copy, &made, sizeof made), &entries, compare_entries) : found;
    bool is_first = !found || (*found)->count == 0;
    if (found && mistake.reach > (*found)->mistake.reach) {
        **found = made;
        (*found)->count = 1; // The one that has been written.
    }
    if (found && mistake.reach == (*found)->mistake.reach) {
        (*found)->count++;
    }
    rk_gpu_unlock();
    if (is_first) {
        write_entry(&made, 1);
    }
}

static void write_repeats(const void *node, VISIT visit, int depth)
{
    (void)depth;
    const Entry *entry = *(Entry *const *)node;
    if ((visit == postorder || visit == leaf) && entry->count > 1) {
        write_entry(entry, entry->count - 1);
    }
}

void rk_journal_end(void)
{
    rk_gpu_lock();
    void *all = entries;
    entries = NULL;
    rk_gpu_unlock();
    twalk(all, write_repeats);
    tdestroy(all, free);
}

void rk_journal_reset(void)
{
    tdestroy(entries, free);
    entries = NULL;
    has_begun = false;
}
