#include "controller/render/document.h"
#include "controller/search/conclusion.h"
#include "controller/search/pages.h"
#include "controller/workloads/tpcc/rules.h"

void search_write_text(struct search *search, bool markdown, FILE *out)
{
    struct document document = {.out = out, .markdown = markdown};
    struct conclusion conclusion = conclusion_of(search);
    document_heading(&document, "%s", conclusion.headline);
    document_paragraph(&document, "%s", conclusion.detail);

    struct table table = table_titled(STEP_TEXT_COLUMNS, step_titles);
    for (size_t i = 0; i < search->step_count; i++) {
        struct step_cells cells = step_cells(search, &search->steps[i]);
        for (size_t column = 0; column < STEP_COLUMNS; column++)
            table_cell(&table, "%s", cells.texts[column]);
    }
    document_table(&document, &table);
    document_paragraph(&document, "Latencies are New-Order's. %s", conclusion.pass_mark);
    for (size_t i = 0; i < search->step_count; i++) {
        if (search->steps[i].outcome != STEP_PASSED)
            document_item(&document, "%s: %s", search->steps[i].folder, search->steps[i].reason);
    }
    document_paragraph(&document, "%s", tpcc_workload_rules.disclaimer);
    document_paragraph(&document, "Result folder: %s", search->folder);
}
