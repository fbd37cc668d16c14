// One measurement of fibers or threads, printed as JSON. fibers.py does the repeats.
//
//   workers fibers|threads COUNT ROUNDS SPINS   each spins and yields, ROUNDS times
//   workers json|json-straight COUNT ROUNDS LOOPS
//   workers calibrate                           the SPINS that take a microsecond
#include "agent/runtime/fiber.h"
#include "agent/runtime/loop.h"
#include "common/base/clock.h"
#include "common/base/memory.h"
#include "common/base/process.h"

#include <jansson.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum {
    THREAD_STACK_BYTES = 64 << 10 // as a fiber's
};

// The workers of one loop, or all the threads.
struct crowd {
    long count;
    long rounds;
    long spins;
    bool yields;
    void (*work)(void *crowd);
    pthread_barrier_t all_started;
    _Atomic int64_t began_ns; // when every worker existed and had run
    _Atomic int64_t ended_ns;
    sem_t done;
};

static void spin(long spins)
{
    for (uint64_t value = 1; spins > 0; spins--) {
        value = value * 6364136223846793005U + 1;
        __asm__ volatile("" : "+r"(value));
    }
}

static void note_beginning(struct crowd *crowd)
{
    if (!crowd->began_ns)
        crowd->began_ns = clock_now_ns();
}

static void spin_on_fiber(void *context)
{
    struct crowd *crowd = context;
    fiber_yield();
    note_beginning(crowd);
    for (long round = 0; round < crowd->rounds; round++) {
        spin(crowd->spins);
        fiber_yield();
    }
    if (!crowd->ended_ns) // fibers take turns, so the first to end finds all the work done
        crowd->ended_ns = clock_now_ns();
}

static void *spin_on_thread(void *context)
{
    struct crowd *crowd = context;
    pthread_barrier_wait(&crowd->all_started);
    note_beginning(crowd);
    for (long round = 0; round < crowd->rounds; round++) {
        spin(crowd->spins);
        sched_yield();
    }
    crowd->ended_ns = clock_now_ns();
    return NULL;
}

static void code_json(void *context)
{
    const struct crowd *crowd = context;
    for (long round = 0; round < crowd->rounds; round++) {
        char text[128];
        json_t *order = json_pack("{s:I, s:s}", "id", (json_int_t)round, "name", "BARBARABLE");
        json_t *copy = json_loadb(text, json_dumpb(order, text, sizeof text, 0), 0, NULL);
        if (!json_equal(order, copy))
            abort();
        json_decref(order);
        json_decref(copy);
        if (crowd->yields)
            fiber_yield();
    }
}

static void lead_fibers(void *context)
{
    struct crowd *crowd = context;
    struct fiber_group group = {0};
    for (long i = 0; i < crowd->count; i++) {
        if (crowd->yields)
            fiber_group_start(&group, crowd->work, crowd);
        else
            crowd->work(crowd);
    }
    fiber_group_join(&group, NO_DEADLINE);
    sem_post(&crowd->done);
}

static void *run_loop(void *context)
{
    struct crowd *crowd = context;
    struct error error;
    struct loop *loop = loop_start("workers", &error);
    if (!loop)
        abort();
    sem_init(&crowd->done, 0, 0);
    loop_spawn(loop, lead_fibers, crowd);
    sem_wait(&crowd->done);
    loop_stop(loop);
    return NULL;
}

// `step` is the distance from one thread's crowd to the next.
static void run_threads(void *(*run)(void *crowd), struct crowd *crowds, long count, long step)
{
    pthread_t *threads = memory_new((size_t)count, sizeof *threads);
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, MAX(THREAD_STACK_BYTES, (size_t)PTHREAD_STACK_MIN));
    for (long i = 0; i < count; i++) {
        if (pthread_create(&threads[i], &small, run, crowds + i * step) != 0)
            exit(3);
    }
    for (long i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    free(threads);
}

static void run_json(struct crowd plan, long loops)
{
    struct crowd *crowds = memory_new((size_t)loops, sizeof *crowds);
    plan.count /= loops;
    plan.work = code_json;
    for (long i = 0; i < loops; i++)
        crowds[i] = plan;
    json_object_seed(1);
    run_threads(run_loop, crowds, loops, 1);
    free(crowds);
}

static int calibrate(void)
{
    enum {
        SPINS = 10000000
    };
    int64_t fastest_ns = INT64_MAX;
    for (int i = 0; i < 20; i++) {
        int64_t start_ns = clock_now_ns();
        spin(SPINS);
        fastest_ns = MIN(fastest_ns, clock_now_ns() - start_ns);
    }
    printf("%ld\n", (long)(SPINS * NS_PER_US / fastest_ns));
    return 0;
}

int main(int argc, char **argv)
{
    if (argc != 5)
        return argc == 2 && strcmp(argv[1], "calibrate") == 0 ? calibrate() : 2;
    long last = strtol(argv[4], NULL, 10);
    struct crowd crowd = {.count = strtol(argv[2], NULL, 10),
                          .rounds = strtol(argv[3], NULL, 10),
                          .spins = last,
                          .yields = strcmp(argv[1], "json-straight") != 0,
                          .work = spin_on_fiber};
    int64_t start_ns = clock_now_ns();
    if (strcmp(argv[1], "fibers") == 0) {
        run_loop(&crowd);
    } else if (strcmp(argv[1], "threads") == 0) {
        pthread_barrier_init(&crowd.all_started, NULL, (unsigned)crowd.count);
        run_threads(spin_on_thread, &crowd, crowd.count, 0);
    } else {
        run_json(crowd, last);
    }
    printf("{\"wall_s\": %.6f, \"working_s\": %.6f, \"peak_rss_bytes\": %lu}\n",
           clock_seconds(clock_now_ns() - start_ns), clock_seconds(crowd.ended_ns - crowd.began_ns),
           (unsigned long)process_peak_rss_bytes());
    return 0;
}
