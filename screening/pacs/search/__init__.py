"""Finding the instances worth retrieving, whatever the protocol."""
