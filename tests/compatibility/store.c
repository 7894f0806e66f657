/* Prints the samples as the library encodes them. Built with values.c against an installed release,
 * it writes that release's stored.inc. */
#include "values.h"

#include <stdio.h>

static void print_sample(const Sample *sample) {
    void *value = g_malloc0(sample->size);
    sample->make(value);
    GBytes *bytes = procstart_encode_full(sample->get_type(), value, NULL);
    gsize size = 0;
    const guint8 *data = g_bytes_get_data(bytes, &size);
    printf("/* %s */\nSTORED(\"", sample->name);
    for (gsize i = 0; i < size; i++)
        printf("%s\\x%02x", i > 0 && i % 20 == 0 ? "\"\n       \"" : "", data[i]);
    printf("\"),\n");
    g_bytes_unref(bytes);
    procstart_clear_full(sample->get_type(), value);
    g_free(value);
}

int main(void) {
    printf("/* procstart %s wrote these bytes, through ../store.c. They must never change. */\n",
           procstart_get_version());
    for (gsize i = 0; i < N_SAMPLES; i++)
        print_sample(&samples[i]);
    return 0;
}
