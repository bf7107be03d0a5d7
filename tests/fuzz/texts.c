/* texts.c: short texts that a user types, or that gdb or a program prints. */
#include "fuzz.h"

#include "common/base/duration.h"
#include "common/base/host_list.h"
#include "common/base/text.h"
#include "common/base/thread_set.h"
#include "common/model/location.h"
#include "common/protocol/value_messages.h"
#include "faces/dap/log_point.h"
#include "front_end/commands/launch_options.h"
#include "front_end/commands/thread_clause.h"
#include "front_end/compare/layout.h"
#include "front_end/session/set_syntax.h"
#include "front_end/session/without_process.h"
#include "node/arrays/declared_bounds.h"
#include "node/backend/contents.h"
#include "node/backend/gpu_indices.h"
#include "node/gdb/command_blocks.h"
#include "node/gdb/command_table.h"
#include "node/gdb/convenience.h"
#include "node/gdb/mi.h"
#include "node/gdb/settings.h"
#include "node/gdb/thread_commands.h"
#include "node/gdb/types.h"
#include "node/launchers/launch_line.h"
#include "node/launchers/launcher.h"
#include "node/runtimes/gpu_errors.h"
#include "node/runtimes/kernel_names.h"
#include "node/runtimes/mpich_message.h"
#include "node/symbols/fortran_calls.h"
#include "node/symbols/names.h"
#include "node/symbols/python_handlers.h"
#include "node/symbols/secrets.h"
#include "node/symbols/statement.h"

void fuzz_mi(const char *text, size_t size G_GNUC_UNUSED)
{
    RkMiRecord record;
    if (rk_mi_parse(text, &record)) {
        json_decref(record.values);
    }
}

// Equal sets must have equal texts.
static void check_threads(const char *text)
{
    g_autofree char *usual = rk_thread_set_normalise(text, NULL),
                    *again = usual ? rk_thread_set_normalise(usual, NULL) : NULL;
    g_assert_cmpstr(usual, ==, again);
    g_autoptr(RkThreadSet) set = rk_thread_set_parse(text, NULL);
    if (set) {
        rk_thread_set_has_name(set, "worker-1");
    }
}

// What is written of a set or a list of hosts must read back as the same.
void fuzz_words(const char *text, size_t size G_GNUC_UNUSED)
{
    g_autoptr(RkRankSet) set = rk_rank_set_parse(text, FUZZ_MAX_RANKS * 16, NULL);
    g_autofree char *written = set ? rk_rank_set_format(set) : NULL;
    g_autoptr(RkRankSet) again = set ? rk_rank_set_parse(written, RK_MAX_RANKS, NULL) : NULL;
    g_assert_true(!set || (again && rk_rank_set_equal(set, again)));
    g_autoptr(GPtrArray) hosts = rk_host_list_parse(text, NULL);
    g_autofree char *list = hosts ? rk_host_list_format(hosts, SIZE_MAX) : NULL;
    g_autoptr(GPtrArray) same = hosts ? rk_host_list_parse(list, NULL) : NULL;
    g_assert_true(!hosts || (same && same->len == hosts->len));
    rk_layout_parse(text, &(RkLayout){0}, NULL);
    rk_duration_parse(text, &(int64_t){0}, NULL);
    // The prompt and the editor pass on nothing else.
    g_autofree char *valid = g_utf8_make_valid(text, -1), *threads = NULL;
    check_threads(valid);
    G_GNUC_UNUSED g_autoptr(GArray) groups = rk_set_groups_parse(valid, NULL);
    G_GNUC_UNUSED g_autoptr(RkLogPoint) point = rk_log_point_parse(valid);
    g_free(rk_thread_clause_take(valid, &threads, NULL));
    g_free(rk_launch_options_spell_out(valid, NULL));
    rk_location_parse(valid, &(RkLocation){0});
}

// What gdb prints of a type, a value or a GPU's thread.
void fuzz_values(const char *text, size_t size G_GNUC_UNUSED)
{
    rk_type_parse(text, false);
    rk_type_parse(text, true);
    rk_value_parse_number(text, &(double){0});
    rk_value_text_is_cut(text);
    rk_gpu_index_read(text, (uint64_t[3]){0});
    rk_gpu_shape_read(text, (uint64_t[3]){0});
    rk_gpu_index_parse(text);
    g_free(rk_settings_clean_output(text));
}

static char *keep_name(const char *name, void *data G_GNUC_UNUSED)
{
    return g_strconcat("$", name, NULL);
}

// Lines that are meant for gdb, as the agent takes them apart.
void fuzz_gdb_lines(const char *text, size_t size G_GNUC_UNUSED)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    g_auto(GStrv) lines = g_strsplit(valid, "\n", -1);
    for (char **line = lines; *line; line++) {
        RkGdbCommand command = rk_gdb_command_parse(*line);
        if (rk_line_classify(*line) >= RK_LINE_IF) {
            rk_block_find_end(line, &(char **){NULL});
        }
        g_auto(GStrv) arguments = rk_arguments_split(*lines);
        g_free(rk_arguments_substitute(arguments, *line));
        g_auto(RkThreadApply) apply = {0};
        rk_thread_apply_parse(command.arguments, &apply);
        g_free(rk_convenience_replace(*line, keep_name, NULL));
        rk_command_needs_no_process(*line);
        rk_expression_may_assign(*line);
    }
}

// What a rank prints, and the names and the environment that it has.
void fuzz_printed(const char *text, size_t size)
{
    for (int search = RK_SEARCH_EXCEPTION; search <= RK_SEARCH_FAULTS; search++) {
        g_autofree char *line = rk_gpu_error_find_line(text, search);
        rk_gpu_error_parse(line, &(RkFailureFacts){0});
    }
    rk_mpi_message_shorten(text);
    rk_kernel_name(text);
    rk_name_last(rk_name_shorten(rk_name_from_symbol(text, size % 2, &(const char *){NULL})));
    rk_name_ends_in(rk_name_from_signature(text), "solve");
    g_free(rk_locals_hide_secrets(text));
    g_auto(GStrv) words = g_strsplit(text, " ", -1);
    rk_launch_line_format((const char *const *)words);
    g_autoptr(GBytes) environment = g_bytes_new_static(text, size + 1);
    rk_identities_read(environment, (RkIdentity[RK_N_LAUNCHERS]){0});
}

void fuzz_sources(const char *text, size_t size)
{
    uint32_t line = 1 + size % 8;
    for (const char *const *file = (const char *[]){"a.cpp", "a.f90", "a.f", "a.py", NULL}; *file;
         file++) {
        RkStatement statement = rk_statement_read(text, *file, line, size % 3 == 0);
        rk_statement_clear(&statement);
    }
    G_GNUC_UNUSED g_autoptr(GArray) calls = rk_fortran_find_calls(text, 1, "mpi_send");
    g_strfreev(rk_declared_bounds_parse(text, false, "u"));
    g_strfreev(rk_declared_bounds_parse(text, true, "u"));
    rk_python_line_is_guarded(text, line);
}
