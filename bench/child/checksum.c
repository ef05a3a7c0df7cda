#include "bench/child/checksum.h"

#include <errno.h>
#include <link.h>
#include <stdio.h>
#include <string.h>

#include "adapters/harness/child/host.h"

/* FNV-1a. */
static void add_byte(uint64_t *sum, int byte)
{
    *sum = (*sum ^ (unsigned char)byte) * UINT64_C(0x100000001B3);
}

static bool is_left_out(const struct dl_phdr_info *object, size_t offset)
{
    for (const ElfW(Phdr) *part = object->dlpi_phdr; part < object->dlpi_phdr + object->dlpi_phnum;
         part++)
        if (part->p_type == PT_NOTE && offset - part->p_offset < part->p_filesz)
            return true;
    return offset < sizeof(ElfW(Ehdr)); /* It says where the debugging information ends. */
}

/* From the file, since relocation has changed the copy in memory. */
static int add_object(struct dl_phdr_info *object, size_t size, void *sum)
{
    const char *name = strrchr(object->dlpi_name, '/');
    if (name == NULL) /* the child itself, or the vDSO */
        return 0;
    FILE *file = fopen(object->dlpi_name, "re");
    if (file == NULL)
        host_fail(-errno, "read %s", object->dlpi_name);
    for (; *name != '\0'; name++)
        add_byte(sum, *name);
    for (const ElfW(Phdr) *part = object->dlpi_phdr; part < object->dlpi_phdr + object->dlpi_phnum;
         part++) {
        if (part->p_type != PT_LOAD || fseek(file, (long)part->p_offset, SEEK_SET) != 0)
            continue;
        for (size_t i = 0; i < part->p_filesz; i++) {
            const int byte = getc_unlocked(file);
            add_byte(sum, is_left_out(object, part->p_offset + i) ? 0 : byte);
        }
    }
    fclose(file);
    return 0;
}

uint64_t checksum_of_loaded_files(void)
{
    uint64_t sum = UINT64_C(0xCBF29CE484222325);
    dl_iterate_phdr(add_object, &sum);
    return sum;
}
