/* image.h: finds the very ELF file that a process has mapped, wherever it has gone since. */
#pragma once

#include "node/target/elf_handle.h"
#include "node/target/snapshot.h"

/** Beside a core, RK_KEPT_FOLDER/DIGEST/RK_KEPT_BY_PATH has a container's files; see kept_files.h.
 */
#define RK_KEPT_FOLDER "container-files"
#define RK_KEPT_BY_PATH "root"

typedef struct {
    Elf *elf;
    int fd;              /* -1 if @elf was rebuilt from the process's memory, in @bytes. */
    void *bytes;         /* Must outlive @elf. */
    char *path;          /* Where debug files are looked for, as we see it; or NULL. */
    const char *problem; /* What is lost for want of the file, or NULL. Interned. */
    bool was_hung;       /* The file was not read, since its file system did not answer. */
} RkImage;

/** Returns the build id, in hex, of the file whose start @header maps; NULL if it has none. */
char *rk_image_read_build_id(const RkSnapshot *snapshot, const RkMapping *header);

/** Returns a descriptor of @path if that is the build whose start @header maps; else -1. */
int rk_image_open_if_same(const RkSnapshot *snapshot, const RkMapping *header, const char *path);

/**
 * Opens the file whose start @header maps, trying the files in @extra_paths too. The caller owns
 * all parts of the result. Its elf is NULL if nothing can be had.
 */
RkImage rk_image_open(const RkSnapshot *snapshot, const RkMapping *header,
                      const GPtrArray *extra_paths);
