/* Finding a user, and making a new process that user's for good. */
#include "options.h"

#include <grp.h>
#include <pwd.h>
#include <string.h>
#include <unistd.h>

#ifdef __linux__
#include <sys/syscall.h>
#endif

#define MAX_ENTRY_SIZE ((gsize)1 << 20)
#define MAX_GROUPS 65536
#define MARK_SEPARATOR "@"

#ifdef __APPLE__
typedef int ListedGroup;
#else
typedef gid_t ListedGroup;
#endif

gsize pst_user_get_size(const PstUser *user) {
    return sizeof *user + user->n_groups * sizeof(gid_t);
}

static PstUser *new_user(const char *name, uid_t uid, gid_t gid, guint n_groups) {
    PstUser *user = g_malloc0(sizeof *user + n_groups * sizeof(gid_t));
    g_strlcpy(user->name, name, sizeof user->name);
    user->uid = uid;
    user->gid = gid;
    user->n_groups = n_groups;
    return user;
}

static PstUser *describe_entry(const struct passwd *entry) {
    ListedGroup *groups = NULL;
    int n = 0;
    for (int room = 64; room <= MAX_GROUPS; room *= 4) {
        groups = g_renew(ListedGroup, groups, (gsize)room);
        n = room;
        if (getgrouplist(entry->pw_name, (ListedGroup)entry->pw_gid, groups, &n) >= 0)
            break;
        n = MIN(n, room);
    }
    /* As at a login, the groups that a process has no room for are left out. */
    long most = sysconf(_SC_NGROUPS_MAX);
    if (most > 0 && n > most)
        n = (int)most;
    PstUser *user = new_user(entry->pw_name, entry->pw_uid, entry->pw_gid, (guint)n);
    for (int i = 0; i < n; i++)
        user->groups[i] = (gid_t)groups[i];
    g_free(groups);
    return user;
}

/* By number if name is NULL. errno is ENOENT if there is no such user. */
static PstUser *look_up(const char *name, uid_t uid) {
    PstUser *user = NULL;
    int failure = ERANGE;
    for (gsize size = 4096; (failure == ERANGE || failure == EINTR) && size <= MAX_ENTRY_SIZE;
         size *= 2) {
        char *text = g_malloc(size);
        struct passwd entry, *found = NULL;
        failure = name != NULL ? getpwnam_r(name, &entry, text, size, &found)
                               : getpwuid_r(uid, &entry, text, size, &found);
        if (failure == 0 && found != NULL)
            user = describe_entry(found);
        g_free(text);
    }
    errno = failure == 0 || failure == ESRCH ? ENOENT : failure;
    return user;
}

static gboolean is_member(const PstUser *user, gid_t group) {
    for (guint i = 0; i < user->n_groups; i++)
        if (user->groups[i] == group)
            return TRUE;
    return group == user->gid;
}

/* Setting groups takes a privilege even if nothing changes, and a caller may well name itself. */
static gboolean is_ordinary_caller(const PstUser *user) {
    int n = geteuid() == user->uid && user->uid != 0 ? getgroups(0, NULL) : -1;
    if (n < 0)
        return FALSE;
    gid_t *groups = g_new(gid_t, (gsize)n + 1);
    n = getgroups(n + 1, groups);
    gboolean same = n >= 0;
    for (int i = 0; same && i < n; i++)
        same = is_member(user, groups[i]);
    g_free(groups);
    return same;
}

PstUser *pst_user_find(const char *name, GError **error) {
    guint64 number;
    PstUser *user = look_up(name, 0);
    if (user == NULL && errno == ENOENT) {
        gboolean is_number = g_ascii_string_to_unsigned(name, 10, 0, (uid_t)-2, &number, NULL);
        errno = ENOENT;
        user = is_number ? look_up(NULL, (uid_t)number) : NULL;
    }
    if (user != NULL)
        user->keeps_groups = is_ordinary_caller(user);
    else
        pst_fail_errno(error, errno == ENOENT ? PROCSTART_ERROR_CONFIG : PROCSTART_ERROR_IO,
                       "find the user \"%s\" in the user database", name);
    return user;
}

#ifdef __linux__

/* The C library's calls would signal every thread that it knows of, and in shared memory those are
 * the parent's. A copy does need them, since a fork handler or a sanitizer may start a thread. */
#ifdef SYS_setresuid32
#define CALL(name) SYS_##name##32
#else
#define CALL(name) SYS_##name
#endif

static gboolean set_groups(const PstUser *user, gboolean alone) {
    if (!alone)
        return (user->keeps_groups || setgroups((size_t)user->n_groups, user->groups) == 0) &&
               setresgid(user->gid, user->gid, user->gid) == 0;
    long gid = (long)user->gid;
    return (user->keeps_groups ||
            syscall(CALL(setgroups), (long)user->n_groups, user->groups) == 0) &&
           syscall(CALL(setresgid), gid, gid, gid) == 0;
}

static gboolean set_effective_uid(uid_t uid) {
    return syscall(CALL(setresuid), -1L, (long)uid, -1L) == 0;
}

/* Leaving root does that by itself, but the caller may be an ordinary user with capabilities. */
static gboolean drop_capabilities(void) {
    struct {
        guint32 version;
        int pid;
    } header = {0x20080522, 0};
    guint32 none[6] = {0};
    return syscall(SYS_capset, &header, none) == 0;
}

static gboolean set_uid(uid_t uid, gboolean alone) {
    long result = alone ? syscall(CALL(setresuid), (long)uid, (long)uid, (long)uid)
                        : setresuid(uid, uid, uid);
    return result == 0 && (uid == 0 || drop_capabilities());
}

#else

/* The first group is the effective one here, and getgrouplist() has put it first. */
static gboolean set_groups(const PstUser *user, gboolean alone) {
    (void)alone;
    return (user->keeps_groups || setgroups((int)user->n_groups, user->groups) == 0) &&
           setgid(user->gid) == 0;
}

static gboolean set_effective_uid(uid_t uid) {
    return seteuid(uid) == 0;
}

static gboolean set_uid(uid_t uid, gboolean alone) {
    (void)alone;
    return setuid(uid) == 0;
}

#endif

gboolean pst_user_become(const PstUser *user, gboolean borrows_memory) {
    return set_groups(user, borrows_memory) && set_uid(user->uid, borrows_memory);
}

gboolean pst_user_rehearse(const PstUser *user) {
    uid_t own = geteuid();
    return set_groups(user, TRUE) && set_effective_uid(user->uid) && set_effective_uid(own);
}

/* The groups are set by then, so the user's id is all that is left. */
void pst_user_append_to_mark(const PstUser *user, GString *mark) {
    g_string_append_printf(mark, MARK_SEPARATOR "%" G_GUINT64_FORMAT, (guint64)user->uid);
}

gboolean pst_user_take_from_mark(const char *text, GError **error) {
    const char *number = strstr(text, MARK_SEPARATOR);
    if (number == NULL)
        return TRUE;
    guint64 uid;
    gboolean is_number = g_ascii_string_to_unsigned(++number, 10, 0, (uid_t)-2, &uid, NULL);
    errno = EINVAL;
    return (is_number && set_uid((uid_t)uid, FALSE)) ||
           pst_fail_errno(error, PROCSTART_ERROR_START_FAILED, "become the user %s", number);
}
