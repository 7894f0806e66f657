/* The player as a program. */
#include "tests/jobs/player.h"

#include <stdio.h>

int main(int argc, char **argv) {
    if (argc == 1)
        fputs(argv[0], stdout);
    play(argv + 1);
    return 0;
}
