/* Feeds libcsv one line at a time, so that every row knows its line. */
#include "io/cli/schedule/table.h"

#include <csv.h>
#include <stdarg.h>
#include <string.h>

#include "io/cli/allocate.h"
#include "io/cli/output.h"

enum { HEADER_LINES_MAX = 100, HEADER_SIZE_MAX = 1 << 16, ERRORS_MAX = 20, SHOWN_MAX = 60 };
enum { PARSER_BLOCK_SIZE = 1 << 16 };

static const char blanks[] = " \t\n";

static const char *const column_names[COLUMN_COUNT] = {
    "channel", "at",    "cron",     "zone", "tag",   "payload",
    "every",   "until", "holidays", "key",  "group", "urgent",
};

struct reader {
    struct table *table;
    table_handler *handle;
    void *context;
    size_t line;     /* being fed */
    size_t position; /* of the last cell seen in this row */
    size_t width;    /* position of the last heading */
    size_t stray;    /* position of the first cell with content beyond the headings */
    bool has_content;
    bool is_comment;
    char *copies[COLUMN_COUNT];
};

/* Also turns no-break spaces, which come with pasted text and before AM or PM, into plain ones. */
static char *trim(char *text)
{
    char *end = text;
    for (const char *from = text; *from; from++) {
        int more_bytes = strncmp(from, "\u00A0", 2) == 0   ? 1
                         : strncmp(from, "\u202F", 3) == 0 ? 2
                                                           : 0;
        *end++ = (char)(more_bytes ? ' ' : *from);
        from += more_bytes;
    }
    while (end > text && strchr(blanks, end[-1]))
        end--;
    *end = '\0';
    return text + strspn(text, blanks);
}

static void refuse_at(struct table *table, size_t position, const char *label, const char *cause)
{
    if (++table->errors > ERRORS_MAX)
        return;
    if (position)
        report_failure("%s: line %zu, column %zu%s: %s", table->name, table->line, position, label,
                       cause);
    else
        report_failure("%s: line %zu: %s", table->name, table->line, cause);
}

bool table_refuse(struct table *table, enum column column, const char *format, ...)
{
    char label[SHOWN_MAX + 32], cause[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    const char *cell = table->cells[column];
    snprintf(label, sizeof label, *cell ? " (%s) '%.*s%s'" : " (%s)", column_names[column],
             SHOWN_MAX, cell, strlen(cell) > SHOWN_MAX ? "..." : "");
    refuse_at(table, table->positions[column], label, cause);
    return false;
}

static void open_parser(struct csv_parser *parser, char separator)
{
    csv_init(parser, CSV_STRICT | CSV_STRICT_FINI | CSV_REPALL_NL | CSV_APPEND_NULL);
    csv_set_delim(parser, (unsigned char)separator);
    csv_set_blk_size(parser, PARSER_BLOCK_SIZE);
    csv_set_realloc_func(parser, must_allocate);
}

/* ---- The header ---- */

static enum column column_named(const char *heading)
{
    if (!strcasecmp(heading, "timezone") || !strcasecmp(heading, "time zone"))
        return COLUMN_ZONE;
    enum column column = 0;
    while (column < COLUMN_COUNT && strcasecmp(heading, column_names[column]) != 0)
        column++;
    return column;
}

static void note_heading(void *cell, size_t size, void *context)
{
    unsigned *seen = context;
    if (size > 0)
        *seen |= 1U << column_named(trim(cell));
}

static void take_heading(void *cell, size_t size, void *context)
{
    struct reader *reader = context;
    struct table *table = reader->table;
    const char *heading = size > 0 ? trim(cell) : "";
    enum column column = column_named(heading);
    reader->position++;
    if (!*heading)
        return;
    reader->width = reader->position;
    if (column == COLUMN_COUNT)
        report_warning("%s: column %zu '%.*s' is not one that a schedule has, and is ignored",
                       table->name, reader->position, SHOWN_MAX, heading);
    else if (table->positions[column])
        refuse_at(table, reader->position, "", "an earlier column has the same heading");
    else
        table->positions[column] = reader->position;
}

static void parse_line(const char *line, size_t length, char separator,
                       void (*on_cell)(void *, size_t, void *), void *context)
{
    struct csv_parser parser;
    open_parser(&parser, separator);
    csv_set_opts(&parser, CSV_APPEND_NULL); /* a title may have quotes anywhere */
    csv_parse(&parser, line, length, on_cell, NULL, context);
    csv_fini(&parser, on_cell, NULL, context);
    csv_free(&parser);
}

/* Returns the separator that makes this line a header, or 0. */
static char header_separator(const char *line, size_t length)
{
    for (const char *separator = ",;\t|"; *separator && length <= HEADER_SIZE_MAX; separator++) {
        unsigned seen = 0;
        parse_line(line, length, *separator, note_heading, &seen);
        if ((seen & 1U << COLUMN_CHANNEL) && (seen & (1U << COLUMN_AT | 1U << COLUMN_CRON)))
            return *separator;
    }
    return 0;
}

static size_t line_size(const char *text)
{
    const char *end = strchrnul(text, '\n');
    return (size_t)(end - text) + (*end == '\n');
}

/* Moves `text` past the header. Returns the separator, or 0. */
static char read_header(struct reader *reader, const char **text)
{
    while (**text && reader->line < HEADER_LINES_MAX) {
        const char *line = *text;
        size_t size = line_size(line);
        *text += size;
        reader->table->line = ++reader->line;
        char separator = header_separator(line, size);
        if (separator) {
            parse_line(line, size, separator, take_heading, reader);
            return separator;
        }
    }
    report_failure("%s: no header: one of the first %d lines must name the columns 'channel', and "
                   "'at' or 'cron'",
                   reader->table->name, HEADER_LINES_MAX);
    return 0;
}

/* ---- The rows ---- */

static void start_row(struct reader *reader)
{
    reader->position = reader->stray = 0;
    reader->has_content = reader->is_comment = false;
    reader->table->line = reader->line + 1;
    for (enum column column = 0; column < COLUMN_COUNT; column++)
        reader->table->cells[column] = "";
}

static void keep_cell(struct reader *reader, const char *cell, size_t size)
{
    for (enum column column = 0; column < COLUMN_COUNT; column++) {
        if (reader->table->positions[column] == reader->position) {
            char *copy = reader->copies[column] = must_allocate(reader->copies[column], size + 1);
            memcpy(copy, cell, size + 1);
            reader->table->cells[column] = column == COLUMN_PAYLOAD ? copy : trim(copy);
        }
    }
}

/* The space tells a comment from a spreadsheet's #REF!, and a payload is never one. */
static bool starts_comment(const struct table *table, const char *cell)
{
    return cell[0] == '#' && (cell[1] == ' ' || !cell[1]) && table->positions[COLUMN_PAYLOAD] != 1;
}

static void take_cell(void *cell, size_t size, void *context)
{
    struct reader *reader = context;
    reader->position++;
    if (size == 0 || reader->is_comment)
        return;
    keep_cell(reader, cell, size);
    const char *content = trim(cell);
    reader->is_comment = reader->position == 1 && starts_comment(reader->table, content);
    if (!*content || reader->is_comment)
        return;
    reader->has_content = true;
    if (reader->position > reader->width && !reader->stray)
        reader->stray = reader->position;
}

static void end_row(__attribute__((unused)) int terminator, void *context)
{
    struct reader *reader = context;
    struct table *table = reader->table;
    if (reader->stray)
        refuse_at(table, reader->stray, "",
                  "more cells than headings: put quotes around a cell that holds the separator");
    else if (reader->has_content)
        reader->handle(table, reader->context);
    start_row(reader);
}

static void read_rows(struct reader *reader, struct csv_parser *parser, const char *text)
{
    struct table *table = reader->table;
    start_row(reader);
    for (size_t size; *text && table->errors <= ERRORS_MAX; text += size) {
        size = line_size(text);
        reader->line++;
        if (csv_parse(parser, text, size, take_cell, end_row, reader) != size) {
            refuse_at(table, reader->position + 1, "",
                      "a stray quote: put quotes around the whole cell, and double those inside");
            return;
        }
    }
    if (table->errors <= ERRORS_MAX && csv_fini(parser, take_cell, end_row, reader) != 0)
        refuse_at(table, reader->position + 1, "",
                  "the quote that opens this cell is never closed");
}

bool table_read(struct table *table, const char *text, table_handler *handle, void *context)
{
    struct reader reader = {table, handle, context};
    char separator = read_header(&reader, &text);
    if (!separator || table->errors)
        return false;
    struct csv_parser parser;
    open_parser(&parser, separator);
    read_rows(&reader, &parser, text);
    csv_free(&parser);
    start_row(&reader); /* leaves no cell pointing at a copy */
    for (enum column column = 0; column < COLUMN_COUNT; column++)
        free(reader.copies[column]);
    if (table->errors > ERRORS_MAX)
        report_failure("%s: stopped after %d errors", table->name, ERRORS_MAX);
    return table->errors == 0;
}
