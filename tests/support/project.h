/* project.h: a small source tree, for tests that build it well or badly. */
#pragma once

#define PATIENT_LIBRARY "-shared -fPIC src/patient.cpp -o libpatient.so"
#define PATIENT_LINK "-L. -lpatient -Wl,-rpath,\"$PWD\""

/**
 * Moves into a new folder whose src/ has a library, patient.cpp, and programs that call it: main.c,
 * which is linked to it and reads a byte first, and loader.c.
 */
void project_enter(void);

/** Returns "FILE:LINE" for the library's line that ends in "at: @mark". Interned. */
const char *project_place(const char *mark);
