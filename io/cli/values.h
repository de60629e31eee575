/* Durations, times, counts and sizes as text. A parser returns NULL, or what is wrong. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { VALUE_TEXT_SIZE = 40 };

/* A buffer for one format_* call, which lasts to the end of the enclosing block. */
#define VALUE_TEXT ((char[VALUE_TEXT_SIZE]){0})

/* 250us, 1.5s, 1h30m. Units: ns, us, ms, s, m, h, d. Only 0 needs none. */
const char *parse_duration(const char *text, int64_t *ns);

/* Decimal, or hexadecimal after 0x. A decimal may end in k or M: 32M is 32,000,000. */
const char *parse_count(const char *text, uint64_t *count);

/* Bytes. K, M, G and T, alone or with iB, are powers of 1024; with B, powers of 1000. */
const char *parse_size(const char *text, uint64_t *bytes);

/* RFC 3339. A space may stand for the T, and the seconds may be left out. */
const char *parse_time(const char *text, int64_t *utc_ns);

/* The same with the offset optional: without one, the time is read as if it were UTC. */
const char *parse_civil_time(const char *text, int64_t *ns, bool *has_offset);

/* Each returns `out`. */

/* Rounded to three digits or two units, for people: 77ns, 1.25ms, 2h30m. */
const char *format_duration(int64_t ns, char out[VALUE_TEXT_SIZE]);

/* 2027-03-15T13:30:00Z, with 3, 6 or 9 decimals if it needs them. */
const char *format_time(int64_t utc_ns, char out[VALUE_TEXT_SIZE]);

/* 512 B, 81.5 MiB. */
const char *format_size(uint64_t bytes, char out[VALUE_TEXT_SIZE]);
