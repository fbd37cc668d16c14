#include "controller/compare/formats.h"
#include "controller/render/document.h"
#include "controller/workloads/tpcc/rules.h"

static void write_figures(struct document *document, const struct comparison *comparison)
{
    struct table table = table_titled(
        1, (const char *const[]){"Figure", "A", "B", "Change", "95% interval", "B is", NULL});
    for (size_t figure = 0; figure < FIGURES; figure++) {
        struct figure_cells cells = comparison_cells(comparison, figure);
        table_cell(&table, "%s", comparison->changes[figure].title);
        table_cell(&table, "%s", cells.values[SIDE_A].text);
        table_cell(&table, "%s", cells.values[SIDE_B].text);
        table_cell(&table, "%s", cells.change.text);
        table_cell(&table, "%s", cells.interval.text);
        table_cell(&table, "%s", judgement_name(comparison->changes[figure].judgement));
    }
    document_table(document, &table);
}

static void write_differences(struct document *document, const struct comparison *comparison)
{
    if (comparison->difference_count == 0) {
        document_paragraph(document, "Nothing else that the runs record differed.");
        return;
    }
    document_paragraph(document, "What else differed:");
    for (size_t i = 0; i < comparison->difference_count; i++) {
        const struct setting_difference *item = &comparison->differences[i];
        document_item(document, "%s, %s: %s in A, %s in B", item->group, item->name,
                      item->values[SIDE_A], item->values[SIDE_B]);
    }
}

void comparison_write_text(struct comparison *comparison, bool markdown, FILE *out)
{
    struct document document = {.out = out, .markdown = markdown};
    document_heading(&document, "B against A");
    document_item(&document, "A: %s", comparison_describe_side(comparison, SIDE_A));
    document_item(&document, "B: %s", comparison_describe_side(comparison, SIDE_B));
    write_figures(&document, comparison);
    document_paragraph(&document, "%s", comparison->coverage);
    write_differences(&document, comparison);
    for (size_t i = 0; i < comparison->warning_count; i++)
        document_paragraph(&document, "Warning: %s", comparison->warnings[i]);
    if (comparison->limit_note != NULL)
        document_paragraph(&document, "%s %s", comparison->limit_exceeded ? "Failed." : "Passed.",
                           comparison->limit_note);
    document_paragraph(&document, "%s", tpcc_workload_rules.disclaimer);
}
