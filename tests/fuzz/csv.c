/* A schedule's bytes. Every row of one that is accepted makes a timer that can be armed. */
#include "io/cli/schedule/schedule.h"
#include "io/cli/schedule/text.h"
#include "tests/fuzz/fuzz.h"

static void check_row(const struct schedule *schedule, const struct schedule_row *row)
{
    due_spec spec;
    struct due_calendar calendar;
    int64_t now_ns = schedule->options.now_ns;
    REQUIRE(schedule_row_spec(schedule, row, now_ns, &spec, &calendar) > now_ns);
    REQUIRE(spec.key != 0 && spec.at > 0 && spec.payload_size <= DUE_PAYLOAD_MAX);
    REQUIRE(spec.every == 0 || (spec.every >= 1000 && !spec.calendar));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const struct schedule_options options = {.now_ns = INT64_C(1800000000000000000)};
    char *text = text_decode("input", data, size, "UTF-8");
    if (!text)
        return 0;
    struct schedule schedule;
    if (schedule_parse(&schedule, "input", text, &options))
        for (size_t i = 0; i < schedule.row_count; i++)
            check_row(&schedule, &schedule.rows[i]);
    schedule_free(&schedule);
    free(text);
    return 0;
}
