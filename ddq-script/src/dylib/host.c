/* The functions that operator libraries call in the host. They are a library of their own, opened
   before any other, so that a host program needs no linker flag to export them. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "ddq.h"

static void *or_abort(void *memory) {
    if (!memory) {
        fputs("error: a C operator ran out of memory\n", stderr);
        abort();
    }
    return memory;
}

void *new_int(void) { return calloc(1, sizeof(int)); }
void *new_real(void) { return calloc(1, sizeof(double)); }
void *new_dummy(void) { return NULL; }
void del_int(void *value) { free(value); }
void del_real(void *value) { free(value); }
void del_str(void *value) { free(value); }

static ddq_mem *empty(int kind) {
    ddq_mem *mem = or_abort(calloc(1, sizeof *mem));
    mem->type = kind;
    return mem;
}

void *new_mem(void) { return empty(DDQ_MEM_PLAIN); }
void *new_ptr(void) { return empty(DDQ_MEM_POINTER); }
void *new_mem_cuda_device(void) { return empty(DDQ_MEM_DEVICE); }

void del_mem(void *value) {
    ddq_mem *mem = value;
    if (mem->type == DDQ_MEM_FILE && mem->p) unlink(mem->p);
    free(mem->p);
    free(mem);
}

void obj_realloc(ddq_mem *mem, long size) {
    if (size <= mem->bufsize) return;
    /* A buffer with no `bufsize` is not its own. */
    char *grown = or_abort(calloc(size, 1));
    if (mem->p && mem->size > 0) memcpy(grown, mem->p, mem->size < size ? mem->size : size);
    if (mem->bufsize > 0) free(mem->p);
    mem->p = grown;
    mem->bufsize = size;
}

/* The length of the string in a buffer, which need not end in a zero. */
static long text_length(const ddq_mem *mem) { return mem->p && mem->size > 0 ? strnlen(mem->p, mem->size) : 0; }

static void append(ddq_mem *mem, const char *text, long length) {
    long start = text_length(mem);
    obj_realloc(mem, start + length + 1);
    if (length) memcpy((char *)mem->p + start, text, length);
    ((char *)mem->p)[start + length] = 0;
    mem->size = start + length + 1;
}

static void clear(ddq_mem *mem) {
    mem->type = DDQ_MEM_PLAIN;
    mem->size = 0;
    append(mem, "", 0);
}

void *new_mem_file(void) {
    const char *directory = getenv("TMPDIR"), *name = "/ddq-XXXXXX";
    if (!directory || !*directory) directory = "/tmp";
    ddq_mem *mem = new_mem();
    append(mem, directory, strlen(directory));
    append(mem, name, strlen(name));
    int file = mkstemp(mem->p);
    if (file < 0) {
        del_mem(mem);
        return NULL;
    }
    close(file);
    mem->type = DDQ_MEM_FILE;
    return mem;
}

static int to_bytes(const void *value, long size, ddq_mem *mem) {
    obj_realloc(mem, size);
    memcpy(mem->p, value, mem->size = size);
    return DDQ_OK;
}

static int from_bytes(const ddq_mem *mem, long size, void *value) {
    if (mem->size != size) return DDQ_ERROR;
    memcpy(value, mem->p, size);
    return DDQ_OK;
}

#define OPERATOR(name) int name(void **inputs, void **outputs, void **attribute)

OPERATOR(op_noop) { return DDQ_OK; }
OPERATOR(op_ser_int) { return to_bytes(inputs[0], sizeof(int), outputs[0]); }
OPERATOR(op_ser_real) { return to_bytes(inputs[0], sizeof(double), outputs[0]); }
OPERATOR(op_deser_int) { return from_bytes(inputs[0], sizeof(int), outputs[0]); }
OPERATOR(op_deser_real) { return from_bytes(inputs[0], sizeof(double), outputs[0]); }

OPERATOR(str2obj) {
    clear(outputs[0]);
    append(outputs[0], inputs[0], strlen(inputs[0]));
    return DDQ_DONE;
}

OPERATOR(strcat2obj) {
    if (((ddq_mem *)outputs[0])->type != DDQ_MEM_PLAIN) return DDQ_ERROR;
    /* As in the original, on an empty buffer it is `str2obj`, which is done. */
    if (((ddq_mem *)outputs[0])->size == 0) return str2obj(inputs, outputs, attribute);
    append(outputs[0], inputs[0], strlen(inputs[0]));
    return DDQ_OK;
}

OPERATOR(obj_cat) {
    clear(outputs[0]);
    for (int i = 1; i <= *(int *)inputs[0]; i++) {
        const ddq_mem *piece = inputs[i];
        if (!piece) return DDQ_ERROR; /* The list of inputs ends in a null. */
        append(outputs[0], piece->p, text_length(piece));
    }
    return DDQ_OK;
}

OPERATOR(obj_print) {
    const ddq_mem *mem = inputs[0];
    if (mem->type != DDQ_MEM_PLAIN) return DDQ_ERROR;
    if (mem->p) fwrite(mem->p, 1, text_length(mem), stdout);
    return fflush(stdout) ? DDQ_ERROR : DDQ_OK;
}

/* Lines that C prints then keep their place among those that Rust prints. */
__attribute__((constructor)) static void buffer_by_line(void) { setvbuf(stdout, NULL, _IOLBF, 0); }
