/* Reads a whole text file, within stated limits. */
#include "io/cli/schedule/text.h"

#include <duering.h>
#include <errno.h>
#include <iconv.h>
#include <string.h>
#include <sys/stat.h>

#include "io/cli/allocate.h"
#include "io/cli/output.h"

enum { UTF8_GROWTH_MAX = 4 };

static const char byte_order_mark[] = "\xEF\xBB\xBF";

/* Drops the byte order mark, and turns CRLF and CR into LF. Returns the last line's number. */
static size_t normalise(char *text)
{
    size_t mark_size = sizeof byte_order_mark - 1, line = 1;
    const char *from = text + (strncmp(text, byte_order_mark, mark_size) == 0 ? mark_size : 0);
    for (; *from; from++) {
        if (from[0] == '\r' && from[1] == '\n')
            continue;
        *text = (char)(*from == '\r' ? '\n' : *from);
        line += *text++ == '\n';
    }
    *text = '\0';
    return line;
}

bool text_knows_encoding(const char *encoding)
{
    iconv_t converter = iconv_open("UTF-8", encoding);
    return (intptr_t)converter != -1 && iconv_close(converter) == 0;
}

char *text_decode(const char *name, const void *bytes, size_t size, const char *encoding)
{
    iconv_t converter = iconv_open("UTF-8", encoding);
    if ((intptr_t)converter == -1) {
        report_failure("cannot convert from %s: %s", encoding, strerror(errno));
        return NULL;
    }
    size_t room = UTF8_GROWTH_MAX * size;
    char *text = must_allocate(NULL, room + 1), *end = text, *from = (char *)bytes;
    iconv(converter, &from, &size, &end, &room);
    iconv_close(converter);
    *end = '\0';
    bool is_text = size == 0 && text + strlen(text) == end;
    size_t line = normalise(text);
    if (!is_text)
        report_failure("%s: line %zu is not %s text: save the file as CSV in UTF-8, or name a "
                       "schedule's encoding, as in --encoding windows-1252 or --encoding utf-16",
                       name, line, encoding);
    else if (line > TEXT_MAX_LINES + 1)
        report_failure("%s has more than %d lines: split it", name, TEXT_MAX_LINES);
    else
        return text;
    free(text);
    return NULL;
}

static char *read_stream(FILE *file, const char *name, const char *encoding)
{
    const size_t limit = (size_t)TEXT_MAX_MIB << 20;
    struct stat status;
    bool too_large = fstat(fileno(file), &status) == 0 && (size_t)status.st_size > limit;
    char *bytes = NULL, *text = NULL;
    size_t size = 0;
    for (size_t room = 1 << 16; !too_large && !feof(file) && !ferror(file); room *= 2) {
        bytes = must_allocate(bytes, room + 1);
        size += fread(bytes + size, 1, room + 1 - size, file);
        too_large = size > limit;
    }
    if (too_large)
        report_failure("%s is larger than %d MiB: split it", name, TEXT_MAX_MIB);
    else if (ferror(file))
        report_failure("cannot read %s: %s", name, strerror(errno));
    else
        text = text_decode(name, bytes, size, encoding);
    free(bytes);
    return text;
}

char *text_read(const char *path, const char *encoding)
{
    if (strcmp(path, "-") == 0)
        return read_stream(stdin, "standard input", encoding);
    FILE *file = fopen(path, "re");
    if (!file) {
        report_failure("cannot open %s: %s", path, strerror(errno));
        return NULL;
    }
    char *text = read_stream(file, path, encoding);
    fclose(file);
    return text;
}

char *text_read_holidays(const char *path)
{
    char *dates = text_read(path, "UTF-8");
    if (!dates)
        return NULL;
    for (char *comment = dates; (comment = strchr(comment, '#'));)
        memset(comment, ' ', strcspn(comment, "\n"));
    due_calendar *trial;
    int code = due_calendar_open("@daily", "UTC", dates, &trial);
    due_calendar_close(trial);
    if (code == 0)
        return dates;
    report_failure("%s: %s", path, due_explain(code));
    free(dates);
    return NULL;
}
