#ifndef RESULTS_MACHINE_H
#define RESULTS_MACHINE_H

#include <stdint.h>

struct machine {
    char *cpu;
    int64_t cores;
    char *kernel, *compiler, *date, *commit;
    char *project_commit; /* of the user's checkout, where `commit` is loopcheck's own */
    double load;          /* the load average as the run began */
    double foreign_load;  /* the fraction of the cores' time that other processes took meanwhile */
    double noise;         /* how far a typical sample lies from its median, as a fraction of that */
};

/* Fills in this machine, this build, the time and the commit of the current folder. */
void machine_describe(struct machine *machine);

#endif
