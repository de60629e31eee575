/* Prints a list of details as words or as JSON members. */
#include "io/cli/details.h"

#include <inttypes.h>

#include "io/cli/output.h"
#include "io/cli/values.h"

void print_details(const struct detail *details, const void *payload, size_t payload_size)
{
    for (const struct detail *detail = details; detail->name; detail++) {
        if (!detail->value)
            continue;
        printf(" %s", detail->name);
        if (detail->kind == DETAIL_NUMBER)
            printf("=%" PRIu64, detail->value);
        else if (detail->kind == DETAIL_DURATION)
            printf("=%s", format_duration((int64_t)detail->value, VALUE_TEXT));
    }
    if (payload_size) {
        fputs(" payload=", stdout);
        print_text(stdout, payload, payload_size);
    }
    putchar('\n');
}

void json_add_details(json_object *object, const struct detail *details)
{
    for (const struct detail *detail = details; detail->name; detail++) {
        if (!detail->value)
            continue;
        char key[32];
        snprintf(key, sizeof key, detail->kind == DETAIL_DURATION ? "%s_ns" : "%s", detail->name);
        if (detail->kind == DETAIL_MARK)
            json_add_bool(object, key, true);
        else
            json_add_uint(object, key, detail->value);
    }
}
