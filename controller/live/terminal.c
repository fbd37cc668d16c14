#include "controller/live/terminal.h"

#include "common/base/clock.h"
#include "common/base/interrupt.h"
#include "common/base/memory.h"

#include <curses.h>
#include <fcntl.h>
#include <locale.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

// The whole screen is repainted this often, because other programs, such as ssh, may write to the
// terminal without ncurses knowing.
#define REPAINT_PERIOD_NS (3 * NS_PER_S)

enum {
    RESCUE_ATTEMPTS = 50,
    RESCUE_PAUSE_MS = 10,
};

static const int fatal_signals[] = {SIGQUIT, SIGABRT, SIGSEGV, SIGBUS,  SIGFPE,
                                    SIGILL,  SIGXCPU, SIGALRM, SIGUSR1, SIGUSR2};
// newterm installs handlers for these signals that would call ncurses from any thread, so the
// earlier handlers are put back.
static const int ncurses_signals[] = {SIGINT, SIGTERM, SIGTSTP, SIGWINCH};

struct full_screen {
    atomic_bool taken;
    atomic_bool entered;
    atomic_bool suspend_requested;
    FILE *stream;
    SCREEN *screen;
    locale_t locale;
    bool colour;
    int64_t repaint_at_ns;
    struct sigaction earlier_actions[NSIG];
    struct interrupt_cleanup cleanup;
    // All that rescue() needs, prepared so that a signal handler can use it.
    int stream_fd;
    struct termios shell_modes;
    char leave_sequence[256];
};

static struct full_screen the_terminal;

// Restores the terminal from any thread or signal handler, without ncurses and within a deadline.
static void rescue(void)
{
    struct full_screen *terminal = &the_terminal;
    if (!atomic_exchange(&terminal->entered, false))
        return;
    dup2(open("/dev/null", O_WRONLY | O_CLOEXEC), terminal->stream_fd);
    int tty = open("/dev/tty", O_WRONLY | O_NONBLOCK | O_CLOEXEC);
    if (tcgetpgrp(tty) != getpgrp())
        return;
    tcsetattr(tty, TCSANOW, &terminal->shell_modes);
    const char *rest = terminal->leave_sequence;
    for (int attempt = 0; *rest && attempt < RESCUE_ATTEMPTS; attempt++) {
        ssize_t written = write(tty, rest, strlen(rest));
        if (written > 0)
            rest += written;
        else
            poll(NULL, 0, RESCUE_PAUSE_MS);
    }
}

static void rescue_on_interrupt(void *context)
{
    (void)context;
    rescue();
}

static void rescue_on_signal(int signal_number)
{
    rescue();
    sigaction(signal_number, &the_terminal.earlier_actions[signal_number], NULL);
    raise(signal_number);
}

static void request_suspension(int signal_number)
{
    (void)signal_number;
    atomic_store(&the_terminal.suspend_requested, true);
}

static void catch_signal(struct full_screen *terminal, int signal_number, void (*handler)(int))
{
    struct sigaction *earlier = &terminal->earlier_actions[signal_number];
    sigaction(signal_number, NULL, earlier);
    if (earlier->sa_handler != SIG_IGN)
        sigaction(signal_number,
                  &(struct sigaction){.sa_handler = handler, .sa_flags = SA_RESTART | SA_ONSTACK},
                  NULL);
}

static void release_signal(struct full_screen *terminal, int signal_number)
{
    sigaction(signal_number, &terminal->earlier_actions[signal_number], NULL);
}

static void guard(struct full_screen *terminal)
{
    static bool guards_exit;
    if (!guards_exit)
        guards_exit = atexit(rescue) == 0;
    for (size_t i = 0; i < ARRAY_LENGTH(fatal_signals); i++)
        catch_signal(terminal, fatal_signals[i], rescue_on_signal);
    catch_signal(terminal, SIGTSTP, request_suspension);
    terminal->cleanup = (struct interrupt_cleanup){.run = rescue_on_interrupt};
    interrupt_add_cleanup(&terminal->cleanup);
}

static void unguard(struct full_screen *terminal)
{
    interrupt_remove_cleanup(&terminal->cleanup);
    release_signal(terminal, SIGTSTP);
    for (size_t i = 0; i < ARRAY_LENGTH(fatal_signals); i++)
        release_signal(terminal, fatal_signals[i]);
}

static const char *capability(const char *name)
{
    const char *sequence = tigetstr(name);
    return sequence ? sequence : "";
}

// Builds the escape sequence that restores the terminal from its terminfo capabilities. It strips
// their delays ("$<2>"), which only tputs understands.
static void prepare_leave_sequence(struct full_screen *terminal)
{
    char *sequence = terminal->leave_sequence;
    snprintf(sequence, sizeof terminal->leave_sequence, "%s%s\r\n%s", capability("sgr0"),
             capability("cnorm"), capability("rmcup"));
    for (char *start, *end; (start = strstr(sequence, "$<")) && (end = strchr(start, '>'));)
        memmove(start, end + 1, strlen(end + 1) + 1);
}

static bool in_foreground(void)
{
    return tcgetpgrp(STDERR_FILENO) == getpgrp();
}

// Starts ncurses with the user's locale, which is set for this thread alone, because the rest of
// the program must format numbers in the "C" locale.
static bool start_ncurses(struct full_screen *terminal)
{
    terminal->locale = newlocale(LC_CTYPE_MASK, "", (locale_t)0);
    if (terminal->locale)
        uselocale(terminal->locale);
    for (size_t i = 0; i < ARRAY_LENGTH(ncurses_signals); i++)
        sigaction(ncurses_signals[i], NULL, &terminal->earlier_actions[ncurses_signals[i]]);
    use_env(FALSE); // $LINES and $COLUMNS go stale when the window is resized
    terminal->screen = newterm(NULL, terminal->stream, terminal->stream);
    for (size_t i = 0; i < ARRAY_LENGTH(ncurses_signals); i++)
        release_signal(terminal, ncurses_signals[i]);
    return terminal->screen && *capability("cup");
}

static void stop_ncurses(struct full_screen *terminal)
{
    if (terminal->screen) {
        if (!isendwin())
            endwin();
        delscreen(terminal->screen);
    }
    if (terminal->locale) {
        uselocale(LC_GLOBAL_LOCALE);
        freelocale(terminal->locale);
    }
    (void)fclose(terminal->stream);
    atomic_store(&terminal->taken, false);
}

struct full_screen *terminal_open(void)
{
    struct full_screen *terminal = &the_terminal;
    if (!in_foreground() || atomic_exchange(&terminal->taken, true))
        return NULL;
    terminal->stream_fd = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO);
    terminal->stream = fdopen(terminal->stream_fd, "w");
    if (!terminal->stream) {
        atomic_store(&terminal->taken, false);
        return NULL;
    }
    tcgetattr(terminal->stream_fd, &terminal->shell_modes);
    if (!start_ncurses(terminal)) {
        stop_ncurses(terminal);
        return NULL;
    }
    prepare_leave_sequence(terminal);
    atomic_store(&terminal->entered, true);
    guard(terminal);
    typeahead(-1);
    curs_set(0);
    leaveok(stdscr, TRUE);
    terminal->colour = canvas_prepare_colours();
    return terminal;
}

static void leave(struct full_screen *terminal)
{
    if (!isendwin())
        endwin();
    atomic_store(&terminal->entered, false);
}

void terminal_close(struct full_screen *terminal)
{
    if (!terminal)
        return;
    leave(terminal);
    unguard(terminal);
    stop_ncurses(terminal);
}

static void suspend(struct full_screen *terminal)
{
    leave(terminal);
    release_signal(terminal, SIGTSTP);
    raise(SIGTSTP);
    catch_signal(terminal, SIGTSTP, request_suspension);
}

static void follow_window_size(const struct full_screen *terminal)
{
    struct winsize size;
    if (ioctl(terminal->stream_fd, TIOCGWINSZ, &size) != 0 || !size.ws_row || !size.ws_col)
        return;
    if (is_term_resized(size.ws_row, size.ws_col)) {
        resize_term(size.ws_row, size.ws_col);
        clearok(curscr, TRUE);
    }
}

bool terminal_begin_frame(struct full_screen *terminal, struct canvas *canvas)
{
    if (atomic_exchange(&terminal->suspend_requested, false))
        suspend(terminal);
    if (!in_foreground()) {
        leave(terminal);
        return false;
    }
    follow_window_size(terminal);
    *canvas = canvas_begin(terminal->colour);
    return true;
}

void terminal_end_frame(struct full_screen *terminal)
{
    atomic_store(&terminal->entered, true);
    if (clock_now_ns() >= terminal->repaint_at_ns) {
        redrawwin(stdscr);
        terminal->repaint_at_ns = clock_now_ns() + REPAINT_PERIOD_NS;
    }
    refresh();
}
