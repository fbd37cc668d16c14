// Chooses the shapes that become scripts, and writes them with their data and their settings file.
#include "controller/capture/capture.h"

#include "common/base/bounds.h"
#include "common/base/text_file.h"
#include "common/cli/options.h"
#include "common/script/data_rows.h"
#include "common/script/script.h"

#include <csv.h>
#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    MOST_SCRIPTS = 120,
    // A script that uses each row only once needs at least this many rows. With fewer, too few
    // would be left after the safety margin in pacing.c.
    FEWEST_ROWS_USED_ONCE = 20,
    LONGEST_NAME_BYTES = 32,
};

// The number of data columns that one round of a step needs: one for each value, and before them,
// if the step has several forms, one that says which form a row uses.
static size_t columns_of(const struct shape_step *step)
{
    return (step->form_count > 1) + (size_t)step->most_slots;
}

// Returns the index of the first data column for one round of a step. A data file has the columns
// of every round of the first step, then those of the next step, and so on. After them it has one
// for each loop, with its number of rounds.
static size_t first_column(const struct shape *shape, uint32_t step, uint32_t round)
{
    size_t column = 0;
    for (uint32_t i = 0; i < step; i++)
        column += columns_of(&shape->steps[i]) * shape->steps[i].most_rounds;
    return column + (step < shape->step_count ? round * columns_of(&shape->steps[step]) : 0);
}

static bool opens_loop(const struct shape *shape, uint32_t step)
{
    return shape->steps[step].loop_length > 0 && shape->steps[step].loop_start == step;
}

static bool has_data(const struct shape *shape)
{
    bool has_loop = false;
    for (uint32_t i = 0; i < shape->step_count; i++)
        has_loop |= opens_loop(shape, i);
    return has_loop || first_column(shape, shape->step_count, 0) > 0;
}

// A value from a data file has no type of its own, so the script casts it to the type that the
// logged literals had. Returns that type, or NULL if the server should infer it.
static const char *type_of(const struct slot *slot)
{
    unsigned seen = slot->types_seen;
    if (seen == 0 || (seen & TYPE_UNKNOWN) || (seen > TYPE_BOOL))
        return slot->typing == TYPED_BY_PLACE ? NULL : "text";
    return seen & TYPE_BOOL      ? "bool"
           : seen & TYPE_NUMERIC ? "numeric"
           : seen & TYPE_INT8    ? "int8"
                                 : "int4";
}

static void add_statement(struct text *script, const struct statement *statement, size_t column)
{
    const char *at = statement->wording;
    for (const struct slot *slot = statement->slots;
         slot < statement->slots + statement->slot_count; slot++) {
        const char *mark = strchr(at, *SLOT_MARK), *type = type_of(slot);
        size_t before = (size_t)(mark - at);
        // In FETCH FIRST n ROWS and in an array slice, the grammar allows a cast only in
        // parentheses.
        bool is_enclosed =
            type && ((before >= 6 && !strncasecmp(mark - 6, "FIRST ", 6)) ||
                     (before >= 5 && !strncasecmp(mark - 5, "NEXT ", 5)) ||
                     !strncasecmp(mark + 1, " ROW", 4) || (mark[1] == ':' && mark[2] != ':'));
        text_add(script, "%.*s%s:v%zu%s%s%s%s", (int)before, at, is_enclosed ? "(" : "", ++column,
                 type ? "::" : "", type ? type : "", type && slot->is_list ? "[]" : "",
                 is_enclosed ? ")" : "");
        at = mark + 1;
    }
    text_add(script, "%s;\n", at);
}

static void add_step(struct text *script, const struct shape_step *step, size_t column)
{
    bool has_choice = step->form_count > 1;
    for (uint32_t form = 0; form < step->form_count; form++) {
        if (has_choice)
            text_add(script, "\\%s :v%zu = %u\n", form == 0 ? "if" : "elif", column + 1, form + 1);
        add_statement(script, step->forms[form], column + has_choice);
    }
    text_add(script, "%s", has_choice ? "\\endif\n" : "");
}

static const char *data_name(const struct shape *shape, struct arena *arena)
{
    char *name = arena_text(arena, shape->name);
    for (char *dash = name; (dash = strchr(dash, '-'));)
        *dash = '_';
    return name;
}

// Scripts have no loops, so each round after the first is written under an \if. Returns the number
// of SQL commands.
static size_t write_script(const struct shape *shape, const char *data, struct text *script)
{
    size_t commands = 0;
    if (has_data(shape))
        text_add(script, "\\pick %s%s\n", data, shape->inserts ? " once" : "");
    for (uint32_t start = 0, span; start < shape->step_count; start += span) {
        span = MAX(shape->steps[start].loop_length, 1);
        for (uint32_t round = 0; round < shape->steps[start].most_rounds; round++) {
            if (round > 0)
                text_add(script, "\\if :rounds%u > %u\n", start + 1, round);
            for (uint32_t i = start; i < start + span; i++) {
                add_step(script, &shape->steps[i], first_column(shape, i, round));
                commands += shape->steps[i].form_count;
            }
            text_add(script, "%s", round > 0 ? "\\endif\n" : "");
        }
    }
    return commands;
}

static bool is_name_taken(const struct capture *capture, const char *name)
{
    for (size_t i = 0; i < capture->script_count; i++)
        if (!strcmp(capture->shapes[i]->name, name) ||
            !strcmp(capture->shapes[i]->group->name, name))
            return true;
    return false;
}

// Makes an unused name for a script or a group from `wanted`. It has only lower-case letters,
// digits and dashes, whatever the log calls the table or the role.
static const char *make_name(struct capture *capture, const char *wanted)
{
    char *stem = arena_format(&capture->arena, "%.*s", LONGEST_NAME_BYTES, wanted);
    for (char *at = stem; *at; at++)
        *at = (char)(isascii(*at) && isalnum(*at) ? tolower(*at) : '-');
    const char *name = stem;
    for (int number = 2; is_name_taken(capture, name); number++)
        name = arena_format(&capture->arena, "%s-%d", stem, number);
    return name;
}

static const char *wanted_name(const struct shape *shape)
{
    const struct statement *best = NULL;
    for (uint32_t i = 0; i < shape->step_count; i++) {
        const struct statement *own = shape->steps[i].forms[0];
        if (own->name && (!best || own->writes > best->writes))
            best = own;
    }
    return best ? best->name : "no-table";
}

static int busiest_first(const void *left, const void *right)
{
    const struct shape *a = *(struct shape *const *)left, *b = *(struct shape *const *)right;
    return (a->count.transactions < b->count.transactions) -
           (a->count.transactions > b->count.transactions);
}

bool shape_is_picked_once(const struct shape *shape)
{
    return shape->inserts && has_data(shape);
}

static enum omission try_script(struct capture *capture, struct shape *shape)
{
    struct capture_group *group = shape->group;
    if (capture->script_count == MOST_SCRIPTS ||
        (!group->name && capture->group_count == MAX_GROUPS) ||
        shape->row_count < (shape_is_picked_once(shape) ? FEWEST_ROWS_USED_ONCE : 1))
        return OMITTED_RARE;
    struct text script = {0};
    size_t commands = write_script(shape, "", &script), bytes = script.length + LONGEST_NAME_BYTES;
    free(script.bytes);
    if (bytes > MAX_TEXT_FILE_BYTES || group->script_bytes + bytes > MAX_SCRIPT_BYTES ||
        group->script_commands + commands > MAX_SCRIPT_COMMANDS)
        return OMITTED_LONG;
    group->script_bytes += bytes;
    group->script_commands += commands;
    group->kept += shape->count.transactions;
    capture->group_count += !group->name;
    if (!group->name)
        group->name =
            make_name(capture, *group->database ? arena_format(&capture->arena, "%s-as-%s",
                                                               group->database, group->role)
                                                : "traffic");
    shape->name = make_name(capture, wanted_name(shape));
    return KEPT;
}

void capture_choose_scripts(struct capture *capture)
{
    if (capture->shape_count > 0)
        qsort(capture->shapes, capture->shape_count, sizeof(struct shape *), busiest_first);
    capture->group_count = 0;
    for (size_t i = 0; i < capture->shape_count; i++) {
        struct shape *shape = capture->shapes[i];
        enum omission omission = try_script(capture, shape);
        if (omission != KEPT) {
            capture_omit(capture, omission, shape->count);
            continue;
        }
        capture->shapes[i] = capture->shapes[capture->script_count];
        capture->shapes[capture->script_count++] = shape;
        capture->kept.transactions += shape->count.transactions;
        capture->kept.statements += shape->count.statements;
    }
    capture_choose_pacing(capture);
}

// `values` and `forms` are scratch space, with an item for each column.
static void write_row(const struct shape *shape, const char *at, const char *end,
                      const char **values, uint32_t *forms, FILE *out)
{
    size_t columns = first_column(shape, shape->step_count, 0), length;
    uint32_t rounds[shape->step_count + 1];
    memset(rounds, 0, sizeof rounds);
    memset(values, 0, columns * sizeof *values);
    memset(forms, 0, columns * sizeof *forms);
    while (at < end) {
        struct row_entry entry;
        memcpy(&entry, at, sizeof entry);
        at += sizeof entry;
        const struct shape_step *step = &shape->steps[entry.step];
        size_t column = first_column(shape, entry.step, rounds[entry.step]++);
        if (step->form_count > 1)
            forms[column++] = entry.form + 1U;
        for (size_t i = 0; i < step->forms[entry.form]->slot_count; i++)
            values[column + i] = data_rows_next_value(&at, &length);
    }
    for (size_t i = 0; i < columns; i++) {
        fputc_unlocked(',', out);
        if (forms[i] > 0)
            fprintf(out, "%u", forms[i]);
        else if (values[i])
            csv_fwrite(out, values[i], strlen(values[i]));
    }
    for (uint32_t i = 0; i < shape->step_count; i++)
        if (opens_loop(shape, i))
            fprintf(out, ",%u", rounds[i]);
    fputc_unlocked('\n', out);
}

// The first column numbers the rows, because a row with nothing but NULLs would be skipped as
// empty.
static void write_data(const struct shape *shape, FILE *out)
{
    size_t columns = first_column(shape, shape->step_count, 0);
    fputs("row", out);
    for (size_t i = 1; i <= columns; i++)
        fprintf(out, ",v%zu", i);
    for (uint32_t i = 0; i < shape->step_count; i++)
        if (opens_loop(shape, i))
            fprintf(out, ",rounds%u", i + 1);
    fputc('\n', out);
    const char **values = memory_new(columns + 1, sizeof *values);
    uint32_t *forms = memory_new(columns + 1, sizeof *forms);
    uint64_t number = 0;
    for (const char *at = shape->rows.bytes, *end; at < shape->rows.bytes + shape->rows.length;
         at = end) {
        end = shape_next_row(&at);
        fprintf(out, "%" PRIu64, ++number);
        write_row(shape, at, end, values, forms, out);
    }
    free(values);
    free(forms);
}

// Creates a file. With a `shape` it writes that shape's data, which only the file's owner may read.
// If `shape` is NULL, it writes `text`.
static bool write_file(const char *path, const char *text, const struct shape *shape,
                       struct error *error)
{
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, shape ? 0600 : 0666);
    FILE *out = fd < 0 ? NULL : fdopen(fd, "w");
    if (out && shape)
        write_data(shape, out);
    else if (out && text)
        fputs(text, out);
    bool is_written = out && !ferror(out);
    return (out && fclose(out) == 0 && is_written) ||
           error_set(error, "cannot write %s: %s; make room, or choose another --out", path,
                     strerror(errno));
}

static const char *protocol_of(const struct capture *capture, const struct capture_group *group)
{
    size_t commonest = 0;
    for (size_t i = 1; i < ARRAY_LENGTH(group->by_protocol); i++)
        commonest = group->by_protocol[i] > group->by_protocol[commonest] ? i : commonest;
    for (size_t i = 0; i < capture->script_count; i++)
        for (uint32_t step = 0;
             capture->shapes[i]->group == group && step < capture->shapes[i]->step_count; step++)
            commonest = capture->shapes[i]->steps[step].forms[0]->needs_literals
                            ? PB__QUERY_PROTOCOL__SIMPLE
                            : commonest;
    return script_protocol_names[commonest];
}

// Adds a [group] section to workload.ini. It names the database or the role only if the groups
// differ in it; otherwise the user's --db decides.
static void add_group(const struct capture *capture, const struct capture_group *group,
                      struct text *file, struct arena *arena)
{
    bool has_other_database = false, has_other_role = false;
    for (size_t i = 0; i < capture->script_count; i++) {
        has_other_database |= strcmp(capture->shapes[i]->group->database, group->database) != 0;
        has_other_role |= strcmp(capture->shapes[i]->group->role, group->role) != 0;
    }
    text_add(file, "\n[group %s]\n", group->name);
    if (has_other_database && *group->database)
        options_file_add_line(file, "dbname", group->database);
    if (has_other_role && *group->role)
        options_file_add_line(file, "user", group->role);
    for (const char *line = group->settings; *line; line = strchr(line, '\n') + 1)
        options_file_add_line(file, "set",
                              arena_format(arena, "%.*s", (int)strcspn(line, "\n"), line));
    text_add(file, "rate = %.3f\n%sconnections = %u\nprotocol = %s\n", group->rate_tps,
             group->has_even_arrivals ? "arrivals = even\n" : "", group->connections,
             protocol_of(capture, group));
    if (group->failed > 0)
        text_add(file, "allow-failures = %.1f%%\n",
                 ceil(1000 * (double)group->failed / (double)group->transactions) / 10);
    for (size_t i = 0; i < capture->script_count; i++) {
        const struct shape *shape = capture->shapes[i];
        if (shape->group != group)
            continue;
        text_add(file, "script = scripts/%s.sql@%" PRIu64 "\n", shape->name, shape_weight(shape));
        if (has_data(shape))
            text_add(file, "data = %s=data/%s.csv\n", data_name(shape, arena), shape->name);
    }
}

bool capture_write_workload(const struct capture *capture, const char *folder, struct error *error)
{
    struct arena arena = {0};
    struct text settings = {0};
    text_add(&settings,
             "# Captured from a server's log. Run it on a copy of the database:\n"
             "#   orderstorm run --config workload.ini --db \"$STAGING\"\n"
             "warmup = 0\nduration = %" PRId64 "s\n",
             capture->duration_s);
    mkdir(arena_format(&arena, "%s/scripts", folder), 0777);
    mkdir(arena_format(&arena, "%s/data", folder), 0700);
    bool is_written = true;
    for (size_t i = 0; is_written && i < capture->script_count; i++) {
        const struct shape *shape = capture->shapes[i];
        size_t first = 0;
        while (capture->shapes[first]->group != shape->group)
            first++;
        if (first == i)
            add_group(capture, shape->group, &settings, &arena);
        struct text script = {0};
        write_script(shape, data_name(shape, &arena), &script);
        is_written = write_file(arena_format(&arena, "%s/scripts/%s.sql", folder, shape->name),
                                script.bytes, NULL, error) &&
                     (!has_data(shape) ||
                      write_file(arena_format(&arena, "%s/data/%s.csv", folder, shape->name), NULL,
                                 shape, error));
        free(script.bytes);
    }
    is_written = is_written && write_file(arena_format(&arena, "%s/workload.ini", folder),
                                          settings.bytes, NULL, error);
    free(settings.bytes);
    arena_clear(&arena);
    return is_written;
}
