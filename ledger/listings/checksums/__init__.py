"""Checksum files, in the dialects of the programs that write them."""
