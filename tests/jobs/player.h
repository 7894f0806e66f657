/* What a child of these tests does, be it a task, a pool's item or a program. */
#ifndef TEST_JOBS_PLAYER_H
#define TEST_JOBS_PLAYER_H

/* Carries out steps, each a verb and a word; see player.c. */
void play(char *const *steps);

#endif
