/* stand_ins.h: the files that a replayed rank has open in place of the recorded ones.
 *
 * All that it reads comes from the log, so a file that it only reads is /dev/null. One that it
 * writes lies in the replay's own folder, under its whole original path. All functions keep errno.
 */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <sys/types.h>

#pragma GCC visibility push(hidden)

/** Makes @path absolute, as seen from @folder, which is a descriptor or AT_FDCWD. In a replay the
 * result is a path of the recorded run. Returns its size with the zero byte. */
size_t rk_path_resolve(int folder, const char *path, char absolute[PATH_MAX]);

/** Notes where the recorded rank has changed its working folder to. */
void rk_stand_in_set_folder(const char *absolute);

/** Gives the stand-in's path for @absolute, and makes the folders that lead to it. */
void rk_stand_in_locate(const char *absolute, char path[PATH_MAX]);

/** Opens a stand-in for the file @absolute, or for none if that is NULL. It has the descriptor
 * @wanted if that is free. Returns -1 only if no descriptor is left. */
int rk_stand_in_open(const char *absolute, int flags, int wanted);

/** Notes that the program has opened @fd by a logged call. Streams on other descriptors are the C
 * library's own, as for the time zone, and their reads are real. */
void rk_descriptor_note_open(int fd);
bool rk_descriptor_is_logged(int fd);

/** Notes the @path by which the program has opened @fd. Either may be absent. */
void rk_descriptor_note_name(int fd, const char *path);

/** Says in a record which file a call is about, so that a replay gives no other file's data. */
typedef struct {
    char text[96];
} RkFileName;

/** Returns the end of the path by which @fd was opened. Without one, as after dup(), it is "". */
RkFileName rk_descriptor_name(int fd);

/** The same, followed by a @detail and its @number, such as ", byte 8". */
RkFileName rk_descriptor_name_with(int fd, const char *detail, long long number);

/** Call it before @fd is closed. */
void rk_descriptor_note_close(int fd);

/** Tests whether @fd is a file that the recorded rank did not have, as for added prints. */
bool rk_descriptor_is_added(int fd);

/** Tests whether @fd is open on a file in the replay's folder. */
bool rk_descriptor_is_stand_in(int fd);

#pragma GCC visibility pop
