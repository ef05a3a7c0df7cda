#ifndef BENCH_COMMANDS_H
#define BENCH_COMMANDS_H

#include "adapters/harness/common/cli.h"
#include "results/format/results.h"

enum status command_list(char **arguments);
enum status command_run(char **arguments);
enum status command_compare(char **arguments);
enum status command_export(char **arguments);
enum status command_new(char **arguments);
enum status command_report(char **arguments);

/* Each of these ends the program if it cannot be done. */
struct results *read_results(const char *path);
void require_writable(const char *path);
void write_files(GPtrArray *files); /* and frees them */

#endif
