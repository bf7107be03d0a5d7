#include "support/gpu.h"

#include "support/steer.h"

#include <string.h>

void gpu_write_dump(const char *build, const char *scene, const char *path)
{
    shell_ok("python3 \"$TESTS/gpu/synthesize.py\" \"$TESTS/gpu/cubins/kernels.%s.cubin\" %s '%s'",
             build, scene, path);
}

const char *gpu_place(const char *mark)
{
    return strstr(place("../gpu/kernels.cu", mark), "kernels.cu");
}
