#!/bin/bash
# Uses an installed Rankle as a user would. Runs on the old machine, beside the programs that
# tests/packages has built for it.
# Usage: try.sh RANKLE
# shellcheck disable=SC2016 # Those dollars are for Rankle and for other shells.
set -euo pipefail
rankle=$1
programs=$(dirname "$0")
cd "$(mktemp -d)"

# try STATUS ARGUMENT...: runs Rankle, which must end with STATUS.
try() {
    local status=0
    { timeout -k 5 300 "$rankle" "${@:2}"; } >log 2>&1 </dev/null || status=$?
    [[ $status =~ ^($1)$ ]] || fail "rankle ${*:2} ended with $status"
}

fail() {
    cat log
    echo "try.sh: $rankle: $*" >&2
    exit 1
}

# expect REGEX...: the last output has each, however its lines are broken.
expect() {
    for regex; do
        [[ $(tr -s ' \n' ' ' <log) =~ $regex ]] || fail "the output lacks $regex"
    done
}

getconf GNU_LIBC_VERSION >log
expect '^glibc 2.28 $'

# The user's settings are for other builds of the same libraries, and for another Python.
mkdir decoys
for name in glib-2.0.so.0 pcre2-8.so.0 dw.so.1 elf.so.1 zmq.so.5 Zydis.so.4.0 z.so.1 stdc++.so.6 \
    python3.{11..20}.so.1.0; do
    echo 'not a library' >"decoys/lib$name"
done
echo 'raise SystemExit' | tee decoys/{os,re,typing,sitecustomize}.py >/dev/null
export LD_LIBRARY_PATH=$PWD/decoys PYTHONHOME=$PWD/decoys PYTHONPATH=$PWD/decoys

try '0|1' doctor
expect 'debugger:? /.*/lib/rankle/gdb/bin/gdb' 'used, since gdb is not in PATH'

try 139 run -- "$programs/crash"
expect 'died of SIGSEGV .* at crash.c:3'

try 124 run -- mpiexec -n 5 "$programs/heat"
expect 'Deadlock \(proven\).* Rank 3 has not called'

try 0 debug --batch -ex 'break refine' -ex 'break relax if $rank == 1' -ex continue -ex 'print rank' \
    -ex 'python print(6 * 7)' -- mpiexec -n 2 "$programs/heat"
expect '\[1\] 1 ' ' 42 '

# The condition runs in the rank only with Zydis, and with Rankle's library in gdb.
try 0 debug --batch -ex 'break add if number == 60' -ex continue -ex 'info break' -ex up \
    -ex 'print names' -ex 'print sizes[2]' -ex 'shell cat /proc/$(cat pid)/{maps,environ} >job' -- \
    sh -c 'echo $$ >pid; exec "$0"' "$programs/containers"
expect 'runs in the rank' '\[7\] = "seven"' '\[0\] 4 '

# The job gets Rankle's own library, and none of those that Rankle and gdb bring along.
tr '\0' '\n' <job >log
expect librankle-preload "LD_LIBRARY_PATH=([^=:]*/lib/rankle:)?$PWD/decoys " "PYTHONHOME=$PWD/decoys "
! grep -E 'bundled|libglib|libpython|rankle/gdb' log || fail "that has leaked into the job"

"$rankle" debug --web -- "$programs/containers" >log 2>&1 </dev/null &
until address=$(grep -o 'http://127.0.0.1:.*' log); do
    kill -0 $! || fail "--web has ended"
    sleep 0.1
done
LD_LIBRARY_PATH='' curl --silent --fail --noproxy '*' "${address/\?/main.js?}" >log
expect EventSource\|WebSocket\|fetch
kill $!
wait $! || true
echo "packages: $rankle works with glibc 2.28"
