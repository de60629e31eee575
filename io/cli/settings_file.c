/* Reads a settings file with inih, and names the line and the cause of its first mistake. */
#include "io/cli/settings_file.h"

#include <errno.h>
#include <ini.h>
#include <stdarg.h>
#include <string.h>

#include "io/cli/output.h"

enum { MAX_LINES = 10000, VALUE_SIZE = 256 };

struct reading {
    FILE *file;
    struct flag *flags;
    int line;
    int set_on_line[MAX_FLAGS];
    int mistake_line;
    char mistake[512];
};

/* Flags point in here for the rest of the program. */
static char values[MAX_FLAGS][VALUE_SIZE];

/* Returns what inih takes for a failure. */
__attribute__((format(printf, 2, 3))) static int refuse(struct reading *reading, const char *format,
                                                        ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(reading->mistake, sizeof reading->mistake, format, arguments);
    va_end(arguments);
    reading->mistake_line = reading->line;
    return 0;
}

/* Gives a newline for LF, CRLF and CR alike. */
static int read_byte(FILE *file)
{
    int c = getc(file);
    if (c != '\r')
        return c;
    c = getc(file);
    if (c != '\n')
        ungetc(c, file);
    return '\n';
}

/* Drops the indent, which inih would read as continuing the line above. */
static char *read_line(char *line, int size, void *context)
{
    struct reading *reading = context;
    int length = 0;
    int c = EOF;
    reading->line++;
    while (!reading->mistake_line && (c = read_byte(reading->file)) != EOF && c != '\n') {
        bool comment = length > 0 && (line[0] == '#' || line[0] == ';');
        if (c == '\0')
            refuse(reading, "not text: save the file as UTF-8");
        else if (reading->line > MAX_LINES)
            refuse(reading, "a settings file has at most %d lines", MAX_LINES);
        else if (comment || (length == 0 && (c == ' ' || c == '\t')))
            continue;
        else if (length < size - 2)
            line[length++] = (char)c;
        else
            refuse(reading, "the line is longer than %d bytes", size - 2);
    }
    line[length] = '\0';
    return reading->mistake_line || (c == EOF && length == 0) ? NULL : line;
}

/* Copies a value without its quotes or a # comment after it. Fails if a quote is left open. */
static bool copy_value(const char *text, char out[VALUE_SIZE])
{
    bool quoted = *text == '"' || *text == '\'';
    const char *end = quoted ? strchr(text + 1, *text) : text;
    if (!end)
        return false;
    if (quoted) {
        const char *rest = end + 1 + strspn(end + 1, " \t");
        if (*rest && *rest != '#')
            return false;
    }
    while (!quoted && *end && end[strspn(end, " \t")] != '#')
        end += strspn(end, " \t") + strcspn(end + strspn(end, " \t"), " \t");
    snprintf(out, VALUE_SIZE, "%.*s", (int)(end - text - quoted), text + quoted);
    return true;
}

static struct flag *flag_for(struct flag *flags, const char *setting)
{
    char name[64];
    snprintf(name, sizeof name, "%s", setting + strspn(setting, "-"));
    for (char *underscore; (underscore = strchr(name, '_'));)
        *underscore = '-';
    return find_flag(flags, name);
}

static int take_setting(void *context, const char *section, const char *name, const char *text)
{
    struct reading *reading = context;
    if (*section && strcasecmp(section, "serve") != 0)
        return refuse(reading, "settings belong in [serve] or in no section, not [%s]", section);
    struct flag *flag = flag_for(reading->flags, name);
    if (!flag)
        return refuse(reading, "unknown setting '%s'", name);

    ptrdiff_t index = flag - reading->flags;
    if (reading->set_on_line[index])
        return refuse(reading, "%s is set on line %d too", name, reading->set_on_line[index]);
    reading->set_on_line[index] = reading->line;
    if (!text || !copy_value(text, values[index]))
        return refuse(reading, "%s: the quotes do not enclose the value", name);
    if (!*values[index])
        return refuse(reading, "%s has no value", name);
    if (strstr(values[index], "\u00a0"))
        return refuse(reading, "%s has a no-break space: type a plain one", name);

    /* The command line wins, but a mistake that it hides would stop a later start. */
    uint64_t ignored;
    struct flag overridden = *flag;
    overridden.value = &ignored;
    const char *cause = set_flag(flag->given ? &overridden : flag, values[index]);
    return cause ? refuse(reading, "%s '%s': %s", name, values[index], cause) : 1;
}

int read_settings_file(const char *path, struct flag *flags)
{
    struct reading reading = {.file = fopen(path, "re"), .flags = flags};
    if (!reading.file)
        return report_failure("%s: %s", path, strerror(errno));
    int bad_line = ini_parse_stream(read_line, &reading, take_setting, &reading);
    int read_errno = ferror(reading.file) || bad_line < 0 ? errno : 0;
    fclose(reading.file);

    if (read_errno)
        return report_failure("%s: %s", path, strerror(read_errno));
    if (bad_line && bad_line != reading.mistake_line)
        return usage_error("%s:%d: expected a line of the form 'name = value'", path, bad_line);
    if (reading.mistake_line)
        return usage_error("%s:%d: %s", path, reading.mistake_line, reading.mistake);
    return EXIT_SUCCESS;
}

static json_object *value_of(const struct flag *flag)
{
    if (flag->kind == FLAG_SWITCH)
        return json_object_new_boolean(*(bool *)flag->value);
    if (flag->kind == FLAG_INT || flag->kind == FLAG_U32)
        return json_object_new_uint64(*(uint32_t *)flag->value);
    if (flag->kind == FLAG_CHOICE)
        return json_object_new_string_len(strcasestr(flag->placeholder, flag->given),
                                          (int)strlen(flag->given));
    return json_object_new_uint64(*(uint64_t *)flag->value);
}

json_object *settings_as_json(const struct flag *flags)
{
    json_object *object = json_object_new_object();
    for (const struct flag *flag = flags; flag->name; flag++) {
        if (flag->given && flag->kind == FLAG_TEXT)
            json_add_text(object, flag->name, flag->given);
        else if (flag->given)
            json_object_object_add(object, flag->name, value_of(flag));
    }
    return object;
}

void print_settings(const struct flag *flags)
{
    for (const struct flag *flag = flags; flag->name; flag++) {
        if (!flag->given)
            continue;
        json_object *value = flag->kind == FLAG_TEXT ? NULL : value_of(flag);
        const char *text = value ? json_object_get_string(value) : flag->given;
        printf("%s = ", flag->name);
        print_text(stdout, text, strlen(text));
        puts(flag->kind == FLAG_DURATION ? "ns" : "");
        json_object_put(value);
    }
}
