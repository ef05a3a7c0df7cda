/* Running a process, and reading what it writes while it runs. Any thread may call this. */
#ifndef RUN_CAPTURE_H
#define RUN_CAPTURE_H

#include "adapters/harness/parent/process.h"
#include "spec/verdict.h"

/* Where the process finds the two files. */
#define CAPTURE_OUTPUT_PATH "/proc/self/fd/3"
#define CAPTURE_INPUT_PATH "/proc/self/fd/4"

struct capture {
    const char *input; /* the contents of the input file */
    /* Gets each piece of the output, on another thread. If it returns false, the pipe is closed,
     * which usually ends the process. */
    bool (*take)(const char *bytes, size_t count, void *data);
    void *data;
};

/* As process_run, but the request's descriptors follow those two. All of the output has been
 * taken when it returns. */
void capture_run(const struct process_request *request, const struct capture *capture,
                 struct process_result *result);

/* ENDING_COMPLETE stands for exit status 0. */
enum ending capture_ending(const struct process_result *result);

#endif
