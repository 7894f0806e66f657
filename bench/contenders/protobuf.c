/* protobuf-c as its best users write it: a buffer on the stack, packed samples, and an arena for
 * the parsed message. The result is a Record that owns its name, as procstart's is. */
#include <stdlib.h>
#include <string.h>

#include "record.pb-c.h"
#include "work.h"

#define N_SAMPLES (sizeof work_record.samples / sizeof work_record.samples[0])

typedef struct {
    max_align_t cells[64];
    size_t used;
} Arena;

static void *take(void *data, size_t size) {
    Arena *arena = data;
    void *block = &arena->cells[arena->used];
    arena->used += (size + sizeof(max_align_t) - 1) / sizeof(max_align_t);
    return arena->used * sizeof(max_align_t) <= sizeof arena->cells ? block : NULL;
}

static void give_back(void *data, void *block) {
    (void)data;
    (void)block;
}

static size_t encode(const Record *record, uint8_t *buffer) {
    Message message = MESSAGE__INIT;
    message.id = record->id;
    message.weight = record->weight;
    message.name = record->name;
    message.n_samples = N_SAMPLES;
    message.samples = (double *)record->samples;
    return message__pack(&message, buffer);
}

static void decode(const uint8_t *buffer, size_t size, Record *record) {
    Arena arena;
    arena.used = 0;
    ProtobufCAllocator allocator = {take, give_back, &arena};
    const Message *message = message__unpack(&allocator, size, buffer);
    CHECK(message != NULL && message->n_samples == N_SAMPLES);
    record->id = message->id;
    record->weight = message->weight;
    record->name = strdup(message->name);
    memcpy(record->samples, message->samples, sizeof record->samples);
}

static void code_records(void) {
    for (size_t i = 0; i < bench_size; i++) {
        uint8_t buffer[512];
        Record record;
        decode(buffer, encode(&work_record, buffer), &record);
        work_check_record(&record);
        free(record.name);
    }
}

int main(int argc, char **argv) {
    static const Case cases[] = {{"codec", .run = code_records}, {0}};
    return bench_main(argc, argv, cases, NULL);
}
