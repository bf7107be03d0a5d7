/* hung_files.h: finds out whether touching a file would hang, as it does once the server of a
 * network file system has stopped answering.
 *
 * Ask before touching any file of the job's: its program, libraries, debug files and sources. The
 * first question about a hung file system blocks for one deadline. Later ones are answered at once,
 * until that file system answers again. Files on local disks are taken never to hang.
 *
 * What is known holds for the whole process. Not thread-safe. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#define RK_FILE_PATIENCE_US (5 * G_TIME_SPAN_SECOND)

/** Replaces RK_FILE_PATIENCE_US as the deadline. */
void rk_hung_files_set_patience(int64_t patience_us);

/** Tests whether reading @path would hang. It may be relative, or begin with /proc/PID/root. */
bool rk_file_hangs(const char *path);

/** The same for only looking @path up, as stat() and realpath() do, which is cheaper to test. */
bool rk_path_hangs(const char *path);

/** Tests whether @path can be looked up without hanging, and passes g_file_test() with @test. */
bool rk_path_test(const char *path, GFileTest test);

/** Fails with RK_ERROR_TIMEOUT, and says why, if reading @path would hang. */
bool rk_file_check_answers(const char *path, GError **error);

/** The same with a much longer deadline, for a file that a whole run depends on. */
bool rk_file_await_answer(const char *path, GError **error);

/** Returns what g_get_current_dir() does, without touching a folder that could hang. */
char *rk_current_folder(void);

/** Tests whether the file system with this @device number has a server, and so could hang. */
bool rk_device_may_hang(uint64_t device);

/** Tests whether any file system of this process could hang. */
bool rk_any_file_may_hang(void);

/** Counts the times that a hung file system has come to answer again. */
uint32_t rk_hung_files_count_recoveries(void);

/**
 * Returns an interned sentence for each file system that has kept files from being read since the
 * last call.
 */
GPtrArray *rk_hung_files_take_problems(void);
