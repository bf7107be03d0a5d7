/* python.h: the interpreters that tests run. */
#pragma once

#include "support/job.h"

#define DEBIAN_PYTHON "/usr/bin/python3"

/** Where scripts/install-tools puts what the slow tests need, as shell words. */
#define TOOLS "\"$TESTS/../build-tools\""

/** @python is the command, as shell words. */
typedef void (*PythonTest)(const char *python, const void *data);

/** Adds @test as /@name/debian, and to the slow set as /@name/3.8 and so on for every version. */
void python_test_add(const char *name, PythonTest test, const void *data);

/** What builds an extension with nanobind, and the interpreter that it is for. */
#define NANOBIND_ROOT TOOLS "/bindings/lib/python3.12/site-packages/nanobind"
#define NANOBIND_FLAGS                                                                             \
    "-DNANOBIND -I " NANOBIND_ROOT "/include -I " NANOBIND_ROOT "/ext/robin_map/include -I " TOOLS \
    "/bindings/include/python3.12 -I " TOOLS "/bindings/include " NANOBIND_ROOT                    \
    "/src/nb_combined.cpp"
#define NANOBIND_PYTHON TOOLS "/bindings/bin/python"
