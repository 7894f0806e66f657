/* Decides which call fails. The linker sends the library's calls to calls.c, which asks here.
 *
 * All processes of a trial map one board, so a fault can lie in a child or in the fork server. */
#ifndef TEST_FAULTS_INJECT_H
#define TEST_FAULTS_INJECT_H

#include <glib.h>
#include <sys/types.h>

#define MAX_CALLS 128
#define MAX_PROCESSES 1024
#define N_STORMS 10
#define MAX_ITEMS 32
#define MAX_COMPLAINT 600

typedef enum {
    FAULT_ONCE,      /* one call fails */
    FAULT_LASTING,   /* so does each later one that takes a resource, on that side of the link */
    FAULT_INTERRUPT, /* one call gives EINTR */
    N_COUNTED_FAULTS,
    FAULT_STORM = N_COUNTED_FAULTS, /* real signals, handled without SA_RESTART */
    FAULT_NONE,
} FaultKind;

/* Calls are counted apart for each place and function, so that a race between two threads or
 * processes hardly changes which call a number means. */
typedef enum {
    PLACE_CALLER,
    PLACE_THREAD,
    PLACE_CHILD, /* a fork server is one too */
    PLACE_GRANDCHILD,
    N_PLACES,
} Place;

typedef struct {
    FaultKind kind;
    Place place;
    int call;
    int number; /* of the call, from 1; or of the storm, from 0 */
} Fault;

typedef struct {
    int index;
    const char *name;
    int errors[N_COUNTED_FAULTS]; /* 0 where that kind of fault cannot happen */
} Call;

typedef struct {
    Fault fault;
    gint armed;
    gint struck; /* the injected errors, or the handled signals */
    gint counts[N_COUNTED_FAULTS][N_PLACES][MAX_CALLS];
    char names[MAX_CALLS][48];
    gint n_processes;
    gint processes[MAX_PROCESSES]; /* all that the library has started */
    gint n_pages;                  /* that the caller has mapped */
    gint runs[MAX_ITEMS];          /* how often each item of a pool has run */
    gint complained;
    char complaint[MAX_COMPLAINT];
} Board;

extern Board *board;

/* Makes the board for this process and those that it starts. */
void board_create(void);

/* Fails the trial, from any of its processes. The first complaint stands. */
void complain(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* The fault can strike only between these two. */
void faults_begin(void);
void faults_end(void);

/* fork(), for the test's own processes. */
pid_t fork_unnoticed(void);

/* For calls.c */

/* Returns the error that this call is to fail with, which is also put in errno, or 0. */
int inject(const Call *call);

/* Takes what fork() returned, in both processes, or the pid from posix_spawn(). */
void note_start(int pid);
void note_mapping(int pages);

/* From now on this process's calls are not the library's. */
void spare_this_process(void);

#endif
