#include "common/wire/bounded.h"

#include "common/base/memory.h"
#include "common/wire/descriptors.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

struct errand {
    int (*call)(void *argument);
    atomic_int result;
    atomic_int holders;
    int done_fd;
    max_align_t argument[];
};

static void let_go(struct errand *errand)
{
    if (atomic_fetch_sub(&errand->holders, 1) > 1)
        return;
    close(errand->done_fd);
    free(errand);
}

static void *run(void *context)
{
    struct errand *errand = context;
    errand->result = errand->call(errand->argument);
    eventfd_write(errand->done_fd, 1);
    let_go(errand);
    return NULL;
}

int bounded_call(int (*call)(void *argument), const void *argument, size_t argument_bytes,
                 int64_t deadline_ns, int cancel_fd)
{
    struct errand *errand = memory_new(1, sizeof *errand + argument_bytes);
    errand->call = call;
    errand->result = BOUNDED_TIMED_OUT;
    errand->holders = 2;
    errand->done_fd = eventfd(0, EFD_CLOEXEC);
    memcpy(errand->argument, argument, argument_bytes);

    pthread_t thread;
    if (errand->done_fd >= 0 && pthread_create(&thread, NULL, run, errand) == 0) {
        pthread_detach(thread);
        wait_readable(errand->done_fd, cancel_fd, deadline_ns);
    } else {
        errand->holders = 1;
    }
    int result = errand->result;
    let_go(errand);
    return result;
}
