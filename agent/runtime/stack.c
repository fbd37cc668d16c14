#include "agent/runtime/stack.h"

#include "agent/runtime/sanitizers.h"
#include "common/base/memory.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#ifndef MADV_GUARD_INSTALL
#define MADV_GUARD_INSTALL 102
#endif

enum {
    STACK_BYTES = (WITH_ASAN || WITH_TSAN ? 256 : 64) * 1024,
    SIGNAL_STACK_BYTES = 64 * 1024,
    STACKS_PER_SLAB = 64,
    CANARY_BYTES = 512,
    DEFAULT_MAX_MAP_COUNT = 65530,
};

struct slab {
    struct slab *older;
    char *start;
    size_t stacks_used;
    long protected_guards;
};

static size_t page_bytes;
static atomic_long protected_guards_left;
static struct sigaction earlier_fault_action;

static _Thread_local struct slab *newest_slab;
static _Thread_local void *signal_stack;

static size_t slab_bytes(void)
{
    return STACKS_PER_SLAB * (page_bytes + STACK_BYTES);
}

static void say_overflow(void)
{
    static const char message[] = "orderstorm: a fiber overflowed its stack; this is a bug\n";
    ssize_t written = write(STDERR_FILENO, message, sizeof(message) - 1);
    (void)written;
}

// Reports a fault in a fiber's stack as an overflow, and restores the previous handler. When this
// returns, the faulting instruction runs again, and the fault is handled as it would have been
// without us.
static void on_fault(int signal_number, siginfo_t *info, void *machine_state)
{
    (void)machine_state;
    for (const struct slab *slab = newest_slab; slab; slab = slab->older) {
        if ((uintptr_t)info->si_addr - (uintptr_t)slab->start < slab_bytes())
            say_overflow();
    }
    sigaction(signal_number, &earlier_fault_action, NULL);
    if (info->si_code <= 0)
        raise(signal_number); // the signal was sent by a process, so returning would not repeat it
}

static long max_map_count(void)
{
    char line[32] = "";
    FILE *file = fopen("/proc/sys/vm/max_map_count", "re");
    if (!file)
        return DEFAULT_MAX_MAP_COUNT;
    long count = fgets(line, sizeof(line), file) ? strtol(line, NULL, 10) : 0;
    fclose(file);
    return count > 0 ? count : DEFAULT_MAX_MAP_COUNT;
}

static void init_process(void)
{
    page_bytes = (size_t)sysconf(_SC_PAGESIZE);
    // Each guard page made with mprotect costs two memory mappings. Use at most half of the
    // system's limit for them.
    protected_guards_left = max_map_count() / 4;
    struct sigaction action = {.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO | SA_ONSTACK};
    sigaction(SIGSEGV, &action, &earlier_fault_action);
}

void stacks_init(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, init_process);

    stack_t present;
    if (sigaltstack(NULL, &present) == 0 && !(present.ss_flags & SS_DISABLE))
        return; // a sanitizer has already installed a signal stack
    signal_stack = memory_map(SIGNAL_STACK_BYTES);
    sigaltstack(&(stack_t){.ss_sp = signal_stack, .ss_size = SIGNAL_STACK_BYTES}, NULL);
}

void stacks_fini(void)
{
    while (newest_slab) {
        struct slab *slab = newest_slab;
        newest_slab = slab->older;
        memory_unmap(slab->start, slab_bytes());
        protected_guards_left += slab->protected_guards;
        free(slab);
    }
    if (signal_stack) {
        sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL);
        memory_unmap(signal_stack, SIGNAL_STACK_BYTES);
        signal_stack = NULL;
    }
}

static void add_slab(void)
{
    struct slab *slab = memory_new(1, sizeof(*slab));
    slab->older = newest_slab;
    slab->start = memory_map(slab_bytes());
    // With transparent huge pages, every stack would take its full size in memory even if little of
    // it is used.
    madvise(slab->start, slab_bytes(), MADV_NOHUGEPAGE);
    newest_slab = slab;
}

static bool install_guard(struct slab *slab, char *page)
{
    if (madvise(page, page_bytes, MADV_GUARD_INSTALL) == 0)
        return true;
    if (protected_guards_left <= 0 || mprotect(page, page_bytes, PROT_NONE) != 0)
        return false;
    protected_guards_left--;
    slab->protected_guards++;
    return true;
}

struct stack stack_new(void)
{
    if (!newest_slab || newest_slab->stacks_used == STACKS_PER_SLAB)
        add_slab();
    char *guard = newest_slab->start + newest_slab->stacks_used++ * (page_bytes + STACK_BYTES);
    return (struct stack){
        .lowest = guard + page_bytes,
        .bytes = STACK_BYTES,
        .has_canary = !install_guard(newest_slab, guard),
    };
}

// The canary's value is all zeros, so that it need not be written. Reading a page that was never
// written takes no memory.
void stack_check_canary(const struct stack *stack)
{
    static const char untouched[CANARY_BYTES];
    if (stack->has_canary && memcmp(stack->lowest - CANARY_BYTES, untouched, CANARY_BYTES) != 0) {
        say_overflow();
        abort();
    }
}
