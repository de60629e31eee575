/* What all commands share: help, version, exit status and lost output. */
#include <duering.h>

#include "tests/support/harness.h"

TestSuite(program, .init = sandbox_open, .fini = sandbox_close, .timeout = 60);

static const char *const commands[] = {
#define COMMAND(name, summary) #name,
#include "io/cli/commands.def"
#undef COMMAND
    NULL,
};

Test(program, prints_its_version)
{
    expect_exit(run_duering("--version"), 0, "duering " DUE_VERSION "\n");
}

Test(program, every_command_has_help_and_refuses_unknown_flags)
{
    const char *overview = expect_exit(run_duering("--help"), 0, "Usage:")->out;
    for (const char *const *command = commands; *command; command++) {
        cr_assert(strstr(overview, text_of("  %s ", *command)));
        expect_exit(run_duering(*command, "--help"), 0, text_of("Usage: duering %s", *command));
        expect_exit(run_duering(*command, "--nonsense"), 2, "'--nonsense'");
    }
}

Test(program, wrong_usage_exits_2)
{
    expect_exit(run_duering(), 2, "Usage:");
    expect_exit(run_duering("sevre"), 2, "unknown command 'sevre'");
    expect_exit(run_duering("\033[2J"), 2, "'\\x1b[2J'");
}

Test(program, lost_output_is_a_failure)
{
    expect_exit(
        start_process(ARGUMENTS("sh", "-c", "\"$0\" --version >/dev/full", DUERING_PROGRAM)), 1,
        "No space left");
    expect_exit(start_process(ARGUMENTS("sh", "-c", "\"$0\" --version >&-", DUERING_PROGRAM)), 1,
                "cannot write");
}
