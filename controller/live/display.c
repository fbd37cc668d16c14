#include "controller/live/display.h"

#include "common/base/clock.h"
#include "common/base/log.h"
#include "controller/live/terminal.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

void events_add(struct events *events, const char *text)
{
    struct event *event = &events->latest[events->count++ % KEPT_EVENTS];
    free(event->text);
    event->unix_s = time(NULL);
    event->text = text_make_printable(text_format("%s", text), true);
}

// Returns the sequence number of the oldest of the latest `wanted` log lines, or of the oldest line
// that is still kept if that is later.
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

#define FRAME_PERIOD_NS (250 * NS_PER_MS)
// If the display's source prints its own progress lines, the display waits this long for an overdue
// one before it prints one itself.
#define LINE_GRACE_NS (2 * NS_PER_S)
#define CLOSING_PATIENCE_NS (5 * NS_PER_S)

struct display {
    struct display_source source;
    bool plain;
    bool is_hidden;
    bool started;
    bool has_thread;
    pthread_t thread;
    int64_t line_period_ns;
    int64_t next_line_ns;

    pthread_mutex_t lock;
    pthread_cond_t changed;
    struct events events;
    bool prints_lines; // plain lines are being printed instead of the full screen
    bool closing;      // the display is being freed, so `source` must no longer be used
    bool closed;       // the display's thread has finished writing
    bool abandoned;    // nobody waits for the thread, so it frees the display itself
};

struct display *display_new(const struct view_settings *settings, struct display_source source)
{
    struct display *display = memory_new(1, sizeof *display);
    display->source = source;
    display->is_hidden = settings->is_hidden;
    display->plain = settings->plain || settings->line_period_ns > 0;
    display->line_period_ns = view_line_period_ns(settings);
    pthread_mutex_init(&display->lock, NULL);
    pthread_cond_init(&display->changed, NULL);
    return display;
}

static void destroy(struct display *display)
{
    events_fini(&display->events);
    pthread_cond_destroy(&display->changed);
    pthread_mutex_destroy(&display->lock);
    free(display);
}

void display_lock(struct display *display)
{
    pthread_mutex_lock(&display->lock);
}

void display_unlock(struct display *display)
{
    pthread_mutex_unlock(&display->lock);
}

void display_begin_period(struct display *display)
{
    display->next_line_ns = clock_now_ns() + display->line_period_ns +
                            (display->source.brings_lines ? LINE_GRACE_NS : 0);
}

void display_add_line(struct display *display, const char *line)
{
    if (display->prints_lines)
        events_add(&display->events, line);
    display_begin_period(display);
}

static void await_change(struct display *display, int64_t deadline_ns)
{
    struct timespec deadline = clock_timespec(deadline_ns);
    pthread_cond_clockwait(&display->changed, &display->lock, CLOCK_MONOTONIC, &deadline);
}

// This bypasses stdio, because a blocked write would hold stderr's lock and so block every other
// thread that uses it.
static void write_to_standard_error(const char *bytes, size_t length)
{
    while (length > 0) {
        ssize_t written = write(STDERR_FILENO, bytes, length);
        if (written >= 0) {
            bytes += written;
            length -= (size_t)written;
        } else if (errno == EAGAIN) {
            poll(&(struct pollfd){.fd = STDERR_FILENO, .events = POLLOUT}, 1, -1);
        } else if (errno != EINTR) {
            return;
        }
    }
}

static void print_lines(struct display *display)
{
    struct text out = {0};
    display_lock(display);
    display->prints_lines = true;
    events_print_new(&display->events, &out);
    if (!display->closing && clock_now_ns() >= display->next_line_ns) {
        struct text line = {0};
        display->source.describe(display->source.state, &line);
        if (line.bytes)
            text_add(&out, "%s\n", text_make_printable(line.bytes, true));
        free(line.bytes);
        while (display->next_line_ns <= clock_now_ns())
            display->next_line_ns += display->line_period_ns;
    }
    display_unlock(display);
    if (out.bytes)
        write_to_standard_error(out.bytes, strlen(out.bytes));
    free(out.bytes);
}

static bool draw_frame(struct display *display, struct full_screen *terminal)
{
    struct canvas canvas;
    if (!terminal || !terminal_begin_frame(terminal, &canvas))
        return false;
    display_lock(display);
    display->prints_lines = false;
    if (!display->closing) {
        display->source.draw(display->source.state, &canvas);
        events_draw(&display->events, &canvas);
    }
    display_unlock(display);
    terminal_end_frame(terminal);
    return true;
}

static bool await_next_frame(struct display *display)
{
    display_lock(display);
    if (!display->closing)
        await_change(display, clock_now_ns() + FRAME_PERIOD_NS);
    bool goes_on = !display->closing;
    display_unlock(display);
    return goes_on;
}

static void *show(void *context)
{
    struct display *display = context;
    // Leaving the full screen from the background must not stop the whole process.
    sigset_t blocked;
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGTTOU);
    pthread_sigmask(SIG_BLOCK, &blocked, NULL);

    // The first frame comes late, so that a very short job does not make the screen flash.
    struct full_screen *terminal = NULL;
    bool wants_terminal = !display->plain;
    while (await_next_frame(display)) {
        if (wants_terminal)
            terminal = terminal_open();
        wants_terminal = false;
        if (!draw_frame(display, terminal))
            print_lines(display);
    }
    terminal_close(terminal);
    print_lines(display);

    display_lock(display);
    display->closed = true;
    bool abandoned = display->abandoned;
    pthread_cond_broadcast(&display->changed);
    display_unlock(display);
    if (abandoned)
        destroy(display);
    return NULL;
}

static void take_log_line(void *context, const char *line)
{
    struct display *display = context;
    display_lock(display);
    events_add(&display->events, line);
    display_unlock(display);
}

void display_start(struct display *display)
{
    if (display->started || display->is_hidden)
        return;
    display->started = true;
    display_begin_period(display);
    int failure = pthread_create(&display->thread, NULL, show, display);
    display->has_thread = failure == 0;
    if (display->has_thread)
        log_divert(take_log_line, display);
    else
        log_warning("cannot show progress: %s", strerror(failure));
}

// Ends the display's thread. Returns false if the thread is still blocked in a write, in which case
// it frees the display itself later.
static bool stop_thread(struct display *display)
{
    pthread_t thread = display->thread;
    bool must_wait = isatty(STDOUT_FILENO);
    int64_t deadline_ns = clock_now_ns() + CLOSING_PATIENCE_NS;
    log_divert(NULL, NULL);

    display_lock(display);
    display->closing = true;
    pthread_cond_broadcast(&display->changed);
    while (!display->closed && clock_now_ns() < deadline_ns)
        await_change(display, deadline_ns);
    bool abandoned = !display->closed && !must_wait;
    display->abandoned = abandoned;
    display_unlock(display);

    if (abandoned)
        pthread_detach(thread);
    else
        pthread_join(thread, NULL);
    return !abandoned;
}

void display_free(struct display *display)
{
    if (!display->has_thread || stop_thread(display))
        destroy(display);
}
