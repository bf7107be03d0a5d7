/* launcher.h: the launchers, and the variables by which each tells a process its rank. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#define RK_N_LAUNCHERS 16

/** Lists are separated by spaces. */
typedef struct {
    const char *name;
    const char *rank;      /* The variable with the rank. */
    const char *markers;   /* These must be set too, as others use the same @rank; or NULL. */
    const char *sizes;     /* The first of these that is set has the job's size. */
    const char *job_ids;   /* Together these tell jobs apart. */
    const char *commands;  /* What the user runs, as rk_text_matches() patterns. */
    const char *daemons;   /* What stands between that command and the ranks. */
    bool is_remote;        /* The ranks do not descend from the command. */
    const char *port;      /* The variable with the TCP port on which the command listens. */
    const char *id_option; /* The daemon's option that tells jobs apart, where no variable does. */
    /* Its exit status if a signal ends a rank; 0 if that status names the signal. */
    uint32_t ended_status;
} RkLauncher;

/**
 * If several launchers' variables are set in a process, the earlier entry is the inner launcher, or
 * the more exact match.
 */
extern const RkLauncher rk_launchers[RK_N_LAUNCHERS];

/** What one launcher's variables say of a process. */
typedef struct {
    const RkLauncher *launcher; /* NULL if they are not set. */
    uint32_t rank;
    uint32_t size;      /* 0 if unknown. */
    const char *job_id; /* Interned; NULL if unknown. */
} RkIdentity;

/** Fills @identities, in the order of rk_launchers, from NUL-separated NAME=VALUE strings. */
void rk_identities_read(GBytes *environment, RkIdentity identities[RK_N_LAUNCHERS]);

/** Returns @identity as the value of RK_LINK_IDENTITY_VARIABLE. */
char *rk_identity_format(const RkIdentity *identity);

bool rk_identity_equal(const RkIdentity *a, const RkIdentity *b);

/**
 * Returns what all hosts call the job of a rank with @identity, whose parent is @parent. Interned.
 */
const char *rk_identity_job_key(const RkIdentity *identity, pid_t parent);

/** Returns the value of @name in @environment, or NULL. */
const char *rk_environment_get(GBytes *environment, const char *name);

/** Tests whether a program of this name is what a user runs to start ranks. */
bool rk_program_is_command(const char *name);

/** Tests whether a program of this name, with @environment, is about to reach other hosts. */
bool rk_program_leaves_host(const char *name, GBytes *environment);

/** Tests whether a program of this name starts ranks or stands between a launcher and them. */
bool rk_program_is_launcher(const char *name);

bool rk_program_is_shell(const char *name);

/** Tests whether it is a program with which Apptainer mounts an image. */
bool rk_program_is_image_helper(const char *name);

/** Tests whether it is a launcher, a shell or a filter, and so not what the user means by a rank.
 */
bool rk_program_is_wrapper(const char *name);

bool rk_program_is_python(const char *name);
