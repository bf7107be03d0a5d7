#include "common/protocol/job_messages.h"

static const RkEnum action_enum = RK_ENUM(JobAction, "read-stacks", "find", "release");

const RkSchema rk_job_request_schema =
    RK_SCHEMA(JobRequest, RK_FIELD(RkJobRequest, action, ENUM, true, .enumeration = &action_enum),
              RK_FIELD(RkJobRequest, options, JSON, true));

const RkSchema rk_run_request_schema =
    RK_SCHEMA(RunRequest, RK_FIELD(RkRunRequest, member, I32, true),
              RK_FIELD(RkRunRequest, request, STRUCT, true, &rk_job_request_schema));

const RkSchema rk_tcp_link_schema = RK_SCHEMA(
    TcpLink, RK_FIELD(RkTcpLink, near_address, TEXT, true), RK_FIELD(RkTcpLink, far_address, TEXT),
    RK_FIELD(RkTcpLink, near_end, TEXT, true), RK_FIELD(RkTcpLink, far_end, TEXT, true));

const RkSchema rk_job_hints_schema =
    RK_SCHEMA(JobHints, RK_FIELD(RkJobHints, key, TEXT), RK_FIELD(RkJobHints, slurm_job, TEXT),
              RK_FIELD(RkJobHints, launcher, I32), RK_FIELD(RkJobHints, srun, I32),
              RK_FIELD(RkJobHints, links, LIST, .schema = &rk_tcp_link_schema));

const RkSchema rk_list_jobs_request_schema =
    RK_SCHEMA(ListJobsRequest, RK_FIELD(RkListJobsRequest, program, PATH));

static const RkEnum step_use_enum = RK_ENUM(StepUse, "job", "shell-with-program", "shell");

const RkSchema rk_job_part_schema = RK_SCHEMA(
    JobPart, RK_FIELD(RkJobPart, key, TEXT), RK_FIELD(RkJobPart, launcher, TEXT),
    RK_FIELD(RkJobPart, command, TEXT), RK_FIELD(RkJobPart, slurm_job, TEXT),
    RK_FIELD(RkJobPart, slurm_step, TEXT), RK_FIELD(RkJobPart, program, TEXT),
    RK_FIELD(RkJobPart, use, ENUM, .enumeration = &step_use_enum), RK_FIELD(RkJobPart, pid, I32),
    RK_FIELD(RkJobPart, size, U32), RK_FIELD(RkJobPart, ranks, RANKS),
    RK_FIELD(RkJobPart, script, I32), RK_FIELD(RkJobPart, is_held, BOOL),
    RK_FIELD(RkJobPart, links, LIST, .schema = &rk_tcp_link_schema));

const RkSchema rk_job_list_schema =
    RK_SCHEMA(JobList, RK_FIELD(RkJobList, parts, LIST, .schema = &rk_job_part_schema));
