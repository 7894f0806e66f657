/* The list of spare tickets. */
#include "ticket.h"

/* Enough for the items that finish between two looks at the workers. */
#define MAX_SPARE_TICKETS 8192U

PstTicket *pst_ticket_take(PstFutures *futures) {
    PstTicket *ticket = futures->spare_tickets;
    if (ticket == NULL)
        return g_new(PstTicket, 1);
    futures->spare_tickets = ticket->next_spare;
    futures->n_spare_tickets--;
    return ticket;
}

void pst_ticket_give_back(PstFutures *futures, PstTicket *ticket) {
    if (futures->n_spare_tickets == MAX_SPARE_TICKETS || g_atomic_int_get(&futures->n_held) == 0) {
        g_free(ticket);
        return;
    }
    ticket->next_spare = futures->spare_tickets;
    futures->spare_tickets = ticket;
    futures->n_spare_tickets++;
}

void pst_tickets_free_spare(PstFutures *futures) {
    while (futures->spare_tickets != NULL)
        g_free(pst_ticket_take(futures));
}
