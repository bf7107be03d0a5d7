#include "node/runtimes/libraries.h"

#include "common/base/text.h"

#include <string.h>

static const char modules[] =
    "libpetsc* libslepc* libhdf5* libnetcdf* libpnetcdf* libadios* libcgns* libpio.* libpioc.* "
    "libscalapack* libblacs* libmkl_* libelpa* libslate.* libparpack* libHYPRE* libsuperlu_dist* "
    "libsmumps* libdmumps* libcmumps* libzmumps* libmumps_* libparmetis* libptscotch* libzoltan* "
    "libtrilinos_* libtpetra* libepetra* libteuchos* libsundials_* libp4est* libsc.* libsc-* "
    "libfftw3_mpi* libfftw3f_mpi* libboost_mpi* libcaf_* libdeal.ii* libdeal_II* libmfem.* "
    "libamrex* libga.* libarmci*";

// For a library that is linked into the program. Each is a part of a source file's path.
static const char *const sources[] = {
    // PETSc and SLEPc
    "/src/sys/objects/", "/src/sys/classes/", "/src/sys/utils/mpi", "/src/vec/vec/interface/",
    "/src/vec/vec/impls/", "/src/vec/vec/utils/", "/src/vec/is/", "/src/mat/interface/",
    "/src/mat/impls/", "/src/mat/utils/", "/src/ksp/ksp/interface/", "/src/ksp/ksp/impls/",
    "/src/ksp/pc/interface/", "/src/ksp/pc/impls/", "/src/snes/interface/", "/src/snes/impls/",
    "/src/snes/linesearch/", "/src/ts/interface/", "/src/ts/impls/", "/src/dm/interface/",
    "/src/dm/impls/da/", "/src/eps/interface/", "/src/eps/impls/", "/include/petsc",
    // HDF5 and ScaLAPACK
    "/src/H5", "/BLACS/SRC/", "/PBLAS/SRC/"};

// Where package managers build.
static const char *const build_folders[] = {"/usr/src/debug/", "/spack-stage", "/easybuild/build/"};

static bool has_any(const char *path, const char *const *parts, size_t n_parts)
{
    for (size_t i = 0; path && i < n_parts; i++) {
        if (strstr(path, parts[i])) {
            return true;
        }
    }
    return false;
}

static bool is_example(const char *path)
{
    return path && (strstr(path, "/tutorials/") || strstr(path, "/tests/"));
}

bool rk_frame_is_library(const RkFrame *frame)
{
    // Debian's debug packages give paths that begin with "./".
    bool is_packaged = has_any(frame->file, build_folders, G_N_ELEMENTS(build_folders)) ||
                       rk_text_matches(frame->file, "./*");
    return rk_text_matches(frame->module, modules) ||
           (has_any(frame->file, sources, G_N_ELEMENTS(sources)) && !is_example(frame->file)) ||
           (is_packaged && !frame->source && rk_text_matches(frame->module, "lib*"));
}
