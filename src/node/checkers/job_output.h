/* job_output.h: takes a job's output apart into the lines that each of its processes wrote.
 *
 * Launchers and test drivers merge their processes' output, and put a label before each line. One
 * may run another, so a line can have several labels. */
#pragma once

#include "node/checkers/log.h"

/** A process that wrote to the log, as far as the labels tell the processes apart. */
typedef struct {
    uint32_t rank;
    bool is_labelled;  /* The rank is from a label, and is not that of the log's name. */
    const char *doubt; /* A clause on how the label was read, if it could mean something else. */
} RkWriter;

/**
 * Receives a @line without labels, colour codes or its end. Other text, such as a time stamp, may
 * remain before it. @is_whole is false if the log ends within the line. The @writer's address
 * identifies it until rk_job_output_read() returns.
 */
typedef void (*RkLineFunc)(const RkWriter *writer, char *line, bool is_whole, void *data);

/**
 * Gives each line of @log to @take.
 *
 * A program may itself print what looks like a label. So a form of label counts only if it is seen
 * before a match of @fresh_line, a regular expression for text that always begins a line.
 */
void rk_job_output_read(RkLog *log, const char *fresh_line, RkLineFunc take, void *data);

/** Removes a terminal's colour codes from @text, and makes no-break spaces plain ones. */
void rk_job_output_clean(char *text);
