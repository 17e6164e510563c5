/* The C interface of DDQ. Build an operator library with `cc -shared -fPIC`; it links to nothing. */
#ifndef DDQ_H
#define DDQ_H

#ifdef __cplusplus
extern "C" {
#endif

/* What an operator returns. Any other value is an error. */
enum {
    DDQ_OK = 0,            /* inputs consumed, outputs published */
    DDQ_READ_PARTIAL = 1,  /* inputs kept, outputs published */
    DDQ_WRITE_PARTIAL = 2, /* inputs consumed, outputs kept back */
    DDQ_AGAIN = 3,         /* inputs kept, outputs kept back: call it again later */
    DDQ_DONE = 4,          /* as DDQ_OK, and the operator retires */
    DDQ_ERROR = 5          /* the run fails */
};

/* An operator, and also a type's `ser` and `deser`. `*attribute` is the instance's own, null at first. */
typedef int ddq_operator(void **inputs, void **outputs, void **attribute);

/* Kinds of `std/mem`. */
enum {
    DDQ_MEM_PLAIN = 0,
    DDQ_MEM_POINTER = 1,
    DDQ_MEM_DEVICE = 3,
    DDQ_MEM_FILE = 8 /* `p` names a file, which is removed with the buffer */
};

/* `std/mem`: `size` bytes in use at `p`, of `bufsize` from `malloc`. */
typedef struct ddq_mem {
    int type;
    long size, bufsize;
    void *p;
} ddq_mem;

/* The host provides the rest. Scripts name them with `load_builtin`. */

void *new_mem(void);
void del_mem(void *mem);
/* Makes room for `size` bytes, and keeps those in use. Set `mem->size` yourself. */
void obj_realloc(ddq_mem *mem, long size);

void *new_int(void), *new_real(void), *new_dummy(void), *new_ptr(void), *new_mem_file(void), *new_mem_cuda_device(void);
void del_int(void *value), del_real(void *value), del_str(void *value);

ddq_operator op_noop, op_ser_int, op_deser_int, op_ser_real, op_deser_real;
ddq_operator str2obj;    /* [mem] < [str]; returns DDQ_DONE */
ddq_operator strcat2obj; /* [mem] < [str]; appends, and returns DDQ_DONE if the buffer was empty */
ddq_operator obj_cat;    /* [mem] < [n mem...] */
ddq_operator obj_print;  /* < [mem] */

#ifdef __cplusplus
}
#endif
#endif
