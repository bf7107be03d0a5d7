/* Real applications have no findings under Rankle's own checkers. */
#include "support/check.h"

#define TWO_RANKS "--tool %s -- mpirun.openmpi -n 2 "
#define BUILD_WITH(library, source)                                                                \
    "mpicc.openmpi -g \"$FIXTURES/" source "\" -o app $(pkg-config --cflags --libs " library ")"

static void test_lammps(gconstpointer tool)
{
    shell_ok("cp /usr/share/lammps/examples/peptide/*.peptide . && sed -i 's/^run.*/run 10/' "
             "in.peptide");
    check_ok(0, TWO_RANKS "lmp -log none -in in.peptide", (const char *)tool);
    check_ok(0, TWO_RANKS "lmp -log none -in /usr/share/lammps/examples/melt/in.melt",
             (const char *)tool);
}

static void test_gromacs(gconstpointer tool)
{
    shell_ok("printf '#include \"oplsaa.ff/%%s.itp\"\\n' forcefield spc >topol.top && "
             "printf '[ system ]\\nwater\\n[ molecules ]\\n' >>topol.top && "
             "printf '%%s\\n' nsteps=30 coulombtype=PME rcoulomb=0.7 rvdw=0.7 >grompp.mdp && "
             "gmx solvate -box 2.4 -cs spc216 -p topol.top -o conf.gro && gmx grompp");
    check_ok(0, TWO_RANKS "gmx_mpi mdrun -ntomp 1", (const char *)tool);
    check_ok(0, TWO_RANKS "gmx_mpi mdrun -ntomp 1 -npme 1", (const char *)tool);
}

static void test_petsc(gconstpointer tool)
{
    shell_ok(BUILD_WITH("PETSc", "mpi_petsc_solver.c"));
    const char *solvers[] = {"bjacobi", "gamg", "hypre", "lu"};
    for (size_t i = 0; i < G_N_ELEMENTS(solvers); i++) {
        check_ok(0, TWO_RANKS "./app -pc_type %s", (const char *)tool, solvers[i]);
    }
}

static void test_hdf5(gconstpointer tool)
{
    shell_ok(BUILD_WITH("hdf5-openmpi", "mpi_hdf5.c"));
    check_ok(0, TWO_RANKS "./app correct", (const char *)tool);
}

int main(int argc, char **argv)
{
    static const char *const tools[] = {"mpi", "heap", "nan"};
    static const struct {
        const char *name;
        GTestDataFunc run;
    } applications[] = {{"lammps", test_lammps},
                        {"gromacs", test_gromacs},
                        {"petsc", test_petsc},
                        {"hdf5", test_hdf5}};
    suite_init(&argc, &argv);
    for (size_t i = 0; g_test_slow() && i < G_N_ELEMENTS(tools); i++) {
        for (size_t j = 0; j < G_N_ELEMENTS(applications); j++) {
            g_autofree char *path = g_strdup_printf("/%s/%s", tools[i], applications[j].name);
            g_test_add_data_func(path, tools[i], applications[j].run);
        }
    }
    return suite_run();
}
