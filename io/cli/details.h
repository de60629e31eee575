/* The things that only some timers or events have, shown the same way as text and as JSON. */
#pragma once

#include <json-c/json.h>
#include <stddef.h>
#include <stdint.h>

enum detail_kind { DETAIL_MARK, DETAIL_NUMBER, DETAIL_DURATION };

struct detail {
    const char *name; /* NULL ends a list. In JSON, a duration's name gets "_ns". */
    enum detail_kind kind;
    uint64_t value; /* a zero is left out */
};

/* Prints " urgent key=7 every=5s payload=text", and ends the line. */
void print_details(const struct detail *details, const void *payload, size_t payload_size);

void json_add_details(json_object *object, const struct detail *details);
