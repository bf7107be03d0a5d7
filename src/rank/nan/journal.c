#include "rank/nan/journal.h"

#include "rank/preload/loaded_objects.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

enum {
    LINE_BYTES = 2 * PATH_MAX + 64,
};

// Too large for a thread's stack.
typedef struct {
    char path[PATH_MAX], function[PATH_MAX];
    size_t length;
    char text[(1 + RK_PATH_NATIVE_FRAMES + RK_PATH_PYTHON_FRAMES) * LINE_BYTES];
} Entry;

static char log_path[PATH_MAX], program[PATH_MAX];

int64_t rk_nan_journal_now_us(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

// The log is opened for each entry, since the program may close descriptors. An entry is one write,
// so that those of two threads do not mix. The C library's calls would let a thread be cancelled.
static bool append(const char *text, size_t length)
{
    long fd =
        syscall(SYS_openat, AT_FDCWD, log_path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    bool ok = fd >= 0 && syscall(SYS_write, fd, text, length) == (long)length;
    syscall(SYS_close, fd);
    return ok;
}

bool rk_nan_journal_open(const char *stem)
{
    // The time tells apart the programs that one process executes.
    int length = snprintf(log_path, sizeof log_path, "%s.%" PRId64 ".%d", stem,
                          rk_nan_journal_now_us(), getpid());
    return length < (int)sizeof log_path &&
           readlink("/proc/self/exe", program, sizeof program - 1) > 0 &&
           append(RK_NAN_LOG_TITLE "\n", sizeof RK_NAN_LOG_TITLE);
}

__attribute__((format(printf, 2, 3))) static void add_line(Entry *entry, const char *format, ...)
{
    char *line = entry->text + entry->length;
    va_list args;
    va_start(args, format);
    vsnprintf(line, LINE_BYTES, format, args);
    va_end(args);
    for (; *line; line++) {
        *line = *line == '\n' ? '?' : *line;
    }
    *line++ = '\n';
    entry->length = line - entry->text;
}

typedef struct {
    Entry *entry;
    uintptr_t address;
} Frame;

static bool add_if_inside(const RkObject *object, void *data)
{
    const Frame *frame = data;
    if (!rk_object_find_segment(object, PT_LOAD, frame->address)) {
        return false;
    }
    const char *name = object->position == 0 ? program : object->info->dlpi_name;
    char *folder = frame->entry->path;
    bool is_relative = *name != '/' && syscall(SYS_getcwd, folder, PATH_MAX) > 0;
    add_line(frame->entry, "native %" PRIxPTR " %s%s%s", frame->address - object->info->dlpi_addr,
             is_relative ? folder : "", is_relative ? "/" : "", name);
    return true;
}

static void add_frames(Entry *entry, const RkCallPath *path)
{
    for (size_t i = 0; i < path->n_native; i++) {
        if (!rk_objects_visit(add_if_inside, &(Frame){entry, path->native[i]})) {
            add_line(entry, "native %" PRIxPTR " ", path->native[i]);
        }
    }
    for (size_t i = 0; i < path->n_python; i++) {
        uint32_t line =
            rk_python_frames_describe(&path->python[i], entry->path, entry->function, PATH_MAX);
        for (char *space; (space = strchr(entry->function, ' '));) {
            *space = '_';
        }
        add_line(entry, "python %u %s %s", line, entry->function, entry->path);
    }
}

void rk_nan_journal_add_site(uint64_t site, const RkFloatFault *fault, const RkFaultyLane *lane,
                             const RkCallPath *path, int64_t time_us, bool may_be_unused)
{
    Entry *entry =
        mmap(NULL, sizeof *entry, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (entry == MAP_FAILED) {
        rk_nan_journal_add_gap(RK_NAN_GAP_FULL);
        return;
    }
    uint64_t bits[3];
    memcpy(bits, lane->operands, sizeof bits);
    add_line(entry, "site %" PRIx64 " %" PRId64 " %u %u %u %u %u %" PRIx64 " %" PRIx64 " %" PRIx64,
             site, time_us, lane->exception, lane->operation, fault->element_bytes, lane->index,
             fault->n_lanes, bits[0], bits[1], bits[2]);
    if (may_be_unused) {
        add_line(entry, "unused");
    }
    add_frames(entry, path);
    append(entry->text, entry->length);
    munmap(entry, sizeof *entry);
}

void rk_nan_journal_add_count(uint64_t site, uint64_t count)
{
    char line[64];
    append(line, snprintf(line, sizeof line, "count %" PRIx64 " %" PRIu64 "\n", site, count));
}

void rk_nan_journal_add_gap(RkNanGap gap)
{
    static bool is_written[RK_NAN_N_GAPS];
    char line[16];
    if (!__atomic_exchange_n(&is_written[gap], true, __ATOMIC_RELAXED)) {
        append(line, snprintf(line, sizeof line, "gap %u\n", gap));
    }
}
