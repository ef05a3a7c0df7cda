/* Prints a line for each broken loop: its name, "cases" or "fuzzer", and its rules. */
#include <stdio.h>

#include "suites/test/broken/wrap.h"

int main(void)
{
    for (const struct fault *const *entry = faults_begin; entry < faults_end; entry++)
        printf("%s %s %s\n", (*entry)->name, (*entry)->escapes_fuzzer ? "cases" : "fuzzer",
               (*entry)->rules);
    return 0;
}
