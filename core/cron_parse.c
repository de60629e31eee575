/* Reads crontab(5) expressions. */
#include "core/cron.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

enum { FIELD_SECOND, FIELD_MINUTE, FIELD_HOUR, FIELD_DAY, FIELD_MONTH, FIELD_WEEKDAY, FIELD_COUNT };
enum { ALL_HOURS = (1 << 24) - 1, SHOWN_MAX = 40, NUMBER_CAP = 100000 };

static const char blanks[] = " \t\r\n";

static const char *const month_names[] = {
    "january", "february",  "march",   "april",    "may",      "june", "july",
    "august",  "september", "october", "november", "december", NULL,
};
static const char *const weekday_names[] = {
    "sunday", "monday", "tuesday", "wednesday", "thursday", "friday", "saturday", NULL,
};

static const struct field {
    const char *name;
    int low, high;
    const char *const *names; /* of low, low + 1, ... */
} fields[FIELD_COUNT] = {
    {"second", 0, 59, NULL},       {"minute", 0, 59, NULL},
    {"hour", 0, 23, NULL},         {"day of month", 1, 31, NULL},
    {"month", 1, 12, month_names}, {"day of week", 0, 7, weekday_names},
};

struct word {
    const char *text;
    size_t length;
};

struct reader {
    const struct field *field;
    struct word word;
    const char *at;
    char *cause;
};

static int shown_length(struct word word)
{
    return word.length < SHOWN_MAX ? (int)word.length : SHOWN_MAX;
}

__attribute__((format(printf, 2, 3))) static bool refuse(const struct reader *reader,
                                                         const char *format, ...)
{
    int used = snprintf(reader->cause, CRON_CAUSE_SIZE, "%s field \"%.*s\": ", reader->field->name,
                        shown_length(reader->word), reader->word.text);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(reader->cause + used, (size_t)(CRON_CAUSE_SIZE - used), format, arguments);
    va_end(arguments);
    return false;
}

static bool skip(struct reader *reader, char wanted)
{
    if (*reader->at != wanted)
        return false;
    reader->at++;
    return true;
}

/* Returns -1 if there is no digit. */
static int read_number(struct reader *reader)
{
    const char *start = reader->at;
    int value = 0;
    for (; *reader->at >= '0' && *reader->at <= '9'; reader->at++)
        value = value < NUMBER_CAP ? value * 10 + (*reader->at - '0') : value;
    return reader->at == start ? -1 : value;
}

/* A whole name or its first three letters. Returns -1 if there is none. */
static int read_name(struct reader *reader)
{
    const char *const *names = reader->field->names;
    size_t length = strcspn(reader->at, ",-/ \t\r\n");
    for (int i = 0; names && names[i]; i++) {
        if ((length == 3 || length == strlen(names[i])) &&
            strncasecmp(reader->at, names[i], length) == 0) {
            reader->at += length;
            return reader->field->low + i;
        }
    }
    return -1;
}

static bool read_value(struct reader *reader, int *value)
{
    const struct field *field = reader->field;
    *value = read_number(reader);
    if (*value < 0)
        *value = read_name(reader);
    if (*value >= field->low && *value <= field->high)
        return true;
    return refuse(reader, "expected a number from %d to %d%s", field->low, field->high,
                  field->names ? ", or a name" : "");
}

static bool read_range(struct reader *reader, int *first, int *last)
{
    *first = reader->field->low;
    *last = reader->field->high;
    if (skip(reader, '*'))
        return true;
    if (!read_value(reader, first))
        return false;
    if (!skip(reader, '-')) {
        if (*reader->at != '/') /* 5/15 runs from 5 to the end */
            *last = *first;
        return true;
    }
    if (!read_value(reader, last))
        return false;
    if (reader->field == &fields[FIELD_WEEKDAY] && *last == 0 && *first > 0)
        *last = 7; /* fri-sun */
    return *first <= *last || refuse(reader, "the range runs backwards; write it as two ranges");
}

static bool read_item(struct reader *reader, uint64_t *mask)
{
    int first, last;
    if (!read_range(reader, &first, &last))
        return false;
    int widest = reader->field->high - reader->field->low + 1;
    int step = skip(reader, '/') ? read_number(reader) : 1;
    if (step < 1 || step > widest)
        return refuse(reader, "a step is a number from 1 to %d", widest);
    for (int value = first; value <= last; value += step)
        *mask |= UINT64_C(1) << value;
    return true;
}

static bool read_field(struct reader *reader, uint64_t *mask)
{
    do {
        if (!read_item(reader, mask))
            return false;
    } while (skip(reader, ','));
    return reader->at == reader->word.text + reader->word.length ||
           refuse(reader, "expected only values, *, ranges, steps and commas");
}

/* Returns how many words there are, and keeps the first FIELD_COUNT. */
static size_t split(const char *text, struct word words[FIELD_COUNT])
{
    size_t count = 0;
    for (text += strspn(text, blanks); *text; text += strspn(text, blanks)) {
        size_t length = strcspn(text, blanks);
        if (count < FIELD_COUNT)
            words[count] = (struct word){text, length};
        count++;
        text += length;
    }
    return count;
}

static const char *expand_nickname(struct word word)
{
    static const char *const nicknames[][2] = {
        {"@yearly", "0 0 1 1 *"}, {"@annually", "0 0 1 1 *"}, {"@monthly", "0 0 1 * *"},
        {"@weekly", "0 0 * * 0"}, {"@daily", "0 0 * * *"},    {"@midnight", "0 0 * * *"},
        {"@hourly", "0 * * * *"},
    };
    for (size_t i = 0; i < sizeof nicknames / sizeof *nicknames; i++)
        if (word.length == strlen(nicknames[i][0]) &&
            strncasecmp(word.text, nicknames[i][0], word.length) == 0)
            return nicknames[i][1];
    return NULL;
}

static bool split_into_fields(const char *text, struct word words[FIELD_COUNT], char *cause)
{
    size_t count = split(text, words);
    if (count == 1 && words[0].text[0] == '@') {
        const char *expansion = expand_nickname(words[0]);
        if (!expansion) {
            snprintf(cause, CRON_CAUSE_SIZE,
                     "\"%.*s\" is none of @hourly, @daily, @weekly, @monthly and @yearly",
                     shown_length(words[0]), words[0].text);
            return false;
        }
        count = split(expansion, words);
    }
    if (count == FIELD_COUNT - 1) {
        memmove(words + 1, words, count * sizeof *words);
        words[FIELD_SECOND] = (struct word){"0", 1};
    } else if (count != FIELD_COUNT) {
        snprintf(cause, CRON_CAUSE_SIZE,
                 "a cron expression has five fields, or six with seconds first, not %zu", count);
        return false;
    }
    return true;
}

bool cron_parse(const char *text, struct cron *out, char cause[CRON_CAUSE_SIZE])
{
    struct word words[FIELD_COUNT];
    if (!split_into_fields(text, words, cause))
        return false;
    uint64_t masks[FIELD_COUNT] = {0};
    bool starred[FIELD_COUNT];
    for (int i = 0; i < FIELD_COUNT; i++) {
        struct reader reader = {&fields[i], words[i], words[i].text, cause};
        if (!read_field(&reader, &masks[i]))
            return false;
        starred[i] = words[i].text[0] == '*';
    }
    *out = (struct cron){
        .seconds = masks[FIELD_SECOND],
        .minutes = masks[FIELD_MINUTE],
        .hours = (uint32_t)masks[FIELD_HOUR],
        .days = (uint32_t)masks[FIELD_DAY],
        .months = (uint16_t)masks[FIELD_MONTH],
        .weekdays = (uint8_t)((masks[FIELD_WEEKDAY] | masks[FIELD_WEEKDAY] >> 7) & 0x7f),
        .either_day = !starred[FIELD_DAY] && !starred[FIELD_WEEKDAY],
        .interval = starred[FIELD_MINUTE] || starred[FIELD_HOUR] || masks[FIELD_HOUR] == ALL_HOURS,
    };
    return true;
}
