// Command lines and settings files. One table for each group of options drives parsing, defaults,
// bounds, help and the settings that a report repeats. Every command also takes --help, and
// --config unless its operand is a settings file.
#pragma once

#include "common/base/error.h"
#include "common/base/text.h"

#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

enum option_kind {
    OPTION_FLAG,    // bool
    OPTION_COUNT,   // uint64_t
    OPTION_NUMBER,  // double
    OPTION_PERCENT, // double; 5% gives 5
    OPTION_TIME,    // int64_t nanoseconds; written 500ms, 90s, 1h30m
    OPTION_TEXT,    // const char *, NULL when absent
    OPTION_LIST,    // struct option_list; the option may repeat
    OPTION_CHOICE,  // int, an index into `choices`
};

struct option_list {
    const char **items;
    size_t count;
};

// What an option applies to. Comparing, resuming and a study's variants all go by this.
enum option_scope {
    SCOPE_RUN, // one run, whose result records it
    // Like SCOPE_RUN, but the variants in one round of a study share the value.
    SCOPE_ROUND,
    // The agents' machines. All runs of a study use one fleet, but a search may change its fleet.
    SCOPE_FLEET,
    SCOPE_VARIANT, // what a study does around the runs of a variant
    SCOPE_COMMAND, // the command as a whole, and so none of its runs
};

struct option_spec {
    const char *name; // without dashes
    char letter;      // the short form, or 0
    enum option_kind kind;
    size_t offset; // the offset of the value in the option group's struct
    // The value's placeholder in the help, such as DIR. By default it is N for a count and T for a
    // time.
    const char *value_name;
    const char *fallback; // the default as a user would type it; NULL leaves the value zero
    double min;           // bounds of numbers, and of times in seconds; a max of 0 is no bound
    double max;
    const char *const *choices; // ends with NULL
    // The value is never shown or recorded, and is wiped from the process's command line.
    bool secret;
    bool is_beside_file; // a relative path in a settings file starts at that file's folder
    bool is_code;        // shell or SQL code, in which a ; need not start a comment
    // For a list: keep the items from all sources, and not only those from the source with the
    // highest precedence.
    bool adds_up;
    enum option_scope scope;
    // The option changes no figure or verdict, so runs that differ only in it count as alike.
    bool is_incidental;
    // Options with the same `rivalry` text are alternatives: giving one on the command line
    // overrides the others in a settings file.
    const char *rivalry;
    const char *help;
};

// Sets `offset` in a struct option_spec, and `kind` from the field's type. An OPTION_PERCENT cannot
// be told from its type, so its spec must set both by hand.
#define OPTION_FIELD(type, field) \
    .offset = offsetof(type, field), .kind = OPTION_KIND_OF(((type *)0)->field)
#define OPTION_KIND_OF(value) \
    _Generic(value, bool: OPTION_FLAG, uint64_t: OPTION_COUNT, double: OPTION_NUMBER, \
             int64_t: OPTION_TIME, const char *: OPTION_TEXT, struct option_list: OPTION_LIST, \
             int: OPTION_CHOICE)

struct option_group {
    const char *title;
    const struct option_spec *specs; // ends with {0}
};

bool option_group_has(const struct option_group *group, const char *name);

// Says where a group's struct lies within a command's settings.
struct option_binding {
    const struct option_group *group;
    size_t offset;
};

// An option that users will try, but that the command does not have. It is refused at the top of a
// settings file too, where other commands' options are passed over.
struct option_refusal {
    const char *name;
    char letter;
    const char *advice;
};

struct usage {
    const char *name;     // such as "orderstorm run"
    const char *operands; // as the help shows them, such as "DIR"; NULL for none
    size_t min_operands;
    size_t max_operands;
    const char *summary;                   // one line
    const char *description;               // paragraphs; wrapped for the help
    const char *examples;                  // lines, printed as they are
    const struct option_binding *bindings; // ends with {0}
    // The names of the options that the help lists first, ending with NULL. It may itself be NULL.
    const char *const *main_options;
    // If not NULL, the name of an option that takes the operands as its values.
    const char *operand_option;
    const struct option_refusal *refusals; // NULL, or ends with {0}
    // The command imitates another program, such as pgbench: short options can be combined as in
    // -nSc8, -? prints the help instead of -h, and it has no `relatives`.
    bool is_foreign;
    // The program was started under the other program's name, as through a link called pgbench.
    bool is_linked;
    // The long options that the other program has too, in a list that ends with NULL. Users may
    // abbreviate them. It may itself be NULL.
    const char *const *foreign_names;
    // If not NULL, an environment variable that names the settings file when --config is not given.
    const char *config_variable;
    // If not NULL, the operand is the settings file. It may have [variant NAME] sections, and the
    // section of the command named here applies too.
    const char *varied_command;
    // The command uses [group NAME] and [event NAME] sections, which other commands ignore.
    bool has_named_sections;
    // The program's commands, ending with NULL. A settings file may hold their options too.
    const struct usage *const *relatives;
};

// Returns the last word of the command's name, such as "run".
const char *usage_word(const struct usage *usage);

enum section_kind {
    SECTION_VARIANT,
    SECTION_GROUP,
    SECTION_EVENT,
};

struct named_section {
    enum section_kind kind;
    const char *name;
    const char *place; // the file and line of its heading, such as "a.ini:3"
};

struct section_line {
    const char *section; // the name of the group or event
    const char *key;
    const char *raw; // the value as typed, or NULL
    int line_number;
    // For a NAME.option line in a [variant] section, that variant's number from 1. Otherwise it is
    // 0.
    size_t variant;
};

// One parsed command line. It owns the texts that the settings point to.
struct invocation {
    const struct usage *usage;
    void *settings;
    struct option_list operands;
    struct option_value *values; // what the user gave, in order
    size_t value_count;
    struct option_list variants; // the names of the file's [variant NAME] sections
    // The values in the [variant NAME] sections. They apply only through options_of_variant.
    struct option_value *variant_values;
    size_t variant_value_count;
    // The file's groups and events, and their lines, which apply only through options_of_section.
    const char *file_path;
    struct named_section *sections;
    size_t section_count;
    struct section_line *section_lines;
    size_t section_line_count;
    // The variant's number from 1 if options_of_variant made this invocation, and otherwise 0.
    size_t variant;
    char *command; // the command line, quoted for a shell, without secrets
    bool wants_help;
    struct arena arena;
};

// Fills the zeroed `settings` from the arguments after the command's name. It overwrites arguments
// that hold a secret, and corrects the spelling of options' names in place. Call invocation_fini
// afterwards, also after failure. Only one thread may call it at a time.
bool options_parse(struct invocation *invocation, const struct usage *usage, void *settings,
                   int argc, char **argv, struct error *error);
// Fills the zeroed `settings` from a parsed invocation and one of its variants, which overrides it.
// It leaves `command` NULL. Call invocation_fini on `variant` afterwards, also after failure.
bool options_of_variant(struct invocation *variant, const struct invocation *common, size_t index,
                        void *settings, struct error *error);
// Fills the zeroed `settings` from the group or event at `index` among the sections of `common`,
// including the changes that the current variant makes to it. If `inherits` is set, the options of
// `common` that `usage` has too serve as defaults. `may_have` says which options a section may set.
// Call invocation_fini on `section` afterwards.
bool options_of_section(struct invocation *section, const struct usage *usage, void *settings,
                        const struct invocation *common, size_t index, bool inherits,
                        bool (*may_have)(const char *name), struct error *error);
// Returns the value, exactly as typed, that the group or event at `index` gives the option `name`,
// or NULL if it gives none.
const char *options_typed_in_section(const struct invocation *common, size_t index,
                                     const char *name);
// A view of the invocation in which that option was not given. With `keeps_file_default`, a value
// at the top of the settings file stays. The view borrows from the invocation and from the arena,
// so do not call invocation_fini on it.
struct invocation options_without(const struct invocation *invocation, const char *name,
                                  bool keeps_file_default, struct arena *arena);
void invocation_fini(struct invocation *invocation);

// Returns the description of the option with that name, or NULL if the command has no such option.
const struct option_spec *option_spec_of(const struct invocation *invocation, const char *name);
// Whether the user gave the option, on the command line or in the settings file, and nothing
// overrode it.
bool option_was_given(const struct invocation *invocation, const char *name);
// Whether `name` was given in a source with at least the precedence of the one that gave `other`.
// False, for example, if `name` is only in the settings file and `other` is a flag.
bool option_stands_against(const struct invocation *invocation, const char *name,
                           const char *other);

// Visits the values in force in the order given, secrets too:
// for (struct given_option given = {0}; options_next_given(invocation, &given);)
struct given_option {
    const char *name;
    const char *value;
    const struct option_spec *spec;
    const char *place; // "--duration" or "a.ini:3: duration"
    bool is_from_variant;
    bool is_from_section;
    size_t next;
};

bool options_next_given(const struct invocation *invocation, struct given_option *given);

// options_visit calls this for each value that was given or is a default, spelled as a user would
// type it. Secret options are left out.
typedef void option_visitor(void *context, const char *name, const char *value);
void options_visit(const struct invocation *invocation, option_visitor *visit, void *context);

void options_print_help(const struct usage *usage, FILE *out);

// Adds a line to a settings file that --config reads back as this value.
void options_file_add_line(struct text *file, const char *name, const char *value);
