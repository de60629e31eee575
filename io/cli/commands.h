/* The commands' entry points. Each gets its own name as argv[0], and returns the exit status. */
#pragma once

#define COMMAND(name, summary) int command_##name(int argc, char **argv);
#include "io/cli/commands.def"
#undef COMMAND
