#include "controller/compare/wording.h"

#include <math.h>

enum tone judgement_tone(enum judgement judgement)
{
    if (judgement == BETTER)
        return TONE_GOOD;
    return judgement == WORSE ? TONE_BAD : judgement == TOO_NOISY ? TONE_CAUTION : TONE_NEUTRAL;
}

void judgement_add_tile(struct document *document, const char *name,
                        const struct judged_change *judged)
{
    if (judged->judgement == NOT_JUDGED)
        document_tile(document, name, "Not judged", "%s",
                      judged->difference.has_interval ? "only a lower bound is known"
                                                      : "too little data");
    else if (judged->judgement == NO_CLEAR_DIFFERENCE || judged->judgement == TOO_NOISY)
        document_tile(document, name, judged->judgement == TOO_NOISY ? "Too noisy" : "Not clear",
                      "%s", interval_text(judged->difference).text);
    else
        document_tile(document, name, comparison_change_text(judged->difference.change).text,
                      "%s: %s", judgement_name(judged->judgement),
                      interval_text(judged->difference).text);
}

struct short_text interval_text(struct difference difference)
{
    struct short_text result = {"very wide"};
    bool spans_zero = difference.low < 0 && difference.high > 0;
    if (!difference.has_interval)
        return (struct short_text){"too few samples"};
    if (spans_zero && (difference.low < -0.999 || difference.high >= 100))
        return result;
    if (isinf(difference.high) || (difference.low == -1 && difference.high > -1)) {
        snprintf(
            result.text, sizeof result.text, "%.12s or beyond",
            comparison_change_text(isinf(difference.high) ? difference.low : difference.high).text);
        return result;
    }
    snprintf(result.text, sizeof result.text, "%.12s to %.12s",
             comparison_change_text(difference.low).text,
             comparison_change_text(difference.high).text);
    return result;
}

struct short_text comparison_change_text(double change)
{
    struct short_text result;
    if (change >= 9)
        snprintf(result.text, sizeof result.text, "%.20sx",
                 text_count((uint64_t)round(fmin(1 + change, 1e9))).text);
    else
        snprintf(result.text, sizeof result.text, "%+.*f%%", change < 1 ? 1 : 0, 100 * change);
    return result;
}

static const char *value_in_words(const struct listed_figure *listed, struct figure_value value,
                                  const char *label, struct arena *arena)
{
    return arena_format(arena, "%s%s%s", value_text(listed->figure.row->unit, value).text,
                        label ? " with " : "", label ? label : "");
}

const char *change_in_words(const struct listed_figure *listed, struct figure_value before,
                            const char *before_label, struct figure_value after,
                            const char *after_label, struct arena *arena)
{
    const char *verb = after.least > before.most   ? "rose"
                       : after.most < before.least ? "fell"
                                                   : "went";
    return arena_format(arena, "%s %s from %s to %s", listed->subject, verb,
                        value_in_words(listed, before, before_label, arena),
                        value_in_words(listed, after, after_label, arena));
}

void warnings_add_to_document(struct document *document, const char *const *warnings, size_t count)
{
    if (count == 0)
        return;
    document_banner(document, TONE_CAUTION, "Warning:", "%s%s%s%s", warnings[0],
                    count > 1 ? " " : "", count > 1 ? warnings[1] : "", count > 2 ? " Also:" : "");
    for (size_t i = 2; i < count; i++)
        document_item(document, "%s", warnings[i]);
}
