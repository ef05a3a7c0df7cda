#include "suites/run/reply.h"

#include <string.h>
#include <time.h>

#include "spec/lang/plan.h"

enum {
    SHOWN_BYTES = 60, /* of a line, in a message */
    DESCRIPTION_LINE_LIMIT = 1000,
    NUMBER_MASK = (1 << 24) - 1,
};

/* It takes over the message. */
static void cut_short(struct reply *reply, enum ending ending, char *message)
{
    reply->ending = ending;
    reply->message = message;
}

static void reject_line(struct reply *reply, const char *expected)
{
    g_autofree char *start = g_strndup(reply->line, SHOWN_BYTES);
    g_autofree char *shown = g_strescape(start, NULL);
    cut_short(reply, ENDING_REJECTED,
              g_strdup_printf("line %u of the driver's %s is \"%s%s\"; expected %s",
                              reply->line_count,
                              reply->transcript != NULL ? "history" : "description", shown,
                              reply->length > SHOWN_BYTES ? "..." : "", expected));
}

/* The rest of the line if its first word is `key`, or else NULL. */
static const char *value_of(const struct reply *reply, const char *key)
{
    const size_t length = strlen(key);
    if (strncmp(reply->line, key, length) != 0)
        return NULL;
    if (reply->line[length] == ' ')
        return reply->line + length + 1;
    return reply->line[length] == '\0' ? "" : NULL;
}

/* Reads a whole number and the space after it, if there is one. */
static bool take_number(const char **text, uint64_t max, uint64_t *number)
{
    const char *digit = *text;
    for (*number = 0; g_ascii_isdigit(*digit); digit++)
        if (!g_uint64_checked_mul(number, *number, 10) ||
            !g_uint64_checked_add(number, *number, (uint64_t)(*digit - '0')))
            return false;
    if (digit == *text || *number > max || (*digit != ' ' && *digit != '\0'))
        return false;
    *text = digit + (*digit == ' ');
    return true;
}

static void add_event(struct reply *reply, struct event event)
{
    struct transcript *transcript = reply->transcript;
    if (transcript->events->len + transcript->thread_events->len >= EVENT_LIMIT - 1)
        return cut_short(
            reply, ENDING_FAILED,
            g_strdup_printf("cannot record more than the limit of %d events", EVENT_LIMIT));
    if (event.type == EVENT_CLEAR && reply->served != NULL)
        served_note_clear(reply->served, event.handle);
    if (event.type == EVENT_QUIT) {
        reply->has_quit = true;
        reply->new_limit = QUIT_TIME_LIMIT;
    }
    transcript_add(transcript, event);
}

static void take_ask(struct reply *reply, struct event event)
{
    const struct program *program = reply->transcript->program;
    if (reply->served == NULL || event.statement >= program->statements->len || event.handle == 0)
        return reject_line(reply, "no question about a peer that the plan does not have");
    served_hand_over(reply->served);
    if (!served_ask(reply->served, &event))
        cut_short(reply, ENDING_UNSUPPORTED,
                  g_strdup_printf("line %u opens more connections than a driver can be given",
                                  statement_at(program, event.statement)->line));
    else if (event.type != EVENT_NONE)
        g_array_append_val(reply->transcript->events, event);
}

static bool parse_event(const char *text, struct event *event)
{
    uint64_t handle, statement;
    if (!take_number(&text, INT64_MAX, &event->time) || !take_number(&text, NUMBER_MASK, &handle) ||
        !take_number(&text, NUMBER_MASK, &statement) ||
        (*text != '\0' && !take_number(&text, INT64_MAX, &event->value)))
        return false;
    event->handle = handle & NUMBER_MASK;
    event->statement = statement & NUMBER_MASK;
    event->argument = transcript_outcome_named(text);
    return *text == '\0' || event->argument != 0;
}

static void take_history_line(struct reply *reply)
{
    const char *of_thread = value_of(reply, "thread"), *text = of_thread ?: reply->line;
    g_autofree char *name = g_strndup(text, strcspn(text, " "));
    const bool is_ask = strcmp(name, "ask") == 0 && of_thread == NULL;
    struct event event = {.type = transcript_type_named(name) & 0x7F,
                          .is_from_thread = of_thread != NULL};
    text += strlen(name) + (text[strlen(name)] == ' ');
    if (strcmp(name, "implicit-exit") == 0)
        reply->has_implicit_exit = true;
    else if (event.type == EVENT_NONE && !is_ask)
        reject_line(reply, "an event");
    else if (!parse_event(text, &event))
        reject_line(reply, "EVENT TIME HANDLE STATEMENT, with whole numbers");
    else if (of_thread == NULL && event.time < reply->time)
        reject_line(reply, "a time that is not before that of the last event");
    else if (of_thread == NULL && reply->transcript->has_exit)
        reject_line(reply, "no event after the exit");
    else
        (is_ask ? take_ask : add_event)(reply, event);
    reply->time = of_thread == NULL ? MAX(reply->time, event.time) : reply->time;
}

/* Names that this release does not know are left out, so that a newer driver still works. */
static capabilities capabilities_in(const char *text)
{
    g_auto(GStrv) names = g_strsplit(text, " ", 0);
    capabilities set = 0;
    for (unsigned i = 0; i < CAP_COUNT; i++)
        if (g_strv_contains((const char *const *)names, capability_name(i)))
            set |= (capabilities)1 << i;
    return set;
}

static void take_statements(struct reply *reply, const char *text)
{
    g_autofree char *old = reply->statements != NULL ? g_strjoinv(" ", reply->statements) : NULL;
    g_autofree char *all = g_strjoin(" ", text, old, NULL);
    g_strfreev(reply->statements);
    reply->statements = g_strsplit(all, " ", 0);
}

static void take_text(struct reply *reply, const char *key, char *field, size_t size)
{
    const char *text = value_of(reply, key);
    if (text == NULL)
        return;
    if (strlen(text) < size && g_regex_match_simple("^\\P{Cc}*$", text, 0, 0)) {
        g_strlcpy(field, text, size);
        return;
    }
    g_autofree char *expected = g_strdup_printf("at most %zu bytes of plain text", size - 1);
    reject_line(reply, expected);
}

static void take_resolution(struct reply *reply, const char *text)
{
    uint64_t *resolution = &reply->description->timer_resolution;
    if (!take_number(&text, LC_SECOND, resolution) ||
        (*text != '\0' && strcmp(text, "coarse") != 0))
        return reject_line(reply, "a whole number of nanoseconds, up to one second");
    struct timespec tick;
    clock_getres(CLOCK_MONOTONIC_COARSE, &tick);
    if (*text != '\0' && (uint64_t)tick.tv_nsec <= LC_MS)
        *resolution += LC_MS;
}

static void take_profile(struct reply *reply, const char *text)
{
    if (!g_strv_contains(profile_names, text))
        reject_line(reply, "the profile core or node");
    reply->description->profile = strcmp(text, "node") == 0 ? LC_PROFILE_NODE : LC_PROFILE_CORE;
}

static void take_protocol(struct reply *reply)
{
    const char *text = value_of(reply, "protocol");
    uint64_t version;
    if (text == NULL || !take_number(&text, UINT32_MAX, &version))
        reject_line(reply, "\"protocol 1\"");
    else if (version != DRIVER_PROTOCOL)
        cut_short(reply, ENDING_REJECTED,
                  g_strdup_printf("the driver speaks protocol %u, and this program speaks %d",
                                  (unsigned)version, DRIVER_PROTOCOL));
}

static void take_description_line(struct reply *reply)
{
    struct description *description = reply->description;
    const char *text;
    if (reply->line_count == 1)
        return take_protocol(reply);
    if (reply->line_count > DESCRIPTION_LINE_LIMIT)
        return reject_line(reply, "its end by now");
    take_text(reply, "name", description->name, sizeof description->name);
    take_text(reply, "version", description->version, sizeof description->version);
    take_text(reply, "backend", description->backend, sizeof description->backend);
    if ((text = value_of(reply, "profile")) != NULL)
        take_profile(reply, text);
    if ((text = value_of(reply, "resolution")) != NULL)
        take_resolution(reply, text);
    if ((text = value_of(reply, "native")) != NULL)
        description->support.native |= capabilities_in(text);
    if ((text = value_of(reply, "statements")) != NULL)
        take_statements(reply, text);
    if ((text = value_of(reply, "layered")) != NULL)
        description->support.layered |= capabilities_in(text);
}

static void take_line(struct reply *reply)
{
    reply->line_count++;
    while (reply->length > 0 && g_ascii_isspace(reply->line[reply->length - 1]))
        reply->length--;
    reply->line[reply->length] = '\0';
    const char *text;
    if (!g_utf8_validate_len(reply->line, reply->length, NULL))
        reject_line(reply, "UTF-8 text");
    else if ((text = value_of(reply, "error")) != NULL)
        cut_short(reply, ENDING_FAILED, g_strdup(text));
    else if (reply->transcript == NULL)
        take_description_line(reply);
    else if ((text = value_of(reply, "unsupported")) != NULL)
        cut_short(reply, ENDING_UNSUPPORTED, g_strdup(text));
    else
        take_history_line(reply);
    reply->length = 0;
}

bool reply_take(const char *bytes, size_t count, void *data)
{
    struct reply *reply = data;
    for (size_t i = 0; i < count && reply->message == NULL; i++) {
        if (bytes[i] == '\n') {
            take_line(reply);
        } else if (reply->length < REPLY_LINE_LIMIT) {
            reply->line[reply->length++] = bytes[i];
        } else {
            reply->line_count++;
            reject_line(reply, "a shorter line");
        }
    }
    return reply->message == NULL;
}

static void check_description(struct reply *reply)
{
    struct description *description = reply->description;
    const char *missing = NULL;
    if (reply->line_count == 0)
        missing = "description";
    else if (description->name[0] == '\0')
        missing = "name";
    else if (description->version[0] == '\0')
        missing = "version";
    if (missing != NULL)
        cut_short(reply, ENDING_REJECTED, g_strdup_printf("the driver gave no %s", missing));
    description->support.layered &= ~description->support.native;
}

void reply_finish(struct reply *reply)
{
    if (reply->message == NULL && reply->length > 0)
        take_line(reply);
    if (reply->message != NULL)
        return;
    if (reply->description != NULL)
        return check_description(reply);
    const GArray *events = reply->transcript->events;
    const enum event_type last =
        events->len > 0 ? g_array_index(events, struct event, events->len - 1).type : EVENT_NONE;
    if (reply->has_implicit_exit && (last == EVENT_END || last == EVENT_RUN))
        add_event(reply, (struct event){.time = reply->time, .type = EVENT_EXIT});
}
