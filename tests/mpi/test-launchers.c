/* What procstart-mpi makes of the launchers' variables. This needs no MPI. */
#include "src/mpi/environment.h"
#include "tests/support/test.h"

static void expect_sign(const char *variables, const char *expected) {
    g_auto(GStrv) environment = g_strsplit(variables, " ", -1);
    ck_assert_pstr_eq(pst_environment_find_other_ranks(environment), expected);
}

TEST(each_launcher_shows_that_there_are_other_ranks) {
    expect_sign("A=1 OMPI_COMM_WORLD_SIZE=4", "OMPI_COMM_WORLD_SIZE=4");
    expect_sign("PMI_RANK=0 PMI_SIZE=2", "PMI_SIZE=2");
    expect_sign("SLURM_STEP_NUM_TASKS=3", "SLURM_STEP_NUM_TASKS=3");
    expect_sign("PMIX_RANK=1", "PMIX_RANK=1");
}

TEST(one_rank_is_alone_even_in_a_larger_slurm_job) {
    expect_sign("", NULL);
    expect_sign("SLURM_NTASKS=8", NULL);
    expect_sign("SLURM_STEP_NUM_TASKS=3 PMI_SIZE=1", NULL);
    expect_sign("SLURM_STEP_NUM_TASKS=3 OMPI_COMM_WORLD_SIZE=1 PMIX_RANK=0", NULL);
}

TEST(children_get_every_variable_but_those_of_mpi) {
    g_auto(GStrv) all = g_strsplit("PMI_FD=5 PATH=/bin PMIX_RANK=0 OMPI_A=1 ORTE_A=1 PRTE_A=1 "
                                   "HYDRA_A=1 HYDI_A=1 PROCSTART_NODES=x PMINE=1 SLURM_JOB_ID=7 "
                                   "PROCSTART_NODE_TIMEOUT=5",
                                   " ", -1);
    g_auto(GStrv) kept = pst_environment_without_mpi(all);
    g_autofree char *text = g_strjoinv(" ", kept);
    ck_assert_str_eq(text, "PATH=/bin PMINE=1 SLURM_JOB_ID=7 PROCSTART_NODE_TIMEOUT=5");
}
