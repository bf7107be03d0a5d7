/* log_list.h: the files in a folder of logs: what each is, and which rank it is of. */
#pragma once

#include "node/checkers/log.h"

typedef struct {
    const char *name;          /* One of the names that the list was made from. */
    const RkLogFormat *format; /* NULL if it is no log that we know. */
    const char *problem;       /* Then why not, as a clause. Interned. */
    uint32_t rank;             /* RK_NO_RANK if it is unknown. */
    bool is_named;             /* Its name has "rank" before that number. */
} RkLogFile;

/** Returns the names in @folder, in natural order, or NULL. */
GPtrArray *rk_folder_list(const char *folder, GError **error);

/**
 * Returns an RkLogFile for each of the @names in @folder. Sets *@guess to a clause on how the ranks
 * were found, if the names do not say "rank".
 */
GArray *rk_log_list_new(const char *folder, const GPtrArray *names, const char **guess);
