/* The duering program: finds the command and runs it. */
#include <duering.h>
#include <stdio.h>
#include <string.h>

#include "io/cli/commands.h"
#include "io/cli/output.h"

static const struct command {
    const char *name;
    const char *summary;
    int (*run)(int argc, char **argv);
} commands[] = {
#define COMMAND(name, summary) {#name, summary, command_##name},
#include "io/cli/commands.def"
#undef COMMAND
    {0},
};

static int print_commands(FILE *to, int status)
{
    fputs("Usage: duering COMMAND [OPTION]...\n"
          "Timers in shared memory that outlive, cross and watch processes.\n\nCommands:\n",
          to);
    for (const struct command *command = commands; command->name; command++)
        fprintf(to, "  %-9s %s\n", command->name, command->summary);
    fputs("\n`duering COMMAND --help` lists a command's options; `duering --version` the version.\n"
          "Exit status: 0 done, 1 failed, 2 wrong usage.\n",
          to);
    return status;
}

static int run_command(int argc, char **argv)
{
    for (const struct command *command = commands; command->name; command++) {
        if (strcmp(command->name, argv[0]) == 0) {
            report_as(command->name);
            return command->run(argc, argv);
        }
    }
    return usage_error("unknown command '%s'", argv[0]);
}

int main(int argc, char **argv)
{
    guard_standard_streams();
    if (argc < 2)
        return print_commands(stderr, EXIT_USAGE);
    if (strcmp(argv[1], "help") == 0 && argc > 2)
        return run_command(2, (char *[]){argv[2], "--help", NULL});
    if (strcmp(argv[1], "help") == 0 || strcmp(argv[1], "--help") == 0 ||
        strcmp(argv[1], "-h") == 0)
        return print_commands(stdout, EXIT_SUCCESS);
    if (strcmp(argv[1], "--version") == 0) {
        puts("duering " DUE_VERSION);
        return EXIT_SUCCESS;
    }
    return run_command(argc - 1, argv + 1);
}
