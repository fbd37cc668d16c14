// The settings file of --config: INI, with a key for each option. docs/settings.md has the rules.
#include "common/base/parse.h"
#include "common/base/text_file.h"
#include "common/cli/option_value.h"

#include <ini.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum {
    MAX_HEAD_BYTES = 100 // far more than any key or section has, and less than inih's line
};

struct settings_reader {
    struct invocation *invocation;
    const char *path;
    char *rest;
    int line_number;
    const char *value; // of that line, as typed; NULL if it has none
    bool refused;
    struct error *error;
};

// Builds of inih differ in what they make of long lines, comments after a value and keys without
// one. So it gets a line only up to its value, and the reader keeps that.
static char *next_line(char *buffer, int capacity, void *context)
{
    struct settings_reader *reader = context;
    const char *line = reader->refused ? NULL : text_file_next_line(&reader->rest);
    if (!line)
        return NULL;
    reader->line_number++;
    size_t head_bytes = strcspn(line, line[0] == '[' ? "" : "=:#;");
    reader->value =
        line[head_bytes] == '=' || line[head_bytes] == ':' ? line + head_bytes + 1 : NULL;
    snprintf(buffer, (size_t)capacity, "%.*s%s\n", (int)MIN(head_bytes, MAX_HEAD_BYTES), line,
             head_bytes > 0 || reader->value ? "=" : "");
    return buffer;
}

static const struct usage *find_section(const struct usage *usage, const char *section,
                                        struct error *error)
{
    struct suggestion suggestion = {.typed = section};
    if (words_match(section, usage_word(usage)))
        return usage;
    for (const struct usage *const *other = usage->relatives; other && *other; other++) {
        if (words_match(section, usage_word(*other)))
            return *other;
        suggestion_offer(&suggestion, usage_word(*other));
    }
    error_set(error, "unknown section [%s]; a section is named after a command, such as [%s]",
              section, suggestion.best ? suggestion.best : usage_word(usage));
    return NULL;
}

static bool some_command_has(const struct usage *usage, const char *key)
{
    for (const struct usage *const *other = usage->relatives; other && *other; other++) {
        if (option_find(*other, key).spec)
            return true;
    }
    return false;
}

static bool refuse_key(const struct usage *usage, const char *key, struct error *error)
{
    const char *meant = option_suggest(usage, key);
    for (const struct usage *const *other = usage->relatives; !meant && other && *other; other++)
        meant = option_suggest(*other, key);
    // What follows a space may be a value that lacks its "=", and so a password.
    int shown = (int)strcspn(key, " \t@");
    if (key[shown] && !meant)
        return error_set(error, "\"%.*s ...\" is not a setting; write NAME = VALUE", shown, key);
    if (meant && strcmp(meant, key) != 0)
        return error_set(error, "unknown key \"%.*s\"; did you mean %s?", shown, key, meant);
    return error_set(error, "unknown key \"%s\"; see \"%s --help\" for the names", key,
                     usage->name);
}

static const char *path_beside_file(struct settings_reader *reader, const char *path)
{
    const char *slash = strrchr(reader->path, '/');
    bool is_standard_input = path[0] == '-' && (!path[1] || path[1] == '@');
    if (!slash || !path[0] || path[0] == '/' || is_standard_input)
        return path;
    return arena_format(&reader->invocation->arena, "%.*s/%s", (int)(slash - reader->path),
                        reader->path, path);
}

static bool give_value(struct settings_reader *reader, struct option_value value, const char *raw)
{
    const struct option_spec *spec = value.option.spec;
    if (!raw && spec->kind != OPTION_FLAG)
        return error_set(reader->error, "%s needs a value; write %s = %s", spec->name, spec->name,
                         option_value_name(spec));
    for (size_t i = 0; i < reader->invocation->value_count; i++) {
        const struct option_value *earlier = &reader->invocation->values[i];
        if (earlier->option.spec == spec && earlier->source == value.source &&
            spec->kind != OPTION_LIST)
            return error_set(reader->error, "%s is set twice, first at %.*s; keep one", spec->name,
                             (int)(strrchr(earlier->place, ':') - earlier->place), earlier->place);
    }
    char *text = text_file_value(raw ? raw : "true");
    char *place = text_format("%s:%d: %s", reader->path, reader->line_number, spec->name);
    value.text = spec->is_beside_file ? path_beside_file(reader, text) : text;
    value.place = place;
    option_give(reader->invocation, value);
    free(text);
    free(place);
    return true;
}

static bool take_setting(struct settings_reader *reader, const char *section, const char *key,
                         const char *raw)
{
    const struct usage *usage = reader->invocation->usage;
    const struct usage *addressed =
        section[0] ? find_section(usage, section, reader->error) : usage;
    if (!addressed)
        return false;
    struct bound_option option = option_find(addressed, key);
    if (!option.spec)
        return (!section[0] && some_command_has(usage, key)) ||
               refuse_key(addressed, key, reader->error);
    enum option_source source = section[0] ? SOURCE_FILE_SECTION : SOURCE_FILE;
    return addressed != usage ||
           give_value(reader, (struct option_value){.option = option, .source = source}, raw);
}

static int on_setting(void *context, const char *section, const char *key,
                      const char *no_value __attribute__((unused)))
{
    struct settings_reader *reader = context;
    char *plain_section = text_file_value(section);
    char *plain_key = text_file_value(key + strspn(key, "-"));
    reader->refused = !take_setting(reader, plain_section, plain_key, reader->value);
    free(plain_section);
    free(plain_key);
    return !reader->refused;
}

bool options_file_read(struct invocation *invocation, const char *path, struct error *error)
{
    char *text = text_file_read(path, error);
    if (!text)
        return false;
    struct settings_reader reader = {
        .invocation = invocation, .path = path, .rest = text, .error = error};
    int bad_line = ini_parse_stream(next_line, &reader, on_setting, &reader);
    free(text);
    if (bad_line == 0)
        return true;
    if (!reader.refused || bad_line != reader.line_number)
        error_set(error, "cannot read this line; write NAME = VALUE, or [COMMAND]");
    return error_wrap(error, "%s:%d", path, bad_line);
}

void options_file_add_line(struct text *file, const char *name, const char *value)
{
    char *printable = text_make_printable(text_format("%s", value), false);
    bool plain = printable[0] && !printable[strspn(printable, "abcdefghijklmnopqrstuvwxyz"
                                                              "0123456789%,-./:@_")];
    text_add(file, plain ? "%s = " : "%s = \"", name);
    for (const char *at = printable; *at; at++)
        text_add(file, *at == '"' ? "\"%c" : "%c", *at);
    text_add(file, plain ? "\n" : "\"\n");
    free(printable);
}
