/* Mapping a block, and finding an argument in it. */
#include "block_reader.h"

#include "platform/memory.h"

void pst_block_reader_replace(PstBlockReader *reader, PstWorkerMemory *memory, PstFrame *frame) {
    const GPtrArray *objects = frame->body.objects;
    g_clear_pointer(&reader->block, pst_object_unref);
    reader->n_frames++;
    if (frame->failure == NULL && objects != NULL && objects->len == 1 &&
        pst_memory_accept_trusted(objects->pdata[0], pst_count_read(frame))) {
        reader->block = pst_object_ref(objects->pdata[0]);
        pst_word_store(&memory->block.mapped, reader->n_frames);
    }
    pst_frame_clear(frame);
}

gboolean pst_block_reader_has_argument(const PstWorkerMemory *memory, guint32 item) {
    return pst_word_load(&memory->block.filled_for) == pst_block_mark_make(item);
}

gboolean pst_block_reader_take(PstBlockReader *reader, PstWorkerMemory *memory, PstSource *source) {
    if (reader->block == NULL)
        return FALSE;
    gsize capacity;
    const guint8 *data = pst_memory_get_data(reader->block, &capacity);
    guint32 start = pst_word_load(&memory->block.start);
    guint32 size = pst_word_load(&memory->block.size);
    if ((guint64)start + size > capacity)
        return FALSE;
    pst_word_release(&memory->block.filled_for, 0);
    *source = (PstSource){.data = data + start, .size = size};
    return TRUE;
}
