/* main.c: runs the target that $RANKLE_FUZZ names, or with "list" prints their names. */
#include "fuzz.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>

void fuzz_save(const char *bytes, size_t size)
{
    g_assert_no_errno(g_mkdir_with_parents(FUZZ_FOLDER, 0700));
    g_assert_true(g_file_set_contents_full(FUZZ_FILE, bytes, (gssize)size, G_FILE_SET_CONTENTS_NONE,
                                           0600, NULL));
}

bool fuzz_read_memory(uint64_t address, void *bytes, size_t size)
{
    const uint64_t start = 1 << 12, end = 1 << 24;
    if (address < start || address > end || size > end - address) {
        return false;
    }
    // The pattern has NaNs, zeros and both signs.
    for (size_t i = 0; i < size; i++) {
        uint64_t at = address + i;
        ((uint8_t *)bytes)[i] = at / 8 % 7 == 3 ? 0xff : at / 8 % 7 == 5 ? 0 : at * 37;
    }
    return true;
}

// An input may hold anything as the id of a process.
FUZZ_STAND_IN(kill);
int stand_in_kill(pid_t pid, int number)
{
    g_error("a target would have sent the signal %d to the process %d", number, pid);
}

#define ROW(name) {#name, fuzz_##name},
static const struct {
    const char *name;
    void (*run)(const char *bytes, size_t size);
} targets[] = {FUZZ_TARGETS(ROW)};

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerInitialize(int *argc G_GNUC_UNUSED, char ***argv G_GNUC_UNUSED)
{
    if (g_strcmp0(g_getenv("RANKLE_FUZZ"), "list") == 0) {
        for (size_t i = 0; i < G_N_ELEMENTS(targets); i++) {
            puts(targets[i].name);
        }
        exit(0);
    }
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    // The copy is no longer than it must be, so that ASan sees a read past its end.
    g_autofree char *text = memcpy(g_malloc0(size + 1), data, size);
    for (size_t i = 0; i < G_N_ELEMENTS(targets); i++) {
        if (g_strcmp0(targets[i].name, g_getenv("RANKLE_FUZZ")) == 0) {
            targets[i].run(text, size);
            return 0;
        }
    }
    g_error("set RANKLE_FUZZ to the name of a target");
}
