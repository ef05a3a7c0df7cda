#include "results/format/schema.h"

#include <errno.h>
#include <jansson.h>
#include <math.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "adapters/harness/common/errors.h"

enum {
    FREE_CONTAINERS = 100000,
    BYTES_PER_CONTAINER = 12,
};

#define MEMBER(type, object, field) (*(type *)(void *)((char *)(object) + (field)->offset))

static const struct schema pair_schema = {
    .size = sizeof(struct pair),
    .fields =
        (const struct field[]){FIELD(pair, key, FIELD_TEXT), FIELD(pair, value, FIELD_TEXT), {0}},
};

void pairs_add(GPtrArray *pairs, const char *key, const char *value)
{
    struct pair *pair = schema_new(&pair_schema);
    *pair = (struct pair){g_strdup(key), g_strdup(value)};
    g_ptr_array_add(pairs, pair);
}

char *pairs_join(const GPtrArray *pairs, const char *separator)
{
    GString *text = g_string_new(NULL);
    for (guint i = 0; i < pairs->len; i++) {
        const struct pair *pair = pairs->pdata[i];
        g_string_append_printf(text, "%s%s=%s", i > 0 ? separator : "", pair->key, pair->value);
    }
    return g_string_free(text, FALSE);
}

void *schema_new(const struct schema *schema)
{
    void *object = g_malloc0(schema->size);
    for (const struct field *field = schema->fields; field->key != NULL; field++) {
        if (field->type == FIELD_TEXTS || field->type == FIELD_PHRASES)
            MEMBER(GPtrArray *, object, field) = g_ptr_array_new_with_free_func(g_free);
        else if (field->type == FIELD_OBJECTS || field->type == FIELD_PAIRS)
            MEMBER(GPtrArray *, object, field) = g_ptr_array_new();
        else if (field->type == FIELD_REALS)
            MEMBER(GArray *, object, field) = g_array_new(FALSE, FALSE, sizeof(double));
        else if (field->type == FIELD_REAL)
            MEMBER(double, object, field) = NAN;
    }
    return object;
}

static void free_objects(const struct schema *schema, GPtrArray *objects)
{
    for (guint i = 0; i < objects->len; i++)
        schema_free(schema, objects->pdata[i]);
    g_ptr_array_unref(objects);
}

void schema_free(const struct schema *schema, void *object)
{
    if (object == NULL)
        return;
    for (const struct field *field = schema->fields; field->key != NULL; field++) {
        if (field->type == FIELD_TEXT || field->type == FIELD_WORDS)
            g_free(MEMBER(char *, object, field));
        else if (field->type == FIELD_TEXTS || field->type == FIELD_PHRASES)
            g_ptr_array_unref(MEMBER(GPtrArray *, object, field));
        else if (field->type == FIELD_REALS)
            g_array_unref(MEMBER(GArray *, object, field));
        else if (field->type == FIELD_OBJECT)
            schema_free(field->schema, MEMBER(void *, object, field));
        else if (field->type == FIELD_OBJECTS)
            free_objects(field->schema, MEMBER(GPtrArray *, object, field));
        else if (field->type == FIELD_PAIRS)
            free_objects(&pair_schema, MEMBER(GPtrArray *, object, field));
    }
    g_free(object);
}

/* The type of each element, for a field that is an array of pointers. */
static enum field_type element_type(enum field_type type)
{
    if (type == FIELD_TEXTS)
        return FIELD_TEXT;
    return type == FIELD_PHRASES ? FIELD_WORDS : FIELD_OBJECT;
}

/* ---- Writing ---- */

static json_t *write_object(const struct schema *schema, const void *object);

static json_t *write_text(const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    return json_string(valid);
}

static json_t *write_pointer(const struct field *field, enum field_type type, const void *pointer)
{
    if (pointer == NULL)
        return NULL;
    if (type == FIELD_TEXT)
        return write_text(pointer);
    if (type == FIELD_OBJECT)
        return write_object(field->schema, pointer);

    json_t *array = json_array();
    g_auto(GStrv) words = g_strsplit_set(pointer, " ", 0);
    for (char **word = words; *word != NULL; word++)
        json_array_append_new(array, write_text(*word));
    return array;
}

static json_t *write_list(const struct field *field, const GPtrArray *list)
{
    json_t *json = field->type == FIELD_PAIRS ? json_object() : json_array();
    for (guint i = 0; i < list->len; i++) {
        const struct pair *pair = list->pdata[i];
        if (field->type == FIELD_PAIRS)
            json_object_set_new(json, pair->key, write_text(pair->value));
        else
            json_array_append_new(json,
                                  write_pointer(field, element_type(field->type), list->pdata[i]));
    }
    return json;
}

static json_t *write_reals(const GArray *reals)
{
    json_t *array = json_array();
    for (guint i = 0; i < reals->len; i++)
        json_array_append_new(array, json_real(g_array_index(reals, double, i)));
    return array;
}

static json_t *write_field(const struct field *field, const void *object)
{
    switch (field->type) {
    case FIELD_TEXT:
    case FIELD_WORDS:
    case FIELD_OBJECT:
        return write_pointer(field, field->type, MEMBER(void *, object, field));
    case FIELD_INTEGER:
        return json_integer(MEMBER(int64_t, object, field));
    case FIELD_REAL:
        return isfinite(MEMBER(double, object, field)) ? json_real(MEMBER(double, object, field))
                                                       : json_null();
    case FIELD_REALS:
        return write_reals(MEMBER(GArray *, object, field));
    case FIELD_FLAG:
        return json_boolean(MEMBER(bool, object, field));
    case FIELD_CHOICE:
        return json_string(field->choices[MEMBER(unsigned, object, field)]);
    default:
        return write_list(field, MEMBER(GPtrArray *, object, field));
    }
}

static json_t *write_object(const struct schema *schema, const void *object)
{
    json_t *json = json_object();
    for (const struct field *field = schema->fields; field->key != NULL; field++) {
        json_t *value = write_field(field, object);
        if (field->omit_empty && json_array_size(value) == 0 && !json_is_true(value) &&
            json_integer_value(value) == 0)
            json_decref(value);
        else if (value != NULL)
            json_object_set_new(json, field->key, value);
    }
    return json;
}

static int append_chunk(const char *chunk, size_t length, void *text)
{
    g_string_append_len(text, chunk, (gssize)length);
    return 0;
}

char *schema_write(const struct schema *schema, const void *object)
{
    json_t *json = write_object(schema, object);
    GString *text = g_string_new(NULL);
    json_dump_callback(json, append_chunk, text, JSON_INDENT(1) | JSON_REAL_PRECISION(12));
    json_decref(json);
    return g_string_free(g_string_append_c(text, '\n'), FALSE);
}

/* ---- Reading. Each level puts its part of the path ahead of an error's message. ---- */

static bool read_object(const struct schema *schema, json_t *json, void **result, GError **error);

static bool expected(const char *what, GError **error)
{
    return error_set(error, ERROR_INPUT, " must be %s", what);
}

static bool read_words(const json_t *json, void **result, GError **error)
{
    g_autoptr(GString) words = g_string_new(NULL);
    for (size_t i = 0; i < json_array_size(json); i++) {
        const char *word = json_string_value(json_array_get(json, i));
        if (word == NULL)
            return expected("an array of strings", error);
        g_string_append(g_string_append(words, i > 0 ? " " : ""), word);
    }
    *result = g_strdup(words->str);
    return json_is_array(json) || expected("an array of strings", error);
}

static bool read_pointer(const struct field *field, enum field_type type, json_t *json,
                         void **result, GError **error)
{
    if (type == FIELD_OBJECT)
        return read_object(field->schema, json, result, error);
    if (type == FIELD_WORDS)
        return read_words(json, result, error);
    *result = g_strdup(json_string_value(json));
    return *result != NULL || expected("a string", error);
}

static bool read_list(const struct field *field, const json_t *json, GPtrArray *list,
                      GError **error)
{
    if (field->most > 0 && json_array_size(json) > field->most)
        return error_set(error, ERROR_INPUT, " has %zu entries, and the limit is %zu",
                         json_array_size(json), field->most);
    for (size_t i = 0; i < json_array_size(json); i++) {
        g_ptr_array_add(list, NULL);
        if (!read_pointer(field, element_type(field->type), json_array_get(json, i),
                          &list->pdata[i], error)) {
            g_prefix_error(error, "[%zu]", i);
            return false;
        }
    }
    return json_is_array(json) || expected("an array", error);
}

static bool read_pairs(json_t *json, GPtrArray *pairs, GError **error)
{
    for (void *at = json_object_iter(json); at != NULL; at = json_object_iter_next(json, at)) {
        const char *value = json_string_value(json_object_iter_value(at));
        if (value == NULL)
            return expected("an object of strings", error);
        pairs_add(pairs, json_object_iter_key(at), value);
    }
    return json_is_object(json) || expected("an object of strings", error);
}

static bool read_reals(const json_t *json, GArray *reals, GError **error)
{
    for (size_t i = 0; i < json_array_size(json); i++) {
        double real = json_number_value(json_array_get(json, i));
        if (!json_is_number(json_array_get(json, i)))
            return expected("an array of numbers", error);
        g_array_append_val(reals, real);
    }
    return json_is_array(json) || expected("an array of numbers", error);
}

/* Some tools write a million as 1e+06, or 6 as 6.0. */
static bool read_integer(const json_t *json, int64_t *result, GError **error)
{
    const double real = json_real_value(json);
    const bool is_whole = json_is_real(json) && real == trunc(real) && fabs(real) < 0x1p53;
    *result = is_whole ? (int64_t)real : json_integer_value(json);
    return is_whole || json_is_integer(json) || expected("a whole number", error);
}

static bool read_choice(const char *const *choices, const json_t *json, unsigned *result,
                        GError **error)
{
    for (*result = 0; json_is_string(json) && choices[*result] != NULL; ++*result)
        if (g_ascii_strcasecmp(choices[*result], json_string_value(json)) == 0)
            return true;
    g_autofree char *list = g_strjoinv(", ", (char **)choices);
    return error_set(error, ERROR_INPUT, " must be one of %s", list);
}

static bool read_field(const struct field *field, json_t *json, void *object, GError **error)
{
    switch (field->type) {
    case FIELD_TEXT:
    case FIELD_WORDS:
    case FIELD_OBJECT:
        return read_pointer(field, field->type, json, &MEMBER(void *, object, field), error);
    case FIELD_INTEGER:
        return read_integer(json, &MEMBER(int64_t, object, field), error);
    case FIELD_REAL:
        MEMBER(double, object, field) = json_number_value(json);
        return json_is_number(json) || expected("a number", error);
    case FIELD_REALS:
        return read_reals(json, MEMBER(GArray *, object, field), error);
    case FIELD_FLAG:
        MEMBER(bool, object, field) = json_is_true(json);
        return json_is_boolean(json) || expected("true or false", error);
    case FIELD_CHOICE:
        return read_choice(field->choices, json, &MEMBER(unsigned, object, field), error);
    case FIELD_PAIRS:
        return read_pairs(json, MEMBER(GPtrArray *, object, field), error);
    default:
        return read_list(field, json, MEMBER(GPtrArray *, object, field), error);
    }
}

/* NULL if the key is absent or null. */
static json_t *find_value(json_t *json, const char *key)
{
    for (void *at = json_object_iter(json); at != NULL; at = json_object_iter_next(json, at))
        if (g_ascii_strcasecmp(json_object_iter_key(at), key) == 0)
            return json_is_null(json_object_iter_value(at)) ? NULL : json_object_iter_value(at);
    return NULL;
}

static bool check_keys(const struct schema *schema, json_t *json, GError **error)
{
    g_autoptr(GPtrArray) keys = g_ptr_array_new();
    for (const struct field *field = schema->fields; field->key != NULL; field++)
        g_ptr_array_add(keys, (char *)field->key);
    g_ptr_array_add(keys, NULL);

    for (void *at = json_object_iter(json); at != NULL; at = json_object_iter_next(json, at)) {
        g_autofree char *key = g_ascii_strdown(json_object_iter_key(at), -1);
        if (!g_strv_contains((const char *const *)keys->pdata, key)) {
            g_autofree char *list = g_strjoinv(", ", (char **)keys->pdata);
            return error_set(error, ERROR_INPUT, " has the unknown key \"%s\"; the keys are %s",
                             key, list);
        }
    }
    return true;
}

static bool read_object(const struct schema *schema, json_t *json, void **result, GError **error)
{
    if (!json_is_object(json))
        return expected("an object", error);
    if (schema->closed && !check_keys(schema, json, error))
        return false;

    *result = schema_new(schema);
    for (const struct field *field = schema->fields; field->key != NULL; field++) {
        json_t *value = find_value(json, field->key);
        if (value == NULL && field->required)
            return error_set(error, ERROR_INPUT, " lacks \"%s\"", field->key);
        if (value == NULL && field->if_absent != NULL)
            field->if_absent(*result);
        if (value != NULL && !read_field(field, value, *result, error)) {
            g_prefix_error(error, ".%s", field->key);
            return false;
        }
    }
    return true;
}

static bool check_format(json_t *json, int format, const char *name, GError **error)
{
    const double found = json_number_value(find_value(json, "format"));
    if (found == 0 && find_value(json, "format") != NULL)
        return error_set(error, ERROR_INPUT, "%s: $.format must be a number, such as %d", name,
                         format);
    if (found < 1)
        return error_set(error, ERROR_INPUT, "%s: it must be an object with \"format\": %d", name,
                         format);
    if (found > format)
        return error_set(error, ERROR_INPUT,
                         "%s: its format is %.0f, and this release reads up to %d", name, found,
                         format);
    return true;
}

/* jansson reports some failed allocations as errors of syntax, and others as nothing. */
static bool out_of_memory;

static void *allocate_and_note(size_t size)
{
    void *memory = malloc(size);
    out_of_memory = out_of_memory || memory == NULL;
    return memory;
}

/* Counts the objects and arrays of a JSON text, without building them. */
static size_t count_containers(const char *text, size_t length)
{
    size_t count = 0;
    bool in_string = false;
    for (size_t i = 0; i < length; i++) {
        if (in_string && text[i] == '\\')
            i++;
        else if (text[i] == '"')
            in_string = !in_string;
        else if (!in_string && (text[i] == '{' || text[i] == '['))
            count++;
    }
    return count;
}

/* jansson takes some 250 bytes for each object, so a text of nothing but "{}," would need 80 times
 * its own size. No file of ours is as dense, even with its white space removed. */
static bool check_density(const char *name, const char *text, size_t length, GError **error)
{
    const size_t count = count_containers(text, length);
    const size_t limit = FREE_CONTAINERS + length / BYTES_PER_CONTAINER;
    return count <= limit ||
           error_set(error, ERROR_INPUT,
                     "%s: it has %zu objects and arrays, and the limit for its size is %zu", name,
                     count, limit);
}

static json_t *parse(const char *name, const char *text, size_t length, GError **error)
{
    json_error_t problem;
    out_of_memory = false;
    json_set_alloc_funcs(allocate_and_note, free);
    json_t *json = json_loadb(text, length, JSON_REJECT_DUPLICATES, &problem);
    if (json != NULL)
        return json;
    const size_t blank = strspn(text, " \t\r\n");
    const bool at_the_end =
        json_error_code(&problem) == json_error_premature_end_of_input ||
        ((size_t)problem.position == length && text[blank] == '{' && text[length - 1] != '}');
    if (out_of_memory)
        error_set(error, ERROR_SYSTEM, "cannot read %s: %s", name, g_strerror(ENOMEM));
    else if (blank >= length)
        error_set(error, ERROR_INPUT, "%s: it is empty", name);
    else
        error_set(error, ERROR_INPUT, "%s:%d:%d: %snot JSON: %s", name, problem.line,
                  problem.column, at_the_end ? "cut short, so " : "", problem.text);
    return NULL;
}

void *schema_read(const struct schema *schema, int format, const char *name, const char *text,
                  size_t length, GError **error)
{
    json_t *json =
        check_density(name, text, length, error) ? parse(name, text, length, error) : NULL;
    if (json == NULL)
        return NULL;
    void *object = NULL;
    if (check_format(json, format, name, error) && !read_object(schema, json, &object, error)) {
        g_prefix_error(error, "%s: $", name);
        schema_free(schema, g_steal_pointer(&object));
    }
    json_decref(json);
    return object;
}
