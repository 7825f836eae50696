"""Getting bytes from a disk or a host, and measuring them on the way."""
