# What false-agent.c takes the place of.
set(false_agent_wraps
    -Wl,--wrap=pst_cluster_find,--wrap=pst_cluster_connect,--wrap=pst_link_read,--wrap=pst_link_write)
