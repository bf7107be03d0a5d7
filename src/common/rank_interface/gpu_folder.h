/* gpu_folder.h: the folder into which NVIDIA's driver writes a run's dumps on one host. Plain C,
 * since the library in rank/gpu_dumps uses it too. */
#pragma once

/** The folder has the name of the agent's socket between these. The front end's $TMPDIR need not
 * exist on the other hosts. */
#define RK_GPU_FOLDER_PARENT "/tmp/"
#define RK_GPU_FOLDER_SUFFIX ".gpu"

/** Each file's name begins with a process's id. These two are the driver's. */
#define RK_GPU_DUMP_SUFFIX ".nvcudmp"
#define RK_GPU_DUMP_PATTERN "%p.%t" RK_GPU_DUMP_SUFFIX
#define RK_GPU_PIPE_PATTERN "%p.pipe"

/* The rest are symbolic links. */
#define RK_GPU_GUARDED_SUFFIX ".guarded" /* The process survives a request for a dump. */
#define RK_GPU_ASKED_SUFFIX ".asked"     /* It has had one. */
#define RK_GPU_CHILD_SUFFIX ".child"     /* It leads to the dump of a descendant's fault. */

#define RK_GPU_LIGHT_FLAGS                                                                         \
    "skip_nonrelocated_elf_images,skip_global_memory,skip_shared_memory,skip_local_memory,"        \
    "skip_constbank_memory"

/** The end of a rank or job waits this long for a dump that is being written. */
#define RK_GPU_DUMP_PATIENCE_S 20

/** Where the driver looks for the daemon of its Multi-Process Service. */
#define RK_MPS_VARIABLE "CUDA_MPS_PIPE_DIRECTORY"
#define RK_MPS_DEFAULT_FOLDER "/tmp/nvidia-mps"
#define RK_MPS_SOCKET "control"
