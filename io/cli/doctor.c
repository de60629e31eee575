/* `duering doctor`: prints the checks of tuning/checks.c, then measures the firing thread's CPU. */
#include <errno.h>
#include <string.h>

#include "core/nanos.h"
#include "io/cli/commands.h"
#include "io/cli/host_options.h"
#include "io/cli/output.h"
#include "io/cli/values.h"
#include "io/daemon/daemon.h"
#include "io/daemon/firing.h"
#include "io/pace/pace.h"
#include "tuning/checks.h"
#include "tuning/measure.h"

static const int64_t DEFAULT_MEASURE_NS = 2 * SECOND;
static const int64_t MIN_MEASURE_NS = 10 * MILLISECOND;
static const int64_t MAX_MEASURE_NS = HOUR;

/* A shorter run misses too many of a host's rare stalls to argue for less than the default lead. */
static const int64_t CONVINCING_MEASURE_NS = MINUTE;

static const char *const VERDICTS[] = {
    [VERDICT_OK] = "ok",
    [VERDICT_FIX] = "fix",
    [VERDICT_ABSENT] = "n/a",
};

struct measurement {
    int cpu;
    int64_t duration_ns; /* of each half; 0 if nothing was measured */
    const char *pacing;
    struct delays hiccups, wakeups;
    int64_t lead_ns;
};

static void sleep_on_pacer(void *pacer, int64_t until_ns)
{
    pacer_sleep(pacer, until_ns);
}

static int64_t recommend_lead(const struct measurement *result)
{
    int64_t worst_ns = result->hiccups.max_ns > result->wakeups.max_ns ? result->hiccups.max_ns
                                                                       : result->wakeups.max_ns;
    int64_t lead_ns = lead_to_cover(worst_ns, TICK_NS);
    bool convincing = result->duration_ns >= CONVINCING_MEASURE_NS;
    return lead_ns < DEFAULT_LEAD_NS && !convincing ? DEFAULT_LEAD_NS : lead_ns;
}

static int measure(struct measurement *result)
{
    cpu_set_t cpu;
    CPU_ZERO(&cpu);
    CPU_SET(result->cpu, &cpu);
    if (sched_setaffinity(0, sizeof cpu, &cpu) != 0)
        return report_failure("cannot run on CPU %d: %s", result->cpu, strerror(errno));
    struct pacer pacer;
    result->pacing = pacer_open(&pacer, -1) == 0 ? "io_uring" : "ppoll";
    bool measured =
        measure_hiccups(result->duration_ns, &result->hiccups) &&
        measure_wakeups(sleep_on_pacer, &pacer, TICK_NS, result->duration_ns, &result->wakeups);
    pacer_close(&pacer);
    result->lead_ns = recommend_lead(result);
    return measured ? EXIT_SUCCESS : report_failure("no memory for the samples");
}

static void print_finding(const struct finding *finding)
{
    printf("%-4s %-15s found: ", VERDICTS[finding->verdict], finding->check);
    print_text(stdout, finding->found, strlen(finding->found));
    printf("\n%21swants: %s\n", "", finding->wanted);
    if (finding->verdict == VERDICT_FIX)
        printf("%21sfix:   %s\n", "", finding->fix);
}

static void print_delays(const struct delays *delays)
{
    printf("p50 %s, p99 %s, worst %s\n", format_duration(delays->p50_ns, VALUE_TEXT),
           format_duration(delays->p99_ns, VALUE_TEXT),
           format_duration(delays->max_ns, VALUE_TEXT));
}

static void print_measurement(const struct measurement *result)
{
    printf("\nMeasured on CPU %d, for %s each:\n", result->cpu,
           format_duration(result->duration_ns, VALUE_TEXT));
    printf("  %llu hiccups of %s or more took %.2f%% of a spin: ",
           (unsigned long long)result->hiccups.count, format_duration(HICCUP_NS, VALUE_TEXT),
           100.0 * (double)result->hiccups.total_ns / (double)result->duration_ns);
    print_delays(&result->hiccups);
    printf("  %llu wake-ups by %s were late by: ", (unsigned long long)result->wakeups.count,
           result->pacing);
    print_delays(&result->wakeups);
    printf("Recommended: --lead %s\n", format_duration(result->lead_ns, VALUE_TEXT));
    if (result->duration_ns < CONVINCING_MEASURE_NS)
        printf("Rare stalls need a longer look: try --measure %s under the host's real load.\n",
               format_duration(CONVINCING_MEASURE_NS, VALUE_TEXT));
}

static void json_add_delays(json_object *parent, const char *key, const struct delays *delays)
{
    json_object *object = json_object_new_object();
    json_add_uint(object, "count", delays->count);
    json_add_int(object, "p50_ns", delays->p50_ns);
    json_add_int(object, "p99_ns", delays->p99_ns);
    json_add_int(object, "max_ns", delays->max_ns);
    json_add_int(object, "total_ns", delays->total_ns);
    json_object_object_add(parent, key, object);
}

static json_object *measurement_json(const struct measurement *result)
{
    if (result->duration_ns == 0)
        return NULL;
    json_object *object = json_object_new_object();
    json_add_int(object, "duration_ns", result->duration_ns);
    json_add_text(object, "pacing", result->pacing);
    json_add_delays(object, "hiccups", &result->hiccups);
    json_add_delays(object, "wakeups", &result->wakeups);
    json_add_int(object, "recommended_lead_ns", result->lead_ns);
    return object;
}

static void print_report_json(const struct finding *findings, const struct measurement *result)
{
    json_object *checks = json_object_new_array();
    for (const struct finding *finding = findings; finding < findings + CHECK_COUNT; finding++) {
        json_object *entry = json_object_new_object();
        json_add_text(entry, "check", finding->check);
        json_add_text(entry, "verdict", VERDICTS[finding->verdict]);
        json_add_text(entry, "found", finding->found);
        json_add_text(entry, "wants", finding->wanted);
        json_add_text(entry, "fix", finding->verdict == VERDICT_FIX ? finding->fix : NULL);
        json_object_array_add(checks, entry);
    }
    json_object *report = json_object_new_object();
    json_add_int(report, "cpu", result->cpu);
    json_object_object_add(report, "checks", checks);
    json_object_object_add(report, "measured", measurement_json(result));
    print_json(report);
}

static int examine(const struct host_subject *subject, int64_t measure_ns, bool json, bool strict)
{
    struct kernel_answers kernel = ask_kernel();
    struct finding findings[CHECK_COUNT];
    examine_host(&subject->target, &kernel, subject->tune_command, findings);
    int fixes = 0;
    for (int i = 0; i < CHECK_COUNT; i++) {
        fixes += findings[i].verdict == VERDICT_FIX;
        if (!json)
            print_finding(&findings[i]);
    }
    flush_output();

    struct measurement result = {.cpu = subject->target.cpu, .duration_ns = measure_ns};
    if (measure_ns > 0 && measure(&result) != EXIT_SUCCESS)
        return EXIT_FAILURE;
    if (json)
        print_report_json(findings, &result);
    else if (measure_ns > 0)
        print_measurement(&result);
    return strict && fixes > 0 ? report_failure("%d of %d checks want a fix", fixes, CHECK_COUNT)
                               : EXIT_SUCCESS;
}

int command_doctor(int argc, char **argv)
{
    struct host_options options = HOST_DEFAULTS;
    int64_t measure_ns = DEFAULT_MEASURE_NS;
    bool json = false;
    bool strict = false;
    struct flag flags[] = {
        HOST_FLAGS(options),
        {"measure", FLAG_DURATION, &measure_ns, "DURATION",
         "spin, then sleep, this long; 0 skips (default: 2s)"},
        {"strict", FLAG_SWITCH, &strict, NULL, "exit 1 if any check wants a fix"},
        JSON_FLAG(&json),
        {0},
    };
    parse_arguments(
        argc, argv,
        &(struct usage){
            .description =
                "Checks this host for an instance, and changes nothing. Then measures stalls on "
                "the\n"
                "firing thread's CPU, unless a daemon serves the instance, and recommends a lead.",
            .flags = flags,
        });
    if (measure_ns != 0 && (measure_ns < MIN_MEASURE_NS || measure_ns > MAX_MEASURE_NS))
        return usage_error("--measure must be 0, or from 10ms to 1h");
    struct host_subject subject;
    int status = resolve_host_options(&options, &subject);
    if (status != 0)
        return status;
    if (subject.served && !flag_given(flags, "measure")) {
        report_warning(
            "not measuring, as the spin would delay the running daemon; --measure insists");
        measure_ns = 0;
    }
    return examine(&subject, measure_ns, json, strict);
}
