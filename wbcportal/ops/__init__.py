"""Running the portal: the commands, the supervisor, the demo and the health check."""
