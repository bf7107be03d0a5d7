#!/bin/bash
# mpi_commands.sh TOOLS BIN: writes mpicc.NAME, mpicxx.NAME, mpif90.NAME and mpirun.NAME into BIN, for
# the MPIs that scripts/install-tools has put into TOOLS. NAME is openmpi5, intel or mvapich.
# with.NAME runs any other command, such as srun, with that MPI's settings.
set -euo pipefail
tools=$(cd "$1" && pwd -P) bin=$2

# script FILE LINE: writes a script that runs LINE with the script's own arguments.
script() {
    # shellcheck disable=SC2016
    printf '#!/bin/sh\n%s\n' "${2/ARGS/'"$@"'}" >"$bin/$1"
    chmod 755 "$bin/$1"
}

# mpi NAME FOLDER HEADERS FORTRAN_LIBRARIES SETTINGS
mpi() {
    local name=$1 root=$tools/$2
    [[ -x $root/bin/mpirun ]] || { echo "$root is missing; run scripts/install-tools test-full" >&2; exit 1; }
    # The folder's other libraries, such as libgomp, must not take the place of the system's.
    mkdir -p "$bin/lib.$name"
    ln -sf "$root"/lib/libmpi*.so "$bin/lib.$name"
    local link="-L'$bin/lib.$name' -Wl,-rpath,'$root/lib',--allow-shlib-undefined"
    script "mpicc.$name" "exec gcc -I'$3' ARGS $link -lmpi"
    script "mpicxx.$name" "exec g++ -I'$3' ARGS $link -lmpi"
    script "mpif90.$name" "exec gfortran -fallow-argument-mismatch -I'$3' ARGS $link $4 -lmpi"
    script "with.$name" "export PATH='$root/bin':\$PATH $5; exec ARGS"
    script "mpirun.$name" "export PATH='$root/bin':\$PATH $5; exec '$root/bin/mpirun' ARGS"
}

root=$tools/openmpi5
mpi openmpi5 openmpi5 "$root/include" '-lmpi_usempif08 -lmpi_usempi_ignore_tkr -lmpi_mpifh' \
    "OPAL_PREFIX='$root' PRTE_PREFIX='$root' PMIX_PREFIX='$root' OMPI_MCA_pml=ob1 \
PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe \
PRTE_MCA_hwloc_default_binding_policy=none PMIX_MCA_psec=native"

# conda-forge has Intel's libraries without their headers. MPICH's have the same ABI.
root=$tools/intel-mpi
mpi intel intel-mpi "$(mpicc.mpich -show | grep -o -- '-I[^ ]*' | head -1 | cut -c3-)" -lmpifort \
    "I_MPI_ROOT='$root' FI_PROVIDER_PATH='$root/lib' FI_PROVIDER=tcp I_MPI_PIN=off"

mpi mvapich mvapich "$tools/mvapich/include" -lmpifort ''
