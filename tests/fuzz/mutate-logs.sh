#!/bin/bash
# Replays logs that have right checksums and wrong contents, under ASan. The replay library must
# stop or go on, and never crash, hang or write past a buffer. The program may, since a log can tell
# it anything. A replay must also take the log's word for a communicator's size and a derived
# datatype's bounds, so a long run may find an overrun that no check could prevent.
# Usage: mutate-logs.sh FIRST LAST [mpich|openmpi|fortran|system...], in an empty folder.
set -euo pipefail
root=$(realpath "$(dirname "$0")/../..")
rankle=$root/build/rankle fixtures=$root/tests/fixtures
first=$1 last=$2
shift 2
(($#)) || set -- mpich openmpi fortran system
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_rmaps_base_oversubscribe=1 \
    OMPI_MCA_mpi_yield_when_idle=1

# Prints each of ASan's reports whose innermost frame outside the C library is the replay library's,
# and then the counts. SIGTRAP is the library's stop, and SIGXFSZ is for a file of absurd size.
# shellcheck disable=SC2016 # It is awk's.
judge='
    /^replay [0-9]+$/ { number = $2; report = ""; culprit = ""; runs++ }
    /ERROR: Addr|^ +#[0-7] / { report = report $0 "\n" }
    /^ +#[0-9]+ / && !culprit && !/libasan|libc\.so/ && !(/^ +#0 / && report ~ /: ILL /) { culprit = $0 }
    /^(status|signal) [0-9]+$/ {
        stops += $0 == "signal 5"
        if (culprit ~ /librankle-/ || (number == 0 ? $0 != "status 0" : /signal/ && $2 != 5 && $2 != 25)) {
            printf "%s: replay %d has ended with %s\n%s", name, number, $0, report
            faults++
        }
    }
    END {
        printf "fuzz: logs of %s: %d replays, %d stopped, %d faults\n", name, runs, stops, faults
        exit faults || !runs
    }'

cc -g -O1 -D_GNU_SOURCE -DFIRST="$first" -DLAST="$last" -c "$fixtures/mutate_log.c"
status=0
for name; do
    case $name in
    system) build=(cc -D_GNU_SOURCE "$fixtures/replay_inputs.c") launcher=() ;;
    fortran)
        build=(mpif90.openmpi -ffree-line-length-none -fallow-argument-mismatch -DBINDING=90
            "$fixtures/mpi_replayed.F90") launcher=(mpirun.openmpi -n 2)
        ;;
    *) build=("mpicc.$name" "$fixtures/mpi_replayed.c") launcher=("mpirun.$name" -n 2) ;;
    esac
    if [[ ! -e $name/app.o ]]; then
        mkdir -p "$name/in"
        seq 20000 >"$name/in/numbers"
        echo word >"$name/in/word"
        (cd "$name" && "${build[@]}" -w -o app &&
            echo typed | "$rankle" record --ranks 0 --dir logs -- "${launcher[@]}" ./app a &>recorded &&
            "${build[@]}" -w -g -fsanitize=address -c -o app.o)
    fi
    "${build[0]}" -fsanitize=address "$name/app.o" mutate_log.o -o "$name/mutating"
    files=$(mktemp -d -p "$PWD")
    "$rankle" replay-rank "$PWD/$name/logs/rank-0.log" "$PWD/$name/mutating" "$files" 2>&1 >/dev/null |
        awk -v name="$name" "$judge" || status=1
    rm -rf "$files"
done
exit $status
