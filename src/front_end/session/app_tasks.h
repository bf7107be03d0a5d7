/* app_tasks.h: the tasks that serve an application whenever anything waits. One shows the job's
 * output and feeds its input, one applies the agents' events, and one serves what needs a wait:
 * `rankle stacks` on this job, and a launcher that is about to reach other hosts. */
#pragma once

#include "front_end/session/session.h"

void rk_app_start_output_task(RkApp *app);
void rk_app_stop_output_task(RkApp *app);

/** The other two run for as long as @app has agents. */
void rk_app_start_agent_tasks(RkApp *app);
void rk_app_stop_agent_tasks(RkApp *app);

/** Shows the output that has come. With @is_last, also an unfinished line. */
void rk_app_show_output(RkApp *app, bool is_last);

/** Takes the output and the events that have come already, without waiting for their tasks. */
void rk_session_catch_up(RkSession *session);
