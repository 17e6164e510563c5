/* C types that travel, and an operator that calls MPI. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "ddq.h"

#define OPERATOR(name) int name(void **inputs, void **outputs, void **attribute)
#define BLOCK 1000

/* A list has a pointer in it, so it needs `ser` and `deser`. A block is 4,000 plain bytes. */
typedef struct {
    int count, *items;
} list;

void *new_list(void) { return calloc(1, sizeof(list)); }

void del_list(void *value) {
    free(((list *)value)->items);
    free(value);
}

static int *resize(list *own, int count) { return own->items = realloc(own->items, ((own->count = count) + 1) * sizeof(int)); }

OPERATOR(ser_list) {
    const list *own = inputs[0];
    ddq_mem *bytes = outputs[0];
    obj_realloc(bytes, own->count * sizeof(int) + 1);
    memcpy(bytes->p, own->items, bytes->size = own->count * sizeof(int));
    return DDQ_OK;
}

OPERATOR(deser_list) {
    const ddq_mem *bytes = inputs[0];
    memcpy(resize(outputs[0], bytes->size / sizeof(int)), bytes->p, bytes->size);
    return DDQ_OK;
}

/* [list] < [x]: adds x to what its output held. */
OPERATOR(append) {
    list *own = outputs[0];
    int count = own->count;
    resize(own, count + 1)[count] = *(int *)inputs[0];
    return DDQ_OK;
}

/* [block] < [list] */
OPERATOR(repeat) {
    const list *own = inputs[0];
    for (int i = 0; i < BLOCK; i++) ((int *)outputs[0])[i] = own->items[i % own->count];
    return DDQ_OK;
}

/* [mem] < [block] */
OPERATOR(to_mem) {
    ddq_mem *mem = outputs[0];
    obj_realloc(mem, BLOCK * sizeof(int));
    memcpy(mem->p, inputs[0], mem->size = BLOCK * sizeof(int));
    return DDQ_OK;
}

/* [int] < [mem] */
OPERATOR(total) {
    const ddq_mem *mem = inputs[0];
    int sum = 0;
    for (long i = 0; i < mem->size / (long)sizeof(int); i++) sum += ((int *)mem->p)[i];
    *(int *)outputs[0] = sum;
    return DDQ_OK;
}

/* [sum] < [x]: adds up x times one more than the rank, over all ranks. A negative x fails on rank 1. */
OPERATOR(reduce) {
    int rank, x = *(int *)inputs[0];
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (x < 0 && rank == 1) return DDQ_ERROR;
    x *= rank + 1;
    return MPI_Allreduce(&x, outputs[0], 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD) ? DDQ_ERROR : DDQ_OK;
}
