#include "controller/live/events.h"

#include <stdlib.h>
#include <string.h>

void events_add(struct events *events, const char *text)
{
    struct event *event = &events->latest[events->count++ % KEPT_EVENTS];
    free(event->text);
    event->unix_s = time(NULL);
    event->text = text_make_printable(text_format("%s", text), true);
}

// The number of the first among the latest `wanted` events that are still kept.
static uint64_t first_of_latest(const struct events *events, uint64_t wanted)
{
    uint64_t kept = wanted < KEPT_EVENTS ? wanted : KEPT_EVENTS;
    return events->count > kept ? events->count - kept : 0;
}

void events_print_new(struct events *events, struct text *out)
{
    uint64_t first = first_of_latest(events, events->count - events->printed);
    uint64_t dropped = first - events->printed;
    if (dropped)
        text_add(out, "(%s earlier line%s left out)\n", text_count(dropped).text,
                 text_plural(dropped));
    for (uint64_t number = first; number < events->count; number++)
        text_add(out, "%s\n", events->latest[number % KEPT_EVENTS].text);
    events->printed = events->count;
}

static void draw_event(const struct event *event, struct canvas *canvas)
{
    struct tm local = {0};
    localtime_r(&event->unix_s, &local);
    canvas_print(canvas, STYLE_FAINT, "%02d:%02d:%02d ", local.tm_hour, local.tm_min, local.tm_sec);
    // The program's name in front of a warning says nothing here, and columns are scarce.
    const char *after_program = strchr(event->text, ':');
    bool warns = after_program && strstr(after_program, ": warning: ") == after_program;
    const char *text = warns ? after_program + strlen(": ") : event->text;
    canvas_print(canvas, warns ? STYLE_WARNING : STYLE_PLAIN, "%.*s", (int)strcspn(text, "\n"),
                 text);
    canvas_finish_row(canvas, STYLE_PLAIN);
}

void events_draw(const struct events *events, struct canvas *canvas)
{
    int room = canvas->rows - canvas->row - 1;
    if (room < 1)
        return;
    canvas_print(canvas, STYLE_HEADING, "Events");
    canvas_finish_row(canvas, STYLE_HEADING);
    for (uint64_t number = first_of_latest(events, (uint64_t)room); number < events->count;
         number++)
        draw_event(&events->latest[number % KEPT_EVENTS], canvas);
}

void events_fini(struct events *events)
{
    for (size_t i = 0; i < KEPT_EVENTS; i++)
        free(events->latest[i].text);
}
