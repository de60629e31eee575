/* What commands print: errors, JSON, and users' text that must stay text. */
#pragma once

#include <json-c/json.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

enum { EXIT_USAGE = 2 }; /* beside EXIT_SUCCESS and EXIT_FAILURE */

/* From here on, the program exits 1 if any of its output was lost. */
void guard_standard_streams(void);

/* Names the command in messages. */
void report_as(const char *command);

/* Each prints a line on stderr, with control characters escaped. Most return an exit status. */
__attribute__((format(printf, 1, 2))) void report_warning(const char *format, ...);
__attribute__((format(printf, 1, 2))) int report_failure(const char *format, ...);
__attribute__((format(printf, 1, 2))) int usage_error(const char *format, ...);
int report_error(int due_code);

/* Returns false once a write to stdout has failed. The exit reports it. */
bool flush_output(void);

/* Prints backslashes, control characters and bytes that are not UTF-8 as escapes. */
void print_text(FILE *to, const void *text, size_t size);

/* Prints the object on one line, and frees it. */
void print_json(json_object *object);

void json_add_int(json_object *object, const char *key, int64_t value);
void json_add_uint(json_object *object, const char *key, uint64_t value);
void json_add_bool(json_object *object, const char *key, bool value);
void json_add_double(json_object *object, const char *key, double value);   /* null unless finite */
void json_add_text(json_object *object, const char *key, const char *text); /* NULL gives null */

/* UTF-8 goes into "payload". Anything else goes into "payload_hex", and "payload" is null. */
void json_add_payload(json_object *object, const void *payload, size_t size);
