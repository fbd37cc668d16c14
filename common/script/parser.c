#include "common/script/parser.h"

#include "common/script/sql_token.h"

#include <stdlib.h>
#include <string.h>

enum {
    MAX_QUOTED_BYTES = 60
};

static uint32_t line_feeds(const char *from, const char *to)
{
    uint32_t count = 0;
    for (; from < to; from++)
        count += *from == '\n';
    return count;
}

bool script_parser_fail(struct script_parser *parser, const char *where, const char *format, ...)
{
    const char *line_start = where;
    while (line_start > parser->text && line_start[-1] != '\n')
        line_start--;
    struct text cause = {0};
    va_list arguments;
    va_start(arguments, format);
    text_add_arguments(&cause, format, arguments);
    va_end(arguments);
    error_set(parser->error, "%s:%u:%zu: %s", parser->origin, 1 + line_feeds(parser->text, where),
              1 + text_width(line_start, (size_t)(where - line_start)), cause.bytes);
    text_make_printable(parser->error->message, false);
    free(cause.bytes);
    return false;
}

int script_parser_quotable(const char *start, const char *end)
{
    return end - start < MAX_QUOTED_BYTES ? (int)(end - start) : MAX_QUOTED_BYTES;
}

void script_parser_start_command(struct script_parser *parser)
{
    const char *after_comments = sql_token_skipping_space(parser->at).start;
    parser->line += line_feeds(parser->line_counted_to, after_comments);
    parser->line_counted_to = after_comments;
    parser->command_number++;
}

void script_parser_skip_space(struct script_parser *parser)
{
    for (;; parser->at += 2) {
        parser->at += strspn(parser->at, " \t\r\f\v");
        if (parser->at[0] != '\\' || parser->at[1] != '\n')
            return;
    }
}

bool script_parser_at_line_end(const struct script_parser *parser)
{
    return !*parser->at || *parser->at == '\n';
}

struct meta_word script_parser_next_word(struct script_parser *parser)
{
    script_parser_skip_space(parser);
    const char *start = parser->at;
    parser->at += strcspn(start, " \t\n\r\f\v");
    if (parser->at > start && parser->at[-1] == '\\' && *parser->at == '\n')
        parser->at--;
    return (struct meta_word){
        start, arena_format(&parser->set->arena, "%.*s", (int)(parser->at - start), start)};
}

struct script_name *script_parser_name(struct script_parser *parser, const char *where,
                                       const char *name, size_t length)
{
    struct script_name *found =
        script_names_add(parser->set->names, &parser->set->arena, name, length);
    if (!found)
        script_parser_fail(parser, where, "the scripts name more than %d variables; reuse some",
                           MAX_SCRIPT_VARIABLES);
    return found;
}

uint32_t script_parser_next(const struct script_parser *parser)
{
    return (uint32_t)(parser->instructions.length / sizeof(struct script_instruction));
}

struct script_instruction *script_parser_instruction(struct script_parser *parser, uint32_t number)
{
    return (struct script_instruction *)parser->instructions.bytes + number;
}

struct script_instruction *script_parser_emit(struct script_parser *parser,
                                              enum script_operation operation, uint32_t operand)
{
    struct script_instruction added = {
        .operation = operation, .line = parser->line, .operand = operand};
    text_add_bytes(&parser->instructions, &added, sizeof added);
    return script_parser_instruction(parser, script_parser_next(parser) - 1);
}

// The list is linked through the jumps' operands. Its head is the number of the newest jump plus
// one.
uint32_t script_parser_add_jump(struct script_parser *parser, enum script_operation operation,
                                uint32_t list)
{
    script_parser_emit(parser, operation, list);
    return script_parser_next(parser);
}

void script_parser_land_jumps(struct script_parser *parser, uint32_t list)
{
    while (list) {
        struct script_instruction *jump = script_parser_instruction(parser, list - 1);
        list = jump->operand;
        jump->operand = script_parser_next(parser);
    }
}

uint32_t script_parser_command_count(const struct script_parser *parser)
{
    return (uint32_t)(parser->commands.length / sizeof(struct script_command));
}

bool script_starts_meta_command(const char *text)
{
    return text[0] == '\\' && text[1] != ';' && text[1] != ':';
}
