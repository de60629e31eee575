/* duering stat: prints one snapshot of an instance, as text or JSON. */
#include <string.h>

#include "io/cli/attach.h"
#include "io/cli/commands.h"
#include "io/cli/flags.h"
#include "io/cli/output.h"
#include "io/monitor/figures.h"
#include "io/monitor/observer.h"

static void add_figures(json_object *object, const struct figure *figures, const void *owner)
{
    for (const struct figure *figure = figures; figure->key; figure++) {
        if (figure->unit == UNIT_TEXT)
            json_add_text(object, figure->key, format_figure(figure, owner, VALUE_TEXT));
        else if (figure_value(figure, owner) == UNKNOWN)
            json_add_text(object, figure->key, NULL);
        else if (figure->unit == UNIT_YES_NO)
            json_add_bool(object, figure->key, figure_value(figure, owner));
        else
            json_add_int(object, figure->key, figure_value(figure, owner));
    }
}

static void print_as_json(const struct snapshot *snapshot)
{
    json_object *object = json_object_new_object(), *channels = json_object_new_array();
    add_figures(object, instance_figures, snapshot);
    add_figures(object, activity_figures, &snapshot->total);
    for (uint32_t i = 0; i < snapshot->channel_count; i++) {
        json_object *channel = json_object_new_object();
        add_figures(channel, channel_figures, &snapshot->channels[i]);
        add_figures(channel, activity_figures, &snapshot->channels[i].activity);
        json_object_array_add(channels, channel);
    }
    json_object_object_add(object, "channels", channels);
    print_json(object);
}

/* Figures that name the same row share a line. One without a value is left out. */
static void print_rows(const struct figure *figures, const void *owner)
{
    const char *row = NULL;
    for (const struct figure *figure = figures; figure->key; figure++) {
        if (!figure->row || (figure->unit != UNIT_TEXT && figure_value(figure, owner) == UNKNOWN))
            continue;
        if (row && strcmp(row, figure->row) == 0)
            fputs(", ", stdout);
        else
            printf("%s%-10s", row ? "\n" : "", figure->row);
        row = figure->row;
        printf("%s %s", figure->label, format_figure(figure, owner, VALUE_TEXT));
    }
    putchar('\n');
}

int command_stat(int argc, char **argv)
{
    const char *name = NULL;
    bool json = false;
    const struct usage usage = {NULL, "Prints one snapshot. Exits 1 while no daemon serves.", 0, 0,
                                (struct flag[]){NAME_FLAG(&name), JSON_FLAG(&json), {0}}};
    parse_arguments(argc, argv, &usage);

    __attribute__((cleanup(observer_close))) struct observer observer;
    int code = observer_open(&observer, name);
    if (code == 0)
        code = observer_look(&observer);
    if (code < 0)
        return report_refusal(code);
    const struct snapshot *snapshot = &observer.snapshot;
    if (json) {
        print_as_json(snapshot);
    } else {
        print_rows(instance_figures, snapshot);
        print_rows(activity_figures, &snapshot->total);
    }
    if (!snapshot->serving)
        return report_failure("no daemon serves instance %s: start one with `duering serve`",
                              snapshot->name);
    return EXIT_SUCCESS;
}
