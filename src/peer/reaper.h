/* Leaving a child that cannot be killed to the background thread. */
#ifndef PST_PEER_REAPER_H
#define PST_PEER_REAPER_H

#include "peer.h"

/* Takes over the peer's contents, in place of pst_peer_clear(). The child is reaped if it ever
 * ends.
 */
void pst_reaper_adopt(PstPeer *peer);

#endif
