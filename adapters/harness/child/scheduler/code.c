#include "adapters/harness/child/scheduler/code.h"

#include <link.h>
#include <string.h>

struct code_object code_objects[CODE_OBJECT_LIMIT];
unsigned code_object_count;

/* The objects come in the order of their loading. */
static int add_object(struct dl_phdr_info *info, size_t size, void *data)
{
    const uintptr_t in_adapter = *(const uintptr_t *)data;
    for (size_t i = 0; i < info->dlpi_phnum && code_object_count < CODE_OBJECT_LIMIT; i++) {
        const ElfW(Phdr) *segment = &info->dlpi_phdr[i];
        const uintptr_t start = info->dlpi_addr + segment->p_vaddr;
        if (segment->p_type == PT_LOAD && (segment->p_flags & PF_X) &&
            (code_object_count > 0 || in_adapter - start < segment->p_memsz))
            code_objects[code_object_count++] = (struct code_object){
                basename(info->dlpi_name), info->dlpi_addr, start, start + segment->p_memsz};
    }
    return 0;
}

void code_find_objects(uintptr_t in_adapter)
{
    dl_iterate_phdr(add_object, &in_adapter);
}

const struct code_object *code_object_at(uintptr_t address)
{
    for (unsigned i = 0; i < code_object_count; i++)
        if (address >= code_objects[i].start && address < code_objects[i].end)
            return &code_objects[i];
    return NULL;
}

const struct code_object *code_object_named(const char *name)
{
    for (unsigned i = 0; i < code_object_count; i++)
        if (strncmp(code_objects[i].name, name, OBJECT_NAME_SIZE - 1) == 0)
            return &code_objects[i];
    return NULL;
}
