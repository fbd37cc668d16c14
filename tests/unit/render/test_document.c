#include "controller/render/document.h"
#include "tests/unit/testing.h"

static const char foreign[] = "<b>*x*|\"'&\x1b[2J\n";

// The caller frees the result.
static char *written(const struct document *document, enum document_format format)
{
    char *text = NULL;
    size_t length = 0;
    FILE *out = open_memstream(&text, &length);
    document_write(document, format, out);
    assert_int_equal(fclose(out), 0);
    return text;
}

static void assert_written(const struct document *document, enum document_format format,
                           const char *expected)
{
    char *text = written(document, format);
    assert_string_equal(text, expected);
    free(text);
}

static size_t occurrences(const struct document *document, enum document_format format,
                          const char *wanted)
{
    char *text = written(document, format);
    size_t count = 0;
    for (const char *at = text; (at = strstr(at, wanted)); at++)
        count++;
    free(text);
    return count;
}

TEST(foreign_text_stays_text_in_every_block_and_back_end)
{
    struct document document = {.page_title = foreign, .page_subtitle = foreign};
    document_heading(&document, "%s", foreign);
    document_paragraph(&document, "%s", foreign);
    document_note(&document, "%s", foreign);
    document_item(&document, "%s", foreign);
    document_banner(&document, TONE_BAD, foreign, "%s", foreign);
    struct table *table = document_table(&document, (const char *[]){foreign, NULL});
    table_cell(table, "%s", foreign);
    table_badge(table, TONE_GOOD, foreign);
    table_fact(document_facts(&document), foreign, "%s", foreign);
    document_footer(&document, foreign);
    assert_int_equal(occurrences(&document, DOCUMENT_TEXT, "<b>*x*|\"'&?[2J?"), 12);
    assert_int_equal(occurrences(&document, DOCUMENT_MARKDOWN, "\\<b\\>\\*x\\*\\|\"'\\&?\\[2J?"),
                     12);

    document_code(&document, foreign);
    document_section(&document, foreign, foreign);
    document_tile(&document, foreign, foreign, "%s", foreign);
    struct chart chart = {
        .title = foreign,
        .caption = foreign,
        .x = {.title = foreign},
        .y = {.title = foreign},
        .count = 1,
        .labels = (const char *[]){foreign},
        .series = {{foreign, (double[]){1}}},
        .marks = &(struct mark){MARK_LOST_AGENT, 0, 0, foreign},
        .mark_count = 1,
    };
    document_chart(&document, &chart);
    // The page's title appears twice, and so does the chart's picture.
    assert_int_equal(occurrences(&document, DOCUMENT_HTML, "&#60;b&#62;*x*|&#34;&#39;&#38;?[2J?"),
                     3 + 12 + 6 + 2 + 2 * 6);
    assert_int_equal(occurrences(&document, DOCUMENT_HTML, "<b>"), 0);
    document_fini(&document);
}

TEST(markdown_makes_no_list_code_or_link_of_a_paragraph)
{
    struct document document = {0};
    const char *texts[] = {"- a", "12. b", "    c", "http://d www.e"};
    for (size_t i = 0; i < ARRAY_LENGTH(texts); i++)
        document_paragraph(&document, "%s", texts[i]);
    assert_written(&document, DOCUMENT_MARKDOWN, "\\- a\n\n12\\. b\n\nc\n\nhttp\\://d www\\.e\n");
    document_fini(&document);
}

TEST(a_summary_leaves_out_detail_and_a_page_the_short_forms)
{
    struct document document = {.page_title = "title"};
    document_section(&document, "id", "a-section");
    document_tile(&document, "a-tile", "1", "%s", "");
    document_paragraph(&document, "in-both");
    document.shown_in = IN_PAGE;
    document_paragraph(&document, "in-page");
    document.shown_in = IN_SUMMARY;
    document_item(&document, "in-summary");

    assert_written(&document, DOCUMENT_TEXT, "in-both\n  - in-summary\n");
    assert_written(&document, DOCUMENT_MARKDOWN, "in-both\n\n- in-summary\n");
    const char *on_page[] = {"a-section", "a-tile", "in-both", "in-page", "</section>"};
    for (size_t i = 0; i < ARRAY_LENGTH(on_page); i++)
        assert_int_equal(occurrences(&document, DOCUMENT_HTML, on_page[i]), 1);
    assert_int_equal(occurrences(&document, DOCUMENT_HTML, "in-summary"), 0);
    document_fini(&document);
}

TEST(tables_align_by_characters_and_fold_only_on_a_page)
{
    struct document document = {.page_title = "title"};
    struct table *table =
        document_table(&document, (const char *[]){"name", "+>detail", "->count", NULL});
    table->rows_in_view = 1;
    table_cell(table, "Zürich");
    table_count(table, 7);
    table_count(table, 1234567);
    table_cell(table, "x");
    table_end_row(table);

    assert_written(&document, DOCUMENT_TEXT,
                   "name        count\n"
                   "Zürich  1,234,567\n"
                   "x               -\n");
    assert_written(&document, DOCUMENT_MARKDOWN,
                   "| name | count |\n|---|--:|\n| Zürich | 1,234,567 |\n| x | - |\n");
    assert_int_equal(occurrences(&document, DOCUMENT_HTML, "<td class=\"n\">7</td>"), 1);
    assert_int_equal(occurrences(&document, DOCUMENT_HTML, "1,234,567"), 0);
    assert_int_equal(occurrences(&document, DOCUMENT_HTML, ">count<"), 0);
    assert_int_equal(occurrences(&document, DOCUMENT_HTML, "<summary>1 more</summary>"), 1);
    document_fini(&document);
}

TEST(text_wraps_at_80_columns_under_its_indent)
{
    struct document document = {0};
    document_item(&document, "%074d a b", 0);
    char *expected = text_format("  - %074d a\n    b\n", 0);
    assert_written(&document, DOCUMENT_TEXT, expected);
    free(expected);
    document_fini(&document);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(foreign_text_stays_text_in_every_block_and_back_end),
        cmocka_unit_test(markdown_makes_no_list_code_or_link_of_a_paragraph),
        cmocka_unit_test(a_summary_leaves_out_detail_and_a_page_the_short_forms),
        cmocka_unit_test(tables_align_by_characters_and_fold_only_on_a_page),
        cmocka_unit_test(text_wraps_at_80_columns_under_its_indent),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
