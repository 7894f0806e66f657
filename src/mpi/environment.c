/* The names of the launchers' variables. */
#include "environment.h"

#include "src/pool/nodes/cluster.h"

#include <string.h>

static gboolean belongs_to_mpi(const char *entry) {
    static const char *const prefixes[] = {"PMI_",  "PMIX_",  "OMPI_", "ORTE_",
                                           "PRTE_", "HYDRA_", "HYDI_"};
    for (gsize i = 0; i < G_N_ELEMENTS(prefixes); i++)
        if (g_str_has_prefix(entry, prefixes[i]))
            return TRUE;
    return g_str_has_prefix(entry, PST_CLUSTER_VARIABLE "=");
}

char **pst_environment_without_mpi(char **environment) {
    GPtrArray *kept = g_ptr_array_new();
    for (char **entry = environment; *entry != NULL; entry++)
        if (!belongs_to_mpi(*entry))
            g_ptr_array_add(kept, g_strdup(*entry));
    g_ptr_array_add(kept, NULL);
    return (char **)g_ptr_array_free(kept, FALSE);
}

/* The first that is set decides. Inside a Slurm job, mpiexec starts its own daemons with srun, so
 * Slurm's count may be theirs. Other launchers tell only a rank its number, and there every rank
 * but the first can see that it is not alone. */
const char *pst_environment_find_other_ranks(char **environment) {
    static const struct {
        const char *prefix;
        gint64 when_alone;
    } signs[] = {{"OMPI_COMM_WORLD_SIZE=", 1},
                 {"PMI_SIZE=", 1},
                 {"SLURM_STEP_NUM_TASKS=", 1},
                 {"PMIX_RANK=", 0},
                 {"PMI_RANK=", 0}};
    for (gsize i = 0; i < G_N_ELEMENTS(signs); i++) {
        for (char **entry = environment; *entry != NULL; entry++) {
            if (!g_str_has_prefix(*entry, signs[i].prefix))
                continue;
            gint64 number = g_ascii_strtoll(*entry + strlen(signs[i].prefix), NULL, 10);
            return number > signs[i].when_alone ? *entry : NULL;
        }
    }
    return NULL;
}
