/* procstart-mpi: the MPI rank that lets a program's pools span the nodes of a job.
 *
 * Rank 0 runs the program once (head.c), and the other ranks start an agent for each of its pools
 * (node.c). Between the two it only carries bytes (relay.c). The program and its workers are no
 * ranks, so the crash of one is no concern of MPI's. */
#include "environment.h"
#include "head.h"
#include "node.h"
#include "platform/rank.h"
#include "say.h"

#include <procstart.h>

/* For MPI's connection to a node, and a stream for each of several pools. */
#define DESCRIPTORS_PER_NODE 16

static const char usage[] =
    "Usage: mpiexec -n N procstart-mpi [--] PROGRAM [ARGUMENT...]\n"
    "       srun --mpi=pmix procstart-mpi [--] PROGRAM [ARGUMENT...]\n"
    "\n"
    "Runs PROGRAM once, on the first rank. Its procstart pools of the default size get\n"
    "workers on every rank's node. Start one rank on each node, with all of its CPUs.\n"
    "\n"
    "  -h, --help   print this text\n"
    "  --version    print the versions of procstart and of MPI\n"
    "\n"
    "PROCSTART_WORKERS       the workers on each node; by default one for each CPU\n"
    "PROCSTART_NODE_TIMEOUT  the seconds after which a silent node is lost; by default 30\n"
    "\n"
    "The exit code is PROGRAM's, or 128 plus the signal that ended it. It is 125 if the\n"
    "job could not be set up, 126 if PROGRAM cannot be run, and 127 if it is not found.\n";

/* Returns the exit code. */
static int answer_option(const char *option) {
    if (g_strcmp0(option, "--help") == 0 || g_strcmp0(option, "-h") == 0) {
        g_print("%s", usage);
        return 0;
    }
    if (g_strcmp0(option, "--version") == 0) {
        char *mpi = pst_world_describe_mpi();
        g_print("procstart-mpi %s, with %s\n", procstart_get_version(), mpi);
        g_free(mpi);
        return 0;
    }
    if (option == NULL)
        pst_say("Name the program to run, as in: mpiexec -n 4 procstart-mpi ./app");
    else
        pst_say(
            "There is no option %s. Those of the launcher go before procstart-mpi, and those of "
            "the program after its name. See procstart-mpi --help.",
            option);
    return PST_EXIT_HELPER_FAILED;
}

/* A rank that MPI cannot connect with the others takes itself for a whole job. */
static gboolean check_launcher(PstWorld world, char **environment) {
    const char *sign = pst_environment_find_other_ranks(environment);
    if (world.size > 1 || sign == NULL)
        return TRUE;
    char *mpi = pst_world_describe_mpi();
    pst_say("The launcher has started several ranks (%s), but MPI sees only one, so each would run "
            "the whole program. This procstart-mpi is built with %s. Use that MPI's own mpiexec, "
            "or give srun the right --mpi: pmix for Open MPI, and pmi2 for MPICH.",
            sign, mpi);
    g_free(mpi);
    return FALSE;
}

G_GNUC_NORETURN static void run_job(const char *const *command) {
    char **original = g_get_environ();
    pst_rank_catch_signals();
    PstWorld world = pst_world_join();
    pst_rank_catch_signals(); /* again, since MPI may have put in handlers of its own */
    if (!check_launcher(world, original))
        pst_world_leave(PST_EXIT_HELPER_FAILED);
    char **environment = pst_environment_without_mpi(original);
    g_strfreev(original);

    PstRoll roll;
    if (world.rank == 0)
        pst_rank_allow_more_descriptors(DESCRIPTORS_PER_NODE * (world.size - 1));
    if (!pst_roll_call(&roll, world))
        pst_world_leave(world.rank == 0 ? PST_EXIT_HELPER_FAILED : 0);
    if (world.rank == 0)
        pst_head_main(&roll, command, environment);
    pst_node_main(&roll, environment);
}

int main(int argc, char **argv) {
    gboolean has_dashes = argc > 1 && g_str_equal(argv[1], "--");
    char **command = argv + MIN(argc, has_dashes ? 2 : 1);
    if (command[0] == NULL || (!has_dashes && command[0][0] == '-'))
        return answer_option(command[0]);
    run_job((const char *const *)command);
}
