/* cuda_settings.h: the environment variables by which NVIDIA's driver writes dumps. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/** The variables that rk_cuda_ask_for_dumps() sets. Ends in NULL. */
extern const char *const rk_cuda_variables[];

/** Each of a run's hosts has a folder for them, named after the agent's @address. */
char *rk_cuda_dump_folder(const char *address);

/** Removes that folder with its files, if it is the user's own and no link. */
void rk_cuda_remove_folder(const char *path);

/** Tests whether the user has made settings for dumps. */
bool rk_cuda_has_own_settings(void);

/** Asks for light dumps in @folder at an exception. The library of rank/gpu_dumps adds requests. */
char **rk_cuda_ask_for_dumps(char **environment, const char *folder);

/** Patterns for file names, in which %p is the process, %h the host and %t a time. */
typedef struct {
    const char *file; /* NULL if no dumps are written, or they go to a program. */
    /* NULL unless asking for a dump is harmless: the dump is lightweight, and the process goes on.
     * With our settings, the process must also have marked itself as guarded. */
    const char *pipe;
    bool is_ours; /* rk_cuda_ask_for_dumps() has made them. */
} RkCudaSettings;

/** The result points into @environment. */
RkCudaSettings rk_cuda_read_settings(GBytes *environment);
