/* duering next. */
#include "tests/support/harness.h"

TestSuite(next, .init = sandbox_open, .fini = sandbox_close, .timeout = 60);

#define OPENING \
    "next", "30 9 * * mon-fri", "--zone", "America/New_York", "--from", "2027-03-12T00:00:00Z"

Test(next, prints_utc_across_a_change_of_offset)
{
    struct process *run = expect_exit(run_duering(OPENING, "--count", "2"), 0, "");
    cr_assert_str_eq(run->out, "2027-03-12T14:30:00Z\n2027-03-15T13:30:00Z\n");
    run = run_duering(OPENING, "--json");
    cr_assert_eq(count_lines(run->out), 5);
    cr_assert_eq(json_int(json_line(run->out, 0), "at_ns"), INT64_C(1804861800000000000));
}

Test(next, skips_the_holidays_of_a_file)
{
    const char *path = sandbox_file("closed", "# closures\r\n2027-03-12 # storm\r\n2027-03-15\r\n");
    cr_assert_str_eq(run_duering(OPENING, "--holidays", path, "--count", "1")->out,
                     "2027-03-16T13:30:00Z\n");
    expect_exit(run_duering(OPENING, "--holidays", sandbox_file("bad", "12/03/2027\n")), 1,
                "12/03/2027");
}

Test(next, names_what_is_wrong)
{
    expect_exit(run_duering("next", "@daily"), 2, "--zone");
    expect_exit(run_duering("next", "@daily", "--zone", "New_York"), 2, "unknown zone");
    expect_exit(run_duering("next", "0 0 31 4 *", "--zone", "UTC"), 2, "never fires");
    expect_exit(run_duering("next", "@yearly", "--zone", "UTC", "--from", "2261-01-01T00:00Z"), 1,
                "times end");
}
