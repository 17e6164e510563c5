#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { LENGTH = 4 };

static atomic_int made, arrived;

/* Slow, so that two writers of parts would both get here if nothing kept them apart. */
void *new_row(void) {
    made++;
    usleep(20000);
    return calloc(LENGTH, sizeof(int));
}

void del_row(void *row) { free(row); }

/* [row] < meet < [i]: waits for the writers of all other parts, then sets element i to -i. */
int meet(void **inputs, void **outputs, void **attribute) {
    int i = *(int *)inputs[0];
    arrived++;
    for (int waited = 0; arrived < LENGTH; waited++) {
        if (waited == 60000) return 5;
        usleep(1000);
    }
    ((int *)outputs[0])[i] = -i;
    return 4;
}

/* [target] < absolute < [source] */
int absolute(void **inputs, void **outputs, void **attribute) {
    for (int i = 0; i < LENGTH; i++) ((int *)outputs[0])[i] = abs(((int *)inputs[0])[i]);
    return 0;
}

/* [value] < load < [memory index] */
int load(void **inputs, void **outputs, void **attribute) {
    *(int *)outputs[0] = ((int *)inputs[0])[*(int *)inputs[1]];
    return 0;
}

/* [count] < rows_made < [anything] */
int rows_made(void **inputs, void **outputs, void **attribute) {
    *(int *)outputs[0] = made;
    return 0;
}
