#include "common/protocol/watch_messages.h"

const RkSchema rk_watch_request_schema =
    RK_SCHEMA(WatchRequest, RK_FIELD(RkWatchRequest, address, STRING, true),
              RK_FIELD(RkWatchRequest, program, PATH), RK_FIELD(RkWatchRequest, debugger, PATH),
              RK_FIELD(RkWatchRequest, gpu_folder, PATH), RK_FIELD(RkWatchRequest, is_launch, BOOL),
              RK_FIELD(RkWatchRequest, debugs_crash, BOOL),
              RK_FIELD(RkWatchRequest, is_local, BOOL), RK_FIELD(RkWatchRequest, is_hosted, BOOL));

const RkSchema rk_watching_schema = RK_EMPTY_SCHEMA(Watching);

const RkSchema rk_launched_request_schema =
    RK_SCHEMA(LaunchedRequest, RK_FIELD(RkLaunchedRequest, pid, I32, true));

const RkSchema rk_round_request_schema =
    RK_SCHEMA(RoundRequest, RK_FIELD(RkRoundRequest, whole, BOOL),
              RK_FIELD(RkRoundRequest, times, STRUCT, .schema = &rk_round_times_schema),
              RK_FIELD(RkRoundRequest, known_us, I64), RK_FIELD(RkRoundRequest, restarts, BOOL),
              RK_FIELD(RkRoundRequest, raised_job, TEXT));

static const RkSchema launcher_schema =
    RK_SCHEMA(JobLauncher, RK_FIELD(RkJobLauncher, pid, I32), RK_FIELD(RkJobLauncher, port, U32),
              RK_FIELD(RkJobLauncher, commands, TEXT), RK_FIELD(RkJobLauncher, ended_status, U32));

const RkSchema rk_job_roster_schema =
    RK_SCHEMA(JobRoster, RK_FIELD(RkJobRoster, ranks, RANKS, true),
              RK_FIELD(RkJobRoster, launcher, STRUCT, .schema = &launcher_schema));

const RkSchema rk_job_progress_schema = RK_SCHEMA(
    JobProgress, RK_FIELD(RkJobProgress, job, TEXT, true),
    RK_FIELD(RkJobProgress, is_parallel, BOOL), RK_FIELD(RkJobProgress, has_failed, BOOL),
    RK_FIELD(RkJobProgress, in_mpi, BOOL), RK_FIELD(RkJobProgress, has_sleeper, BOOL),
    RK_FIELD(RkJobProgress, io_hash, U32), RK_FIELD(RkJobProgress, has_groups, BOOL),
    RK_FIELD(RkJobProgress, has_pending, BOOL), RK_FIELD(RkJobProgress, unawaited_io_hash, U32),
    RK_FIELD(RkJobProgress, ledgers, BYTES, true), RK_FIELD(RkJobProgress, roster_us, I64),
    RK_FIELD(RkJobProgress, roster, POINTER, .schema = &rk_job_roster_schema));

const RkSchema rk_round_reply_schema =
    RK_SCHEMA(RoundReply, RK_FIELD(RkRoundReply, jobs, LIST, .schema = &rk_job_progress_schema),
              RK_FIELD(RkRoundReply, had_debugger, BOOL));

const RkSchema rk_sample_request_schema =
    RK_SCHEMA(SampleRequest, RK_FIELD(RkSampleRequest, job, TEXT),
              RK_FIELD(RkSampleRequest, options, JSON, true),
              RK_FIELD(RkSampleRequest, has_failed_elsewhere, BOOL));

const RkSchema rk_locate_request_schema =
    RK_SCHEMA(LocateRequest, RK_FIELD(RkLocateRequest, pid, I32, true));

const RkSchema rk_locate_reply_schema = RK_SCHEMA(LocateReply, RK_FIELD(RkLocateReply, job, TEXT));

const RkSchema rk_remote_launch_event_schema =
    RK_SCHEMA(RemoteLaunchEvent, RK_FIELD(RkRemoteLaunchEvent, slurm_job, TEXT));

const RkSchema rk_proceed_request_schema = RK_EMPTY_SCHEMA(ProceedRequest);

const RkSchema rk_failure_event_schema = RK_SCHEMA(
    FailureEvent, RK_FIELD(RkFailureEvent, job, TEXT, true),
    RK_FIELD(RkFailureEvent, report, JSON, true), RK_FIELD(RkFailureEvent, is_parallel, BOOL),
    RK_FIELD(RkFailureEvent, is_held, BOOL), RK_FIELD(RkFailureEvent, group_records, BYTES),
    RK_FIELD(RkFailureEvent, is_deliberate, BOOL),
    RK_FIELD(RkFailureEvent, launcher, POINTER, .schema = &launcher_schema));

const RkSchema rk_resume_event_schema = RK_EMPTY_SCHEMA(ResumeEvent);

const RkSchema rk_last_rank_event_schema =
    RK_SCHEMA(LastRankEvent, RK_FIELD(RkLastRankEvent, job, TEXT, true));

const RkSchema rk_core_request_schema = RK_SCHEMA(
    CoreRequest, RK_FIELD(RkCoreRequest, job, TEXT), RK_FIELD(RkCoreRequest, rank, U32),
    RK_FIELD(RkCoreRequest, path, PATH, true), RK_FIELD(RkCoreRequest, is_gpu_dump, BOOL));

const RkSchema rk_hold_request_schema =
    RK_SCHEMA(HoldRequest, RK_FIELD(RkHoldRequest, core_path, PATH, true));

const RkSchema rk_terminate_request_schema =
    RK_SCHEMA(TerminateRequest, RK_FIELD(RkTerminateRequest, signal, I32, true),
              RK_FIELD(RkTerminateRequest, sender, I32),
              RK_FIELD(RkTerminateRequest, has_parallel_job, BOOL));

const RkSchema rk_end_step_request_schema =
    RK_SCHEMA(EndStepRequest, RK_FIELD(RkEndStepRequest, job, TEXT, true));

const RkSchema rk_finish_request_schema =
    RK_SCHEMA(FinishRequest, RK_FIELD(RkFinishRequest, status, I32));

const RkSchema rk_finish_reply_schema = RK_SCHEMA(FinishReply, RK_FIELD(RkFinishReply, size, U32),
                                                  RK_FIELD(RkFinishReply, replaced_job, TEXT));
