#include "node/launchers/launcher.h"

#include "common/base/host_list.h"
#include "common/base/rank_set.h"
#include "common/base/text.h"
#include "common/rank_interface/link.h"
#include "node/target/proc.h"

#include <string.h>

const RkLauncher rk_launchers[RK_N_LAUNCHERS] = {
    {"torchrun", "RANK", "TORCHELASTIC_RUN_ID", "WORLD_SIZE",
     "TORCHELASTIC_RUN_ID MASTER_ADDR MASTER_PORT", "torchrun pt_elastic", .ended_status = 1},
    {"DeepSpeed", "RANK", "CROSS_RANK", "WORLD_SIZE", "MASTER_ADDR MASTER_PORT", "deepspeed"},
    {"Open MPI", "OMPI_COMM_WORLD_RANK", NULL, "OMPI_COMM_WORLD_SIZE",
     "PMIX_NAMESPACE OMPI_MCA_ess_base_jobid", "mpirun* mpiexec* orterun prterun prun oshrun",
     "orted prted prte"},
    {"Intel MPI", "PMI_RANK", "MPI_LOCALRANKID I_MPI_HYDRA_UUID", "PMI_SIZE", "I_MPI_HYDRA_UUID",
     "mpirun* mpiexec*", "hydra_pmi_proxy hydra_bstrap_pr*", .ended_status = 255},
    // MPICH's launcher, Hydra, is also the mpirun of MVAPICH.
    {"MPICH", "PMI_RANK", "MPI_LOCALRANKID", "PMI_SIZE", "", "mpirun* mpiexec*",
     "hydra_pmi_proxy hydra_bstrap_pr*", .id_option = "--control-port"},
    {"MPICH", "PMI_ID", "MPI_LOCALRANKID", "", "", "mpirun* mpiexec*", "hydra_pmi_proxy",
     .id_option = "--control-port"},
    // Its MPIRUN_ID is the process id of mpirun_rsh.
    {"MVAPICH", "MV2_COMM_WORLD_RANK", "MPIRUN_ID", "MV2_COMM_WORLD_SIZE", "MPIRUN_ID",
     "mpirun_rsh mpiexec.mpirun_*", "mpispawn", .ended_status = 1},
    {"Flux", "FLUX_TASK_RANK", NULL, "FLUX_JOB_SIZE", "FLUX_JOB_ID", "flux flux-job",
     "flux-shell flux-broker*", true},
    // Before PALS, whose variables Slurm's cray_shasta plug-in sets too. A batch script has a
    // SLURM_PROCID but no step.
    {"Slurm", "SLURM_PROCID", "SLURM_STEP_ID", "SLURM_STEP_NUM_TASKS SLURM_NTASKS",
     "SLURM_JOB_ID SLURM_STEP_ID", "srun", "slurmstepd", true, "SLURM_SRUN_COMM_PORT"},
    {"PALS", "PALS_RANKID", NULL, "PMI_SIZE", "PALS_APID", "mpiexec mpirun aprun", "palsd", true},
    // It has no variable for the size. Slurm on a Cray XC sets these too.
    {"ALPS", "ALPS_APP_PE", NULL, "", "ALPS_APP_ID", "aprun", "apinit apshepherd", true},
    {"jsrun", "JSM_NAMESPACE_RANK", NULL, "JSM_NAMESPACE_SIZE", "LSB_JOBID", "jsrun", "jsmd", true},
    {"PMIx", "PMIX_RANK", NULL, "", "PMIX_NAMESPACE"},
    {"PMI", "PMI_RANK", NULL, "PMI_SIZE", ""},
    {"replay", "RANKLE_REPLAY_RANK", NULL, "RANKLE_REPLAY_SIZE", ""},
    // Last, since a container may give every process these two.
    {"torch.distributed", "RANK", "WORLD_SIZE", "WORLD_SIZE", "MASTER_ADDR MASTER_PORT"},
};

static const char shells[] = "sh bash dash zsh ksh csh tcsh fish busybox";

static const char wrappers_and_filters[] =
    "env time timeout nice nohup stdbuf setsid numactl prlimit chrt ionice setarch "
    "taskset hwloc-bind unshare nsenter setpriv bwrap singularity apptainer starter starter-suid "
    "chroot shifter salloc sbatch make sudo su xargs flock strace ltrace perf nsys gdb sed awk "
    "gawk mawk "
    "grep tee cat tail head tr cut sort uniq ts gzip logger rankle";

// They mount a container's image.
static const char image_helpers[] =
    "squashfuse squashfuse_ll fuse-overlayfs fuse2fs gocryptfs unsquashfs fusermount*";

static const char remote_starters[] =
    "srun ssh rsh flux aprun jsrun blaunch qrsh pbsdsh pbs_tmrsh palscmd";

typedef struct {
    const char *at, *end;
} Cursor;

static Cursor cursor_start(GBytes *environment)
{
    size_t size;
    const char *data = g_bytes_get_data(environment, &size);
    return (Cursor){data, size ? data + size : data};
}

static const char *cursor_next(Cursor *cursor)
{
    const char *entry = cursor->at;
    const char *end = entry != cursor->end ? memchr(entry, '\0', cursor->end - entry) : NULL;
    cursor->at = end ? end + 1 : cursor->end;
    return end ? entry : NULL;
}

// The last one wins: in a core file the arguments come first, and may look like variables.
static const char *find_variable(GBytes *environment, const char *name, size_t length)
{
    const char *value = NULL;
    Cursor cursor = cursor_start(environment);
    for (const char *entry; (entry = cursor_next(&cursor));) {
        if (entry[0] == name[0] && strncmp(entry, name, length) == 0 && entry[length] == '=') {
            value = entry + length + 1;
        }
    }
    return value;
}

const char *rk_environment_get(GBytes *environment, const char *name)
{
    return find_variable(environment, name, strlen(name));
}

// Returns the values of those @names that are set.
static GPtrArray *find_variables(GBytes *environment, const char *names)
{
    GPtrArray *values = g_ptr_array_new();
    for (size_t length; (length = strcspn(names, " ")); names += length + (names[length] == ' ')) {
        const char *value = find_variable(environment, names, length);
        if (value) {
            g_ptr_array_add(values, (gpointer)value);
        }
    }
    g_ptr_array_add(values, NULL);
    return values;
}

// @names may be NULL.
static bool has_variables(GBytes *environment, const char *names)
{
    for (size_t length; names && (length = strcspn(names, " "));
         names += length + (names[length] == ' ')) {
        if (!find_variable(environment, names, length)) {
            return false;
        }
    }
    return true;
}

static bool parse_count(const char *text, uint32_t max, uint32_t *count)
{
    guint64 number;
    bool ok = text && g_ascii_string_to_unsigned(text, 10, 0, max, &number, NULL);
    *count = ok ? number : 0;
    return ok;
}

// The container's shell expands the value, so an id with other characters is left out.
char *rk_identity_format(const RkIdentity *identity)
{
    const char *id = identity->job_id ? identity->job_id : "";
    return g_strdup_printf("%td,%u,%u,%s", identity->launcher - rk_launchers, identity->rank,
                           identity->size,
                           g_regex_match_simple("^[\\w.@:+-]*\\z", id, G_REGEX_RAW, 0) ? id : "");
}

// The launcher's own variables come first, where the container has them.
static void add_containers_identity(GBytes *environment, RkIdentity identities[RK_N_LAUNCHERS])
{
    const char *text = rk_environment_get(environment, RK_LINK_IDENTITY_VARIABLE);
    g_auto(GStrv) parts = text ? g_strsplit(text, ",", 4) : NULL;
    RkIdentity identity = {0};
    uint32_t index;
    if (parts && g_strv_length(parts) == 4 && parse_count(parts[0], RK_N_LAUNCHERS - 1, &index) &&
        parse_count(parts[1], RK_MAX_RANKS - 1, &identity.rank) &&
        parse_count(parts[2], RK_MAX_RANKS, &identity.size) && !identities[index].launcher) {
        identity.launcher = &rk_launchers[index];
        identity.job_id = *parts[3] ? rk_text_intern(parts[3]) : NULL;
        identities[index] = identity;
    }
}

void rk_identities_read(GBytes *environment, RkIdentity identities[RK_N_LAUNCHERS])
{
    for (size_t i = 0; i < RK_N_LAUNCHERS; i++) {
        const RkLauncher *launcher = &rk_launchers[i];
        RkIdentity *identity = &identities[i];
        *identity = (RkIdentity){0};
        if (!parse_count(rk_environment_get(environment, launcher->rank), RK_MAX_RANKS - 1,
                         &identity->rank) ||
            !has_variables(environment, launcher->markers)) {
            continue;
        }
        identity->launcher = launcher;
        g_autoptr(GPtrArray) sizes = find_variables(environment, launcher->sizes);
        parse_count(sizes->pdata[0], RK_MAX_RANKS, &identity->size);
        g_autoptr(GPtrArray) ids = find_variables(environment, launcher->job_ids);
        g_autofree char *job_id = g_strjoinv(".", (char **)ids->pdata);
        identity->job_id = *job_id ? rk_text_intern(job_id) : NULL;
    }
    add_containers_identity(environment, identities);
}

bool rk_identity_equal(const RkIdentity *a, const RkIdentity *b)
{
    return a->launcher == b->launcher && a->rank == b->rank && a->size == b->size &&
           a->job_id == b->job_id;
}

const char *rk_identity_job_key(const RkIdentity *identity, pid_t parent)
{
    const RkLauncher *launcher = identity->launcher;
    const char *id = identity->job_id;
    const char *option = launcher && !id ? launcher->id_option : NULL;
    g_autofree char *line = option ? rk_proc_command_line(parent) : NULL;
    g_auto(GStrv) words = g_strsplit(line ? line : "", " ", -1);
    for (char **word = words; *word; word++) {
        id = g_strcmp0(*word, option) == 0 ? word[1] : id;
    }
    return rk_text_intern_printf("%s %s %u", launcher ? launcher->name : "MPI", id ? id : "",
                                 identity->size);
}

bool rk_program_is_command(const char *name)
{
    for (size_t i = 0; i < RK_N_LAUNCHERS; i++) {
        if (rk_text_matches(name, rk_launchers[i].commands)) {
            return true;
        }
    }
    return false;
}

bool rk_program_leaves_host(const char *name, GBytes *environment)
{
    if (rk_text_matches(name, remote_starters)) {
        // This host is a node of the allocation, and it has no other node or component.
        return !g_str_equal(name, "srun") || !rk_environment_get(environment, "SLURMD_NODENAME") ||
               rk_environment_get(environment, "SLURM_HET_SIZE") ||
               g_strcmp0(rk_environment_get(environment, "SLURM_JOB_NUM_NODES"), "1") != 0;
    }
    // Under PBS and LSF a launcher goes through the scheduler's library, and runs no command.
    g_autoptr(GPtrArray) files = find_variables(environment, "PBS_NODEFILE LSB_DJOB_HOSTFILE");
    g_autoptr(GPtrArray) hosts = files->pdata[0] && rk_program_is_command(name)
                                     ? rk_host_list_read_file(files->pdata[0], NULL)
                                     : NULL;
    return hosts && hosts->len > 1;
}

bool rk_program_is_launcher(const char *name)
{
    for (size_t i = 0; i < RK_N_LAUNCHERS; i++) {
        if (rk_text_matches(name, rk_launchers[i].commands) ||
            rk_text_matches(name, rk_launchers[i].daemons)) {
            return true;
        }
    }
    return false;
}

bool rk_program_is_shell(const char *name)
{
    return rk_text_matches(name, shells);
}

bool rk_program_is_image_helper(const char *name)
{
    return rk_text_matches(name, image_helpers);
}

bool rk_program_is_wrapper(const char *name)
{
    return rk_program_is_shell(name) || rk_text_matches(name, wrappers_and_filters) ||
           rk_program_is_image_helper(name) || rk_text_matches(name, remote_starters) ||
           rk_program_is_launcher(name);
}

bool rk_program_is_python(const char *name)
{
    return rk_text_matches(name, "python python3 python3.*");
}
