/* msgpack-c as its best users write it: one buffer and one zone that are used again, no names, and
 * the samples as one run of bytes. The result is a Record that owns its name, as procstart's is. */
#include <msgpack.h>
#include <stdlib.h>
#include <string.h>

#include "work.h"

#define N_FIELDS 4

static msgpack_sbuffer buffer;
static msgpack_zone zone;

static void prepare(void) {
    msgpack_sbuffer_init(&buffer);
    CHECK(msgpack_zone_init(&zone, MSGPACK_ZONE_CHUNK_SIZE));
}

static void encode(const Record *record) {
    msgpack_packer packer;
    msgpack_sbuffer_clear(&buffer);
    msgpack_packer_init(&packer, &buffer, msgpack_sbuffer_write);
    msgpack_pack_array(&packer, N_FIELDS);
    msgpack_pack_int32(&packer, record->id);
    msgpack_pack_double(&packer, record->weight);
    msgpack_pack_str_with_body(&packer, record->name, strlen(record->name));
    CHECK(msgpack_pack_bin_with_body(&packer, record->samples, sizeof record->samples) == 0);
}

static void decode(Record *record) {
    msgpack_object root;
    CHECK(msgpack_unpack(buffer.data, buffer.size, NULL, &zone, &root) == MSGPACK_UNPACK_SUCCESS);
    CHECK(root.type == MSGPACK_OBJECT_ARRAY && root.via.array.size == N_FIELDS);
    const msgpack_object *fields = root.via.array.ptr;
    CHECK(fields[0].type == MSGPACK_OBJECT_POSITIVE_INTEGER &&
          fields[1].type == MSGPACK_OBJECT_FLOAT64);
    CHECK(fields[2].type == MSGPACK_OBJECT_STR && fields[3].type == MSGPACK_OBJECT_BIN);
    CHECK(fields[3].via.bin.size == sizeof record->samples);
    record->id = (int32_t)fields[0].via.u64;
    record->weight = fields[1].via.f64;
    record->name = strndup(fields[2].via.str.ptr, fields[2].via.str.size);
    memcpy(record->samples, fields[3].via.bin.ptr, sizeof record->samples);
    msgpack_zone_clear(&zone);
}

static void code_records(void) {
    for (size_t i = 0; i < bench_size; i++) {
        Record record;
        encode(&work_record);
        decode(&record);
        work_check_record(&record);
        free(record.name);
    }
}

int main(int argc, char **argv) {
    static const Case cases[] = {{"codec", .run = code_records, .prepare = prepare}, {0}};
    return bench_main(argc, argv, cases, NULL);
}
