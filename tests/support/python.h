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
