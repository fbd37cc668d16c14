#include "common/cli/options.h"

#include "common/base/parse.h"
#include "common/cli/option_value.h"
#include "common/script/passwords.h"

#include <ctype.h>
#include <getopt.h>
#include <stdlib.h>
#include <string.h>

enum {
    OPERAND = 1,           // the code that getopt_long returns for an operand
    FIRST_LONG_CODE = 256, // options without a letter get codes from here on
};

struct command_line {
    struct invocation *invocation;
    char **words; // The arguments. The first is the command's name.
    // `letters` and `long_options` are the tables for getopt_long. Each long option describes the
    // entry of `options` with the same index.
    struct text letters;
    struct option *long_options;
    struct bound_option *options;
    size_t option_count;
    const char *config_path;
    struct text repeated; // becomes invocation->command
};

static void offer_option(struct command_line *line, struct bound_option option)
{
    const struct option_spec *spec = option.spec;
    // A flag takes a value only after "=", as in --flag=no.
    bool is_flag = spec->kind == OPTION_FLAG;
    size_t index = line->option_count++;
    line->options = memory_resize(line->options, index + 1, sizeof option);
    line->options[index] = option;
    line->long_options = memory_resize(line->long_options, index + 2, sizeof(struct option));
    line->long_options[index] =
        (struct option){spec->name, is_flag ? optional_argument : required_argument, NULL,
                        spec->letter ? spec->letter : FIRST_LONG_CODE + (int)index};
    line->long_options[index + 1] = (struct option){0};
    const char *after_flag = line->invocation->usage->is_foreign ? "" : "::";
    if (spec->letter)
        text_add(&line->letters, "%c%s", spec->letter, is_flag ? after_flag : ":");
}

static void repeat_word(struct command_line *line, const char *word)
{
    text_add(&line->repeated, " ");
    text_add_shell_word(&line->repeated, word);
}

// Adds the value to the command line that results record. A secret is instead wiped from the
// process's arguments.
static void repeat_value(struct command_line *line, const struct option_spec *spec,
                         const char *separator, char *value)
{
    if (spec->secret) {
        text_add(&line->repeated, " \"$%s\"", spec->value_name);
        memset(value, 'x', strlen(value));
    } else {
        text_add(&line->repeated, "%s", separator);
        char *shown = text_hide_passwords(spec->is_code ? script_hide_passwords(value)
                                                        : text_format("%s", value));
        text_add_shell_word(&line->repeated, shown);
        free(shown);
    }
}

static bool refuse_unknown(const struct usage *usage, const char *typed, struct error *error)
{
    const char *name = typed + strspn(typed, "-");
    for (const struct option_refusal *known = usage->refusals; known && known->name; known++) {
        if (typed[1] == '-' ? words_match(name, known->name) : name[0] == known->letter)
            return error_set(error, "%s is not supported; %s", typed, known->advice);
    }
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

// For a command that imitates another program, this resolves an abbreviated long option such as
// --prog. It returns NULL unless exactly one of that program's options starts with the typed
// letters.
static const struct option *find_abbreviated(const struct command_line *line, const char *typed)
{
    const struct usage *usage = line->invocation->usage;
    if (!usage->foreign_names || strncmp(typed, "--", 2) != 0 || option_find(usage, typed + 2).spec)
        return NULL;
    const char *meant = NULL, *start = typed + 2;
    for (const char *const *name = usage->foreign_names; *name; name++) {
        if (strncmp(*name, start, strlen(start)) != 0)
            continue;
        if (meant)
            return NULL;
        meant = *name;
    }
    for (size_t i = 0; meant && i < line->option_count; i++)
        if (strcmp(line->long_options[i].name, meant) == 0)
            return &line->long_options[i];
    return NULL;
}

// Returns the option that the word names, as typed, and rewrites the word as getopt_long knows it:
// letter case and _ for - make no difference, and a space may stand for the =.
static const char *respell(struct invocation *invocation, char *word)
{
    size_t length = strcspn(word, "= ");
    bool is_long = strncmp(word, "--", 2) == 0;
    // -w10 is a letter with its value, but -warmup is a mistake.
    if (!is_long && length > 2 && isdigit((unsigned char)word[2]))
        length = 2;
    const char *typed = arena_format(&invocation->arena, "%.*s", (int)length, word);
    const struct option_spec *spec =
        is_long ? option_find(invocation->usage, typed + 2).spec : NULL;
    if (spec && strcmp(typed + 2, spec->name) != 0)
        memcpy(word + 2, spec->name, length - 2);
    if (spec && word[length] == ' ')
        word[length] = '=';
    return typed;
}

// Handles the option that getopt_long returned as `code` for the argument at `index`. `typed` is
// the option's name as the user typed it.
static bool take_option(struct command_line *line, int code, int index, const char *typed,
                        struct error *error)
{
    struct bound_option option = {0};
    for (size_t i = 0; i < line->option_count; i++) {
        if (line->long_options[i].val == (code == ':' ? optopt : code))
            option = line->options[i];
    }
    // Refuse the abbreviations that getopt_long accepts, because one that works today could mean
    // another option in a later release.
    const struct option_spec *spec = option.spec;
    if (!spec || (typed[2] && (typed[1] != '-' || !words_match(typed + 2, spec->name))))
        return refuse_unknown(line->invocation->usage, typed, error);

    bool is_attached = optind == index + 1;
    if (code == ':' || (optarg && !is_attached && strncmp(optarg, "--", 2) == 0))
        return error_set(error, "%s needs a value; write %s %s", typed, typed,
                         option_value_name(spec));
    char *value = optarg;
    if (value && is_attached && !typed[2] && *value == '=')
        value++;
    if (spec == &config_option)
        line->config_path = value;
    else
        option_give(line->invocation, (struct option_value){option, value ? value : "true",
                                                            SOURCE_COMMAND_LINE, typed, 0, false});

    repeat_word(line, typed);
    if (value) {
        bool needs_sign = spec->kind == OPTION_FLAG || value[0] == '-';
        repeat_value(line, spec, needs_sign ? "=" : " ", value);
    }
    return true;
}

static bool take_operand(struct command_line *line, int index, struct error *error)
{
    const char *word = line->words[index];
    struct invocation *invocation = line->invocation;
    const struct usage *usage = invocation->usage;
    if (usage->operand_option) {
        struct bound_option option = option_find(usage, usage->operand_option);
        const char *name = option.spec->value_name;
        option_give(invocation,
                    (struct option_value){option, word, SOURCE_COMMAND_LINE, name, 0, false});
        repeat_value(line, option.spec, " ", line->words[index]);
        return true;
    }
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
                         index);
    return error_set(error,
                     "unexpected argument \"%s\"; a list takes commas, and a value with spaces "
                     "takes quotes; see \"%s --help\"",
                     word, usage->name);
}

static bool take_words(struct command_line *line, int count, struct error *error)
{
    optind = 0; // makes getopt_long start afresh
    int index = 1;
    for (; index < count && strcmp(line->words[index], "--") != 0; index = optind) {
        const char *typed = respell(line->invocation, line->words[index]);
        const struct option *meant = find_abbreviated(line, typed);
        struct option only[2] = {0};
        if (meant) {
            only[0] = *meant;
            typed = arena_format(&line->invocation->arena, "--%s", meant->name);
        }
        int code = getopt_long(count, line->words, line->letters.bytes,
                               meant ? only : line->long_options, NULL);
        if (line->invocation->usage->is_foreign && code != OPERAND && typed[1] != '-')
            typed = arena_format(&line->invocation->arena, "-%c",
                                 code == '?' || code == ':' ? optopt : code);
        if (!(code == OPERAND ? take_operand(line, index, error)
                              : take_option(line, code, index, typed, error)))
            return false;
    }
    if (index < count)
        repeat_word(line, "--");
    while (++index < count) {
        if (!take_operand(line, index, error))
            return false;
    }
    const struct usage *usage = line->invocation->usage;
    return line->invocation->operands.count >= usage->min_operands ||
           error_set(error, "an argument is missing; write \"%s %s\"", usage->name,
                     usage->operands);
}

static bool overrides(const struct option_value *other, const struct option_value *value)
{
    const struct option_spec *spec = value->option.spec;
    const char *ours = spec->rivalry, *theirs = other->option.spec->rivalry;
    if (other->source == value->source)
        return other->option.spec == spec && spec->kind != OPTION_LIST;
    return other->source > value->source &&
           (other->option.spec == spec || (ours && theirs && strcmp(ours, theirs) == 0));
}

// Marks the values that a later source overrides. Only the last value of an option in each source
// is compared, which keeps this fast for long lists.
static void mark_overridden(struct invocation *invocation)
{
    struct option_value *values = invocation->values;
    size_t *lasts = memory_new(invocation->value_count + 1, sizeof *lasts), last_count = 0;
    for (size_t i = invocation->value_count; i-- > 0;) {
        size_t at = 0;
        while (at < last_count && (values[lasts[at]].option.spec != values[i].option.spec ||
                                   values[lasts[at]].source != values[i].source))
            at++;
        if (at == last_count)
            lasts[last_count++] = i;
    }
    for (size_t i = 0; i < invocation->value_count; i++) {
        values[i].is_overridden = false;
        for (size_t at = 0; at < last_count && !values[i].option.spec->adds_up; at++)
            values[i].is_overridden |= lasts[at] != i && overrides(&values[lasts[at]], &values[i]);
    }
    free(lasts);
}

bool options_store_values(struct invocation *invocation, struct error *error)
{
    mark_overridden(invocation);
    // Go from the lowest precedence to the highest, which is the order that lists with `adds_up`
    // need.
    for (enum option_source source = SOURCE_FILE; source <= SOURCE_SECTION_OF_VARIANT; source++) {
        for (size_t i = 0; i < invocation->value_count; i++) {
            const struct option_value *value = &invocation->values[i];
            if (value->source == source && !invocation->values[i].is_overridden &&
                !option_store(invocation, value->option, value->text, error))
                return error_wrap(error, "%s", value->place);
        }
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
    const char *short_help = usage->is_foreign ? "-?" : "-h";
    for (int i = 0; i < argc && strcmp(argv[i], "--") != 0; i++)
        invocation->wants_help |=
            strcmp(argv[i], "--help") == 0 || strcmp(argv[i], short_help) == 0;
    if (invocation->wants_help)
        return true;

    struct command_line line = {.invocation = invocation};
    line.words = arena_new(&invocation->arena, (size_t)argc + 2, sizeof *argv);
    line.words[0] = (char *)usage->name;
    memcpy(line.words + 1, argv, (size_t)argc * sizeof *argv);
    text_add(&line.repeated, "%s", usage->name);
    // Make getopt_long return operands in their order, and print no errors itself.
    text_add(&line.letters, "-:");
    offer_option(&line, (struct bound_option){.spec = &config_option});
    for (struct option_cursor at = {0}; option_next(usage, &at);)
        offer_option(&line, at.option);
    bool taken = take_words(&line, argc + 1, error);
    free(line.letters.bytes);
    free(line.long_options);
    free(line.options);
    invocation->command = line.repeated.bytes;
    if (taken && usage->varied_command) {
        if (line.config_path)
            return error_set(error,
                             "%s is the settings file already; move the lines of %s there, and "
                             "leave out --config",
                             invocation->operands.items[0], line.config_path);
        line.config_path = invocation->operands.items[0];
    }
    const char *named = usage->config_variable ? getenv(usage->config_variable) : NULL;
    if (!line.config_path && named && named[0])
        line.config_path = named;
    return taken && (!line.config_path || options_file_read(invocation, line.config_path, error)) &&
           options_store_values(invocation, error);
}

bool options_of_variant(struct invocation *variant, const struct invocation *common, size_t index,
                        void *settings, struct error *error)
{
    *variant = (struct invocation){.usage = common->usage,
                                   .settings = settings,
                                   .file_path = common->file_path,
                                   .sections = common->sections,
                                   .section_count = common->section_count,
                                   .section_lines = common->section_lines,
                                   .section_line_count = common->section_line_count,
                                   .variant = index + 1};
    // Go from the lowest precedence to the highest, which is the order that lists with `adds_up`
    // need.
    for (enum option_source source = SOURCE_FILE; source < SOURCE_VARIANT; source++) {
        for (size_t i = 0; i < common->value_count; i++) {
            if (common->values[i].source == source)
                option_give(variant, common->values[i]);
        }
    }
    for (size_t i = 0; i < common->variant_value_count; i++) {
        if (common->variant_values[i].variant == index)
            option_give(variant, common->variant_values[i]);
    }
    return options_store_values(variant, error);
}

struct invocation options_without(const struct invocation *invocation, const char *name,
                                  bool keeps_file_default, struct arena *arena)
{
    struct invocation view = *invocation;
    view.values = arena_new(arena, invocation->value_count + 1, sizeof *view.values);
    view.value_count = 0;
    for (size_t i = 0; i < invocation->value_count; i++) {
        const struct option_value *value = &invocation->values[i];
        if (strcmp(value->option.spec->name, name) != 0 ||
            (keeps_file_default && value->source == SOURCE_FILE))
            view.values[view.value_count++] = *value;
    }
    mark_overridden(&view);
    return view;
}

void invocation_fini(struct invocation *invocation)
{
    free(invocation->variant_values);
    free(invocation->values);
    free(invocation->command);
    arena_clear(&invocation->arena);
}

// Returns the option's first value that is not overridden, or NULL if there is none.
static const struct option_value *value_in_force(const struct invocation *invocation,
                                                 const char *name)
{
    for (size_t i = 0; i < invocation->value_count; i++) {
        if (strcmp(invocation->values[i].option.spec->name, name) == 0 &&
            !invocation->values[i].is_overridden)
            return &invocation->values[i];
    }
    return NULL;
}

const struct option_spec *option_spec_of(const struct invocation *invocation, const char *name)
{
    return option_find(invocation->usage, name).spec;
}

bool option_was_given(const struct invocation *invocation, const char *name)
{
    return value_in_force(invocation, name) != NULL;
}

bool option_stands_against(const struct invocation *invocation, const char *name, const char *other)
{
    const struct option_value *ours = value_in_force(invocation, name);
    const struct option_value *theirs = value_in_force(invocation, other);
    return ours && (!theirs || ours->source >= theirs->source);
}

bool options_next_given(const struct invocation *invocation, struct given_option *given)
{
    for (size_t i = given->next; i < invocation->value_count; i++) {
        const struct option_value *value = &invocation->values[i];
        if (!invocation->values[i].is_overridden) {
            *given = (struct given_option){value->option.spec->name,
                                           value->text,
                                           value->option.spec,
                                           value->place,
                                           value->source == SOURCE_VARIANT ||
                                               value->source == SOURCE_SECTION_OF_VARIANT,
                                           value->source >= SOURCE_SECTION,
                                           i + 1};
            return true;
        }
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
            if (invocation->values[i].option.spec != spec || invocation->values[i].is_overridden)
                continue;
            const void *setting = (const char *)invocation->settings + at.option.offset;
            visit(context, spec->name,
                  spec->kind == OPTION_CHOICE ? spec->choices[*(const int *)setting]
                                              : invocation->values[i].text);
        }
    }
}

const char *usage_word(const struct usage *usage)
{
    const char *space = strrchr(usage->name, ' ');
    return space ? space + 1 : usage->name;
}

bool option_group_has(const struct option_group *group, const char *name)
{
    for (const struct option_spec *spec = group->specs; spec->name; spec++) {
        if (strcmp(spec->name, name) == 0)
            return true;
    }
    return false;
}
