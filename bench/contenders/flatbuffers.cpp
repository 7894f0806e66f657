/* FlatBuffers as its best users write it, with one builder that is used again. The bytes are
 * verified, and the result is a Record that owns its name, as procstart's is. */
#include <cstdlib>
#include <cstring>

#include "record_generated.h"

#define _Noreturn [[noreturn]] /* NOLINT(bugprone-reserved-identifier,cert-dcl*) */
extern "C" {
#include "work.h"
}

static const size_t n_samples = sizeof work_record.samples / sizeof work_record.samples[0];

static void encode(flatbuffers::FlatBufferBuilder &builder, const Record *record) {
    builder.Clear();
    auto name = builder.CreateString(record->name);
    auto samples = builder.CreateVector(record->samples, n_samples);
    builder.Finish(CreateMessage(builder, record->id, record->weight, name, samples));
}

static void decode(const uint8_t *data, size_t size, Record *record) {
    flatbuffers::Verifier verifier(data, size);
    CHECK(VerifyMessageBuffer(verifier));
    const Message *message = GetMessage(data);
    CHECK(message->name() && message->samples() && message->samples()->size() == n_samples);
    record->id = message->id();
    record->weight = message->weight();
    record->name = strdup(message->name()->c_str());
    memcpy(record->samples, message->samples()->data(), sizeof record->samples);
}

static void code_records() {
    static flatbuffers::FlatBufferBuilder builder;
    for (size_t i = 0; i < bench_size; i++) {
        Record record;
        encode(builder, &work_record);
        decode(builder.GetBufferPointer(), builder.GetSize(), &record);
        work_check_record(&record);
        free(record.name);
    }
}

int main(int argc, char **argv) {
    static const Case cases[] = {{"codec", code_records, nullptr, nullptr, 0}, {}};
    return bench_main(argc, argv, cases, nullptr);
}
