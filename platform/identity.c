/* An identity packs a pid, a digest of the start time, since pids come round again, a digest of the
 * pid's scope, whether the process has marked the memory, and check bits, so that garbage does not
 * pass for a process. */
#include "identity.h"

#include "atomic.h"
#include "cancel.h"
#include "thread.h"

enum {
    PID_BITS = 26,
    BIRTH_BITS = 12,
    SCOPE_BITS = 13,
    NAME_BITS = PID_BITS + BIRTH_BITS + SCOPE_BITS,
    CHECKED_BITS = NAME_BITS + 1,
};

/* The odd number nearest to 2^64 divided by the golden ratio, which spreads bits upwards. */
#define SPREAD G_GUINT64_CONSTANT(0x9e3779b97f4a7c15)

static guint64 get_bits(guint64 word, int first, int n) {
    return word >> first & ((G_GUINT64_CONSTANT(1) << n) - 1);
}

/* Keeps 0, which means unknown, apart from all else. */
static guint64 digest(guint64 number, int n_bits) {
    return number == 0 ? 0 : 1 + number % get_bits(G_MAXUINT64, 0, n_bits);
}

static gboolean are_known_to_differ(guint64 a, guint64 b) {
    return a != 0 && b != 0 && a != b;
}

static guint64 add_check_bits(guint64 fields) {
    return fields | ((fields + 1) * SPREAD) >> CHECKED_BITS << CHECKED_BITS;
}

static guint64 get_scope(guint64 identity) {
    return get_bits(identity, PID_BITS + BIRTH_BITS, SCOPE_BITS);
}

static guint64 make_own_name(void) {
    guint64 birth;
    pst_cancel_defer();
    guint32 pid = pst_os_get_own_pid();
    pst_os_process_is_gone(pid, &birth);
    guint64 name = get_bits(pid, 0, PID_BITS) | digest(birth, BIRTH_BITS) << PID_BITS |
                   digest(pst_os_get_pid_scope(), SCOPE_BITS) << (PID_BITS + BIRTH_BITS);
    pst_cancel_resume();
    return name;
}

static guint64 get_own_name(void) {
    static guint64 own;
    static guint32 made_for; /* one more than the fork count */
    guint32 now = pst_get_fork_count() + 1;
    if (G_UNLIKELY(pst_atomic_load(&made_for) != now)) {
        pst_atomic_release64(&own, make_own_name());
        pst_atomic_store(&made_for, now);
    }
    return pst_atomic_load64(&own);
}

guint64 pst_identity_get(PstObject *memory) {
    guint64 name = get_own_name();
    guint64 has_mark = get_scope(name) != 0 && pst_os_leave_mark(memory, name);
    return GUINT64_TO_LE(add_check_bits(name | has_mark << NAME_BITS));
}

gboolean pst_identity_is_gone(PstObject *memory, guint64 identity) {
    guint64 own = get_own_name();
    guint64 other = GUINT64_FROM_LE(identity);
    guint64 name = get_bits(other, 0, NAME_BITS);
    guint32 pid = (guint32)get_bits(other, 0, PID_BITS);
    if (pid == 0 || add_check_bits(get_bits(other, 0, CHECKED_BITS)) != other)
        return TRUE;
    if (get_scope(name) != get_scope(own) && get_bits(other, NAME_BITS, 1))
        return !pst_os_may_have_mark(memory, name);
    if (name == own || are_known_to_differ(get_scope(name), get_scope(own)))
        return FALSE;

    guint64 birth;
    pst_cancel_defer();
    gboolean is_gone = pst_os_process_is_gone(pid, &birth);
    pst_cancel_resume();
    return is_gone ||
           are_known_to_differ(digest(birth, BIRTH_BITS), get_bits(name, PID_BITS, BIRTH_BITS));
}

gboolean pst_identity_is_running(guint64 identity) {
    guint64 own = get_own_name();
    guint64 name = get_bits(GUINT64_FROM_LE(identity), 0, NAME_BITS);
    if (name == own || get_scope(name) != get_scope(own))
        return name == own;
    pst_cancel_defer();
    gboolean is_running = pst_os_process_is_running((guint32)get_bits(name, 0, PID_BITS));
    pst_cancel_resume();
    return is_running;
}

/* GLib's generator is the host's, and the children of its forks would all repeat it. */
guint64 pst_identity_new_serial(void) {
    static gint count;
    guint64 serial = (get_own_name() * SPREAD + (guint64)g_get_monotonic_time()) * SPREAD;
    return serial + (guint)g_atomic_int_add(&count, 1) * (guint64)2 + (serial % 2 == 0);
}
