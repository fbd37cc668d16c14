#include "common/base/interrupt.h"

#include "common/base/exit_status.h"
#include "common/base/log.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

static sigset_t watched_signals;
static atomic_bool requested;
static int requested_fd = -1;
static pthread_mutex_t cleanups_lock = PTHREAD_MUTEX_INITIALIZER;
static struct interrupt_cleanup *newest_cleanup;

__attribute__((noreturn)) static void exit_at_once(void)
{
    // The lock is never released, so that no other thread can remove and free a clean-up while it
    // runs.
    pthread_mutex_lock(&cleanups_lock);
    for (struct interrupt_cleanup *cleanup = newest_cleanup; cleanup; cleanup = cleanup->older)
        cleanup->run(cleanup->context);
    _exit(STATUS_INTERRUPTED);
}

static void *await_signals(void *unused __attribute__((unused)))
{
    int signal_number;
    while (sigwait(&watched_signals, &signal_number) == 0) {
        if (!atomic_exchange(&requested, true))
            eventfd_write(requested_fd, 1);
        else if (signal_number != SIGHUP)
            exit_at_once();
    }
    return NULL;
}

void interrupt_watch(void)
{
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    sigemptyset(&watched_signals);
    sigaddset(&watched_signals, SIGINT);
    sigaddset(&watched_signals, SIGTERM);
    // If SIGHUP is already ignored, as under nohup, leave it so: closing the terminal must not end
    // the run.
    struct sigaction on_hangup;
    if (sigaction(SIGHUP, NULL, &on_hangup) == 0 && on_hangup.sa_handler != SIG_IGN)
        sigaddset(&watched_signals, SIGHUP);
    pthread_sigmask(SIG_BLOCK, &watched_signals, NULL);

    pthread_t thread;
    requested_fd = eventfd(0, EFD_CLOEXEC);
    int failure = requested_fd < 0 ? errno : pthread_create(&thread, NULL, await_signals, NULL);
    if (requested_fd < 0 || failure) {
        log_error("cannot watch for signals: %s; raise the limits shown by ulimit -n and -u",
                  strerror(failure));
        _exit(STATUS_FAILED);
    }
    pthread_detach(thread);
}

bool interrupt_requested(void)
{
    return atomic_load(&requested);
}

int interrupt_fd(void)
{
    return requested_fd;
}

void interrupt_add_cleanup(struct interrupt_cleanup *cleanup)
{
    pthread_mutex_lock(&cleanups_lock);
    cleanup->older = newest_cleanup;
    newest_cleanup = cleanup;
    pthread_mutex_unlock(&cleanups_lock);
}

void interrupt_remove_cleanup(struct interrupt_cleanup *cleanup)
{
    pthread_mutex_lock(&cleanups_lock);
    struct interrupt_cleanup **link = &newest_cleanup;
    while (*link && *link != cleanup)
        link = &(*link)->older;
    if (*link)
        *link = cleanup->older;
    pthread_mutex_unlock(&cleanups_lock);
}
