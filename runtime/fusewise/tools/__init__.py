"""The work of the commands around the daemon, such as probe and deploy. The daemon imports none of it."""
