/* same_file.h: whether two paths lead to one file. */
#pragma once

#include <stdbool.h>

/** Tests whether @path is, through any links, one of the existing files in @paths, or NULL. */
bool rk_is_one_of_files(const char *path, const char *const *paths);

/**
 * Returns every part of the command-line @words that may name a file: each word, and its pieces
 * between the characters that options use as separators, as in "a=1:suppressions=FILE".
 */
char **rk_paths_in_words(const char *const *words);
