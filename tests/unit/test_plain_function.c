/* A handler that only sets variables is told from one that may act, as real compilers build them.
 */
#include "node/target/memory.h"
#include "node/target/plain_function.h"
#include "support/shell.h"

#include <dlfcn.h>
#include <unistd.h>

static bool read_own(uint64_t address, void *buffer, size_t size, G_GNUC_UNUSED void *data)
{
    return rk_memory_read_once(getpid(), address, buffer, size);
}

static void test_compiler(gconstpointer compiler)
{
    static const char *const names[] = {"plain_flag",      "plain_choice", "plain_count",
                                        "plain_call",      "post",         "rare_call",
                                        "through_pointer", "system_call"};
    shell_ok("%s -shared -fPIC \"$FIXTURES/handlers.c\" -o handlers.so", (const char *)compiler);
    void *library = dlopen("./handlers.so", RTLD_NOW);
    g_assert_nonnull(library);
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        uintptr_t address = (uintptr_t)dlsym(library, names[i]);
        g_assert_cmpuint(address, !=, 0);
        if (rk_function_is_plain(address, read_own, NULL) != g_str_has_prefix(names[i], "plain")) {
            g_error("%s is misjudged", names[i]);
        }
    }
    dlclose(library);
    g_assert_false(rk_function_is_plain(0, read_own, NULL));
}

int main(int argc, char **argv)
{
    suite_init(&argc, &argv);
#ifdef __x86_64__
    g_test_add_data_func("/gcc-O0", "gcc -O0 -fcf-protection", test_compiler);
    g_test_add_data_func("/gcc-O2", "gcc -O2 -fno-plt", test_compiler);
    g_test_add_data_func("/clang-O0", "clang -O0", test_compiler);
    g_test_add_data_func("/clang-O2", "clang -O2", test_compiler);
#endif
    return suite_run();
}
