#include "suites/run/reply.h"

#include <string.h>
#include <time.h>

#include "spec/lang/plan.h"

enum {
    SHOWN_BYTES = 60, /* of a line, in a message */
    DESCRIPTION_LINE_LIMIT = 1000,
    STATEMENT_MASK = (1 << 24) - 1,
};

static const char *const event_names[EVENT_TYPES] = {
    [EVENT_SCHEDULE] = "schedule", [EVENT_REFRESH] = "refresh", [EVENT_ARMED] = "armed",
    [EVENT_CLEAR] = "clear",       [EVENT_REF] = "ref",         [EVENT_UNREF] = "unref",
    [EVENT_RELEASE] = "release",   [EVENT_BEGIN] = "begin",     [EVENT_END] = "end",
    [EVENT_LOG] = "log",           [EVENT_EXIT] = "exit",       [EVENT_SEND] = "send",
    [EVENT_HANG_UP] = "hang-up",   [EVENT_MEASURE] = "measure",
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
                              reply->line_count, reply->events != NULL ? "history" : "description",
                              shown, reply->length > SHOWN_BYTES ? "..." : "", expected));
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
    if (reply->event_count == EVENT_LIMIT) {
        cut_short(reply, ENDING_FAILED,
                  g_strdup_printf("cannot record more than the limit of %d events", EVENT_LIMIT));
        return;
    }
    reply->events[reply->event_count++] = event;
    reply->has_exit = event.type == EVENT_EXIT;
}

static uint64_t last_time(const struct reply *reply)
{
    return reply->event_count > 0 ? reply->events[reply->event_count - 1].time : 0;
}

static void take_event(struct reply *reply, uint8_t type, const char *text)
{
    uint64_t time, handle, statement, value = 0;
    if (!take_number(&text, INT64_MAX, &time) || !take_number(&text, UINT32_MAX, &handle) ||
        !take_number(&text, STATEMENT_MASK, &statement) ||
        (*text != '\0' && !take_number(&text, INT64_MAX, &value)) || *text != '\0')
        reject_line(reply, "EVENT TIME HANDLE STATEMENT, with whole numbers");
    else if (time < last_time(reply))
        reject_line(reply, "a time that is not before that of the last event");
    else if (reply->has_exit)
        reject_line(reply, "no event after the exit");
    else
        add_event(reply, (struct event){.time = time,
                                        .value = value,
                                        .handle = (uint32_t)handle,
                                        .statement = statement & STATEMENT_MASK,
                                        .type = type});
}

static void take_history_line(struct reply *reply)
{
    for (enum event_type type = 0; type < EVENT_TYPES; type++) {
        const char *text = event_names[type] != NULL ? value_of(reply, event_names[type]) : NULL;
        if (text != NULL)
            return take_event(reply, (uint8_t)type, text);
    }
    if (value_of(reply, "implicit-exit") != NULL)
        reply->has_implicit_exit = true;
    else
        reject_line(reply, "an event");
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

static op_set statements_in(const char *text)
{
    g_auto(GStrv) keywords = g_strsplit(text, " ", 0);
    op_set set = 0;
    for (enum op op = 0; op < OP_COUNT; op++)
        if (g_strv_contains((const char *const *)keywords, syntax[op].keyword))
            set |= OP_BIT(op);
    return set;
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
        reply->statements |= statements_in(text);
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
    else if (reply->events == NULL)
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
        check_description(reply);
    else if (reply->has_implicit_exit && !reply->has_exit && reply->event_count > 0 &&
             reply->events[reply->event_count - 1].type == EVENT_END)
        add_event(reply, (struct event){.time = last_time(reply), .type = EVENT_EXIT});
}
