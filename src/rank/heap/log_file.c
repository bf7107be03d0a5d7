#include "rank/heap/log_file.h"

#include "rank/heap/sites.h"

#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum {
    MAX_PIECE_BYTES = 512,
    MAX_ENDING_BYTES = 64,
};

static char log_stem[PATH_MAX - MAX_ENDING_BYTES];
static RkHeapProcess log_process;

void rk_log_files_prepare(const char *stem, RkHeapProcess process)
{
    if (stem && strchr(stem, '/') && strlen(stem) < sizeof log_stem) {
        memcpy(log_stem, stem, strlen(stem) + 1);
    }
    log_process = process;
}

void rk_log_files_note_fork(void)
{
    log_process = log_process == RK_HEAP_OF_RANK ? RK_HEAP_OF_FORK : log_process;
}

bool rk_log_files_are_wanted(void)
{
    return *log_stem;
}

RkHeapProcess rk_log_files_process(void)
{
    return log_process;
}

// System calls are used, since the C library's write() lets the thread be cancelled.
static void flush(RkLogFile *file)
{
    file->has_failed |= syscall(SYS_write, file->fd, file->buffer, file->used) != (long)file->used;
    file->used = 0;
}

void rk_log_file_put(RkLogFile *file, const char *format, ...)
{
    if (sizeof file->buffer - file->used < MAX_PIECE_BYTES) {
        flush(file);
    }
    va_list args;
    va_start(args, format);
    int length = vsnprintf(file->buffer + file->used, MAX_PIECE_BYTES, format, args);
    va_end(args);
    file->used += length > 0 && length < MAX_PIECE_BYTES ? length : 0;
}

// Any bytes may be in a path, so they are percent-encoded.
static void put_path(RkLogFile *file, const char *key, const char *path)
{
    rk_log_file_put(file, ",\"%s\":\"", key);
    for (const unsigned char *at = (const unsigned char *)path; *at; at++) {
        if (*at < ' ' || *at > '~' || strchr("\"\\%", *at) || file->used == sizeof file->buffer) {
            rk_log_file_put(file, "%%%02X", *at);
        } else {
            file->buffer[file->used++] = (char)*at;
        }
    }
    rk_log_file_put(file, "\"");
}

void rk_log_file_put_site(RkLogFile *file, const char *key, uint32_t site)
{
    rk_log_file_put(file, ",\"%s\":[", key);
    for (uint32_t i = 0; i < rk_heap_sites[site].n_frames; i++) {
        const RkHeapCode *code = &rk_heap_codes[rk_heap_frames[rk_heap_sites[site].first + i]];
        rk_log_file_put(file, "%s{\"position\":%llu", i ? "," : "",
                        (unsigned long long)code->position);
        put_path(file, "file", rk_heap_texts + code->file);
        if (code->function) {
            put_path(file, "function", rk_heap_texts + code->function);
        }
        rk_log_file_put(file, "}");
    }
    rk_log_file_put(file, "]");
}

// A log is opened for each use, since the program may close descriptors or fork.
static void open_log(RkLogFile *file, const char *path, int flags)
{
    static const char *const processes[] = {RK_HEAP_PROCESSES};
    file->fd =
        (int)syscall(SYS_openat, AT_FDCWD, path, O_WRONLY | O_CREAT | O_CLOEXEC | flags, 0600);
    file->has_failed = false;
    file->used = 0;
    rk_log_file_put(file, "{\"type\":\"rankle-heap\",\"process\":\"%s\"", processes[log_process]);
    put_path(file, "program", rk_heap_program_path());
    rk_log_file_put(file, "}\n");
}

void rk_log_file_open_errors(RkLogFile *file)
{
    snprintf(file->path, sizeof file->path, "%s.errors.%d", log_stem, getpid());
    *file->draft_path = '\0';
    open_log(file, file->path, O_APPEND);
}

// The draft's name begins with a dot, so that it is not read if the process is killed meanwhile.
void rk_log_file_open_memory(RkLogFile *file)
{
    snprintf(file->path, sizeof file->path, "%s.memory.%d", log_stem, getpid());
    size_t folder_bytes = strrchr(file->path, '/') + 1 - file->path;
    memcpy(file->draft_path, file->path, folder_bytes);
    file->draft_path[folder_bytes] = '.';
    memcpy(file->draft_path + folder_bytes + 1, file->path + folder_bytes,
           strlen(file->path) - folder_bytes + 1);
    open_log(file, file->draft_path, O_TRUNC);
}

void rk_log_file_close(RkLogFile *file)
{
    flush(file);
    syscall(SYS_close, file->fd);
    if (*file->draft_path && !file->has_failed) {
        rename(file->draft_path, file->path);
    }
}
