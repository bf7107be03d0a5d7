#include "node/runtimes/open_mpi_layout.h"

#include "common/base/text.h"

// For 64-bit processors, without --enable-debug.
static const RkOpenMpiLayout layouts[] = {
    {
        .library = "libmpi.so.40.30.*", // Open MPI 4.1
        .class = {.parent = 8, .instance_size = 56},
        .request = {.size = 160, .complete = 88, .state = 96},
        .message = {.type = 168, .comm = 176, .tail = 24},
        .comm = {.size = 352, .name = 160, .my_rank = 228, .local_group = 248, .remote_group = 256},
        .group = {.size = 72, .count = 16, .procs = 32},
        .proc = {.size = 120, .name = 40},
        .free_list = {.allocated = 88,
                      .per_chunk = 96,
                      .item_size = 112,
                      .alignment = 120,
                      .chunks = 272,
                      .n_chunks = 312,
                      .next_chunk = 16,
                      .chunk_header = 56},
    },
};

const RkOpenMpiLayout *rk_open_mpi_layout_find(const char *library)
{
    for (size_t i = 0; i < G_N_ELEMENTS(layouts); i++) {
        if (rk_text_matches(library, layouts[i].library)) {
            return &layouts[i];
        }
    }
    return NULL;
}
