// One option: finding it by name, and turning its text into a setting. For the options_*.c files.
#pragma once

#include "common/cli/options.h"

// Where an option's value came from. A source later in this list overrides the earlier ones.
enum option_source {
    SOURCE_FILE,
    SOURCE_VARIED_SECTION, // the file's section for the command that usage.varied_command names
    SOURCE_FILE_SECTION,
    SOURCE_COMMAND_LINE,
    SOURCE_VARIANT,
    SOURCE_SECTION, // a [group NAME] or [event NAME] section
    SOURCE_SECTION_OF_VARIANT,
};

struct bound_option {
    const struct option_spec *spec;
    size_t offset; // the offset of the value in the command's settings
};

struct option_value {
    struct bound_option option;
    const char *text;
    enum option_source source;
    const char *place; // "--duration" or "a.ini:3: duration", for errors
    size_t variant;    // the variant's index, if the source is SOURCE_VARIANT
    // Another value takes precedence. This is set once all values have been given.
    bool is_overridden;
};

// Every command has --config, although it is in none of their tables of options.
extern const struct option_spec config_option;

// Visits a command's options: for (struct option_cursor at = {0}; option_next(usage, &at);)
struct option_cursor {
    struct bound_option option;
    const struct option_binding *binding;
};

bool option_next(const struct usage *usage, struct option_cursor *cursor);

// Finds a command's option by name. The result's `spec` is NULL if the command has no such option.
struct bound_option option_find(const struct usage *usage, const char *name);
// Returns the name of the option that the user probably meant by a mistyped `name`, or NULL.
const char *option_suggest(const struct usage *usage, const char *name);

// Adds the value to the invocation's list, with copies of its texts. It reaches the settings only
// later, in options_store_values.
void option_give(struct invocation *invocation, struct option_value value);
// Parses `text`, checks its bounds, and stores it in the option's field of the settings. `text`
// must outlive the settings.
bool option_store(struct invocation *invocation, struct bound_option option, const char *text,
                  struct error *error);
void option_list_add(struct option_list *list, const char *item, struct arena *arena);

// Reads a settings file, and adds the values that apply to the invocation's command to its list.
// Errors name the file and the line.
bool options_file_read(struct invocation *invocation, const char *path, struct error *error);
// Stores in the settings each value that was given and not overridden, and the defaults of the
// other options.
bool options_store_values(struct invocation *invocation, struct error *error);
// Returns the placeholder for the option's value in help and messages, such as "N" or "FILE".
const char *option_value_name(const struct option_spec *spec);
