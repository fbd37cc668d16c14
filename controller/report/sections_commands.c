#include "controller/report/sections.h"

#include <string.h>

enum {
    PAGE_COMMAND_BYTES = 160,
    SUMMARY_COMMAND_BYTES = 60,
};

static bool is_asked_for(const Pb__Header *header)
{
    for (size_t i = 0; i < header->n_settings; i++)
        if (strcmp(header->settings[i]->name, "report-per-command") == 0)
            return strcmp(header->settings[i]->value, "true") == 0;
    return false;
}

// Shortens a command's text for a table. It collapses runs of spaces, and cuts a text that exceeds
// `most_bytes` between two UTF-8 characters.
static const char *abridge(const char *text, size_t most_bytes, struct arena *arena)
{
    char *line = arena_text(arena, text);
    size_t length = 0;
    for (const char *at = text; *at; at++)
        if (*at != ' ' || (length > 0 && line[length - 1] != ' '))
            line[length++] = *at;
    line[length] = '\0';
    if (length <= most_bytes)
        return line;
    for (length = most_bytes; length > 0 && (line[length] & 0xc0) == 0x80;)
        length--;
    return arena_format(arena, "%.*s...", (int)length, line);
}

static void add_type(struct report *report, size_t index)
{
    const Pb__TransactionType *type = report->summary->catalog->types[index];
    const struct tally *tally = &report->summary->transactions[index].measured;
    struct document *document = report->document;
    if (type->n_commands == 0)
        return;
    document_paragraph(document, "Commands of %s, in milliseconds:", type->title);
    struct table *table = document_table(
        document, (const char *[]){">#", "+command", ">count", ">mean", ">p50", "+>p90", "+>p95",
                                   ">p99", "+>p99.9", ">max", "-command", NULL});
    for (size_t i = 0; i < tally->command_count; i++) {
        table_count(table, i + 1);
        table_cell(table, "%s", abridge(type->commands[i], PAGE_COMMAND_BYTES, report->arena));
        sections_add_latency_cells(table, (struct figure){&command_row, index, .index = i},
                                   report->summary->measured);
        table_cell(table, "%s", abridge(type->commands[i], SUMMARY_COMMAND_BYTES, report->arena));
    }
    if (tally->command_count < type->n_commands)
        document_note(document,
                      "The commands after number %zu, of %zu, ran but were not timed: a run times "
                      "at most %d over all its scripts.",
                      tally->command_count, type->n_commands, MAX_TIMED_COMMANDS);
}

void sections_commands(struct report *report)
{
    const struct summary *summary = report->summary;
    size_t commands = 0;
    for (size_t type = 0; type < summary->catalog->n_types; type++)
        commands += summary->catalog->types[type]->n_commands;
    if (commands == 0)
        return;
    document_section(report->document, "commands", "Commands");
    report->document->shown_in = is_asked_for(summary->header) ? IN_BOTH : IN_PAGE;
    for (size_t type = 0; type < summary->catalog->n_types; type++)
        add_type(report, type);
    report->document->shown_in = IN_BOTH;
}
