"""What the services and the CLI share."""
