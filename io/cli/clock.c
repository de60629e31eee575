/* duering clock: the three clocks, and what the kernel believes about the wall clock. */
#include <inttypes.h>

#include "io/cli/attach.h"
#include "io/cli/commands.h"
#include "io/cli/flags.h"
#include "io/cli/output.h"
#include "io/cli/values.h"

static void print_as_json(due_client *client, const due_clock_report *report)
{
    json_object *object = json_object_new_object();
    json_add_int(object, "utc_ns", due_now_on(client, DUE_UTC));
    json_add_int(object, "tai_ns", due_now_on(client, DUE_TAI));
    json_add_int(object, "monotonic_ns", due_now(client));
    json_add_bool(object, "synchronised", report->synchronised);
    json_add_int(object, "estimated_error_ns", report->estimated_error_ns);
    json_add_int(object, "max_error_ns", report->max_error_ns);
    json_add_int(object, "tai_offset_s", report->tai_offset_s);
    print_json(object);
}

static void print_as_text(due_client *client, const due_clock_report *report)
{
    printf("UTC              %s\n", format_time(due_now_on(client, DUE_UTC), VALUE_TEXT));
    printf("monotonic        %" PRId64 " ns\n", due_now(client));
    printf("synchronised     %s\n", report->synchronised ? "yes" : "no");
    printf("estimated error  %s\n", format_duration(report->estimated_error_ns, VALUE_TEXT));
    printf("maximum error    %s\n", format_duration(report->max_error_ns, VALUE_TEXT));
    printf("TAI - UTC        %" PRId32 "s%s\n", report->tai_offset_s,
           report->tai_offset_s ? "" : " (no time daemon has set it)");
}

int command_clock(int argc, char **argv)
{
    const char *instance = NULL;
    bool json = false;
    const struct usage usage = {
        .description = "Prints an instance's clocks, and the kernel's estimate of their error.",
        .flags = (struct flag[]){NAME_FLAG(&instance), JSON_FLAG(&json), {0}},
    };
    parse_arguments(argc, argv, &usage);

    SCOPED_CLIENT *client = NULL;
    int status = attach_briefly(instance, &client);
    if (status)
        return status;
    due_clock_report report;
    int code = due_clock_status(client, &report);
    if (code < 0)
        return report_error(code);
    (json ? print_as_json : print_as_text)(client, &report);
    return EXIT_SUCCESS;
}
