"""One module per kind of source. A source lists files and says where their bytes are."""
