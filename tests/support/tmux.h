/* tmux.h: a terminal for tests of the prompt and of job control. */
#pragma once

/** Begins a shell command for the server that tmux_start() has started last. */
#define TMUX "tmux -S \"$TEST_TMUX_SOCKET\" "

/** Starts a tmux server with one window of 120 by 60 characters, which runs the shell @command. */
void tmux_start(const char *command);
