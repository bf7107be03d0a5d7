/* web_prompt.h: runs what the user types or clicks, and enters it and its answers into the log. */
#pragma once

#include "faces/web/web_state.h"

/** Runs @line as if it had been typed, on @ranks or with NULL on the focus. With @is_batch, a
 * command that resumes ranks waits for them. The caller must have the session's turn. */
void rk_web_prompt_run(RkWebState *state, const RkSelection *ranks, const char *line,
                       bool is_batch);

/** The response to a command line or an action. */
typedef struct {
    bool over;
    json_t *said;    /* What it has added to the prompt's log. */
    int64_t version; /* The first of the state that shows its effect. */
} RkCommandResult;

extern const RkSchema rk_command_result_schema;

/** Returns the result of the command whose own entry in the log has the @number. */
RkCommandResult rk_web_prompt_result(const RkWebState *state, int64_t number);

/** The work of a button or a click. It calls the session's functions, and parses no command. */
typedef struct {
    RkWebState *state;
    RkReply reply;
    GError *error;  /* Why it has failed, or NULL. The log shows it, as for a command. */
    int64_t number; /* Of its entry in the log. */
} RkWebAction;

/** Begins an action. The formatted text is the command that would do the same, for the log. */
RkWebAction rk_web_action_begin(RkWebState *state, const char *format, ...) G_GNUC_PRINTF(2, 3);

/** Logs the reply of @action, frees it, and fills in @result. Returns true, for an endpoint. */
bool rk_web_action_finish(RkWebAction *action, RkCommandResult *result);

/** Logs @answers, which have come between commands. */
void rk_web_prompt_show(RkWebState *state, const RkAnswers *answers);

/** Runs the commands of the breakpoints that have been hit, and logs their answers. */
void rk_web_prompt_serve_hits(RkWebState *state);

/** Refuses a block that lacks its `end`, after the last line of -ex and -x. */
void rk_web_prompt_finish(RkWebState *state);
