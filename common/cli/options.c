#include "common/cli/options.h"

#include "common/base/text.h"
#include "common/cli/option_value.h"
#include "common/cli/options_file.h"

#include <stdlib.h>
#include <string.h>

struct command_line {
    struct invocation *invocation;
    int count;
    char **words;
    int next;
    const char *config_path;
    struct text repeated; // becomes invocation->command
};

static void repeat_word(struct command_line *line, const char *word)
{
    text_add(&line->repeated, " ");
    text_add_shell_word(&line->repeated, word);
}

static struct option find_letter(const struct usage *usage, char letter)
{
    for (struct option_cursor at = {0}; option_next(usage, &at);) {
        if (at.option.spec->letter == letter)
            return at.option;
    }
    return (struct option){0};
}

static bool refuse_unknown(const struct usage *usage, const char *typed, struct error *error)
{
    const char *name = typed + strspn(typed, "-");
    for (const struct usage *const *other = usage->relatives; other && *other; other++) {
        if (*other != usage && strcmp((*other)->name, usage->name) != 0 &&
            option_find(*other, name).spec)
            return error_set(error, "%s is an option of \"%s\", not of \"%s\"; see \"%s --help\"",
                             typed, (*other)->name, usage->name, usage->name);
    }
    const char *meant = option_suggest(usage, name);
    if (meant)
        return error_set(error, "unknown option %s; did you mean --%s?", typed, meant);
    return error_set(error, "unknown option %s; see \"%s --help\"", typed, usage->name);
}

// `typed` is the option without its value, and `value` the part that was attached to it, if any.
static bool take_named(struct command_line *line, const char *typed, char *value,
                       struct error *error)
{
    static const struct option_spec config_spec = {.kind = OPTION_TEXT, .value_name = "FILE"};
    const struct usage *usage = line->invocation->usage;
    struct option option =
        typed[1] == '-' ? option_find(usage, typed + 2) : find_letter(usage, typed[1]);
    const struct option_spec *spec = strcmp(typed, "--config") == 0 ? &config_spec : option.spec;
    if (!spec)
        return refuse_unknown(usage, typed, error);

    if (!value && spec->kind != OPTION_FLAG) {
        if (line->next == line->count || strncmp(line->words[line->next], "--", 2) == 0)
            return error_set(error, "%s needs a value; write %s %s", typed, typed,
                             spec->value_name ? spec->value_name : "VALUE");
        value = line->words[line->next++];
    }
    if (spec == &config_spec)
        line->config_path = value;
    else
        option_give(line->invocation, (struct option_value){option, value ? value : "true",
                                                            SOURCE_COMMAND_LINE, typed});

    repeat_word(line, typed);
    if (value && spec->secret) {
        text_add(&line->repeated, " \"$%s\"", spec->value_name);
        memset(value, 'x', strlen(value));
    } else if (value) {
        text_add(&line->repeated, spec->kind == OPTION_FLAG || value[0] == '-' ? "=" : " ");
        text_add_shell_word(&line->repeated, value);
    }
    return true;
}

static bool take_option(struct command_line *line, char *word, struct error *error)
{
    size_t name_length = strcspn(word, "= ");
    char *typed = text_format("%.*s", (int)name_length, word);
    // -w10 is a letter with its value, but -warmup is a mistake.
    if (word[1] != '-' && strspn(word + 2, "0123456789") > 0)
        typed[name_length = 2] = '\0';
    char *value = word[name_length] ? word + name_length + (word[name_length] == '=') : NULL;
    bool taken = word[1] != '-' && name_length > 2
                     ? refuse_unknown(line->invocation->usage, typed, error)
                     : take_named(line, typed, value, error);
    free(typed);
    return taken;
}

static bool take_operand(struct command_line *line, const char *word, struct error *error)
{
    struct invocation *invocation = line->invocation;
    const struct usage *usage = invocation->usage;
    if (invocation->operands.count < usage->max_operands) {
        option_list_add(&invocation->operands, word, &invocation->arena);
        repeat_word(line, word);
        return true;
    }
    bool follows_secret = invocation->value_count > 0 &&
                          invocation->values[invocation->value_count - 1].option.spec->secret;
    if (follows_secret || strpbrk(word, "=@") || strstr(word, "://"))
        return error_set(error,
                         "argument %d is unexpected, and not repeated here in case it holds a "
                         "password; a connection string goes after --db, in quotes",
                         line->next);
    return error_set(error,
                     "unexpected argument \"%s\"; a list takes commas, and a value with spaces "
                     "takes quotes; see \"%s --help\"",
                     word, usage->name);
}

static bool take_words(struct command_line *line, struct error *error)
{
    bool options_ended = false;
    while (line->next < line->count) {
        char *word = line->words[line->next++];
        bool is_option = !options_ended && word[0] == '-' && word[1];
        if (is_option && strcmp(word, "--") == 0) {
            options_ended = true;
            repeat_word(line, word);
        } else if (!(is_option ? take_option(line, word, error)
                               : take_operand(line, word, error))) {
            return false;
        }
    }
    const struct usage *usage = line->invocation->usage;
    return line->invocation->operands.count >= usage->min_operands ||
           error_set(error, "an argument is missing; write \"%s %s\"", usage->name,
                     usage->operands);
}

static bool is_overridden(const struct invocation *invocation, size_t index)
{
    const struct option_value *value = &invocation->values[index];
    for (size_t i = 0; i < invocation->value_count; i++) {
        const struct option_value *other = &invocation->values[i];
        bool replaces = other->source == value->source
                            ? i > index && value->option.spec->kind != OPTION_LIST
                            : other->source > value->source;
        const char *ours = value->option.spec->rivalry, *theirs = other->option.spec->rivalry;
        bool is_rival = ours && theirs && strcmp(ours, theirs) == 0;
        if ((other->option.spec == value->option.spec && replaces) ||
            (is_rival && other->source > value->source))
            return true;
    }
    return false;
}

static bool store_values(struct invocation *invocation, struct error *error)
{
    for (size_t i = 0; i < invocation->value_count; i++) {
        const struct option_value *value = &invocation->values[i];
        if (!is_overridden(invocation, i) &&
            !option_store(invocation, value->option, value->text, error))
            return error_wrap(error, "%s", value->place);
    }
    for (struct option_cursor at = {0}; option_next(invocation->usage, &at);) {
        const struct option_spec *spec = at.option.spec;
        if (spec->fallback && !option_was_given(invocation, spec->name) &&
            !option_store(invocation, at.option, spec->fallback, error))
            return error_wrap(error, "the default of --%s", spec->name);
    }
    return true;
}

bool options_parse(struct invocation *invocation, const struct usage *usage, void *settings,
                   int argc, char **argv, struct error *error)
{
    *invocation = (struct invocation){.usage = usage, .settings = settings};
    for (int i = 0; i < argc && strcmp(argv[i], "--") != 0; i++)
        invocation->wants_help |= strcmp(argv[i], "--help") == 0 || strcmp(argv[i], "-h") == 0;
    if (invocation->wants_help)
        return true;

    struct command_line line = {.invocation = invocation, .count = argc, .words = argv};
    text_add(&line.repeated, "%s", usage->name);
    bool taken = take_words(&line, error);
    invocation->command = line.repeated.bytes;
    return taken && (!line.config_path || options_file_read(invocation, line.config_path, error)) &&
           store_values(invocation, error);
}

void invocation_fini(struct invocation *invocation)
{
    free(invocation->values);
    free(invocation->command);
    arena_clear(&invocation->arena);
}

bool option_was_given(const struct invocation *invocation, const char *name)
{
    for (size_t i = 0; i < invocation->value_count; i++) {
        if (strcmp(invocation->values[i].option.spec->name, name) == 0 &&
            !is_overridden(invocation, i))
            return true;
    }
    return false;
}

void options_visit(const struct invocation *invocation, option_visitor *visit, void *context)
{
    for (struct option_cursor at = {0}; option_next(invocation->usage, &at);) {
        const struct option_spec *spec = at.option.spec;
        if (spec->secret)
            continue;
        if (spec->fallback && !option_was_given(invocation, spec->name))
            visit(context, spec->name, spec->fallback);
        for (size_t i = 0; i < invocation->value_count; i++) {
            if (invocation->values[i].option.spec != spec || is_overridden(invocation, i))
                continue;
            const void *setting = (const char *)invocation->settings + at.option.offset;
            visit(context, spec->name,
                  spec->kind == OPTION_CHOICE ? spec->choices[*(const int *)setting]
                                              : invocation->values[i].text);
        }
    }
}
