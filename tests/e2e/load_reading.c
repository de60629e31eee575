/* How duering load reads a file. A dry run shows it all, keys included, with no daemon. */
#include <stdio.h>
#include <unistd.h>

#include "tests/support/harness.h"

TestSuite(load_reading, .init = sandbox_open, .fini = sandbox_close, .timeout = 60);

#define dry_run(text, ...)                                           \
    run_duering("load", sandbox_file("desk.csv", text), "--dry-run", \
                "--json" __VA_OPT__(, ) __VA_ARGS__)

static const char *first_time(const struct process *run)
{
    cr_assert_eq(run->status, 0, "%s", run->err);
    return json_text(json_line(run->out, 0), "at");
}

Test(load_reading, spreadsheets_give_the_same_timers_as_a_clean_file)
{
    static const char *const sheets[] = {
        "\xEF\xBB\xBF"
        "channel,at,zone,tag,payload\r\norders,2097-03-15 13:30:00Z,,7,\"a,\r\nb\"\r\n",
        "The \"A\" desk;;\n;;\n Channel ;AT;Time Zone;Tag;Payload;;\n;;;\n\n"
        " orders\xC2\xA0;15.03.2097\xC2\xA0"
        "9:30;America/New_York;7.0;\"a,\nb\";;\n;;;\n",
        "sep=\t\rpayload\ttag\tnotes\tat\tchannel\r"
        "\"a,\rb\"\t0x7\tx\tMar 15, 2097 1:30:00 PM UTC\t\"orders\"",
        ",channel,at,tag,payload,zone\n# a comment, of sorts\n0,orders,3/15/2097 "
        "14:30+01:00,7,\"a,\nb\"\n",
    };
    struct process *clean =
        dry_run("channel,at,tag,payload\norders,2097-03-15T13:30:00Z,7,\"a,\nb\"\n");
    cr_assert_str_eq(first_time(clean), "2097-03-15T13:30:00Z");
    cr_assert_str_eq(json_text(json_line(clean->out, 0), "payload"), "a,\nb");
    for (size_t i = 0; i < sizeof sheets / sizeof *sheets; i++) {
        struct process *run = dry_run(sheets[i]);
        cr_assert_str_eq(run->out, clean->out, "sheet %zu: %s%s", i, run->out, run->err);
    }
}

/* Durable timers keep their keys across versions. */
Test(load_reading, keys_follow_meaning_and_never_change)
{
    const char *out =
        dry_run("channel,cron,zone,at\na,0 0 0 * * sun,UTC\nb,@weekly,UTC\nb,@weekly,UTC\n"
                "b,,,2097-01-01T00:00Z\n")
            ->out;
    cr_assert_str_eq(json_text(json_line(out, 0), "key"), "14833954752787095198");
    cr_assert_str_eq(json_text(json_line(out, 1), "key"), "14833954752787095198");
    cr_assert_str_eq(json_text(json_line(out, 2), "key"), "12084517194158497968");
    cr_assert_str_eq(json_text(json_line(out, 3), "key"), "11658571120753787015");
}

Test(load_reading, options_settle_what_the_file_leaves_open)
{
    const char *sheet = "channel,at\na,03/04/2097 12:05 AM\n";
    cr_assert_str_eq(first_time(dry_run(sheet, "--zone", "UTC", "--dates", "dmy")),
                     "2097-04-03T00:05:00Z");
    cr_assert_str_eq(first_time(dry_run(sheet, "--zone", "Asia/Tokyo", "--dates", "mdy")),
                     "2097-03-03T15:05:00Z");
    const char *latin = "channel,at,payload\na,2097-01-01T00:00Z,Z\xFCrich\n";
    expect_exit(dry_run(latin), 1, "line 2 is not UTF-8");
    expect_exit(dry_run(latin, "--encoding", "windows-1252"), 0, "Zürich");
}

Test(load_reading, errors_name_line_column_and_cause)
{
    static const char *const rows[][3] = {
        {"a,2097-03-15 09:30", "column 2 (at)", "neither an offset nor a zone"},
        {"a,03/04/2097 09:30,,UTC", "column 2", "ambiguous"},
        {"a,15/03/97 09:30,,UTC", "column 2", "four-digit year"},
        {"a,2097-03-15,,UTC", "column 2", "time of day"},
        {"a,2097-02-30 09:30,,UTC", "column 2", "no such date"},
        {"a,2026-03-08 02:30,,America/New_York", "column 2", "does not exist"},
        {"a,2026-11-01 01:30,,America/New_York", "column 2", "ambiguous"},
        {"a,2097-03-15 09:30,,Eastern", "column 4 (zone)", "unknown zone"},
        {"a,2097-03-15 09:30,@daily,UTC", "column 3", "not both"},
        {"a,,0 25 * * *,UTC", "column 3 (cron)", "hour field"},
        {"a,,@daily", "column 4", "needs a zone"},
        {"a", "column 2", "needs 'at' or 'cron'"},
        {"#REF!,,@daily,UTC", "column 1", "name"},
        {"a,,@daily,UTC,1.23457E+18", "column 5 (tag)", "rounded"},
        {"a,,@daily,UTC,1.000", "column 5", "whole number"},
        {"a,,@daily,UTC,1,x,5", "column 7 (key)", "line 2 has the same key"},
        {"a,,@daily,UTC,1,x,6,y", "column 8", "more cells than headings"},
        {"a,,@daily,UTC,1,5\" pipe", "column 6", "stray quote"},
        {"a,,@daily,UTC,1,\"open\nb,,@daily,UTC", "column 6", "never closed"},
    };
    for (size_t i = 0; i < sizeof rows / sizeof *rows; i++) {
        struct process *run = dry_run(
            text_of("channel,at,cron,zone,tag,payload,key\na,,@daily,UTC,,\"two\nlines\",5\n\n%s\n",
                    rows[i][0]));
        expect_exit(run, 1, text_of("line 5, %s", rows[i][1]));
        expect_exit(run, 1, rows[i][2]);
        cr_assert_str_empty(run->out);
    }
    expect_exit(dry_run(""), 1, "no header");
    expect_exit(dry_run("channel,at,AT\n"), 1, "line 1, column 3");
}

Test(load_reading, a_past_periodic_row_joins_its_grid)
{
    const char *sheet = "channel,at,every\na,2020-01-01T07:00:01Z,1d\n";
    cr_assert_str_eq(first_time(dry_run(sheet)) + strlen("2020-01-01"), "T07:00:01Z");
    cr_assert_str_eq(first_time(dry_run(sheet, "--past", "fire")), "2020-01-01T07:00:01Z");
}

Test(load_reading, limits_are_refused)
{
    const char *path = sandbox_file("huge.csv", "");
    cr_assert_eq(truncate(path, (512 << 20) + 1), 0);
    expect_exit(run_duering("load", path, "--dry-run"), 1, "larger than 512 MiB");
    static char newlines[5000002];
    memset(newlines, '\n', sizeof newlines - 1);
    expect_exit(dry_run(newlines), 1, "more than 5000000 lines");
    expect_exit(dry_run(text_of("channel,at,payload\na,2097-01-01T00:00Z,%065537d\n", 0)), 1,
                "at most 65536 bytes");
}
