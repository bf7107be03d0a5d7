/* secrets.h: which of a program's strings stay out of a report, since reports get shared. */
#pragma once

#include <stdbool.h>

/** What stands for such a string. */
#define RK_HIDDEN_TEXT "<hidden>"

/**
 * Tests whether the variable @name is named like a password, a token or a key; or whether its
 * @text sets one, as "password=..." and "https://user:...@host" do.
 */
bool rk_string_may_be_secret(const char *name, const char *text);

/**
 * Returns @lines, which may be NULL and is for rk_frame_set_locals(), with such strings hidden.
 * Interned; NULL if there is no line.
 */
char *rk_locals_hide_secrets(const char *lines);
