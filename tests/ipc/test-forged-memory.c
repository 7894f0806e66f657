/* A child can send any descriptor where shared memory belongs. */
#include "platform/file.h"
#include "platform/memory.h"
#include "tests/support/test.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#define SIZE (1 << 20)

static gboolean is_accepted(gboolean reserved, int seals, GError **error) {
    int fd = memfd_create("forged", MFD_ALLOW_SEALING);
    ck_assert_int_eq(reserved ? fallocate(fd, 0, 0, SIZE) : ftruncate(fd, SIZE), 0);
    ck_assert_int_eq(fcntl(fd, F_ADD_SEALS, seals), 0);
    PstObject *memory = pst_file_duplicate(fd, NULL);
    gboolean accepted = pst_memory_accept(memory, error);
    pst_object_unref(memory);
    close(fd);
    return accepted;
}

TEST(memory_that_is_reserved_and_sealed_is_accepted) {
    GError *error = NULL;
    ASSERT_OK(is_accepted(TRUE, F_SEAL_SHRINK, &error), error);
}

TEST(memory_that_could_shrink_is_refused) {
    g_autoptr(GError) error = NULL;
    ck_assert(!is_accepted(TRUE, 0, &error));
    ck_assert(g_error_matches(error, PROCSTART_ERROR, PROCSTART_ERROR_BAD_MESSAGE));
}

TEST(memory_that_cost_its_sender_nothing_is_refused) {
    g_autoptr(GError) error = NULL;
    if (test_is_under("gvisor"))
        SKIP("gVisor counts a file's holes as blocks");
    ck_assert(!is_accepted(FALSE, F_SEAL_SHRINK, &error));
    ck_assert(g_error_matches(error, PROCSTART_ERROR, PROCSTART_ERROR_BAD_MESSAGE));
}
