/* libraries.h: tells the libraries that call MPI for a program, such as PETSc and HDF5, from the
 * program's own code. They may have line tables too, and may be linked statically. */
#pragma once

#include "common/model/frame.h"

/** Tests whether @frame is in a library that we know, or one that a package manager has built. */
bool rk_frame_is_library(const RkFrame *frame);
