#include "controller/render/markup.h"

#include "common/base/text.h"
#include "controller/verdict/verdict.h"
#include "controller/workloads/tpcc/rules.h"
#include "hover.js.h"
#include "page.css.h"

#include <mbedtls/base64.h>
#include <mbedtls/md.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

static const struct {
    const char *css_class;
    const char *symbol;
} tones[] = {
    [TONE_NEUTRAL] = {"neutral", "&#8211;"},
    [TONE_GOOD] = {"good", "&#10003;"},
    [TONE_CAUTION] = {"caution", "!"},
    [TONE_BAD] = {"bad", "&#10005;"},
};

void html_text(FILE *out, const char *text)
{
    char *printable = text_make_printable(text_format("%s", text), false);
    for (const char *at = printable; *at != '\0'; at++) {
        if (strchr("<>&\"'", *at) != NULL)
            fprintf(out, "&#%d;", *at);
        else
            fputc(*at, out);
    }
    free(printable);
}

__attribute__((format(printf, 4, 0))) static void
write_element(FILE *out, const char *tag, const char *css_class, const char *format, va_list values)
{
    struct text text = {0};
    text_add_arguments(&text, format, values);
    if (css_class != NULL)
        fprintf(out, "<%s class=\"%s\">", tag, css_class);
    else
        fprintf(out, "<%s>", tag);
    html_text(out, text.bytes);
    fprintf(out, "</%s>", tag);
    free(text.bytes);
}

void html_element(FILE *out, const char *tag, const char *css_class, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    write_element(out, tag, css_class, format, values);
    va_end(values);
}

// The browser then loads nothing from anywhere, and runs no script but ours.
static void write_content_policy(FILE *out)
{
    unsigned char digest[32] = {0};
    unsigned char encoded[48] = {0};
    size_t length = 0;
    mbedtls_md(mbedtls_md_info_from_type(MBEDTLS_MD_SHA256), (const unsigned char *)HOVER_JS,
               strlen(HOVER_JS), digest);
    mbedtls_base64_encode(encoded, sizeof encoded, &length, digest, sizeof digest);
    fprintf(out,
            "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
            "style-src 'unsafe-inline'; script-src 'sha256-%s'\">\n",
            (const char *)encoded);
}

// Hatching tells areas apart where colour cannot.
static void write_patterns(FILE *out)
{
    static const int angles[] = {45, 135, 90};
    fputs("<svg class=\"patterns\" aria-hidden=\"true\"><defs>", out);
    for (size_t i = 0; i < ARRAY_LENGTH(angles); i++)
        fprintf(out,
                "<pattern id=\"hatch%zu\" width=\"6\" height=\"6\" patternUnits=\"userSpaceOnUse\" "
                "patternTransform=\"rotate(%d)\"><path d=\"M3 0V6\"/></pattern>",
                i, angles[i]);
    fputs("</defs></svg>\n", out);
}

void html_page_begin(FILE *out, const char *title, const char *subtitle)
{
    fputs("<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
          "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n",
          out);
    write_content_policy(out);
    html_element(out, "title", NULL, "%s", title);
    fprintf(out, "\n<style>\n%s</style>\n</head>\n<body>\n", PAGE_CSS);
    write_patterns(out);
    fputs("<main>\n<header><p class=\"brand\">orderstorm</p>", out);
    html_element(out, "h1", NULL, "%s", title);
    if (subtitle != NULL)
        html_element(out, "p", "subtitle", "%s", subtitle);
    fputs("</header>\n", out);
}

void html_page_end(FILE *out)
{
    html_element(out, "footer", NULL, "%s", tpcc_workload_rules.disclaimer);
    fprintf(out, "\n</main>\n<script>%s</script>\n</body>\n</html>\n", HOVER_JS);
}

void html_section_begin(FILE *out, const char *id, const char *title)
{
    fprintf(out, "<section id=\"%s\">", id);
    html_element(out, "h2", NULL, "%s", title);
}

void html_section_end(FILE *out)
{
    fputs("</section>\n", out);
}

void html_group_begin(FILE *out, const char *css_class)
{
    fprintf(out, "<div class=\"%s\">", css_class);
}

void html_group_end(FILE *out)
{
    fputs("</div>\n", out);
}

void html_details_begin(FILE *out, const char *format, ...)
{
    fputs("<details>", out);
    va_list values;
    va_start(values, format);
    write_element(out, "summary", NULL, format, values);
    va_end(values);
}

void html_details_end(FILE *out)
{
    fputs("</details>\n", out);
}

void html_tile(FILE *out, const char *name, const char *value, const char *remark)
{
    html_group_begin(out, "tile");
    html_element(out, "span", NULL, "%s", name);
    html_element(out, "strong", NULL, "%s", value);
    html_element(out, "small", NULL, "%s", remark);
    html_group_end(out);
}

void html_banner(FILE *out, enum tone tone, const char *headline, const char *detail)
{
    fprintf(out, "<p class=\"banner %s\"><i>%s</i><span>", tones[tone].css_class,
            tones[tone].symbol);
    html_element(out, "strong", NULL, "%s", headline);
    fputc(' ', out);
    html_text(out, detail);
    fputs("</span></p>\n", out);
}

void html_table_begin(FILE *out, const char *const *headings)
{
    if (headings == NULL) {
        fputs("<div class=\"table\"><table class=\"facts\"><tbody>", out);
        return;
    }
    fputs("<div class=\"table\"><table><thead><tr>", out);
    for (; *headings != NULL; headings++) {
        bool numeric = **headings == '>';
        html_element(out, "th", numeric ? "n" : NULL, "%s", *headings + numeric);
    }
    fputs("</thead><tbody>", out);
}

void html_table_end(FILE *out)
{
    fputs("</tbody></table></div>\n", out);
}

void html_row_begin(FILE *out)
{
    fputs("\n<tr>", out);
}

void html_cell(FILE *out, const char *text)
{
    html_element(out, "td", NULL, "%s", text);
}

void html_number_cell(FILE *out, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    write_element(out, "td", "n", format, values);
    va_end(values);
}

void html_badge_cell(FILE *out, enum tone tone, const char *text)
{
    fprintf(out, "<td><span class=\"badge %s\"><i>%s</i>", tones[tone].css_class,
            tones[tone].symbol);
    html_text(out, text);
    fputs("</span></td>", out);
}

void html_fact(FILE *out, const char *name, const char *format, ...)
{
    html_row_begin(out);
    html_element(out, "th", NULL, "%s", name);
    va_list values;
    va_start(values, format);
    write_element(out, "td", NULL, format, values);
    va_end(values);
}
