/* screen.h: builds lines for a terminal. All text passes through here, and is made printable. */
#pragma once

#include "front_end/render/render.h"

typedef enum {
    RK_PLAIN,
    RK_STRONG,
    RK_FAINT,
    RK_ALERT,
    RK_PLACE,
} RkStyle;

typedef struct {
    GString *out;
    const RkRenderOptions *options;
    size_t column, row;
} RkScreen;

/** Returns the columns that @text takes once it is printable. */
size_t rk_screen_measure(const char *text);

/** Appends @text. What would pass the terminal's edge is cut, and ends in "…". */
void rk_screen_put(RkScreen *screen, RkStyle style, const char *text);

/** Like rk_screen_put(), but cut so that it ends by @last_column. */
void rk_screen_put_within(RkScreen *screen, RkStyle style, const char *text, size_t last_column);

/** Appends @text, and breaks it between words onto lines that begin at @indent. */
void rk_screen_put_wrapped(RkScreen *screen, RkStyle style, const char *text, size_t indent);

/** These wrap @text and end the line: all of it at @indent, or with later lines set in a little. */
void rk_screen_put_line(RkScreen *screen, RkStyle style, size_t indent, const char *text);
void rk_screen_put_sentence(RkScreen *screen, RkStyle style, const char *text);

/** Appends spaces up to @column. */
void rk_screen_pad(RkScreen *screen, size_t column);
void rk_screen_end_line(RkScreen *screen);

/** Ends the line, and leaves an empty one unless there is one already or nothing at all. */
void rk_screen_end_paragraph(RkScreen *screen);

/** Appends a line that says that @count more entries are left out, unless that is 0. */
void rk_screen_put_remainder(RkScreen *screen, size_t count);
