/* command.h: one subcommand, and the parsing of its options. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#define RK_SLOGAN "A debugger for whole parallel jobs: which rank, which line, and why"

enum {
    RK_EXIT_DONE = 0,
    RK_EXIT_FINDINGS = 1,
    RK_EXIT_UNABLE = 2,
};

typedef struct RkCommand {
    const char *name;
    const char *arguments; /* For the usage line. */
    const char *summary;   /* NULL for a command that only Rankle itself runs. */
    const char *description;
    /** @argv starts with the command's name. Returns the exit status; @error is printed if set. */
    int (*run)(const struct RkCommand *command, char **argv, GError **error);
    bool takes_launch; /* The first argument that is no option ends Rankle's own. */
    GArray *options;   /* If set, parsing only appends the GOptionEntries to it, and fails. */
} RkCommand;

/** Each is defined in a file of its own, and listed in command_table.c. */
extern const RkCommand rk_command_stacks, rk_command_run, rk_command_debug, rk_command_doctor,
    rk_command_show, rk_command_release, rk_command_wrap, rk_command_agent, rk_command_check,
    rk_command_check_rank, rk_command_compare, rk_command_dap, rk_command_forward_output,
    rk_command_plan_gpu_patches, rk_command_record, rk_command_replay, rk_command_replay_rank,
    rk_command_serve_replay, rk_command_standby;

/**
 * Parses @argv by the NULL-terminated list of @tables. Prints help and exits if asked to.
 *
 * Returns: the arguments that are no options, or NULL with RK_ERROR_USAGE.
 */
char **rk_command_parse(const RkCommand *command, char **argv, const GOptionEntry *const *tables,
                        GError **error);

/** The same, with @data for the options that are callbacks. */
char **rk_command_parse_with(const RkCommand *command, char **argv,
                             const GOptionEntry *const *tables, void *data, GError **error);

/** These leave *@value as it is if @text is NULL, and name @option in their errors. */
bool rk_option_parse_duration(const char *option, const char *text, int64_t *value, GError **error);
bool rk_option_parse_count(const char *option, const char *text, uint32_t min, uint32_t *value,
                           GError **error);
