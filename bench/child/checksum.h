/* Telling whether two builds are the same program. */
#ifndef BENCH_CHECKSUM_H
#define BENCH_CHECKSUM_H

#include <stdint.h>

/* Of each loaded file's name without its folder, and of its code and data. Build IDs and debugging
 * information are left out, since a comment or another folder changes those. */
uint64_t checksum_of_loaded_files(void);

#endif
