/* gpu.h: synthetic dumps of the kernels in tests/gpu. */
#pragma once

#include "support/python.h"

/** For a PATH with NVIDIA's tools, in the slow tests. */
#define CUDA_PATH                                                                                  \
    RK_TEST_SOURCE_DIR "/../build-tools/cuda-gdb/bin:" RK_TEST_SOURCE_DIR "/../build-tools/cuda/"  \
                       "bin"

/** Writes the dump @path. @build is G, lineinfo or plain; @scene is as synthesize.py takes it. */
void gpu_write_dump(const char *build, const char *scene, const char *path);

/** Returns "kernels.cu:LINE" for the line that ends in "at: @mark". Interned. */
const char *gpu_place(const char *mark);
