/* other_mpis.h: Open MPI 5, Intel MPI and MVAPICH, from scripts/install-tools. Their commands have
 * the suffixes "openmpi5", "intel" and "mvapich"; see the script mpi_commands.sh. */
#pragma once

#include "support/shell.h"

/** Puts the commands for the MPIs in the folder @tools, which is a shell word, into PATH. */
void other_mpis_prepare(const char *tools);

/** Adds @test as PATH/MPI for each of them, whose suffix it gets as its data. */
void other_mpis_add_test(const char *path, GTestDataFunc test);
