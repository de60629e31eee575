/* Durations, counts, sizes and times, as people type them. */
#include <criterion/criterion.h>

#include "core/nanos.h"
#include "io/cli/values.h"

TestSuite(values, .timeout = 60);

Test(values, durations_are_exact)
{
    static const struct {
        const char *text;
        int64_t ns;
    } cases[] = {
        {"0", 0},
        {"1ns", 1},
        {"250us", 250000},
        {"250µs", 250000},
        {"5 ms", 5000000},
        {"1.5s", 1500000000},
        {"0.000000001s", 1},
        {"1h30m", 5400 * SECOND},
        {"0.1h", 360 * SECOND},
        {"2d", 172800 * SECOND},
        {"9223372036.854775806s", INT64_MAX - 1},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        int64_t ns = -1;
        cr_expect_null(parse_duration(cases[i].text, &ns), "%s", cases[i].text);
        cr_expect_eq(ns, cases[i].ns, "%s", cases[i].text);
    }
}

Test(values, bad_durations_are_refused)
{
    static const char *const texts[] = {
        "",
        "5",
        "ms",
        "-5ms",
        "+5ms",
        "1,5s",
        "1.s",
        "1e3s",
        "0.5ns",
        "5M",
        "1h30",
        "1.5.2s",
        "300y",
        "110000d",
        "99999999999999999999ns",
        "1.0000000001s",
        NULL,
    };
    for (const char *const *text = texts; *text; text++)
        cr_expect_not_null(parse_duration(*text, &(int64_t){0}), "%s", *text);
}

Test(values, counts_cover_64_bits)
{
    uint64_t count;
    cr_expect(!parse_count("18446744073709551615", &count) && count == UINT64_MAX);
    cr_expect(!parse_count("0xffffffffffffffff", &count) && count == UINT64_MAX);
    cr_expect(!parse_count("010", &count) && count == 10);
    cr_expect(!parse_count("1.5M", &count) && count == 1500000);

    static const char *const bad[] = {
        "",
        "-1",
        "18446744073709551616",
        "0x10000000000000000",
        "0x",
        "100.000",
        "1,000",
        "1 000",
        "1e6",
        "0.0001k",
        NULL,
    };
    for (const char *const *text = bad; *text; text++)
        cr_expect_not_null(parse_count(*text, &count), "%s", *text);
}

Test(values, sizes)
{
    uint64_t bytes;
    cr_expect(!parse_size("1.5GiB", &bytes) && bytes == UINT64_C(3) << 29);
    cr_expect(!parse_size("2 MB", &bytes) && bytes == 2000000);
    cr_expect_not_null(parse_size("20000000T", &bytes));
    cr_expect_str_eq(format_size(UINT64_C(3) << 29, VALUE_TEXT), "1.5 GiB");
}

Test(values, times_with_any_offset_are_the_same_instant)
{
    static const char *const texts[] = {
        "2027-03-15T13:30:00Z",
        "2027-03-15t13:30:00.000z",
        "2027-03-15 13:30Z",
        "2027-03-15T09:30:00-04:00",
        "2027-03-15 19:15:00 +0545",
        "2027-03-16T00:30:00+11",
        NULL,
    };
    for (const char *const *text = texts; *text; text++) {
        int64_t ns = 0;
        cr_expect_null(parse_time(*text, &ns), "%s", *text);
        cr_expect_eq(ns, 1805117400 * SECOND, "%s", *text);
    }
}

Test(values, bad_times_are_refused)
{
    static const char *const texts[] = {
        "",
        "2027-03-15",
        "2027-03-15T13:30:00",
        "2027-02-29T00:00:00Z",
        "2027-13-01T00:00:00Z",
        "2027-03-15T24:00:00Z",
        "2027-03-15T13:30:60Z",
        "2027-03-15T13:30:00+24:00",
        "2027-03-15T13:30:00Zx",
        "03/15/2027 13:30Z",
        "1969-12-31T23:59:59Z",
        "2263-01-01T00:00:00Z",
        NULL,
    };
    for (const char *const *text = texts; *text; text++)
        cr_expect_not_null(parse_time(*text, &(int64_t){0}), "%s", *text);
}

Test(values, times_survive_a_round_trip)
{
    static const char *const texts[] = {
        "2028-02-29T23:59:59Z",
        "2027-03-15T13:30:00.050Z",
        "2027-03-15T13:30:00.000250Z",
        "2261-12-31T23:59:59.000000001Z",
        NULL,
    };
    for (const char *const *text = texts; *text; text++) {
        int64_t ns = 0;
        cr_expect_null(parse_time(*text, &ns));
        cr_expect_str_eq(format_time(ns, VALUE_TEXT), *text);
    }
}

Test(values, durations_print_briefly)
{
    cr_expect_str_eq(format_duration(77, VALUE_TEXT), "77ns");
    cr_expect_str_eq(format_duration(999999, VALUE_TEXT), "1ms");
    cr_expect_str_eq(format_duration(-1250000, VALUE_TEXT), "-1.25ms");
    cr_expect_str_eq(format_duration(9000 * SECOND, VALUE_TEXT), "2h30m");
    cr_expect_str_eq(format_duration(INT64_MIN, VALUE_TEXT), "-106751d23h");
}
