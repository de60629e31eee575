/* A recording as JSON: each record on a line, and the members that every report on one has. */
#pragma once

#include <json-c/json.h>

#include "io/record/reader.h"

/* A recording's `visit`. */
bool export_record(const struct recording *recording, const struct record *record, void *context);

void json_add_recording(json_object *object, const struct recording *recording);

/* The same for people, in a line or two. */
void print_recording(const struct recording *recording);
