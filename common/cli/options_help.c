// The --help of a command, made from its option tables.
#include "common/base/text.h"
#include "common/cli/option_value.h"

#include <stdlib.h>
#include <string.h>

enum {
    LINE_COLUMNS = 80,
    HELP_COLUMN = 28,
};

// Prints the text, wrapped and indented. The caller has already indented the first line.
static void print_wrapped(FILE *out, const char *text, size_t indent)
{
    size_t column = indent;
    while (*text) {
        size_t length = strcspn(text, " \n");
        bool line_is_full = column > indent && column + 1 + length > LINE_COLUMNS;
        if (line_is_full) {
            fprintf(out, "\n%*s", (int)indent, "");
            column = indent;
        }
        column += (size_t)fprintf(out, "%s%.*s", column > indent ? " " : "", (int)length, text);
        text += length + strspn(text + length, " ");
        if (*text == '\n' && *++text) {
            fprintf(out, "\n%*s", (int)indent, "");
            column = indent;
        }
    }
    fputc('\n', out);
}

static void print_option(FILE *out, const struct option_spec *spec)
{
    int width = spec->letter ? fprintf(out, "  -%c, --%s", spec->letter, spec->name)
                             : fprintf(out, "      --%s", spec->name);
    if (spec->kind != OPTION_FLAG)
        width += fprintf(out, " %s", option_value_name(spec));
    if (width > HELP_COLUMN - 2)
        fprintf(out, "\n%*s", HELP_COLUMN, "");
    else
        fprintf(out, "%*s", HELP_COLUMN - width, "");

    struct text help = {0};
    size_t length = strlen(spec->help);
    text_add_bytes(&help, spec->help, length - (length > 0 && spec->help[length - 1] == '.'));
    for (size_t i = 0; spec->choices && spec->choices[i]; i++)
        text_add(&help, "%s%s", i == 0 ? " [" : " | ", spec->choices[i]);
    if (spec->choices)
        text_add(&help, "]");
    if (spec->fallback)
        text_add(&help, " (default: %s)", spec->fallback);
    print_wrapped(out, help.bytes, HELP_COLUMN);
    free(help.bytes);
}

static bool is_main_option(const struct usage *usage, const struct option_spec *spec)
{
    for (const char *const *name = usage->main_options; name && *name; name++) {
        if (strcmp(*name, spec->name) == 0)
            return true;
    }
    return false;
}

static bool takes_time(const struct usage *usage)
{
    for (struct option_cursor at = {0}; option_next(usage, &at);)
        if (at.option.spec->kind == OPTION_TIME &&
            strcmp(option_value_name(at.option.spec), "T") == 0)
            return true;
    return false;
}

void options_print_help(const struct usage *usage, FILE *out)
{
    fprintf(out, "Usage: %s [OPTIONS]%s%s\n\n", usage->name, usage->operands ? " " : "",
            usage->operands ? usage->operands : "");
    print_wrapped(out, usage->description ? usage->description : usage->summary, 0);

    if (takes_time(usage))
        fputs("\nWrite each time T with its unit, such as 500ms, 90s or 1h30m.\n", out);
    if (usage->main_options)
        fputs("\nMain options:\n", out);
    for (const char *const *name = usage->main_options; name && *name; name++)
        print_option(out, option_find(usage, *name).spec);

    const char *title = "";
    for (struct option_cursor at = {0}; option_next(usage, &at);) {
        if (is_main_option(usage, at.option.spec))
            continue;
        if (strcmp(title, at.binding->group->title) != 0)
            fprintf(out, "\n%s:\n", title = at.binding->group->title);
        print_option(out, at.option.spec);
    }
    fputs("\nGeneral:\n", out);
    if (!usage->varied_command)
        print_option(out, &config_option);
    print_option(out, &(struct option_spec){.name = "help",
                                            .letter = usage->is_foreign ? 0 : 'h',
                                            .help = "print this help"});

    if (usage->examples)
        fputs("\nExamples:\n", out);
    for (const char *line = usage->examples; line && *line; line += *line == '\n') {
        // Indent each line by two spaces, or by six if it continues the line before it.
        bool continued = line > usage->examples + 1 && line[-2] == '\\';
        line += strspn(line, " ");
        int length = (int)strcspn(line, "\n");
        fprintf(out, "%*s%.*s\n", length == 0 ? 0 : continued ? 6 : 2, "", length, line);
        line += length;
    }
}
