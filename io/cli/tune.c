/* `duering tune`: prints, applies or undoes the plan of tuning/plan.c. */
#include "io/cli/commands.h"
#include "io/cli/host_options.h"
#include "io/cli/output.h"
#include "tuning/apply.h"

struct tune_options {
    struct host_options host;
    bool apply, undo, only_hugepages, json;
};

static const char *const OUTCOMES[] = {
    [OUTCOME_PLANNED] = "planned",
    [OUTCOME_DONE] = "done",
    [OUTCOME_KEPT] = "kept",
    [OUTCOME_FAILED] = "failed",
};

static void print_plan_json(const struct plan *plan, const char *boot_parameters)
{
    json_object *changes = json_object_new_array();
    for (size_t i = 0; i < plan->count; i++) {
        const struct change *change = &plan->changes[i];
        json_object *entry = json_object_new_object();
        json_add_text(entry, "path", change->path);
        json_add_text(entry, "from", change->from);
        json_add_text(entry, "to", change->to);
        json_add_text(entry, "outcome", OUTCOMES[change->outcome]);
        json_add_text(entry, "failure", change->failure[0] ? change->failure : NULL);
        json_object_array_add(changes, entry);
    }
    json_object *report = json_object_new_object();
    json_object_object_add(report, "changes", changes);
    json_add_text(report, "boot_parameters", boot_parameters);
    print_json(report);
}

static void print_plan(const struct plan *plan, const char *boot_parameters)
{
    for (size_t i = 0; i < plan->count; i++) {
        const struct change *change = &plan->changes[i];
        printf("%-8s %s: %s -> %s%s\n", OUTCOMES[change->outcome], change->path, change->from,
               change->to, change->outcome == OUTCOME_KEPT ? " (only the kernel may move it)" : "");
    }
    if (plan->count == 0)
        puts("Nothing to change.");
    if (boot_parameters && *boot_parameters)
        printf("\nBoot parameters, for you to add to the kernel's command line:\n  %s\n",
               boot_parameters);
}

/* Returns the exit status. */
static int report_plan(const struct plan *plan, const char *boot_parameters, bool json)
{
    (json ? print_plan_json : print_plan)(plan, boot_parameters);
    flush_output();
    int status = EXIT_SUCCESS;
    for (size_t i = 0; i < plan->count; i++)
        if (plan->changes[i].outcome == OUTCOME_FAILED)
            status = report_failure("%s: %s", plan->changes[i].path, plan->changes[i].failure);
    return status;
}

static int plan_or_apply(const struct tune_options *options, const struct host_subject *subject,
                         struct originals *originals)
{
    struct plan plan = plan_for(&subject->target);
    if (options->only_hugepages)
        plan_keep_hugepages(&plan);
    char boot[BOOT_PARAMETERS_MAX];
    int status =
        originals && !tune_apply(originals, &KERNEL_MOUNT_CALLS, &plan)
            ? report_failure("%s; nothing was changed", originals->failure)
            : report_plan(&plan, target_boot_parameters(&subject->target, boot), options->json);
    if (!originals && !options->json && plan.count > 0)
        printf("\nNothing was changed. To apply this until the next reboot, or --undo:\n  %s%s\n",
               subject->tune_command, options->only_hugepages ? " --only-hugepages" : "");
    plan_free(&plan);
    return status;
}

static int undo(struct originals *originals, bool json)
{
    struct plan steps = {0};
    bool stored = tune_undo(originals, &KERNEL_MOUNT_CALLS, &steps);
    int status = report_plan(&steps, NULL, json);
    plan_free(&steps);
    return stored ? status : report_failure("%s", originals->failure);
}

static int change_host(const struct tune_options *options, const struct host_subject *subject)
{
    struct originals originals;
    int status;
    if (!originals_open(&originals, ""))
        status = report_failure("%s", originals.failure);
    else if (options->undo)
        status = undo(&originals, options->json);
    else
        status = plan_or_apply(options, subject, &originals);
    originals_close(&originals);
    return status;
}

int command_tune(int argc, char **argv)
{
    struct tune_options options = {.host = HOST_DEFAULTS};
    struct flag flags[] = {
        {"apply", FLAG_SWITCH, &options.apply, NULL, "save the original values, then change them"},
        {"undo", FLAG_SWITCH, &options.undo, NULL, "restore them, also after an interrupted apply"},
        {"only-hugepages", FLAG_SWITCH, &options.only_hugepages, NULL,
         "reserve and mount hugepages, and leave the rest"},
        HOST_FLAGS(options.host),
        JSON_FLAG(&options.json),
        {0},
    };
    parse_arguments(
        argc, argv,
        &(struct usage){
            .description =
                "Prints the run-time settings and boot parameters that this host needs for an\n"
                "instance. Changes take root and last until a reboot. The boot loader is never "
                "edited.",
            .flags = flags,
        });
    if (options.undo && (options.apply || options.only_hugepages))
        return usage_error("--undo restores everything, and excludes --apply and --only-hugepages");
    if (options.undo)
        return change_host(&options, NULL);

    struct host_subject subject;
    int status = resolve_host_options(&options.host, &subject);
    if (status != 0)
        return status;
    return options.apply ? change_host(&options, &subject)
                         : plan_or_apply(&options, &subject, NULL);
}
