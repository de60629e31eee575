/* A snapshot as one line of JSON. */
#include "io/cli/output.h"
#include "io/monitor/anomaly.h"
#include "io/monitor/figures.h"
#include "io/monitor/report.h"

static void add_figures(json_object *object, const struct figure *figures, const void *owner)
{
    for (const struct figure *figure = figures; figure->key; figure++) {
        if (!figure_is_known(figure, owner))
            json_add_text(object, figure->key, NULL);
        else if (figure->unit == UNIT_TEXT)
            json_add_text(object, figure->key, format_figure(figure, owner, VALUE_TEXT));
        else if (figure->unit == UNIT_YES_NO)
            json_add_bool(object, figure->key, figure_value(figure, owner));
        else
            json_add_int(object, figure->key, figure_value(figure, owner));
    }
}

static json_object *list_channels(const struct snapshot *snapshot)
{
    json_object *list = json_object_new_array();
    for (uint32_t i = 0; i < snapshot->channel_count; i++) {
        json_object *channel = json_object_new_object();
        add_figures(channel, channel_figures, &snapshot->channels[i]);
        add_figures(channel, activity_figures, &snapshot->channels[i].activity);
        json_object_array_add(list, channel);
    }
    return list;
}

static json_object *list_anomalies(const struct snapshot *snapshot)
{
    json_object *list = json_object_new_array();
    for (struct finding finding = {0}; next_finding(snapshot, &finding);) {
        json_object *anomaly = json_object_new_object();
        json_add_text(anomaly, "kind", anomaly_name(finding.kind));
        json_add_text(anomaly, "channel", finding.channel);
        json_add_text(anomaly, "text", finding.text);
        json_object_array_add(list, anomaly);
    }
    return list;
}

void print_snapshot_json(const struct snapshot *snapshot)
{
    json_object *object = json_object_new_object();
    if (snapshot->identity) {
        add_figures(object, instance_figures, snapshot);
        add_figures(object, activity_figures, &snapshot->total);
    } else {
        json_add_text(object, "name", snapshot->name);
        json_add_bool(object, "serving", false);
    }
    json_object_object_add(object, "channels", list_channels(snapshot));
    json_object_object_add(object, "anomalies", list_anomalies(snapshot));
    print_json(object);
}
