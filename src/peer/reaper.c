/* A client of the background thread that does nothing but supervise one child. */
#include "reaper.h"

#include "src/loop/background.h"

typedef struct {
    PstBackgroundClient client;
    PstPeer peer;
} Reaper;

static gboolean serve(PstBackgroundClient *client, const PstWaitSet *fired, PstWaitSet *next) {
    PstPeer *peer = &((Reaper *)client)->peer;
    pst_peer_advance(peer, fired, g_get_monotonic_time());
    pst_peer_prepare(peer, next);
    return !pst_peer_is_finished(peer);
}

static void finish(PstBackgroundClient *client) {
    pst_peer_clear(&((Reaper *)client)->peer);
    pst_mutex_free(client->mutex);
    g_free(client);
}

void pst_reaper_adopt(PstPeer *peer) {
    pst_peer_hang_up(peer);
    pst_journal_clear(&peer->journal);
    Reaper *reaper = g_new(Reaper, 1);
    *reaper = (Reaper){{.mutex = pst_mutex_new(), .serve = serve, .finish = finish}, *peer};

    pst_mutex_lock(reaper->client.mutex);
    gboolean is_added = pst_background_add(&reaper->client, NULL);
    if (is_added)
        pst_background_abandon(&reaper->client);
    pst_mutex_unlock(reaper->client.mutex);
    if (!is_added)
        finish(&reaper->client);
}
