/* `doctor` and `tune` on the real host, which they must only read, and the manual and completion.
 */
#include <regex.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tests/support/harness.h"
#include "tuning/checks.h"

TestSuite(host, .init = sandbox_open, .fini = sandbox_close, .timeout = 120);

static json_object *report_of(struct process *process)
{
    return json_line(expect_exit(process, 0, "{")->out, 0);
}

Test(host, doctor_gives_each_fault_a_fix_and_recommends_a_lead)
{
    json_object *report = report_of(run_duering("doctor", "--json", "--measure", "20ms"));
    json_object *checks = json_member(report, "checks");
    cr_assert_eq(json_object_array_length(checks), CHECK_COUNT);
    for (size_t i = 0; i < CHECK_COUNT; i++) {
        json_object *check = json_object_array_get_idx(checks, i);
        cr_assert(*json_text(check, "found") && *json_text(check, "wants"));
        cr_assert_eq(strcmp(json_text(check, "verdict"), "fix") == 0,
                     json_text(check, "fix") != NULL);
    }
    json_object *measured = json_member(report, "measured");
    json_object *wakeups = json_member(measured, "wakeups");
    cr_assert_eq(json_int(wakeups, "count"), 20);
    cr_assert(json_int(measured, "recommended_lead_ns") > 2 * json_int(wakeups, "max_ns"));
}

Test(host, strict_doctor_fails_exactly_when_something_wants_a_fix)
{
    struct process *doctor = run_duering("doctor", "--strict", "--measure", "0");
    cr_assert_eq(doctor->status, strstr(doctor->out, " fix: ") != NULL);
}

Test(host, doctor_does_not_spin_beside_a_daemon)
{
    start_daemon();
    struct process *doctor = run_duering("doctor", "--json");
    cr_assert_null(json_member(report_of(doctor), "measured"));
    cr_assert(strstr(doctor->err, "running daemon"));
}

static const char *boot_parameters(struct process *tune)
{
    return json_text(report_of(tune), "boot_parameters");
}

Test(host, tune_sizes_its_plan_by_flags_or_by_the_settings_file)
{
    const char *file = sandbox_file("large.conf", "timers = 8M\n");
    const char *large = boot_parameters(run_duering("tune", "--json", "--timers", "8M"));
    const char *usual = boot_parameters(run_duering("tune", "--json"));
    cr_assert_str_neq(large, usual);
    cr_assert_str_eq(boot_parameters(run_duering("tune", "--json", "--config", file)), large);
    cr_assert_str_eq(
        boot_parameters(run_duering("tune", "--json", "--config", file, "--timers", "1M")), usual);
}

Test(host, bad_input_is_refused_by_name)
{
    expect_exit(run_duering("tune", "--readers", "3-1"), 2, "--readers");
    expect_exit(run_duering("tune", "--readers", "1023"), 1, "CPU 1023");
    expect_exit(run_duering("doctor", "--cpu", "99999"), 1, "CPU 99999");
    expect_exit(run_duering("tune", "--user", "no such user"), 1, "no such user");
    expect_exit(run_duering("doctor", "--measure", "2h"), 2, "--measure");
}

/* Some versions of scdoc escape hyphens. */
static const char *file_text(const char *path)
{
    return expect_exit(finish(start_process(ARGUMENTS("sed", "s/\\\\-/-/g", path))), 0, "")->out;
}

/* Steps through the first groups that `pattern` matches. Returns NULL after the last. */
static const char *next_match(const char **text, const char *pattern)
{
    regex_t expression;
    regmatch_t groups[2];
    cr_assert_eq(regcomp(&expression, pattern, REG_EXTENDED | REG_NEWLINE), 0);
    int missed = regexec(&expression, *text, 2, groups, REG_NOTBOL);
    regfree(&expression);
    if (missed)
        return NULL;
    const char *match = text_of("%.*s", groups[1].rm_eo - groups[1].rm_so, *text + groups[1].rm_so);
    *text += groups[0].rm_eo;
    return match;
}

Test(host, the_manual_describes_every_call)
{
    const char *header = file_text(SOURCE_DIR "/shm/include/duering.h");
    int calls = 0;
    for (const char *call; (call = next_match(&header, "[ *](due_[a-z_]+)\\(")); calls++) {
        if (strcmp(call, "due_handler") == 0)
            continue;
        const char *path = text_of(BUILD_DIR "/man/man3/%s.3", call);
        cr_assert_eq(access(path, R_OK), 0, "no page in docs/man declares the section of %s", call);
        const char *page = file_text(path);
        cr_assert(strstr(page, text_of("\\fB%s\\fR()", call)), "docs/man does not describe %s",
                  call);
    }
    cr_assert(calls > 40);
}

Test(host, the_manual_has_every_command_and_flag)
{
    const char *overview = file_text(BUILD_DIR "/man/man1/duering.1");
    const char *commands = run_duering("--help")->out;
    int checked = 0;
    for (const char *command; (command = next_match(&commands, "^  ([a-z]+) "));) {
        cr_assert(strstr(overview, text_of("duering-%s", command)), "%s", command);
        const char *page = file_text(text_of(BUILD_DIR "/man/man1/duering-%s.1", command));
        const char *help = run_duering(command, "--help")->out;
        for (const char *flag; (flag = next_match(&help, "^  (--[a-z-]+)")); checked++)
            cr_assert(strstr(page, text_of("\\fB%s\\fR", flag)), "%s %s", command, flag);
    }
    cr_assert(checked > 20);
}

#define completions(...)                                                                     \
    finish(start_process(                                                                    \
               ARGUMENTS("bash", "-c", COMPLETE, COMPLETION, DUERING_PROGRAM, __VA_ARGS__))) \
        ->out

static const char COMPLETION[] = SOURCE_DIR "/tuning/packaging/completion.bash";
static const char COMPLETE[] =
    "source \"$0\"; COMP_WORDS=(\"$@\"); COMP_CWORD=$(($# - 1));"
    "_duering \"$1\" \"${@: -1}\" \"${@: -2:1}\"; echo \"${COMPREPLY[*]}\"";

Test(host, bash_completes_commands_flags_choices_and_instances)
{
    cr_assert_str_eq(completions("doc"), "doctor\n");
    cr_assert_str_eq(completions("tune", "--ap"), "--apply\n");
    cr_assert_str_eq(completions("tune", "--json", "--un"), "--undo\n");
    cr_assert_str_eq(completions("serve", "--pace", ""), "uring spin\n");
    cr_assert_eq(mkdir(sandbox_path("duering.$(echo x)"), 0700), 0);
    cr_assert_str_eq(completions("tune", "--name", ""), "\\$\\(echo\\ x\\)\n");
}
