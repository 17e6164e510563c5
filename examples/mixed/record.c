#include <stdint.h>

#include "ddq.h"

/* [record] < [x]: passes on each int that is larger than all before it. */
int record(void **inputs, void **outputs, void **attribute) {
    int x = *(const int *)inputs[0];
    if (x <= (intptr_t)*attribute) return DDQ_WRITE_PARTIAL;
    *attribute = (void *)(intptr_t)x;
    *(int *)outputs[0] = x;
    return DDQ_OK;
}
