// The state of parsing one script, shared by the parsers of meta-commands, expressions and SQL.
#pragma once

#include "common/base/text.h"
#include "common/script/instructions.h"
#include "common/script/names.h"

struct script_parser {
    struct script_set *set;
    const char *origin;
    const char *text; // the whole script, ending with a NUL, with LF for CRLF
    const char *at;
    struct error *error;
    const char *line_counted_to;
    uint32_t line;           // the line on which the current command starts
    uint32_t command_number; // the current command's number from 1, counting meta-commands too
    struct text instructions;
    struct text commands;
    struct text statements;
    struct text picks_once;
    // The start of the current \set's expression, which is the only place where random_uuid() or
    // random_text() may stand.
    const char *text_function_at;
};

struct meta_word {
    const char *start;
    char *text; // empty at the line's end
};

// Sets the error, with the line and column of `where`, and returns false.
bool script_parser_fail(struct script_parser *parser, const char *where, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
// Returns how many bytes from `start` to `end` an error should quote with "%.*s". Long pieces are
// cut short.
int script_parser_quotable(const char *start, const char *end);
// Notes that a command starts at the cursor.
void script_parser_start_command(struct script_parser *parser);
// Skips white space within a meta-command. It stops at the line's end, unless a backslash continues
// the line.
void script_parser_skip_space(struct script_parser *parser);
bool script_parser_at_line_end(const struct script_parser *parser);
struct meta_word script_parser_next_word(struct script_parser *parser);
// Finds or adds the variable. Returns NULL after an error, which is reported at `where`.
struct script_name *script_parser_name(struct script_parser *parser, const char *where,
                                       const char *name, size_t length);

// The number that the next instruction will have.
uint32_t script_parser_next(const struct script_parser *parser);
// The first returns an existing instruction, and the second adds one. Either pointer is valid only
// until the next instruction is added.
struct script_instruction *script_parser_instruction(struct script_parser *parser, uint32_t number);
struct script_instruction *script_parser_emit(struct script_parser *parser,
                                              enum script_operation operation, uint32_t operand);
// Adds a jump whose target is not known yet, for backpatching. Such jumps form a list, and 0 is the
// empty list. Returns `list` with the new jump added.
uint32_t script_parser_add_jump(struct script_parser *parser, enum script_operation operation,
                                uint32_t list);
// Makes the next instruction the target of every jump in the list.
void script_parser_land_jumps(struct script_parser *parser, uint32_t list);
uint32_t script_parser_command_count(const struct script_parser *parser);

// Parses from the cursor to the end of the meta-command. The instructions that it adds leave one
// value on the stack.
bool script_parse_expression(struct script_parser *parser);
// These parse what follows the name in a \set, and the arguments of a \pick.
bool script_parse_assignment(struct script_parser *parser, struct script_name *name);
bool script_parse_pick(struct script_parser *parser);
// Creates a variable for each column of each data set. Call it before parsing the first script.
bool script_add_data_sets(struct script_set *set, const Pb__ScriptSettings *settings,
                          struct error *error);
// Call these after the last script. They refuse a variable that differs from a column only in
// letter case, and one that a column would overwrite.
bool script_check_column_spellings(const struct script_set *set, struct error *error);
bool script_check_column_clashes(const struct script_set *set, struct error *error);
// Parses one SQL command. The cursor must not be at white space, a -- comment or a meta-command.
bool script_parse_sql(struct script_parser *parser);
// Whether a backslash at `text` starts a meta-command.
bool script_starts_meta_command(const char *text);
