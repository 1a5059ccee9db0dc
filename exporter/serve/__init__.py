"""All that knows Ray: the client, the wire format and the differences between versions."""
