/* The ways to drive a world. Each run depends on its arguments alone. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* chance.c: random calls, switches, stops and kills. stir leaves the world in mid-stride. */
void stir(uint32_t turns);
void run_by_chance(uint64_t seed);

/* scripts.c */
enum fault { FAULT_KILL, FAULT_BRIEF_STOP, FAULT_LONG_STOP, FAULTS };
extern const uint32_t script_count;

/* False if the party makes fewer steps than that in the script. */
bool run_script(uint32_t script, uint32_t party, enum fault fault, uint64_t step);

/* scribble.c */
void run_scribbled(uint64_t seed);
