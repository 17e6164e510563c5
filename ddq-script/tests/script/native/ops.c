/* The operators and types of the tests. */
#define _GNU_SOURCE
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "ddq.h"

#define OP(name) int name(void **in, void **out, void **attribute)
#define INT(pointer) (*(int *)(pointer))
/* The instance's slot, used as a counter. */
#define CALLS (*(long *)attribute)

/* Return codes. */
OP(twice) { INT(out[0]) = 2 * INT(in[0]); return DDQ_OK; }
OP(countdown) {
    INT(out[0]) = INT(in[0]) - CALLS++;
    if (INT(out[0]) > 1) return DDQ_READ_PARTIAL;
    CALLS = 0;
    return DDQ_OK;
}
OP(sum_pairs) {
    INT(out[0]) = (CALLS % 2 ? INT(out[0]) : 0) + INT(in[0]);
    return CALLS++ % 2 ? DDQ_OK : DDQ_WRITE_PARTIAL;
}
OP(hesitate) {
    INT(out[0]) = ++CALLS % 3 ? -1 : INT(in[0]);
    return CALLS % 3 ? DDQ_AGAIN : DDQ_OK;
}
OP(until_two) { INT(out[0]) = INT(in[0]); return INT(in[0]) == 2 ? DDQ_DONE : DDQ_OK; }
OP(returns) { return INT(in[0]); }

/* Polls for 0.3 s, and prints how often it was called. */
OP(poll_clock) {
    static double start;
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    double seconds = now.tv_sec + now.tv_nsec * 1e-9;
    if (!CALLS++) start = seconds;
    if (seconds - start < 0.3) return DDQ_AGAIN;
    printf("%ld\n", CALLS);
    return DDQ_DONE;
}

/* Processors. */
static atomic_int inside;
OP(alone) {
    int others = inside++;
    usleep(200);
    inside--;
    INT(out[0]) = INT(in[0]);
    return others ? DDQ_ERROR : DDQ_OK;
}
OP(on_main_thread) { return getpid() == gettid() ? DDQ_OK : DDQ_ERROR; }
OP(meet) {
    inside++;
    for (int waits = 0; inside < INT(in[0]); waits++, usleep(1000))
        if (waits > 60000) return DDQ_ERROR;
    puts("met");
    return DDQ_DONE;
}
OP(process) { INT(out[0]) = getpid(); return DDQ_DONE; }
OP(crash) { raise(SIGSEGV); return DDQ_OK; }
OP(hang) { for (;;) pause(); }

/* A type with a pointer inside it. */
typedef struct { int *cells; } row;
enum { CELLS = 4 };
#define CELL(pointer, index) (((row *)(pointer))->cells[index])

void *new_row(void) {
    row *made = malloc(sizeof *made);
    made->cells = calloc(CELLS, sizeof(int));
    return made;
}
void del_row(void *value) { free(((row *)value)->cells); free(value); }
void loud_del_row(void *value) { puts("deleted"); del_row(value); }
void *new_null(void) { return NULL; }
OP(ser_row) {
    ddq_mem *mem = out[0];
    obj_realloc(mem, CELLS * sizeof(int));
    memcpy(mem->p, &CELL(in[0], 0), mem->size = CELLS * sizeof(int));
    return DDQ_OK;
}
OP(deser_row) { memcpy(&CELL(out[0], 0), ((ddq_mem *)in[0])->p, CELLS * sizeof(int)); return DDQ_OK; }

OP(fill) { for (int i = 0; i < CELLS; i++) CELL(out[0], i) = INT(in[0]) + i; return DDQ_OK; }
OP(show) { printf("%d %d %d %d\n", CELL(in[0], 0), CELL(in[0], 1), CELL(in[0], 2), CELL(in[0], 3)); return DDQ_OK; }
OP(negate) {
    for (int i = 0; i < CELLS; i++) CELL(out[0], i) *= -1;
    return in[0] == out[0] ? DDQ_OK : DDQ_ERROR;
}
OP(increment) { ++INT(out[0]); return in[0] != out[0] ? DDQ_ERROR : INT(out[0]) == 3 ? DDQ_DONE : DDQ_OK; }
OP(set_cell) { CELL(out[0], INT(in[0])) = INT(in[1]); return DDQ_DONE; }
OP(fail_at_two) { return CELL(in[0], 0) == 2 ? DDQ_ERROR : DDQ_OK; }

/* A row as a socket: cell 0 is the request, and cell 1 the answer. */
OP(ask) { CELL(out[0], 0) = INT(in[0]); return DDQ_OK; }
OP(answer) { CELL(out[0], 1) = 10 * CELL(in[0], 0); return DDQ_OK; }

/* A row as a pool of one resource: cell 0 says that it is out, and cell 1 counts its uses. */
OP(acquire) { return CELL(out[0], 0)++ ? DDQ_ERROR : DDQ_OK; }
OP(release) { CELL(out[0], 0)--; printf("%d\n", ++CELL(out[0], 1)); return DDQ_OK; }

/* Replaced pointers. */
OP(replace_row) { del_row(out[0]); out[0] = new_row(); return fill(in, out, attribute); }
OP(replace_int) { del_int(out[0]); out[0] = new_int(); return twice(in, out, attribute); }
OP(forward) { out[0] = in[0]; return DDQ_OK; }
OP(lend_static) {
    static int cells[CELLS] = {9, 8, 7, 6};
    static row kept = {cells};
    out[0] = &kept;
    return DDQ_DONE;
}

/* Strings and buffers. */
OP(exclaim) {
    char *text = malloc(strlen(in[0]) + 2);
    sprintf(text, "%s!", (char *)in[0]);
    free(out[0]);
    out[0] = text;
    return DDQ_OK;
}
OP(say) { puts(in[0]); return DDQ_OK; }
OP(untyped) { printf("%d %g %s %d\n", INT(in[0]), *(double *)in[1], (char *)in[2], INT(in[3])); return DDQ_DONE; }
OP(text_address) { *(void **)out[0] = in[0]; return DDQ_OK; }
OP(mem_address) { *(void **)out[0] = ((ddq_mem *)in[0])->p; return DDQ_OK; }
OP(stamp) {
    ddq_mem *mem = out[0];
    obj_realloc(mem, sizeof(void *));
    mem->size = sizeof(void *);
    *(void **)mem->p = mem->p;
    return DDQ_DONE;
}

/* Outputs that are added to, and the end of input. */
OP(running_sum) { INT(out[0]) += INT(in[0]); return DDQ_OK; }
OP(running_real) { *(double *)out[0] += INT(in[0]); INT(out[1])++; return DDQ_OK; }
OP(running_row) { CELL(out[0], 0) += INT(in[0]); return DDQ_OK; }
OP(quiet_sum) { INT(out[0]) += INT(in[0]); CALLS++; return DDQ_WRITE_PARTIAL; }
OP(mean) { if (in[0]) return DDQ_ERROR; if (!CALLS) return DDQ_WRITE_PARTIAL; INT(out[0]) /= CALLS; return DDQ_OK; }

/* Ways to end the program, and names that are no functions. */
OP(wild) { return *(volatile int *)8; }
OP(aborts) { abort(); }
OP(quits) { exit(0); }
int variable = 1;
const int table[4] = {1};
__thread int own_variable;

/* Ordinary functions. */
double dot(const double *x, const double y[], int n) { double sum = 0; while (n--) sum += x[n] * y[n]; return sum; }
void scale(float *x, float by, size_t n) { while (n--) x[n] *= by; }
int length(const char *text) { return strlen(text); }
int halve(int *n, double *rest) { *rest += *n % 2; *n /= 2; return -1; }
/* It has more of each kind of argument than there are registers for. */
double digits(signed char a, double b, short c, float d, int e, double f, long g, double h, unsigned i, double j, int k, double l,
              int m, double n, int o, double p, int q, float r, int s, double t, int u) {
    printf("%d %g %d %g %d %g %ld %g %u %g %d %g %d %g %d %g %d %g %d %g %d\n", a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t, u);
    return t;
}
