/* The programs that reached something new, from which further ones are made. Any thread may call
 * these. */
#ifndef FUZZ_CORPUS_H
#define FUZZ_CORPUS_H

#include "spec/history.h"
#include "suites/fuzz/choices.h"

struct corpus;

/* `folder` may be NULL. Otherwise it is made if need be, and its programs are read. */
struct corpus *corpus_open(const char *folder, GError **error);
void corpus_free(struct corpus *corpus);

/* How many programs were read, and how many have been kept since. */
unsigned corpus_read_count(const struct corpus *corpus);
unsigned corpus_kept_count(struct corpus *corpus);

/* Starts the choices of the program with that index: first those that were read, and then either
 * fresh ones or a mutation of one that was kept. */
void corpus_choose(struct corpus *corpus, uint32_t index, struct choices *choices);

/* Keeps a program. Its file is named after its contents, so folders merge by copying. */
bool corpus_keep(struct corpus *corpus, const struct choices *choices, const char *source,
                 bool is_quick, GError **error);

/* Notes the pairs of events that follow each other, and returns how many are new. */
unsigned corpus_note_pairs(struct corpus *corpus, struct history history);

#endif
