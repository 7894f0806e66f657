/* The former name of broker.h. */
#include "broker.h"

#define pst_depot_add_ancestor pst_broker_add_ancestor
