/* The library's code: that of the adapter, and of whatever was loaded with it. libc is not. */
#ifndef SCHEDULER_CODE_H
#define SCHEDULER_CODE_H

#include <stdint.h>

#include "spec/schedule.h"

struct code_object {
    const char *name; /* of its file, without the folder */
    uintptr_t base, start, end;
};

extern struct code_object code_objects[CODE_OBJECT_LIMIT];
extern unsigned code_object_count;

/* Call this once, with the address of any function of the adapter. */
void code_find_objects(uintptr_t in_adapter);

/* Each is NULL if there is none. A signal handler may call the first. */
const struct code_object *code_object_at(uintptr_t address);
const struct code_object *code_object_named(const char *name);

#endif
