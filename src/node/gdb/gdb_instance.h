/* gdb_instance.h: starts one gdb, and gives it its inferiors. */
#pragma once

#include "node/gdb/inferior_commands.h"

/** Starts @debugger and sets it up for the interned @program. For @handoff, see RkPool. */
RkInstance *rk_gdb_instance_start(const RkBackend *backend, const char *debugger,
                                  const char *program, bool has_cores, int handoff, GError **error);

/** Frees neither its gdb nor its inferiors. */
void rk_gdb_instance_free(RkInstance *instance);

/** Adds @inferior, which with a @core is that file. Does not wait, and so needs no lock. */
void rk_gdb_instance_add(RkInstance *instance, RkInferior *inferior, const char *core);

/**
 * Gives the gdb of @ended an inferior without a process, unless it has one. The user's commands for
 * ranks that have ended run there, since gdb may still try to read a killed rank's registers.
 */
void rk_gdb_instance_add_empty(const RkInferior *ended);

/** See RkRunOps. */
RkInferior *rk_gdb_instance_add_worker(RkInferior *rank, pid_t pid);

/** Tests whether rk_gdb_instance_attach_new() has anything to do. */
bool rk_gdb_instance_has_new(const RkInstance *instance);

/** Has gdb begin to attach to the inferiors that have been added, or open their core files. */
void rk_gdb_instance_attach_new(RkInstance *instance);

/** Notices the ranks that have ended although gdb has not said so. Call it now and then. */
void rk_gdb_instance_find_ended(RkInstance *instance);
